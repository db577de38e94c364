"""Our entries in an agent's settings, JSON or TOML: finding, adding and removing them."""

import contextlib
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from session_close.agents import command
from session_close.agents.record import HookEvent, Hooks, Server
from session_close.base import jsonc
from session_close.base.errors import SessionCloseError
from session_close.base.home import PROGRAM
from session_close.base.jsonc import Pointer

NEW_FILE = "{}\n"
_MEND_HINT = "Mend the file, or move it away, and run the command again. Nothing was changed."
# Our table or one below it, up to its last setting: comments after that belong to what follows.
_OUR_TABLE = rf"""(?mx)
    ^\[mcp_servers\.["']?{PROGRAM}["']?[].].*\n?  # the header
    (?:
        (?:[ \t]*(?:\#.*)?\r?\n)*                 # blank lines and comments
        [ \t]*[^\s\#\[].*\n?                      # a setting
    )*
    """
_RUN_SETTING = r"(?m)^(command|args) *=[^\r\n]*"


class OurHook(Struct, frozen=True):
    """A hook of ours in a settings file."""

    event: str
    program: str
    pointer: Pointer
    removable: Pointer  # its group, if it is alone in one; else the hook itself
    matcher: str = ""  # its group's

    def tools_lacking(self, event: HookEvent) -> list[str]:
        """List the tools that it should run for, and does not."""
        if self.matcher in ("", "*", ".*") or not event.matcher:
            return []
        return [tool for tool in event.matcher.split("|") if tool not in self.matcher.split("|")]


