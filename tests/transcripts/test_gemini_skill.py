"""Gemini CLI saves each tool result a second time, as a message of the user's."""

import json

from session_close.agents import discovery


def test_a_tool_result_does_not_end_the_run_of_our_skill(home):
    skill = {"name": "activate_skill", "args": {"name": "session-close"}, "status": "success"}
    records = [
        {"sessionId": "g1", "projectHash": "x"},
        {"id": "1", "type": "user", "content": [{"text": "Close the session, please"}]},
        {"id": "2", "type": "gemini", "content": "", "toolCalls": [skill]},
        {"id": "3", "type": "user", "content": [{"functionResponse": {"name": "activate_skill", "response": {}}}]},
        {"id": "4", "type": "gemini", "content": "I would save: orders are stored in Postgres."},
    ]
    path = home / "session.jsonl"
    path.write_text("\n".join(map(json.dumps, records)), "utf-8")
    assert [turn.text for turn in discovery.read(path).turns] == ["Close the session, please"]
