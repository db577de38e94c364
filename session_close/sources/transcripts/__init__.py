"""Finding and reading the transcripts of coding agents. Hooks import this, so it loads only the readers it needs."""

from session_close.sources.transcripts.discovery import calling_session, discover, find
from session_close.sources.transcripts.reading import read

__all__ = ["calling_session", "discover", "find", "read"]
