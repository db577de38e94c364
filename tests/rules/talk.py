"""Small sessions, written turn by turn."""

from msgspec.structs import replace

from session_close.model.session import Session, Turn
from session_close.sessions.rules import extract


def user(text, kind="prose"):
    return Turn("user", text, "", kind=kind)


def assistant(text, kind="prose"):
    return Turn("assistant", text, "", kind=kind)


def shell(command, output="", failed=False):
    return Turn("tool", command, "", kind="shell", output=output, failed=failed)


def tool(kind, text):
    return Turn("tool", text, "", kind=kind)


def write(path="src/app.py"):
    return Turn("tool", f"Write {path}", "", kind="write", paths=(path,))


def commit(message, branch="main", sha="abc1234", options=""):
    receipt = f"[{branch} {sha}] {message.splitlines()[0]}\n 1 file changed"
    return shell(f"git add -A && git commit {options} -m \"$(cat <<'EOF'\n{message}\nEOF\n)\"", receipt)


def session(*turns, **fields):
    return Session("s", "claude-code", tuple(replace(t, id=str(n)) for n, t in enumerate(turns)), 0, 0, **fields)


def events(*turns, git=None, **fields):
    """The events of a session, each checked for a verbatim quote."""
    found = extract(session(*turns, **fields), git or {}).events
    sources = [turn.text for turn in turns] + [line for facts in (git or {}).values() for line in facts.lines()]
    for event in found:
        assert event.quote and any(event.quote in source for source in sources), event
    return found


def bullets(*turns, **options):
    return [f"{event.claim} — {event.why}" if event.why else event.claim for event in events(*turns, **options)]
