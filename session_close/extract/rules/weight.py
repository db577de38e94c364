"""How much a sentence reads like a lasting fact, and which kind of fact."""

from operator import itemgetter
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
# A sentence with none of these has no cue of `weigh`, and so scores under 3.
KEYWORDS = {
    word for cues in (_CAUSE, _OPEN, _CHOICE, _OUTCOME, DID, _LIMIT, _CONTRAST, _REASON) for word in cues.keywords()
}


class Weight(NamedTuple):
    type: EventType
    section: str
    score: float  # under 3 without any cue


def weigh(claim: str) -> Weight:
    said = spoken(claim)
    reasoned = _REASON.within(said)
    cues: list[tuple[EventType, str, float]] = [
        ("TROUBLESHOOTING", "", (3.5 + ("cause" in said)) * _CAUSE.within(said)),
        ("STATUS_CHANGE", "backlog", 3.0 * _OPEN.within(said)),
        ("DECISION", "", 2.6 * _CHOICE.within(said)),
        ("IMPLEMENTATION", "", 2.5 * bool(_OUTCOME.within(said) or DID.at(said))),
        ("DISCOVERY", "", 2.4 * _LIMIT.within(said)),
        ("IMPLEMENTATION", "", 1.5 * _CONTRAST.within(said)),
        ("DISCOVERY", "", 1.5 * (reasoned and _NEGATED.within(said))),
    ]
    (kind, section, best), (_, _, second) = sorted(cues, key=itemgetter(2), reverse=True)[:2]
    concrete = min(_names(claim), 3) * 0.5 + min(len(said), 24) / 24
    score = best + second / 3 + reasoned + concrete - 2 * _PASSING.within(said)
    return Weight(kind, section, score if best else min(score, 2.9))


def _names(claim: str) -> int:
    """How many identifiers, numbers and proper names a line holds."""
    later = sum(not part.islower() or part[0] == "`" for part in claim.split()[1:] if len(part) > 1)
    return later + claim.startswith("`")
