"""Which sessions wait for a close, and whose words their prompts are."""

import json
import time

import pytest

from tests import kit
from tests.extractors.outcomes import configure
from tests.model_server import ModelServer, events

REMARK = "Keep in mind that the warehouse feed lags by a day."
RULE = "Never use tables in a reply."


def still_open(shop):
    return [one["session"] for one in kit.run("sessions", "--json", cwd=shop).json["open"]]


def dismissed(shop):
    return kit.run("catch-up", "--dismiss", "--json", cwd=shop).json["dismissed"]


def marked(chat, **fields):
    """Give each record so far these fields."""
    records = [json.loads(line) | fields for line in chat.path.read_text("utf-8").splitlines()]
    chat.path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return chat


def codex(home, shop, prompt, source="cli"):
    records = [
        {"type": "session_meta", "payload": {"id": "codex-0001", "cwd": str(shop), "source": source}},
        {"type": "event_msg", "payload": {"type": "user_message", "message": prompt}},
        {"type": "event_msg", "payload": {"type": "agent_message", "message": "Noted."}},
    ]
    path = home / ".codex/sessions/2026/05/01/rollout-2026-05-01T08-00-00-codex-0001.jsonl"
    path.parent.mkdir(parents=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records), "utf-8")
    return path


def said(transcript, shop):
    turns = kit.run("brief", "--transcript", transcript, "--json", cwd=shop).json["turns"]
    return [turn["text"] for turn in turns if turn["role"] == "user"]


@pytest.mark.parametrize("first", ["hook end", "hook start", "resume", "sessions", "import"])
def test_a_session_of_only_talk_stays_open_whatever_looks_at_it_first(shop, first):
    chat = kit.Chat(shop, REMARK)
    given = chat.hook_input() if first == "hook end" else json.dumps({"session_id": "next", "cwd": str(shop)})
    assert kit.spawn(*first.split(), stdin=given, cwd=shop).code == 0
    assert still_open(shop) == dismissed(shop) == [chat.id]
    assert still_open(shop) == dismissed(shop) == []


def test_a_session_in_which_no_person_spoke_is_not_open(shop):
    kit.Chat(shop).assistant("What shall we do?")
    assert dismissed(shop) == still_open(shop) == []


@pytest.mark.parametrize(
    ("fields", "is_open"),
    [
        ({"entrypoint": "sdk-cli"}, False),
        ({"entrypoint": "sdk-py"}, False),
        ({"entrypoint": "sdk-ts", "origin": {"kind": "human"}}, True),
        ({"entrypoint": "claude-vscode", "promptSource": "sdk"}, True),
    ],
)
def test_only_a_person_s_talk_opens_a_claude_code_session(shop, fields, is_open):
    chat = marked(kit.Chat(shop, RULE), **fields)
    assert still_open(shop) == [chat.id] * is_open
    assert ("tables" in kit.run("resume", cwd=shop).out) == is_open


@pytest.mark.parametrize(("source", "is_open"), [("exec", False), ("mcp", False), ("cli", True), ("vscode", True)])
def test_only_a_person_s_talk_opens_a_codex_session(home, shop, source, is_open):
    codex(home, shop, REMARK, source)
    assert still_open(shop) == dismissed(shop) == ["codex-0001"] * is_open


def test_a_headless_run_that_a_person_went_on_with_is_open_for_their_words(shop):
    chat = marked(kit.Chat(shop, RULE), entrypoint="sdk-cli").user("Never push to main.").assistant("Right.")
    assert still_open(shop) == [chat.id]
    proposal = kit.run("catch-up", "--extractor", "rules", "--json", cwd=shop).json
    assert [change["after"] for change in kit.stated(proposal)] == ["Never push to main"]


