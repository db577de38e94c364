"""A memory folder that the host wrote before we came: every line can be corrected, merged, retired and shared."""

import json

import pytest

from tests import kit
from tests.kit import Chat, event

LINK = "[Mail](project_mail.md) — mail goes through Postmark"
MAIL = "Mail goes through Postmark, with 3 retries."
TESTS = "Tests use a real database, never a mock."
PORT = "The dev server listens on port 4000"
FILES = {
    "MEMORY.md": f"# Memory\n\n## Setup\n- {PORT}\n\n## Files\n- {LINK}\n"
    "- [Ports](reference_ports.md)\n- [Tests](testing.md) — no mocks\n"
    "- [[user_role]] has their job\n\n## User\n- Works at night\n",
    "project_mail.md": "---\nname:  Mail # odd\ndescription: How mail is sent\ntype: project\n---\n\n"
    "Mail goes through Postmark,\nwith 3 retries.\n\n**Why:** SES bounced.\n**How to apply:** Call `send()`.\n",
    "testing.md": f"---\nmetadata:\n  type: feedback\n---\n\n{TESTS}\n\n**Why:** a mock hid a bug.\n",
    "user_role.md": "Runs the shop alone.\n",
    "reference_ports.md": "---\ntype: reference\n---\n- The dev server is on port 4000\n- Grafana is on port 3000\n",
    "project_status.md": "---\ntype: project\n---\nHalfway through the checkout.\n",
}
FROM_README = {"file": "README.md", "quote": "A small web shop"}


@pytest.fixture
def folder(shop):
    folder = kit.memory_file(shop).parent
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in FILES.items():
        (folder / name).write_text(text, "utf-8")
    return folder


def texts(folder):
    return {path.name: path.read_text("utf-8") for path in folder.glob("*.md")}


def edited(name, old, new):
    return FILES | {name: FILES[name].replace(old, new)}


def audit(shop, *events):
    return kit.run("tidy", "--events", "-", "--json", stdin=json.dumps(events), cwd=shop).json


@pytest.mark.parametrize(
    ("name", "target", "old", "claim"),
    [
        ("MEMORY.md", PORT, PORT, "The dev server listens on port 4100"),
        ("MEMORY.md", LINK, "mail goes through Postmark", "mail goes through Resend"),
        ("project_mail.md", MAIL, "Mail goes through Postmark,\nwith 3 retries.", "Mail goes through Resend."),
        ("testing.md", TESTS, TESTS, "Tests use SQLite in memory."),
    ],
)
def test_a_close_revises_a_line_where_it_stands(shop, folder, name, target, old, claim):
    kit.close(Chat(shop, claim), event(claim, op="revise", target=target))
    assert texts(folder) == edited(name, old, claim)


def test_a_note_replaces_the_line_and_not_its_summary_in_the_index(shop, folder):
    chat = Chat(shop).user("We send mail through Resend now")
    note = '(decision): Mail goes through Resend (replaces "Mail goes through Postmark") — "mail through Resend now"'
    chat.assistant(f"Note to memory {note}")
    kit.close(chat)
    assert texts(folder) == edited("project_mail.md", "Postmark,\nwith 3 retries.", "Resend")


def test_remember_offers_to_remove_the_line_that_it_contradicts(shop, folder):
    changes = kit.run("remember", "Grafana is on port 3100", "--section", "gotchas", "--json", cwd=shop).json["changes"]
    assert [change["before"] for change in changes if change["op"] == "retire"] == ["Grafana is on port 3000"]


def test_a_file_goes_with_its_last_line_and_undo_brings_it_back(shop, folder):
    kit.run("apply", audit(shop, {"op": "retire", "target": MAIL, **FROM_README})["id"], cwd=shop)
    expected = edited("MEMORY.md", f"- {LINK}\n", "")
    del expected["project_mail.md"]
    assert texts(folder) == expected
    kit.run("undo", cwd=shop)
    assert texts(folder) == FILES


def test_an_emptied_file_stays_while_the_index_names_it_in_another_form(shop, folder):
    said = "I no longer run the shop alone"
    kit.close(Chat(shop, said), event(said, op="retire", target="Runs the shop alone."))
    assert texts(folder) == FILES | {"user_role.md": ""}


@pytest.mark.parametrize("target", [TESTS, "Runs the shop alone.", "[Tests](testing.md) — no mocks", "Works at night"])
def test_a_note_on_the_user_needs_their_words(shop, folder, target):
    proposal = audit(shop, {"op": "retire", "target": target, **FROM_README})
    assert "the user's own words" in proposal["dropped"][0]["reason"]
    chat = Chat(shop, "Go on").assistant("That note is out of date")
    changes = kit.stated(kit.propose(chat, event("That note is out of date", op="retire", target=target)))
    assert {change["selected"] for change in changes} == {False}


def test_the_audit_merges_across_files(shop, folder):
    merge = {"op": "merge", "targets": [PORT, "The dev server is on port 4000"], "claim": PORT}
    kit.run("apply", audit(shop, merge)["id"], cwd=shop)
    assert texts(folder) == edited("reference_ports.md", "- The dev server is on port 4000\n", "")


def test_the_hosts_rule_is_a_guard_only_once_the_user_makes_it_one(shop, folder):
    rule = "Never run `git push`"
    (folder / "project_git.md").write_text(f"## Rules\n- {rule}\n")
    assert not kit.is_guarded("git push", shop)
    moves = audit(shop, {"op": "move", "target": rule, "section": "rules"})["changes"]
    assert [change["selected"] for change in moves if change["op"] == "move"] == [False]
    kit.run("remember", rule, "--yes", cwd=shop)
    assert kit.is_guarded("git push", shop)


def test_share_takes_what_lasts_and_leaves_the_notes_on_the_user(shop, folder):
    kit.commit(shop, "Instruct", {"CLAUDE.md": "Be brief.\n"})
    changes = kit.run("share", "--yes", "--json", cwd=shop).json["changes"]
    unticked = [change["before"] or change["file"] for change in changes if not change["selected"]]
    notes = ["Works at night", TESTS, "**Why:** a mock hid a bug.", "Runs the shop alone."]
    assert unticked == [str(shop / "CLAUDE.md"), *notes]

    assert (shop / "docs/project-memory.md").read_text() == f"# Project memory\n\n## Setup\n\n- {PORT}\n"
    topics = texts(shop / "docs/project-memory")
    assert sorted(topics) == ["mail.md", "reference_ports.md"]
    assert "How mail is sent" in topics["mail.md"]
    assert f"- {MAIL}\n- **Why:** SES bounced.\n" in topics["mail.md"]
    assert sorted(texts(folder)) == ["MEMORY.md", "project_status.md", "testing.md", "user_role.md"]
    assert "project_mail.md" not in texts(folder)["MEMORY.md"]

    kit.run("undo", cwd=shop)
    assert texts(folder) == FILES
