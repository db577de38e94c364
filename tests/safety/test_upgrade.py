"""A store that the first release wrote, opened by this one. That release is taken from the repository's history."""

import io
import itertools
import json
import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from session_close import Workspace
from session_close.base import config
from session_close.store import migration
from tests import kit
from tests.safety.crashes import killed

FORMAT_1 = "d73b0a0"
MEMORY = (
    "# Shop\n\n## Status (Jan 5, 2026)\n\n- Deployed: staging\n\n"
    "## Backlog\n\n- [ ] Add OAuth\n- [ ] Fix a test\n- [ ] Fix a test\n"
)
FILL = """
import json, os, sys
from session_close import Workspace
from session_close.cli import app
from session_close.reconcile import choices

def event(claim, **more):
    return {"type": "DECISION", "claim": claim, "quote": claim, **more}

first, second, third, blog_chat, blog, notes = sys.argv[1:]
own, ids = Workspace(), {}
written = own.propose(session=first, events=[event("Auth uses JWT"), event("Prices are in cents")])
ids["write"] = own.apply(written.id, only=[1]).id

rejected = own.propose(session=third, events=[event("Mail goes through Postmark")])
own.save(choices.reject(rejected, 1))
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


@pytest.fixture(scope="session")
def first_release(tmp_path_factory):
    checkout = Path(__file__).parents[2]
    archive = subprocess.run(["git", "archive", FORMAT_1], cwd=checkout, capture_output=True)
    if archive.returncode:
        pytest.skip("the repository's history is not at hand")
    folder = tmp_path_factory.mktemp("first-release")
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
        assert json.loads((self.folder / "store.json").read_text()) == {"format": 1}

    def run(self, *arguments):
        return kit.run(*arguments, "--json", cwd=self.shop).json


@pytest.fixture
def old(first_release, shop, home):
    return OldStore(first_release, shop, home)


def test_everything_that_the_first_release_stored_still_works(old, home):
    run_old(old.release, "-m", "session_close", "install", "--agent", "claude-code", "--yes")
    commands = (["log", "--all"], ["why", "JWT"], ["review", old.ids["waiting"]], ["sessions"])
    before = [run_old(old.release, "-m", "session_close", *command, "--json", cwd=old.shop) for command in commands]

    for command, printed in zip(commands, before, strict=True):
        assert_has_all_of(old.run(*command), json.loads(printed))
    assert json.loads((old.folder / "store.json").read_text()) == {"format": 2}
    assert str(home) not in "".join(path.read_text() for path in (old.folder / "journal").iterdir())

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


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_a_migration_that_is_killed_at_any_step_is_finished_by_the_next_command(old, home):
    shutil.copytree(old.folder, home / "copy")
    Workspace()
    migrated = kit.snapshot(old.folder)
    for step in itertools.count():
        shutil.rmtree(old.folder)
        shutil.copytree(home / "copy", old.folder)
        if not killed(Workspace, step, calls=["replace"]):
            break
        Workspace()
        assert kit.snapshot(old.folder) == migrated
    assert step > 8


def test_a_write_that_the_first_release_left_half_done_is_rolled_back(old):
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


def test_a_store_that_cannot_be_written_is_read_as_it_is(old, monkeypatch):
    monkeypatch.setattr(migration, "_can_write", lambda home: False)
    journal = kit.snapshot(old.folder / "journal")
    assert old.run("why", "JWT")["facts"][0]["history"][0]["session"] == old.first.id
    assert kit.snapshot(old.folder / "journal") == journal
