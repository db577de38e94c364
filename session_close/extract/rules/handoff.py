"""Where the session stopped, for whoever picks it up."""

from collections.abc import Sequence

from session_close.extract.rules.agreements import open_tasks, plan_title
from session_close.extract.rules.candidate import Candidate
from session_close.extract.rules.pulls import Pull
from session_close.extract.rules.sentences import Sentence, sentences
from session_close.extract.rules.wording import capitalised, is_verb, plain, spoken, standalone, unfilled
from session_close.extract.rules.words import Cues, overlap, terms, words
from session_close.model.event import Handoff
from session_close.model.session import Session, Turn
from session_close.text import shorten

_LINE = 200
_MOST_LINES = 5
_MOST_PROMPTS = 40
_REQUESTING = Cues(
    "can you,could you,would you,can we,could we,please,let's,lets,i want you to,i want to,i'd like you to,"
    "i'd like to,i need you to,i need to,we need to,we should,help me,go ahead and,just,also,now"
)
_CHORES = Cues("not,commit,push,continue,go on,go ahead,do it,try again,thanks,thank you,looks good,lgtm")
_NEXT = Cues("next,next step,next steps,next up,next action,what's left,remaining,still to do")
_NEXT_IS = Cues("the next step is to,next step is to,next action is to,next is to")
_LOOKING = Cues("look,check,see,read,try,show,tell,explain,nothing,none")
_TASK_VERBS = Cues(
    "review,investigate,debug,find,figure out,work on,test,deploy,set up,install,design,research,rebase,bump,draft,"
    "analyze,analyse,audit,plan,finish,translate"
)


def handoff(session: Session, kept: Sequence[Candidate], pulls: Sequence[Pull]) -> Handoff:
    events = [candidate.event for candidate in kept]
    decisions = [f"{e.claim} — {e.why}" if e.why else e.claim for e in events if e.type == "DECISION"]
    tasks = [shorten(plain(task), _LINE) for task in open_tasks(session)]
    backlog = [event.claim for event in events if event.section == "backlog"]
    reviews = [event.claim for event in events if event.claim.startswith("PR #") and " is open" in event.claim]
    todo = list({line.lower().rstrip("."): line for line in (*tasks, *backlog)}.values())
    review = [f"Get PR #{pull.number} reviewed and merged" for pull in reversed(pulls) if pull.state == "open"]
    asked = [c.event.claim for c in kept if c.source in ("user", "proposal") and c.event.section == "backlog"]
    action = next(iter((*asked, *tasks)), "") or _announced_next(session) or next(iter(review), "")
    return Handoff(_last_task(session), tuple(decisions[:_MOST_LINES]), (*todo, *reviews)[:_MOST_LINES], action)


def _last_task(session: Session) -> str:
    """The last request that says what it is about and led to edits; "yes" and "commit that" say nothing."""
    prompts: list[tuple[Turn, bool]] = []
    for turn in session.turns:
        if turn.role == "user" and turn.kind in ("prose", "plan"):
            prompts.append((turn, False))
        elif turn.kind == "write" and prompts:
            prompts[-1] = (prompts[-1][0], True)
    tasks = [(task, edited) for turn, edited in prompts[-_MOST_PROMPTS:] if (task := _task(turn))]
    # A small last step, such as "update the changelog", is no help without the work that it belongs to.
    main = next((task for task, edited in tasks if edited), "")
    last = next((task for task, edited in reversed(tasks) if edited or not main), "")
    context = session.title or main
    if last and context and overlap(terms(last), terms(context)) < 0.5:
        return f"{shorten(context, _LINE // 2)}; last step: {shorten(last, _LINE // 2)}"
    return shorten(last or session.title or (plain(prompts[0][0].text[:2000]) if prompts else ""), _LINE)


def _task(prompt: Turn) -> str:
    if prompt.kind == "plan":
        return plain(plan_title(prompt.text))
    for sentence in sentences(prompt.text[:2000]):
        text = unfilled(sentence.text)
        order = _REQUESTING.strip(text)
        task = standalone(order.rstrip("?"), _LINE)
        said = spoken(task)
        if len(terms(task)) < 2 or not task[0].isalpha() or _CHORES.at(said) or (_LOOKING.at(said) and len(said) < 6):
            continue
        # A pasted name or title can open with a verb too.
        if order != text or ((is_verb(said[0]) or _TASK_VERBS.at(said)) and not task.istitle()):
            return capitalised(task)
    return ""


def _announced_next(session: Session) -> str:
    """A "Next: ..." in the assistant's last words."""
    for turn in reversed(session.turns):
        if turn.role == "user" or turn.kind == "write":
            break
        for sentence in sentences(turn.text) if turn.role == "assistant" else ():
            action = standalone(_next_in(sentence), _LINE)
            if len(action.split()) > 2 and not _LOOKING.at(words(action)):
                return capitalised(action)
    return ""


def _next_in(sentence: Sentence) -> str:
    text = plain(sentence.text)
    label, colon, rest = text.partition(": ")
    if colon and _is_next(label):
        return rest.removeprefix("you ")
    if sentence.first and _is_next(sentence.heading):
        return text
    rest = _NEXT_IS.strip(text)
    return rest if rest != text else ""


def _is_next(label: str) -> bool:
    said = words(label)
    return 0 < _NEXT.at(said) == len(said)
