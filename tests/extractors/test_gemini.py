"""What the `gemini` extractor lends to its throwaway home, seen by a stand-in program."""

import json
import sys
from pathlib import Path

import pytest

from tests.extractors.outcomes import POSTGRES, assert_failed, close, prints, stand_in

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the stand-in is a script with a #! line")

ANSWER = prints({"response": json.dumps({"events": [POSTGRES]})})


def test_the_login_is_lent_and_survives_the_throwaway_home(home, monkeypatch, chat):
    seen = home / "seen"
    copy_home = f"import shutil; shutil.copytree(os.environ['GEMINI_CLI_HOME'] + '/.gemini', {str(seen)!r})"
    calls = stand_in(home, monkeypatch, f"{copy_home}; {ANSWER}", "gemini")
    theirs = home / "elsewhere" / ".gemini"
    theirs.mkdir(parents=True)
    monkeypatch.setenv("GEMINI_CLI_HOME", str(theirs.parent))
    (theirs / "oauth_creds.json").write_text("a login", "utf-8")
    auth = {"selectedType": "oauth-personal", "note": "https://example.com/*"}
    settings = {"security": {"auth": auth}, "model": {"name": "auto"}, "mcpServers": {"notes": {}}}
    (theirs / "settings.json").write_text(f"/* Mine */ {json.dumps(settings)} // the end", "utf-8")

    assert close(chat, "--extractor", "gemini").code == 0
    (call,) = calls()
    lent = json.loads((seen / "settings.json").read_text("utf-8"))
    assert (lent["security"], "mcpServers" in lent) == ({"auth": auth}, False)
    assert (seen / "oauth_creds.json").read_text("utf-8") == (theirs / "oauth_creds.json").read_text("utf-8")
    assert "flash" in call["arguments"]
    assert not Path(call["env"]["GEMINI_CLI_HOME"]).exists()


def test_damaged_settings_are_named(home, monkeypatch, chat):
    calls = stand_in(home, monkeypatch, ANSWER, "gemini")
    (home / ".gemini").mkdir()
    (home / ".gemini/settings.json").write_text("{", "utf-8")
    assert_failed(close(chat, "--extractor", "gemini"), chat, "settings.json is not valid JSON")
    assert calls() == []
