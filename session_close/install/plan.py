"""Working out what `install` and `uninstall` would change. Nothing here writes."""

import json
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from session_close import config, fs
from session_close.install import codex_config, command, ledger, skill
from session_close.install.hosts import AGENTS, NAME, Host, host
from session_close.install.ledger import Entry, Ledger
from session_close.install.settings import Settings
from session_close.install.steps import Step
from session_close.sources import claude_paths
from session_close.text import digest


class Plan(NamedTuple):
    steps: list[Step]
    notes: list[str]  # what was left alone, and why
    todo: list[str]  # what the user must still do
    ledger: Ledger  # as it will be afterwards


def plan_install(agents: Sequence[str], root: Path | None, *, hooks: bool = True, mcp: bool = False) -> Plan:
    draft = _Draft()
    # A repository's settings get committed, so they must not hold this machine's paths.
    program = [NAME] if root else command.program()
    for place in (host(agent, root) for agent in agents):
        draft.add_skill(place)
        if hooks and place.hooks:
            with draft.settings(place.hooks) as settings:
                settings.add_hooks(place.agent, program)
        if mcp and place.agent == "codex":
            draft.put(place.mcp, codex_config.add_server(place.mcp, draft.open(place.mcp), program))
        elif mcp:
            with draft.settings(place.mcp) as settings:
                settings.add_server(place.agent, program)
    return draft.plan(list(_still_to_do(agents, root, hooks, mcp)))


def plan_uninstall(agents: Sequence[str], root: Path | None, *, hooks: bool = True) -> Plan:
    draft = _Draft()
    places = [host(agent, root) for agent in agents]
    for place in places:
        if hooks and place.hooks and mentions_us(place.hooks):
            with draft.settings(place.hooks) as settings:
                settings.remove_hooks()
        if mentions_us(place.mcp) and place.agent == "codex":
            draft.put(place.mcp, codex_config.remove_server(place.mcp, draft.open(place.mcp)))
        elif mentions_us(place.mcp):
            with draft.settings(place.mcp) as settings:
                settings.remove_server(place.agent)
        for path in filter(None, dict.fromkeys([place.hooks, place.mcp])):
            draft.close(path, hooks_stay=not hooks and path == place.hooks)
    others = [host(agent, root) for agent in AGENTS if agent not in agents]
    for path in dict.fromkeys(place.skill for place in places):
        draft.remove_skill(path, [other for other in others if other.skill == path])
    return draft.plan([])


def mentions_us(path: Path) -> bool:
    """A file that does not is none of our business, even if it is broken."""
    return _mentioned(fs.read_bytes(path))


def _mentioned(data: bytes | None) -> bool:
    return NAME.encode() in (data or b"").replace(b"\0", b"").replace(b"_", b"-")


