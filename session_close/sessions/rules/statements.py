"""What the user said outright, in English: a decision, a to-do, or where the work stands."""

import re

from msgspec.structs import replace

from session_close.base import words
from session_close.model.event import Event
from session_close.model.session import Session
from session_close.sessions.rules import wording

FROM_PROSE = "picked from prose by offline rules"

_LONGEST_PROMPT = 2500  # a longer one is mostly pasted
_FILLER = re.compile(r"(?:(?:ok|okay|yes|yeah|no|so|and|but|also|actually|great|good|please|btw|fyi)[,:]? )*", re.I)
_REASON = re.compile(r",? (?:because|since) |, (?=it )| [—–-] ")
# A guess, an order for the moment, or a remark on some lines of code.
_PASSING = re.compile(r"\b(?:for now|yet|maybe|perhaps|probably|might|not sure|subagents?|lines? \d+)\b|\w\(\)", re.I)
_CONDITION = re.compile(r"\b(?:if|when|once|until|whether|check|sure|why)\b", re.I)
_RETRACTION = re.compile(r"\b(?:scratch that|never ?mind|forget that|changed my mind|change of plan)\b", re.I)
_REPLACEMENT = re.compile(r"^actually\b|\binstead\W*$", re.I)
_TURNED_DOWN = re.compile(r" (?:instead of|rather than|not|from) (.+?)(?: for | to |$)")
_PURPOSE = re.compile(r" for (.+)")

# Each way to announce a decision, and the order that it amounts to. The first that fits counts.
_DECISIONS = (
    (r"(?:we|i)(?:'ve| have)? decided against", "Do not use "),
    (r"(?:we|i)(?:'ve| have)? decided not to", "Do not "),
    (r"(?:we|i)(?:'ve| have)? (?:decided|agreed|chose) (?:to|that)|decision:|from now on,?|going forward,?", ""),
    (r"(?:we|i) (?:chose|decided on|settled on)|(?:we're|we are) going with|(?:we'll|let's) go with", "Use "),
    (r"(?:we're|we are) (?:switching|migrating) to", "Switch to "),
    (r"(?:we )?never(?! mind| seen| heard| had| got| \w+ed )", "Never "),
    (r"(?:we )?always(?! \w+s )", "Always "),
)
_STANDING_RULE = re.compile(r"(?:never|always) ", re.I)
# These are as often an order for the task at hand. They need a reason, or two other signs of a decision.
_FEWEST_SIGNS = 2
_PRODUCT = re.compile(r"(?i:use|\w+ (?:to|with|from)) [A-Z]")
_CHOICE = re.compile(r"(?:let's |we'll |we should |we )?((?:use|switch|move to|stick (?:to|with)|don't) .+)", re.I)

_TO_DO = re.compile(r"(?:todo:|to-do:|for later:|backlog:|remind me to|we still need to) (.+)", re.I)
_PUT_OFF = re.compile(r"(?:let's|we'll|we should) (.+) (?:later|tomorrow|next (?:week|time|session))", re.I)
_SHIPPED = re.compile(r"(?:we|i)(?:'ve| have)? ((?:deployed|released|shipped) .+)", re.I)
_STATE = re.compile(r"(\S+(?: \S+){0,2} is (?:now )?(?:live|deployed|released|in production|blocked (?:on|by))\b.*)")


def events(session: Session) -> list[Event]:
    """List the user's statements that no later one took back. They start unticked."""
    found: list[Event] = []
    in_last_prompt: list[Event] = []
    for turn in session.turns:
        if turn.role != "user" or turn.kind != "prose" or len(turn.text) > _LONGEST_PROMPT:
            continue
        in_this_prompt: list[Event] = []
        for sentence in wording.sentences(turn.text):
            # "Scratch that" and "use Postgres instead" name nothing, so they mean what was decided just before.
            if _RETRACTION.search(sentence) or _REPLACEMENT.search(sentence):
                found = _without_last_decision(found, in_last_prompt + in_this_prompt)
            event = _read(sentence)
            if event:
                found = [earlier for earlier in found if not _overrules(event, earlier)]
                found.append(event)
                in_this_prompt.append(event)
        in_last_prompt = in_this_prompt
    return found


def _without_last_decision(found: list[Event], recent: list[Event]) -> list[Event]:
    for event in reversed(recent):
        if event.type == "DECISION":
            return [other for other in found if other != event]
    return found


def _read(sentence: str) -> Event | None:
    """Return what one sentence states, if it is explicit and can be read on its own."""
    text = _FILLER.sub("", wording.plain(sentence), count=1)
    if text.endswith("?") or _PASSING.search(text):
        return None
    text = re.sub(r"\bthis (repo|project|codebase)\b", r"the \1", text)
    statement, why = _split_reason(text)

    to_do = _TO_DO.fullmatch(statement) or _PUT_OFF.fullmatch(statement)
    status = _SHIPPED.fullmatch(statement) or _STATE.fullmatch(statement)
    if to_do:
        event = Event("STATUS_CHANGE", to_do[1], sentence, section="backlog")
    elif status and not _CONDITION.search(statement):
        event = Event("STATUS_CHANGE", status[1], sentence)
    else:
        order = _decision(statement, has_reason=bool(why))
        section = "rules" if _STANDING_RULE.match(order) else ""
        event = Event("DECISION", order, sentence, section=section)

    claim = re.sub(r" (?:instead|for this|here)$", "", event.claim)
    if not wording.stands_alone(claim):
        return None
    if len(why) > wording.LONGEST_CLAIM:
        why = ""
    return replace(event, claim=wording.capitalised(claim), why=why, doubt=FROM_PROSE)


def _split_reason(text: str) -> tuple[str, str]:
    """Return the statement and the reason of "X because Y"."""
    marker = _REASON.search(text)
    if not marker:
        return text, ""
    return text[: marker.start()], text[marker.end() :]


def _decision(statement: str, *, has_reason: bool) -> str:
    """Word a statement as an order, or return nothing if it decides nothing."""
    for opening, verb in _DECISIONS:
        announced = re.fullmatch(f"(?:{opening}) (.+)", statement, re.I)
        if announced:
            return verb + announced[1]
    choice = _CHOICE.fullmatch(statement)
    if not choice:
        return ""
    order = choice[1]
    if has_reason:
        return order
    is_proposal = statement.lower().startswith(("let's ", "we'll "))
    is_argued = bool(_TURNED_DOWN.search(order) or _PURPOSE.search(order))
    names_a_product = bool(_PRODUCT.match(order))
    if sum([is_proposal, is_argued, names_a_product]) >= _FEWEST_SIGNS:
        return order
    return ""


def _overrules(later: Event, earlier: Event) -> bool:
    """Tell whether a decision turns down what an earlier one chose, or chooses anew for the same purpose."""
    if later.type != "DECISION" or earlier.type != "DECISION":
        return False
    turned_down = _terms_after(_TURNED_DOWN, later.claim)
    chosen_before = words.terms(earlier.claim) - _terms_after(_TURNED_DOWN, earlier.claim)
    if turned_down and turned_down <= chosen_before:
        return True
    purpose = _terms_after(_PURPOSE, later.claim)
    return bool(purpose) and purpose == _terms_after(_PURPOSE, earlier.claim)


def _terms_after(marker: re.Pattern[str], claim: str) -> frozenset[str]:
    found = marker.search(claim)
    return words.terms(found[1]) if found else frozenset()
