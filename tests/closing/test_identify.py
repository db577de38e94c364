import json
import shutil

import pytest

from session_close.agents import claude_paths
from tests.kit import DAY, Chat, close, commit, event, git, memory_file, propose, repository, run, snapshot, spawn


def projects(chat, *options):
    return run("brief", "--session", chat.id, "--json", *options).json["projects"]


def names(chat):
    return [project["name"] for project in projects(chat)]


def test_a_project_that_was_only_read_or_mentioned_is_not_touched(home, shop):
    api, docs = repository(home / "api"), repository(home / "docs")
    chat = Chat(shop, "Do it the way docs does").tool("Read", "# Docs", file_path=str(docs / "README.md"))
    chat.write(shop / "a.py").write(api / "b.py")
    assert names(chat) == ["shop", "api"]
    assert projects(chat)[1]["reasons"] == ["the conversation has 1 edit", "git shows 1 uncommitted file"]


def test_an_edit_elsewhere_that_git_does_not_show_is_left_out_with_a_warning(home, shop):
    api = repository(home / "api")
    chat = Chat(shop, "Try it").write(shop / "a.py").write(api / "b.py")
    (api / "b.py").unlink()
    assert names(chat) == ["shop"]
    assert "git shows no change there" in propose(chat)["warnings"][0]


@pytest.mark.parametrize("start", ["", "code"])
def test_a_session_in_the_home_folder_or_a_folder_of_repositories(home, start):
    api, web = repository(home / "code" / "api"), repository(home / "code" / "web")
    repository(home / "code" / "idle")
    chat = Chat(home / start, "Use cursor paging in the endpoints").write(api / "a.py")
    chat.user("Buttons get the brand colour").write(web / "b.css")
    proposal = close(
        chat, event("Endpoints use cursor paging", "Use cursor paging"), event("Buttons get the brand colour")
    )
    assert [change["project"] for change in proposal["changes"]] == ["api", "web"]
    assert "cursor paging" in memory_file(api).read_text()
    assert "cursor paging" not in memory_file(web).read_text()


def test_a_commit_made_through_cd_counts(home, shop):
    api = repository(home / "api")
    chat = Chat(shop, "Commit the api").tool("Bash", "ok", command=f"cd {api} && git commit -am 'Add paging'")
    commit(api, "Add paging", at=chat.at)
    assert names(chat) == ["api"]


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ('grep -rn "git commit" docs', None),
        ("echo 'run sed -i, then git mv a b'", None),
        ("git tag --list", None),
        ("cat > /tmp/plan.md <<EOF\ngit commit -m x\nEOF", None),
        ("sudo git -c user.name=Dev commit -m 'Add it'", "the conversation has 1 commit"),
        ("(cd src && sed -i s/a/b/ a.py)", "the conversation has 1 edit"),
        ("grep -rl a . | xargs sed -i s/a/b/", "the conversation has 1 edit"),
        ("sed -i s/a/b/ src/a.py && git commit -am x", "the conversation has 1 commit"),
    ],
)
def test_only_what_a_command_runs_counts_as_work(shop, command, reason):
    [project] = projects(Chat(shop, "Look into it").tool("Bash", command=command))
    assert project["reasons"][0] == (reason or "the conversation took place in this folder")


def test_worktrees_subfolders_and_a_detached_head_share_one_memory(home, shop):
    git(shop, "worktree", "add", "-b", "feature/x", home / "elsewhere")
    git(shop, "worktree", "add", "--detach", home / "detached")
    (shop / "src").mkdir()
    files = {
        projects(Chat(cwd, "Hello"))[0]["memory_file"] for cwd in (home / "elsewhere", home / "detached", shop / "src")
    }
    assert files == {str(memory_file(shop))}


def test_two_repositories_named_api_stay_apart(home):
    one, two = repository(home / "one" / "api"), repository(home / "two" / "api")
    close(Chat(one, "Paging uses cursors"), event("Paging uses cursors"))
    close(Chat(two, "Errors use problem details"), event("Errors use problem details"))
    assert "cursors" not in memory_file(two).read_text()
    assert "cursors" not in run("resume", cwd=two).out
    assert "Several projects are named 'api'" in run("resume", "api").err


@pytest.mark.parametrize("paths", [("a-b", "a/b", "a_b"), ("日本", "中国"), ("x-y/api", "x_y/api")])
def test_paths_that_share_a_host_folder_never_share_a_file(home, paths):
    roots = [repository(home / path) for path in paths]
    files = [
        close(Chat(root, "Paging uses cursors"), event("Paging uses cursors"))["changes"][0]["file"] for root in roots
    ]
    assert len(set(files)) == len(roots)
    assert "Path collision" in run("doctor", cwd=roots[0]).out


def test_a_moved_repository_keeps_its_memory_and_doctor_names_the_move(home, shop):
    close(Chat(shop, "Paging uses cursors"), event("Paging uses cursors"))
    moved = shop.rename(home / "store")
    assert "Paging uses cursors" in run("resume", cwd=moved).out
    assert f"has moved from {shop}" in run("doctor", cwd=moved).out


