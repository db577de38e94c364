"""The right project and the right file, wherever git has put the checkout."""

import json
import shutil
import time

import pytest

from session_close.base import config
from session_close.projects.finder import register
from tests import kit
from tests.kit import Chat, close, commit, event, git, memory_file, propose, repository, run, snapshot, spawn

CENTS = "Prices are stored as integer cents"
MAIL = "Mail goes through Postmark"


def say(folder, fact=CENTS, **options):
    return close(Chat(folder, fact, **options), event(fact))


def resume(folder):
    return run("resume", cwd=folder).out


def configure(text):
    config.default_home().mkdir(parents=True, exist_ok=True)
    (config.default_home() / "config.toml").write_text(text)


def unrelated(folder):
    folder.mkdir()
    git(folder, "init")
    commit(folder, "Something else")
    return folder


@pytest.fixture
def notes(shop):
    """A tracked file that is the project's memory."""
    configure('[memory_files]\nshop = "docs/notes.md"\n')
    commit(shop, "Add notes", {"docs/notes.md": "## Decisions\n- Carts live in Redis\n"})
    return shop / "docs/notes.md"


@pytest.mark.parametrize("move", [shutil.move, lambda old, new: (shutil.copytree(old, new), shutil.rmtree(old))])
def test_memory_follows_the_repository_and_not_its_path(shop, home, move):
    say(shop)
    move(shop, home / "archive")
    unrelated(shop)
    assert resume(shop) == ""
    say(shop, MAIL)
    assert (CENTS in resume(shop), MAIL in resume(shop)) == (False, True)
    assert (CENTS in resume(home / "archive"), MAIL in resume(home / "archive")) == (True, False)


def test_a_repository_at_a_reused_path_does_not_get_the_earlier_ones_topic_files(shop, home):
    say(shop)
    topic = memory_file(shop).with_name("project_shop_mail.md")
    topic.write_text(f"---\ntype: project\n---\n## Decisions\n- {MAIL}\n")
    shop.rename(home / "archive")
    for folder, has_it in [(unrelated(shop), False), (home / "archive", True)]:
        chat = Chat(folder, "Hello")
        assert (topic.name in run("brief", "--session", chat.id, "--json").out) == has_it


def test_the_resume_reports_no_merge_of_a_branch_that_was_closed_before_its_first_commit(shop):
    git(shop, "checkout", "-b", "feat/prices")
    say(shop, branch="feat/prices")
    commit(shop, "Store cents")
    assert "merged" not in resume(shop)
    git(shop, "checkout", "main")
    git(shop, "merge", "feat/prices")
    assert "Branch feat/prices has been merged" in resume(shop)


def test_a_new_remote_or_a_rewritten_root_commit_is_the_same_project(shop):
    say(shop)
    git(shop, "remote", "add", "origin", "https://example.com/dev/store.git")
    git(shop, "commit", "--amend", "-m", "Begin again")
    assert CENTS in resume(shop)


def test_a_folder_keeps_its_memory_when_it_becomes_a_repository(home):
    (home / "draft").mkdir()
    say(home / "draft")
    git(home / "draft", "init")
    commit(home / "draft", "Start")
    assert CENTS in resume(home / "draft")


def test_a_waiting_proposal_is_not_written_into_the_repository_that_took_its_path(shop, home, notes):
    written = say(shop)
    waiting = propose(Chat(shop, MAIL), event(MAIL))
    moved = shop.rename(home / "archive")
    before = snapshot(unrelated(shop))
    assert "no longer in" in run("apply", waiting["id"], cwd=shop).err
    assert run("apply", waiting["id"], cwd=moved).code == 0
    assert run("undo", written["id"], cwd=moved).code == 0
    assert (moved / "docs/notes.md").read_text() == f"## Decisions\n- Carts live in Redis\n- {MAIL}\n"
    assert snapshot(shop) == before


