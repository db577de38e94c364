"""The numbers, versions and commit ids of a claim, and whether a text shows them in digits or English words."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from session_close.text import printable

_COMMIT_ID = r"(?<![0-9a-z])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![0-9a-z])"
_FIGURE = re.compile(rf"{_COMMIT_ID}|\d+(?:\.\d+)*")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[,_](?=\d{3}(?!\d))")
# From this length a figure may be a commit id, and then the short one stands for the long one.
_SHORT_COMMIT_ID = 7

_BELOW_TWENTY = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = {word: value for value, word in enumerate(_BELOW_TWENTY.split())}
_VALUES |= {word: 10 * tens for tens, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 100, "k": 10**3, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_SCALED_DIGITS = re.compile(rf"\b(\d{{1,9}}(?:\.\d{{1,3}})?) ?({'|'.join(_SCALES)})\b")
_SCALE = "(?:hundred|thousand|million|billion)"
_BELOW_HUNDRED = (
    rf"(?:(?:{'|'.join(_TENS.split())})[ -](?:{'|'.join(_BELOW_TWENTY.split()[1:10])})|{'|'.join(_VALUES)})"
)
_SPELLED = re.compile(
    rf"\b(?:{_BELOW_HUNDRED}|a(?= {_SCALE}))\b(?:[ -]{_SCALE}\b(?:(?: and)?[ -]{_BELOW_HUNDRED}\b)?){{0,8}}"
)


def figures_of(claim: str) -> list[str]:
    """List the figures that a claim writes in digits, once each."""
    found = _FIGURE.findall(_normalised(claim))
    return list(dict.fromkeys(found))


class FigureFinder:
    """A text, ready to be asked whether it shows a figure."""

    def __init__(self, text: str) -> None:
        self._written = printable(text).lower()
        self._text = _normalised(text)

    def shows(self, figure: str) -> bool:
        """Tell whether the text has the figure as it is, or the same number in another spelling."""
        if len(figure) >= _SHORT_COMMIT_ID and figure in self._text:
            return True
        # "1,200" is one number, but "100,200" may be two. "2.5" does not show 5.
        digits = re.escape(figure)
        standing_alone = re.compile(rf"{digits}(?<!\d{digits})(?<!\d\.{digits})(?!\d)")
        if standing_alone.search(self._text) or standing_alone.search(self._written):
            return True
        return _is_number(figure) and Decimal(figure) in self._numbers

    @cached_property
    def _numbers(self) -> set[Decimal | int]:
        """The value of each number, however it is written: 05, 5.0, five or 5k."""
        numbers: set[Decimal | int] = set()
        for figure in set(_FIGURE.findall(self._text)):
            # 3.1 is not the version 3.10.
            if figure.removesuffix(".0").isdecimal():
                numbers.add(Decimal(figure))
        numbers.update(_spelled_numbers(self._text))
        return numbers


def _spelled_numbers(text: str) -> Iterator[Decimal | int]:
    """Yield the value of each whole phrase: "two hundred and five" is 205, and neither 2 nor 200."""
    for amount, scale in _SCALED_DIGITS.findall(text):
        yield Decimal(amount) * _SCALES[scale]
    for phrase in set(_SPELLED.findall(text)):
        total = 0  # of the thousands and millions so far
        group = 0  # what has come since
        for word in re.split("[ -]", phrase):
            if word == "hundred":
                group = max(group, 1) * _SCALES[word]
            elif word in _SCALES:
                total += max(group, 1) * _SCALES[word]
                group = 0
            else:
                group += _VALUES.get(word, 0)
        yield total + group


def _normalised(text: str) -> str:
    return _THOUSANDS_SEPARATOR.sub("", printable(text).lower())


def _is_number(figure: str) -> bool:
    return figure.replace(".", "", 1).isdecimal()
