"""What every search for secrets shares: finding its spans, and telling a secret from a placeholder or a name."""

import re
from collections.abc import Callable, Iterator
from functools import cache

MARK = "[REDACTED]"
LETTERS_AND_DIGITS = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

Span = tuple[int, int]

_ALL_BYTES = bytes(range(256))
_USUAL_BYTES = bytes(range(32, 127)) + b"\t\n\r"
_CONTROL_BYTES = bytes(range(128)).translate(None, _USUAL_BYTES)
_CONTROL = 0  # stands for any of them


_PLACEHOLDER = r"""(?xi)
      \$[({] | \$(?-i:[A-Z_][A-Z0-9_]*|[a-z_]+|[a-z]+[A-Z][A-Za-z]+|\d)$ | \$(?:::)?env[:(] | %[(\w]+[%)]  # variables
    | [<{].*[>}] | [<{\[(]+[a-z_. -]*\]?$ | (?:your|my)[_ -][a-z_ -]+$                              # blanks to fill in
    | [\w-]*(?:\.\.\.|…) | [\w-]{0,14}?[x*•]{3,}$ | [\W_]+$                                         # cut or masked
    | (?:~|\.\.?)/ | /[a-z_.-]+/ | [a-z]:\\ | [a-z]+://                                             # paths and URLs
    | [\w./-]+\.(?:json|pem|key|txt|ya?ml|env|md|py|[jt]sx?|go|rs)(?::\d+)?$                        # files
    | (?:true|false|none|null|nil|undefined|yes|no|str|string|int|bool|boolean|bytes|text|any|required|optional|empty
        |include|omit|same-origin|read|write|inherit|value|pass|password|secret|token|redacted|placeholder|example)$
"""
_CODE = r"""(?x)
      [&*!(]?[A-Za-z_][\w.:?>-]*[(\[<{]                                 # a call or an index
    | [&*(]?[A-Za-z_]+\d?(?:(?:\??\.|::|->)[A-Za-z_]+\d{0,2})+!?$       # an attribute
"""
_TECHNICAL_TERM = r"""(?xi)
      (?:hmac-?)?(?:sha|utf|argon|pbkdf|base|aes|md|oauth|rsa|rfc|iso|cve|cwe|tlsv?|ed|ipv|u?int|float|fido|pkcs)-?\d
    | \d+[-+][a-z\d]*$                              # 12-character
    | [\w/-]*\#\d+$                                 # an issue
    | v?\d+(?:\.\d+)+ | \d{4}-\d\d-\d\d             # a version or a date
    | [\w.+-]+@(?:[\w-]+\.[a-z]{2}|[v^~]?\d+\.\d|v\d)    # an address, or a package with its version
"""
_CHOSEN = r"(?=\S*[\d!@#$%^&*]\S|\S*\d)\S{6}"
_UNMISTAKABLE = r"""(?x)
    (?=[\w!@#$%^&*+?.-]{7,64}$)
    (?: (?=.*[A-Za-z]{2})(?=.*\d)(?=.+[!@#$%^&*])       # letters, a digit and a symbol
      | (?![a-f\d]+$)[A-Z]?[a-z]{4,}\d{3,}$             # a word and a number
      | [A-Z](?:[a-z]+\d){2}[a-z\d]*$                   # a word with digits for letters
    )
"""
_WORD_PART = r"[A-Z]?[a-z]{4,}|[0-9a-f]{8,}|\d{4,}|[A-Z]{5,}|(?<=[/_-])[A-Z]?[a-z]+(?=[/_-])"
_SYLLABLES = r"[A-Z]?[a-z]{2,}"
_CHANGE_OF_KIND = r"[a-z][A-Z0-9]|\d[A-Za-z]"

_SAMPLE_LENGTH = 200
_SHORTEST_RANDOM = 16
_MOST_DIGITS_IN_A_NAME = 2
# Shares of a value's length
_SYLLABLES_IN_A_NAME = 0.68
_MOST_IN_WORDS = 0.6
_FEWEST_CHANGES = 0.1


def translation(kept: bytes, replacement: bytes) -> bytes:
    """Make a table for `bytes.translate` that turns `kept` into `replacement`, and any other byte into a space."""
    others = _ALL_BYTES.translate(None, kept)
    return bytes.maketrans(kept + others, replacement + b" " * len(others))