def test_a_worktree_edits_its_own_copy_of_a_tracked_file(shop, home, notes):
    git(shop, "worktree", "add", home / "fix")
    say(home / "fix", branch="fix")
    assert CENTS in (home / "fix/docs/notes.md").read_text()
    assert git(shop, "status", "--porcelain") == ""


def test_worktrees_share_a_file_that_git_ignores(shop, home):
    configure('[memory_files]\nshop = "local.md"\n')
    commit(shop, "Ignore local notes", {".gitignore": "local.md\n"})
    git(shop, "worktree", "add", home / "fix")
    say(home / "fix", branch="fix")
    say(home / "fix", MAIL, branch="fix")
    assert {f"- {CENTS}", f"- {MAIL}"} <= set((shop / "local.md").read_text().splitlines())


def test_a_session_can_be_closed_after_its_worktree_was_removed(shop, home):
    say(shop)
    git(shop, "worktree", "add", home / "fix")
    chat = Chat(home / "fix", MAIL, branch="fix").write(home / "fix/mail.py")
    spawn("hook", "start", stdin=chat.hook_input())
    git(shop, "worktree", "remove", "--force", home / "fix")
    proposal = run("propose", "--events", "-", "--json", stdin=json.dumps([event(MAIL)]), cwd=shop).json
    assert proposal["session"] == chat.id
    run("apply", proposal["id"])
    assert MAIL in memory_file(shop).read_text()


def test_the_resume_gives_no_other_worktrees_branch_or_uncommitted_files(shop, home):
    git(shop, "worktree", "add", "-b", "feat/mail", home / "mail")
    commit(home / "mail", "Send mail", at=time.time() - kit.DAY)
    commit(shop, "Older work on main", at=time.time() - kit.DAY)
    memory_file(shop, "## Status\n- Current branch: main\n")
    chat = Chat(home / "mail", "Mail is in beta", branch="feat/mail").write(home / "mail/draft.py")
    close(chat, event("Mail is in beta", type="STATUS_CHANGE"))
    assert all(line in resume(home / "mail") for line in ("Current branch: feat/mail", "Uncommitted work: draft.py"))
    assert "Mail is in beta" in resume(shop)
    for false_here in ("Current branch", "Uncommitted work", "since the last close"):
        assert false_here not in resume(shop)


def test_a_bare_hub_and_its_worktrees_are_one_project(shop, home):
    hub = home / "hub"
    git(home, "clone", "--bare", shop, hub / ".bare")
    git(hub / ".bare", "remote", "remove", "origin")
    (hub / ".git").write_text("gitdir: ./.bare\n")
    git(hub, "worktree", "add", "main", "main")
    say(hub / "main")
    assert all(CENTS in resume(folder) for folder in (hub, hub / ".bare", hub / "main"))


def test_a_submodule_resumes_from_its_parent_until_it_has_memory(shop, home):
    git(shop, "-c", "protocol.file.allow=always", "submodule", "add", repository(home / "mailer"), "vendor/mailer")
    say(shop)
    assert CENTS in resume(shop / "vendor/mailer")
    say(shop / "vendor/mailer", MAIL)
    assert MAIL in resume(shop / "vendor/mailer")
    assert MAIL not in memory_file(shop).read_text()


def test_a_repository_that_git_refuses_is_named_and_keeps_its_memory(shop, monkeypatch):
    say(shop)
    monkeypatch.setenv("GIT_TEST_ASSUME_DIFFERENT_OWNER", "1")
    assert f"safe.directory {shop}" in propose(Chat(shop, MAIL), event(MAIL))["warnings"][0]
    assert CENTS in resume(shop)
    assert "safe.directory" in resume(shop)


def test_finding_a_project_starts_no_process(shop, home, notes, monkeypatch):
    git(shop, "worktree", "add", home / "fix")
    finder = kit.context().projects
    register(finder, finder.at(shop))
    other = unrelated(home / "other")
    monkeypatch.setattr("subprocess.run", lambda *_, **__: pytest.fail("git was started"))
    finder = kit.context().projects
    assert finder.at(home / "fix/src").key == finder.at(shop).key != finder.at(other).key


