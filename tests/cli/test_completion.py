"""What Tab offers, through click's protocol and in each real shell that is installed."""

import os
import shutil
import sysconfig
import tempfile
from pathlib import Path

import pytest

from session_close.base import config
from session_close.store.sessions import Ticket
from tests import kit
from tests.e2e.terminal import Terminal

FACT = "Orders are stored in Postgres"


def offers(line):
    """What a real process offers at the end of this line."""
    words = f"session-close {line}"
    asked = {"_SESSION_CLOSE_COMPLETE": "bash_complete", "COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    result = kit.spawn(**asked)
    assert (result.code, result.err) == (0, "")
    return [line.removeprefix("plain,") for line in result.out.splitlines() if line]


def test_commands_options_projects_and_ids_are_offered_and_nothing_is_written(shop, home):
    written = kit.close(kit.Chat(shop, FACT), kit.event(FACT))["id"]
    chat = kit.Chat(shop, "Prices are stored in cents")
    waiting = kit.propose(chat, kit.event("Prices are stored in cents"))["id"]
    ended = kit.Chat(shop, "Add coupons")
    kit.context().store.sessions.leave_ticket(Ticket("claude-code", ended.id, str(ended.path), str(shop)))
    before = kit.snapshot(home)

    assert offers("sho") == ["show", "shop"]
    assert offers("--tr") == ["--transcript"]
    assert offers("log ") == offers("search x --project S") == ["shop"]
    assert offers("review ") == offers("apply --json ") == [waiting]
    assert offers("undo ") == [written]
    assert offers("shop --session ") == [chat.id]
    assert offers("propose --extractor ru") == ["rules"]
    assert offers("install --agent cod") == ["codex"]
    assert offers("resume ../") == ["dir,../"]
    assert offers("close --events ev") == ["file,ev"]
    assert kit.snapshot(home) == before


def test_completing_makes_no_store():
    assert offers("review ") == []
    assert not config.default_home().exists()


def test_a_broken_store_offers_the_commands_and_no_error():
    config.default_home().mkdir(parents=True)
    (config.default_home() / "config.toml").write_text("not toml [", "utf-8")
    assert offers("doc") == ["doctor"]
    assert offers("review ") == []
    assert offers("apply --only x --nope 'open") == []


# Any bash, made to refuse what 3.2 lacks.
AS_OLD_BASH = 'enable -n compopt; complete() { [[ $* != *nosort* ]] && builtin complete "$@"; }; '
SET_UP = {
    "bash 3.2": ("bash --norc", f'{AS_OLD_BASH}eval "$(session-close completion bash)"'),
    "bash": ("bash --norc", 'eval "$(session-close completion bash)"'),
    "zsh": ("zsh -f", 'autoload -U compinit; compinit -u -D; eval "$(session-close completion zsh)"'),
    "fish": ("fish --no-config", "session-close completion fish | source"),
}


@pytest.mark.parametrize("shell", SET_UP)
def test_tab_in_a_real_shell(shell, home, monkeypatch):
    start, set_up = SET_UP[shell]
    if not (shutil.which(start.split()[0]) and shutil.which("tmux")):
        pytest.skip(f"{shell} or tmux is not installed")
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("SHELL", "/bin/sh")
    project = kit.repository(home / "web shop;x")
    waiting = kit.propose(kit.Chat(project, FACT), kit.event(FACT))["id"]
    (home / "notes-of-today.json").touch()

    with tempfile.TemporaryDirectory() as sockets:
        terminal = Terminal(Path(sockets, "socket"), home)
        try:
            terminal.type(start)
            terminal.type(f"{set_up}; echo set''up")
            terminal.wait_for("setup")
            terminal.press("session-close rev", "Tab")
            terminal.wait_for("session-close review")
            terminal.press("Tab")
            terminal.wait_for(f"session-close review {waiting}")
            terminal.press("C-u", "session-close propose --events notes-", "Tab")
            terminal.wait_for("--events notes-of-today.json")
            terminal.press("C-u", "session-close log we", "Tab", "Enter")
            screen = terminal.wait_for("Nothing has been written yet")
            assert "not found" not in screen
        finally:
            terminal.tmux("kill-server")
