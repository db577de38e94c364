"""Telling a time that cannot be right. Transcripts, headings and history may all come from a clock that was wrong."""

# How far two sound clocks may differ, in seconds.
DRIFT = 60


def is_future(at: float, now: float) -> bool:
    return at > now + DRIFT
