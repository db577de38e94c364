"""Spaces and signs in code are part of a fact, and so is the definition of its link."""

import time

import pytest

from tests import kit

INDENT = 'The formatter needs `indent = "    "` in its settings'


def test_spaces_in_code_are_written_told_and_moved_as_they_were_said(shop):
    file = kit.memory_file(shop, "## Decisions\n")
    kit.close(kit.Chat(shop, INDENT), kit.event(INDENT.replace(" needs", "   needs")))
    assert f"- {INDENT}\n" in file.read_text()
    assert INDENT in kit.run("resume", cwd=shop).out
    kit.run("share", "--yes", cwd=shop)
    assert f"- {INDENT}\n" in (shop / "docs" / "project-memory.md").read_text()


def test_a_secret_in_widely_spaced_code_is_not_told(shop):
    kit.memory_file(shop, "## Gotchas\n- Staging needs `DB_PASSWORD      =      x7Kq92LmPw4z` to start\n")
    told = kit.run("resume", cwd=shop).out
    assert "Staging needs" in told
    assert "x7Kq92LmPw4z" not in told


@pytest.mark.parametrize("commands", [("git add .", "git add *"), ("git branch -D", "git branch -d")])
def test_rules_that_differ_by_a_sign_in_code_are_two(shop, commands):
    old, new = (f"Never run `{command}`" for command in commands)
    file = kit.memory_file(shop, f"## Rules\n- {old}\n")
    for again in (f"**{old}**.", old.replace("`", "")):
        assert "already in memory" in kit.run("remember", again, "--yes", cwd=shop).out
    kit.run("remember", new, "--yes", cwd=shop)
    assert file.read_text() == f"## Rules\n- {old}\n- {new}\n"
    assert not any(change["selected"] for change in kit.run("tidy", "--json", cwd=shop).json["changes"])
    said = f"Drop the rule: {new}"
    kit.close(kit.Chat(shop, said, at=time.time() + 1), kit.event(said, op="retire", target=new))
    assert file.read_text() == f"## Rules\n- {old}\n"
    for _ in range(2):
        kit.run("undo", cwd=shop)
    assert file.read_text() == f"## Rules\n- {old}\n"


def test_a_rule_that_differs_by_a_names_case_is_not_said_to_be_there(shop):
    commands = ("make Clean", "make clean")
    old, new = (f"Never run `{command}`" for command in commands)
    kit.memory_file(shop, f"## Rules\n- {old}\n")
    assert "already in memory" in kit.run("remember", old.lower()[:10] + old[10:], "--yes", cwd=shop).out
    said = " ".join(kit.run("remember", new, "--yes", cwd=shop).out.split())
    assert f"name both in one: {old}" in said
    assert "already in memory" not in said
    kit.run("remember", f"{old} or `{commands[1]}`", "--yes", cwd=shop)
    assert kit.is_guarded(commands[1], shop)


@pytest.mark.parametrize(("use", "name"), [("[the guide][Tax]", "tax"), ("[tax]", "tax"), ("the guide[^1]", "^1")])
def test_a_line_is_not_parted_from_the_definition_of_its_link(shop, use, name):
    staying = f"- Rates follow {use}\n\n[{name}]: https://example.com/tax\n"
    file = kit.memory_file(shop, f"## Decisions\n- See [tax](https://example.com/vat) and `rates[0]`\n{staying}")
    kit.run("share", "--yes", cwd=shop)
    assert file.read_text() == f"## Decisions\n{staying}"