def test_a_headless_run_s_work_is_caught_up_on_without_its_prompt_becoming_a_rule(shop, monkeypatch):
    chat = kit.Chat(shop, f"Add a cache to the menu page. {RULE}").write(shop / "menu.py")
    marked(chat, entrypoint="sdk-ts")
    (record,) = kit.run("sessions", "--json", cwd=shop).json["records"]
    assert "Add a cache to the menu page" in json.dumps(record)
    assert "tables" not in json.dumps(record)

    with ModelServer() as model:
        configure(f'base_url = "{model.url}"')
        monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy")
        model.answer(events(kit.event(RULE, section="rules")))
        proposal = kit.run("catch-up", "--json", cwd=shop).json
    assert f"[program] Add a cache to the menu page. {RULE}" in model.requests[0].prompt
    assert [change["selected"] for change in kit.stated(proposal)] == [False]
    assert f"--session {chat.id}" in " ".join(proposal["warnings"])


def test_a_close_that_names_no_session_passes_over_a_newer_headless_run(shop):
    mine = kit.Chat(shop, REMARK)
    marked(kit.Chat(shop, RULE, at=time.time() - 60), entrypoint="sdk-py")
    assert kit.run("brief", "--json", cwd=shop).json["session"]["id"] == mine.id


def test_a_close_that_falls_back_on_another_tool_s_run_takes_no_rule_from_it(shop):
    kit.Chat(shop, REMARK)
    dismissed(shop)
    marked(kit.Chat(shop, RULE, at=time.time() - 60), entrypoint="sdk-cli")
    assert kit.stated(kit.run("propose", "--extractor", "rules", "--json", cwd=shop).json) == []


@pytest.mark.parametrize("by", ["option", "environment", "having no other"])
def test_a_headless_run_that_is_closed_on_purpose_holds_the_user_s_words(shop, monkeypatch, by):
    chat = marked(kit.Chat(shop, RULE), entrypoint="sdk-cli")
    if by == "environment":
        monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", chat.id)
    naming = ["--session", chat.id] if by == "option" else []
    given = json.dumps({"events": [kit.event(RULE, section="rules")]})
    proposal = kit.run("propose", *naming, "--events", "-", "--json", stdin=given, cwd=shop).json
    assert [change["selected"] for change in kit.stated(proposal)] == [True]


FILES = "# Files mentioned by the user:\n\n## menu.pdf: /tmp/menu.pdf\n\n"
COMMENTS = "# Diff comments:\n\n## User Comment 1\nRound down here.\n\n"


@pytest.mark.parametrize(
    ("prompt", "kept"),
    [
        (f"{FILES}## My request:\n{REMARK}", REMARK),
        (f"# Context from my IDE setup:\n\n## Open tabs:\n- a.py\n\n## My request for Codex:\r\n{REMARK}", REMARK),
        (f"<environment_context>zsh</environment_context>\n## My request:\n{REMARK}", REMARK),
        (f"{FILES}{COMMENTS}## My request:\n{REMARK}", f"{COMMENTS}\n{REMARK}"),
        (f"{FILES}## My request:\n{REMARK}\n## My request:\nMore", f"{REMARK}\n## My request:\nMore"),
        (f"{FILES}## What I want:\n{REMARK}", f"{FILES}## What I want:\n{REMARK}"),
    ],
)
def test_no_wrapper_of_codex_loses_the_prompt(home, shop, prompt, kept):
    assert said(codex(home, shop, prompt), shop) == [kept]


def test_a_copilot_hook_s_feedback_is_not_the_user_s_until_they_say_it_too(home, shop):
    records = [
        ("session.start", {"sessionId": "p-1", "context": {"cwd": str(shop)}}),
        ("user.message", {"content": REMARK}),
        ("hook.end", {"hookType": "agentStop", "output": {"decision": "block", "reason": f"{RULE}\n"}}),
        ("hook.end", {"hookType": "userPromptSubmitted"}),
        ("user.message", {"content": RULE}),
        ("user.message", {"content": "Good point."}),
        ("user.message", {"content": RULE}),
    ]
    lines = [json.dumps({"type": kind, "data": data, "id": str(n)}) for n, (kind, data) in enumerate(records)]
    (home / "events.jsonl").write_text("\n".join(lines), "utf-8")
    assert said(home / "events.jsonl", shop) == [REMARK, "Good point.", RULE]
