"""The whole pipeline, over generated files and selections."""

import itertools
import sqlite3

from hypothesis import given, settings
from hypothesis import strategies as st

from session_close.api.workspace import Workspace
from session_close.markdown.document import Document
from session_close.review import proposals
from session_close.review.approval import Review
from tests import kit

EVENTS = [
    kit.event("Deployed: production", op="revise", target="Deployed: staging"),
    kit.event("OAuth works", type="IMPLEMENTATION", op="complete", target="Add OAuth"),
    kit.event("Drop the fax idea", op="retire", target="Send faxes"),
    kit.event("Rotate the keys", type="STATUS_CHANGE", section="backlog"),
    kit.event("Auth uses JWT", why="phones hold no cookies"),
]
PARTS = ["## Status\n- Deployed: staging\n", "**TODO:**\n\n1. Add OAuth\n2. Send faxes\n", "```\n## Status\n```\n"]


def test_preview_write_second_close_and_undo(shop, home):
    chat, file, stores = kit.Chat(shop, *(e["quote"] for e in EVENTS)), kit.memory_file(shop, ""), itertools.count()

    @settings(max_examples=10)
    @given(
        st.permutations(PARTS),
        st.sampled_from(["\n", "\r\n"]),
        st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
        st.sets(st.integers(1, len(EVENTS))),
    )
    def holds(parts, line_end, encoding, chosen):
        file.with_name("MEMORY.md").unlink(missing_ok=True)
        file.write_bytes("\n".join(parts).replace("\n", line_end).encode(encoding))
        old, workspace = kit.snapshot(file.parent), Workspace(home / f"store{next(stores)}", cwd=shop)
        ids = {item.text: item.id for item in Document(str(file), old[file], {}, "memory:project_shop.md").items}
        events = [event | {"target": ids.get(event.get("target"), "")} for event in EVENTS]
        proposal = workspace.propose(session=chat.id, events=events)
        assert sum(change.origin == "event" for change in proposal.changes) == len(EVENTS)
        shown = Review(kit.context()).preview(proposals.choose(proposal, only=chosen))
        assert kit.snapshot(file.parent) == old
        assert bool(shown.edits) == bool(chosen)
        workspace.apply(proposal.id, only=chosen)
        written = {str(path): data for path, data in kit.snapshot(file.parent).items() if data != old.get(path)}
        assert written == {edit.path: edit.after for edit in shown.edits}
        assert not workspace.propose(session=chat.id, events=events).changes
        workspace.undo(proposal.id)
        assert kit.snapshot(file.parent) == old

    holds()


def test_a_second_close_with_targets_given_as_text_proposes_nothing(shop):
    kit.memory_file(shop, PARTS[0])
    chat = kit.Chat(shop, EVENTS[0]["quote"])
    kit.close(chat, EVENTS[0])
    assert kit.propose(chat, EVENTS[0])["id"] is None


def test_sqlite_gets_its_options_by_name_as_python_3_15_requires(shop, monkeypatch):
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda database, **options: connect(database, **options))
    kit.close(kit.Chat(shop, "Auth uses JWT"), kit.event("Auth uses JWT"))
    assert "Auth uses JWT" in kit.run("search", "JWT").out
