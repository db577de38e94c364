"""The offline extractor: what the user said outright, what git proves of releases and dependencies, and a handoff.

It takes no fact from the assistant's prose. A wrong line costs more than a missing one, so it often finds nothing.
"""

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType

from msgspec.structs import replace

from session_close.base import words
from session_close.base.text import one_line, sentences, shorten
from session_close.model.event import Event, Extraction, Handoff
from session_close.model.project import Dependency, GitFacts
from session_close.model.session import Session
from session_close.projects.touched import has_commit

_FROM_PROSE = "picked from prose by offline rules"
_MOST_EVENTS = 10
_MOST_DEPENDENCIES = 4
_LONGEST_CLAIM = 160

_LONGEST_PROMPT = 2500  # a longer one is mostly pasted
_FILLER = r"(?i)(?:(?:ok|okay|yes|yeah|no|so|and|but|also|actually|great|good|please|btw|fyi)[,:]? )*"
_REASON = r",? (?:because|since) |, (?=it )| [—–-] "
# A guess, an order for the moment, or a remark on some lines of code.
_PASSING = r"(?i)\b(?:for now|yet|maybe|perhaps|probably|might|not sure|subagents?|lines? \d+)\b|\w\(\)"
_CONDITION = r"(?i)\b(?:if|when|once|until|whether|check|sure|why)\b"
_RETRACTION = r"(?i)\b(?:scratch that|never ?mind|forget that|changed my mind|change of plan)\b"
_REPLACEMENT = r"(?i)^actually\b|\binstead\W*$"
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
_STANDING_RULE = r"(?i)(?:never|always) "
# These are as often an order for the task at hand. They need a reason, or two other signs of a decision.
_FEWEST_SIGNS = 2
_PRODUCT = r"(?i:use|\w+ (?:to|with|from)) [A-Z]"
_CHOICE = r"(?i)(?:let's |we'll |we should |we )?((?:use|switch|move to|stick (?:to|with)|don't) .+)"

_TO_DO = r"(?i)(?:todo:|to-do:|for later:|backlog:|remind me to|we still need to) (.+)"
_PUT_OFF = r"(?i)(?:let's|we'll|we should) (.+) (?:later|tomorrow|next (?:week|time|session))"
_SHIPPED = r"(?i)(?:we|i)(?:'ve| have)? ((?:deployed|released|shipped) .+)"
_STATE = r"(\S+(?: \S+){0,2} is (?:now )?(?:live|deployed|released|in production|blocked (?:on|by))\b.*)"

_LONGEST_LINE = 120
_MOST_LINES = 5
_MOST_PROMPTS = 10
_PROMPT_OPENING = 600  # characters; what follows is often pasted
_MOST_FILES = 3
_OPENING_SENTENCES = 2
_OPEN_TASK = "- [ ] "
_COMMIT_RECEIPT = r"(?m)^\[\S[^\]\n]* [0-9a-f]{7,40}\] (.+)"  # [main 1a2b3c4] Add login
_PLAN_HEADING = r"(?m)^#{1,2} (?:[\w ]*[Pp]lan: )?(.+)"
_REQUEST = (
    r"(?i)\b(?:(?:(?:can|could) (?:you|we)|please|let's|help me|i(?: want|'d like| need)(?: you)? to) )+(?P<task>.+)"
)
_PASTED = r"(?i)\b\w*(?:error|exception|warning|panic|fatal):|traceback|\.\w+:\d|\d:\d\d:\d\d|^\W"
_EMPTY_WORDS = words.vocabulary(
    "yes ok okay thanks please continue go ahead commit push implementation plan new session take look again try"
)

_FENCED_CODE = r"(?s)(```|~~~).*?(?:\1|\Z)"
_CODE_SPAN = r"`[^`]*`"
_LIST_MARKER = r"^\s*(?:[-*+•]|\d{1,2}[.)])\s+(?:\[ \]\s+)?"
_NOT_PROSE = ("    ", "\t", ">", "|", "<", "{", "[", "$", "❯", "#", "//")
_POINTERS = words.vocabulary("i me my you your this these those here above below option")
_PRONOUNS = words.vocabulary("it that they them both same other one")
_OPENING_WORDS = 3


def extract(session: Session, git: Mapping[str, GitFacts] = MappingProxyType({})) -> Extraction:
    """Return at most ten events and a handoff. `git` is keyed by project name."""
    by_terms: dict[tuple[str, frozenset[str]], Event] = {}
    for event in (*_statements(session), *_proved_by(git)):
        by_terms.setdefault((event.project, words.terms(event.claim)), event)
    events = tuple(by_terms.values())[:_MOST_EVENTS]
    return Extraction(events, _handoff(session, events))


