"""What the host's own forms hold: answered multiple-choice questions, and the task list."""

from itertools import pairwise

from session_close.base import words
from session_close.base.text import shorten
from session_close.model.event import Event
from session_close.model.session import Session
from session_close.sessions.rules import wording

_MOST_TASKS = 4
_OPEN_TASK = "- [ ] "
# These steer the session itself, and say nothing about the project.
_ROUTINE = words.vocabulary(
    "commit push pr proceed continue next skip stop run verify summarize review lint check read explore investigate"
)
_BARE_ANSWERS = words.vocabulary("yes no ok other")


def answered_questions(session: Session) -> list[Event]:
    """Make a decision of each question for which the user chose one of the options. The last answer counts."""
    by_question = {}
    for asked, answer in pairwise(session.turns):
        if asked.kind != "question" or answer.kind != "answer":
            continue
        text, _, options = asked.text.partition("\n")
        question = _last_question(text)
        choice = _label(answer.text)
        claim = f"{question} {choice}"
        description = _description(choice, options)
        if question and description is not None and _is_lasting(claim, choice):
            by_question[question] = Event("DECISION", claim, answer.text, why=description)
    return list(by_question.values())


def open_tasks(session: Session) -> list[Event]:
    """Make a backlog item of each task that is still open in the last task list."""
    last_list = ""
    for turn in session.turns:
        if turn.kind == "tasks" and not turn.failed:
            last_list = turn.text

    events = []
    for line in last_list.splitlines():
        task = wording.plain(line)
        if not line.startswith(_OPEN_TASK) or not wording.stands_alone(task):
            continue
        verb = words.split(task)[0]
        if verb not in _ROUTINE:
            quote = line.removeprefix(_OPEN_TASK)
            events.append(Event("STATUS_CHANGE", wording.capitalised(task), quote, section="backlog"))
    return events[:_MOST_TASKS]


def _last_question(text: str) -> str:
    for sentence in reversed(wording.sentences(text)):
        if sentence.endswith(("?", "？")):
            return wording.plain(sentence)
    return ""


def _label(text: str) -> str:
    return wording.plain(text.replace(" (Recommended)", ""))


def _description(choice: str, options: str) -> str | None:
    """Return what the chosen option said of itself. None means that the user typed an answer, perhaps a remark."""
    for line in options.splitlines():
        option = _label(line)
        if option == choice:
            return ""
        if option.startswith(f"{choice}: "):
            description = wording.first_sentence(option.removeprefix(f"{choice}: "))
            return shorten(description, wording.LONGEST_CLAIM)
    return None


def _is_lasting(claim: str, choice: str) -> bool:
    if len(claim) > wording.LONGEST_CLAIM or choice.lower() in _BARE_ANSWERS:
        return False
    said = words.split(claim)
    return _ROUTINE.isdisjoint(said) and "this" not in said
