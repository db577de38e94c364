"""A store that an earlier release wrote, opened by this one. That release is taken from the repository's history."""

import errno
import io
import itertools
import json
import os
import shutil
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest

from session_close import Workspace
from session_close.base import config
from tests import kit
from tests.safety.crashes import intercepted, killed
from tests.sync.machines import Machine, head_of

RELEASES = {1: "d73b0a0", 2: "c012363"}  # by format
MEMORY = (
    "# Shop\n\n## Status (Jan 5, 2026)\n\n- Deployed: staging\n\n"
    "## Backlog\n\n- [ ] Add OAuth\n- [ ] Fix a test\n- [ ] Fix a test\n"
)
FILL = """
import json, sys
from session_close import Workspace

def reject(proposal):
    if hasattr(own, "save"):
        from session_close.reconcile import choices
        own.save(choices.reject(proposal, 1))
    else:
        from msgspec.structs import replace
        from session_close.flows.review import Review
        Review(own._context()).save(replace(proposal, changes=(replace(proposal.changes[0], rejected=True),)))

def event(claim, **more):
    return {"type": "DECISION", "claim": claim, "quote": claim, **more}

first, second, third, blog_chat, blog, notes = sys.argv[1:]
own, ids = Workspace(), {}
written = own.propose(session=first, events=[event("Auth uses JWT"), event("Prices are in cents")])
ids["write"] = own.apply(written.id, only=[1]).id

rejected = own.propose(session=third, events=[event("Mail goes through Postmark")])
reject(rejected)
ids["named"] = own.apply(own.propose(blog, session=blog_chat, memory_file=notes, events=[event("Posts are MDX")]).id).id

items = own.brief(session=second).data()["projects"][0]["items"]
staging, twin = items[0]["id"], [item["id"] for item in items if item["text"] == "Fix a test"][1]
edits = [event("Deployed: production", op="revise", target=staging), event("Test fixed", op="complete", target=twin)]
ids["waiting"] = own.propose(session=second, events=edits).id

ids["live"] = own.start_session(prompt="Carts live in Redis").session_id
tenant = Workspace(tenant="acme")
session = tenant.start_session("books", prompt="Invoices are numbered per country").session_id
report = tenant.stop_session(session, events=[event("Invoices are numbered per country")])
ids["tenant"] = tenant.apply(report.proposal_id).id
print(json.dumps(ids))
"""


