"""`install` and `uninstall`: preview, ask, write."""

from collections.abc import Callable
from pathlib import Path

import click

from session_close.cli.console import has_terminal, json_option, note, say, say_json
from session_close.install import AGENTS, Plan, carry_out, choose, plan_install, plan_uninstall, repository
from session_close.text import count


def _options(default_agents: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    agents = f"{', '.join(AGENTS)} or all. Repeat for more.  [default: {default_agents}]"

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in (
            json_option,
            click.option("--dry-run", is_flag=True, help="Show the preview and stop."),
            click.option("--yes", "-y", is_flag=True, help="Do not ask."),
            click.option("--no-hooks", is_flag=True, help="Leave the hooks as they are."),
            click.option("--project", is_flag=True, help="In this repository, not in your home folder."),
            click.option("--agent", "names", metavar="NAME", multiple=True, help=agents),
        ):
            command = option(command)
        return command

    return decorate


@click.command()
@_options("those found")
@click.option("--mcp", is_flag=True, help="Also register the MCP server.")
def install(names: tuple[str, ...], project: bool, no_hooks: bool, mcp: bool, **how: bool) -> None:
    """Set up the skill and hooks for your agents, after a preview."""
    agents = choose(names)
    plan = plan_install(agents, repository(Path.cwd()) if project else None, hooks=not no_hooks, mcp=mcp)
    _offer(plan, agents, f"Already set up for {', '.join(agents)}.", **how)


@click.command()
@_options("all")
@click.option("--mcp", is_flag=True, expose_value=False, help="Accepted to mirror install: the server always goes.")
def uninstall(names: tuple[str, ...], project: bool, no_hooks: bool, **how: bool) -> None:
    """Take out what install put in, after a preview. Memory files and session records stay."""
    agents = choose(names or ["all"])
    plan = plan_uninstall(agents, repository(Path.cwd()) if project else None, hooks=not no_hooks)
    _offer(plan, agents, "Nothing to remove.", **how)


def _offer(plan: Plan, agents: list[str], idle: str, *, yes: bool, dry_run: bool, as_json: bool) -> None:
    if not as_json:
        for step in plan.steps:
            say(f"{step.action.title()} {step.path}\n{step.diff}".rstrip())
    for line in plan.notes:
        note(line)
    # With no file to change there is nothing to ask, yet the ledger still learns which agents share the skill.
    approved = not dry_run and (yes or (not plan.steps and has_terminal()))
    if plan.steps and not yes and not dry_run:
        if has_terminal() and not as_json:
            approved = click.confirm(f"Change {count(len(plan.steps), 'file')}?", err=True)
        else:
            note("Nothing was changed. Add --yes to make these changes.")
    if approved:
        carry_out(plan.steps, plan.ledger)
    if as_json:
        changes = [{"file": str(step.path), "action": step.action, "diff": step.diff} for step in plan.steps]
        applied = approved and bool(changes)
        say_json({"agents": agents, "changes": changes, "applied": applied, "notes": plan.notes, "todo": plan.todo})
    elif approved or not plan.steps:
        say(f"Changed {count(len(plan.steps), 'file')}." if plan.steps else "No changes." if plan.notes else idle)
        if plan.todo:
            say("\nStill to do:\n" + "\n".join(f"- {line}" for line in plan.todo))
