"""`catch-up`, through the real SDK against a scripted model."""

import random
import re
import time

import pytest

from session_close.base.text import iso_date
from session_close.close import batches
from tests import kit
from tests.kit import DAY, event
from tests.model_server import ModelServer, error, events

MEMORY = """\
# shop

## Status
- Deployed: staging

## Backlog
- [ ] Add OAuth support

## Decisions
- Prices are stored in cents
- Carts live in Redis
"""


class History:
    """A project whose sessions each say some things, and a model that answers for a session with its events."""

    def __init__(self, root, server):
        self.root = root
        self.file = kit.memory_file(root, MEMORY)
        self.chats = []
        self.asked = []
        self.calls = 0
        self.failing = None
        self._events = []
        server.respond = self._respond

    def session(self, *found):
        number = len(self.chats)
        said = [one["quote"] for one in found if "quote" in one]
        chat = kit.Chat(self.root, f"This is errand-{number}.", *said, at=time.time() - (60 - number) * DAY)
        chat.write(self.root / "app.py")
        self.chats.append(chat)
        self._events.append(found)
        return chat

    def _respond(self, request):
        numbers = [n for n in range(len(self.chats)) if f"[user] This is errand-{n}." in request.text]
        self.asked += numbers
        self.calls += 1
        self.last_prompt = request.text
        if self.failing in numbers:
            return error(400, "invalid_request_error", "No.")
        found = [one for number in numbers for one in self._events[number]]
        return events(*found, handoff={"last_task": f"Ran errand-{numbers[-1]}"})

    def run(self, *options):
        return kit.run("catch-up", "--extractor", "api", *options, cwd=self.root)

    def net(self, *options):
        changes = kit.stated(self.run("--json", *options).json)
        return [(change["op"], change["before"], change["after"]) for change in changes]

    def open_ids(self):
        listing = kit.run("sessions", "--json", cwd=self.root).json
        return {session["session"] for session in listing["open"]}


@pytest.fixture
def short(home, monkeypatch):
    with ModelServer() as server:
        monkeypatch.setenv("ANTHROPIC_API_KEY", "test-key")
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        yield History(kit.repository(home / "shop"), server)


@pytest.fixture
def history(short, monkeypatch):
    """Every session counts as long, and so has a call to itself."""
    monkeypatch.setattr(batches, "SHORT", 0)
    return short


def revise(old, new, **fields):
    return event(new, op="revise", target=old, **fields)


def retire(old):
    return {"type": "DECISION", "op": "retire", "target": old, "quote": f"We dropped this: {old}"}


def complete(old):
    return event(old, f"We finished this: {old}", "IMPLEMENTATION", op="complete", target=old)


def to_do(claim):
    return event(claim, type="STATUS_CHANGE", section="backlog")


def test_one_proposal_holds_the_net_result_and_each_change_its_session(history):
    history.session(event("Mail goes through Postmark"), event("Search runs on Solr"))
    second = history.session(revise("Mail goes through Postmark", "Mail goes through Resend"))
    history.session(retire("Search runs on Solr"), revise("Carts live in Redis", "Carts live in Valkey"))
    last = history.session(revise("Carts live in Valkey", "Carts live in Postgres"))
    result = history.run("--json")
    proposal = result.json

    assert "4 model calls" in result.err.splitlines()[0]
    assert history.asked == [0, 1, 2, 3]
    assert "Mail goes through Resend" in history.last_prompt
    assert [(change["before"], change["after"], change["session"]) for change in proposal["changes"]] == [
        (None, "Mail goes through Resend", second.id),
        ("Carts live in Redis", "Carts live in Postgres", last.id),
    ]
    assert [session["id"] for session in proposal["sessions"]] == [chat.id for chat in history.chats]
    assert history.file.read_text() == MEMORY
    assert f"{second.id[:8]}, {iso_date(second.at)}" in kit.run("review", cwd=history.root).out


def test_approving_closes_every_session_and_undo_opens_them(history):
    first = history.session(event("Mail goes through Postmark"))
    history.session()
    history.session(event("Search runs on Solr"))
    assert history.run("--yes").code == 0
    assert not history.open_ids()
    assert "no open sessions" in history.run().out
    assert history.run("--json").json["changes"] == []
    assert first.id in kit.run("why", "Postmark", cwd=history.root).out
    assert kit.run("undo", cwd=history.root).code == 0
    assert history.file.read_text() == MEMORY
    assert history.open_ids() == {chat.id for chat in history.chats}


