"""Private is a place: whatever happens to a private line, it stays out of the repository."""

import json

import pytest

from tests import kit
from tests.kit import Chat, close, event, git, memory_file, run

SECRET = "The Oslo office closes in June"
PLAIN = "Invoices are numbered by year"


def private_file(shop):
    return memory_file(shop).with_name("project_shop_private.md")


def published(shop):
    run("share", "--yes", cwd=shop)
    return "".join(path.read_text() for path in (shop / "docs").rglob("*.md"))


def test_a_private_line_has_a_file_of_its_own_that_outlasts_a_hand_edit_and_forget(shop):
    chat = Chat(shop, SECRET, PLAIN)
    close(chat, event(SECRET, scope="private", topic="offices"), event(PLAIN))
    private_file(shop).write_text(private_file(shop).read_text().replace(SECRET, "Bergen shuts too"))
    run("forget", "--session", chat.id, "--yes")
    assert published(shop) == f"# Project memory\n\n## Decisions\n\n- {PLAIN}\n"
    assert "- Bergen shuts too\n" in run("resume", cwd=shop).out
    assert private_file(shop).name in memory_file(shop).with_name("MEMORY.md").read_text()


@pytest.mark.parametrize(
    "given",
    [
        event(SECRET, scope="private"),
        event(SECRET, topic="private"),
        event("The Oslo office closes in May", SECRET, op="revise", target=SECRET, scope="private"),
        {"op": "move", "target": SECRET, "scope": "private"},
        {"op": "merge", "targets": [PLAIN, SECRET], "claim": f"{PLAIN}; {SECRET}", "scope": "private"},
    ],
)
def test_a_line_that_is_called_private_later_moves_there(shop, given):
    memory_file(shop, f"## Decisions\n- {PLAIN}\n- {SECRET}\n")
    close(Chat(shop, SECRET), given)
    assert "Oslo" in private_file(shop).read_text()
    assert "Oslo" not in published(shop) + memory_file(shop).read_text()


@pytest.mark.parametrize(
    "given",
    [
        event("The Oslo office closes in May", SECRET, op="revise", target=SECRET),
        {"op": "move", "target": SECRET, "section": "gotchas", "topic": "offices"},
        {"op": "merge", "targets": [PLAIN, SECRET], "claim": f"{PLAIN}; {SECRET}"},
    ],
)
def test_no_event_takes_a_line_out_of_the_private_file(shop, given):
    memory_file(shop, f"## Decisions\n- {PLAIN}\n")
    private_file(shop).write_text(f"## Decisions\n- {SECRET}\n")
    close(Chat(shop, SECRET), given)
    assert "Oslo" in private_file(shop).read_text()
    assert "Oslo" not in published(shop)


def test_private_words_about_the_teams_lines_stay_out_of_their_file(shop):
    to_do = "Find a new landlord"
    memory_file(shop, f"## Backlog\n- [ ] {to_do}\n\n## Decisions\n- {PLAIN}\n- Rent is paid monthly\n")
    published(shop)
    merge = {"op": "merge", "targets": [PLAIN, "Rent is paid monthly"], "claim": SECRET, "scope": "private"}
    proposal = close(Chat(shop, SECRET), event(SECRET, op="complete", target=to_do, scope="private"), merge)
    assert f"- [x] {to_do}\n" in published(shop)
    assert "Oslo" not in published(shop)
    assert SECRET in private_file(shop).read_text()
    assert "cannot be merged into a private one" in proposal["dropped"][0]["reason"]


def test_a_private_line_is_refused_where_the_users_own_settings_put_the_folder_in_git(shop, home):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps({"autoMemoryDirectory": "~/shop/notes"}))
    assert ".gitignore" in run("remember", "--yes", "--scope", "private", SECRET, cwd=shop).out
    assert git(shop, "status", "--porcelain") == ""
    kit.commit(shop, "Ignore", {".gitignore": "*_private.md\n"})
    run("remember", "--yes", "--scope", "private", SECRET, cwd=shop)
    assert SECRET in (shop / "notes/project_shop_private.md").read_text()


def test_a_copy_of_a_private_line_in_the_memory_file_is_not_shared(shop):
    memory_file(shop, f"## Decisions\n- {SECRET}\n- {PLAIN}\n")
    private_file(shop).write_text(f"## Decisions\n- {SECRET}\n")
    assert published(shop) == f"# Project memory\n\n## Decisions\n\n- {PLAIN}\n"


def test_a_note_with_a_secret_in_its_name_is_not_shared(shop):
    token = "glpat-" + "k3j9x" * 4
    memory_file(shop, f"## Decisions\n- {PLAIN}\n").with_name(f"{token}.md").write_text("- Rotate it in March\n")
    assert token not in published(shop)
    assert [path.name for path in (shop / "docs").rglob("*.md")] == ["project-memory.md"]


def test_forget_leaves_a_first_share_ticked_although_status_has_a_private_line(shop):
    status = event("Staging runs v2.4", type="STATUS_CHANGE", scope="private")
    close(Chat(shop, status["claim"], PLAIN), status, event(PLAIN))
    run("forget", "--text", "nowhere at all", "--yes")
    assert PLAIN in published(shop)