def _proved_by(git: Mapping[str, GitFacts]) -> Iterator[Event]:
    """Yield a line for each new tag, and one for each project whose manifests changed."""
    for project, facts in git.items():
        for tag in facts.tags:
            yield Event("STATUS_CHANGE", f"Tagged {tag}", f"Tag: {tag}", project=project)
        changes = facts.dependencies
        if changes:
            claim = "Dependencies: " + ", ".join(map(_describe, changes[:_MOST_DEPENDENCIES]))
            if len(changes) > _MOST_DEPENDENCIES:
                claim += " and others"
            yield Event("IMPLEMENTATION", claim, f"Dependency in {changes[0]}", section="stack", project=project)


def _describe(change: Dependency) -> str:
    if not change.after:
        return f"removed {change.name}"
    if not change.before:
        return f"added {change.name} {change.after}"
    return f"{change.name} {change.before} → {change.after}"


def _statements(session: Session) -> list[Event]:
    """List the user's decisions, to-dos and states of work that no later statement took back. They start unticked."""
    found: list[Event] = []
    in_last_prompt: list[Event] = []
    for turn in session.turns:
        if turn.role != "user" or turn.kind != "prose" or len(turn.text) > _LONGEST_PROMPT:
            continue
        in_this_prompt: list[Event] = []
        for sentence in _sentences(turn.text):
            # "Scratch that" and "use Postgres instead" name nothing, so they mean what was decided just before.
            if re.search(_RETRACTION, sentence) or re.search(_REPLACEMENT, sentence):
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
    text = re.sub(_FILLER, "", _plain(sentence), count=1)
    if text.endswith("?") or re.search(_PASSING, text):
        return None
    text = re.sub(r"\bthis (repo|project|codebase)\b", r"the \1", text)
    statement, why = _split_reason(text)

    to_do = re.fullmatch(_TO_DO, statement) or re.fullmatch(_PUT_OFF, statement)
    status = re.fullmatch(_SHIPPED, statement) or re.fullmatch(_STATE, statement)
    if to_do:
        event = Event("STATUS_CHANGE", to_do[1], sentence, section="backlog")
    elif status and not re.search(_CONDITION, statement):
        event = Event("STATUS_CHANGE", status[1], sentence)
    else:
        order = _decision(statement, has_reason=bool(why))
        section = "rules" if re.match(_STANDING_RULE, order) else ""
        event = Event("DECISION", order, sentence, section=section)

    claim = re.sub(r" (?:instead|for this|here)$", "", event.claim)
    if not _stands_alone(claim):
        return None
    if len(why) > _LONGEST_CLAIM:
        why = ""
    return replace(event, claim=_capitalised(claim), why=why, doubt=_FROM_PROSE)


def _split_reason(text: str) -> tuple[str, str]:
    """Return the statement and the reason of "X because Y"."""
    marker = re.search(_REASON, text)
    if not marker:
        return text, ""
    return text[: marker.start()], text[marker.end() :]


def _decision(statement: str, *, has_reason: bool) -> str:
    """Word a statement as an order, or return nothing if it decides nothing."""
    for opening, verb in _DECISIONS:
        announced = re.fullmatch(f"(?:{opening}) (.+)", statement, re.I)
        if announced:
            return verb + announced[1]
    choice = re.fullmatch(_CHOICE, statement)
    if not choice:
        return ""
    order = choice[1]
    if has_reason:
        return order
    is_proposal = statement.lower().startswith(("let's ", "we'll "))
    is_argued = bool(_TURNED_DOWN.search(order) or _PURPOSE.search(order))
    names_a_product = bool(re.match(_PRODUCT, order))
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


def _handoff(session: Session, events: Sequence[Event]) -> Handoff:
    """Sum a session up with its title, the events that were found and the tasks left open. Nothing else is guessed."""
    decisions = []
    to_dos = []
    for event in events:
        if event.type == "DECISION":
            decisions.append(f"{event.claim} — {event.why}" if event.why else event.claim)
        elif event.section == "backlog":
            to_dos.append(event.claim)
    to_dos += _open_tasks(session)
    return Handoff(
        last_task=_title(session),
        decisions=tuple(decisions[:_MOST_LINES]),
        open_threads=tuple(dict.fromkeys(to_dos))[:_MOST_LINES],
        next_action=to_dos[0] if to_dos else "",
    )


