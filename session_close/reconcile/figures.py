"""The numbers, versions and commit ids of a claim, and whether a text shows them in any spelling."""

import re
from decimal import Decimal
from functools import cached_property

from session_close.reconcile import spelled_numbers
from session_close.text import printable

_COMMIT_ID = r"(?<![0-9a-z])(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}(?![0-9a-z])"
_FIGURE = re.compile(rf"{_COMMIT_ID}|\d+(?:\.\d+)*")
_THOUSANDS_SEPARATOR = re.compile(r"(?<=\d)[,_](?=\d{3}(?!\d))")
# From this length a figure may be a commit id, and then the short one stands for the long one.
_SHORT_COMMIT_ID = 7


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
        numbers.update(spelled_numbers.values_in(self._text))
        return numbers


def _normalised(text: str) -> str:
    return _THOUSANDS_SEPARATOR.sub("", printable(text).lower())


def _is_number(figure: str) -> bool:
    return figure.replace(".", "", 1).isdecimal()
