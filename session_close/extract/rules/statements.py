"""What the user said outright: decisions, rules, to-dos and status."""

from collections.abc import Iterator

from session_close.extract.rules.candidate import FROM_PROSE, Candidate
from session_close.extract.rules.sentences import Sentence, sentences
from session_close.extract.rules.wording import capitalised, is_verb, plain, spoken, standalone, unfilled, with_reason
from session_close.extract.rules.words import Cues, terms, words
from session_close.model.event import Event, EventType
from session_close.model.session import Session

_DECIDED = Cues(
    "we decided to,we decided that,we've decided to,we have decided to,i decided to,i've decided to,decided to,"
    "we agreed to,we agreed that,decision,the decision is to,from now on,going forward,as a rule,rule,remember that,"
    "remember to,remember,keep in mind that,change of plan,change of plans,on second thought"
)
_CHOSE = Cues(
    "we chose,i chose,we picked,we decided on,we settled on,we're going with,we are going with,we went with,"
    "going with,go with,stick with,stick to,we use,we're using,we are using"
)
_PROPOSING = Cues(
    "let's,lets,let us,we'll,we will,we should,we must,we're going to,we are going to,i want to,i'd rather,"
    "i'd like to,i think,i guess,just,we need to,we have to,you should,you must,no"
)
_CHOOSING = Cues("use,switch,adopt,migrate,keep,prefer,drop,stay,standardize,standardise,replace,move to,store,pin")
_RULE = Cues("always,never,only use,don't ever,do not ever")
_BAN = Cues("don't,do not,avoid,stop using,not")
_CONTRAST = Cues("instead,rather than,not,over")
_TODO = Cues(
    "we still need to,still need to,i still need to,"
    "we still have to,remind me to,don't forget to,later,next time,next session,tomorrow,at some point,eventually"
)
_TODO_LABELS = Cues("todo,todos,to do,fixme,follow up,follow ups,next step,next steps,backlog,for later,reminder")
_LATER = (" later", " tomorrow", " next week", " next time", " next session", " at some point", " eventually")
_STATUS = Cues(
    "is live,is now live,are live,went live,is deployed,is now deployed,was deployed,is released,was released,"
    "is merged,was merged,is blocked,blocked on,blocked by,is in production,has shipped,is deprecated,is on hold"
)
_ANNOUNCED = Cues("deployed,released,shipped,renamed,migrated,deprecated,launched,switched,moved,upgraded")
_MOMENTARY = Cues(
    "yet,right now,for a sec,for a second,maybe,perhaps,not sure,wonder,what if,anything,commit,push,subagent,mind"
)
_RETRACTING = Cues(
    "scratch that,scrap that,never mind,nevermind,forget that,undo that,revert that,changed my mind,"
    "change of plan,change in plan,on second thought"
)
_LONGEST_OWN = 2500  # a longer message is mostly pasted, so only its ends are the user's own words


def candidates(session: Session) -> list[Candidate]:
    found: list[Candidate] = []
    prompts = [(at, turn.text) for at, turn in enumerate(session.turns) if (turn.role, turn.kind) == ("user", "prose")]
    for (index, text), (previous, _) in zip(prompts, [(0, ""), *prompts], strict=False):
        for sentence in _own_sentences(text):
            readings = (_read(clause, cause, sentence, index) for clause, cause in _clauses(sentence.text))
            candidate, said = next(filter(None, readings), None), words(sentence.text)
            # "Use Postgres instead" and "scratch that" name nothing, so they mean what was decided just before.
            bare_instead = "instead" in said and "instead of" not in sentence.text
            retracts = _RETRACTING.within(said) or (candidate is not None and bare_instead)
            if retracts and found and found[-1].event.type == "DECISION" and found[-1].turn >= previous:
                found.pop()
            found += [candidate] if candidate else []
    return found


def _own_sentences(text: str) -> Iterator[Sentence]:
    if len(text) > _LONGEST_OWN:
        paragraphs = text.split("\n\n")
        text = f"{paragraphs[0]}\n\n{paragraphs[-1]}" if len(paragraphs) > 1 else ""
    return sentences(text)


def _clauses(sentence: str) -> Iterator[tuple[str, str]]:
    """The sentence, then each clause that opens a statement of its own, with the cause given before it."""
    text = plain(sentence)
    for request in (" can you ", " could you ", " please "):
        text = text.partition(request)[0].rstrip(",") if len(text.partition(request)[0]) > 25 else text
    if text.endswith("?") or len(text) > 600:
        return
    yield text, ""
    for mark in (" so ", ": ", " but ", ", ", " - ", " — ", "; "):
        before, _, clause = text.partition(mark)
        opening = words(unfilled(clause))
        if _PROPOSING.at(opening) or _DECIDED.at(opening) or opening[:1] == ["we"]:
            yield clause, unfilled(before).rstrip(",") if mark == " so " else ""


