"""Replacing secrets with a mark.

Each module finds one kind of secret:

- `formats`: API keys with a known prefix, PEM blocks, and random strings near a word such as "token"
- `named`: a value that is given to a name such as `DB_PASSWORD`
- `positions`: a value whose place in a command, a call, a URL or SQL makes it a password, by places.toml
- `nearby`: a value that comes near a word for "password", in any of some twenty languages

This runs on every turn and inside hooks. Cheap searches therefore find the few places worth a look, a pattern is
tried only there, and it is compiled on first use. A repeat that can fail is bounded, which keeps the time linear.
"""

from functools import cache

from session_close.base.text import printable, without_escapes
from session_close.redact import formats, named, nearby, positions
from session_close.redact.scan import MARK, Scan, Span, regex

_MOST_PASSES = 6
_SHORTEST_WITH_SECRET = len("pw=1234")
_OTHER_TELLING_WORDS = frozenset((b"bearer", b"redacted"))
# A colour code as JSON or a shell script spells it.
_SPELLED_COLOUR = r"\\\\{0,3}(?:u001[bB]|x1[bB]|033|e)\[[\d;]{0,40}[mK]"
_ZERO_WIDTH = "[\u200b\u2060\ufeff]"


def redact(text: str) -> str:
    """Return `text` without terminal escapes, and with each secret replaced by the mark.

    Redacting the result changes nothing.
    """
    if len(text) < _SHORTEST_WITH_SECRET:
        return without_escapes(text)
    # A mark can bring a name and a value together, so go on until nothing changes. Real text needs one more pass.
    for _ in range(_MOST_PASSES):
        scan = Scan(text, _watched_words())
        if scan.unusual or ("[" in text and "\\" in text):
            scan = _uncovered(scan)
        secrets = _find_secrets(scan)
        if not secrets:
            return scan.text
        text = _replace_with_marks(scan.text, secrets)
    return text


@cache
def _watched_words() -> frozenset[bytes]:
    return _OTHER_TELLING_WORDS.union(positions.places(), nearby.FOREIGN_WORDS)


def _find_secrets(scan: Scan) -> list[Span]:
    keys = formats.known_keys(scan)
    secrets = keys.copy()
    if scan.words:
        secrets += positions.in_places(scan)
    if "@" in scan.text:
        secrets += positions.in_addresses(scan)
    if scan.words or scan.unusual:
        secrets += nearby.after_foreign_words(scan)

    has_telling_word = False
    for stem in named.STEMS:
        if stem in scan.lower:
            has_telling_word = True
            secrets += named.find(scan, stem)
            secrets += nearby.near_english_words(scan, stem)
    if has_telling_word and "private key" in scan.lower:
        secrets += formats.private_keys(scan.text)
    if has_telling_word or keys or not scan.words.isdisjoint(_OTHER_TELLING_WORDS):
        secrets += formats.random_strings(scan, keys)
    return secrets


def _uncovered(scan: Scan) -> Scan:
    """Take out what can split a secret unseen.

    Terminal escapes always go. The rest may be the user's own, so it goes only from a text that holds a secret.
    """
    plain = visible = scan.text
    if not scan.unusual.isprintable():
        plain = without_escapes(scan.text)
        visible = regex(_ZERO_WIDTH).sub("", printable(plain))
    if "\\" in visible:
        visible = regex(_SPELLED_COLOUR).sub("", visible)
    if visible != plain:
        visible_scan = Scan(visible, _watched_words())
        if _find_secrets(visible_scan):
            return visible_scan
    if plain != scan.text:
        return Scan(plain, _watched_words())
    return scan


def _replace_with_marks(text: str, secrets: list[Span]) -> str:
    """Put one mark in the place of each secret, or of each group of secrets that overlap."""
    parts = []
    done = 0
    for start, end in sorted(secrets):
        if start >= done:
            parts.append(text[done:start])
            parts.append(MARK)
        done = max(done, end)
    parts.append(text[done:])
    return "".join(parts)
