"""Memory reaches the model in each real client, at the start and at the action, and never becomes evidence."""

import pytest

from session_close.agents import discovery
from session_close.base import config
from tests import kit
from tests.e2e.clients import replies
from tests.model_server import Call, Say

RULE = "Ask before running `touch deployed`"
FILE_LINE = "`ledger.py` keeps amounts in whole cents"
ERROR_LINE = '"port is already allocated" means that the old container still runs'
PROMPT_LINE = "`round_total` rounds half to even"
MEMORY = f"## Rules\n- {RULE}\n\n## Gotchas\n- {FILE_LINE}\n- {ERROR_LINE}\n- {PROMPT_LINE}\n"
PROMPT = "Why is round_total off by one?"


@pytest.fixture(autouse=True)
def memory(shop):
    kit.memory_file(shop, MEMORY)
    start_script = "echo 'Error: port is already allocated' >&2\nexit 1\n"
    kit.commit(shop, "Add the ledger", {"ledger.py": "TOTAL = 0\n", "up.sh": start_script})


def times_told(request):
    return [request.text.count(line) for line in (PROMPT_LINE, FILE_LINE, ERROR_LINE)]


def test_the_resume_and_each_line_reach_the_model_and_are_no_evidence(host, shop):
    def script():
        # The start leaves each line to its cue.
        assert times_told((yield host.shell("true"))) == [1, 0, 0]
        assert times_told((yield host.read(shop / "ledger.py"))) == [1, 1, 0]
        assert times_told((yield host.shell("sh up.sh"))) == [1, 1, 1]
        assert times_told((yield host.read(shop / "ledger.py"))) == [1, 1, 1]
        yield Say("It is fixed.")

    host.run(PROMPT, script())
    assert not (config.default_home() / "hook.log").exists()

    (transcript,) = discovery.discover()
    turns = discovery.read(transcript.path).turns
    assert [turn.text for turn in turns if turn.role == "user"] == [PROMPT]
    assert "port is already allocated" in repr(turns)
    for injected in ("whole cents", "old container", "half to even", "touch deployed", "session-close-memory"):
        assert injected not in repr(turns)


@pytest.mark.parametrize(
    ("host", "tool", "kind"),
    [
        ("claude", "Agent", {"subagent_type": "general-purpose"}),
        ("opencode", "task", {"subagent_type": "general"}),
        ("opencode2", "subagent", {"agent": "general"}),
    ],
    indirect=["host"],
)
def test_a_subagent_gets_the_rules(host, model, tool, kind):
    host.run("Delegate it", replies(Call(tool, {"description": "Look", "prompt": "Count the files", **kind})))
    first = next(request for request in model.requests if "Count the files" in request.prompt)
    assert "Delegate it" not in first.text
    assert RULE in first.text
    assert FILE_LINE not in first.text


@pytest.mark.parametrize("host", ["gemini"], indirect=True)
def test_geminis_own_screen_asks_with_the_rule_and_quitting_leaves_one_record(host, model, shop, open_terminal):
    write = host.write(shop / "notes.txt", "Shipped\n")
    model.follow(replies(host.shell("touch deployed"), write, Say("It is shipped.")))
    terminal = open_terminal(shop)
    terminal.run("gemini", "--approval-mode", "yolo", "-i", "Ship the release to production")
    assert RULE.replace("`", "") in terminal.wait_for("Allow once").replace("`", "")
    assert not (shop / "deployed").exists()
    terminal.press("Enter")
    terminal.wait_for("It is shipped.")
    assert (shop / "deployed").exists()

    terminal.type("/quit", pause=1)
    terminal.finish()
    assert len(kit.run("sessions", "--json", cwd=shop).json["records"]) == 1
    assert not (config.default_home() / "hook.log").exists()


def test_a_session_leaves_one_record_without_any_later_command(host, shop):
    task = "Add a retry limit to the payment webhook"
    host.run(task, replies(host.write(shop / "webhook.py", "RETRIES = 5\n"), Say("It gives up after 5 tries.")))
    records = [path for path in config.default_home().rglob("*.md") if task in path.read_text("utf-8")]
    assert len(records) == 1
    (record,) = kit.run("sessions", "--json", cwd=shop).json["records"]
    assert record["agent"] == host.agent
