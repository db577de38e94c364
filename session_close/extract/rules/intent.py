"""What a user's clause means to do: decide, defer, announce, or just talk."""

from typing import NamedTuple

from session_close.extract.rules.wording import is_verb, with_reason
from session_close.extract.rules.words import Cues, words
from session_close.model.event import EventType

_DECIDED = Cues(
    "we decided to,we decided that,we've decided to,we have decided to,i decided to,i've decided to,decided to,"
    "we agreed to,we agreed that,decision,the decision is to,from now on,going forward,as a rule,remember that,"
    "remember to,keep in mind that,change of plan,change of plans,on second thought"
)
_PROPOSING = Cues(
    "let's,lets,let us,we'll,we will,we should,we must,we're going to,we are going to,i want to,i'd rather,"
    "i'd like to,i think,i guess,just,we need to,we have to,we want to,you should,you must,no"
)
# Each way of naming a choice, and the order that it amounts to.
_CHOICES = {
    "Use": Cues(
        "we chose to use,we chose,i chose,we picked,we decided on,we settled on,we're going with,we are going with,"
        "we went with,going with,go with,stick with,stick to,we use,we're using,we are using,we'll be using"
    ),
    "Do not use": Cues("we decided against,we ruled out,we won't use,we're not using,we are not using,we rejected"),
    "Do not": Cues("we decided not to,we won't,we will not,we shouldn't,we should not,we must not"),
    "Don't": Cues("we don't,we do not"),
    "Switch": Cues("we're switching,we are switching,we're moving,we are moving,we're migrating"),
    "Drop": Cues("we're dropping,we are dropping"),
}
_CHOOSING = Cues("use,switch,adopt,migrate,keep,prefer,drop,stay,standardize,standardise,replace,move to,store,pin")
_RULE = Cues("always,never,only use,don't ever,do not ever")
_NO_RULE = Cues("never seen,never heard,never mind,never got,never had,keep going,keep it,keep working,keep trying")
_BAN = Cues("don't,do not,avoid,stop using,not")
_CONTRAST = Cues("instead,rather than,not,over")
_TODO = Cues(
    "we still need to,still need to,i still need to,we still have to,remind me to,don't forget to,later,next time,"
    "next session,tomorrow,at some point,eventually,the next step is to,next step is to"
)
_TODO_LABELS = Cues("todo,todos,to do,fixme,follow up,follow ups,next,next step,next steps,backlog,for later,reminder")
_LATER = (" later", " tomorrow", " next week", " next time", " next session", " at some point", " eventually")
_STATUS = Cues(
    "is live,is now live,are live,went live,is deployed,is now deployed,was deployed,is released,was released,"
    "is blocked,blocked on,blocked by,is in production,has shipped,is deprecated,are deprecated,is on hold"
)
_ASKING = Cues("whether,if,when,once,until,check,verify,ensure,sure,why")
_ANNOUNCED = Cues("deployed,released,shipped,renamed,migrated,deprecated,launched,switched,moved,upgraded")


class Intent(NamedTuple):
    type: EventType
    statement: str  # without its lead-in
    score: float
    section: str = ""


def opens_statement(clause: str) -> bool:
    said = words(clause)
    return bool(_PROPOSING.at(said) or _DECIDED.at(said) or _TODO.at(said)) or said[:1] == ["we"]


def intent(text: str, heading: str = "") -> Intent | None:
    """`heading` is the line that a list item stands under."""
    text = text.rstrip(".!")
    return _to_do(text, heading) or _decision(text) or _status(text)


def _to_do(text: str, heading: str) -> Intent | None:
    label, colon, task = text.partition(":")
    if not (colon and _is_todo_label(label)):
        task = _TODO.strip(text)
    if task != text or _is_todo_label(heading):
        return Intent("STATUS_CHANGE", _PROPOSING.strip(task.strip()), 9, "backlog")
    order = _PROPOSING.strip(text)
    later = next((end for end in _LATER if order.endswith(end)), "")
    return Intent("STATUS_CHANGE", order.removesuffix(later), 8, "backlog") if later and order != text else None


def _is_todo_label(label: str) -> bool:
    said = words(label.partition("(")[0])
    return 0 < _TODO_LABELS.at(said) >= len(said) - 1


def _decision(text: str) -> Intent | None:
    order = _PROPOSING.strip(text)
    if (rest := _DECIDED.strip(order)) != order:
        rest = _PROPOSING.strip(rest)
        return Intent("DECISION", _as_order(rest) or rest.removeprefix("we "), 9)
    chosen = _as_order(text) or _as_order(order)
    if chosen.startswith("Don't"):
        order = chosen  # "We don't need that" is as often a remark as a rule, so it needs more.
    elif chosen:
        return Intent("DECISION", chosen, 8.5)
    elif text[:3].lower() == "we " and _RULE.at(words(text), 1):
        order = text[3:]
    said = words(order)
    proposed, reasoned = order != text and not chosen, bool(with_reason(order)[1])
    if not said or _NO_RULE.at(said):
        return None
    if _RULE.at(said) or (_BAN.at(said) and (proposed or reasoned or "use" in said[:3] or "using" in said[:2])):
        return Intent("DECISION", f"Do {order}" if said[0] == "not" else order, 8)
    argued = reasoned or _CONTRAST.within(said)
    assigns = said[0] in ("switch", "migrate") or (said[0] == "use" and ("for" in said[2:4] or "as" in said[2:4]))
    if _CHOOSING.at(said) and (proposed or argued or assigns):
        return Intent("DECISION", order.removesuffix(" instead"), 8)
    return Intent("DECISION", order, 7) if is_verb(said[0]) and proposed and argued else None


def _as_order(text: str) -> str:
    for verb, cues in _CHOICES.items():
        if (rest := cues.strip(text)) != text:
            # "Option B" names nothing outside the conversation.
            return "" if len(rest) < 2 or rest.lower().startswith("option") else f"{verb} {rest}"
    return ""


def _status(text: str) -> Intent | None:
    said = words(text)
    if said[:1] in (["we"], ["we've"], ["i"], ["i've"]) and _ANNOUNCED.at(said, 1):
        return Intent("STATUS_CHANGE", text.partition(" ")[2], 8)
    return Intent("STATUS_CHANGE", text, 8) if _STATUS.within(said) and not _ASKING.within(said) else None