@pytest.mark.parametrize("link", ["docs", "docs/notes.md"])
def test_a_tracked_link_cannot_lead_a_write_out_of_the_repository(shop, home, notes, link):
    waiting = propose(Chat(shop, CENTS), event(CENTS))
    shutil.copytree(shop / "docs", home / "docs")
    before = snapshot(home / "docs")
    git(shop, "rm", "-r", link)
    (shop / link).parent.mkdir(exist_ok=True)
    (shop / link).symlink_to(home / link)
    commit(shop, "Link the notes")
    assert "leads out of it" in run("apply", waiting["id"]).err
    assert "leads out of it" in run("brief", cwd=shop).err
    assert snapshot(home / "docs") == before

    git(shop, "rm", "--cached", link)  # now it is the user's own link
    assert run("apply", waiting["id"]).code == 0
    assert CENTS in (home / "docs/notes.md").read_text()


@pytest.mark.parametrize("name", ["settings.json", "settings.local.json"])
def test_cloned_settings_cannot_move_the_users_memory_folder(shop, home, name):
    usual = str(memory_file(shop))
    for folder, expected in [
        ("~/.claude/rules", usual),
        ("~/shop/../.claude/rules", usual),
        ("~/shop/.git/hooks", usual),
        ("~/shop/memory", usual),
    ]:
        commit(shop, "Settings", {f".claude/{name}": json.dumps({"autoMemoryDirectory": folder})})
        assert kit.context().projects.at(shop).memory_file == expected


@pytest.mark.parametrize(
    ("in_repository", "in_config"),
    [
        ("enabled = false", ""),
        ("enabled = no", ""),
        ("", 'disabled_projects = ["Shop"]'),
        ("enabled = true", 'disabled_projects = ["~/clients"]'),
    ],
)
def test_the_hooks_keep_and_say_nothing_of_a_project_that_is_switched_off(home, in_repository, in_config):
    shop = repository(home / "clients/shop")
    git(shop, "worktree", "add", home / "fix")
    memory_file(shop, f"## Decisions\n- {CENTS}\n")
    (shop / ".session-close.toml").write_text(in_repository)
    configure(in_config)
    before = snapshot(config.default_home())
    chat = Chat(home / "fix", MAIL).write(home / "fix/mail.py")
    assert spawn("hook", "end", stdin=chat.hook_input()) == (0, "", "")
    assert spawn("hook", "start", stdin=chat.hook_input()) == (0, "", "")
    assert "shop is switched off" in run("brief", "--session", chat.id).err
    assert {path: data for path, data in snapshot(config.default_home()).items() if data} == {
        path: data for path, data in before.items() if data
    }


def test_a_session_that_also_works_in_a_switched_off_project_is_not_kept(shop, home):
    client = repository(home / "client")
    (client / ".session-close.toml").write_text("enabled = false")
    chat = Chat(shop, "Bill Example Ltd monthly").write(shop / "a.py").write(client / "b.py")
    spawn("hook", "end", stdin=chat.hook_input())
    run("import")
    assert not any(b"Example Ltd" in data for data in snapshot(config.default_home()).values())
    assert [project["name"] for project in propose(chat)["projects"]] == ["shop"]


def test_a_repository_sets_headings_budgets_and_language_and_nothing_else(shop):
    (shop / ".session-close.toml").write_text(
        'memory_lines = 40\nlanguage = "German"\nbase_url = "http://localhost:1"\n[headings]\ndecisions = "Beschlossen"'
    )
    chat = Chat(shop, CENTS)
    memory_file(shop, "# shop\n")
    brief = run("brief", cwd=shop).out
    assert "of 40 lines" in brief
    assert "in this language: German" in brief
    assert "base_url is ignored" in close(chat, event(CENTS))["warnings"][0]
    assert memory_file(shop).read_text() == f"# shop\n\n## Beschlossen\n\n- {CENTS}\n"
    assert kit.context().config_for(kit.context().projects.at(shop)).base_url == ""
