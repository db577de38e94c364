"""Sessions that are dated in the future, and a clock that is set back."""

import contextlib
import os
import time
from unittest import mock

from session_close.base.text import long_date
from session_close.context import Context
from tests import kit

YEAR = 365 * kit.DAY


@contextlib.contextmanager
def clock_off_by(seconds):
    with mock.patch.dict(Context.__init__.__kwdefaults__, clock=lambda: time.time() + seconds):
        yield


def deploy(shop, old, new, at=None):
    claim = f"Deployed: {new}"
    chat = kit.Chat(shop, claim, at=at)
    event = kit.event(claim, type="STATUS_CHANGE", op="revise", target=f"Deployed: {old}")
    return kit.close(chat, event)["id"]


def test_a_session_from_the_future_does_not_pin_status(shop):
    memory = kit.memory_file(shop, "## Status (Jan 5, 2020)\n- Deployed: staging\n")
    deploy(shop, "staging", "canary", at=time.time() + YEAR)
    assert f"## Status ({long_date(time.time())})\n- Deployed: canary\n" in memory.read_text()
    deploy(shop, "canary", "production", at=time.time() - 5)
    assert "- Deployed: production\n" in memory.read_text()


def test_a_status_that_was_written_with_the_clock_ahead_is_replaced(shop):
    memory = kit.memory_file(shop, "## Status (Jan 5, 2020)\n- Deployed: staging\n")
    with clock_off_by(YEAR):
        deploy(shop, "staging", "canary", at=time.time() + YEAR - 600)
    assert long_date(time.time()) not in memory.read_text()
    deploy(shop, "canary", "production", at=time.time() - 5)
    assert f"## Status ({long_date(time.time())})\n- Deployed: production\n" in memory.read_text()


def test_a_clock_that_is_set_back_reorders_nothing(shop):
    memory = kit.memory_file(shop, "## Stack\n- Postgres 14\n")

    def upgrade(old, new, at):
        chat = kit.Chat(shop, f"Postgres {new}", at=at)
        return kit.close(chat, kit.event(f"Postgres {new}", op="revise", target=f"Postgres {old}"))["id"]

    with clock_off_by(YEAR):
        first = upgrade(14, 15, at=time.time() + YEAR - 600)
    second = upgrade(15, 16, at=time.time() - 600)
    with clock_off_by(-YEAR):
        third = upgrade(16, 17, at=time.time() - YEAR - 600)

    newest_first = [third, second, first]
    assert "- Postgres 17\n" in memory.read_text()
    assert [write["id"] for write in kit.run("log", "--json", cwd=shop).json["writes"]] == newest_first
    [fact] = kit.run("why", "Postgres 17", "--json", cwd=shop).json["facts"]
    assert [step["write"] for step in fact["history"]] == newest_first
    assert [kit.run("undo", "--json", cwd=shop).json["id"] for _ in newest_first] == newest_first
    assert memory.read_text() == "## Stack\n- Postgres 14\n"


def test_the_record_of_a_session_from_the_future_does_not_stay_the_latest(shop):
    def imported(at):
        chat = kit.Chat(shop, "Switch auth from cookies to JWT", at=at).write(shop / "auth.py")
        kit.run("import", chat.path)
        return chat.id

    older = imported(time.time() - 5 * kit.DAY)
    future = imported(time.time() + YEAR)
    [record] = [path for path in kit.context().store.records.paths() if future in path.name]
    written = time.time() - 2 * kit.DAY
    os.utime(record, (written, written))
    newer = imported(time.time() - 600)
    assert [record.session for record in kit.context().store.records.latest()] == [newer, future, older]
