"""What a note replaces, and what replaces a note."""

import time

import pytest

from tests import kit

MEMORY = """\
## Rules
- Install packages with `pnpm`

## Backlog
- [x] Rotate the signing keys
- [ ] Add a CSV export

## Gotchas
- `make test` is slow
- `fetch_rates` retries 3 times
"""


@pytest.fixture
def file(shop):
    return kit.memory_file(shop, MEMORY)


def note(shop, kind, claim, replaces="", said=""):
    said = said or claim
    replacing = f' (replaces "{replaces}")' if replaces else ""
    chat = kit.Chat(shop).user(said).assistant(f'Note to memory ({kind}): {claim}{replacing} — "{said}"')
    kit.run("import", chat.path)
    return chat


def approve(shop, *choice):
    [proposal] = kit.run("review", "--json", cwd=shop).json["proposals"]
    assert kit.run("apply", proposal["id"], *choice).code == 0


def test_a_rule_that_replaces_a_gotcha_is_a_guard(shop, file):
    note(shop, "rule", "Never run `make test`", replaces="`make test` is slow")
    approve(shop)
    assert "is slow" not in file.read_text()
    assert kit.is_guarded("make test", shop)


@pytest.mark.parametrize("old", ["[x] Rotate the signing keys", "`make test` is slow"])
def test_a_to_do_is_open_and_replaces_only_an_open_one(shop, file, old):
    note(shop, "to-do", "Write `rotate.sh`", replaces=old.removeprefix("[x] "))
    approve(shop)
    assert file.read_text() == MEMORY.replace("export\n", "export\n- [ ] Write `rotate.sh`\n")


def test_a_decision_that_replaces_a_to_do_leaves_the_backlog(shop, file):
    note(shop, "decision", "Reports are only in `xlsx`", replaces="Add a CSV export")
    approve(shop)
    assert "CSV" not in file.read_text()
    assert "## Decisions\n- Reports are only in `xlsx`\n" in file.read_text()


def test_a_projects_note_leaves_a_personal_line_alone(shop, file):
    kit.run("remember", "--yes", "--scope", "user", "Indent `*.py` with spaces", cwd=shop)
    personal = kit.snapshot(kit.store() / "memory")
    note(shop, "rule", "Indent `*.py` with tabs here", replaces="Indent `*.py` with spaces")
    approve(shop, "--all")
    assert kit.snapshot(kit.store() / "memory") == personal
    assert "with tabs here" in file.read_text()


def test_a_note_that_replaces_a_note_takes_over_its_line(shop, file):
    note(shop, "rule", "Use `yarn` for installs", replaces="Install packages with `pnpm`")
    note(shop, "rule", "Use `bun` for installs", replaces="Use `yarn` for")
    approve(shop)
    assert file.read_text() == MEMORY.replace("Install packages with `pnpm`", "Use `bun` for installs")


def test_a_note_that_only_mentions_the_replaced_words_stays(shop, file):
    note(shop, "rule", "Hold `rates_lock` around `fetch_rates`")
    note(shop, "gotcha", "`fetch_rates` retries 5 times", replaces="`fetch_rates`")
    approve(shop)
    assert [line for line in file.read_text().splitlines() if "fetch_rates" in line] == [
        "- Hold `rates_lock` around `fetch_rates`",
        "- `fetch_rates` retries 5 times",
    ]


def test_another_fact_from_the_same_sentence_stands_beside_the_note(shop, file):
    said = "Never run make seed and never run make deploy"
    chat = note(shop, "rule", "Never run `make seed`", said=said)
    kit.close(chat, kit.event("Never run `make deploy`", said, section="rules"))
    assert "make seed" in file.read_text()
    assert "make deploy" in file.read_text()


def test_a_better_wording_of_a_note_replaces_the_same_line(shop, file):
    said = "fetch_rates does 5 retries now"
    chat = note(shop, "gotcha", "`fetch_rates` does 5 retries", "`fetch_rates` retries 3", said)
    kit.close(chat, kit.event("`fetch_rates` retries 5 times", said, "DISCOVERY"))
    assert file.read_text() == MEMORY.replace("retries 3", "retries 5")


def test_a_later_sessions_verdict_on_a_note_has_its_own_quote(shop, file):
    note(shop, "rule", "Format with `black`")
    note(shop, "to-do", "Add a health check to `app.py`")
    chat = kit.Chat(shop, "Forget black, format with ruff", "The health check is in")
    rule, to_do = kit.run("brief", "--session", chat.id, "--json", cwd=shop).json["projects"][0]["notes"]
    proposal = kit.propose(
        chat,
        kit.event("Format with `ruff`", "format with ruff", op="revise", target=rule["id"]),
        kit.event(to_do["claim"], "The health check is in", op="complete", target=to_do["id"]),
    )
    ticked = [(one["after"], one["section"], one["quote"]) for one in proposal["changes"] if one["selected"]]
    assert ticked == [("Format with `ruff`", "Rules", "format with ruff")]


def test_a_note_stays_with_its_project_when_the_session_moves_on(shop, home):
    blog = kit.repository(home / "blog")
    chat = note(shop, "rule", "Never run `make seed`")
    kit.run("import", chat.user("Now fix the blog").write(blog / "post.py").path)
    assert [kit.run("status", "--json", cwd=root).json["waiting"]["notes"] for root in (shop, blog)] == [1, 0]