def _open_tasks(session: Session) -> list[str]:
    """List what is still open in the host's last task list."""
    last_list = next((turn.text for turn in reversed(session.turns) if turn.kind == "tasks" and not turn.failed), "")
    tasks = [_plain(line) for line in last_list.splitlines() if line.startswith(_OPEN_TASK)]
    return [_capitalised(task) for task in tasks if _stands_alone(task)]


def _title(session: Session) -> str:
    """Name a session by the best text that says something, else by the files that it edited."""
    for text in _possible_titles(session):
        if _says_something(text):
            return shorten(text, _LONGEST_LINE)
    return _edited_files(session)


def _possible_titles(session: Session) -> Iterator[str]:
    """Yield what could name the session, best first."""
    yield session.title
    for turn in reversed(session.turns):
        if turn.kind == "recap":
            yield _first_sentence(turn.text)
    for turn in session.turns:
        heading = turn.kind == "plan" and re.search(_PLAN_HEADING, turn.text)
        if heading:
            yield _plain(heading[1])
    for turn in session.turns:
        if has_commit(replace(turn, failed=False)):  # the push after it may have failed
            yield from map(one_line, re.findall(_COMMIT_RECEIPT, turn.output))

    prompts = [turn.text for turn in session.turns if turn.role == "user" and turn.kind == "prose"]
    for number, prompt in enumerate(prompts[:_MOST_PROMPTS]):
        opening = prompt[:_PROMPT_OPENING]
        yield from _requests_in(opening)
        sentence = _first_sentence(opening)
        # A later question is about the answer before it, rather than the work.
        if number == 0 or not sentence.endswith("?"):
            yield _capitalised(sentence)


def _requests_in(prompt: str) -> Iterator[str]:
    """Yield "Add CSV export" for "Can you add CSV export?"."""
    for sentence in _sentences(prompt)[:_OPENING_SENTENCES]:
        request = re.search(_REQUEST, _plain(sentence))
        if request:
            yield _capitalised(request["task"].rstrip("?"))


def _says_something(title: str) -> bool:
    """Tell a title from "1", "yes, commit that" and a pasted error."""
    if title.endswith(":") or re.search(_PASTED, title.lstrip("`")):
        return False
    said = {word for word in words.split(title) if not word.isdecimal()}
    telling = said - words.STOP_WORDS - _EMPTY_WORDS
    return len(telling) > 1


def _edited_files(session: Session) -> str:
    paths: list[str] = []
    for turn in session.turns:
        if turn.kind == "write" and not turn.failed:
            paths += turn.paths
    names = list(dict.fromkeys(map(os.path.basename, paths)))
    if not names:
        return ""
    return shorten("Edited " + ", ".join(names[:_MOST_FILES]), _LONGEST_LINE)


def _sentences(text: str) -> list[str]:
    """List the sentences of markdown prose, verbatim. Code, tables and quoted lines are nobody's own words."""
    found = []
    for line in re.sub(_FENCED_CODE, "\n", text).splitlines():
        if line.startswith(_NOT_PROSE):
            continue
        found += sentences(re.sub(_LIST_MARKER, "", line))
    return found


def _first_sentence(text: str) -> str:
    """Return the first sentence of prose as a plain line, or nothing if there is none."""
    found = _sentences(text)
    if not found:
        return ""
    return _plain(found[0])


def _plain(text: str) -> str:
    """Put text on one line, without its list marker, bold marks or full stop."""
    text = re.sub(_LIST_MARKER, "", text)
    text = re.sub(r"(?<!\S)\*\*(\w[^*]*)\*\*", r"\1", text)
    return one_line(text).replace("’", "'").rstrip(".!。,; ")


def _stands_alone(claim: str) -> bool:
    """Tell whether a claim is short, whole, and points at nothing in the conversation."""
    if len(claim) > _LONGEST_CLAIM or claim.endswith(("?", ":")):
        return False
    if claim.count("`") % 2 or claim.count("(") != claim.count(")"):
        return False
    if not words.split(claim):
        return False
    prose = re.sub(_CODE_SPAN, "code", claim).replace("I/O", "IO")
    said = [words.without_contraction(word) for word in words.split(prose)]
    # Further on, a pronoun has something in the claim itself to refer to.
    opening = said[:_OPENING_WORDS]
    if not _PRONOUNS.isdisjoint(opening):
        return False
    return len(said) > 1 and _POINTERS.isdisjoint(said)


def _capitalised(text: str) -> str:
    """Start text with a capital. A name such as `iOS` or `db.py` keeps its case."""
    first = text.partition(" ")[0].replace("'", "")
    if first.isalpha() and first.islower():
        return text[0].upper() + text[1:]
    return text
