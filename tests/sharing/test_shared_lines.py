"""A teammate's line keeps what is known of it, and is told once."""

import pytest

from tests import kit
from tests.sharing.team import Teammate


def test_a_teammates_line_keeps_its_author_before_its_move_is_committed(ben):
    ben.close({"op": "move", "target": "Prices are stored in cents", "topic": "money", "quote": "Tidy up"})
    assert "Prices are stored in cents" in (ben.root / "docs/project-memory/money.md").read_text()
    assert "committed by Ana" in ben.run("why", "Prices are stored in cents").out
    assert "Prices are stored in cents  (40 days old)" in ben.run("tidy", "--brief").out


def test_a_teammates_line_is_still_found_gone_before_its_move_is_committed(ana, remote):
    (ana.root / "payments.py").write_text("RETRIES = 2\n")
    ana.run("share", "--yes")
    ana.publish()
    ben = Teammate("Ben", remote)
    ben.git("mv", "payments.py", "billing.py")
    ben.commit()
    line = "`payments.py` retries twice on a timeout"
    ben.close({"op": "move", "target": line, "topic": "money", "quote": "Tidy up"})
    assert "money.md:12: gone: `payments.py` was renamed" in ben.run("check").out


def test_a_line_that_is_both_private_and_shared_is_told_once_as_the_users(ben):
    rule = "Never run `make reset` on a shared database"
    with ben.at_home():
        kit.memory_file(ben.root, f"# shop\n\n## Rules\n\n- {rule}\n")
    told = ben.run("resume").out
    assert told.count(rule) == 1
    assert "Team rule" not in told
    assert [line["text"] for line in ben.run("recall", "--command", "make reset", "--json").json["lines"]] == [rule]


def test_why_does_not_blame_a_close_for_a_line_that_is_on_another_branch(ben):
    ben.git("checkout", "-b", "mail")
    ben.decide("Mail goes through Postmark")
    ben.commit()
    assert "another branch" not in ben.run("why", "Postmark").out
    ben.git("checkout", "-")
    assert "it is on another branch" in ben.run("why", "Postmark").out


PORTS = [f"The proxy listens on port {port}" for port in range(8080, 8085)]


def test_lines_that_one_close_wrote_are_no_rivals_before_they_are_committed(ben):
    proposal = ben.propose(*map(kit.event, PORTS))
    ben.run("apply", proposal["id"], "--all")
    assert ben.shared.read_text().count("The proxy listens") == len(PORTS)
    assert ben.propose(kit.event("Invoices are PDFs"))["warnings"] == []


def test_a_close_raises_a_few_rivals_and_counts_the_rest(ben):
    for line in PORTS:
        ben.edit("- Prices", f"- {line}\n- Prices")
        ben.commit()
    *raised, rest = ben.propose(kit.event("Invoices are PDFs"))["warnings"]
    assert len(raised) == 3
    assert rest.endswith("later closes: 7.")


@pytest.mark.parametrize("later", [{"op": "revise"}, {"op": "retire"}])
def test_a_write_on_another_branch_is_not_in_the_way_of_an_undo(ben, later):
    old, writes = "Prices are stored in cents", []
    for branch, fields in (("a", {"op": "revise"}), ("b", later)):
        ben.git("switch", "-c", branch, "main")
        with ben.at_home():
            chat = kit.Chat(ben.root, f"Prices are stored in unit {branch}", branch=branch)
            writes.append(kit.close(chat, kit.event(f"Prices are stored in unit {branch}", target=old, **fields)))
        ben.commit()
    ben.git("switch", "a")
    assert ben.run("undo", writes[0]["id"]).code == 0
    assert old in ben.shared.read_text()
