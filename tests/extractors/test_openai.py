"""The `openai` extractor, through the real SDK."""

import json
import re
import socket
import sys

import pytest

from tests import kit
from tests.extractors.outcomes import POSTGRES, assert_failed, close, configure
from tests.model_server import ModelServer, Raw, Say, error, events

pytest.importorskip("openai")


def use(url, more=""):
    configure(f'extractor = "openai"\nmodel = "qwen3"\nopenai_base_url = "{url}/v1"\n{more}')


@pytest.fixture
def model(home):
    with ModelServer() as server:
        use(server.url)
        yield server


def prompts(model):
    return [request.body["messages"][1]["content"] for request in model.requests]


def completion(message, **more):
    return Raw(200, json.dumps({"choices": [{"message": message, "finish_reason": "stop"}], **more}))


def test_a_good_reply_is_written_without_a_key(model, chat, shop):
    model.answer(events(POSTGRES))
    result = close(chat)
    assert "- Orders are stored in Postgres" in kit.memory_file(shop).read_text("utf-8")
    assert "via openai" in result.out
    (request,) = model.requests
    assert (request.path, request.body["model"]) == ("/v1/chat/completions", "qwen3")
    assert "events" in request.body["response_format"]["json_schema"]["schema"]["required"]
    assert "tools" not in request.body


def test_only_its_own_key_is_sent(model, chat, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "the-openai-key")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "another-key")
    model.answer(events(POSTGRES))
    close(chat)
    assert model.requests[0].headers["authorization"] == "Bearer the-openai-key"
    assert "another-key" not in str(model.requests)


@pytest.mark.parametrize(
    ("first", "complaint"),
    [(Say("Here is a summary."), "not valid JSON"), (events(POSTGRES | {"type": "IDEA"}), "IDEA")],
)
def test_a_malformed_answer_is_corrected_once(model, chat, first, complaint):
    model.answer(first, events(POSTGRES))
    result = close(chat, "--json").json
    assert (result["written"]["changes"] >= 1, result["tokens"]["output"]) == (True, 68)
    asked, asked_again = prompts(model)
    assert complaint in asked_again.removeprefix(asked)


def test_a_second_malformed_answer_is_an_error(model, chat):
    model.answer(Say("Here is a summary."))
    assert_failed(close(chat), chat, "not valid JSON")
    assert len(model.requests) == 2


def test_thoughts_before_the_answer_are_passed_over(model, chat):
    model.answer(Say(f"<think>\nA {{decision}}.\n</think>\n```json\n{events(POSTGRES).text}\n```"))
    assert close(chat, "--json").json["written"]["changes"] >= 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (events(POSTGRES)._replace(stop="length"), "was cut off"),
        (events(POSTGRES)._replace(stop="content_filter"), "content filter"),
        (completion({"content": None, "refusal": "I can't help"}), "refusal: I can't help"),
        (
            error(400, "exceed_context_size_error", "request exceeds the available context size"),
            "openai_context_tokens",
        ),
        (error(401, "invalid_request_error", "Incorrect API key"), "Check OPENAI_API_KEY"),
        (Raw(404, '{"error": "model not found"}'), "404: model not found"),
        (Raw(200, '{"error": {"message": "No credit"}}'), "No credit"),
        (Raw(200, "<html>Sign in</html>", "text/html"), "not a chat completion"),
        (Raw(200, '{"choices": []}'), "not a chat completion"),
    ],
)
def test_a_failed_refused_or_cut_off_call_is_not_repeated_and_leaves_the_session_open(model, chat, reply, cause):
    model.answer(reply)
    assert_failed(close(chat), chat, cause)
    assert len(model.requests) == 1


@pytest.mark.parametrize("word", ["word", "注文の言葉"])
@pytest.mark.parametrize("tokens", [8192, 16384])
def test_every_prompt_fits_the_context_and_no_word_is_lost(model, shop, tokens, word):
    use(model.url, f"openai_context_tokens = {tokens}")
    words = [f"{word}{n}" for n in range(6000)]
    chat = kit.Chat(shop, " ".join(words)).write(shop / "db.py")
    # Each part gives new events, so the list of earlier ones outgrows its share.
    claims = (f"Fact {n} is " + "long " * 30 for n in range(1000))
    model.respond = lambda request: events(*(POSTGRES | {"claim": next(claims)} for _ in range(10)))
    close(chat)
    parts = [prompt.partition("# Conversation")[2] for prompt in prompts(model)]
    assert len(parts) > 1
    assert re.findall(rf"{word}\d+", " ".join(parts)) == words
    for request in model.requests:
        size = sum(len(message["content"].encode()) for message in request.body["messages"])
        assert size / 3 < tokens * 0.8


def test_a_context_too_small_for_the_rubric_costs_no_call(model, chat):
    use(model.url, "openai_context_tokens = 2048")
    assert_failed(close(chat), chat, "2,048 tokens leaves no room")
    assert model.requests == []


def test_a_server_that_drops_some_of_the_prompt_is_noticed(model, chat):
    model.answer(completion({"content": events(POSTGRES).text}, usage={"prompt_tokens": 256}))
    assert_failed(close(chat), chat, "counted only 256 tokens")


def test_a_server_that_is_not_running(chat):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{unheard.getsockname()[1]}"
        use(f"http://me:hunter2hunter2@{address}")
        result = close(chat)
    assert_failed(result, chat, address)
    assert "hunter2" not in result.err


@pytest.mark.parametrize("settings", ['model = "qwen3"', 'openai_base_url = "http://127.0.0.1/v1"'])
def test_there_is_no_default_server_or_model(chat, settings, monkeypatch):
    monkeypatch.setattr("openai.OpenAI", None)
    configure(settings)
    assert "needs a server and a model" in close(chat, "--extractor", "openai").err


def test_a_missing_extra_is_named(model, chat, monkeypatch):
    monkeypatch.setitem(sys.modules, "openai", None)
    assert ".[openai]" in close(chat).err
