"""Streaming the JSON objects of a file, however it was saved or cut off."""

import io
import json
import os
import stat
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from session_close import fs
from session_close.errors import NotFoundError, SessionCloseError, explain
from session_close.sources.transcripts.fields import Record, mend, tables

MAX_FILE = 2048 * fs.MB
MAX_RECORD = 256 * fs.MB  # a line, or a file that is one JSON document
MAX_WARNINGS = 20
FAST_FROM = 2 * fs.MB  # below this, importing msgspec costs more than it saves
_DECODER = json.JSONDecoder(strict=False)


def records(path: Path, warnings: list[str], shape: Callable[[], Any] | None = None) -> Iterator[Record]:
    """Each object of a JSON Lines file, or the one of a JSON document. Broken lines are named in `warnings`.

    `shape` gives a TypedDict of the fields that the caller reads, so that a large file is read without the others.
    """
    try:
        size = _size(path)
        fast = _fast_decoder(shape) if shape and size > FAST_FROM else None
        with open(path, "rb", buffering=fs.MB if fast else -1) as file:
            broken = 0
            for number, line in _numbered(_lines(file), path):
                if fast:
                    try:
                        record = fast(line)
                    except Exception:  # the tolerant decoder below either reads the line or says what is wrong
                        pass
                    else:
                        yield record
                        continue
                if len(line) > MAX_RECORD:
                    raise _too_long(f"Line {number} of {path}")
                found, whole = _objects(line, number, path)
                yield from found
                if not whole and (broken := broken + 1) <= MAX_WARNINGS:
                    warnings.append(f"line {number} is not valid JSON and was skipped")
            if broken > MAX_WARNINGS:
                warnings.append(f"{broken} lines in all are not valid JSON and were skipped")
    except (FileNotFoundError, NotADirectoryError):
        raise NotFoundError(f"There is no transcript at {path}.", "Check the path.") from None
    except OSError as error:
        raise explain(error, path) from None


def all_fields() -> Any:
    """The shape that leaves nothing out."""
    return dict


def _size(path: Path) -> int:
    try:
        info = os.stat(path)
    except ValueError:  # a NUL in the name
        raise FileNotFoundError from None
    # A pipe or a device could block or never end, and a transcript is opened twice.
    if not stat.S_ISREG(info.st_mode):
        raise SessionCloseError(f"{path} is not a regular file.", "Name the file that holds the transcript.")
    if info.st_size > MAX_FILE:
        raise SessionCloseError(f"{path} is over the limit of {MAX_FILE / fs.MB:g} MB.", "Split it between lines.")
    return info.st_size


def _fast_decoder(shape: Callable[[], Any]) -> Callable[[bytes], Record]:
    import msgspec

    return msgspec.json.Decoder(shape()).decode


def _lines(file: BinaryIO) -> Iterator[bytes]:
    """Lines as UTF-8, none much longer than the limit."""
    mark, encoding = fs.sniff(file.read(4))
    file.seek(len(mark))
    if encoding == "utf-8":
        return iter(partial(file.readline, MAX_RECORD + 1), b"")
    return _transcoded(file, encoding)


def _transcoded(file: BinaryIO, encoding: str) -> Iterator[bytes]:
    with io.TextIOWrapper(file, encoding, errors="replace") as text:
        while line := text.readline(MAX_RECORD + 1):
            yield line.encode()


def _numbered(lines: Iterator[bytes], path: Path) -> Iterator[tuple[int, bytes]]:
    """Numbered lines. A JSON document that is spread over the whole file counts as one."""
    opening: list[bytes] = []
    for line in lines:
        start = line.lstrip()[:2].rstrip()
        if start[:1] in (b"{", b"[") or len(opening) == 5:  # an export can start with a progress message
            following = next(lines, b"")
            spread = start == b"[" or (start == b"{" and following.lstrip().startswith(b'"'))
            opening += [_document(chain((line, following), lines), path)] if spread else [line, following]
            break
        opening.append(line)
    return enumerate(chain(opening, lines), 1)


def _document(lines: Iterator[bytes], path: Path) -> bytes:
    data = bytearray()
    for line in lines:
        data += line
        if len(data) > MAX_RECORD:
            raise _too_long(f"The JSON document in {path}")
    return bytes(data)


def _too_long(what: str) -> SessionCloseError:
    return SessionCloseError(f"{what} is over the limit of {MAX_RECORD / fs.MB:g} MB.", "Shorten it in a copy.")


def _objects(line: bytes, number: int, path: Path) -> tuple[list[Record], bool]:
    """The objects on a line, and whether they make up all of it."""
    try:
        text, garbled = line.decode(), 0
    except UnicodeDecodeError as error:
        text, garbled = line.decode(errors="replace"), number + line.count(b"\n", 0, error.start)
    found: list[Record] = []
    at = 0
    try:
        while True:
            while at < len(text) and text[at] in " \t\r\n\0\ufeff":
                at += 1
            if at == len(text):
                break
            value, end = _DECODER.raw_decode(text, at)
            if not isinstance(value, dict | list):
                return found, False
            value, at = mend(value, text[at:end]), end
            found += [value] if isinstance(value, dict) else tables(value)
    except ValueError:
        return found, False
    except RecursionError:
        raise SessionCloseError(
            f"Line {number} of {path} is nested beyond the limit of about 1,000 levels.", "Remove it in a copy."
        ) from None
    # Sound JSON around bad bytes means a legacy encoding rather than a cut, and any guess could garble the text.
    if garbled:
        raise SessionCloseError(
            f"{path} is not valid UTF-8 at line {garbled}; its encoding may be Latin-1 or Windows-1252.",
            "Save it as UTF-8 and try again.",
        )
    return found, True