class Settings:
    """One JSON file's text while it is edited.

    `empty` holds the source of each container that the user had left empty, by pointer. Such a container is put back
    when our entries go, where one that we made is removed.
    """

    def __init__(self, path: Path, text: str, empty: dict[str, str]) -> None:
        self.path = path
        self.text = text
        self.empty = empty
        self._container((), dict)  # refuses a broken file at once

    def hooks(self) -> Iterator[OurHook]:
        events = self._container(("hooks",), dict) or {}
        for event, entries in events.items():
            if isinstance(entries, list):
                for index, entry in enumerate(entries):
                    yield from _our_hooks_in(entry, event, ("hooks", event, index))

    def add_hooks(self, agent: str, hooks: Hooks, program: list[str], *, recall: bool) -> None:
        """Add our hooks. Without `recall`, those of recall are taken out."""
        if not recall:
            self._remove_hooks_on([event.name for event in hooks.recall_events.values()])
        for stage, event in hooks.to_install(recall=recall).items():
            name = "tool" if stage in ("before", "after", "failure") else stage
            hook_command = command.hook_command([*program, "hook", name, "--agent", agent])
            if stage not in ("start", "end"):
                hook_command = command.never_failing(hook_command)
            run = hooks.run(hook_command)
            self._widen(event)
            present = self._first_hook_on([event.name])
            if present:
                self._repoint(present.pointer, run)
            else:
                self._add(("hooks", event.name), None, hooks.entry(run, event))

    def _widen(self, event: HookEvent) -> None:
        """Add the tools that our hook lacks. It leaves a group that it shares, so that the user's hooks gain none."""
        hook = self._first_hook_on([event.name])
        if not hook or not hook.tools_lacking(event):
            return
        if hook.removable == hook.pointer:
            self._remove(hook.pointer)
        else:
            matcher = "|".join([hook.matcher, *hook.tools_lacking(event)])
            self.text = jsonc.replace(self.text, (*hook.removable, "matcher"), json.dumps(matcher))

    def hooks_lacking(self, hooks: Hooks, *, recall: bool) -> Iterator[tuple[str, str]]:
        """Yield what `add_hooks` would add: a stage, with its event and the tools that it lacks."""
        for stage, event in hooks.to_install(recall=recall).items():
            present = self._first_hook_on([event.name])
            if not present:
                yield stage, f"the {event.name} hook"
            elif tools := present.tools_lacking(event):
                yield stage, f"{event.name} on {', '.join(tools)}"

    def remove_hooks(self) -> None:
        self._remove_hooks_on([hook.event for hook in self.hooks()])

    def _remove_hooks_on(self, events: list[str]) -> None:
        # Each removal moves the later entries, so look again every time.
        while hook := self._first_hook_on(events):
            self._remove(hook.removable)

    def _first_hook_on(self, events: list[str]) -> OurHook | None:
        return next((hook for hook in self.hooks() if hook.event in events), None)

    def disables_hooks(self) -> bool:
        return self._load().get("disableAllHooks") is True

    def enables_plugin(self, plugins_key: str) -> bool:
        """Whether our plugin is on. It is listed as `name@marketplace`."""
        plugins = self._container((plugins_key,), dict) or {}
        enabled = [listed for listed, is_on in plugins.items() if is_on is True]
        return any(listed.partition("@")[0] == PROGRAM for listed in enabled)

    def server(self, shape: Server) -> Any:
        """The MCP entry under our name, whoever wrote it."""
        servers = self._container((shape.key,), dict) or {}
        return servers.get(PROGRAM)

    def add_server(self, shape: Server, program: list[str]) -> None:
        run = shape.run([*program, "mcp"])
        present = self.server(shape)
        if present is None:
            self._add((shape.key,), PROGRAM, {**shape.defaults, **run})
        elif command.server_program(present):
            self._repoint((shape.key, PROGRAM), run)

    def remove_server(self, shape: Server) -> None:
        if command.server_program(self.server(shape)):
            self._remove((shape.key, PROGRAM))

    def _load(self) -> Any:
        try:
            return jsonc.load(self.text, trailing_commas=self.path.suffix == ".jsonc")
        except (ValueError, RecursionError) as error:
            raise SessionCloseError(f"{self.path} is not valid JSON: {error}.", _MEND_HINT) from None

    def _container(self, pointer: Pointer, kind: type) -> Any:
        """The object or list at `pointer`, or None if there is none."""
        value = self._load()
        for key in pointer:
            if isinstance(key, str) and key not in value:
                return None
            value = value[key]
        if not isinstance(value, kind):
            place = ".".join(map(str, pointer)) or "the top level"
            wanted = "an object" if kind is dict else "a list"
            raise SessionCloseError(f"{self.path}: {place} should be {wanted}.", _MEND_HINT)
        return value

    def _add(self, pointer: Pointer, key: str | None, value: object) -> None:
        """Add a member to the object at `pointer`, or with no key to the list there, creating what is missing."""
        container = self._container(pointer, list if key is None else dict)
        if container is None:
            new_container = [value] if key is None else {key: value}
            self._add(pointer[:-1], str(pointer[-1]), new_container)
            return
        if not container:
            self.empty[_as_key(pointer)] = jsonc.source(self.text, pointer)
        self.text = jsonc.append(self.text, pointer, key, value)

    def _repoint(self, pointer: Pointer, run: dict[str, Any]) -> None:
        """Point an entry at this installation. What the user tuned in it, such as a timeout, stays."""
        entry = self._container(pointer, dict)
        for key, value in run.items():
            if key in entry and entry[key] != value:
                self.text = jsonc.replace(self.text, (*pointer, key), json.dumps(value))

        # `command` is a program when there are `args` and a shell line otherwise, so the two change together.
        if "args" in run and "args" not in entry:
            self._add(pointer, "args", run["args"])
        elif "args" in entry and "args" not in run:
            self._remove((*pointer, "args"))

    def _remove(self, pointer: Pointer) -> None:
        """Remove a member, and each container that we made for it."""
        self.text = jsonc.remove(self.text, pointer)
        parent = pointer[:-1]
        if jsonc.source(self.text, parent) not in ("{}", "[]"):
            return
        users_own = self.empty.pop(_as_key(parent), None)
        if users_own is not None:
            self.text = jsonc.replace(self.text, parent, users_own)
        elif parent:
            self._remove(parent)


