"""Working out what `install` and `uninstall` would change. Nothing here writes."""

import shutil
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from msgspec import Struct

from session_close import agents
from session_close.agents import PROGRAM, Options
from session_close.install import codex_config, command, git_config
from session_close.install.draft import Draft, mentions_us
from session_close.install.ledger import Ledger
from session_close.install.script import ScriptSetup
from session_close.install.steps import Step
from session_close.install.targets import Target, target


class Plan(Struct, frozen=True):
    steps: list[Step]
    notes: list[str]  # what was left alone, and why
    todo: list[str]  # what the user must still do
    ledger: Ledger  # as it will be afterwards


def plan_install(
    names: Sequence[str], root: Path | None, *, hooks: bool = True, recall: bool = True, mcp: bool = False
) -> Plan:
    """Plan to set these agents up in the repository `root`, or else in the user's home."""
    # A repository's settings get committed, so they must not hold this machine's paths.
    program = [PROGRAM] if root else command.program()
    targets = [target(agent, root) for agent in agents.every() if agent.name in names]
    draft = Draft()
    for one in targets:
        draft.add_skill(one)
        if hooks:
            _add_hooks(draft, one, program, recall)
        if mcp:
            _add_server(draft, one, program)
    git_config.add_driver(draft, names, root)
    return _plan(draft, _still_to_do(targets, root, Options(hooks, mcp)))


def plan_uninstall(names: Sequence[str], root: Path | None, *, hooks: bool = True) -> Plan:
    """Plan to take out what `plan_install` puts in. Without `hooks`, they stay."""
    everyone = [target(agent, root) for agent in agents.every()]
    leaving = [one for one in everyone if one.agent.name in names]
    staying = [one for one in everyone if one.agent.name not in names]
    draft = Draft()
    for one in leaving:
        if hooks:
            _remove_hooks(draft, one)
        _remove_server(draft, one)
        _restore_files(draft, one, hooks_stay=not hooks)

    for path in dict.fromkeys(one.skill for one in leaving):
        sharers = [one for one in staying if one.skill == path]
        draft.remove_skill(path, sharers)
    git_config.remove_driver(draft, names, root)
    return _plan(draft, todo=[])


def _plan(draft: Draft, todo: list[str]) -> Plan:
    notes = list(dict.fromkeys(draft.notes))
    return Plan(draft.changes(), notes, todo, draft.ledger)


def _add_hooks(draft: Draft, target: Target, program: list[str], recall: bool) -> None:
    hooks = target.agent.hooks
    if not target.hooks:
        return
    if hooks.script:
        draft.add_script(target.hooks, hooks.script, ScriptSetup(program, recall))
    else:
        with draft.settings(target.hooks, hooks.new_file) as settings:
            settings.add_hooks(target.agent.name, hooks, program, recall=recall)


def _remove_hooks(draft: Draft, target: Target) -> None:
    if not target.hooks:
        return
    if target.agent.hooks.script:
        draft.remove_script(target.hooks, target.agent.hooks.script)
    elif mentions_us(target.hooks):
        with draft.settings(target.hooks) as settings:
            settings.remove_hooks()


def _add_server(draft: Draft, target: Target, program: list[str]) -> None:
    if target.mcp_is_toml:
        text = draft.open(target.mcp)
        draft.put(target.mcp, codex_config.add_server(target.mcp, text, program))
    else:
        with draft.settings(target.mcp) as settings:
            settings.add_server(target.agent.setup.server, program)
    draft.set_mode(target.mcp, target.mcp_mode)


def _remove_server(draft: Draft, target: Target) -> None:
    # The draft is asked, not the disk: the hooks may have been all that we had in this file.
    if not draft.still_mentions_us(target.mcp):
        return
    if target.mcp_is_toml:
        text = draft.open(target.mcp)
        draft.put(target.mcp, codex_config.remove_server(target.mcp, text))
    else:
        with draft.settings(target.mcp) as settings:
            settings.remove_server(target.agent.setup.server)


def _restore_files(draft: Draft, target: Target, hooks_stay: bool) -> None:
    """Put back the files that are now empty, and drop from the ledger those that we are done with."""
    if target.hooks and not target.agent.hooks.script:
        draft.restore_if_empty(target.hooks, target.agent.hooks.new_file)
        if not (hooks_stay and draft.still_mentions_us(target.hooks)):
            draft.forget(target.hooks)
    if target.mcp != target.hooks:
        draft.restore_if_empty(target.mcp)
        draft.forget(target.mcp)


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
