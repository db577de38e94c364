"""Secrets that are known by where they stand, as in an address or a command's option."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Literal

from msgspec import Struct, toml
from msgspec.structs import replace

from session_close.redact.scan import (
    Scan,
    Span,
    is_literal,
    is_unmistakable,
    looks_chosen,
    offsets,
    regex,
    value_in,
)

STRING = r"""(?:N?'([^'\n]{3,200})' | \\?"([^"\n]{3,200}?)\\?")"""
SHELL_WORD = rf"""(?:{STRING} | ((?!-)(?:[^\s"'`\\;|]|\\(?![nrt"'])){{3,}}))"""
_URL_PASSWORD = r"""://[^\s:/@"'\[]{0,128}+:(?!\d{1,5}[/?#,)\]])([^\s"'`]{1,200})@[\w\[$<{]"""
_URL_TOKEN = r"://((?=[A-Za-z_-]{0,40}\d)[\w-]{20,200}+):?@"

_LONGEST_LOGIN = 120
# A login without a scheme, which ends where the "@" is: `app:secret`, or Oracle's `app/secret`.
_LOGIN = r"""(?:^|[\s"'`=(]|thin:)[A-Za-z_][\w.-]{0,40}[:/]([^\s"'`/:]{4,})$"""
_GO_ADDRESS = r"@(?:tcp6?|unix|cloudsql)?\([\w./:$%{\[]|@/\w"
_HOST = r"@(?!sha\d|v\d|latest|main|master)(?://)?(?:[A-Za-z][\w.-]{1,80}|\d{1,3}(?:\.\d{1,3}){3})(?![\w.]*@)"


class Place(Struct, frozen=True, forbid_unknown_fields=True):
    """A place that follows one of `words`.

    `pattern` is matched at the word's end, verbosely and in any case, and its last group is the value. `check` says
    which values count. `needs` is a substring of any text that matches, which spares most texts the pattern.
    """

    words: str
    pattern: str
    check: Literal["any", "not_a_port", "chosen", "unmistakable"] = "any"
    needs: str = ""

    def is_secret(self, value: str) -> bool:
        if not is_literal(value):
            return False
        if self.check == "chosen":
            return looks_chosen(value)
        if self.check == "unmistakable":
            return is_unmistakable(value)
        return self.check == "any" or not _is_port(value)


class _Table(Struct):
    parts: dict[str, str]
    places: list[Place]


@cache
def places() -> dict[bytes, list[Place]]:
    """Read the places by their words, with each `<NAME>` in a pattern written out."""
    table = toml.decode(Path(__file__).with_name("places.toml").read_bytes(), type=_Table)
    parts = {"STRING": STRING, "SHELL_WORD": SHELL_WORD} | table.parts
    by_word: dict[bytes, list[Place]] = {}
    for place in table.places:
        pattern = f"(?ix){place.pattern}"
        for name, part in reversed(parts.items()):
            pattern = pattern.replace(f"<{name}>", part)
        for word in place.words.encode().split():
            by_word.setdefault(word, []).append(replace(place, pattern=pattern))
    return by_word


def _is_port(value: str) -> bool:
    if value.isdigit():
        return len(value) <= len("8080")
    return value.replace(":", "").replace(".", "").isdigit()


def in_places(scan: Scan) -> list[Span]:
    """Find the secrets that are in one of the `places`."""
    secrets: list[Span] = []
    for word in scan.words:
        for place in places().get(word, ()):
            if place.needs in scan.lower:
                secrets += _in_place(scan, word.decode(), place)
    return secrets


def in_addresses(scan: Scan) -> list[Span]:
    """Find the secrets that come before the "@" of a URL or a connection string."""
    return [*_in_urls(scan), *_in_connection_strings(scan)]


def _in_place(scan: Scan, word: str, place: Place) -> Iterator[Span]:
    done = 0
    for offset in offsets(scan.lower, word):
        word_end = offset + len(word)
        if offset < done or scan.lower[word_end : word_end + 1].isalpha():
            continue
        found = regex(place.pattern).match(scan.text, word_end)
        if found and found.lastindex:
            done = found.end(found.lastindex)
            yield from value_in(found, place.is_secret)


def _in_urls(scan: Scan) -> Iterator[Span]:
    if "://" not in scan.lower:
        return
    for pattern in (_URL_PASSWORD, _URL_TOKEN):
        for found in regex(pattern).finditer(scan.text):
            yield from value_in(found, is_literal)


def _in_connection_strings(scan: Scan) -> Iterator[Span]:
    text = scan.text
    for offset in offsets(text, "@"):
        before = text[max(0, offset - _LONGEST_LOGIN) : offset]
        last_word = before.rpartition(" ")[2]
        if ":" not in last_word and "/" not in last_word[:-1]:
            continue
        is_go_address = regex(_GO_ADDRESS).match(text, offset)
        if not is_go_address and not regex(_HOST).match(text, offset):
            continue
        login = regex(_LOGIN).search(last_word)
        if not login or not is_literal(login[1]):
            continue
        if is_go_address or is_unmistakable(login[1]):
            yield offset - len(login[1]), offset
