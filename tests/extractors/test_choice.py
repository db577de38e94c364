"""The table of extractors, and which one `auto` takes."""

import sys

import pytest

from session_close.base.config import EXTRACTORS
from session_close.close.extractors import table
from tests import kit
from tests.extractors.outcomes import configure, stand_in

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script with a #! line")


@pytest.mark.parametrize(
    ("agent", "installed", "chosen"),
    [
        ("codex", "claude codex gemini", "codex"),
        ("gemini-cli", "claude codex gemini", "gemini"),
        ("claude-code", "claude codex gemini", "claude"),
        ("opencode", "claude codex gemini", "claude"),
        ("codex", "claude gemini", "claude"),
        ("codex", "gemini", "rules"),
        ("claude-code", "codex gemini", "rules"),
        ("", "codex gemini", "rules"),
    ],
)
def test_auto_gives_a_session_to_no_other_agent_than_its_own_or_claude(home, monkeypatch, agent, installed, chosen):
    for program in installed.split():
        stand_in(home, monkeypatch, "", program)
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1/v1")
    assert table.choose("auto", agent).name == chosen
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-key")
    assert table.choose("auto", agent).name == "api"


@pytest.mark.parametrize("command", ["close", "doctor", "sessions"])
def test_a_wrong_name_in_the_settings_is_an_error_that_lists_the_right_ones(chat, command):
    configure('extractor = "ollama"')
    result = kit.run(command, cwd=chat.cwd)
    assert result.code == 1
    assert "config.toml: extractor = 'ollama' is not allowed" in result.err
    assert all(name in result.err for name in EXTRACTORS)


def test_doctor_says_which_sessions_go_to_their_own_agent(home, monkeypatch, shop):
    stand_in(home, monkeypatch, "", "gemini")
    assert "rules; gemini for gemini-cli sessions\n" in kit.run("doctor", cwd=shop).out
    configure('extractor = "rules"')
    assert kit.run("doctor", "--json", cwd=shop).json["extractor_by_agent"] == {}


def test_help_lists_every_extractor():
    assert "|".join(EXTRACTORS) in kit.run("close", "--help").out