def _read(clause: str, cause: str, sentence: Sentence, index: int) -> Candidate | None:
    kind, section, body, score = _classify(unfilled(clause), sentence)
    if not body:
        return None
    stated, reason = with_reason(body)
    claim = standalone(stated.replace(" our ", " the ").partition(" and we ")[0])
    said = spoken(claim)
    if len(said) < 2 or not terms(claim) or (score < 9 and _MOMENTARY.within(said)):
        return None
    why = _reason(reason) if reason else standalone(cause, 160)
    event = Event(kind, capitalised(claim), sentence.text, section=section, why=why, doubt=FROM_PROSE)
    return Candidate(
        event, score + bool(why), index, "user", _turned_down(claim) if kind == "DECISION" else frozenset()
    )


def _classify(text: str, sentence: Sentence) -> tuple[EventType, str, str, float]:
    """The type, the section, the statement without its lead-in, and a score. The statement is empty for chat."""
    said = words(text)
    label, colon, task = text.partition(":")
    if colon and _is_todo_label(label):
        return "STATUS_CHANGE", "backlog", _PROPOSING.strip(task.strip()), 9
    if _TODO.at(said) or (sentence.listed and _is_todo_label(sentence.heading)):
        return "STATUS_CHANGE", "backlog", _PROPOSING.strip(_TODO.strip(text)), 9
    order = _PROPOSING.strip(text)
    proposed = order != text
    if proposed and (later := next((end for end in _LATER if order.rstrip(".!").endswith(end)), "")):
        return "STATUS_CHANGE", "backlog", order.rstrip(".!").removesuffix(later), 8
    if (rest := _DECIDED.strip(order)) != order:
        rest = _PROPOSING.strip(rest)
        return "DECISION", "", _as_use(rest) or rest.removeprefix("we "), 9
    if chosen := _as_use(order):
        return "DECISION", "", chosen, 8.5
    order = order.removeprefix("We ").removeprefix("we ") if _RULE.at(said, 1) else order
    said = words(order)
    reasoned = bool(with_reason(order)[1])
    if _RULE.at(said) or (_BAN.at(said) and (proposed or reasoned or "use" in said[:3] or "using" in said[:2])):
        return "DECISION", "", f"Do {order}" if said[0] == "not" else order, 8
    if _CHOOSING.at(said) and (proposed or reasoned or _CONTRAST.within(said) or said[0] in ("switch", "migrate")):
        return "DECISION", "", order.rstrip(".!").removesuffix(" instead"), 8
    if said and is_verb(said[0]) and proposed and (reasoned or _CONTRAST.within(said)):
        return "DECISION", "", order, 7
    if said[:1] in (["we"], ["we've"], ["i"], ["i've"]) and _ANNOUNCED.at(said, 1):
        return "STATUS_CHANGE", "", text.partition(" ")[2], 8
    return "STATUS_CHANGE", "", text if _STATUS.within(said) else "", 8


def _is_todo_label(label: str) -> bool:
    said = words(label.partition("(")[0])
    return 0 < _TODO_LABELS.at(said) >= len(said) - 2


def _as_use(text: str) -> str:
    chosen = _CHOSE.strip(text)
    return f"Use {chosen}" if chosen != text and len(chosen) > 2 and not chosen.lower().startswith("option") else ""


def _reason(text: str) -> str:
    """A reason follows its claim, so "it" has something to refer to; a person still has not."""
    text = f" {text} ".replace(" our ", " the ").strip()
    for opening, neutral in (
        ("we need ", "the project needs "),
        ("we have ", "the project has "),
        ("we ", "the team "),
    ):
        if text.lower().startswith(opening):
            text = neutral + text[len(opening) :]
    lead = "a b c d "
    return standalone(lead + text, 200)[len(lead) :]


def _turned_down(claim: str) -> frozenset[str]:
    text = f" {claim.lower()} "
    for mark in (" instead of ", " rather than ", " not ", " don't ", " never ", " over ", " drop ", " stop using "):
        if mark in text:
            return terms(text.partition(mark)[2].partition(" for ")[0].partition(",")[0])
    for opening, closing in ((" from ", " to "), (" replace ", " with ")):
        if closing in (rest := text.partition(opening)[2]):
            return terms(rest.partition(closing)[0])
    return frozenset()
