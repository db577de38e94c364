"""How much a sentence reads like a lasting fact, and which kind of fact."""

from typing import NamedTuple

from session_close.extract.rules.wording import spoken
from session_close.extract.rules.words import Cues
from session_close.model.event import EventType

DID = Cues(
    "updated,"
    "added,implemented,introduced,replaced,renamed,removed,switched,migrated,moved,created,fixed,changed,upgraded,"
    "bumped,refactored,rewrote,extracted,enabled,disabled,built,set up,configured,converted,dropped,split,made,wired"
)
_CAUSE = Cues(
    "root cause,caused by,the cause,cause is,cause was,problem is,problem was,"
    "issue is,issue was,bug is,bug was,the culprit,workaround,"
    "gotcha,fails because,failed because,failing because,happens because,fails when,fails with,fails on,fails if,"
    "breaks when,crashes when,the fix is,the fix was"
)
_LIMIT = Cues(
    "rejects,rejected by,refuses,enforces,requires,silently,ignores,does not support,doesn't support,not supported,"
    "unsupported,cannot,can't,only works,only supports,only accepts,only allows,at most,limited to,limit is,must,"
    "deprecated,incompatible,times out,expects,does not allow,doesn't allow,automatically,has to,never"
)
_CHOICE = Cues("deliberately,intentionally,on purpose,by design,in favor of,in favour of,chose,opted,decided,decision")
_CONTRAST = Cues("instead of,rather than")
_OUTCOME = Cues("now,no longer,defaults to,by default,falls back,opt in,overrides")
_OPEN = Cues(
    "not yet,a follow up,as follow up,still needs,still need,still missing,remains open,still unfixed,"
    "not implemented,deferred,out of scope,known limitation,known issue,left for,left out,still to do,remaining work"
)
_NEGATED = Cues("not,doesn't,don't,isn't,aren't,won't,only,fails,breaks")
_REASON = Cues("because,so,since,due to,otherwise,which means,to avoid,to prevent")
# The mechanics of the session rather than the project.
_PASSING = Cues(
    "pass,passes,passed,passing,green,lint,linter,clean,compiles,committed,pushed,commit,commits,working tree,"
    "conflict,conflicts,staged,checking,running,looking,reading,line,lines,nit,reviewer,currently,verified,tests,"
    "sandbox,comment,comments,import,imports,wording,typo,variable,helper,unused,comprehensive,ready,successfully,correctly"
)


class Weight(NamedTuple):
    type: EventType
    section: str
    score: float  # under 3 without any cue


def weigh(claim: str) -> Weight:
    said = spoken(claim)
    cues = [
        Weight("TROUBLESHOOTING", "", (3.5 + ("cause" in said)) * _CAUSE.within(said)),
        Weight("STATUS_CHANGE", "backlog", 3.0 * _OPEN.within(said)),
        Weight("DECISION", "", 2.6 * _CHOICE.within(said)),
        Weight("IMPLEMENTATION", "", 2.5 * bool(_OUTCOME.within(said) or DID.at(said))),
        Weight("DISCOVERY", "", 2.4 * _LIMIT.within(said)),
        Weight("IMPLEMENTATION", "", 1.5 * _CONTRAST.within(said)),
        Weight("DISCOVERY", "", 1.5 * (_NEGATED.within(said) and _REASON.within(said))),
    ]
    best, second = sorted(cues, key=lambda cue: -cue.score)[:2]
    concrete = min(_names(claim), 3) * 0.5 + min(len(said), 24) / 24
    score = best.score + second.score / 3 + _REASON.within(said) + concrete - 2 * _PASSING.within(said)
    return best._replace(score=score if best.score else min(score, 2.9))


def _names(claim: str) -> int:
    """How many identifiers, numbers and proper names a line holds."""
    later = sum(not part.islower() or part[0] == "`" for part in claim.split()[1:] if len(part) > 1)
    return later + claim.startswith("`")
