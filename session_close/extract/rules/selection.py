"""From all that the rules offer to the few worth a review."""

from collections import Counter
from collections.abc import Sequence

from session_close.extract.rules.candidate import Candidate
from session_close.extract.rules.words import terms

MOST_EVENTS = 10
_SHARES = {"commit": 4, "assistant": 4, "task": 4, "shipping": 3, "plan": 3, "proposal": 3}
_CONSIDERED = 200  # comparing is quadratic, so it is done among a fixed number
_ALIKE = 0.5


def select(candidates: Sequence[Candidate]) -> list[Candidate]:
    """Best first, with no near-duplicate and no decision that a later one reversed."""
    ranked = sorted(candidates, key=lambda candidate: (-candidate.score, -candidate.turn))[:_CONSIDERED]
    decisions = [other for other in candidates if other.event.type == "DECISION" or other.overrules][-_CONSIDERED:]
    kept: list[tuple[Candidate, frozenset[str]]] = []
    taken: Counter[str] = Counter()
    for candidate in ranked:
        if len(kept) == MOST_EVENTS:
            break
        if taken[candidate.source] == _SHARES.get(candidate.source, MOST_EVENTS):
            continue
        about = terms(f"{candidate.event.claim.partition('unmerged, on ')[0]} {candidate.event.why}")
        if any(_repeats(candidate, about, *other) for other in kept):
            continue
        if not any(_reverses(later, candidate) for later in decisions):
            kept.append((candidate, about))
            taken[candidate.source] += 1
    return [candidate for candidate, _ in kept]


def _repeats(one: Candidate, about: frozenset[str], other: Candidate, other_about: frozenset[str]) -> bool:
    if one.source == other.source == "shipping":
        return one.event.claim == other.event.claim
    if other.source == "shipping":
        # A pull request's title leaves room for a fact that says more.
        return about <= other_about
    if other.event.doubt and not one.event.doubt:
        return False
    # Measured against its own size, so that a fact can add detail to a terse commit subject.
    return len(about & other_about) >= len(about) * (0.8 if one.source == other.source != "assistant" else _ALIKE)


def _reverses(later: Candidate, earlier: Candidate) -> bool:
    if later.turn <= earlier.turn or earlier.event.type not in ("DECISION", "IMPLEMENTATION"):
        return False
    if "commit" in (earlier.source, later.source):
        # Words do not undo a commit; only a commit that removes what it added does.
        added = earlier.event.claim.startswith("Added ") and later.source == "commit"
        return added and bool(later.overrules) and later.overrules <= terms(earlier.event.claim)
    chosen = terms(earlier.event.claim) - earlier.overrules
    if later.overrules and later.overrules <= chosen:
        return True
    if earlier.overrules and earlier.overrules <= terms(later.event.claim) - later.overrules:
        return True
    purpose = terms(later.event.claim.partition(" for ")[2])
    return bool(purpose) and purpose == terms(earlier.event.claim.partition(" for ")[2])
