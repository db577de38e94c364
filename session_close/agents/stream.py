"""Streaming the JSON objects of a file, however it was saved, compressed or torn."""

import io
import json
import os
import stat
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from session_close.agents.fields import Record, mend, tables
from session_close.base import fs
from session_close.base.errors import NotFoundError, SessionCloseError, explain

_TOLERANT = json.JSONDecoder(strict=False)
_PADDING = " \t\r\n\0\ufeff"
_MOST_FAILED_TRIES = 50  # each costs a pass over the line, and a torn record is not nested so deep
MAX_FILE = 2048 * fs.MB
MAX_RECORD = 256 * fs.MB  # a line, or a file that is one JSON document
MAX_WARNINGS = 20
COMPRESSED = ".zst"
_BUFFER = 128 * 1024
_LINES_BEFORE_JSON = 5  # an export can start with a progress message


def _salvaged(line: bytes, number: int, path: Path) -> tuple[list[Record], bool]:
    """The objects on a line that is not one sound record, and whether they make up all of it."""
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
            value, end = _TOLERANT.raw_decode(text, position)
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
            value, end = _TOLERANT.raw_decode(text, start)
        except ValueError:
            failed_tries += 1
            end = start + 1
        else:
            if end == line_end:
                return [mend(value, text[start:end])]
        start = text.find('{"', end)
    return []


def records(path: Path, warnings: list[str], shape: Any = dict, end: int | None = None) -> Iterator[Record]:
    """Each object of a JSON Lines file, or the one of a JSON document. Broken lines are named in `warnings`.

    `shape` may be a TypedDict of the fields that the caller reads, so that the others are not decoded.
    With `end`, only the lines that start before that byte are read.
    """
    decode = msgspec.json.Decoder(shape).decode
    try:
        _check_file(path)
        with open(path, "rb", buffering=_BUFFER) as file:
            lines = _decompressed_lines(file, path, warnings) if path.suffix == COMPRESSED else _lines(file)
            if end is not None:
                lines = _up_to(lines, end)

            broken = 0
            for number, line in enumerate(_with_document_joined(lines, path), 1):
                if len(line) > MAX_RECORD:
                    raise _too_long(f"Line {number} of {path}")
                try:
                    record = decode(line)
                except (msgspec.DecodeError, ValueError, RecursionError):
                    found, is_whole = _salvaged(line, number, path)
                    yield from found
                else:
                    yield record
                    continue
                if not is_whole:
                    broken += 1
                    if broken <= MAX_WARNINGS:
                        warnings.append(f"line {number} is not valid JSON and was skipped{' in part' if found else ''}")
            if broken > MAX_WARNINGS:
                warnings.append(f"{broken} lines in all are not valid JSON and were skipped")
    except (FileNotFoundError, NotADirectoryError):
        raise NotFoundError(f"There is no transcript at {path}.", "Check the path.") from None
    except OSError as error:
        raise explain(error, path) from None


def first_record(path: Path) -> Record:
    """A transcript's header. Empty if nothing has been written yet."""
    warnings: list[str] = []
    for record in records(path, warnings):
        return record
    if warnings:
        raise SessionCloseError(f"{path} cannot be read: {warnings[0]}.", "Check the file.")
    return {}


def _check_file(path: Path) -> None:
    try:
        info = os.stat(path)
    except ValueError:  # a NUL in the name
        raise FileNotFoundError from None
    # A pipe or a device could block or never end, and a transcript is opened twice.
    if not stat.S_ISREG(info.st_mode):
        raise SessionCloseError(f"{path} is not a regular file.", "Name the file that holds the transcript.")
    if info.st_size > MAX_FILE:
        raise _too_large(path)


def _lines(file: BinaryIO) -> Iterator[bytes]:
    """Lines as UTF-8, none much longer than the limit."""
    byte_order_mark, encoding = fs.codec_of(file.read(4))
    file.seek(len(byte_order_mark))
    if encoding == "utf-8":
        return iter(partial(file.readline, MAX_RECORD + 1), b"")
    return _transcoded(file, encoding)


def _transcoded(file: BinaryIO, encoding: str) -> Iterator[bytes]:
    with io.TextIOWrapper(file, encoding, errors="replace") as text:
        while line := text.readline(MAX_RECORD + 1):
            yield line.encode()


def _decompressed_lines(file: BinaryIO, path: Path, warnings: list[str]) -> Iterator[bytes]:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd

    size = 0
    try:
        with zstd.ZstdFile(file) as decompressed:
            while line := decompressed.readline(MAX_RECORD + 1):
                size += len(line)
                if size > MAX_FILE:
                    raise _too_large(path)
                yield line
    except (EOFError, zstd.ZstdError):
        warnings.append("the compressed data is damaged or cut off, and the rest was skipped")


def _up_to(lines: Iterator[bytes], end: int) -> Iterator[bytes]:
    position = 0
    for line in lines:
        if position >= end:
            return
        position += len(line)
        yield line


def _with_document_joined(lines: Iterator[bytes], path: Path) -> Iterator[bytes]:
    """The lines, of which a JSON document that is spread over the whole file counts as one."""
    opening: list[bytes] = []
    for line in lines:
        start = line.lstrip()[:2].rstrip()
        if not start.startswith((b"{", b"[")) and len(opening) < _LINES_BEFORE_JSON:
            opening.append(line)
            continue
        following = next(lines, b"")
        while start == b"{" and following.isspace():
            following = next(lines, b"")
        opens_object = start == b"{" and following.lstrip().startswith(b'"')
        if opens_object or start == b"[":
            opening.append(_document(chain((line, following), lines), path))
        else:
            opening += [line, following]
        break
    return chain(opening, lines)


def _document(lines: Iterator[bytes], path: Path) -> bytes:
    data = bytearray()
    for line in lines:
        data += line
        if len(data) > MAX_RECORD:
            raise _too_long(f"The JSON document in {path}")
    return bytes(data)


def _too_large(path: Path) -> SessionCloseError:
    return SessionCloseError(f"{path} is over the limit of {MAX_FILE / fs.MB:g} MB.", "Split it between lines.")


def _too_long(what: str) -> SessionCloseError:
    return SessionCloseError(f"{what} is over the limit of {MAX_RECORD / fs.MB:g} MB.", "Shorten it in a copy.")