_TO_WORDS = translation(
    LETTERS_AND_DIGITS + _CONTROL_BYTES,
    LETTERS_AND_DIGITS.lower() + bytes([_CONTROL]) * len(_CONTROL_BYTES),
)


class Scan:
    """A text in the forms that are quick to search. An offset in `ascii` or `lower` holds in `text` too."""

    __slots__ = ("ascii", "lower", "text", "unusual", "words")

    def __init__(self, text: str, watched_words: frozenset[bytes]) -> None:
        self.text = text
        # One byte for each character, so that offsets hold: str.lower can change a string's length.
        self.ascii = text.encode("ascii", "replace")
        self.lower = self.ascii.lower().decode()

        # In JSON, a word at the start of a line follows the "n" of an escape.
        unescaped = self.ascii.replace(b"\\n", b"  ") if "\\" in text else self.ascii
        words = unescaped.translate(_TO_WORDS)
        # Looking up every word once is much faster than searching the text for each of a hundred words.
        self.words = watched_words.intersection(words.split())

        # Control characters and all that is not ASCII. Most texts have few or none.
        self.unusual = ""
        if not text.isascii() or _CONTROL in words:
            self.unusual = text.encode("utf-8", "replace").translate(None, _USUAL_BYTES).decode()


@cache
def regex(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on its first use."""
    return re.compile(pattern, re.ASCII)


def offsets(text: str, word: str) -> Iterator[int]:
    """Yield each place where `word` starts in `text`."""
    offset = text.find(word)
    while offset >= 0:
        yield offset
        offset = text.find(word, offset + 1)


def value_in(found: re.Match[str] | None, is_secret: Callable[[str], bool]) -> Iterator[Span]:
    """Yield a match's value if it is a secret. A pattern has a group for each way to write it, and one takes part."""
    if found and found.lastindex and is_secret(found[found.lastindex]):
        yield found.span(found.lastindex)


def is_placeholder(value: str) -> bool:
    """Tell whether a value only stands for a secret, as `$TOKEN`, `<password>` and our own mark do."""
    return "[REDACTED" in value or bool(regex(_PLACEHOLDER).match(value[: 2 * _SAMPLE_LENGTH]))


def is_constant_name(value: str) -> bool:
    """Tell whether a value is a name such as `DB_PASSWORD`."""
    return bool(regex(r"(?:[A-Z]+_)+[A-Z]+$").match(value))


def is_literal(value: str) -> bool:
    """Tell whether a value is the thing itself, and neither a placeholder nor a constant's name."""
    return not is_placeholder(value) and not is_constant_name(value)


def is_code(value: str) -> bool:
    """Tell whether a value is a call, an index or an attribute."""
    return bool(regex(_CODE).match(value))


def looks_chosen(value: str) -> bool:
    """Tell whether a value has a digit or a symbol, as people put in a password and not in a word."""
    return bool(regex(_CHOSEN).match(value)) and not regex(_TECHNICAL_TERM).match(value)


def is_unmistakable(value: str) -> bool:
    """Tell whether a value looks so much like a password that a word such as "login" nearby is proof enough."""
    if not regex(_UNMISTAKABLE).match(value):
        return False
    return not regex(_TECHNICAL_TERM).match(value) and not is_placeholder(value)


def is_random(value: str) -> bool:
    """Tell whether a value mixes both cases too finely for words. Hashes, commit ids and UUIDs have one case."""
    sample = value[:_SAMPLE_LENGTH]
    if len(sample) < _SHORTEST_RANDOM or sample.islower() or sample.isupper():
        return False
    if _is_identifier(sample):
        return False
    in_words = "".join(regex(_WORD_PART).findall(sample))
    if len(in_words) >= len(sample) * _MOST_IN_WORDS:
        return False
    changes = regex(_CHANGE_OF_KIND).findall(sample)
    return len(changes) >= len(sample) * _FEWEST_CHANGES


def _is_identifier(value: str) -> bool:
    """Tell whether a value is nearly all syllables, with hardly a digit."""
    digits = sum(map(str.isdigit, value))
    if digits > _MOST_DIGITS_IN_A_NAME:
        return False
    in_syllables = 0
    for letters in regex(_SYLLABLES).findall(value):
        if regex("[aeiouyAEIOU]").search(letters):
            in_syllables += len(letters)
    return in_syllables >= len(value) * _SYLLABLES_IN_A_NAME
