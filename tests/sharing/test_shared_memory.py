"""Closing, resuming and tracing in a project that is shared."""

import time
from unittest import mock

import pytest

from session_close.git import snapshots
from session_close.memory import reading
from tests import kit
from tests.kit import Chat, event
from tests.sharing.team import SHARED, Teammate


def test_lasting_lines_are_shared_and_the_rest_is_private(ben):
    (ben.root / "draft.py").write_text("")
    proposal = ben.close(
        event("Orders are immutable", "between us, let's keep orders immutable"),
        event("My database is on port 5544", type="DISCOVERY", scope="private"),
        event("Version 2 is in review", type="STATUS_CHANGE"),
        event("Current branch: main", type="DISCOVERY"),
    )
    assert [change["after"] for change in kit.stated(proposal) if change["shared"]] == ["Orders are immutable"]
    assert ben.git("diff", "--unified=0").endswith("\n+- Orders are immutable")
    assert ben.git("diff", "--numstat") == f"1\t0\t{SHARED}"
    assert "5544" in ben.never_shared.read_text()
    for text in ("Version 2", "draft.py"):
        assert text in ben.private.read_text()


def test_the_numbered_diff_says_which_file_is_which(ben):
    proposal = ben.propose(event("Orders are immutable"), event("Version 2 is in review", type="STATUS_CHANGE"))
    text = ben.run("review", proposal["id"]).out
    assert f"{ben.shared} (shared)" in text
    assert f"{ben.private} (private)" in text


def test_a_private_revision_leaves_the_teams_line(ben):
    ben.close(
        event("Prices are stored in euros here", op="revise", target="Prices are stored in cents", scope="private")
    )
    assert ben.git("status", "--porcelain") == ""
    assert "euros" in ben.never_shared.read_text()


def test_lines_go_to_the_worktree_that_was_worked_in(ben):
    worktree = ben.home / "feature"
    ben.git("worktree", "add", "-b", "feature", str(worktree))
    with ben.at_home():
        kit.close(Chat(worktree, "Orders are immutable", branch="feature"), event("Orders are immutable"))
        assert "immutable" in kit.run("resume", cwd=worktree).out
    assert "immutable" in (worktree / SHARED).read_text()
    assert "immutable" not in ben.shared.read_text() + ben.run("resume").out


@pytest.mark.parametrize(("ignored", "has_branch"), [("", False), ("NOTES.md", True)])
def test_a_named_file_gets_branch_lines_only_if_git_ignores_it(shop, ignored, has_branch):
    (shop / ".gitignore").write_text(ignored)
    status = event("Version 2 is in review", type="STATUS_CHANGE")
    private = event("My database is on port 5544", scope="private")
    kit.close(Chat(shop, status["claim"], private["claim"]), status, private, options=("--memory-file", "NOTES.md"))
    text = (shop / "NOTES.md").read_text()
    assert "Version 2" in text
    assert ("Uncommitted" in text) == has_branch
    assert "5544" not in text
    assert "5544" in kit.run("resume", cwd=shop).out


def test_the_shared_file_keeps_its_budget_through_topics(ben):
    with (ben.root / ".session-close.toml").open("a") as file:
        file.write("memory_lines = 20\n")
    ben.decide("Orders are immutable")
    assert len(ben.shared.read_text().splitlines()) <= 20
    assert list((ben.root / "docs/project-memory").glob("*.md"))
    assert not ben.private.exists()
    resume = ben.run("resume").out
    for text in ("immutable", "in cents", "after 30 days", "retries twice"):
        assert text in resume


def test_a_fresh_clone_resumes_recalls_and_searches(ben):
    resume = ben.run("resume").out
    assert "- Team rule: Never run `make reset`" in resume
    assert "A team rule comes from the repository" in resume
    assert "staging" not in resume
    assert "retries twice" in ben.run("recall", "--file", "payments.py").out
    assert "in cents" in ben.run("search", "prices").out


