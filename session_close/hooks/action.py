"""The tool and prompt hooks. With nothing to say, which is nearly always, they import next to nothing."""

from __future__ import annotations

import os

from session_close.home import store_folder
from session_close.recall import delivered, index, payload
from session_close.recall.matching import guarding_rules, matches

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def run(hook: str, given: dict[str, Any], agent: str) -> None:
    session_id = payload.text(given, "session_id", "sessionId", "conversation_id")
    deliveries = delivered.path_for(store_folder(), session_id, payload.text(given, "agent_id"))
    if hook == "compact":
        delivered.note_compaction(deliveries)
        return
    if not os.path.isdir(payload.working_folder(given)):
        return
    if hook == "prompt":
        stage = "prompt"
        action = payload.of_prompt(given)
    else:
        stage = payload.stage(given)
        action = payload.of_tool_call(given)
    if not (action.files or action.commands or action.prompt):
        return

    rules = []
    if stage == "before":
        for folder, commands in payload.by_project(action).items():
            rules += guarding_rules(_index_of(folder), commands, action.cwd)
    found = matches(_index_of(action.folder), action)

    told = delivered.Delivered(deliveries) if found else None
    has_news = told is not None and told.new(found) and told.room > 0
    if rules or (has_news and session_id):
        from session_close.hooks import answer

        answer.answer(agent, stage, given, list(dict.fromkeys(rules)), found if session_id else [], deliveries)


def _index_of(folder: str) -> index.Index:
    cached = index.load(index.path_for(store_folder(), folder), folder)
    if cached:
        return cached

    from pathlib import Path

    from session_close.context import Context, open_store
    from session_close.flows.recall import build_index

    context = Context(open_store(for_telling=True), Path(folder), is_hook=True)
    return build_index(context, context.project(), folder)
