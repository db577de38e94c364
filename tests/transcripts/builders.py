"""Small transcripts in each agent's own shape."""

import json
from pathlib import Path

from session_close.agents import discovery

SHOP = "/srv/shop"
START = 1_776_074_400  # 2026-04-13T10:00:00Z


def save(path, records):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
    return path


def read(records, name="session.jsonl", **options):
    return discovery.read(save(name, records), **options)


def said(session):
    return [(turn.role, turn.kind, turn.text) for turn in session.turns]


def words(session):
    return [turn.text for turn in session.turns]


def stamp(second):
    return f"2026-04-13T10:{second // 60:02}:{second % 60:02}.000Z"


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def reply(text, **fields):
    return {"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}, **fields}


def use(name, call="t", **arguments):
    block = {"type": "tool_use", "id": call, "name": name, "input": arguments}
    return {"type": "assistant", "message": {"content": [block]}}


def result(output, call="t", failed=False, **details):
    block = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": failed}
    return user([block], toolUseResult=details or output)


def slash(name, arguments=""):
    return user(f"<command-name>{name}</command-name>\n<command-args>{arguments}</command-args>")


def claude(*records, session="s-1", cwd=SHOP, prefix="r"):
    """Chain records as Claude Code does; the nth has the id `r<n>` and is written in second n."""
    common = {"sessionId": session, "cwd": cwd, "gitBranch": "main"}
    return [
        common | {"uuid": f"{prefix}{n}", "parentUuid": f"{prefix}{n - 1}" if n else None, "timestamp": stamp(n)} | one
        for n, one in enumerate(records)
    ]


def event(kind, **fields):
    return {"type": "event_msg", "payload": {"type": kind, **fields}}


def response(kind, **fields):
    return {"type": "response_item", "payload": {"type": kind, **fields}}


def item(kind, **fields):
    return event("item_completed", item={"type": kind, **fields})


def function(name, call, **arguments):
    return response("function_call", name=name, call_id=call, arguments=json.dumps(arguments))


def returned(call, output):
    return response("function_call_output", call_id=call, output=output)


def codex(*records, **meta):
    header = {"type": "session_meta", "payload": {"id": "c-1", "cwd": SHOP, "git": {"branch": "main"}} | meta}
    return [{"timestamp": stamp(n)} | one for n, one in enumerate([header, *records])]


def samples():
    """The same short session from every agent."""
    ask, done, command = "Cache the café menu", "The menu is cached.", {"command": "make test"}
    ran = {
        "name": "run_shell_command",
        "args": command,
        "result": [{"functionResponse": {"response": {"output": "ok"}}}],
    }
    tool = {"type": "tool", "id": "p3", "tool": "bash", "state": {"input": command, "output": "ok"}}
    query = f"<timestamp>Monday, Apr 13, 2026, 5:00 AM (UTC-5)</timestamp>\n<user_query>\n{ask}\n</user_query>"
    blocks = [
        {"type": "text", "text": f"{done}\n\n[REDACTED]"},
        {"type": "tool_use", "name": "Shell", "input": command},
    ]
    copilot = [
        ("session.start", {"sessionId": "p-1", "context": {"cwd": SHOP}}),
        ("user.message", {"content": ask, "transformedContent": f"<now/>{ask}"}),
        ("user.message", {"content": "Skill text", "source": "skill-review"}),
        ("assistant.message", {"content": "From a subagent", "parentToolCallId": "t0"}),
        ("assistant.message", {"content": done}),
        ("tool.execution_start", {"toolCallId": "t", "toolName": "bash", "arguments": command}),
        ("tool.execution_complete", {"toolCallId": "t", "success": True, "result": {"content": "ok"}}),
    ]
    return {
        "claude-code": claude(user(ask), reply(done), use("Bash", **command), result("ok")),
        "codex": codex(
            event("user_message", message=ask),
            event("agent_message", message=done),
            function("exec_command", "t", cmd="make test"),
            returned("t", "Chunk ID: 1\nProcess exited with code 0\nOutput:\nok"),
        ),
        "gemini-cli": [
            {"sessionId": "g-1", "projectHash": "0"},
            {"id": "1", "type": "user", "timestamp": stamp(0), "content": f"<hook_context>Old</hook_context>\n{ask}"},
            {"id": "2", "type": "gemini", "timestamp": stamp(1), "content": ""},
            {"id": "2", "type": "gemini", "timestamp": stamp(1), "content": done, "toolCalls": [ran]},
        ],
        "copilot-cli": [
            {"type": kind, "data": data, "id": str(n), "timestamp": stamp(n)} for n, (kind, data) in enumerate(copilot)
        ],
        "opencode": [
            {
                "info": {"id": "ses_first", "directory": SHOP},
                "messages": [
                    {
                        "info": {"id": "m1", "role": "user", "time": {"created": START * 1000}},
                        "parts": [
                            {"type": "text", "id": "p0", "text": "A file's content", "synthetic": True},
                            {"type": "text", "id": "p1", "text": ask},
                        ],
                    },
                    {
                        "info": {"id": "m2", "role": "assistant", "time": {"created": START * 1000 + 1}},
                        "parts": [{"type": "text", "id": "p2", "text": done}, tool],
                    },
                ],
            }
        ],
        "cursor": [
            {"role": "user", "message": {"content": [{"type": "text", "text": query}]}},
            {"role": "assistant", "message": {"content": blocks}},
        ],
        "plain": [
            {"role": "system", "text": "Be brief"},
            {"role": "user", "text": ask, "timestamp": START, "session_id": 7},
            {"Role": "Assistant", "content": [{"type": "text", "text": done}]},
        ],
    }