@pytest.fixture(scope="session", params=RELEASES)
def release(request, tmp_path_factory):
    checkout = Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", RELEASES[request.param]], cwd=checkout, capture_output=True)
    if archive.returncode:
        pytest.skip("the repository's history is not at hand")
    folder = tmp_path_factory.mktemp("release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def run_old(release, *arguments, cwd=None, check=True):
    environment = os.environ | {"PYTHONPATH": str(release)}
    done = subprocess.run([sys.executable, *map(str, arguments)], cwd=cwd, env=environment, capture_output=True)
    assert not check or done.returncode == 0, done.stderr.decode()
    return done.stdout.decode()


class OldStore:
    def __init__(self, release, shop, home):
        self.release, self.shop, self.folder = release, shop, config.default_home()
        self.file = kit.memory_file(shop, MEMORY)
        self.blog = kit.repository(home / "blog")
        self.notes = self.blog / "NOTES.md"
        self.first = kit.Chat(shop, "Auth uses JWT", "Prices are in cents")
        second = kit.Chat(shop, "Deployed: production", "Test fixed")
        self.third = kit.Chat(shop, "Mail goes through Postmark")
        blog_chat = kit.Chat(self.blog, "Posts are MDX")
        arguments = (self.first.id, second.id, self.third.id, blog_chat.id, self.blog, self.notes)
        self.ids = json.loads(run_old(release, "-c", FILL, *arguments, cwd=shop))
        assert json.loads((self.folder / "store.json").read_text()) in ({"format": 1}, {"format": 2})

    def run(self, *arguments):
        return kit.run(*arguments, "--json", cwd=self.shop).json


@pytest.fixture
def old(release, shop, home):
    return OldStore(release, shop, home)


def test_everything_that_an_earlier_release_stored_still_works(old, home):
    run_old(old.release, "-m", "session_close", "install", "--agent", "claude-code", "--yes")
    commands = (["log", "--all"], ["why", "JWT"], ["review", old.ids["waiting"]], ["sessions"])
    before = [run_old(old.release, "-m", "session_close", *command, "--json", cwd=old.shop) for command in commands]

    for command, printed in zip(commands, before, strict=True):
        assert_has_all_of(old.run(*command), json.loads(printed))
    assert json.loads((old.folder / "store.json").read_text()) == {"format": 3}
    assert bytes(home) not in b"".join(kit.rows("write").values())
    assert sorted(path.name for path in old.folder.glob("*.json")) == ["install.json", "store.json"]
    assert not [name for name in ("journal", "undo", "projects", "live", "unread") if (old.folder / name).exists()]
    assert not run_old(old.release, "-m", "session_close", "log", cwd=old.shop, check=False)

    old.run("apply", old.ids["waiting"])
    assert "- Deployed: production\n" in old.file.read_text()
    assert "- [ ] Fix a test\n- [x] Fix a test\n" in old.file.read_text()
    old.run("undo")
    assert "left this out" in kit.propose(old.first, kit.event("Prices are in cents"))["dropped"][0]["reason"]
    assert "rejected" in kit.propose(old.third, kit.event("Mail goes through Postmark"))["dropped"][0]["reason"]
    old.run("undo", old.ids["write"])
    assert old.file.read_text() == MEMORY

    assert old.run("doctor", old.blog)["memory_file"] == str(old.notes)
    own = Workspace(cwd=old.shop)
    assert own.record_message(old.ids["live"], "Noted.", "assistant") == 2
    assert own.stop_session(old.ids["live"], events=[kit.event("Carts live in Redis")]).proposal_id
    tenant = Workspace(tenant="acme")
    assert "numbered per country" in tenant.context(project="books")
    assert tenant.undo(old.ids["tenant"]).files
    old.run("uninstall", "--yes")
    assert not (home / ".claude" / "settings.json").exists()


def assert_has_all_of(new, old):
    """A later release may add fields."""
    if isinstance(old, dict):
        for name, value in old.items():
            assert_has_all_of(new[name], value)
    elif isinstance(old, list):
        for new_value, old_value in zip(new, old, strict=True):
            assert_has_all_of(new_value, old_value)
    else:
        assert new == old


def contents(folder):
    files = {path for path in kit.snapshot(folder) if path.suffix not in (".lock", ".signal")}
    return files, kit.sql("SELECT kind, key, owner, data FROM rows ORDER BY kind, key")


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_migration_that_is_killed_at_any_step_is_finished_by_the_next_command(old, home):
    shutil.copytree(old.folder, home / "copy")
    Workspace()
    migrated = contents(old.folder)
    for step in itertools.count():
        shutil.rmtree(old.folder)
        shutil.copytree(home / "copy", old.folder)
        if not killed(Workspace, step, calls=["replace", "commit", "unlink"]):
            break
        Workspace()
        assert contents(old.folder) == migrated
    assert step > 8


def test_a_write_that_an_earlier_release_left_half_done_is_rolled_back(old):
    before = old.file.read_bytes()
    crash = (
        "import os, sys\nfrom session_close import Workspace\nreplace = os.replace\n"
        "os.replace = lambda a, b: os._exit(9) if str(a).endswith('pending.entry') else replace(a, b)\n"
        "Workspace().apply(sys.argv[1])"
    )
    run_old(old.release, "-c", crash, old.ids["waiting"], cwd=old.shop, check=False)
    assert old.file.read_bytes() != before
    old.run("log")
    assert old.file.read_bytes() == before


def test_a_store_that_cannot_be_written_is_read_as_it_is(old):
    def read_only(name, arguments, _):
        if str(arguments[0]).startswith(str(old.folder)):
            raise OSError(errno.EROFS, "Read-only file system")

    before = kit.snapshot(old.folder)
    with intercepted(0, read_only):
        assert old.run("why", "JWT")["facts"][0]["history"][0]["session"] == old.first.id
        assert "sandbox" in kit.run("apply", old.ids["waiting"], cwd=old.shop).err
    assert kit.snapshot(old.folder) == before


def test_a_damaged_file_is_kept_and_named_and_stops_no_other(old):
    (old.folder / "proposals" / f"{old.ids['waiting']}.json").write_text('{"format": 1, "changes": 3')
    kept = old.folder / "unread" / "proposals" / f"{old.ids['waiting']}.json"
    assert str(kept) in " ".join(old.run("doctor")["problems"])
    assert kept.read_text() == '{"format": 1, "changes": 3'
    assert old.run("undo", old.ids["write"])["files"]


@pytest.mark.parametrize("release", [2], indirect=True)
def test_packed_images_disputes_and_a_session_that_was_passed_over_carry_on(release, shop):
    file = kit.memory_file(shop, MEMORY)
    facts = [f"Table{number} uses key{number} with index{number}" for number in range(12)]
    chats = [kit.Chat(shop, fact) for fact in facts]
    doubting = kit.Chat(shop, "Look at the deploy")
    talk = kit.Chat(shop, "hm, is the blue one nicer")
    program = """
import sys
from session_close import Workspace
own = Workspace()
doubting, *closes = sys.argv[1:]
for session, fact in zip(closes[::2], closes[1::2]):
    own.apply(own.propose(session=session, events=[{"type": "DECISION", "claim": fact, "quote": fact}]).id, only=[1])
wrong = {"type": "STATUS_CHANGE", "op": "revise", "target": "Deployed: staging", "claim": "Deployed: production"}
own.propose(session=doubting, events=[wrong | {"quote": "words that nobody said"}])
"""
    closes = [word for chat, fact in zip(chats, facts, strict=True) for word in (chat.id, fact)]
    run_old(release, "-c", program, doubting.id, *closes, cwd=shop)
    run_old(release, "-m", "session_close", "import", talk.path, cwd=shop)
    assert list(kit.store().glob("undo/*.packed"))

    assert "disputed" in kit.run("resume", cwd=shop).out
    assert talk.id in kit.run("catch-up", "--dismiss", "--json", cwd=shop).out
    for _ in facts:
        assert kit.run("undo", cwd=shop).code == 0
    assert file.read_text() == MEMORY


@pytest.mark.parametrize("release", [2], indirect=True)
def test_sync_carries_on_and_a_machine_that_is_not_upgraded_is_refused(release, home, shop):
    remote = home / "remote.git"
    kit.git(home, "init", "-q", "--bare", remote)
    laptop, desktop = (Machine(home / name, remote).clone(shop, "shop") for name in ("laptop", "desktop"))

    def as_before(machine, *arguments, **options):
        with machine.in_use():
            return run_old(release, "-m", "session_close", *arguments, cwd=machine.shop, **options)

    as_before(laptop, "remember", "Prices are in cents", "--yes")
    for machine in (laptop, desktop):
        as_before(machine, "sync", remote, "--yes")
    as_before(desktop, "remember", "Weights are in grams", "--yes")

    head = head_of(remote)
    assert laptop.run("sync", "--yes").code == 0
    assert head_of(remote) == head
    laptop.decide("Carts live in Redis")
    assert laptop.sync()["history"] == {"in": 0, "out": 2}
    before = desktop.text, head_of(remote)
    assert not as_before(desktop, "sync", "--yes", "--json", check=False)
    assert (desktop.text, head_of(remote)) == before

    desktop.sync()
    laptop.sync()
    assert laptop.facts == desktop.facts == ["Carts live in Redis", "Prices are in cents", "Weights are in grams"]


@pytest.mark.parametrize("release", [2], indirect=True)
@pytest.mark.parametrize("by", ["--session", "--text"])
def test_an_old_private_line_is_not_shared_after_forget(release, shop, home, by):
    claim = "The lease ends in May"
    chat = kit.Chat(shop, claim)
    (home / "events.json").write_text(json.dumps([kit.event(claim, scope="private")]))
    closing = ("close", "--session", chat.id, "--events", home / "events.json", "--yes")
    run_old(release, "-m", "session_close", *closing, cwd=shop)
    assert claim in kit.memory_file(shop).read_text()

    kit.run("forget", by, chat.id if by == "--session" else claim, "--yes")
    assert kit.run("share", "--yes", cwd=shop).code == 0
    assert claim.encode() not in b"".join(kit.snapshot(shop / "docs").values())


@pytest.mark.parametrize("release", [2], indirect=True)
@pytest.mark.parametrize("folder", ["journal", "journal/sessions"])
def test_records_that_the_user_keeps_in_an_old_folder_stay(release, shop, folder):
    kit.configure(f"records_dir = '{folder}'")
    run_old(release, "-m", "session_close", "remember", "--yes", "Never deploy on Fridays", cwd=shop)
    run_old(release, "-m", "session_close", "handoff", "--task", "Tax rates", cwd=shop)

    assert "Tax rates" in kit.run("resume", cwd=shop).out
    assert not list((kit.store() / "journal").glob("*.json"))
    assert not (kit.store() / "unread").exists()
    assert kit.run("undo", cwd=shop).code == 0


def test_a_text_that_an_earlier_release_erased_stays_so(release, shop):
    asked = kit.Chat(shop, "Why does the login Zqx-Wombat-4471 fail?")
    for command in (["import", asked.path], ["forget", "--text", "Zqx-Wombat-4471"]):
        run_old(release, "-m", "session_close", *command, cwd=shop)
    kit.hook("start", shop)
    later = kit.Chat(shop, "Add a cart page", at=time.time() + 5)
    assert "Wombat" not in kit.run("brief", "--session", later.id, cwd=shop).out
    assert b"Wombat" not in (kit.store() / "store.db").read_bytes()


@pytest.mark.parametrize("release", [2], indirect=True)
def test_an_old_private_lines_move_does_not_close_a_session_with_nothing_ticked(release, shop):
    run_old(release, "-m", "session_close", "remember", "The lease ends in May", "--scope", "private", "-y", cwd=shop)
    chat = kit.Chat(shop, "We decided to use Redis for the cart cache.")
    closed = kit.run("close", "--session", chat.id, "--extractor", "rules", "--yes", "--json", cwd=shop).json
    assert [change["op"] for change in closed["changes"]] == ["add", "move"]
    assert [one["session"] for one in kit.run("sessions", "--json", cwd=shop).json["open"]] == [chat.id]