def test_lines_that_end_as_they_began_close_the_sessions_without_a_review(history):
    history.session(revise("Carts live in Redis", "Carts live in Valkey"), retire("Prices are stored in cents"))
    history.session(revise("Carts live in Valkey", "Carts live in Redis"), event("Prices are stored in cents"))
    assert history.net() == []
    assert not history.open_ids()


def test_a_to_do_that_was_added_or_reworded_and_then_finished_ends_ticked(history):
    history.session(to_do("Import the old catalogue"), revise("Add OAuth support", "Add OAuth support for GitHub"))
    history.session(complete("Import the old catalogue"), complete("Add OAuth support for GitHub"))
    history.run("--yes")
    assert "- [x] Add OAuth support for GitHub\n- [x] Import the old catalogue\n" in history.file.read_text()


def test_a_merge_of_an_old_line_with_a_new_one_is_a_revision(history):
    history.session(event("Carts expire after a week"))
    merged = "Carts live in Redis and expire after a week"
    history.session({"op": "merge", "targets": ["Carts expire after a week", "Carts live in Redis"], "claim": merged})
    assert history.net() == [("revise", "Carts live in Redis", merged)]


def test_a_doubted_correction_of_a_new_line_is_not_lost(history):
    history.session(event("The pool holds 10 connections"))
    history.session(revise("The pool holds 10 connections", "The pool holds 25 connections", quote="a larger pool"))
    added, correction = history.run("--json").json["changes"]
    assert (added["selected"], correction["selected"]) == (True, False)
    assert correction["after"] in added["warnings"][0]


def test_status_is_dated_by_the_last_session_that_restated_it(history):
    history.file.write_text(MEMORY.replace("## Status", "## Status (2020-01-01)"))
    restating = history.session(revise("Deployed: staging", "Deployed: production", type="STATUS_CHANGE"))
    history.session(event("Search runs on Solr"))
    history.run("--yes")
    assert f"## Status ({iso_date(restating.at)})" in history.file.read_text()


def test_a_failed_call_names_its_session_and_none_is_paid_for_twice(history):
    history.session(event("Mail goes through Postmark"))
    history.session(revise("Mail goes through Postmark", "Mail goes through Resend"))
    failing = history.session(event("Search runs on Solr"))
    history.failing = 2
    stopped = history.run()
    assert stopped.code == 1
    assert failing.id in stopped.err.partition("Error")[2]

    history.failing = None
    assert "1 model call," in history.run().err
    assert history.asked == [0, 1, 2, 2]
    assert history.net() == [("add", None, "Mail goes through Resend"), ("add", None, "Search runs on Solr")]


def test_it_takes_the_place_of_the_proposals_that_waited_for_its_sessions(history):
    kit.propose(history.session(event("Mail goes through Postmark")), event("Mail goes through Postmark"))
    history.session(event("Search runs on Solr"))
    history.run()
    history.session(event("Images are served by Bunny"))
    latest = history.run("--json").json
    waiting = kit.run("review", "--json", cwd=history.root).json["proposals"]
    assert [proposal["id"] for proposal in waiting] == [latest["id"]]


def test_since_and_dismiss_choose_by_day_and_dismiss_calls_no_model(history):
    old = history.session(event("Mail goes through Postmark"))
    new = history.session(event("Search runs on Solr"))
    assert history.net("--since", iso_date(new.at), "--yes") == [("add", None, "Search runs on Solr")]
    assert kit.run("catch-up", "--dismiss", "--json", cwd=history.root).json == {"dismissed": [old.id]}
    assert history.asked == [1]
    assert "no open sessions" in history.run().out


def test_a_session_in_which_the_offline_rules_find_nothing_stays_open(history):
    silent = history.session()
    history.session(event("Never commit generated protobuf files."))
    proposal = kit.run("catch-up", "--extractor", "rules", "--json", cwd=history.root).json
    assert kit.run("apply", proposal["id"], "--all", cwd=history.root).code == 0
    assert history.open_ids() == {silent.id}