def test_a_better_wording_may_leave_out_the_old_value(shop, file):
    said = "We moved the cache from Redis to Valkey"
    chat = note(shop, "decision", "The cache is `Valkey`, replacing `Redis`", said=said)
    proposal = kit.propose(chat, kit.event("The cache uses `Valkey`", said))
    assert [change["after"] for change in proposal["changes"]] == ["The cache uses `Valkey`"]


def test_a_better_wording_does_not_revive_a_note_that_was_replaced(shop, file):
    first = note(shop, "gotcha", "Staging runs on port 8080")
    note(shop, "gotcha", "Staging moved to port 9090", replaces="Staging runs on port")
    proposal = kit.propose(first, kit.event("Staging runs on port 8080 only", "Staging runs on port 8080", "DISCOVERY"))
    assert [change["after"] for change in proposal["changes"]] == ["Staging moved to port 9090"]


def test_a_line_about_the_user_is_revised_where_it_is(shop, file):
    about_user = file.with_name("user_setup.md")
    about_user.write_text("---\ntype: user\n---\n\n- Deploy with `fly deploy`\n")
    note(shop, "rule", "Deploy with `./ship.sh`", replaces="Deploy with `fly")
    approve(shop)
    assert ("ship.sh" in about_user.read_text(), file.read_text()) == (True, MEMORY)


def test_a_note_does_not_overwrite_a_line_that_was_edited_by_hand_since(shop, file):
    note(shop, "gotcha", "`fetch_rates` retries 5 times", replaces="`fetch_rates` retries")
    note(shop, "gotcha", "`make test` takes a minute", replaces="`make test` is slow")
    file.write_text(MEMORY.replace("3 times", "7 times"))
    note(shop, "rule", "Never run `make wipe`")  # a later intake does not make the edit older
    [proposal] = kit.run("review", "--json", cwd=shop).json["proposals"]
    doubted = [(change["after"], change["warnings"]) for change in proposal["changes"] if not change["selected"]]
    assert doubted == [("`fetch_rates` retries 5 times", ["memory has a newer fact, edited since"])]


def test_a_session_revises_a_hand_edit_only_if_it_came_later(shop, file):
    claim = "`fetch_rates` retries 5 times"
    earlier = kit.Chat(shop, claim)
    kit.run("import", earlier.path)
    file.write_text(MEMORY.replace("3 times", "7 times"))
    revision = kit.event(claim, op="revise", target="`fetch_rates` retries 7 times")
    chats = (earlier, kit.Chat(shop, claim, at=earlier.at + 60))
    assert [kit.stated(kit.propose(chat, revision))[0]["selected"] for chat in chats] == [False, True]


def ticked(shop):
    [proposal] = kit.run("review", "--json", cwd=shop).json["proposals"]
    return [change["selected"] for change in proposal["changes"]]


def test_a_hand_edit_outranks_a_quote_from_before_it_although_the_session_went_on(shop, file):
    claim = "`fetch_rates` retries 5 times"
    chat = note(shop, "gotcha", claim, replaces="`fetch_rates` retries")
    file.write_text(MEMORY.replace("3 times", "7 times"))
    chat.user("Now the footer").assistant("Done.")
    revision = kit.event(claim, op="revise", target="`fetch_rates` retries 7 times")
    assert [change["selected"] for change in kit.stated(kit.propose(chat, revision))] == [False]


def test_a_hand_edit_counts_in_a_new_file_too(shop, file):
    note(shop, "gotcha", "`fetch_rates` retries 5 times", replaces="`fetch_rates` retries")
    file.write_text(MEMORY.replace("- `fetch_rates` retries 3 times\n", ""))
    file.with_name("project_shop_rates.md").write_text("## Gotchas\n- `fetch_rates` retries 7 times\n")
    assert ticked(shop) == [False]


def test_a_wording_that_a_write_once_made_is_a_hand_edit_when_it_is_put_back(shop, file):
    kit.run("remember", "Carts last 3 days", "--yes", cwd=shop)
    kit.sql("UPDATE rows SET data = CAST(json_set(CAST(data AS TEXT), '$.at', 9) AS BLOB) WHERE kind = 'write'")
    file.write_text(file.read_text().replace("3 days", "4 days"))
    note(shop, "decision", "Carts last 5 days", replaces="Carts last")
    file.write_text(file.read_text().replace("4 days", "3 days"))
    assert ticked(shop) == [False]


def test_reformatting_is_no_hand_edit(shop, file):
    note(shop, "gotcha", "`fetch_rates` retries 5 times", replaces="`fetch_rates` retries")
    file.write_bytes(MEMORY.replace("- ", "* ").replace("retries 3", "retries\n  3").replace("\n", "\r\n").encode())
    assert ticked(shop) == [True]


def test_a_session_from_the_future_dates_no_hand_edit(shop, file):
    kit.run("import", kit.Chat(shop, "Hello", at=time.time() + 30 * kit.DAY).path)
    file.write_text(MEMORY.replace("3 times", "7 times"))
    claim = "`fetch_rates` retries 5 times"
    revision = kit.event(claim, op="revise", target="`fetch_rates` retries 7 times")
    assert kit.stated(kit.propose(kit.Chat(shop, claim, at=time.time()), revision))[0]["selected"]


def test_a_line_that_an_undo_brings_back_is_no_hand_edit(shop, file):
    claim = "`fetch_rates` retries 5 times"
    chat, revision = kit.Chat(shop, claim), kit.event(claim, op="revise", target="`fetch_rates` retries 3 times")
    kit.close(chat, revision)
    kit.run("import", chat.user("Thanks").path)
    kit.run("undo", cwd=shop)
    assert kit.stated(kit.propose(chat, revision))[0]["selected"]
