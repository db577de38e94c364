"""Where the session stopped, for whoever picks it up."""

from collections.abc import Sequence

from session_close.extract.rules.agreements import open_tasks, plan_title
from session_close.extract.rules.sentences import sentences
from session_close.extract.rules.wording import capitalised, is_verb, plain, spoken, standalone, unfilled
from session_close.extract.rules.words import Cues, terms
from session_close.model.event import Event, Handoff
from session_close.model.session import Session
from session_close.text import shorten

_LINE = 200
_MOST_LINES = 5
_REQUESTING = Cues(
    "can you,could you,would you,can we,could we,please,let's,lets,i want you to,i want to,i'd like you to,"
    "i'd like to,i need you to,i need to,we need to,we should,help me,go ahead and,just,also,now"
)
_CHORES = Cues("commit,push,continue,go on,go ahead,do it,try again,thanks,thank you,looks good,lgtm")
_NEXT = Cues("next,next step,next steps,the next step is to,next step is to,next up,next action")


def handoff(session: Session, events: Sequence[Event]) -> Handoff:
    decisions = [f"{e.claim} — {e.why}" if e.why else e.claim for e in events if e.type == "DECISION"]
    tasks = [shorten(plain(task), _LINE) for task in open_tasks(session)]
    backlog = [event.claim for event in events if event.section == "backlog"]
    reviews = [event.claim for event in events if event.claim.startswith("PR #") and " is open" in event.claim]
    todo = list({line.lower().rstrip("."): line for line in (*tasks, *backlog)}.values())
    review = [f"Get {claim.partition(' is open')[0]} reviewed and merged" for claim in reviews]
    action = _announced_next(session) or next(iter((*todo, *review)), "")
    return Handoff(_last_task(session), tuple(decisions[:_MOST_LINES]), (*todo, *reviews)[:_MOST_LINES], action)


def _last_task(session: Session) -> str:
    """The last request that says what it is about; "yes" and "commit that" do not."""
    prompts = [turn for turn in session.turns if turn.role == "user" and turn.kind in ("prose", "plan")]
    for turn in reversed(prompts):
        if task := plain(plan_title(turn.text)) if turn.kind == "plan" else _request(turn.text):
            return shorten(task, _LINE)
    return shorten(session.title or (plain(prompts[0].text[:2000]) if prompts else ""), _LINE)


def _request(prompt: str) -> str:
    for sentence in sentences(prompt[:2000]):
        text = unfilled(sentence.text)
        order = _REQUESTING.strip(text)
        task = standalone(order.rstrip("?"), _LINE)
        said = spoken(task)
        if len(terms(task)) >= 2 and not _CHORES.at(said) and (order != text or is_verb(said[0])):
            return capitalised(task)
    return ""


def _announced_next(session: Session) -> str:
    """A "Next: ..." in the assistant's last words."""
    for turn in reversed(session.turns):
        if turn.role == "user" or turn.kind == "write":
            break
        for sentence in sentences(turn.text) if turn.role == "assistant" else ():
            text = plain(sentence.text)
            announced = _NEXT.at(spoken(text)) or (sentence.listed and _NEXT.at(spoken(sentence.heading)))
            if announced and len((action := standalone(_NEXT.strip(text), _LINE)).split()) > 1:
                return capitalised(action)
    return ""
