"""The `api` extractor, through the real SDK."""

import json
import socket
from typing import get_args

import anthropic
import pytest

from session_close.close.extractors import api
from tests import kit
from tests.extractors.outcomes import POSTGRES, assert_failed, assert_nothing_saved, close, configure
from tests.model_server import ModelServer, Raw, Say, error, event_stream, events


def test_a_good_reply_is_written(model, chat, shop):
    model.answer(events(POSTGRES))
    result = close(chat)
    assert "- Orders are stored in Postgres" in kit.memory_file(shop).read_text("utf-8")
    assert "via api" in result.out
    (request,) = model.requests
    assert request.path == "/v1/messages"
    assert any("dummy-key" in value for value in request.headers.values())
    assert request.body["model"] == api.DEFAULT_MODEL
    assert request.body["system"].startswith("# Rubric")
    assert "[user] We decided to use Postgres" in request.prompt


def test_progress_and_tokens_stay_out_of_the_json(model, chat):
    model.answer(events(POSTGRES))
    result = close(chat, "--json")
    assert result.json["tokens"] == {"input": 1200, "output": 34}
    named, reading, used = result.err.splitlines()
    assert (named, used) == ("Extractor: api", "Used 1,200 input and 34 output tokens.")
    assert reading.startswith("Reading part 1 of 1")


def test_a_closed_session_costs_no_second_call(model, chat):
    model.answer(events(POSTGRES))
    close(chat)
    assert "No durable state changes detected" in close(chat).out
    assert len(model.requests) == 1


def _objects(schema):
    inner = [schema["items"]] if "items" in schema else schema.get("properties", {}).values()
    return [schema] * (schema["type"] == "object") + [found for part in inner for found in _objects(part)]


def test_the_schema_is_one_that_structured_outputs_can_hold_a_model_to(model, chat):
    model.answer(events())
    close(chat)
    schema = model.requests[0].body["output_config"]["format"]["schema"]
    # The SDK moves whatever the API does not support into a description.
    assert "description" not in json.dumps(anthropic.transform_schema(schema))
    for part in _objects(schema):
        assert (part["required"], part["additionalProperties"]) == ([*part["properties"]], False)


def test_a_reply_with_every_field_present_and_the_unused_ones_empty(model, chat, shop):
    memory = kit.memory_file(shop, "# Shop\n\n## Status\n- Staging runs on Fly\n")
    (item,) = kit.run("brief", "--json", cwd=shop).json["projects"][0]["items"]
    empty = dict.fromkeys(("claim", "why", "quote", "section", "target", "project"), "")
    empty["gates"] = {"durable": True, "specific": True, "retrievable": True}
    keep = {"type": "STATUS_CHANGE", "op": "keep", "target": item["id"]}
    handoff = {"last_task": "", "decisions": [], "open_threads": [], "next_action": ""}
    model.answer(events(empty | POSTGRES | {"op": "add"}, empty | keep, handoff=handoff, withdrawn=[]))
    assert close(chat, "--json").json["dropped"] == []
    assert "- Staging runs on Fly" in memory.read_text("utf-8")
    assert "- Orders are stored in Postgres" in memory.read_text("utf-8")


@pytest.mark.parametrize("stop", [*(s for s in get_args(anthropic.types.StopReason) if s != "end_turn"), "unheard_of"])
def test_a_reply_that_did_not_end_normally_is_not_used_even_if_it_parses(model, chat, stop):
    model.answer(events(POSTGRES)._replace(stop=stop))
    assert_failed(close(chat), chat, stop)


def _message(**fields):
    return Raw(200, json.dumps({"type": "message", "stop_reason": "end_turn", **fields}))


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Say("Here is a summary of the session."), "not valid JSON"),
        (Say("I can't help with that."), "not valid JSON"),
        (Say(""), "is empty"),
        (Say('{"summary": "Postgres"}'), '"events" is missing'),
        (events(POSTGRES | {"type": "IDEA"}), '"type" is'),
        (_message(content=[], stop_reason="refusal"), "was a refusal"),
        (_message(content=None), "is empty"),
        (_message(content=[{"type": "text"}, "stray"]), "is empty"),
        (error(400, "invalid_request_error", "Your credit balance is too low"), "400: Your credit balance is too low"),
        (error(401, "authentication_error", "invalid x-api-key"), "Check ANTHROPIC_API_KEY"),
        (error(404, "not_found_error", "model: nope"), "config.toml"),
        (Raw(502, "<html>Bad gateway</html>", "text/html"), "502"),
        (Raw(200, "<html>Sign in to this network</html>", "text/html"), "not a Messages API reply"),
        (Raw(200, "{cut"), "not a Messages API reply"),
        (Raw(200, "[]"), "not a Messages API reply"),
        (Raw(200, '{"choices": []}'), "not a Messages API reply"),
    ],
)
def test_junk_and_errors_leave_the_session_open(model, chat, reply, cause):
    model.answer(reply)
    assert_failed(close(chat), chat, cause)


def test_a_gateway_that_reports_no_usage_and_a_model_that_thinks_first(model, chat):
    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": events(POSTGRES).text}]
    model.answer(_message(content=blocks))
    assert close(chat, "--json").json["written"]["changes"] >= 1


def test_the_answer_is_streamed_with_room_for_thinking(model, chat):
    text = events(POSTGRES).text
    deltas = [{"type": "thinking_delta", "thinking": "Hm."}]
    deltas += [{"type": "text_delta", "text": text[start : start + 7]} for start in range(0, len(text), 7)]
    streams = [event_stream(content_block_delta={"index": 0, "delta": delta}) for delta in deltas]
    streams.append(event_stream(message_delta={"delta": {"stop_reason": "end_turn"}}))
    model.answer(streams[0]._replace(body="".join(stream.body for stream in streams)))
    assert close(chat, "--json").json["written"]["changes"] >= 1
    assert (model.requests[0].body["stream"], model.requests[0].body["max_tokens"]) == (True, 64_000)


