import json

import pytest

from session_close.agents import discovery
from tests.transcripts.builders import (
    SHOP,
    START,
    codex,
    event,
    function,
    item,
    read,
    response,
    returned,
    said,
    samples,
    save,
    words,
)


@pytest.mark.parametrize("agent", samples())
def test_every_agent_gives_the_same_session(agent):
    session = read(samples()[agent])
    expected = [("user", "prose", "Cache the café menu"), ("assistant", "prose", "The menu is cached.")]
    expected += [] if agent == "plain" else [("tool", "shell", "make test")]
    assert (session.agent, said(session)) == (agent, expected)
    assert session.turns[-1].output == ("" if agent in ("plain", "cursor") else "ok")
    assert START <= session.started <= session.ended < START + 10


def test_codex_messages_count_once_and_without_instructions():
    def copy(role, text):
        return response("message", role=role, content=[{"type": "input_text", "text": text}])

    copies = [copy("user", "# AGENTS.md instructions for x"), copy("user", "Go"), copy("assistant", "Gone")]
    events = [item("UserMessage", content=[{"text": "Go"}]), item("AgentMessage", content=[{"text": "Gone"}])]
    assert words(read(codex(*copies, *events))) == ["Go", "Gone"]
    earliest = [{"id": "c", "timestamp": "2025-08-01T10:00:00Z", "instructions": None}]
    assert words(read(earliest + [one["payload"] for one in copies])) == ["Go", "Gone"]


def test_a_codex_subagent_has_no_human_turns():
    records = codex(
        event("user_message", message="Review"), event("agent_message", message="Fine"), source={"subagent": 1}
    )
    assert words(read(records)) == ["Fine"]


def test_codex_rollback_and_editor_context():
    wrapped = "# Context from my IDE setup:\n\n## Open tabs: a.py\n\n## My request for Codex:\nKeep"
    records = [event("user_message", message=text) for text in (wrapped, "Undone", "Also undone")]
    assert words(read(codex(*records, event("thread_rolled_back", num_turns=2)))) == ["Keep"]


def test_codex_polls_patches_and_plans():
    shell, patch, plan = read(
        codex(
            function("exec_command", "a", cmd="make", workdir="web"),
            returned("a", "Chunk ID: 1\nProcess running with session ID 9\nOutput:\nstart\n"),
            function("write_stdin", "b", session_id=9),
            returned("b", "Chunk ID: 2\nProcess exited with code 2\nOutput:\nend"),
            response("custom_tool_call", name="apply_patch", call_id="c", input="*** Update File: a.py\n+x"),
            event("patch_apply_end", call_id="c", success=True, changes={f"{SHOP}/a.py": {}}),
            function("update_plan", "d", plan=[{"step": "Build", "status": "completed"}]),
        )
    ).turns
    assert (shell.output, shell.failed, shell.cwd) == ("start\nend", True, f"{SHOP}/web")
    assert (patch.paths, patch.failed, plan.text) == ((f"{SHOP}/a.py",), False, "- [x] Build")


def test_a_scripted_codex_command_counts_once_with_or_without_its_event():
    script = """await tools.exec_command({cmd: 'echo "it\\'s"'}); await tools.exec_command({"cmd": "touch /x"})"""
    outputs = [{"text": json.dumps({"exit_code": code, "output": text})} for code, text in ((0, "it's"), (1, "denied"))]
    session = read(
        codex(
            response("custom_tool_call", name="exec", call_id="a", input=script),
            item("CommandExecution", id="e", command=["sh", "-lc", 'echo "it\'s"'], aggregated_output="it's"),
            response("custom_tool_call_output", call_id="a", output=outputs),
            item("CommandExecution", id="f", command=["git", "log"], cwd="file:///srv/my%20shop"),
        )
    )
    assert [(turn.text, turn.output, turn.failed, turn.cwd) for turn in session.turns] == [
        ('echo "it\'s"', "it's", False, SHOP),
        ("touch /x", "denied", True, SHOP),
        ("git log", "", False, "/srv/my shop"),
    ]


def test_gemini_rewind_and_older_document(home):
    header, *messages = samples()["gemini-cli"]
    assert words(read([header, *messages, {"$rewindTo": "2"}])) == ["Cache the café menu"]
    (home / "old.json").write_text(json.dumps(header | {"messages": messages[::2]}, indent=2))
    assert discovery.read(home / "old.json").turns == read([header, *messages]).turns


def test_windows_paths_keep_their_own_rules():
    records = codex(function("apply_patch", "a", input="*** Add File: src/a.py"), cwd="C:\\shop")
    assert read(records).turns[0].paths == ("C:\\shop\\src\\a.py",)


def test_without_times_or_an_id_the_file_stands_in():
    records = [{"role": "user", "text": "again"}] * 2
    path = save("a.jsonl", records)
    session, other = discovery.read(path), read(records, "b.jsonl")
    assert session.started == session.ended == path.stat().st_mtime
    assert session.id == read(records * 2, "a.jsonl").id != other.id
    assert len({turn.id for turn in session.turns + other.turns}) == 4