def test_the_brief_lists_all_of_the_shared_file(ben):
    lines = [f"- Region {number} has a warehouse that ships on weekdays only\n" for number in range(40)]
    ben.edit("## Gotchas\n\n", "## Gotchas\n\n" + "".join(lines))
    with ben.at_home():
        Chat(ben.root, "Hello")
    brief = ben.run("brief").out
    assert brief.count("has a warehouse") == 40
    assert f"Shared with the team: {ben.shared}" in brief


def test_a_pull_shows_in_the_next_resume(ana, ben):
    ben.run("resume")
    ana.close(event("Releases are signed", topic="deploy"))
    ana.publish()
    ben.git("pull")
    assert "Releases are signed" in ben.run("resume").out


def test_why_and_ages_come_from_git(ben):
    commit = ben.git("rev-parse", "HEAD")
    assert f"committed by Ana in {commit[:8]}" in ben.run("why", "cents").out
    [fact] = ben.run("why", "cents", "--json").json["facts"]
    assert (fact["state"], fact["committed"]["commit"]) == ("current", commit)
    assert {item["age_days"] for item in ben.run("brief", "--json").json["projects"][0]["items"]} == {40}


def test_git_is_asked_once_for_authors_and_never_by_a_resume(ben):
    with mock.patch.object(reading, "blame", wraps=snapshots.blame) as blame:
        ben.run("resume")
        ben.run("recall", "--file", "payments.py")
        assert blame.call_count == 0
        ben.run("why", "cents")
        ben.run("why", "cents")
        assert blame.call_count == 1


def test_a_shallow_clone_blames_nobody_for_older_lines(ben, remote):
    ben.decide("Orders are immutable")
    ben.publish()
    assert "Ben" not in Teammate("Cy", remote, "--depth", "1").run("why", "cents").out


def test_rival_decisions_are_raised_until_they_are_settled(ana, ben):
    ana.decide("The job queue has 12 workers")
    ana.publish(at=time.time() - 2 * kit.DAY)
    ben.edit("- Carts", "- The job queue has 16 workers\n- Carts")
    ben.commit(at=time.time() - kit.DAY)
    ben.git("pull", "--rebase")

    [warning] = ben.propose(event("Prices are stored in cents"))["warnings"]
    assert all(word in warning for word in ("12 workers", "Ana", "16 workers", "Ben"))
    proposal = ben.decide("Orders are immutable")
    offers = [(change["op"], change["selected"]) for change in proposal["changes"] if change["origin"] == "cleanup"]
    assert offers.count(("retire", False)) >= 2
    assert ben.propose(event("Invoices are PDFs"))["warnings"] == []


@pytest.mark.parametrize(
    "setting", ["../outside/notes.md", "{outside}/notes.md", ".git/notes.md", "out/notes.md", "link.md"]
)
def test_a_cloned_setting_or_link_sends_no_write_outside(ben, setting):
    outside = ben.home / "outside"
    outside.mkdir()
    (outside / "notes.md").write_text("- Not for the repository\n")
    (ben.root / "out").symlink_to(outside)
    (ben.root / "link.md").symlink_to(outside / "notes.md")
    (ben.root / ".session-close.toml").write_text(f"shared_file = '{setting.format(outside=outside)}'")
    ben.commit()
    proposal = ben.decide("Orders are immutable")
    assert "shared_file is ignored" in proposal["warnings"][0]
    assert kit.snapshot(outside) == {outside / "notes.md": b"- Not for the repository\n"}
    assert "immutable" in ben.private.read_text()
    assert "Not for the repository" not in ben.run("resume").out


def test_a_linked_topic_folder_takes_no_write(ben):
    outside = ben.home / "outside"
    outside.mkdir()
    (ben.root / "docs/project-memory").symlink_to(outside)
    proposal = ben.propose(event("Releases are signed", topic="deploy"))
    assert "leads out of it" in ben.run("apply", proposal["id"]).err
    assert kit.snapshot(outside) == {}