@pytest.mark.parametrize("seed", range(3))
def test_any_sessions_leave_just_the_lines_that_stood_at_the_end_and_within_budget(history, seed):
    chance = random.Random(seed)
    (history.root / ".session-close.toml").write_text("memory_lines = 24\n")
    standing = ["Prices are stored in cents", "Carts live in Redis"]
    names = iter(f"Widget{a}{b} needs gadget{b}{a}" for a in "bcdfghk" for b in "lmnpqrt")
    for _ in range(8):
        old = standing.pop(chance.randrange(len(standing)))
        new = [next(names) for _ in range(4)]
        move = {"op": "move", "target": old, "topic": "parts"}
        found, stays = chance.choice([(revise(old, new[0]), [new[0]]), (retire(old), []), (move, [old])])
        standing += stays + new[1:]
        history.session(found, *map(event, new[1:]))
    before = kit.snapshot(history.file.parent)

    assert history.run("--yes").code == 0
    files = kit.run("show", "--json", cwd=history.root).json["files"]
    lines = [line["text"] for file in files for line in file["lines"] if line["section"] == "Decisions"]
    assert sorted(lines) == sorted(standing)
    assert history.file.read_text().count("\n") <= 24
    kit.run("undo", cwd=history.root)
    assert kit.snapshot(history.file.parent) == before


def test_install_and_import_point_to_it_when_there_is_history(history):
    install = ("install", "--agent", "claude-code", "--yes")
    assert "session-close catch-up" not in kit.run(*install).out
    history.session(event("Never commit generated protobuf files."))
    assert "session-close catch-up" in kit.run(*install).out
    assert "session-close catch-up" in kit.run("import", cwd=history.root).out


def test_in_a_shared_project_each_line_stays_on_its_side(history):
    assert kit.run("share", "--yes", cwd=history.root).code == 0
    history.session(event("Mail goes through Postmark"), event("My sandbox is called Orca", scope="private"))
    history.session(
        revise("Mail goes through Postmark", "Mail goes through Resend"),
        revise("My sandbox is called Orca", "My sandbox is called Narwhal"),
    )
    assert history.run("--yes").code == 0
    shared = (history.root / "docs" / "project-memory.md").read_text()
    assert "Mail goes through Resend" in shared
    assert "sandbox" not in shared
    assert "My sandbox is called Narwhal" in history.file.with_name("project_shop_private.md").read_text()


def test_a_folder_of_repositories_stands_for_each_that_was_worked_on(history, home):
    roots = [kit.repository(home / "work" / name) for name in ("blog", "wiki")]
    for root in roots:
        history.root = root
        history.session(event(f"The {root.name} is built with Hugo"), event("Answer in Spanish", scope="user"))
    history.root = home / "work"
    assert history.run("--yes").code == 0
    for root in roots:
        assert f"The {root.name} is built with Hugo" in kit.memory_file(root).read_text()
    assert kit.context().store.personal_file.read_text().count("Spanish") == 1


def test_a_later_session_is_shown_a_topics_line_that_is_not_yet_written(history):
    others = [
        event(f"Supplier number {n} ships its parts from depot number {n + 100}", topic="parts") for n in range(300)
    ]
    history.session(event("`app.py` must stay free of imports", topic="parts"), *others)
    history.session(event("Mail goes through Postmark"))
    assert history.run("--json").code == 0
    assert "`app.py` must stay free of imports" in history.last_prompt
    assert "Supplier number 7 " not in history.last_prompt


@pytest.mark.parametrize("to_do", ["Add OAuth support", "Renew the domain"])
def test_a_to_do_can_be_finished_and_due_again_within_one_catch_up(history, to_do):
    history.session(event(to_do, section="backlog"))
    history.session(complete(to_do))
    history.session(event(to_do, f"Once more: {to_do}", section="backlog"))
    assert history.run("--yes").code == 0
    lines = history.file.read_text().splitlines()
    assert sorted(line for line in lines if to_do in line) == [f"- [ ] {to_do}", f"- [x] {to_do}"]


def test_a_completion_keeps_its_claim_in_a_catch_up(history):
    done = "Add OAuth support for GitLab"
    history.session(event(done, type="IMPLEMENTATION", op="complete", target="Add OAuth support"))
    assert history.run("--yes").code == 0
    assert f"## Backlog\n- [x] {done}\n\n" in history.file.read_text()


def test_ten_short_sessions_take_one_call_and_each_event_finds_its_own(short):
    facts = [f"Table{number} uses key{number} with index{number}" for number in range(9)]
    chats = [short.session(event(fact)) for fact in facts]
    again = short.session().user(facts[0]).assistant(facts[1])
    result = short.run("--json")
    assert short.calls == 1
    assert re.search(r"1 model call, through api. It sends about [\d,]+ characters", result.err)
    sessions = {change["after"]: change["session"] for change in kit.stated(result.json)}
    assert sessions == {fact: chat.id for fact, chat in zip(facts, [again, *chats[1:]], strict=True)}
    kit.run("apply", result.json["id"])
    assert short.open_ids() == set()


