"""What the assistant proposed: a decision if the user took it up, a to-do if the session stopped before it was done."""

from collections.abc import Iterator
from itertools import pairwise

from session_close.extract.rules.candidate import FROM_PROSE, Candidate
from session_close.extract.rules.sentences import sentences
from session_close.extract.rules.wording import as_reason, capitalised, is_verb, standalone, unfilled, with_reason
from session_close.extract.rules.words import Cues, terms, words
from session_close.model.event import Event
from session_close.model.session import Session

_AGREEING = Cues("yes,yeah,yep,agreed,sounds good,go ahead,do it,do that,let's do it,let's do that,ok do it,go for it")
_RESERVATION = Cues("but,instead,no,not,except,don't")
_ADVISING_NOUN = Cues("i recommend using,i suggest using,i'd recommend using,i'd go with,i recommend,i'd recommend")
_ADVISING_VERB = Cues("i'd,i would,i suggest we,my recommendation is to,the best approach is to,recommendation")
_INTENDING = Cues("i'm going to,i am going to,i'll,i will,let me,next,now")
_LOOKING = Cues("list,print,show,run,verify,validate,start,keep,report,fetch")


def candidates(session: Session) -> Iterator[Candidate]:
    spoken = [(index, turn) for index, turn in enumerate(session.turns) if turn.role != "tool" and turn.kind == "prose"]
    for (_, offer), (index, reply) in pairwise(spoken):
        if (offer.role, reply.role) == ("assistant", "user") and _agrees(reply.text):
            yield from _advice(offer.text, index)
    if event := _unfinished(session):
        yield Candidate(event, 6.5, len(session.turns), "proposal")


def _unfinished(session: Session) -> Event | None:
    """The edit that the assistant announced as its very last words."""
    # A refused edit, or a file that was only read, leaves the announcement standing.
    ending = [turn for turn in session.turns[-4:] if turn.role != "tool" or not (turn.failed or turn.kind == "call")]
    last = ending[-1] if ending else None
    if last is None or (last.role, last.kind) != ("assistant", "prose") or len(last.text) > 600:
        return None
    for sentence in sentences(last.text):
        text = unfilled(sentence.text)
        order = _INTENDING.strip(text)
        said = words(order)
        if order != text and said and is_verb(said[0]) and not _LOOKING.at(said) and not _is_conditional(said):
            claim = standalone(order)
            if len(terms(claim)) > 2:
                return Event("STATUS_CHANGE", capitalised(claim), sentence.text, section="backlog", doubt=FROM_PROSE)
    return None


def _is_conditional(said: list[str]) -> bool:
    """ "I'll use tabs from now on" and "I'll add one if needed" announce no edit."""
    return said[0] in ("use", "avoid", "prefer") or "if" in said or "forward" in said


def _agrees(reply: str) -> bool:
    said = words(reply[:200])
    return bool(_AGREEING.at(said)) and len(said) < 25 and "?" not in reply and not _RESERVATION.within(said)


def _advice(offer: str, index: int) -> Iterator[Candidate]:
    for sentence in sentences(offer):
        text = unfilled(sentence.text)
        if (order := _ADVISING_NOUN.strip(text)) != text:
            order = order if order.partition(" ")[0].endswith("ing") else f"Use {order}"
        elif (order := _ADVISING_VERB.strip(text)) == text or not is_verb(order.partition(" ")[0].lower()):
            continue
        stated, reason = with_reason(order)
        claim = standalone(stated)
        if terms(claim) and "option" not in words(claim) and len(claim) > 6:
            event = Event("DECISION", capitalised(claim), sentence.text, why=as_reason(reason), doubt=FROM_PROSE)
            yield Candidate(event, 7, index, "proposal")
            return
