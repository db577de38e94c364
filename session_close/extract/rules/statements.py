"""What the user said outright: decisions, rules, to-dos and status."""

from collections.abc import Iterator

from session_close.extract.rules.candidate import FROM_PROSE, Candidate
from session_close.extract.rules.intent import intent, opens_statement
from session_close.extract.rules.sentences import Sentence, sentences
from session_close.extract.rules.wording import as_reason, capitalised, plain, spoken, standalone, unfilled, with_reason
from session_close.extract.rules.words import Cues, terms, words
from session_close.model.event import Event
from session_close.model.session import Session

_MOMENTARY = Cues(
    "yet,right now,for a sec,for a second,maybe,perhaps,not sure,wonder,what if,anything,commit,push,subagent,mind"
)
_RETRACTING = Cues(
    "scratch that,scrap that,never mind,nevermind,forget that,undo that,revert that,changed my mind,"
    "change of plan,change in plan,on second thought"
)
_LONGEST_OWN = 2500  # a longer message is mostly pasted, so only its ends are the user's own words


def candidates(session: Session) -> list[Candidate]:
    found: list[Candidate] = []
    prompts = [(at, turn.text) for at, turn in enumerate(session.turns) if (turn.role, turn.kind) == ("user", "prose")]
    for (index, text), (previous, _) in zip(prompts, [(0, ""), *prompts], strict=False):
        for sentence in _own_sentences(text):
            readings = (_read(clause, cause, sentence, index) for clause, cause in _clauses(sentence.text))
            candidate, said = next(filter(None, readings), None), words(sentence.text)
            # "Use Postgres instead" and "scratch that" name nothing, so they mean what was decided just before.
            swaps = "instead" in said or (said[:1] == ["actually"] and "for" not in said)
            retracts = _RETRACTING.within(said) or (candidate is not None and swaps and not candidate.overrules)
            if retracts and found and found[-1].event.type == "DECISION" and found[-1].turn >= previous:
                found.pop()
            found += [candidate] if candidate else []
    return found


def _own_sentences(text: str) -> Iterator[Sentence]:
    if len(text) > _LONGEST_OWN:
        paragraphs = text.split("\n\n")
        text = f"{paragraphs[0]}\n\n{paragraphs[-1]}" if len(paragraphs) > 1 else ""
    return sentences(text)


def _clauses(sentence: str) -> Iterator[tuple[str, str]]:
    """The sentence, then each clause that opens a statement of its own, with the cause given before it."""
    text = plain(sentence)
    for request in (" can you ", " could you ", " please "):
        text = text.partition(request)[0].rstrip(",") if len(text.partition(request)[0]) > 25 else text
    if text.endswith("?") or len(text) > 600:
        return
    yield text, ""
    for mark in (" so ", ": ", " but ", ", ", " - ", " — ", "; "):
        before, _, clause = text.partition(mark)
        if clause and opens_statement(unfilled(clause)):
            yield clause, unfilled(before).rstrip(",") if mark == " so " else ""


def _read(clause: str, cause: str, sentence: Sentence, index: int) -> Candidate | None:
    meant = intent(unfilled(clause), sentence.heading if sentence.listed else "")
    if meant is None:
        return None
    stated, reason = with_reason(meant.statement)
    stated = stated.replace(" our ", " the ").partition(" and we ")[0].removesuffix(" for this").removesuffix(" here")
    claim = standalone(stated, shortest=8)
    said = spoken(claim)
    if len(said) < 2 or not terms(claim) or (meant.score < 9 and _MOMENTARY.within(said)):
        return None
    why = as_reason(reason) if reason else standalone(cause, 160)
    event = Event(meant.type, capitalised(claim), sentence.text, section=meant.section, why=why, doubt=FROM_PROSE)
    overruled = _turned_down(claim) if meant.type == "DECISION" else frozenset()
    return Candidate(event, meant.score + bool(why), index, "user", overruled)


def _turned_down(claim: str) -> frozenset[str]:
    text = f" {claim.lower()} "
    for mark in (" instead of ", " rather than ", " not ", " don't ", " never ", " over ", " drop ", " stop using "):
        if mark in text:
            return terms(text.partition(mark)[2].partition(" for ")[0].partition(",")[0])
    for opening, closing in ((" from ", " to "), (" replace ", " with ")):
        if closing in (rest := text.partition(opening)[2]):
            return terms(rest.partition(closing)[0])
    return frozenset()
