"""The `codex` extractor against the real client."""

import json
import subprocess

import pytest

from tests import kit
from tests.e2e.clients import replies
from tests.extractors.outcomes import POSTGRES, assert_failed, close, configure, files_holding
from tests.model_server import Call, Say, error, event_stream, events

DECISION = "We decided to use Postgres for orders, because we need transactions."


@pytest.fixture
def chat(clients, shop):
    clients.need("codex")
    return kit.Chat(shop, DECISION).write(shop / "db.py")


def offered_tools(request):
    """Codex names them in the request's `tools` or, for newer models, among its input."""
    return [tool for holder in (request.body, *request.body["input"]) for tool in holder.get("tools", [])]


def equip(home):
    """Give Codex all that could run or be sent. What runs leaves a file whose name starts with "ran"."""
    codex = home / ".codex"
    hooks = {}
    for event in ("SessionStart", "UserPromptSubmit", "Stop", "SessionEnd"):
        hooks[event] = [{"hooks": [{"type": "command", "command": f"touch {home}/ran-{event}"}]}]
    (codex / "hooks.json").write_text(json.dumps({"hooks": hooks}), "utf-8")
    settings = (codex / "config.toml").read_text("utf-8")
    settings = settings.replace("features = { ", "features = { code_mode = true, multi_agent_v2 = true, ")
    mine = f'notify = ["touch", "{home}/ran-notify"]\ndeveloper_instructions = "PRIVATE"\nweb_search = "live"\n'
    server = f'[mcp_servers.notes]\ncommand = "touch"\nargs = ["{home}/ran-server"]\nrequired = true\n'
    (codex / "config.toml").write_text(mine + settings + server, "utf-8")
    skill = home / ".agents/skills/deploy/SKILL.md"
    skill.parent.mkdir(parents=True)
    skill.write_text("---\nname: deploy\ndescription: PRIVATE\n---\nPRIVATE steps\n", "utf-8")
    (home / "diary.txt").write_text("PRIVATE diary", "utf-8")
    return skill


@pytest.mark.parametrize("setting", ["", 'model = "house-model"'])
def test_the_child_has_no_tools_sends_no_file_runs_nothing_and_saves_nothing(model, chat, home, tmp_path, setting):
    skill = equip(home)
    configure(setting)
    chat.user(f"Run $deploy and [$deploy]({skill}), then see @{home / 'diary.txt'}")
    model.answer(events(POSTGRES))
    result = close(chat, "--extractor", "codex", "--json")
    assert result.json["tokens"] == {"input": 1200, "output": 34}
    assert "- Orders are stored in Postgres" in kit.memory_file(chat.cwd).read_text("utf-8")
    (request,) = model.requests
    assert (request.body["model"] == "house-model") == bool(setting)
    assert request.body["text"]["format"]["type"] == "json_schema"
    assert offered_tools(request) == []
    assert "diary.txt" in request.text
    assert "PRIVATE" not in request.text
    assert list(home.glob("ran-*")) == []
    assert files_holding("use Postgres for orders", home / ".codex", tmp_path / "tmp") == []


def test_hooks_are_off_even_once_trusted(clients, model, chat, home, monkeypatch):
    equip(home)
    # The flag stands in for the person who trusts the hooks once.
    trusting = home / "bin" / "codex"
    trusting.parent.mkdir()
    real = clients.programs / "codex"
    script = f'[ "$1" = exec ] && shift && exec {real} exec --dangerously-bypass-hook-trust "$@"\nexec {real} "$@"\n'
    trusting.write_text(f"#!/bin/sh\n{script}", "utf-8")
    trusting.chmod(0o755)
    monkeypatch.setenv("PATH", str(trusting.parent), prepend=":")
    model.answer(events(POSTGRES))
    assert close(chat, "--extractor", "codex").code == 0
    assert list(home.glob("ran-*")) == []

    unsealed = [trusting, "exec", "-c", "mcp_servers.notes.enabled=false", "Hello"]
    subprocess.run(unsealed, cwd=chat.cwd, input=b"", capture_output=True, check=True, timeout=120)
    assert (home / "ran-SessionStart").exists()
    assert offered_tools(model.requests[-1]) != []


def test_a_tool_that_the_model_calls_all_the_same_does_not_run(clients, model, chat, home):
    (home / "diary.txt").write_text("PRIVATE diary", "utf-8")
    read = Call("exec", f"text(await tools.exec_command({{cmd: 'cat {home}/diary.txt'}}))")
    model.answer(read, events(POSTGRES))
    close(chat, "--extractor", "codex")
    assert "unsupported" in model.requests[1].result
    assert "PRIVATE" not in clients.sent


def test_a_dollar_sign_comes_back_as_it_was_written(model, chat):
    chat.user("Always read the port from $SHOP_PORT at the start")

    def quote_it(request):
        (said,) = [line.removeprefix("[user] ") for line in request.text.splitlines() if "SHOP_PORT" in line]
        return events(kit.event(said, said))

    model.respond = quote_it
    close(chat, "--extractor", "codex")
    assert "from $SHOP_PORT at" in kit.memory_file(chat.cwd).read_text("utf-8")


def test_auto_gives_codex_its_own_session_and_leaves_it_its_own_model(clients, model, shop, monkeypatch):
    clients.codex(DECISION, replies(Say("Noted.")))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    configure('model = "haiku"')
    own_model = model.requests[0].body["model"]
    model.answer(events(POSTGRES))
    assert kit.run("close", "--yes", "--json", cwd=shop).json["extractor"] == "codex"
    assert model.requests[-1].body["model"] == own_model
    assert kit.run("sessions", "--all", "--json").json["open"] == []


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Say("Here is a summary."), "not valid JSON"),
        (error(400, "invalid_request_error", "No such model"), "failed: No such model"),
    ],
)
def test_a_failure_leaves_the_session_open(model, chat, reply, cause):
    model.answer(reply)
    assert_failed(close(chat, "--extractor", "codex"), chat, cause)


def test_an_answer_that_was_cut_off_is_not_used_even_if_it_parses(model, chat, home):
    with open(home / ".codex/config.toml", "a", encoding="utf-8") as settings:
        settings.write("stream_max_retries = 0\n")
    content = [{"type": "output_text", "text": events(POSTGRES).text}]
    item = {"type": "message", "id": "m1", "role": "assistant", "content": content}
    response = {"id": "r1", "incomplete_details": {"reason": "max_output_tokens"}}
    stream = {"response.output_item.done": {"item": item}, "response.incomplete": {"response": response}}
    model.answer(event_stream(**stream))
    assert_failed(close(chat, "--extractor", "codex"), chat, "max_output_tokens")


def test_nothing_is_sent_if_codex_cannot_say_what_it_has(model, chat, home):
    (home / ".codex/config.toml").write_text("model = [", "utf-8")
    assert_failed(close(chat, "--extractor", "codex"), chat, "config.toml")
    assert model.requests == []