def test_a_model_with_a_lower_output_limit_gets_a_smaller_one(model, chat):
    model.answer(error(400, "invalid_request_error", "max_tokens: 64000 > 32000"), events(POSTGRES))
    assert close(chat).code == 0
    assert [request.body["max_tokens"] for request in model.requests] == [64_000, 16_000]


@pytest.mark.parametrize(
    ("ending", "cause"),
    [({}, "broke off"), ({"error": {"error": {"type": "overloaded_error", "message": "Overloaded"}}}, "Overloaded")],
)
def test_a_stream_that_does_not_reach_its_end_is_not_used(model, chat, ending, cause):
    delta = {"type": "text_delta", "text": events(POSTGRES).text}
    model.answer(event_stream(content_block_delta={"index": 0, "delta": delta}, **ending))
    assert_failed(close(chat), chat, cause)


def test_an_overloaded_server_is_tried_three_times_and_the_session_can_be_closed_later(model, chat):
    model.answer(*[error(529, "overloaded_error", "Overloaded")] * 3, events(POSTGRES))
    assert_failed(close(chat), chat, "529: Overloaded")
    assert close(chat, "--json").json["written"]["changes"] >= 1


def test_a_dead_port_is_named(model, chat):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        configure(f'base_url = "http://me:hunter2hunter2@{address}"')
        result = close(chat)
    assert_failed(result, chat, address)
    assert "hunter2" not in result.err


@pytest.mark.parametrize("address", ["http://127.0.0.1:port", "127.0.0.1"])
def test_a_mistyped_address(model, chat, address):
    configure(f'base_url = "{address}"')
    assert_failed(close(chat), chat, "base_url")


@pytest.mark.parametrize("key", ["pasted\nover-two-lines", "“pasted-with-quotes”"])
def test_a_badly_pasted_key_is_named_and_not_shown(model, chat, key, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    result = close(chat)
    assert_failed(result, chat, "ANTHROPIC_API_KEY")
    assert "pasted" not in result.err


def test_an_invented_quote_is_dropped(model, chat):
    model.answer(events(kit.event("Orders are stored in MySQL", "let us go with MySQL for orders")))
    proposal = close(chat, "--json").json
    assert (proposal["id"], proposal["dropped"][0]["reason"]) == (None, "the quote was not found in the session")
    assert_nothing_saved(chat)


def test_an_invented_commit_id_is_not_written(model, chat, shop):
    model.answer(events(POSTGRES | {"claim": "Orders moved to Postgres in commit 9f3c2ab"}))
    (change,) = kit.stated(close(chat, "--json").json)
    assert (change["selected"], change["warnings"]) == (False, ["not found in the session: 9f3c2ab"])
    assert not any(b"9f3c2ab" in data for data in kit.snapshot(kit.memory_file(shop).parent).values())


def test_the_settings_choose_the_model_and_beat_the_variable(model, chat):
    with ModelServer() as gateway:
        gateway.answer(events(POSTGRES))
        configure(f'model = "house-model"\nbase_url = "{gateway.url}/llm"')
        assert close(chat).code == 0
    assert [(r.path, r.body["model"]) for r in gateway.requests] == [("/llm/v1/messages", "house-model")]
    assert model.requests == []


TOKEN = "ghp_" + "k3Jd9sLq0Zx7Vb2Nm5Rt8Wy1Uc4Ie6Oa0PfG"
PASSWORD = "tr0ub4dor-and-3"
KEY_LINE = "MIIEowIBAAKCAQEAx7Zk3Jd9sLq0Vb2Nm5Rt8Wy1Uc4Ie6Oa0PfGh"
SECRETS = f"{TOKEN} postgres://app:{PASSWORD}@db.example.com/shop"
PEM = f"-----BEGIN RSA PRIVATE KEY-----\n{KEY_LINE}\n-----END RSA PRIVATE KEY-----"


@pytest.mark.parametrize("place", ["prompt", "tool output", "commit message", "memory file", "neighbour", "heading"])
def test_no_secret_is_sent(model, chat, shop, place):
    if place == "prompt":
        chat.user(f"Planted {SECRETS}\n{PEM}")
    elif place == "tool output":
        chat.tool("Bash", f"Planted {SECRETS}\n{PEM}", command="gh pr view")
    elif place == "commit message":
        sha = kit.commit(shop, f"Planted {SECRETS}\n\n{PEM}", at=chat.at - 1)
    elif place == "memory file":
        indented = PEM.replace("\n", "\n  ")
        kit.memory_file(shop, f"# Shop\n\n## Config\n- Planted {SECRETS}\n- The key:\n  {indented}\n")
    elif place == "neighbour":
        kit.memory_file(shop, "# Shop\n").with_name("db.md").write_text(f"- Planted {SECRETS}\n", "utf-8")
    else:
        kit.memory_file(shop, f"# Shop\n\n## Planted {SECRETS}\n- A note\n")
    model.answer(events())
    assert close(chat).code == 0
    sent = model.requests[0].text
    assert "Planted" in sent
    assert [secret for secret in (TOKEN, PASSWORD, KEY_LINE) if secret in sent] == []
    assert place != "commit message" or sha[:7] in sent


def test_the_brief_for_a_host_agent_shows_no_secret_from_a_heading(chat, shop):
    kit.memory_file(shop, f"# Shop\n\n## Planted {SECRETS}\n- A note\n")
    assert TOKEN not in kit.run("brief", cwd=shop).out + kit.run("brief", "--json", cwd=shop).out