class _Draft:
    """The files as they will be. One file can take several edits."""

    def __init__(self) -> None:
        self.ledger = ledger.load()
        self.steps: dict[Path, Step] = {}
        self.notes: list[str] = []

    def plan(self, todo: list[str]) -> Plan:
        steps = [step for step in self.steps.values() if step.before != step.after]
        return Plan(steps, list(dict.fromkeys(self.notes)), todo, self.ledger)

    def read(self, path: Path) -> bytes | None:
        if path not in self.steps:
            data = fs.read_bytes(path)
            self.steps[path] = Step(path, data, data)
        return self.steps[path].after

    def write(self, path: Path, data: bytes | None) -> None:
        self.steps[path] = self.steps[path]._replace(after=data)

    def open(self, path: Path) -> str:
        """A settings file's text, noting how it was before it had anything of ours."""
        data = self.read(path)
        text = fs.decode(data or b"", path)
        if not _mentioned(data):
            blank = None if data is None or text.strip() else text
            self.ledger.files[str(path)] = Entry(created=data is None, blank=blank)
        self.ledger.files.setdefault(str(path), Entry(created=data is None or not path.is_symlink()))
        return text

    def put(self, path: Path, text: str) -> None:
        mark, encoding = fs.sniff(self.steps[path].before or b"")
        self.write(path, mark + text.encode(encoding))

    @contextmanager
    def settings(self, path: Path) -> Iterator[Settings]:
        text = self.open(path)
        settings = Settings(path, text if text.strip() else _new_file(path), self.ledger.files[str(path)].empty)
        yield settings
        self.put(path, settings.text)

    def close(self, path: Path, *, hooks_stay: bool) -> None:
        """Once our entries are out, a file that holds nothing else goes back to how it was."""
        data = self.read(path)
        entry = self.ledger.files.get(str(path), Entry())
        if data != self.steps[path].before and fs.decode(data or b"", path).split() in ([], _new_file(path).split()):
            if entry.created:
                self.write(path, None)
            elif entry.blank is not None:
                self.put(path, entry.blank)
        if not (hooks_stay and _mentioned(data)):
            self.ledger.files.pop(str(path), None)

    def add_skill(self, place: Host) -> None:
        path, data = place.skill, self.read(place.skill)
        entry = self.ledger.files.setdefault(str(path), Entry(created=data is None))
        entry.agents = sorted({*entry.agents, place.agent})
        if data is None or skill.is_our_copy(path, data, entry):
            self.write(path, skill.content())
            entry.digest, entry.created = digest(skill.content()), entry.created or data is None
        elif data != skill.content():
            self.notes.append(f"Kept your own {path}. To get this version's skill, move it away and install again.")

    def remove_skill(self, path: Path, sharers: list[Host]) -> None:
        data, entry = self.read(path), self.ledger.files.pop(str(path), None)
        if data is None:
            return
        if entry:
            users = entry.agents = [other.agent for other in sharers if other.agent in entry.agents]
        else:
            users = [other.agent for other in sharers if other.hooks and mentions_us(other.hooks)]
        if users:
            self.notes.append(f"Kept {path} for {', '.join(users)}.")
            self.ledger.files |= {str(path): entry} if entry else {}
        elif skill.is_our_copy(path, data, entry) and (entry is None or entry.created):
            self.write(path, None)
        else:
            self.notes.append(f"Kept {path}: you edited it or put it there. Delete it if you no longer want it.")


def _new_file(path: Path) -> str:
    return '{\n  "version": 1\n}\n' if path.name == f"{NAME}.json" else "{}\n"


def _still_to_do(agents: Sequence[str], root: Path | None, hooks: bool, mcp: bool) -> Iterator[str]:
    if not shutil.which(NAME):
        yield f"Put {NAME} on your PATH: the skill runs it by name."
    if "claude-code" in agents:
        yield f'Claude Code: close with /{NAME}. If its sandbox is on, add "{NAME} *" to sandbox.excludedCommands.'
    if "codex" in agents:
        if hooks:
            yield "Codex: review and trust the two hooks. Until then Codex skips them without a message."
        folders = [config.default_home(), claude_paths.config_dir() / "projects"]
        roots = json.dumps([str(folder) for folder in folders], ensure_ascii=False)
        yield f"Codex: close with ${NAME}. Its sandbox needs sandbox_workspace_write.writable_roots = {roots}."
        for missing in (folder for folder in folders[1:] if not folder.is_dir()):
            yield f"Codex: create {missing} first, since its sandbox ignores a folder that does not exist."
        if mcp:
            yield f"Codex: if the tools are missing on a first turn, add required = true under [mcp_servers.{NAME}]."
    for agent, title in (("opencode", "OpenCode"), ("cursor", "Cursor")):
        if agent in agents:
            yield f"{title} gets no hooks: run `{NAME} resume` to start, and the skill or `{NAME} handoff` to finish."
    if root:
        yield f"Trust this folder in each agent. Everyone who shares these files needs {NAME} on their PATH."
    if mcp and not find_spec("mcp"):
        yield f"Install {NAME} again with its `mcp` extra, which the server needs."
