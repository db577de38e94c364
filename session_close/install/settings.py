"""Our entries in an agent's JSON settings: finding, adding and removing them."""

import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from session_close.errors import SessionCloseError
from session_close.install import command, jsonc
from session_close.install.hosts import NAME
from session_close.install.jsonc import Pointer

# Start and end. Gemini CLI counts milliseconds, and Codex allows an end hook 3 seconds at most.
_TIMEOUTS = {"claude-code": (10, 10), "codex": (10, 3), "gemini-cli": (10_000, 10_000), "copilot-cli": (10, 10)}


class Settings:
    """One file's text while it is edited.

    `empty` holds the source of each container that the user had left empty, by pointer. Such a container is put back
    when our entries go, where one that we made is removed.
    """

    def __init__(self, path: Path, text: str, empty: dict[str, str]) -> None:
        self.path, self.text, self.empty = path, text, empty
        self._get((), dict)

    def hooks(self) -> Iterator[tuple[Pointer, str]]:
        """Where each hook of ours is, and the program that it runs."""
        for event, groups in (self._get(("hooks",), dict) or {}).items():
            for at, group in enumerate(groups if isinstance(groups, list) else []):
                inner = group.get("hooks") if isinstance(group, dict) else None
                for place, hook in enumerate(inner) if isinstance(inner, list) else [(None, group)]:
                    if isinstance(hook, dict) and (
                        found := command.hook_program(hook.get("command", hook.get("bash")))
                    ):
                        yield ("hooks", event, at, *(() if place is None else ("hooks", place))), found

    def enables_plugin(self) -> bool:
        """Claude Code lists a plugin as `name@marketplace`."""
        plugins = self._get(("enabledPlugins",), dict) or {}
        return any(name.partition("@")[0] == NAME and on is True for name, on in plugins.items())

    def add_hooks(self, agent: str, program: list[str]) -> None:
        for moment, timeout in zip(("start", "end"), _TIMEOUTS[agent], strict=True):
            words = [*program, "hook", moment, "--agent", agent]
            entry: dict[str, Any]
            if agent == "copilot-cli":
                event = f"session{moment.title()}"
                lines = {"bash": command.quote(words), "powershell": command.quote(words, powershell=True)}
                entry = {"type": "command", **lines, "timeoutSec": timeout}
            else:
                event = f"Session{moment.title()}"
                lines = {"command": command.quote(words, powershell=agent == "gemini-cli" and sys.platform == "win32")}
                entry = {"hooks": [{"type": "command", **lines, "timeout": timeout}]}
            if present := [pointer for pointer, _ in self.hooks() if pointer[1] == event]:
                self._update(present[0], lines)
            else:
                self._add(("hooks", event), None, entry)

    def remove_hooks(self) -> None:
        while found := next(self.hooks(), None):
            pointer = found[0]
            alone_in_group = len(pointer) == 5 and len(self._get(pointer[:4], list)) == 1
            self._remove(pointer[:3] if alone_in_group else pointer)

    def server(self, agent: str) -> Any:
        return (self._get((_servers(agent),), dict) or {}).get(NAME)

    def add_server(self, agent: str, program: list[str]) -> None:
        words = [*program, "mcp"]
        run: dict[str, Any] = {"command": words} if agent == "opencode" else {"command": words[0], "args": words[1:]}
        extra: dict[str, dict[str, Any]] = {
            "opencode": {"type": "local"},
            "copilot-cli": {"type": "local", "tools": ["*"]},
        }
        if self.server(agent) is None:
            self._add((_servers(agent),), NAME, extra.get(agent, {}) | run)
        elif command.server_program(self.server(agent)):
            self._update((_servers(agent), NAME), run)

    def remove_server(self, agent: str) -> None:
        if command.server_program(self.server(agent)):
            self._remove((_servers(agent), NAME))

    def _get(self, pointer: Pointer, kind: type) -> Any:
        """The container at `pointer`, or None if there is none."""
        hint = "Mend the file, or move it away, and run the command again. Nothing was changed."
        try:
            value = jsonc.load(self.text)
        except (ValueError, RecursionError) as error:
            raise SessionCloseError(f"{self.path} is not valid JSON: {error}.", hint) from None
        for key in pointer:
            if isinstance(key, str) and key not in value:
                return None
            value = value[key]
        if not isinstance(value, kind):
            place, wanted = ".".join(map(str, pointer)) or "the top level", "an object" if kind is dict else "a list"
            raise SessionCloseError(f"{self.path}: {place} should be {wanted}.", hint)
        return value

    def _add(self, pointer: Pointer, key: str | None, value: object) -> None:
        container = self._get(pointer, list if key is None else dict)
        if container is None:
            self._add(pointer[:-1], str(pointer[-1]), [value] if key is None else {key: value})
            return
        if not container:
            self.empty[_name(pointer)] = self.text[slice(*jsonc.span(self.text, pointer))]
        self.text = jsonc.append(self.text, pointer, key, value)

    def _update(self, pointer: Pointer, fields: dict[str, Any]) -> None:
        """Point an entry at this installation. What the user tuned in it, such as a timeout, stays."""
        for key, value in fields.items():
            if self._get(pointer, dict).get(key, value) != value:
                self.text = jsonc.replace(self.text, (*pointer, key), json.dumps(value))

    def _remove(self, pointer: Pointer) -> None:
        self.text = jsonc.remove(self.text, pointer)
        parent = pointer[:-1]
        if self.text[slice(*jsonc.span(self.text, parent))] in ("{}", "[]"):
            if _name(parent) in self.empty:
                self.text = jsonc.replace(self.text, parent, self.empty.pop(_name(parent)))
            elif parent:
                self._remove(parent)


def _servers(agent: str) -> str:
    return "mcp" if agent == "opencode" else "mcpServers"


def _name(pointer: Pointer) -> str:
    return "/".join(map(str, pointer))
