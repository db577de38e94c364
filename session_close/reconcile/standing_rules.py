"""A rule or a personal line binds later sessions, so only the user's own words can make, change or end one."""

import re

from session_close.model.proposal import Change
from session_close.reconcile.project_memory import ProjectMemory

_PASSING = re.compile(
    r"\b(?:for now|for the moment|for the time being|for today|just this once|just for this|this time only"
    r"|(?:for|in|during) this session|temporarily)\b",
    re.IGNORECASE,
)


def doubts(memory: ProjectMemory, change: Change) -> list[str]:
    """Say why a change to a rule or a personal line starts unticked."""
    is_rule = _role(memory, change) == "rules"
    is_personal = change.file == memory.personal.place and memory.is_personal(memory.personal)
    if not is_rule and not is_personal:
        return []
    if change.evidence.speaker != "user":
        subject = "a rule" if is_rule else "a line for every project"
        return [f"{subject} needs the user's own words"]
    if is_rule and change.op != "retire" and _PASSING.search(_sentence_around(change)):
        return ["it was said for now, which makes no rule"]
    return []


def _role(memory: ProjectMemory, change: Change) -> str:
    if change.target:
        return memory.by_id[change.target].item.section.role
    document = memory.personal if change.file == memory.personal.place else memory.lasting
    return memory.section_in(document, change.section)[0]


def _sentence_around(change: Change) -> str:
    """Return the claim, and the sentence that the quote is in: a quote can stop just short of a "for now"."""
    quote = change.evidence.quote
    said = [change.after or "", quote]
    for excerpt in change.evidence.context:
        if excerpt.quoted:
            sentences = re.split(r"(?<=[.!?])\s+", excerpt.text)
            said += [sentence for sentence in sentences if quote.casefold() in sentence.casefold()]
    return " ".join(said)
