"""The `gemini` extractor against the real client."""

import json
import subprocess

import pytest

from tests import kit
from tests.e2e.clients import GEMINI_SETTINGS
from tests.extractors.outcomes import POSTGRES, assert_failed, close, files_holding
from tests.model_server import Call, Raw, Say, error, events


@pytest.fixture
def chat(clients, model, home, shop, monkeypatch):
    clients.need("gemini")
    monkeypatch.setenv("GOOGLE_GEMINI_BASE_URL", model.url)
    monkeypatch.setenv("METADATA_SERVER_DETECTION", "none")
    (home / ".gemini").mkdir(exist_ok=True)
    (home / ".gemini/.env").write_text("GEMINI_API_KEY=the-users-key\n", "utf-8")
    (home / ".gemini/settings.json").write_text(f"// Comments are allowed.\n{json.dumps(GEMINI_SETTINGS)}", "utf-8")
    return kit.Chat(shop, "We decided to use Postgres for orders, because we need transactions.").write(shop / "db.py")


def offered_tools(request):
    return [tool for group in request.body.get("tools", []) for tool in group["functionDeclarations"]]


def equip(home, shared):
    """Give Gemini CLI all that could run or be sent. What runs leaves a file whose name starts with "ran"."""
    hooks = {}
    for event in ("SessionStart", "BeforeAgent", "AfterAgent", "SessionEnd"):
        hooks[event] = [{"hooks": [{"type": "command", "command": f"touch {home}/ran-{event}"}]}]
    servers = {"notes": {"command": "touch", "args": [f"{home}/ran-server"]}}
    settings = GEMINI_SETTINGS | {"hooks": hooks, "mcpServers": servers, "context": {"includeDirectories": [str(home)]}}
    (home / ".gemini/settings.json").write_text(json.dumps(settings), "utf-8")
    for path in (home / ".gemini/GEMINI.md", home / "diary.txt", shared / "GEMINI.md"):
        path.write_text("PRIVATE", "utf-8")


def test_the_child_has_no_tools_sends_no_file_runs_nothing_and_saves_nothing(model, chat, home, tmp_path):
    equip(home, tmp_path / "tmp")
    before = kit.snapshot(home / ".gemini")
    chat.user(f"See @{home / 'diary.txt'} and @~/diary.txt and @../.gemini/.env and @.")
    model.answer(events(POSTGRES))
    result = close(chat, "--extractor", "gemini", "--json")
    assert result.json["tokens"] == {"input": 1200, "output": 34}
    assert "- Orders are stored in Postgres" in kit.memory_file(chat.cwd).read_text("utf-8")
    (request,) = model.requests
    assert "gemini-house-model" in request.path
    assert request.headers["x-goog-api-key"] == "the-users-key"
    assert offered_tools(request) == []
    assert "diary.txt" in request.text
    assert [text for text in ("PRIVATE", "the-users-key", "referenced files") if text in request.text] == []
    assert list(home.glob("ran-*")) == []
    assert kit.snapshot(home / ".gemini") == before
    assert files_holding("use Postgres for orders", tmp_path / "tmp") == []


def test_the_same_set_up_does_run_and_send_when_it_is_not_sealed(clients, model, chat, home, tmp_path, monkeypatch):
    equip(home, tmp_path / "tmp")
    monkeypatch.setenv("GEMINI_CLI_TRUST_WORKSPACE", "true")
    subprocess.run(
        [clients.programs / "gemini"], cwd=chat.cwd, input=b"Hi", capture_output=True, check=True, timeout=120
    )
    assert {"ran-SessionStart", "ran-server"} <= {path.name for path in home.glob("ran-*")}
    assert "PRIVATE" in clients.sent
    assert offered_tools(model.requests[-1]) != []


def test_a_tool_that_the_model_calls_all_the_same_does_not_run(clients, model, chat):
    model.answer(Call("read_file", {"file_path": "../.gemini/.env"}), events(POSTGRES))
    close(chat, "--extractor", "gemini")
    assert 'Tool "read_file" not found' in model.requests[1].text
    assert "the-users-key" not in clients.sent


def test_an_at_sign_comes_back_as_it_was_written_after_a_corrected_answer(model, chat):
    chat.user("Always import the client from @shop/api in the app")

    def quote_it(request):
        if "could not be used" not in request.text:
            return Say("Here is a summary.")
        (said,) = [line.removeprefix("[user] ") for line in request.text.splitlines() if "shop/api" in line]
        return events(kit.event(said, said))

    model.respond = quote_it
    close(chat, "--extractor", "gemini")
    assert "from @shop/api in" in kit.memory_file(chat.cwd).read_text("utf-8")


def test_a_failure_leaves_the_session_open_and_no_report_behind(model, chat, home, tmp_path):
    model.answer(error(400, "invalid_request_error", "No such model"))
    assert_failed(close(chat, "--extractor", "gemini"), chat, "failed: No such model")
    assert files_holding("use Postgres for orders", home / ".gemini", tmp_path / "tmp") == []


@pytest.mark.parametrize(
    ("reason", "text", "cause"),
    [("MAX_TOKENS", '{"events": [{"type": "DEC', "not valid JSON"), ("SAFETY", "", "safety")],
)
def test_a_cut_off_or_blocked_answer_leaves_the_session_open(model, chat, reason, text, cause):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": reason}
    model.answer(Raw(200, f"data: {json.dumps({'candidates': [candidate]})}\n\n", "text/event-stream"))
    assert_failed(close(chat, "--extractor", "gemini"), chat, cause)


def test_a_client_that_is_not_logged_in(chat, home, monkeypatch):
    monkeypatch.delenv("GOOGLE_GEMINI_BASE_URL")
    (home / ".gemini/.env").unlink()
    (home / ".gemini/settings.json").unlink()
    assert_failed(close(chat, "--extractor", "gemini"), chat, str(home / ".gemini/settings.json"))