def test_a_second_clone_is_the_same_project(home, shop):
    close(Chat(shop, "Paging uses cursors"), event("Paging uses cursors"))
    git(home, "clone", shop, home / "copy")
    assert "Paging uses cursors" in run("resume", cwd=home / "copy").out


def test_a_folder_without_git(home):
    notes = home / "notes"
    chat = Chat(notes, "Titles use sentence case").write(notes / "deep" / "a.md")
    close(chat, event("Titles use sentence case"))
    assert "sentence case" in memory_file(notes).read_text()


def test_a_machine_without_git(home, shop):
    chat = Chat(shop, "Paging uses cursors").write(shop / "a.py")
    events = json.dumps([event("Paging uses cursors")])
    done = spawn("propose", "--session", chat.id, "--events", "-", "--json", stdin=events, PATH=str(home))
    assert done.json["changes"][0]["selected"]


def test_git_facts_cover_the_sessions_span_and_its_dependency_changes(shop):
    commit(shop, "Old work", {"requirements.txt": "flask==2.0\nredis\n"}, at=Chat(shop).at - DAY)
    chat = Chat(shop, "Upgrade")
    commit(shop, "Upgrade the web stack", {"requirements.txt": "flask==3.1\nhttpx>=0.27\n"}, at=chat.at)
    (shop / "draft.py").write_text("")
    facts = "\n".join(projects(chat)[0]["git"])
    assert "Old work" not in facts
    for expected in (
        "Upgrade the web stack",
        "flask 2.0 → 3.1",
        "removed redis",
        "added httpx >=0.27",
        "Uncommitted: draft.py",
    ):
        assert expected in facts


def test_a_commit_that_git_does_not_show_is_a_warning(shop):
    chat = Chat(shop, "Commit it").assistant("I committed the change.")
    assert "git shows no commit in shop" in propose(chat)["warnings"][0]
    commit(shop, "The change", at=chat.at)
    assert propose(chat)["warnings"] == []


def test_an_existing_file_in_the_launch_folders_memory_wins(home):
    api = repository(home / "code" / "api")
    existing = claude_paths.memory_dir(home / "code") / "project_api.md"
    existing.parent.mkdir(parents=True)
    existing.write_text("# api\n")
    assert projects(Chat(home / "code", "Go").write(api / "a.py"))[0]["memory_file"] == str(existing)


def test_a_memory_file_from_the_flag_or_the_configuration_gets_no_index(home, shop, monkeypatch):
    chat = Chat(shop, "Paging uses cursors", "Errors use problem details")
    close(chat, event("Paging uses cursors"), options=["--memory-file", "AGENTS.md"])
    monkeypatch.setenv("SESSION_CLOSE_HOME", str(home / "store"))
    (home / "store").mkdir()
    (home / "store" / "config.toml").write_text('[memory_files]\nshop = "AGENTS.md"\n')
    close(chat, event("Errors use problem details"))
    assert (
        shop / "AGENTS.md"
    ).read_text() == "# shop\n\n## Decisions\n\n- Paging uses cursors\n- Errors use problem details\n"
    assert not memory_file(shop).parent.exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["shpo"], "Did you mean shop?"),
        (["../x"], "There is no folder"),
        (["shop", "--session", "nope"], "There is no session 'nope'"),
        (["shop"], "No session was found for shop"),
        (["shop", "--transcript", "missing.jsonl"], "missing.jsonl"),
        (["apply", "../../x"], "There is no proposal"),
        (["undo"], "nothing to undo"),
    ],
)
def test_bad_input_gets_a_message_and_creates_no_data(home, shop, arguments, message):
    before = snapshot(home)
    done = run(*arguments)
    assert (done.code, done.out) == (1, "")
    assert message in done.err
    assert {path: data for path, data in snapshot(home).items() if data} == {p: d for p, d in before.items() if d}


def test_the_default_is_the_calling_session_and_else_the_newest_open_one(shop, monkeypatch):
    older = Chat(shop, "We decided to use cursor paging because offsets drift", at=1_790_000_000)
    newer = Chat(shop, "We decided to use Postgres because it has JSONB", at=1_790_100_000)
    first = run("shop", "--json").json
    assert first["session"] == newer.id
    run("apply", first["id"], "--all")
    assert run("shop", "--json").json["session"] == older.id
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", newer.id)
    assert run("shop").out.startswith("No durable state changes detected")


def test_a_project_named_like_a_command_has_an_escape(home):
    Chat(repository(home / "search"), "We decided to use Postgres because it has JSONB")
    assert run("close", "search", "--json").json["projects"][0]["name"] == "search"


def test_a_session_can_be_closed_after_the_host_deleted_it(shop):
    chat = Chat(shop, "Paging uses cursors").write(shop / "a.py")
    run("import")
    shutil.rmtree(chat.path.parent)
    assert propose(chat, event("Paging uses cursors"))["changes"][0]["speaker"] == "user"


def test_the_launch_project_counts_beside_edits_elsewhere_only_if_the_user_decides_on_it(home, shop):
    api = repository(home / "api")
    chat = Chat(shop, "Fix paging in the api").write(api / "a.py")
    assert names(chat) == ["api"]
    assert names(chat.user("From now on shop will pin the api version")) == ["api", "shop"]
