"""Working out what `install` and `uninstall` would change. Nothing here writes."""

import os
import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from session_close.agents import command
from session_close.agents.known import AGENTS
from session_close.agents.record import Options, purpose
from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.home import PROGRAM
from session_close.git import checkout, merge_driver
from session_close.install.draft import (
    Draft,
    ScriptSetup,
    Target,
    add_copies,
    mentions_us,
    remove_copies,
    skill_content,
    target,
)
from session_close.install.steps import InstalledFile

_SKILL = "the skill that closes a session"
_HOOKS = "the hooks"
_SERVER = "the MCP server"
_DRIVER = "git's merge driver for shared memory"


def plan_install(
    names: Sequence[str], root: Path | None, *, hooks: bool = True, recall: bool = True, mcp: bool = False
) -> Draft:
    """Plan to set these agents up in the repository `root`, or else in the user's home."""
    # A repository's settings get committed, so they must not hold this machine's paths.
    program = [PROGRAM] if root else command.program()
    targets = [target(agent, root) for agent in AGENTS if agent.name in names]
    draft = Draft()
    for one in targets:
        _add_skill(draft, one)
        if hooks:
            _add_hooks(draft, one, program, recall)
        if mcp:
            _add_server(draft, one, program)
    _add_driver(draft, names, root)
    draft.notes = list(dict.fromkeys(draft.notes))  # several agents share a skill
    draft.todo = _still_to_do(targets, root, Options(hooks, mcp))
    return draft


def plan_uninstall(names: Sequence[str], root: Path | None, *, hooks: bool = True) -> Draft:
    """Plan to take out what `plan_install` puts in. Without `hooks`, they stay."""
    everyone = [target(agent, root) for agent in AGENTS]
    leaving = [one for one in everyone if one.agent.name in names]
    staying = [one for one in everyone if one.agent.name not in names]
    draft = Draft()
    for one in leaving:
        if hooks:
            _remove_hooks(draft, one)
        _remove_server(draft, one)
        _restore_files(draft, one, hooks_stay=not hooks)

    # Links can give one copy several paths, and the ledger says that we created it under only one.
    created = {path for path, entry in draft.ledger.files.items() if entry.created}
    for path in sorted(dict.fromkeys(one.skill for one in leaving), key=lambda path: str(path) not in created):
        sharers = [one for one in staying if one.skill.resolve() == path.resolve()]
        _remove_skill(draft, path, sharers)
    _remove_driver(draft, names, root)
    return draft


def _add_skill(draft: Draft, target: Target) -> None:
    # A skill that is there before the ledger knows of it was put there by the user, even if it is the same as ours.
    entry = draft.ledger.files.setdefault(str(target.skill), InstalledFile(created=False))
    entry.agents = sorted({*entry.agents, target.agent.name})
    add_copies(draft, target.skill, _SKILL, skill_content())


def _remove_skill(draft: Draft, path: Path, sharers: list[Target]) -> None:
    """Remove a copy of the skill, unless another agent that reads it is set up: by the ledger, or else by its hooks."""
    entry = draft.ledger.files.get(str(path))
    if entry:
        set_up = {name for one in sharers for name in draft.ledger.files.get(str(one.skill), InstalledFile()).agents}
        users = [one.agent.name for one in sharers if one.agent.name in set_up]
        entry.agents = users
    else:
        users = [one.agent.name for one in sharers if one.hooks and mentions_us(fs.read_bytes(one.hooks))]
    if users and draft.read(path) is not None:
        draft.notes.append(f"Kept {path} for {', '.join(users)}.")
    else:
        remove_copies(draft, path, _SKILL, skill_content())


def _add_hooks(draft: Draft, target: Target, program: list[str], recall: bool) -> None:
    hooks = target.agent.hooks
    if not target.hooks:
        return
    *purposes, last = dict.fromkeys(map(purpose, hooks.to_install(recall=recall)))
    subject = f"hooks for {', '.join(purposes)} and {last}"
    if hooks.script:
        add_copies(draft, target.hooks, subject, hooks.script.read_bytes(), ScriptSetup(program, recall))
    else:
        with draft.settings(target.hooks, subject, hooks.new_file) as settings:
            settings.add_hooks(target.agent.name, hooks, program, recall=recall)