def test_a_call_is_shown_the_commits_of_all_its_sessions_and_may_quote_them(short):
    short.session()
    middle = short.session()
    kit.commit(short.root, "Release the wish list (#41)", at=middle.at)
    short.session()
    short._events[-1] = [event("The wish list is released (#41)", "Release the wish list (#41)", "STATUS_CHANGE")]
    (change,) = kit.stated(short.run("--json").json)
    assert "Release the wish list (#41)" in short.last_prompt
    assert (change["selected"], change["warnings"]) == (True, [])


@pytest.mark.parametrize(("port", "doubts"), [(8417, 0), (9631, 1), (80, 1)])
def test_a_line_may_have_a_figure_of_another_session_in_its_call(short, port, doubts):
    short.session().user("The mock bank listens on 8417, and the shop on 80")
    short.session(event(f"Payments are tested against the mock bank on {port}", "test payments against the mock bank"))
    (change,) = kit.stated(short.run("--json").json)
    assert change["warnings"] == [f"not found in the session: {port}"] * doubts


@pytest.mark.parametrize("options", [["--all"], []])
def test_all_and_the_home_folder_cover_every_project_with_a_call_for_each(short, home, options):
    short.session(event("Mail goes through Postmark"))
    short.root = kit.repository(home / "blog")
    short.session(event("Posts are MDX"))
    proposal = kit.run("catch-up", "--extractor", "api", "--json", *options, cwd=home).json
    assert [(change["project"], change["after"]) for change in kit.stated(proposal)] == [
        ("shop", "Mail goes through Postmark"),
        ("blog", "Posts are MDX"),
    ]
    assert (short.calls, kit.run("stats", "--json").json["projects"]) == (2, 2)


def test_one_verdict_on_status_holds_for_all_the_sessions_of_a_call(short):
    short.session(event("The import runs on its own branch", type="STATUS_CHANGE"))
    short.session(event("Search is half done", type="STATUS_CHANGE"))
    short.session(revise("Deployed: staging", "Deployed: production", type="STATUS_CHANGE"))
    changes = short.run("--json").json["changes"]
    assert [change["warnings"] for change in changes if change["warnings"] or not change["selected"]] == []
    assert {"Deployed: production", "Search is half done"} < {change["after"] for change in changes}


def test_the_later_of_two_revisions_in_one_call_holds(short):
    short.session(revise("Carts live in Redis", "Carts live in Postgres"))
    short.session(revise("Carts live in Redis", "Carts live in SQLite"))
    assert short.net() == [("revise", "Carts live in Redis", "Carts live in SQLite")]


def test_a_revision_follows_a_line_that_the_budget_moved_after_the_call(short):
    short.file.write_text(MEMORY + "".join(f"- Table t{number} has key k{number}\n" for number in range(69)))
    items = kit.run("brief", "--json", cwd=short.root).json["projects"][0]["items"]
    short.session(event("Mail goes through Postmark"))
    short.session(revise(next(item["id"] for item in items if "Carts" in item["text"]), "Carts live in SQLite"))
    assert ("revise", "Carts live in Redis", "Carts live in SQLite") in short.net()


def test_two_equal_to_dos_are_ticked_off_one_after_the_other(short):
    short.file.write_text("## Backlog\n- Web\n  - [ ] Add tests\n- API\n  - [ ] Add tests\n")
    items = kit.run("brief", "--json", cwd=short.root).json["projects"][0]["items"]
    for part, item in (("web", items[1]), ("API", items[3])):
        short.session(event("Add tests", f"The {part} tests are in", op="complete", target=item["id"]))
    assert short.run("--yes").code == 0
    assert short.file.read_text().count("- [x] Add tests") == 2


def test_what_was_said_during_work_on_another_project_starts_unticked(short, home):
    chat = short.session(event("Invoices are immutable"))
    chat.user("Posts are MDX").write(kit.repository(home / "blog") / "post.py")
    short._events[0] += (event("Posts are MDX"),)
    chat.user("Back to the shop").write(short.root / "cart.py")
    changes = kit.stated(short.run("--json").json)
    assert {one["after"]: one["selected"] for one in changes} == {
        "Invoices are immutable": True,
        "Posts are MDX": False,
    }
