"""The `doctor` command."""

from pathlib import Path

import click
from msgspec.structs import asdict

from session_close.cli import console
from session_close.cli.console import json_option, project_argument
from session_close.flows.doctor import diagnose
from session_close.install import status
from session_close.install.health import HostStatus, Programs, driver_problems
from session_close.text import count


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
    for host in hosts:
        problems += [f"{host.agent}: {problem}" for problem in host.problems]

    if as_json:
        data = asdict(found)
        data["agents"] = [asdict(host) for host in hosts]
        data["problems"] = problems
        console.say_json(data)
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
    _say_row("Waiting", count(found.waiting, "proposal"))
    for host in hosts:
        _say_row(host.agent, _describe(host))
    console.say("")
    for problem in problems:
        console.say(f"! {problem}")
    if not problems:
        console.say("No problems found.")


def _say_row(label: str, value: str) -> None:
    console.say(f"{label:<12} {value}")


def _describe(host: HostStatus) -> str:
    mcp = _on_or_off(host.mcp)
    if host.plugin:
        return f"plugin on, MCP {mcp}"
    if not host.found and host.skill == "missing":
        return "not found"
    recall = _on_or_off(host.recall)
    if host.hooks and not host.recall:
        recall += " (run `session-close install` again to add it)"
    return f"skill {host.skill}, hooks {_on_or_off(host.hooks)}, recall {recall}, MCP {mcp}"


def _on_or_off(is_on: bool) -> str:
    return "on" if is_on else "off"
