"""Running one hook. It calls no model, starts nothing that outlives it, and exits 0 whatever happens."""

from __future__ import annotations

import _thread
import gc
import os
import re
import time

from session_close.base.home import CHILD_MARKER, stamp, store_folder
from session_close.hook import hosts, snapshot, told
from session_close.hook.hosts import Call
from session_close.hook.snapshot import Line, Snapshot

TYPE_CHECKING = False
if TYPE_CHECKING:
    from session_close.cli.hooks import Application
    from session_close.hook.matching import Action

HOOKS = ("start", "end", "stop", "tool", "prompt", "subagent", "compact")
# Our own request for notes is in a transcript too, so there the kind must follow.
_NOTE_IN_A_TRANSCRIPT = rb"(?i)note to memory\W{0,4}\(\W{0,3}(?:rule|decision|gotcha|to.?do)\W{0,3}\)"
_MOST_SCANNED = 4 * 1024 * 1024  # bytes
_SECONDS_FOR_SAVING = 1
_MOST_SECONDS = 20  # twice the time limit that `install` sets


def main(hook: str, options: list[str]) -> None:
    gc.disable()
    try:
        if hook not in ("start", "end"):
            _thread.start_new_thread(_give_up_later, ())
        if not os.environ.get(CHILD_MARKER):
            _run(hook, _agent_name(options))
    except BaseException as error:
        _application().log(hook, error)
    # The thread that reads stdin may still be waiting, and an orderly shutdown only costs time.
    os._exit(0)


def _give_up_later() -> None:
    """At its time limit Gemini CLI ends only the shell that makes these hooks succeed, and then waits for us."""
    time.sleep(_MOST_SECONDS)
    os._exit(0)


def _application() -> Application:
    from session_close.cli.hooks import Application

    return Application()


def _agent_name(options: list[str]) -> str:
    """Read `--agent NAME`. Empty if it is not given."""
    for position, option in enumerate(options):
        if option.startswith("--agent="):
            return option.removeprefix("--agent=")
        if option == "--agent":
            return "".join(options[position + 1 : position + 2])
    return ""


def _run(hook: str, agent: str) -> None:
    if hook not in HOOKS:
        # A newer plugin may name a hook that this release lacks, and any status but 0 could block the agent.
        raise hosts.BadInputError("This release has no such hook; upgrade session-close.")
    call = Call(hook, agent, hosts.read_payload())
    if call.is_borrowed and not _application().stands_in(call):
        hosts.reply({})  # before a tool, Cursor may take no reply at all for a refusal
    elif call.stage == "end":
        _end(call)
    elif call.stage == "stop":
        if _may_have_note(call):
            _application().end(call)
    elif call.stage == "compact":
        _note_compaction(call)
    elif not os.path.isdir(call.cwd):
        raise hosts.BadInputError("The input names no existing cwd.")
    elif call.stage == "start":
        _start(call)
    elif call.stage == "subagent":
        own = _snapshot_of(snapshot.folder_of(call.cwd, call.cwd))
        text, rules = own.header["rules"]
        if text and call.host.has_subagent_hook:
            hosts.reply(call.host.context(call, text))
            with _log_of(call, own.header["project"]) as log:
                log.add("resumed", also=rules)
    else:
        _action(call)


def _log_of(call: Call, project: str = "") -> told.Log:
    return told.Log(told.path_for(store_folder(), call.session, call.text("agent_id")), project)


def _snapshot_of(folder: str) -> Snapshot:
    found = snapshot.load(store_folder(), folder)
    if found and found.has_fresh_lines():
        return found
    try:
        return _application().snapshot(folder)
    except Exception as error:
        if found is None:
            raise
        _application().log("tool", error)
        return found  # the guards that it had are better than none


def _end(call: Call) -> None:
    """Some hosts end one session several times."""
    now = stamp(call.transcript)
    if (not now or now != _log_of(call).read().ended) and _application().end(call) and call.session:
        with _log_of(call) as log:
            log.add("ended", stamp=now)


def _may_have_note(call: Call) -> bool:
    """Look at the reply or, where the payload has none, at what the transcript has gained."""
    if call.reply:
        return not call.text("agent_id") and "note to memory" in call.reply.lower()
    deadline = time.monotonic() + _SECONDS_FOR_SAVING
    while not os.path.isfile(call.transcript):
        if not (call.transcript and call.host.is_still_saving(b"") and time.monotonic() < deadline):
            return False
        time.sleep(0.02)
    with _log_of(call) as log, open(call.transcript, "rb") as file:
        size = file.seek(0, os.SEEK_END)
        file.seek(max(log.scanned if log.scanned <= size else 0, size - _MOST_SCANNED))
        new = file.read()
        while call.host.is_still_saving(new) and time.monotonic() < deadline:
            time.sleep(0.02)
            new += file.read()
        log.add("scanned", size=file.tell())
    return b"note to memory" in new.lower() and re.search(_NOTE_IN_A_TRANSCRIPT, new) is not None


