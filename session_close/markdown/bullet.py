"""The text of one item: making a claim safe to write, and telling when two items say exactly the same."""

import re
import unicodedata
from functools import lru_cache

from session_close.base.text import one_line
from session_close.redact import redact

DONE_MARKS = "✅✔✓☑"
OPEN_MARKS = "⬜☐🔲⏳🚧❌"
LEADING_LABEL = re.compile(r"\*\*[^*]{1,60}(?::\*\*|\*\*:) ")
# The "Name: " of a line of fields, in any emphasis, and also once the line is ticked off.
FIELD = re.compile(
    rf"[ \t*_`~\ufe0f{DONE_MARKS}{OPEN_MARKS}]{{0,8}}"
    r"(?P<name>[^\W_][\w./()#'&-]{0,39}(?: [\w./()#'&-]{1,30}){0,3})"
    r"[*_`]{0,2}(?::[*_]{0,2}(?:\s|$)|：[*_]{0,2} ?)"
)
_REASON = r" — | Why: "
# A sign that is the sentence's subject is no list marker: "* is the origin", "- means stdin".
_OWN_MARKER = r"^(?:[-*+] \[[ xX]\] |- (?![a-z])|[*+] (?=[A-Z]))"
_PLAIN_LABEL = r"(?P<name>[^\W_][\w ./-]{0,29}): "
# What would open a heading, quote, fence, list, rule, HTML block, checkbox or link definition.
_OPENS_BLOCK = r"#{1,6}(?: |$)|>|```|~~~|[-+*](?: |$)|[-*_= ]+$|<[A-Za-z/!?]|\[[ xX]\]|\[(?:\\.|[^\]\\])*\]:"
# Each run is tried from its first character only, which keeps a long run linear.
_DECORATION = (
    rf"[*`\\\"“”\ufe0f{DONE_MARKS}{OPEN_MARKS}]|~~|(?<!\w)_+|(?<!_)_++(?!\w)|(?<![.,;:!。])[.,;:!。]++(?=[\s*`~_]|$)"
)
# In backticks or not: a lone "." or "*", the star of "*.lock", and an option with a capital.
_SIGN = r"(?<=\S )[.*](?=[ `]|$)|(?<=[ `])(?:\*(?=\.\w)|-[a-z]*+[A-Z][A-Za-z]*)"
_STATE_WORD = r"^(?:~~)?(?:TODO|DONE): "
_OPENS_NUMBERED_LIST = r"^(\d{1,9})([.)])(?= |$)"
_MOST_REASONS = 3
_MOST_WORDS_IN_TOPIC = 3


def clean(text: str) -> str:
    """Make one line that markdown reads as plain list content."""
    line = redact(one_line(text))
    line = re.sub(_OWN_MARKER, "", line)
    if re.match(_OPENS_BLOCK, line):
        return "\\" + line
    return re.sub(_OPENS_NUMBERED_LIST, r"\1\\\2", line)


def compose(claim: str, why: str) -> str:
    """Join a claim and its reason into an item's text."""
    claim = one_line(claim)
    why = one_line(why)
    if not why or wording(why) in wording(claim):
        return clean(claim)
    if claim.endswith((".", "!", "。")):
        return clean(f"{claim} Why: {why}")
    return clean(f"{claim} — {why}")


@lru_cache(maxsize=8192)
def key(text: str) -> str:
    """Make a key that is equal for texts that say the same. `git add .` is not `git add *`, and `-d` is not `-D`."""
    # In hex, so that the key of a key is that key.
    return " ".join([wording(text), *(f"<{sign.encode().hex()}>" for sign in signs(text))])


def signs(text: str) -> list[str]:
    """List the parts of a command that `wording` takes for mere form."""
    return re.findall(_SIGN, text)


@lru_cache(maxsize=8192)
def wording(text: str) -> str:
    """Give a text without its case, spacing, emphasis, done marks and punctuation. Stored ids are made from this."""
    plain = re.sub(_STATE_WORD, "", text)
    plain = unicodedata.normalize("NFKC", plain)
    plain = plain.casefold().replace("’", "'")
    plain = re.sub(_DECORATION, "", plain)
    return " ".join(plain.split())


@lru_cache(maxsize=8192)
def keys(text: str) -> frozenset[str]:
    """Make the keys of the claims that an item states: itself, and itself without its reason."""
    found = {key(text)}
    reasons = list(re.finditer(_REASON, text))
    for reason in reasons[-_MOST_REASONS:]:
        claim = text[: reason.start()]
        found.add(key(claim))
    return frozenset(found)


@lru_cache(maxsize=8192)
def without_reason(text: str) -> str:
    return re.split(_REASON, text, maxsplit=1)[0]


def leading_label(text: str) -> str:
    """Return the bold label that a text starts with, such as "**Auth:** "; empty if it has none."""
    label = LEADING_LABEL.match(text)
    return label[0] if label else ""


def with_bold_label(text: str, model: str) -> str:
    """Make the "Label: " that a text starts with bold, in the form of the label `model`."""
    plain = re.match(_PLAIN_LABEL, text)
    if not plain:
        return text
    closing = ":** " if model.endswith(":** ") else "**: "
    return "**" + plain["name"] + closing + text[plain.end() :]


def keeping_label(old: str, new: str, *, may_be_outdated: bool) -> str:
    """Carry a line's bold label over to its new text.

    A label that `may_be_outdated`, such as a decision's "**Redis:**", stays only if the new text names it too.
    """
    label = leading_label(old)
    if not label or leading_label(new):
        return new
    plain = re.match(_PLAIN_LABEL, new)
    if plain and key(plain["name"]) == key(label):
        return label + new[plain.end() :]

    words = key(label).split()
    is_named = set(words) <= set(key(new).split())
    is_topic = len(words) <= _MOST_WORDS_IN_TOPIC and not any(char.isdigit() for char in label)
    if is_named or (is_topic and not may_be_outdated):
        return label + new
    return new


def keeping_field(old: str, new: str) -> str:
    """Give a field's name to a new text that is only its value."""
    field = FIELD.match(old)
    if not field or FIELD.match(new) or shows_done(old):
        return new
    return field[0] + new


def shows_done(text: str) -> bool:
    """Whether a text is struck out or carries a done mark."""
    if text.endswith("~~"):
        text = text.removeprefix(leading_label(text))
    plain = text.strip("* \ufe0f")
    if not plain:
        return False
    if plain.startswith(("~~", "DONE: ")):
        return True
    return plain[0] in DONE_MARKS or plain[-1] in DONE_MARKS
