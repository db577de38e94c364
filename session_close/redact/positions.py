"""Values that their position gives away: in a command, a call, SQL or a connection string."""

from collections.abc import Iterator

from session_close.redact import values
from session_close.redact.places import PLACES, Place
from session_close.redact.scan import Scan, Span, offsets, regex

_URL_PASSWORD = r"""://[^\s:/@"'\[]{0,128}+:(?!\d{1,5}[/?#,)\]])([^\s"'`]{1,200})@[\w\[$<{]"""
_URL_TOKEN = r"://((?=[A-Za-z_-]{0,40}\d)[\w-]{20,200}+):?@"

_LONGEST_LOGIN = 120
# A login without a scheme, which ends where the "@" is: `app:secret`, or Oracle's `app/secret`.
_LOGIN = r"""(?:^|[\s"'`=(]|thin:)[A-Za-z_][\w.-]{0,40}[:/]([^\s"'`/:]{4,})$"""
_GO_ADDRESS = r"@(?:tcp6?|unix|cloudsql)?\([\w./:$%{\[]|@/\w"
_HOST = r"@(?!sha\d|v\d|latest|main|master)(?://)?(?:[A-Za-z][\w.-]{1,80}|\d{1,3}(?:\.\d{1,3}){3})(?![\w.]*@)"


def _places_by_word() -> dict[bytes, list[Place]]:
    table: dict[bytes, list[Place]] = {}
    for place in PLACES:
        for word in place.words.encode().split():
            table.setdefault(word, []).append(place)
    return table


_PLACES_BY_WORD = _places_by_word()
WORDS = frozenset(_PLACES_BY_WORD)


def in_places(scan: Scan) -> list[Span]:
    """Find the secrets that are in one of `PLACES`."""
    secrets: list[Span] = []
    for word in scan.words:
        for place in _PLACES_BY_WORD.get(word, ()):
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
        if not found:
            continue
        # A pattern has a group for each way to write the value, and only one of them takes part.
        assert found.lastindex
        value = found[found.lastindex]
        done = found.end(found.lastindex)
        if values.is_literal(value) and place.check(value):
            yield found.span(found.lastindex)


def _in_urls(scan: Scan) -> Iterator[Span]:
    if "://" not in scan.lower:
        return
    for pattern in (_URL_PASSWORD, _URL_TOKEN):
        for found in regex(pattern).finditer(scan.text):
            if values.is_literal(found[1]):
                yield found.span(1)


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
        if not login or not values.is_literal(login[1]):
            continue
        if is_go_address or values.is_unmistakable(login[1]):
            yield offset - len(login[1]), offset