def _note_compaction(call: Call) -> None:
    log = _log_of(call)
    if os.path.exists(log.path):
        with log:
            given = list(log.given)
            log.add("compacted")
            if call.host.keeps_resume:
                log.add("resumed", also=given)


def _start(call: Call) -> None:
    found = snapshot.load(store_folder(), snapshot.folder_of(call.cwd, call.cwd))
    start = found.fresh_start(call.agent, call.cwd, call.session) if found else None
    start = start or _application().start(call)
    if start is None:
        return
    has_person = call.host.has_person(call)
    text = start["text"]
    asks = bool(start["request"]) and (start["always_asks"] if has_person is None else has_person)
    if asks:
        text = told.with_paragraph(text, start["request"])
    elif start["request"] and call.host.shows_person_late and not text:
        text = told.with_paragraph("", "This project has no memory yet.")  # that sign needs a text
    replies = [call.host.context(call, text) if text else {}]
    notice = start["notice"] if call.host.can_show(call) else ""
    if notice and has_person is not False and told.is_news_today(store_folder(), start["project"], start["problems"]):
        replies = call.host.with_notice(replies[0], notice)
    for reply in filter(None, replies):
        hosts.reply(reply)

    if call.text("source") in ("compact", "clear"):
        _note_compaction(call)
    if call.session and (text or start["also"]):
        with _log_of(call, start["project"]) as log:
            log.add("resumed", start["lines"], also=start["also"])
            if asks:
                log.add("requested")


def _action(call: Call) -> None:
    from session_close.hook import actions, matching

    action = actions.of_prompt(call) if call.stage == "prompt" else actions.of_tool_call(call)
    if not (action.files or action.commands or action.edits or action.prompt):
        return
    own = _snapshot_of(action.folder)
    rules: dict[str, str] = {}
    project = own.header["project"]
    for part in actions.by_project(action):
        acted_on = own if part.folder == action.folder else _snapshot_of(part.folder)
        if met := matching.guarding_rules(acted_on, part):
            rules |= met
            project = acted_on.header["project"]
    if rules and call.host.can_refuse:
        if _stops(call, action, rules, project):
            return
        rules = {}
    if call.session and (call.stage != "before" or call.host.takes_context_before_tool):
        _tell(call, action, own, list(rules))


def _stops(call: Call, action: Action, rules: dict[str, str], project: str) -> bool:
    """Answer for a call that meets guards. After it has run, note that it went ahead."""
    from session_close.hook import actions, guards

    name = actions.name_of(call)
    can_ask = call.stage == "before" and call.host.can_ask(call)
    try:
        if not call.session:
            raise OSError
        with _log_of(call, project) as log:
            if call.stage != "before":
                if name in log.asked:
                    log.add("went-ahead", log.asked[name], call=name)
                return False
            stop = guards.decide(log, rules, name, is_edit=not action.commands, can_ask=can_ask)
    except OSError:
        stop = guards.without_log(rules, can_ask=can_ask) if call.stage == "before" else None
        if stop is None and (call.stage == "before") == call.host.takes_context_before_tool:
            hosts.reply(call.host.context(call, told.worded(_as_lines(list(rules)), len(rules))))
            return True
    if stop:
        hosts.reply(call.host.stop(call, stop.decision, stop.reason))
    return stop is not None


def _as_lines(rules: list[str]) -> list[Line]:
    return [Line(rule, "", "rules", f"Rule: {rule}") for rule in rules]


def _tell(call: Call, action: Action, own: Snapshot, guarding: list[str]) -> None:
    """Give the model what bears on an action, and what else its context lacks."""
    from session_close.hook import matching

    try:
        matches = matching.matches(own, action)
    except (ValueError, TypeError):
        os.unlink(snapshot.path_for(store_folder(), action.folder))  # it is damaged, and the next call makes it again
        raise
    is_prompt = call.stage == "prompt"
    if not (matches or guarding or is_prompt or _log_of(call).read().lacks_rules):
        return
    with _log_of(call, own.header["project"]) as log:
        if is_prompt and log.unanswered:
            log.add("spoke")
        rules_text, rules = own.header["rules"] if log.lacks_rules else ("", [])
        if log.lacks_rules:
            log.add("resumed", rules)
        # The fix for an error is worth saying again, where any other line that the context has is not.
        lines = _as_lines(guarding)
        lines += [one.line for one in matches if one.is_for_error or one.line.text not in log.given]
        for session, note in own.header["notes"] if is_prompt else ():
            if session != call.session and note not in log.given:
                lines.append(Line(note, "", "", f"Noted in another session, and not yet reviewed: {note}"))
        text = "\n".join(filter(None, [rules_text, log.tell(lines)]))
        asks = is_prompt and own.header["request"] and call.host.shows_person_late and not log.was_asked_for_notes
        if asks and call.host.has_person(call):
            text = told.with_paragraph(text, own.header["request"])
            log.add("requested")
    if text:
        hosts.reply(call.host.context(call, text))
