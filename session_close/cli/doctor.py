"""doctor."""

from pathlib import Path

import click

from session_close.cli import console
from session_close.cli.console import json_option, project_argument
from session_close.flows.doctor import diagnose
from session_close.install import status
from session_close.text import count


@click.command()
@project_argument
@json_option
def doctor(project: str, as_json: bool) -> None:
    """Show what is installed, which extractor would run, where memory lives, and what is wrong."""
    context = console.context()
    found = diagnose(context, context.project(project))
    hosts = status(Path(found.root) if found.root else None)
    problems = found.problems + [f"{host.agent}: {problem}" for host in hosts for problem in host.problems]
    if as_json:
        console.say_json(found._asdict() | {"agents": [host._asdict() for host in hosts], "problems": problems})
        return
    rows = [
        ("Store", found.store),
        ("Extractor", found.extractor),
        ("Project", f"{found.project} ({found.root})"),
        ("Memory", found.memory_file + ("" if Path(found.memory_file).exists() else " (not written yet)")),
        ("Waiting", count(found.waiting, "proposal")),
    ]
    for host in hosts:
        parts = "plugin on" if host.plugin else f"skill {host.skill}, hooks {'on' if host.hooks else 'off'}"
        parts += f", MCP {'on' if host.mcp else 'off'}"
        rows.append((host.agent, parts if host.found or host.plugin or host.skill != "missing" else "not found"))
    console.say("\n".join(f"{label:<12} {value}" for label, value in rows))
    console.say("\n" + ("\n".join(f"! {problem}" for problem in problems) or "No problems found."))
