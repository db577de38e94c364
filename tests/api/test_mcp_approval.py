"""`propose` asks the person where the client has a dialog. The client is the real SDK, in both protocol eras."""

import asyncio
import os
import threading

import pytest
from mcp import Client, StdioServerParameters
from mcp.shared.exceptions import MCPError
from mcp.types import INTERNAL_ERROR, ElicitResult, ErrorData, Implementation

from session_close.api.mcp import create_server
from session_close.hook import snapshot
from session_close.review import proposals
from session_close.review.approval import Review
from tests import kit

JWT = kit.event("Auth uses JWT, not cookies", "use JWT instead of cookies")
INVOICES = kit.event("Invoices are numbered without gaps")
DOUBTED = kit.event("Prices are rounded to 5 cents", "Prices are rounded")
SAID = ("Let's use JWT instead of cookies.", "Invoices are numbered without gaps.", "Prices are rounded.")
both_protocols = pytest.mark.parametrize("mode", ["legacy", "2026-07-28"])


@pytest.fixture
def chat(shop):
    return kit.Chat(shop, *SAID)


def propose(server, person=None, *, events=(JWT, INVOICES, DOUBTED), meta=None, **settings):
    """Call `propose`. `person` gets the form and returns the answer."""

    async def in_dialog(context, form):
        return person(form)

    async def call():
        async with Client(server, elicitation_callback=in_dialog if person else None, **settings) as client:
            return await client.call_tool("propose", {"events": list(events)}, meta=meta)

    result = asyncio.run(call())
    assert not result.is_error, result.content
    return result.structured_content


def accept(**content):
    return ElicitResult(action="accept", content=content)


def accept_defaults(form):
    return accept(**{key: field["default"] for key, field in form.requested_schema["properties"].items()})


def waiting():
    return [proposal.id for proposal in Review(kit.context()).waiting()]


@both_protocols
def test_just_what_the_person_accepts_is_written_over_real_stdio(shop, chat, mode):
    forms = []

    def person(form):
        forms.append(form.requested_schema["properties"])
        assert not kit.memory_file(shop).exists()
        return accept(change_001=True, change_002=False, change_003=True)

    program, *arguments = kit.COMMAND
    server = StdioServerParameters(command=program, args=[*arguments, "mcp"], env=dict(os.environ), cwd=shop)
    result = propose(server, person, mode=mode)

    (toggles,) = forms
    assert [toggle["default"] for toggle in toggles.values()] == [True, True, False]
    assert f'+ {JWT["claim"]}\nYou: "{JWT["quote"]}"' in toggles["change_001"]["description"]
    assert "! not found in the session: 5" in toggles["change_003"]["description"]
    memory = kit.memory_file(shop).read_text("utf-8")
    assert [event["claim"] in memory for event in (JWT, INVOICES, DOUBTED)] == [True, False, True]
    assert (result["approval"], result["written"]["changes"]) == ("accepted", 2)
    assert [change["selected"] for change in result["changes"]] == [True, False, True]
    assert len(kit.context().store.proposals.all()) == 1
    assert waiting() == []
    assert kit.run("undo", result["written"]["id"]).code == 0
    assert not kit.memory_file(shop).exists()


def test_a_write_from_the_dialog_leaves_the_hooks_a_fresh_snapshot(shop, chat):
    propose(create_server(shop), accept_defaults)
    compiled = snapshot.load(str(kit.context().store.home), str(shop))
    assert JWT["claim"] in compiled.fresh_start("claude-code", str(shop), chat.id)["text"]


@both_protocols
@pytest.mark.parametrize(
    ("answer", "approval"),
    [
        (ElicitResult(action="decline", content={"change_001": True}), "declined"),
        (ElicitResult(action="cancel"), "cancelled"),
        (ElicitResult(action="accept"), "declined"),
        (accept(change_001=False, change_002="true", change_003=1, change_004=True), "declined"),
    ],
)
def test_any_other_answer_writes_nothing_and_the_proposal_waits(shop, chat, mode, answer, approval):
    result = propose(create_server(shop), lambda form: answer, mode=mode)
    assert result["approval"] == approval
    assert f"session-close review {result['id']}" in result["message"]
    assert "written" not in result
    assert not kit.memory_file(shop).exists()
    assert waiting() == [result["id"]]


