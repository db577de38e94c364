"""From a sentence in a conversation to a line that stands on its own."""

import re

from session_close.extract.rules.candidate import CLAIM_LIMIT
from session_close.extract.rules.words import Cues, vocabulary, words
from session_close.text import one_line

_LINK = r"\[([^\[\]]{1,200})\]\([^() ]{1,400}\)"
_ORNAMENT = re.compile("[✅❌⚠✓✔✨\ufe0f\U0001f300-\U0001faff] ?")
_FILLER = Cues(
    "ok,okay,yes,yeah,yep,sure,so,and,but,also,actually,well,hmm,oh,ah,right,great,good,cool,perfect,thanks,alright,"
    "please,then,now,btw,fyi,note that,note,however,basically,in short,short answer,done,confirmed,importantly,"
    "turns out,it turns out that,it turns out,i found that,i confirmed that,found it,got it,wait,additionally,finally,"
    "exactly,heads-up,hey,hi,→"
)
_PERSONS = vocabulary(
    "i i'm i'll i've i'd me my we we're we'll we've we'd us our ours let's lets you you're you'll you've you'd your"
)
_POINTERS = vocabulary("this these those here above below earlier former latter aforementioned")
# These are fine once the sentence has named something for them to refer to.
_PRONOUNS = vocabulary("it it's its that that's they they're them their both same other neither either there's")
_SUBORDINATING = vocabulary("when if since because although while unless once after before")
_DANGLING = vocabulary("that or and but with to of for by is are was the a an like following follows including")
_BREAKS = (" — ", " – ", " -- ", " - ", "; ", ", so ", " so you ", ", which ", ", but ", ", and ", " (", ": ")
_REASONS = (" because ", " since ", " so that ", " as ", " — ", " - ", ", ")
_REGULAR = vocabulary(
    "add adjust align allow apply avoid batch block bound bump cache call cap change check clarify clean close "
    "configure consolidate convert correct cover create default delete deprecate derive detect disable document drop "
    "emit enable enforce ensure escape expand export expose extend extract filter fix flag gate generate guard handle "
    "harden honor ignore implement improve include increase inline integrate introduce limit load log merge migrate "
    "move normalize optimize parse pass persist pin port prefer preserve prevent publish raise record reduce refactor "
    "reject release remove rename render reorder replace report require resolve restore restrict retry return reuse "
    "route scope share show simplify skip sort stop store stream strip support surface switch sync tighten track treat "
    "accept annotate attach collect compute debounce dedupe defer display exclude fetch hash initialize inject "
    "install isolate list lower mark mock omit paginate print queue recover redact redirect refresh register "
    "relax rework rotate sanitize save schedule separate serve start throttle toggle tune "
    "trim unify update upgrade use validate verify warn wire wrap"
)
_DOUBLING = vocabulary("cap defer drop emit flag log omit pin prefer skip stop strip trim wrap")
_IRREGULAR = {
    "build": "built",
    "hide": "hid",
    "keep": "kept",
    "make": "made",
    "rewrite": "rewrote",
    "run": "ran",
    "send": "sent",
    "set": "set",
    "split": "split",
    "teach": "taught",
    "write": "wrote",
}


def plain(text: str) -> str:
    """One line without emphasis, links or status marks. Code spans stay."""
    if "](" in text:
        text = re.sub(_LINK, r"\1", text)
    if "**" in text:
        parts = text.split("`")
        parts[::2] = [part.replace("**", "") for part in parts[::2]]
        text = "`".join(parts)
    line = one_line(text)
    return line if line.isascii() else _ORNAMENT.sub("", line).strip()


def unfilled(text: str) -> str:
    return _FILLER.strip(plain(text))


def spoken(text: str) -> list[str]:
    """The words of `text`, each code span counting as the one word "code"."""
    return words(" code ".join(text.replace("I/O", "IO").replace("i.e.", "").split("`")[::2]))


def stands_alone(text: str) -> bool:
    said = spoken(text)
    if not said or text.count("`") % 2 or text.count("(") != text.count(")") or text.endswith(("?", "？", ":")):
        return False
    if not (_PERSONS.isdisjoint(said) and _POINTERS.isdisjoint(said)):
        return False
    if said[0] in _SUBORDINATING and ", " not in text:
        return False
    return _PRONOUNS.isdisjoint(said[:4]) and said[-1] not in _DANGLING


def standalone(text: str, limit: int = CLAIM_LIMIT, shortest: int = 25) -> str:
    """The longest opening of `text`, ending between clauses, that needs no context. Empty if there is none."""
    for scope in ("repo", "project", "codebase") if "his " in text else ():
        text = text.replace(f"this {scope}", f"the {scope}").replace(f"This {scope}", f"The {scope}")
    text = text.rstrip(".!。:,; ")
    if len(text) <= limit and stands_alone(text):
        return text
    cuts = {
        at for mark in _BREAKS for at in (text.find(mark, shortest, limit), text.rfind(mark, shortest, limit)) if at > 0
    }
    return next((text[:at].rstrip(", ") for at in sorted(cuts, reverse=True) if stands_alone(text[:at])), "")


def with_reason(text: str) -> tuple[str, str]:
    """ "X because Y" as X and Y."""
    for mark in _REASONS:
        claim, found, why = text.partition(mark)
        if found and claim.count("`") % 2 == 0 and (mark not in (" as ", ", ") or why.startswith(("it ", "it's "))):
            return claim.rstrip(",—- "), f"so that {why}" if mark == " so that " else why.removeprefix("because ")
    return text, ""


def as_reason(text: str) -> str:
    """A reason follows its claim, so "it" has something to refer to; a person still has not."""
    text = f" {text} ".replace(" our ", " the ").strip()
    for opening, neutral in (
        ("we need ", "the project needs "),
        ("we have ", "the project has "),
        ("we ", "the team "),
    ):
        if text.lower().startswith(opening):
            text = neutral + text[len(opening) :]
    lead = "the claim holds because "
    return standalone(lead + text, 200)[len(lead) :]


def capitalised(text: str) -> str:
    """A name such as `iOS` or `db.py` keeps its case."""
    first = text.partition(" ")[0].rstrip(",:").replace("'", "")
    return text[0].upper() + text[1:] if first.isalpha() and first.islower() else text


def is_verb(word: str) -> bool:
    return word in _REGULAR or word in _IRREGULAR


def as_done(order: str) -> str:
    """ "Add X" as "Added X", so that finished work does not read as a to-do."""
    return capitalised("; ".join(map(_in_the_past, order.split("; "))))


def _in_the_past(order: str) -> str:
    first, _, rest = order.partition(" ")
    verb = first.lower()
    if not is_verb(verb) or rest.startswith(("and ", "for ", "of ", "is ", "now ", "was ")):
        return order
    stem = (
        verb + verb[-1]
        if verb in _DOUBLING
        else verb[:-1] + "i"
        if verb.endswith("y") and verb[-2] != "a"
        else verb.removesuffix("e")
    )
    return f"{_IRREGULAR.get(verb, stem + 'ed')} {rest}"
