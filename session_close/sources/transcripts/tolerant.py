"""Decoding a line of JSON that may hold several objects, or a torn one."""

import json
from pathlib import Path

from session_close.errors import SessionCloseError
from session_close.sources.transcripts.fields import Record, mend, tables

_DECODER = json.JSONDecoder(strict=False)
_PADDING = " \t\r\n\0\ufeff"
_MOST_FAILED_TRIES = 50  # each costs a pass over the line, and a torn record is not nested so deep


def objects_in(line: bytes, number: int, path: Path) -> tuple[list[Record], bool]:
    """The objects on a line, and whether they make up all of it."""
    garbled_line = 0
    try:
        text = line.decode()
    except UnicodeDecodeError as error:
        text = line.decode(errors="replace")
        garbled_line = number + line.count(b"\n", 0, error.start)

    try:
        found, end = _leading_objects(text)
        if end < len(text):
            return found + _appended_object(text, end), False
    except RecursionError:
        raise SessionCloseError(
            f"Line {number} of {path} is nested beyond the limit of about 1,000 levels.", "Remove it in a copy."
        ) from None

    # Sound JSON around bad bytes means a legacy encoding rather than a cut, and any guess could garble the text.
    if garbled_line:
        raise SessionCloseError(
            f"{path} is not valid UTF-8 at line {garbled_line}; its encoding may be Latin-1 or Windows-1252.",
            "Save it as UTF-8 and try again.",
        )
    return found, True


def _leading_objects(text: str) -> tuple[list[Record], int]:
    """The objects that `text` starts with, and where they end."""
    found: list[Record] = []
    position = 0
    while True:
        while position < len(text) and text[position] in _PADDING:
            position += 1
        if position == len(text):
            return found, position
        try:
            value, end = _DECODER.raw_decode(text, position)
        except ValueError:
            return found, position
        if isinstance(value, dict):
            found.append(mend(value, text[position:end]))
        elif isinstance(value, list):
            found += tables(mend(value, text[position:end]))
        else:
            return found, position
        position = end


def _appended_object(text: str, torn_at: int) -> list[Record]:
    """The record that was written straight after a torn one, which left no line end.

    It is the object that reaches the end of the line. Those that end sooner are parts of the torn record.
    """
    line_end = len(text.rstrip(_PADDING))
    failed_tries = 0
    start = text.find('{"', torn_at + 1)
    while start >= 0 and failed_tries < _MOST_FAILED_TRIES:
        try:
            value, end = _DECODER.raw_decode(text, start)
        except ValueError:
            failed_tries += 1
            end = start + 1
        else:
            if end == line_end:
                return [mend(value, text[start:end])]
        start = text.find('{"', end)
    return []
