"""The `install`, `uninstall` and `doctor` commands."""

import shlex
from collections.abc import Callable
from pathlib import Path

import click
from msgspec.structs import asdict

from session_close import console
from session_close.agents import discovery
from session_close.base.text import count
from session_close.console import has_terminal, json_option, note, project_argument, say, say_json
from session_close.install.doctor import Diagnosis, HostStatus, Programs, diagnose, driver_problems, status
from session_close.install.draft import NAMES, Draft, choose, repository
from session_close.install.plan import plan_install, plan_uninstall
from session_close.install.steps import carry_out

Command = Callable[..., None]


def _options(default_agents: str) -> Callable[[Command], Command]:
    """Make a decorator that adds the options of both commands."""
    agents = f"{', '.join(NAMES)} or all. Repeat for more.  [default: {default_agents}]"

    def decorate(command: Command) -> Command:
        for option in (
            json_option,
            click.option("--dry-run", is_flag=True, help="Show the full diff and stop."),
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
@click.option("--no-recall", is_flag=True, help="Leave out the hooks that run at each prompt and tool call.")
@click.option("--mcp", is_flag=True, help="Also register the MCP server.")
def install(names: tuple[str, ...], project: bool, no_hooks: bool, no_recall: bool, mcp: bool, **how: bool) -> None:
    """Set up the skill and hooks for your agents, after a preview."""
    agents = choose(names)
    plan = plan_install(agents, _repository_if(project), hooks=not no_hooks, recall=not no_recall, mcp=mcp)
    names_given = ", ".join(agents)
    lead = f"This sets up {names_given}. No hook calls a model or the network, and `uninstall` takes it all back."
    _offer(plan, agents, lead, f"Already set up for {names_given}.", **how)
    if not how["as_json"] and discovery.discover(most=1):
        say("\nYou have past sessions. In a project's folder, `session-close catch-up` builds its memory from them.")


@click.command()
@_options("all")
@click.option("--mcp", is_flag=True, expose_value=False, help="Accepted to mirror install: the server always goes.")
def uninstall(names: tuple[str, ...], project: bool, no_hooks: bool, **how: bool) -> None:
    """Take out what install put in, after a preview. Memory files and session records stay."""
    agents = choose(names or ["all"])
    plan = plan_uninstall(agents, _repository_if(project), hooks=not no_hooks)
    lead = "This takes out what `install` put in. Memory files and session records stay."
    _offer(plan, agents, lead, "Nothing to remove.", **how)


def _repository_if(wanted: bool) -> Path | None:
    return repository(Path.cwd()) if wanted else None


def _offer(
    plan: Draft, agents: list[str], lead: str, nothing_to_do: str, *, yes: bool, dry_run: bool, as_json: bool
) -> None:
    """Say what a plan does, and carry it out if the user approves."""
    if plan.steps and not as_json:
        say(lead)
        _say_steps(plan, with_diff=dry_run)
    for line in plan.notes:
        note(line)

    approved = not dry_run and (yes or _ask(plan, as_json=as_json))
    if approved:
        carry_out(plan.steps, plan.ledger)

    if as_json:
        _say_as_json(plan, agents, approved=approved)
    elif approved or not plan.steps:
        _say_outcome(plan, nothing_to_do)


def _say_steps(plan: Draft, *, with_diff: bool) -> None:
    for step in plan.steps:
        say(f"  {step.action.title()} {step.path}: {'; '.join(step.subjects)}")
        if with_diff and step.diff:
            say(step.diff)


def _ask(plan: Draft, *, as_json: bool) -> bool:
    if not plan.steps:
        # With no file to change there is nothing to ask, yet the ledger still learns which agents share the skill.
        return has_terminal()
    if as_json or not has_terminal():
        note("Nothing was changed. Add --yes to make these changes, or --dry-run to see the full diff.")
        return False
    question = f"Change {count(len(plan.steps), 'file')}? [y/N, or d for the full diff]"
    while True:
        answer = click.prompt(question, default="n", show_default=False, err=True).strip().lower()
        if answer not in ("d", "diff"):
            return answer in ("y", "yes")
        _say_steps(plan, with_diff=True)


def _say_as_json(plan: Draft, agents: list[str], *, approved: bool) -> None:
    changes = [{"file": str(step.path), "action": step.action, "diff": step.diff} for step in plan.steps]
    data = {
        "agents": agents,
        "changes": changes,
        "applied": approved and bool(changes),
        "notes": plan.notes,
        "todo": plan.todo,
    }
    say_json(data)


def _say_outcome(plan: Draft, nothing_to_do: str) -> None:
    if plan.steps:
        files = count(len(plan.steps), "file")
        say(f"Changed {files}.")
    elif plan.notes:
        say("No changes.")
    else:
        say(nothing_to_do)
    if plan.todo:
        say("\nStill to do:")
        for line in plan.todo:
            say(f"- {line}")


@click.command()
@project_argument
@json_option
def doctor(project: str, as_json: bool) -> None:
    """Show what is installed, which extractor would run, where memory lives, and what is wrong."""
    context = console.context()
    subject = context.project(project)
    found = diagnose(context, subject)
    root = Path(found.root) if found.root else None
    programs = Programs()
    hosts = status(root, programs)
    problems = found.problems + driver_problems(Path(subject.checkout or Path.home()), programs)
    if not any(host.is_set_up for host in hosts):
        problems.append("No agent is set up, so none gets this memory or takes notes. Run `session-close install`.")
    for host in hosts:
        problems += [f"{host.agent}: {problem}" for problem in host.problems]

    if as_json:
        say_json(asdict(found) | {"agents": [asdict(host) for host in hosts], "problems": problems})
        return

    memory = found.memory_file
    if not Path(memory).exists():
        memory += " (not written yet)"
    _say_row("Store", found.store)
    exceptions = [f"{name} for {agent} sessions" for agent, name in found.extractor_by_agent.items()]
    _say_row("Extractor", "; ".join([found.extractor, *exceptions]))
    _say_row("Project", f"{found.project} ({found.root})")
    _say_row("Memory", memory)
    if found.shared_file:
        driver = "on" if found.merge_driver else "off (`session-close share` adds it)"
        _say_row("Shared", f"{found.shared_file}, merge driver {driver}")
    _say_row("Waiting", _waiting(found))
    for host in hosts:
        _say_row(host.agent, _describe(host))
    say("")
    for problem in problems:
        say(f"! {problem}")
    if not problems:
        say("No problems found.")


def _say_row(label: str, value: str) -> None:
    say(f"{label:<12} {value}")


def _waiting(found: Diagnosis) -> str:
    numbers = [(found.waiting_notes, "note"), (found.open_sessions, "open session"), (found.waiting, "proposal")]
    what = ", ".join(count(number, noun) for number, noun in numbers if number)
    return f"{what} (see `session-close status {shlex.quote(found.project)}`)" if what else "nothing"


def _describe(host: HostStatus) -> str:
    mcp = _on_or_off(host.mcp)
    if host.plugin:
        return f"plugin on, MCP {mcp}"
    if not (host.found or host.hooks or host.mcp):  # its skill may be another agent's too
        return "not found"
    recall = _on_or_off(host.recall)
    if host.hooks and not host.recall:
        recall += " (run `session-close install` again to add it)"
    return f"skill {host.skill}, hooks {_on_or_off(host.hooks)}, recall {recall}, MCP {mcp}"


def _on_or_off(is_on: bool) -> str:
    return "on" if is_on else "off"
