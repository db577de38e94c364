"""The numbers, versions and commit ids of a claim, and whether a text shows them in any spelling."""

import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cached_property

from session_close import words
from session_close.text import printable

_COMMIT_ID = r"(?<![0-9a-z])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![0-9a-z])"
_FIGURE = re.compile(rf"{_COMMIT_ID}|\d+(?:\.\d+)*")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[,_](?=\d{3}(?!\d))")
_SCALED = re.compile(r"\b(\d{1,9}(?:\.\d{1,3})?) ?(k|m|thousand|million|billion)\b")
# From this length a figure may be a commit id, and then the short one stands for the long one.
_SHORT_COMMIT_ID = 7
# Each list counts from zero.
_COUNTING = (
    """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen""",
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth",
    "none once twice thrice",
    "null eins zwei drei vier fünf sechs sieben acht neun zehn",
    "cero uno dos tres cuatro cinco seis siete ocho nueve diez",
    "zéro un deux trois quatre cinq six sept huit neuf dix",
    "零 一 二 三 四 五 六 七 八 九",
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_HUNDRED = 100
_SCALES = {"k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6, "billion": 10**9}


def _number_words() -> dict[str, int]:
    values = {"single": 1, "两": 2, "十": 10, "dozen": 12}
    for listed in _COUNTING:
        for value, word in enumerate(listed.split()):
            values[word] = value
    for tens, word in enumerate(_TENS.split(), start=2):
        values[word] = tens * 10
    return values


_NUMBER_WORDS = _number_words()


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
        # "1,200" is one number, but "100,200" may be two.
        standing_alone = re.compile(rf"{re.escape(figure)}(?<!\d{re.escape(figure)})(?!\d)")
        if standing_alone.search(self._text) or standing_alone.search(self._written):
            return True
        return _is_number(figure) and Decimal(figure) in self._numbers

    @cached_property
    def _numbers(self) -> set[Decimal | int]:
        """The value of each number, however it is written: 05, 5.0, five, 5k or May."""
        numbers: set[Decimal | int] = set()
        for figure in set(_FIGURE.findall(self._text)):
            # 3.1 is not the version 3.10.
            if figure.removesuffix(".0").isdecimal():
                numbers.add(Decimal(figure))
        for amount, scale in _SCALED.findall(self._text):
            numbers.add(Decimal(amount) * _SCALES[scale])
        said = words.split(self._text)
        numbers.update(_spelled_numbers(said))
        numbers.update(_months(said))
        return numbers


def _normalised(text: str) -> str:
    return _THOUSANDS_SEPARATOR.sub("", printable(text).lower())


def _is_number(figure: str) -> bool:
    return figure.replace(".", "", 1).isdecimal()


def _spelled_numbers(said: list[str]) -> Iterator[int]:
    """Yield each number word's value, and each running total: "two hundred and five" gives 2, 200, 5 and 205."""
    total = 0  # of the thousands and millions so far
    group = 0  # what has come since
    for word in said:
        if word in _NUMBER_WORDS:
            yield _NUMBER_WORDS[word]
            group += _NUMBER_WORDS[word]
        elif word == "hundred":
            group = max(group, 1) * _HUNDRED
        elif word in ("thousand", "million", "billion"):
            total += max(group, 1) * _SCALES[word]
            group = 0
        else:
            continues = word == "and" and total + group >= _HUNDRED
            if not continues:
                total = 0
                group = 0
            continue
        yield total + group


def _months(said: list[str]) -> Iterator[int]:
    """Yield the number of each month that is named beside a day, since a claim may write "March 5" as 03-05."""
    for position, word in enumerate(said):
        month = words.MONTH_NUMBERS.get(word)
        if month is None:
            continue
        around = said[max(position - 1, 0) : position + 2]
        if any(neighbour[0].isdigit() for neighbour in around):
            yield month
