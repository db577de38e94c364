"""What becomes of a call that meets a guard: it is refused, the person is asked, or it goes through."""

from __future__ import annotations

from session_close.hook.guards import ASK, BEFORE, NEVER
from session_close.hook.told import Log

_LEAD = "A rule in this project's memory: "
_ADVICE = {
    NEVER: "Do not get the same done in another way. If the rule does not cover this case, or the user has asked for "
    "just this, say why and repeat the identical call: the user is then asked.",
    ASK: "Ask the user now, and repeat the call only if they agree.",
    BEFORE: "See to that if it applies, and then repeat the call: the same call will pass.",
}
_WITH_NOBODY_TO_ASK = "Do not get the same done in another way. If it has to be done, leave it to the user."


class Stop:
    def __init__(self, decision: str, rules: dict[str, str], can_ask: bool) -> None:
        self.decision = decision  # deny or ask; we never allow
        self.reason = _LEAD + "; ".join(rules)
        if decision == "deny":
            form = next(form for form in (NEVER, ASK, BEFORE) if form in rules.values())
            self.reason += "\n" + (_WITH_NOBODY_TO_ASK if form == NEVER and not can_ask else _ADVICE[form])


def decide(log: Log, rules: dict[str, str], call: str, *, is_edit: bool, can_ask: bool) -> Stop | None:
    """Stop a call, and note that. `rules` has the form of each rule that it meets, and `call` names its input."""
    refusing: dict[str, str] = {}
    asking: dict[str, str] = {}
    passing: dict[str, str] = {}
    for rule, form in rules.items():
        is_repeated = (rule, call) in log.refused
        if form == BEFORE:
            # Edits that were sent side by side were all made without the rule, so each is refused.
            has_had_its_say = is_repeated if is_edit else any(rule == earlier for earlier, _ in log.refused)
            if rule not in log.passed:
                (passing if has_had_its_say else refusing)[rule] = form
        elif can_ask and (form == ASK or is_repeated):
            asking[rule] = form
        elif form == ASK and rule in log.answered:
            passing[rule] = form
        else:
            refusing[rule] = form

    if refusing:
        until_answered = [rule for rule, form in refusing.items() if form == ASK]
        log.add("refused", refusing, call=call, until_answered=until_answered)
        return Stop("deny", refusing, can_ask)
    if passing:
        log.add("went-ahead", passing)
    if asking:
        log.add("asked", asking, call=call)
        return Stop("ask", asking, can_ask)
    return None


def without_log(rules: dict[str, str], *, can_ask: bool) -> Stop | None:
    """A refusal that cannot be noted would be repeated for ever. So "Before" stops nothing, and "Never" asks."""
    binding = {rule: form for rule, form in rules.items() if form != BEFORE}
    return Stop("ask" if can_ask else "deny", binding, can_ask) if binding else None