class _CodexConfig(Settings):
    """Codex's config.toml. Our one entry in it is the MCP server's table, which is what every pointer stands for."""

    def server(self, shape: Server) -> Any:
        servers = self._container(("mcp_servers",), dict) or {}
        return servers.get(PROGRAM)

    def _load(self) -> Any:
        try:
            return tomllib.loads(self.text)
        except (ValueError, RecursionError) as error:
            raise SessionCloseError(f"{self.path} is not valid TOML: {error}.", _MEND_HINT) from None

    def _add(self, pointer: Pointer, key: str | None, value: Any) -> None:
        newline = "\r\n" if "\r\n" in self.text else "\n"
        lines = [f"[mcp_servers.{PROGRAM}]", *(_toml_setting(name, value) for name in value)]
        table = newline.join(lines) + newline
        self._change_to(self.text + newline + table if self.text else table)

    def _repoint(self, pointer: Pointer, run: dict[str, Any]) -> None:
        def new_table(table: re.Match[str]) -> str:
            return re.sub(_RUN_SETTING, lambda line: _toml_setting(line[1], run), table[0])

        present, _ = _split_toml(self.text)
        if present != present | run:
            self._change_to(re.sub(_OUR_TABLE, new_table, self.text))

    def _remove(self, pointer: Pointer) -> None:
        text = self.text
        while table := re.search(_OUR_TABLE, text):
            before = text[: table.start()]
            after = text[table.end() :]
            # The line end that was put before the table goes too, unless it now parts two lines.
            if not after or after[0] in "\r\n" or re.search(r"\n\r?\n\Z", before):
                before = re.sub(r"\r?\n\Z", "", before)
            text = before + after
        self._change_to(text)

    def _change_to(self, text: str) -> None:
        """Take the new text, if it differs in our table and nowhere else."""
        ours_before, rest_before = _split_toml(self.text)
        with contextlib.suppress(tomllib.TOMLDecodeError):
            ours, rest = _split_toml(text)
            if rest == rest_before and ours != ours_before:
                self.text = text
                return
        raise SessionCloseError(
            f"{self.path} lists its MCP servers in a form that cannot be edited safely.",
            f"Use `codex mcp add {PROGRAM} -- {PROGRAM} mcp` or `codex mcp remove {PROGRAM}`. Nothing was changed.",
        )


def parse(path: Path, text: str, empty: dict[str, str], new_file: str = NEW_FILE) -> Settings:
    """Read settings in the format that their name says. Blank JSON starts as `new_file`."""
    if path.suffix == ".toml":
        return _CodexConfig(path, text, empty)
    return Settings(path, text if text.strip() else new_file, empty)


def _toml_setting(key: str, run: dict[str, Any]) -> str:
    # JSON's strings and lists are valid TOML.
    return f"{key} = {json.dumps(run[key], ensure_ascii=False)}"


def _split_toml(text: str) -> tuple[Any, dict[str, Any]]:
    """Our table, and all the other settings."""
    settings = tomllib.loads(text)
    ours = settings.setdefault("mcp_servers", {}).pop(PROGRAM, None)
    return ours, settings


def _our_hooks_in(entry: object, event: str, pointer: Pointer) -> Iterator[OurHook]:
    """Our hooks in one of an event's entries, which is a hook or a group of them."""
    if not isinstance(entry, dict):
        return
    group = entry.get("hooks")
    if not isinstance(group, list):
        program = command.hook_program(entry)
        if program:
            yield OurHook(event, program, pointer, removable=pointer)
        return

    for index, hook in enumerate(group):
        program = command.hook_program(hook)
        if program:
            inner = (*pointer, "hooks", index)
            removable = pointer if len(group) == 1 else inner
            yield OurHook(event, program, inner, removable, matcher=str(entry.get("matcher") or ""))


def _as_key(pointer: Pointer) -> str:
    return "/".join(map(str, pointer))
