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


def session(*turns, **fields):
    return Session("s", "claude-code", tuple(replace(t, id=str(n)) for n, t in enumerate(turns)), 0, 0, **fields)


def events(*turns):
    """The events of a session, each checked for a verbatim quote."""
    found = extract(session(*turns)).events
    for event in found:
        assert event.quote and any(event.quote in turn.text for turn in turns), event
    return found


def bullets(*turns):
    return [f"{event.claim} — {event.why}" if event.why else event.claim for event in events(*turns)]
