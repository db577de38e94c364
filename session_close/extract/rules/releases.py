"""Tags and releases."""

from collections.abc import Iterator, Mapping, Sequence

from session_close.extract.rules.candidate import Candidate
from session_close.extract.rules.shell import Command, verbatim
from session_close.model.event import Event
from session_close.model.project import GitFacts
from session_close.model.session import Session


def candidates(session: Session, commands: Sequence[Command], git: Mapping[str, GitFacts]) -> Iterator[Candidate]:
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