def test_a_client_whose_dialog_fails_writes_nothing(shop, chat):
    def broken(form):
        return ErrorData(code=INTERNAL_ERROR, message="no screen")

    assert propose(create_server(shop), broken, mode="legacy")["approval"] == "failed"
    # In the newer protocol the failure stays in the client, which never repeats the call.
    with pytest.RaisesGroup(MCPError, flatten_subgroups=True, allow_unwrapped=True):
        propose(create_server(shop), broken, mode="2026-07-28")
    assert not kit.memory_file(shop).exists()
    assert len(waiting()) == 1


@both_protocols
def test_a_client_without_a_dialog_gets_what_propose_json_prints(shop, chat, mode):
    result = propose(create_server(shop), mode=mode)
    assert result.keys() == kit.propose(chat, JWT).keys()
    assert not kit.memory_file(shop).exists()


def test_nobody_is_asked_about_no_changes(shop, chat):
    result = propose(create_server(shop), lambda form: pytest.fail("asked"), events=[])
    assert result["changes"] == []


@both_protocols
def test_a_wording_that_the_dialog_did_not_show_is_not_written(shop, chat, mode):
    def person(form):
        review = Review(kit.context())
        review.save(proposals.edit(review.waiting()[0], 1, "Auth uses passwords"))
        return accept_defaults(form)

    assert propose(create_server(shop), person, mode=mode)["approval"] == "failed"
    assert not kit.memory_file(shop).exists()


@both_protocols
def test_a_line_that_changed_while_the_dialog_was_open_is_kept(shop, chat, mode):
    kit.memory_file(shop, "## Decisions\n- Auth uses cookies\n")

    def person(form):
        kit.memory_file(shop, "## Decisions\n- Auth uses passkeys\n")
        return accept(change_001=True)

    revision = JWT | {"op": "revise", "target": "Auth uses cookies"}
    result = propose(create_server(shop), person, events=[revision], mode=mode)
    assert result["approval"] == "failed"
    assert "conflict" in result["message"]
    assert kit.memory_file(shop).read_text("utf-8") == "## Decisions\n- Auth uses passkeys\n"


def test_a_client_that_cuts_long_text_gets_every_word_in_short_rows(shop):
    claim = (
        'Invoices are numbered without gaps, because the "tax office" asks for it, and the counter is in C:\\db '
        "where it has a table of its own, which nothing but the billing job may write to"
    )
    kit.Chat(shop, claim)
    rows = []

    def person(form):
        for field in form.requested_schema["properties"].values():
            rows.extend(option["title"] for option in field.get("oneOf", ()))
            rows.append(field["description"])
        return accept_defaults(form)

    client = Implementation(name="claude-code", version="2")
    result = propose(create_server(shop), person, events=[kit.event(claim)], client_info=client)
    assert claim in " ".join(row for row in rows if len(row) <= 44 and row != "…")
    assert result["written"]["changes"] == 1


def test_the_calls_meta_names_the_session_in_place_of_the_environment(shop, chat, monkeypatch):
    other = kit.Chat(shop, *SAID)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", other.id)
    server = create_server(shop)
    assert propose(server, meta={"threadId": chat.id})["session"] == chat.id
    assert propose(server, meta={"threadId": "unknown", "sessionId": 7})["session"] == other.id


def test_a_tool_use_id_is_awaited_in_a_transcript_that_lags(shop, chat, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", kit.Chat(shop, *SAID).id)
    call = {"type": "tool_use", "id": "toolu_1", "name": "propose", "input": {}}
    server = create_server(shop)
    flush = threading.Timer(0.5, chat._record, ("assistant", [call]))
    flush.start()
    assert propose(server, meta={"claudecode/toolUseId": "toolu_1"})["session"] == chat.id
    flush.join()


def test_apply_with_nothing_ticked_says_that_nothing_was_saved(shop, chat):
    proposal_id = kit.propose(chat, DOUBTED)["id"]

    async def apply(**arguments):
        async with Client(create_server(shop, allow_apply=True)) as client:
            return (await client.call_tool("apply", {"proposal_id": proposal_id, **arguments})).structured_content

    nothing = asyncio.run(apply())
    assert (nothing["changes"], nothing["waiting"]) == (0, True)
    assert nothing["message"].startswith("Nothing was saved")
    assert asyncio.run(apply(only=[1])) == {
        "id": proposal_id,
        "changes": 1,
        "waiting": False,
        "message": "Saved 1 change.",
    }
