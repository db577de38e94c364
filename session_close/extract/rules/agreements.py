"""What the user signed off in a structured way, and the task list: answered questions, approved plans, open tasks."""

from collections.abc import Iterator

from session_close.extract.rules.candidate import CLAIM_LIMIT, FROM_PROSE, Candidate
from session_close.extract.rules.sentences import sentences
from session_close.extract.rules.wording import capitalised, plain, standalone, stands_alone
from session_close.extract.rules.words import Cues, words
from session_close.model.event import Event
from session_close.model.session import Session

_ROUTINE = Cues(
    "commit,push,run tests,run the tests,run lint,run all,run full,proceed,continue,go ahead,verify,summarize,"
    "what next,do next,skip,stop"
)
_GOAL_HEADINGS = Cues("summary,goal,overview,approach,objective,solution")
_DECISION_HEADINGS = Cues("decision,decisions,non goals,out of scope,constraints")


def candidates(session: Session) -> Iterator[Candidate]:
    plans: dict[str, int] = {}
    answers: dict[str, int] = {}
    for index, turn in enumerate(session.turns):
        if turn.kind == "plan":
            plans[plan_title(turn.text)] = index
        elif turn.kind == "answer" and index and session.turns[index - 1].kind == "question":
            answers[session.turns[index - 1].text] = index
    for title, index in plans.items():
        yield from _plan(title, session.turns[index].text, index)
    for question, index in answers.items():
        yield from _answer(question, session.turns[index].text, index)
    for task in open_tasks(session):
        claim = standalone(plain(task))
        if len(words(claim)) > 1 and not _ROUTINE.at(words(claim)):
            event = Event("STATUS_CHANGE", capitalised(claim), task, section="backlog")
            yield Candidate(event, 7, len(session.turns), "task")


def open_tasks(session: Session) -> list[str]:
    last = next((turn.text for turn in reversed(session.turns) if turn.kind == "tasks" and not turn.failed), "")
    return [line[6:].strip() for line in last.splitlines() if line.startswith("- [ ] ")]


def plan_title(plan: str) -> str:
    """The plan's first heading, as written there."""
    title = next((line.lstrip("# ").strip() for line in plan.splitlines() if line.startswith(("# ", "## "))), "")
    label, found, rest = title.partition(": ")
    title = rest if found and label.lower().endswith("plan") else title
    return title if len(title.split()) > 1 and title.lower() != "implementation plan" else ""


def _plan(title: str, plan: str, index: int) -> Iterator[Candidate]:
    goal = ""
    for sentence in sentences(plan):
        line, heading = plain(sentence.text), words(sentence.heading)
        if not goal and (line.startswith("Goal: ") or _GOAL_HEADINGS.at(heading)):
            goal = standalone(line.removeprefix("Goal: "), CLAIM_LIMIT - len(title) - 15)
        elif sentence.first and _DECISION_HEADINGS.within(heading) and len(claim := standalone(line)) > 25:
            excluded = "scope" in heading or "non" in heading
            claim = f"Out of scope: {claim}" if excluded else capitalised(claim)
            yield Candidate(Event("DECISION", claim, sentence.text, doubt=FROM_PROSE), 6.5, index, "plan")
    if claim := standalone(plain(title), 160):
        yield Candidate(Event("DECISION", f"Approved plan: {claim}", title, why=goal), 8.5, index, "plan")


def _answer(question: str, answer: str, index: int) -> Iterator[Candidate]:
    asked, *options = question.splitlines() or [""]
    choice = plain(answer).removesuffix("(Recommended)").strip()
    topic = _topic(plain(asked))
    if not choice or not topic or _ROUTINE.within(words(choice)) or not stands_alone(choice):
        return
    offered = next((plain(option) for option in options if choice in plain(option)), "")
    claim = f"{capitalised(topic)}: {choice}"
    why = standalone(offered.partition(choice)[2].replace("(Recommended)", "").lstrip(" :—–-"), 140)
    if len(claim) <= CLAIM_LIMIT:
        # An answer in the user's own words may be a remark rather than a choice.
        event = Event("DECISION", claim, answer, why=why, doubt="" if offered or not options else FROM_PROSE)
        yield Candidate(event, 8, index, "answer")


_ASKING = Cues(
    "which,what,how,where,when,should,shall,do,does,would,will,can,is,are,we,i,you,like,want,prefer,me,to,the"
)
_ASIDES = (" should we ", " should i ", " do you want to ", " would you like to ", " do we ", " do you want ")


def _topic(question: str) -> str:
    """ "Which database should we use?" as "database to use"."""
    asked = next((part.text for part in sentences(question) if part.text.endswith("?")), question)
    topic = _ASKING.strip(asked.rstrip("?")) + " "
    for aside in _ASIDES:
        if (at := topic.lower().find(aside)) >= 0:
            rest = topic[at + len(aside) :]
            topic = f"{topic[:at]} {'to ' if rest and not rest.startswith('for ') else ''}{rest}"
    noun, _, clause = topic.strip().partition(" should the ")
    subject, _, verb = clause.rpartition(" ")
    return standalone(f"{noun} for the {subject} to {verb}" if subject and " " not in subject else topic.strip(), 160)
