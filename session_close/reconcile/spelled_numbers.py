"""The numbers that a text gives in another way than plain digits: "forty-five", 三十, 5k, "2,5" or "half an hour"."""

import re
from collections.abc import Iterator
from decimal import Decimal

from session_close import words

# Each list counts from zero.
_COUNTING = (
    """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen
    eighteen nineteen""",
    """zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth
    fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""",
    "null eins zwei drei vier fünf sechs sieben acht neun zehn elf zwölf dreizehn vierzehn fünfzehn",
    "cero uno dos tres cuatro cinco seis siete ocho nueve diez once doce trece catorce quince",
    "zéro un deux trois quatre cinq six sept huit neuf dix onze douze treize quatorze quinze",
    "zero uma dois três quatro cinco seis sete oito nove dez onze doze treze catorze quinze",
    "zero uno due tre quattro cinque sei sette otto nove dieci undici dodici tredici quattordici quindici",
    """ноль один два три четыре пять шесть семь восемь девять десять одиннадцать двенадцать тринадцать четырнадцать
    пятнадцать""",
    "none once twice thrice",  # last, so that "once" is English
)
# Each list counts from twenty.
_TENS = (
    "twenty thirty forty fifty sixty seventy eighty ninety",
    "zwanzig dreißig vierzig fünfzig sechzig siebzig achtzig neunzig",
    "veinte treinta cuarenta cincuenta sesenta setenta ochenta noventa",
    "vingt trente quarante cinquante soixante",
    "vinte trinta quarenta cinquenta sessenta setenta oitenta noventa",
    "venti trenta quaranta cinquanta sessanta settanta ottanta novanta",
    "двадцать тридцать сорок пятьдесят шестьдесят семьдесят восемьдесят девяносто",
)
_HUNDRED = 100
_MULTIPLIERS = {"dozen": 12, "hundred": _HUNDRED}
_SCALES = {"k": 10**3, "thousand": 10**3, "m": 10**6, "million": 10**6, "billion": 10**9}
_SCALED = r"\b(\d{1,9}(?:\.\d{1,3})?) ?(k|m|thousand|million|billion)\b"
# Words that stand for a figure, which no number before or after them adds to.
_IDIOMS = {"no": (0,), "half": (Decimal("0.5"), 50), "fortnight": (2, 14), "noon": (12, 0), "midnight": (0,)}
# How many of the next smaller unit each one has.
_UNITS = {"minute": 60, "hour": 60, "day": 24, "week": 7, "year": 12}
_HALF = Decimal("0.5")
_LONGEST_AMOUNT = 4  # words, as in "two and a half"

_CHINESE_DIGITS = dict(zip("零一二三四五六七八九两", [*range(10), 2], strict=True))
_CHINESE_PLACES = {"十": 10, "百": 100, "千": 1000}
_CHINESE_NUMBER = "[零一二三四五六七八九两十百千万]{1,16}"
_WAN = 10_000
_NOON = 12


def _number_words() -> dict[str, int]:
    values = {"single": 1, "thirtieth": 30}
    for listed in _COUNTING:
        for value, word in enumerate(listed.split()):
            values[word] = value
    for listed in _TENS:
        for tens, word in enumerate(listed.split(), start=2):
            # The text's words may be case-folded, which makes "ss" of "ß".
            values[word] = values[word.casefold()] = tens * 10
    return values


_NUMBER_WORDS = _number_words()


def values_in(text: str) -> Iterator[Decimal | int]:
    """Yield each value that a lower-case text can be read to give."""
    yield from _in_other_notation(text)
    for numeral in set(re.findall(_CHINESE_NUMBER, text)):
        yield _chinese_value(numeral)
    said = words.split(text)
    yield from _in_words(said)
    yield from _durations(said)
    yield from _months(said)
    for word in _IDIOMS.keys() & said:
        yield from _IDIOMS[word]


def _in_other_notation(text: str) -> Iterator[Decimal | int]:
    """Read 5k, "2,5", ".5", "10 000", and 5pm as 17:00."""
    for amount, scale in re.findall(_SCALED, text):
        yield Decimal(amount) * _SCALES[scale]
    for whole, fraction in re.findall(r"\b(\d{1,9}),(\d\d?)\b", text):
        yield Decimal(f"{whole}.{fraction}")
    for fraction in re.findall(r"[ =(](\.\d{1,6})\b", text):
        yield Decimal(fraction)
    for grouped in re.findall(r"\b\d{1,3}(?:[ \u00a0\u202f'’]\d{3}){1,4}\b", text):
        yield int(re.sub(r"\D", "", grouped))
    for hour, minutes, half_of_day in re.findall(r"\b(\d\d?)(?::(\d\d))? ?([ap])\.?m\b", text):
        yield int(hour) % _NOON + (_NOON if half_of_day == "p" else 0)
        yield int(minutes or 0)


def _chinese_value(numeral: str) -> int:
    total = 0
    digit = 0
    for character in numeral:
        if character in _CHINESE_DIGITS:
            digit = _CHINESE_DIGITS[character]
            continue
        if character in _CHINESE_PLACES:
            total += max(digit, 1) * _CHINESE_PLACES[character]
        else:
            total = max(total + digit, 1) * _WAN
        digit = 0
    return total + digit


def _in_words(said: list[str]) -> Iterator[int]:
    """Yield each number word's value, and each running total: "two hundred and five" gives 2, 200, 5 and 205."""
    total = 0  # of the thousands and millions so far
    group = 0  # what has come since
    for word in said:
        if word in _NUMBER_WORDS:
            yield _NUMBER_WORDS[word]
            group += _NUMBER_WORDS[word]
        elif word in _MULTIPLIERS:
            group = max(group, 1) * _MULTIPLIERS[word]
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


def _durations(said: list[str]) -> Iterator[Decimal | int]:
    """Yield each length of time in the next smaller unit, as 14 for "two weeks", and 2.5 for "two and a half"."""
    for position, word in enumerate(said):
        unit = _UNITS.get(word.removesuffix("s"))
        if unit:
            yield _amount_before(said, position) * unit
        elif word == "half":
            yield _amount_before(said, position + 1)


def _amount_before(said: list[str], position: int) -> Decimal | int:
    """Read the amount that ends at a position. Without one, as in "every week", it is 1."""
    before = ["", *said[max(position - _LONGEST_AMOUNT, 0) : position]]
    if before[-3:] == ["and", "a", "half"]:
        return _value_of(before[-4]) + _HALF
    if "half" in before[-2:]:
        return _HALF
    return _value_of(before[-1])


def _value_of(word: str) -> Decimal | int:
    if re.fullmatch(r"\d{1,9}", word):
        return int(word)
    return _NUMBER_WORDS.get(word, 1)


def _months(said: list[str]) -> Iterator[int]:
    """Yield the number of each month that is named beside a day, since a claim may write "March 5" as 03-05."""
    for position, word in enumerate(said):
        month = words.MONTH_NUMBERS.get(word)
        if month is None:
            continue
        around = said[max(position - 1, 0) : position + 2]
        if any(neighbour[0].isdigit() for neighbour in around):
            yield month