def _remove_hooks(draft: Draft, target: Target) -> None:
    if not target.hooks:
        return
    if target.agent.hooks.script:
        remove_copies(draft, target.hooks, _HOOKS, target.agent.hooks.script.read_bytes())
    elif mentions_us(draft.read(target.hooks)):
        with draft.settings(target.hooks, _HOOKS) as settings:
            settings.remove_hooks()


def _add_server(draft: Draft, target: Target, program: list[str]) -> None:
    with draft.settings(target.mcp, _SERVER) as settings:
        settings.add_server(target.agent.setup.server, program)
    draft.set_mode(target.mcp, target.mcp_mode)


def _remove_server(draft: Draft, target: Target) -> None:
    # The draft is asked, not the disk: the hooks may have been all that we had in this file.
    if mentions_us(draft.read(target.mcp)):
        with draft.settings(target.mcp, _SERVER) as settings:
            settings.remove_server(target.agent.setup.server)


def _restore_files(draft: Draft, target: Target, hooks_stay: bool) -> None:
    """Put back the files that are now empty, and drop from the ledger those that we are done with."""
    if target.hooks and not target.agent.hooks.script:
        draft.restore_if_empty(target.hooks, target.agent.hooks.new_file)
        if not (hooks_stay and mentions_us(draft.read(target.hooks))):
            draft.forget(target.hooks)
    if target.mcp != target.hooks:
        draft.restore_if_empty(target.mcp)
        draft.forget(target.mcp)


def _add_driver(draft: Draft, names: Sequence[str], root: Path | None) -> None:
    """Register the driver for the clone at `root`, or else for all of the user's repositories."""
    path = _config_file(root)
    if path:
        _register(draft, names, path, is_clones=root is not None)
    # A clone's own driver hides the user's, so one that `share` left here must be brought up to date too.
    clones = _config_file(Path.cwd())
    if root is None and clones and merge_driver.is_ours(merge_driver.registered(Path.cwd(), "--local")):
        _register(draft, (), clones, is_clones=True)


def _register(draft: Draft, names: Sequence[str], path: Path, *, is_clones: bool) -> None:
    # The agents work without the driver, so a config that is not ours to edit stops nothing.
    if os.path.lexists(path) and not _is_writable_file(path):
        draft.notes.append(f"{path} cannot be written, so git gets no merge driver. `session-close share` adds it.")
        return
    is_known = str(path) in draft.ledger.files
    try:
        text = draft.open(path)
    except SessionCloseError as error:
        draft.notes.append(f"Git gets no merge driver: {error.message}")
        return

    if merge_driver.is_the_users_own(text):
        draft.forget(path)
        return
    draft.put(path, merge_driver.with_section(text, command.program()), _DRIVER)
    is_from_share = is_clones and merge_driver.is_in(text) and not is_known
    if is_from_share:
        draft.forget(path)
    else:
        entry = draft.ledger.files[str(path)]
        entry.agents = sorted({*entry.agents, *names})


def _remove_driver(draft: Draft, names: Sequence[str], root: Path | None) -> None:
    """Take the driver out once the last agent goes. In a clone, one that `share` registered stays."""
    path = _config_file(root)
    if path is None:
        return
    entry = draft.ledger.files.get(str(path))
    if entry is None and root is not None:
        return
    if entry:
        entry.agents = [name for name in entry.agents if name not in names]
        if entry.agents:
            return
    if _is_writable_file(path) and mentions_us(draft.read(path)):
        try:
            text = draft.open(path)
        except SessionCloseError:
            return
        if not merge_driver.is_the_users_own(text):
            draft.put(path, merge_driver.without_section(text), _DRIVER)
            draft.restore_if_empty(path)
    draft.forget(path)


def _is_writable_file(path: Path) -> bool:
    return os.path.isfile(path) and os.access(path, os.W_OK)


def _config_file(root: Path | None) -> Path | None:
    if root is None:
        return merge_driver.user_config()
    repository = checkout.find(root)
    return repository.common / "config" if repository else None


def _still_to_do(targets: list[Target], root: Path | None, options: Options) -> list[str]:
    lines = []
    if not shutil.which(PROGRAM):
        lines.append(f"Put {PROGRAM} on your PATH: the skill runs it by name.")
    for one in targets:
        lines += one.agent.setup.advice(options)
    if root:
        lines.append(f"Trust this folder in each agent. Everyone who shares these files needs {PROGRAM} on their PATH.")
    if options.mcp and not find_spec("mcp"):
        lines.append(f"Install {PROGRAM} again with its `mcp` extra, which the server needs.")
    return lines
