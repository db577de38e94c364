"""The `claude` extractor against a stand-in program, and the choice between extractors."""

import os
import sys

import pytest

from session_close.close.extractors import programs
from tests import kit
from tests.extractors.outcomes import POSTGRES, assert_failed, close, configure, prints, stand_in
from tests.model_server import error, events

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script with a #! line")

USAGE = {"input_tokens": 5, "cache_creation_input_tokens": 700, "cache_read_input_tokens": 40, "output_tokens": 9}
GOOD = {"type": "result", "is_error": False, "structured_output": {"events": [POSTGRES]}, "usage": USAGE}


def test_the_session_goes_on_stdin_to_a_sealed_child(home, monkeypatch, chat, shop):
    calls = stand_in(home, monkeypatch, prints(GOOD))
    configure('model = "haiku"')
    chat.user("注文 → Postgres")
    assert "Used 745 input and 9 output tokens." in close(chat).err
    assert "- Orders are stored in Postgres" in kit.memory_file(shop).read_text("utf-8")
    (call,) = calls()
    arguments = call["arguments"]
    assert "注文 → Postgres" in call["stdin"]
    assert "Postgres" not in " ".join(arguments)
    assert (arguments[arguments.index("--model") + 1], arguments[arguments.index("--tools") + 1]) == ("haiku", "")
    assert call["env"]["SESSION_CLOSE_CHILD"] == call["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"
    assert call["files"] == []


def test_a_client_set_to_verbose_prints_a_list(home, monkeypatch, chat):
    stand_in(home, monkeypatch, prints([{"type": "system"}, GOOD]))
    assert close(chat, "--json").json["written"]["changes"] >= 1


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (prints({"is_error": False, "result": "Here is a summary."}), "prose"),
        (prints({"is_error": True, "subtype": "success", "result": "Not logged in"}, 1), "Not logged in"),
        (prints({"is_error": True, "subtype": "error_during_execution", "errors": ["Out of turns"]}), "Out of turns"),
        (prints(GOOD, 3), "exit status 3"),
        (prints(GOOD | {"structured_output": {"events": "none"}}), '"events" is missing or not a list'),
        (prints([]), "[]"),
        ("sys.exit(\"error: unknown option '--safe-mode'\")", "unknown option '--safe-mode'"),
        ("sys.stdout.buffer.write(b'\\xff Welcome')", "Welcome"),
        ("os.kill(os.getpid(), 9)", "exit status -9"),
    ],
)
def test_a_failed_child_leaves_the_session_open(home, monkeypatch, chat, body, cause):
    stand_in(home, monkeypatch, body)
    assert_failed(close(chat), chat, cause)


def test_a_client_from_before_safe_mode_is_told_which_release_it_needs(home, monkeypatch, chat):
    stand_in(home, monkeypatch, "sys.exit(\"error: unknown option '--safe-mode'\")")
    assert_failed(close(chat), chat, "needs Claude Code 2.1.169")


def test_a_child_that_hangs_is_ended(home, monkeypatch, chat):
    stand_in(home, monkeypatch, "import time; time.sleep(60)")
    monkeypatch.setattr(programs, "TIMEOUT", 0.2)
    assert_failed(close(chat), chat, "no answer")


def test_a_program_that_cannot_start(home, monkeypatch, chat):
    stand_in(home, monkeypatch, "")
    (home / "bin" / "claude").write_bytes(b"\0")
    assert_failed(close(chat), chat, "`claude -p` failed")


def test_a_program_on_a_relative_path_entry(home, monkeypatch, chat):
    stand_in(home, monkeypatch, prints(GOOD))
    monkeypatch.setenv("PATH", "../bin", prepend=os.pathsep)
    assert close(chat, "--json").json["extractor"] == "claude"


def test_auto_takes_a_key_then_the_client_then_the_rules(home, monkeypatch, model, chat):
    def chosen():
        return kit.run("propose", "--json", cwd=chat.cwd).json["extractor"]

    calls = stand_in(home, monkeypatch, prints(GOOD))
    model.answer(events(POSTGRES))
    assert chosen() == "api"
    monkeypatch.setenv("ANTHROPIC_API_KEY", "")
    assert chosen() == "claude"
    (home / "bin" / "claude").unlink()
    assert chosen() == "rules"
    assert len(model.requests) == len(calls()) == 1


def test_the_option_beats_the_setting_which_beats_auto(home, monkeypatch, model, chat):
    stand_in(home, monkeypatch, prints(GOOD))
    configure('extractor = "rules"')
    assert kit.run("propose", "--json", cwd=chat.cwd).json["extractor"] == "rules"
    assert kit.run("propose", "--json", "--extractor", "claude", cwd=chat.cwd).json["extractor"] == "claude"
    assert model.requests == []


def test_a_rejected_key_does_not_fall_back_to_the_client(home, monkeypatch, model, chat):
    calls = stand_in(home, monkeypatch, prints(GOOD))
    model.answer(error(401, "authentication_error", "invalid x-api-key"))
    assert_failed(close(chat), chat, "401")
    assert calls() == []


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("api", "Set ANTHROPIC_API_KEY"),
        ("claude", "not on PATH"),
        ("codex", "Install Codex"),
        ("gemini", "Install Gemini CLI"),
    ],
)
def test_asking_for_an_extractor_that_is_not_there(chat, name, cause):
    result = close(chat, "--extractor", name)
    assert (result.code, result.out) == (1, "")
    assert cause in result.err
