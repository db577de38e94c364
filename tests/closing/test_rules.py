"""Standing rules, the personal file, and what instruction files already say."""

import json

import pytest

from tests import kit
from tests.kit import Chat, close, event, memory_file, propose

RULE = "Never add a co-author line to commits"


def test_a_rule_is_ticked_only_on_the_users_own_words(shop):
    rule = event(RULE, section="rules")
    assert propose(Chat(shop, RULE), rule)["changes"][0]["selected"]
    (change,) = propose(Chat(shop, "Go on").assistant(RULE), rule)["changes"]
    assert (change["section"], change["selected"]) == ("Rules", False)


def test_for_now_makes_no_rule_even_just_outside_the_quote(shop):
    chat = Chat(shop, "Skip the browser tests for now. We are in a hurry.")
    assert not propose(chat, event("Skip the browser tests", section="rules"))["changes"][0]["selected"]


def test_only_the_user_can_end_a_rule(shop):
    memory_file(shop, f"## Conventions\n\n- {RULE}\n")
    chat = Chat(shop, "Go on").assistant("That rule no longer applies")
    (change,) = propose(chat, {"op": "retire", "target": RULE, "quote": "That rule no longer applies"})["changes"]
    assert not change["selected"]


def test_a_personal_line_is_part_of_every_projects_memory(shop, home):
    memory_file(shop, f"## Decisions\n\n- {RULE}\n")
    proposal = close(Chat(shop, RULE), event(RULE, scope="user"))
    assert proposal["changes"][0]["file"] == kit.context(shop).project().personal_file
    assert proposal["changes"][0]["section"] == "Rules"

    blog = kit.repository(home / "blog")
    assert "already in memory" in propose(Chat(blog, RULE), event(RULE, section="rules"))["dropped"][0]["reason"]
    assert kit.run("why", "co-author", "--json", cwd=blog).json["facts"][0]["state"] == "current"
    assert not memory_file(blog).exists()


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/rules/backend/queue.md"])
def test_an_instruction_file_is_not_repeated_and_not_contradicted_in_silence(shop, name):
    text = "# Guide\n\nPrices are integer cents. The job queue has 4 workers.\n"
    kit.commit(shop, "Add a guide", {name: text})
    said = ("Prices are integer cents", "The job queue has 8 workers")
    proposal = close(Chat(shop, *said), *map(event, said))
    file_name = name.split("/")[-1]
    assert proposal["dropped"][0]["reason"] == f"already in {file_name}"
    assert proposal["changes"][0]["warnings"] == [f"may conflict with {file_name}: The job queue has 4 workers."]
    assert (shop / name).read_text() == text


@pytest.mark.parametrize("written", ["Never run `terraform destroy`", "Never run `terraform destroy` here. Ask Kim."])
@pytest.mark.parametrize("scope", [(), ("--scope", "user")])
def test_a_rule_of_an_instruction_file_can_be_remembered_as_a_guard(home, shop, written, scope):
    kit.commit(shop, "Add a guide", {"AGENTS.md": f"- {written}\n"})
    (home / ".claude").mkdir()
    (home / ".claude" / "CLAUDE.md").write_text(f"- {written}\n")
    call = {"cwd": str(shop), "hook_event_name": "PreToolUse", "tool_name": "Bash"}
    call["tool_input"] = {"command": "terraform destroy"}

    def is_stopped(session):
        return "permissionDecision" in kit.spawn("hook", "tool", stdin=json.dumps(call | {"session_id": session})).out

    assert not is_stopped("one")
    kit.run("remember", "Never run `terraform destroy`", *scope, "--yes", cwd=shop)
    assert is_stopped("two")
