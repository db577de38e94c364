import os
import sys

import pytest

from session_close.agents import claude_paths, discovery
from session_close.agents.known import agent_named
from session_close.hook.hosts import Call
from tests.transcripts.builders import claude, samples, save, user


def test_an_agent_goes_by_its_name_or_its_programs():
    assert agent_named("Claude") is agent_named("claude-code")
    assert agent_named("emacs") is None


def test_a_payload_is_understood_whichever_agent_ran_the_hook():
    for name in ("claude-code", "copilot-cli", "unheard-of"):
        call = Call("start", name, {"sessionId": "s", "cwd": "/a", "prompt": 3})
        assert (call.session, call.transcript, call.cwd, call.prompt) == ("s", "", "/a", "")


def test_a_reply_has_the_agents_shape():
    def reply(name):
        call = Call("start", name, {})
        return call.host.context(call, "Hi")

    nested = {"hookSpecificOutput": {"hookEventName": "SessionStart", "additionalContext": "Hi"}}
    assert reply("gemini-cli") == reply("unheard-of") == nested
    assert reply("copilot-cli") == {"additionalContext": "Hi"}


def test_of_two_ids_the_calling_session_is_the_one_written_last(monkeypatch):
    os.utime(save(".claude/projects/-srv-shop/s-1.jsonl", samples()["claude-code"]), (5, 5))
    save(".codex/sessions/2026/04/13/rollout-2026-04-13T10-00-00-c-1.jsonl", samples()["codex"])
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "s-1")
    monkeypatch.setenv("CODEX_THREAD_ID", "c-1")
    assert discovery.calling_session() == "c-1"


@pytest.mark.parametrize(("platform", "name"), [("darwin", "-srv-caf-"), ("linux", "-srv-cafe-")])
def test_only_macos_joins_an_accent_to_its_letter(monkeypatch, platform, name):
    monkeypatch.setattr(sys, "platform", platform)
    assert claude_paths.encode("/srv/cafe\u0301") == name


def test_on_macos_a_session_is_found_under_either_spelling_of_its_folder(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    save(".claude/projects/-srv-caf-/s-1.jsonl", claude(user("Hi"), cwd="/srv/caf\u00e9"))
    assert [found.id for found in discovery.discover(under=["/srv/cafe\u0301"])] == ["s-1"]
