"""Where a new line goes in a shared file, which a host merges with plain git."""

import pytest

from tests.kit import Chat, close, commit, event, git, memory_file, run

LINES = ["Invoices are PDFs", "Search runs on SQLite", "Carts expire weekly", "Mail goes through Postmark"]
BULLETS = "".join(f"- {line}\n" for line in LINES)


def shared(shop, decisions):
    memory_file(shop, "## Decisions\n- Prices are in cents\n")
    assert run("share", "--yes", cwd=shop).code == 0
    [file] = [path for path in shop.rglob("*.md") if "Prices are in cents" in path.read_text()]
    file.write_text(f"## Decisions\n{decisions}")
    commit(shop, "Share")
    return file


def decide(shop, *claims):
    close(Chat(shop, *claims), *map(event, claims))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            "* Carts expire\n  - Guests too\n* Mail is plain\n",
            "* Carts expire\n  - Guests too\n* {}\n* Mail is plain\n",
        ),
        ("- Carts expire\n\n- Mail is plain\n", "- Carts expire\n\n- {}\n\n- Mail is plain\n"),
        ("1. Carts expire\n2. Mail is plain\n", "1. Carts expire\n2. Mail is plain\n3. {}\n"),
    ],
)
def test_a_line_goes_beside_its_subject_unless_the_list_is_numbered(shop, before, after):
    file = shared(shop, before)
    decide(shop, "A cart holds gift cards")
    assert file.read_text() == "## Decisions\n" + after.format("A cart holds gift cards")
    run("undo", cwd=shop)
    assert file.read_text() == "## Decisions\n" + before


def test_lines_on_new_subjects_spread_and_the_old_ones_keep_their_order(shop):
    file = shared(shop, BULLETS)
    decide(shop, "Logs are JSON", "Fonts are bundled", "Dates use UTC", "Refunds need approval")
    lines = [line.removeprefix("- ") for line in file.read_text().splitlines()[1:]]
    assert [line for line in lines if line in LINES] == LINES
    assert lines[: len(LINES)] != LINES


def test_two_branches_on_different_subjects_merge_without_the_driver(shop):
    file = shared(shop, BULLETS)
    (shop / ".gitattributes").unlink()
    commit(shop, "Merge as a host does")
    for branch, claim in (("one", "Invoices show the VAT id"), ("two", "Carts hold gift cards")):
        git(shop, "switch", "-c", branch, "main")
        decide(shop, claim)
        commit(shop, claim)
    git(shop, "merge", "one", "--no-edit")
    assert file.read_text().count("\n- ") == len(LINES) + 2


def test_a_private_file_grows_at_its_end(shop):
    file = memory_file(shop, f"## Decisions\n{BULLETS}")
    decide(shop, "Invoices show the VAT id")
    assert file.read_text() == f"## Decisions\n{BULLETS}- Invoices show the VAT id\n"
