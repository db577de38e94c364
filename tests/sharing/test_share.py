"""`share`: what it writes, what it leaves, and taking it back."""

import itertools
import os

import pytest

from tests import kit
from tests.kit import event
from tests.safety.crashes import killed
from tests.sharing.team import MEMORY, SHARED

DRIVER = "merge.session-close.driver"


def files(teammate):
    found = kit.snapshot(teammate.root) | kit.snapshot(teammate.private.parent)
    return {path: data for path, data in found.items() if ".git" not in path.parts or path.name == "config"}


def test_without_yes_it_only_shows(ana):
    before = files(ana)
    shown = ana.run("share")
    assert "→ project-memory.md: Prices are stored in cents" in shown.out
    assert files(ana) == before


def test_lasting_lines_move_and_status_stays(ana):
    head = ana.git("rev-parse", "HEAD")
    result = ana.run("share", "--yes")
    lasting = MEMORY[MEMORY.index("## Rules") :]
    assert ana.shared.read_text() == f"# Project memory\n\n{lasting}"
    assert [line for line in ana.private.read_text().splitlines() if "- " in line] == ["- Deployed to staging"]
    assert (ana.root / ".session-close.toml").read_text() == f'shared_file = "{SHARED}"\n'
    for file in (SHARED, "docs/project-memory/deploy.md"):
        assert ana.git("check-attr", "merge", file).endswith(": session-close")
    assert "merge-file" in ana.git("config", "--local", DRIVER)
    assert not (ana.root / "AGENTS.md").exists()
    assert ana.git("rev-parse", "HEAD") == head
    assert ana.git("diff", "--cached") == ""
    assert f"git add .session-close.toml .gitattributes {SHARED}" in result.out


def test_undo_restores_every_byte(ana):
    (ana.root / ".gitattributes").write_bytes(b"*.png binary\r\n*.sh eol=lf")
    (ana.root / ".session-close.toml").write_text('[headings]\nbacklog = ["Later"]\n')
    (ana.root / "AGENTS.md").write_text("# Agents\n\n- Be brief\n")
    (ana.private.parent / "MEMORY.md").write_text("- [shop](project_shop.md)\n")
    before = files(ana)
    assert ana.run("apply", ana.run("share", "--json").json["id"], "--all").code == 0
    assert f"- Be brief\n\nRead `{SHARED}`" in (ana.root / "AGENTS.md").read_text()
    assert "Prices" in ana.run("resume").out
    assert ana.run("undo").code == 0
    assert files(ana) == before
    assert not (ana.root / "docs").exists()


def test_undo_keeps_what_git_and_the_user_added_since(ana):
    ana.run("share", "--yes")
    ana.git("remote", "add", "fork", "../fork")
    attributes = ana.root / ".gitattributes"
    attributes.write_text("*.png binary\n" + attributes.read_text())
    assert ana.run("undo").code == 0
    assert attributes.read_text() == "*.png binary\n"
    assert ana.git("remote").split() == ["fork", "origin"]
    assert not ana.tries("config", DRIVER)
    assert ana.private.read_text() == MEMORY


def test_undo_does_not_strand_later_lines_in_the_shared_file(ana):
    shared = ana.run("share", "--yes", "--json").json["id"]
    later = ana.decide("Orders are immutable")["id"]
    assert f"session-close undo {later}" in ana.run("undo", shared).err
    assert [ana.run("undo", write).code for write in (later, shared)] == [0, 0]
    assert ana.git("status", "--porcelain") == ""


def test_an_older_proposal_for_another_file_no_longer_fits(ana):
    older = ana.run("share", "old.md", "--json").json["id"]
    ana.run("share", "--yes")
    assert "shared in another file" in ana.run("apply", older, "--only", "1").err


def test_in_a_worktree_it_writes_there_and_registers_the_clones_driver(ana):
    worktree = ana.home / "feature"
    ana.git("worktree", "add", "-b", "feature", str(worktree))
    with ana.at_home():
        assert kit.run("share", "--yes", cwd=worktree).code == 0
        assert "in cents" in (worktree / SHARED).read_text()
        assert ana.git("status", "--porcelain") == ""
        assert ana.tries("config", DRIVER)
        assert kit.run("undo", cwd=worktree).code == 0
    assert not ana.tries("config", DRIVER)


def test_doctor_says_whether_the_clone_has_the_driver(ana, ben):
    assert "merge driver on" in ana.run("doctor").out
    assert "merge driver off" in ben.run("doctor").out


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_kill_at_any_step_leaves_all_of_it_or_none(ana):
    before = files(ana)
    for step in itertools.count():
        was_killed = killed(lambda: ana.run("share", "--yes"), step, calls=("replace",))
        if ana.run("log", "--json").json["writes"]:
            break
        assert was_killed
        assert files(ana) == before
    assert step > 5
    assert "in cents" in ana.shared.read_text()
    assert "in cents" not in ana.private.read_text()
    assert ana.tries("config", DRIVER)


