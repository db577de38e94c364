"""Pull requests, tags and releases, each in the state that the session left it."""

import re
from collections.abc import Iterator, Mapping, Sequence

from session_close.extract.rules.candidate import Candidate
from session_close.extract.rules.shell import Command, verbatim
from session_close.extract.rules.wording import plain
from session_close.extract.rules.words import Cues, words
from session_close.model.event import Event
from session_close.model.project import GitFacts
from session_close.model.session import Session
from session_close.text import shorten

TRUNKS = ("main", "master", "trunk", "develop")
_NUMBER = re.compile(r"/(?:pull|merge_requests)/(\d+)")
_MERGED = Cues("is merged,was merged,been merged,got merged,i merged,i've merged,now merged,already merged")


def candidates(session: Session, commands: Sequence[Command], git: Mapping[str, GitFacts]) -> Iterator[Candidate]:
    yield from _pull_requests(session, commands)
    yield from _releases(session, commands, git)


def merged_after(commands: Sequence[Command]) -> int:
    """The turn of the last merge of a pull request, or -1."""
    return max((command.turn for command in commands if _action(command) == "merge"), default=-1)


def _action(command: Command) -> str:
    forge = command.runs("gh", "pr") or command.runs("glab", "mr")
    if not forge or len(command.words) < 3 or {"--auto", "--help", "--dry-run"} & set(command.words):
        return ""
    return "" if command.failed else command.words[2]


def _pull_requests(session: Session, commands: Sequence[Command]) -> Iterator[Candidate]:
    found: dict[str, tuple[str, str, str, int]] = {}  # number: state, description, quote, turn
    for index, turn in enumerate(session.turns):
        if turn.kind == "pr" and (link := _NUMBER.search(turn.text)):
            found.setdefault(link[1], ("open", "", turn.text, index))
    latest = next(reversed(found), "")
    for command in commands:
        action, source = _action(command), session.turns[command.turn].text
        title = next(iter(command.values("t", "--title")), "")
        if action == "create" and (numbers := _NUMBER.findall(command.output)):
            latest = numbers[-1]
            found[latest] = ("open", _describe(title, command), verbatim(title or "create", source), command.turn)
        elif action in ("merge", "close") or (action == "edit" and title):
            named = [word.rpartition("/")[2].lstrip("#") for word in command.words[3:]]
            if number := next((word for word in named if word.isdecimal()), latest):
                state, description, _, _ = found.get(number, ("open", "", "", 0))
                state = {"merge": "merged", "close": "closed"}.get(action, state)
                quote = verbatim(title or " ".join(command.words[:4]), source)
                found[number] = (state, _describe(title, command) if title else description, quote, command.turn)
    for number, (state, description, quote, index) in found.items():
        if state == "open" and (report := _reported_merged(session, number, index)):
            state, quote = "merged", report
        claim = f"PR #{number} {'is' if state == 'open' else 'was'} {state}{description}"
        yield Candidate(Event("STATUS_CHANGE", claim, quote), 10, index, "shipping")


def _describe(title: str, command: Command) -> str:
    head, base = command.values("H", "--head"), command.values("B", "--base")
    branches = [f"from `{name}`" for name in head] + [f"onto `{name}`" for name in base if name not in TRUNKS]
    return (f": {shorten(plain(title), 160)}" if title else "") + (f" ({' '.join(branches)})" if branches else "")


def _reported_merged(session: Session, number: str, start: int) -> str:
    for turn in session.turns[start:]:
        if turn.role != "tool" and "merged" in turn.text:
            for line in turn.text.splitlines():
                if f"#{number}" in words(line) and _MERGED.within(words(line)):
                    return line[:200]
    return ""


def _releases(session: Session, commands: Sequence[Command], git: Mapping[str, GitFacts]) -> Iterator[Candidate]:
    found: dict[str, Candidate] = {}
    for project, facts in git.items():
        for tag in facts.tags:
            event = Event("STATUS_CHANGE", f"Tagged {tag}", f"Tag: {tag}", project=project)
            found[tag] = Candidate(event, 9, len(session.turns), "shipping")
    for command in commands:
        release = command.runs("gh", "release", "create")
        if command.failed or not (release or command.runs("git", "tag")):
            continue
        options = {word.partition("=")[0] for word in command.words if word.startswith("-")}
        names = [word for word in command.words[2:] if " " not in word and ">" not in word and "$" not in word]
        tag = next((name for name in names if name[:1] != "-" and any(map(str.isdigit, name))), "")
        if options & {"-d", "--delete"} and not release:
            found.pop(tag, None)
        elif tag and (release or options <= {"-a", "-s", "-m", "-f", "-am", "-F", "--annotate", "--message"}):
            claim = f"Released {tag}" if release and "--draft" not in options else f"Tagged {tag}"
            quote = verbatim(" ".join(command.words[: command.words.index(tag) + 1]), session.turns[command.turn].text)
            found[tag] = Candidate(Event("STATUS_CHANGE", claim, quote), 9, command.turn, "shipping")
    yield from found.values()
