"""The `completion` command, and what Tab offers. Completing only reads: no migration, no intake and no cache."""

import contextlib
import os
import shlex
from collections.abc import Callable
from pathlib import Path

import click
from click.shell_completion import CompletionItem, get_completion_class

from session_close.agents.known import AGENTS
from session_close.base import config
from session_close.base.errors import SessionCloseError
from session_close.base.text import count, iso_date, printable, shorten
from session_close.cli.table import COMMANDS, COMPLETION_VARIABLE
from session_close.context import Context
from session_close.review.approval import Review
from session_close.store.root import Store

_MOST_IDS = 30
_DESCRIPTION_CHARACTERS = 70

# Click's own script needs bash 4.4, and macOS has 3.2. That has no `compopt`, so files fill in for no offer.
_BASH_SCRIPT = f"""\
_session_close_completion() {{
    local kind value offers words="${{COMP_WORDS[*]}}"
    offers=$(env COMP_WORDS="$words" COMP_CWORD="$COMP_CWORD" {COMPLETION_VARIABLE}=bash_complete "$1")
    COMPREPLY=()
    while IFS=, read -r kind value; do
        case $kind in
            plain) COMPREPLY+=("$value") ;;
            dir) compopt -o dirnames 2>/dev/null ;;
            file) compopt -o default 2>/dev/null ;;
        esac
    done <<< "$offers"
    return 0
}}
complete -o nosort -F _session_close_completion session-close 2>/dev/null ||
    complete -o default -F _session_close_completion session-close
"""

Offers = dict[str, str]  # each value, with its description


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that makes Tab complete commands, options, projects and ids.

    \b
    bash, in ~/.bashrc:               eval "$(session-close completion bash)"
    zsh, in ~/.zshrc after compinit:  eval "$(session-close completion zsh)"
    fish, in config.fish:             session-close completion fish | source
    """
    script = _BASH_SCRIPT
    if shell != "bash":
        completer = get_completion_class(shell)
        assert completer
        script = completer(context.find_root().command, {}, "session-close", COMPLETION_VARIABLE).source()
    click.echo(script.encode())  # as bytes, so that Windows leaves the line ends alone


def add_to(command: click.Command) -> None:
    """Make a command's text parameters complete, each by its name."""
    for parameter in command.params:
        if parameter.type is click.STRING:
            parameter.type = _CompletedText()


def first_words(incomplete: str) -> list[CompletionItem]:
    """Offer the commands and, since `close` is implied, the projects."""
    items = _matching(_command_names, incomplete)
    # The commands do not need a store that works.
    with contextlib.suppress(SessionCloseError, OSError):
        items += _projects(incomplete)
    return items


def _projects(incomplete: str) -> list[CompletionItem]:
    if incomplete.startswith((".", "~")) or "/" in incomplete:
        return [CompletionItem(incomplete, type="dir")]
    return _matching(_project_names, incomplete)


class _CompletedText(click.types.StringParamType):
    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[CompletionItem]:
        metavar = param.metavar or ""
        if "FILE" in metavar or "PATH" in metavar:
            return [CompletionItem(incomplete, type="file")]
        if param.name == "project":
            return _projects(incomplete)
        if param.name in _OFFERS:
            return _matching(_OFFERS[param.name], incomplete)
        return []


def _matching(find_offers: Callable[[], Offers], incomplete: str) -> list[CompletionItem]:
    # Bash alone puts a value on the command line as it is, with its spaces and semicolons.
    needs_quotes = os.environ.get(COMPLETION_VARIABLE, "").startswith("bash")
    items = []
    for value, description in find_offers().items():
        if not value.casefold().startswith(incomplete.casefold()) or not value.isprintable():
            continue
        if needs_quotes:
            value = shlex.quote(value)
        # Fish's script splits at commas.
        description = shorten(printable(description), _DESCRIPTION_CHARACTERS).replace(",", "")
        items.append(CompletionItem(value, help=description))
    return items


def _store() -> Store:
    """The store as it is. Opening it would migrate it and finish an interrupted write."""
    return Store(config.default_home())


def _command_names() -> Offers:
    return {name: summary for name, (_, summary) in COMMANDS.items()}


def _project_names() -> Offers:
    offers = {}
    for known in _store().projects.all():
        offers[known.name] = known.roots[-1] if known.roots else "project"
    return offers


def _waiting_proposals() -> Offers:

    offers = {}
    for proposal in reversed(Review(Context(_store(), Path.cwd())).waiting()):
        names = " ".join(project.name for project in proposal.projects)
        offers[proposal.id] = f"{iso_date(proposal.created)} {names}: {count(len(proposal.changes), 'change')}"
    return offers


def _latest_writes() -> Offers:
    standing = [write for write in _store().journal.writes() if not write.undone]
    offers = {}
    for write in reversed(standing[-_MOST_IDS:]):
        names = " ".join(write.projects.values())
        offers[write.id] = f"{iso_date(write.at)} {names}: {count(len(write.applied), 'change')}"
    return offers


def _open_sessions() -> Offers:
    store = _store()
    offers = {}
    for known in store.projects.all():
        for session in store.sessions.tracked(known.key, is_open=True)[:_MOST_IDS]:
            offers[session.id] = f"{iso_date(session.at)} {known.name}: {session.title or session.agent}"
    return offers


def _agent_names() -> Offers:

    return {agent.name: agent.title for agent in AGENTS}


# By the name of a command's parameter.
_OFFERS = {
    "proposal_id": _waiting_proposals,
    "write_id": _latest_writes,
    "session": _open_sessions,
    "agent": _agent_names,
    "names": _agent_names,  # install's --agent
}
