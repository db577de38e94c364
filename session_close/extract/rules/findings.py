"""What the assistant found and reported: causes, limits, outcomes and work left open."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from session_close.extract.rules.candidate import FROM_PROSE, Candidate
from session_close.extract.rules.sentences import Sentence, sentences
from session_close.extract.rules.wording import capitalised, spoken, standalone, unfilled
from session_close.extract.rules.words import Cues, terms, words
from session_close.model.event import Event, EventType
from session_close.model.session import Session

_CAUSE = Cues(
    "root cause,caused by,the cause,the problem is,the problem was,the issue is,the issue was,the bug is,the bug was,"
    "the culprit,workaround,gotcha,fails because,failed because,failing because,happens because,fails when,fails with"
)
_LIMIT = Cues(
    "rejects,rejected by,refuses,enforces,requires,silently,ignores,does not support,doesn't support,not supported,"
    "unsupported,cannot,can't,only works,only supports,only accepts,at most,limited to,hard limit,must,deprecated,"
    "incompatible,times out"
)
_DESIGN = Cues("instead of,rather than,deliberately,intentionally,on purpose,by design,in favor of,in favour of")
_OUTCOME = Cues("now,no longer,defaults to,by default,falls back,opt in,precedence")
_DID = Cues("added,implemented,introduced,replaced,renamed,removed,switched,migrated,moved,created,fixed,changed")
_OPEN = Cues(
    "not yet,follow up,still needs,still need,still missing,remains open,unaddressed,unresolved,not implemented,"
    "deferred,out of scope,known limitation,known issue,todo,left for,left out"
)
_REASON = Cues("because,so,since,due to,otherwise,which means,to avoid,to prevent")
_UNSURE = Cues(
    "might,maybe,perhaps,probably,likely,could,would,seems,seem,appears,suggest,recommend,recommended,"
    "recommendation,option,consider,should,worth,want,wouldn't,will,let,alternatively,either"
)
_PASSING = Cues(
    "tests pass,test passes,pass,passes,passed,passing,green,lint,linter,clean,compiles,committed,pushed,commit,"
    "commits,working tree,conflict,conflicts,staged,checking,running,looking,reading,line,lines,nit,reviewer,"
    "currently,verified,tests,comment,import,imports"
)
_OFFERS = Cues("option,options,suggestions,alternatives,recommendation,recommendations,plan,proposal,would,could,if")
_SPEAKER = Cues("i've,i have,i,we've,also,just,then")
_ENOUGH = 4.5


class Reading(NamedTuple):
    type: EventType
    section: str
    score: float


def weigh(claim: str) -> Reading:
    """How much a line reads like a lasting fact, and which kind."""
    said = spoken(claim)
    cues = [
        Reading("TROUBLESHOOTING", "", 3.5 * _CAUSE.within(said)),
        Reading("STATUS_CHANGE", "backlog", 3.0 * _OPEN.within(said)),
        Reading("DISCOVERY", "", 2.5 * _LIMIT.within(said)),
        Reading("IMPLEMENTATION", "", 2.0 * bool(_OUTCOME.within(said) or _DID.at(said))),
        Reading("IMPLEMENTATION", "", 2.0 * _DESIGN.within(said)),
    ]
    best, second = sorted(cues, key=lambda cue: -cue.score)[:2]
    concrete = min(_names(claim), 3) * 0.5 + min(len(said), 24) / 24
    score = best.score + second.score / 2 + _REASON.within(said) + concrete - 2 * _PASSING.within(said)
    return best._replace(score=score if best.score else min(score, 2.5))


def _names(claim: str) -> int:
    """How many identifiers, numbers and proper names a line holds."""
    return sum(not part.islower() or "`" in part for part in claim.split()[1:] if len(part) > 1) + (claim[0] == "`")


def candidates(session: Session) -> Iterator[Candidate]:
    turns = session.turns
    worked = any(turn.kind == "write" and not turn.failed for turn in turns)
    investigated = any(turn.role == "tool" for turn in turns)
    spread = Counter(term for turn in turns if turn.role != "tool" for term in terms(turn.text[:4000]))
    usual = max(2, sum(turn.role != "tool" for turn in turns) / 10)
    for index, turn in enumerate(turns):
        if (turn.role, turn.kind) != ("assistant", "prose"):
            continue
        final = index + 1 == len(turns) or turns[index + 1].role == "user" or turns[index + 1].kind != "shell"
        final = final and (index + 1 == len(turns) or turns[index + 1].kind in ("prose", "recap", "pr", "plan"))
        for sentence in sentences(turn.text):
            if not (claim := _claim(sentence)):
                continue
            kind, section, score = weigh(claim)
            # An answer to a question is not a change of state; only a diagnosis outlives a session without edits.
            if score < 3 or not (worked or (investigated and kind == "TROUBLESHOOTING")):
                continue
            about = terms(claim)
            score += sum(spread[term] >= usual for term in about) / max(len(about), 1) * 2
            score += 0.5 * index / len(turns) + 0.5 * final - 1
            if score >= _ENOUGH:
                event = Event(kind, claim, sentence.text, section=section, doubt=FROM_PROSE)
                yield Candidate(event, min(score, 8.4), index, "assistant")


def _claim(sentence: Sentence) -> str:
    if not 30 < len(sentence.text) < 600 or sentence.text.endswith("?") or _OFFERS.within(words(sentence.heading)):
        return ""
    text = unfilled(sentence.text)
    if _DID.at(words(done := _SPEAKER.strip(text))):
        text = done
    said = spoken(text)
    if len(said) < 6 or _UNSURE.within(said) or said[0] == "if":
        return ""
    claim = standalone(text)
    return capitalised(claim) if len(claim.split()) > 5 else ""