def test_a_second_run_does_nothing(ana):
    ana.run("share", "--yes")
    before = files(ana)
    assert ana.run("share", "--yes").out.startswith("Already shared in")
    assert files(ana) == before
    assert "already shared" in ana.run("share", "other.md").err


def test_in_a_teammates_clone_it_adds_only_the_driver(ben):
    ben.start_with("# shop\n\n## Gotchas\n\n- My laptop needs the VPN\n")
    result = ben.run("share", "--yes", "--json").json
    assert result["written"]["files"] == [str(ben.root / ".git/config")]
    assert [change["selected"] for change in result["changes"] if change["op"] == "move"] == [False]
    assert ben.git("status", "--porcelain") == ""


def test_private_lines_and_secrets_stay(ana):
    ana.start_with(MEMORY + "- Staging takes password=hunter2hunter2\n")
    ana.close(event("My test database is on port 5544", scope="private"))
    result = ana.run("share", "--yes")
    assert "holds a secret" in result.out
    for text, file in (("5544", ana.never_shared), ("hunter2", ana.private)):
        assert text in file.read_text()
        assert text not in ana.shared.read_text()


def test_topics_and_the_owners_headings_go_along(ana):
    ana.start_with("# shop\n\n## Features\n\n### Planned\n\n- Gift cards\n\n## Vendors\n\n- Stripe bills monthly\n")
    ana.close(event("Releases are signed", topic="deploy"))
    ana.run("share", "--yes")
    assert "(Planned)\n\n- Gift cards\n" in ana.shared.read_text()
    assert "## Vendors\n\n- Stripe bills monthly\n" in ana.shared.read_text()
    assert "- Releases are signed" in (ana.root / "docs/project-memory/deploy.md").read_text()


def test_lines_do_not_move_without_the_setting(ana):
    before = files(ana)
    refused = ana.run("apply", ana.run("share", "--json").json["id"], "--skip", "1")
    assert "it needs change 1" in refused.err
    assert files(ana) == before


def test_a_named_memory_file_becomes_the_teams_and_loses_its_status(home, shop):
    file = shop / "NOTES.md"
    file.write_text(MEMORY)
    kit.close(kit.Chat(shop, "Orders are immutable"), event("Orders are immutable"), options=("--memory-file", file))
    assert kit.run("share", "NOTES.md", "--yes", cwd=shop).code == 0
    kit.close(kit.Chat(shop, "Version 2 is out"), event("Version 2 is out", type="STATUS_CHANGE"))
    assert "Orders are immutable" in file.read_text()
    for text in ("Deployed to staging", "Version 2 is out"):
        assert text in kit.memory_file(shop).read_text()
        assert text not in file.read_text()


def test_a_name_with_spaces_gets_the_driver(ana):
    assert ana.run("share", "team notes.md", "--yes").code == 0
    assert ana.git("check-attr", "merge", "team notes.md").endswith(": session-close")
    assert ana.git("check-attr", "merge", "src/team notes.md").endswith(": unspecified")


@pytest.mark.parametrize("name", ["../out.md", "/out.md", ".git/notes.md", "notes.txt", "a*b.md", 'a"b.md'])
def test_a_bad_name_is_refused(ana, name):
    before = files(ana)
    assert "cannot be the shared file" in ana.run("share", name, "--yes").err
    assert files(ana) == before


def test_outside_git_it_says_so(home):
    (home / "notes").mkdir()
    assert "not a git checkout" in kit.run("share", "--yes", cwd=home / "notes").err


def test_an_emptied_topic_file_goes_with_its_index_line(ana):
    ana.close(event("Releases are signed", topic="deploy"), event("Mail goes through Postmark", topic="mail"))
    folder = ana.private.parent
    mail = folder / "project_shop_mail.md"
    mail.write_text(mail.read_text() + "\n<!-- ask about the relay -->\n")
    before = files(ana)
    assert "project_shop_deploy.md" in (folder / "MEMORY.md").read_text()

    assert ana.run("share", "--yes").code == 0
    assert not (folder / "project_shop_deploy.md").exists()
    assert "project_shop_deploy.md" not in (folder / "MEMORY.md").read_text()
    assert "ask about the relay" in mail.read_text()
    assert mail.name in (folder / "MEMORY.md").read_text()

    assert ana.run("undo").code == 0
    assert files(ana) == before


def test_a_share_is_undone_after_install_has_rewritten_its_driver(ana):
    config = ana.root / ".git" / "config"
    old = config.read_text(), ana.private.read_text()
    ana.run("share", "--yes")
    config.write_text(config.read_text().replace("; attempt /", "; attempt /elsewhere/"))
    assert "/elsewhere/" in config.read_text()
    assert ana.run("undo").code == 0
    assert (config.read_text(), ana.private.read_text()) == old


def test_attributes_that_git_cannot_read_are_named(ana):
    (ana.root / ".gitattributes").write_text("* text=auto\n", "utf-16")
    before = files(ana)
    result = ana.run("share", "--yes")
    assert (result.code, "Save it as UTF-8" in result.err) == (1, True)
    assert files(ana) == before
