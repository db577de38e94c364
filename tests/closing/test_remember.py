"""`remember` and `show`, and personal lines in `search` and `stats`."""

import pytest

from session_close import console
from tests import kit

RULE = "Never run `git push --force` on main"


@pytest.fixture
def shop(home):
    return kit.repository(home / "shop")


def remember(folder, *arguments):
    return kit.run("remember", *arguments, "--json", cwd=folder).json


def test_a_line_goes_to_rules_with_its_text_as_evidence_and_can_be_undone(shop):
    assert remember(shop, RULE, "--yes")["written"]["changes"] == 1
    file = kit.memory_file(shop)
    assert f"## Rules\n- {RULE}\n" in file.read_text().replace("\n\n", "\n")
    assert file.name in (file.parent / "MEMORY.md").read_text()

    (fact,) = kit.run("why", "push --force", "--json", cwd=shop).json["facts"]
    assert (fact["history"][0]["speaker"], fact["history"][0]["quote"]) == ("user", RULE)
    assert kit.run("undo", cwd=shop).code == 0
    assert not file.exists()
    assert remember(shop, RULE, "--yes")["written"]["changes"] == 1


def test_without_a_terminal_it_only_proposes(shop):
    proposal = remember(shop, RULE)
    assert not kit.memory_file(shop).exists()
    assert kit.run("apply", proposal["id"], cwd=shop).code == 0
    assert RULE in kit.memory_file(shop).read_text()


@pytest.mark.parametrize(("answer", "is_written"), [("y\n", True), ("n\n", False)])
def test_in_a_terminal_it_shows_the_diff_and_asks(shop, monkeypatch, answer, is_written):
    monkeypatch.setattr(console, "has_terminal", lambda: True)
    result = kit.run("remember", RULE, cwd=shop, stdin=answer)
    assert f"+- {RULE}" in result.out
    assert kit.memory_file(shop).exists() == is_written
    assert kit.run("review", "--json", cwd=shop).json == {"proposals": []}


def test_what_memory_or_an_instruction_file_says_is_not_added(shop):
    (shop / "AGENTS.md").write_text("- Always run `make lint` first\n")
    remember(shop, RULE, "--yes")
    assert "already in memory" in remember(shop, RULE.lower())["dropped"][0]["reason"]
    assert remember(shop, "Always run `make lint` first")["dropped"][0]["reason"] == "already in AGENTS.md"


def test_a_section_is_a_role_or_one_of_the_files_headings(shop):
    file = kit.memory_file(shop, "# shop\n\n## People\n- Ana owns billing\n")
    remember(shop, "Bo owns search", "--section", "People", "--yes")
    remember(shop, "Rotate the keys", "--section", "backlog", "--yes")
    assert "- Ana owns billing\n- Bo owns search\n" in file.read_text()
    assert "- [ ] Rotate the keys" in file.read_text()
    refused = kit.run("remember", "Cy owns ads", "--section", "Peeple", cwd=shop)
    assert refused.code == 1
    assert "People" in refused.err


def test_an_empty_text_is_refused_and_a_secret_is_kept_nowhere(shop, home):
    assert "nothing to remember" in kit.run("remember", " \n", cwd=shop).err
    secret = "ghp_" + "a1B2c3D4e5" * 3 + "F6g7H8"
    remember(shop, f"Deploy with the token {secret}\n# only", "--yes")
    assert not [path for path, data in kit.snapshot(home).items() if secret.encode() in data]


def test_a_full_file_stays_within_budget(shop):
    lines = "".join(f"- Decision about part{n} is settled\n" for n in range(300))
    file = kit.memory_file(shop, f"# shop\n\n## Decisions\n{lines}")
    remember(shop, RULE, "--yes")
    assert kit.context().config.within_budget(file.read_text().count("\n"), file.stat().st_size)
    assert RULE in file.read_text()


def test_a_personal_line_needs_no_project_and_makes_none(home):
    elsewhere = home / "elsewhere"
    elsewhere.mkdir()
    (path,) = remember(elsewhere, "Answer in Spanish", "--scope", "user", "--yes")["written"]["files"]
    assert path == str(kit.context().store.personal_file)
    stats = kit.run("stats", "--json", cwd=elsewhere).json
    assert (stats["projects"], stats["observations"]) == (0, 1)
    assert 'user: "Answer in Spanish"' in kit.run("why", "Spanish", cwd=elsewhere).out
    assert kit.run("undo", cwd=elsewhere).code == 0
    assert not kit.context().store.personal_file.exists()


def test_a_personal_line_is_found_and_counted_once(shop, home):
    blog = kit.repository(home / "blog")
    remember(shop, RULE, "--yes")
    remember(blog, RULE, "--yes")
    remember(blog, "Answer in Spanish", "--scope", "user", "--yes")
    assert kit.run("stats", "--json", cwd=shop).json["observations"] == 3
    for options in ([], ["--project", "shop"]):
        (hit,) = kit.run("search", "Spanish", "--json", *options, cwd=shop).json["entries"]
        assert hit["metadata"]["project"] == "personal"


def test_show_prints_every_file_under_its_path(shop):
    assert "no memory yet" in kit.run("show", cwd=shop).out
    remember(shop, RULE, "--yes")
    remember(shop, "Answer in Spanish", "--scope", "user", "--yes")
    files = kit.run("show", "--json", cwd=shop).json["files"]
    assert [file["kind"] for file in files] == ["main", "index", "personal"]
    assert [(line["section"], line["text"]) for line in files[0]["lines"]] == [("Rules", RULE)]
    printed = kit.run("show", "shop", cwd=shop.parent).out
    for file in files:
        assert f"==> {file['path']} <==\n{file['text'].rstrip()}" in printed


def test_browse_without_a_terminal_points_to_show(shop):
    result = kit.run("browse", cwd=shop)
    assert result.code == 1
    assert "session-close show" in result.err


def test_the_offline_rules_offer_never_and_always_as_unticked_rules(shop):
    chat = kit.Chat(shop, "Never commit generated protobuf files.", "We decided to use Postgres for orders.")
    chat.write(shop / "app.py")
    changes = kit.stated(kit.run("propose", "--extractor", "rules", "--json", cwd=shop).json)
    assert [(change["section"], change["selected"]) for change in changes] == [("Rules", False), ("Decisions", False)]
