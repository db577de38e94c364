"""What local servers, gateways and proxies do to a call, through both real SDKs."""

import json
import socket

import pytest

from tests import kit
from tests.extractors.outcomes import POSTGRES, assert_failed, close, configure
from tests.model_server import ModelServer, Raw, error, events

pytest.importorskip("openai")
both = pytest.mark.parametrize("extractor", ["api", "openai"])

ANSWER = events(POSTGRES).text
PROSE = " ".join(f"Shipment {n} leaves the northern warehouse before the weekend." for n in range(1200))
JAPANESE = "".join(f"注文{n}は週末までに北の倉庫から出荷されます。" for n in range(1200))


def use(extractor, url, context=131_072):
    address = f'base_url = "{url}"' if extractor == "api" else f'openai_base_url = "{url}/v1"'
    configure(f'extractor = "{extractor}"\nmodel = "small"\n{address}\nopenai_context_tokens = {context}')


def reply(extractor, text=ANSWER, reasoning="", counted=0, cached=0):
    if extractor == "api":
        content = [{"type": "thinking", "thinking": reasoning}, {"type": "text", "text": text}]
        usage = {"input_tokens": counted, "cache_read_input_tokens": cached}
        return Raw(200, json.dumps({"content": content, "stop_reason": "end_turn", "usage": usage}))
    choice = {"message": {"content": text, "reasoning_content": reasoning}, "finish_reason": "stop"}
    usage = {"prompt_tokens": counted, "prompt_tokens_details": {"cached_tokens": cached}}
    return Raw(200, json.dumps({"choices": [choice], "usage": usage}))


def assert_written(result, shop):
    assert result.code == 0, result.err
    assert "Orders are stored in Postgres" in kit.memory_file(shop).read_text("utf-8")


@both
@pytest.mark.parametrize(
    ("text", "counted", "cached"),
    [(PROSE, 6000, 0), (PROSE, 16383, 0), (PROSE, 8194, 8193), (JAPANESE, 5000, 0), (JAPANESE[:3500], 4096, 0)],
    ids=["by half", "a little", "at a second try", "japanese", "short japanese"],
)
def test_a_prompt_that_the_server_cut_leaves_the_session_open(model, chat, extractor, text, counted, cached):
    use(extractor, model.url)
    model.answer(reply(extractor, counted=counted, cached=cached))
    result = close(chat.user(text))
    assert_failed(result, chat, "it cut the prompt")
    assert "larger context" in result.err


@both
@pytest.mark.parametrize(
    ("text", "counted", "cached"),
    [
        (PROSE, 13500, 0),
        (PROSE, 2500, 13000),
        (PROSE, 9, 0),
        (JAPANESE, 14000, 0),
        ("Hi", 4096, 0),
        ("=" * 90_000, 3500, 0),
    ],
    ids=["thrifty tokeniser", "cached", "cache not reported", "japanese", "short", "one long run"],
)
def test_a_low_or_round_count_alone_is_no_cut(model, chat, shop, extractor, text, counted, cached):
    use(extractor, model.url)
    model.answer(reply(extractor, counted=counted, cached=cached))
    assert_written(close(chat.user(text)), shop)


@both
def test_an_answer_that_is_filed_under_reasoning_is_used(model, chat, shop, extractor):
    use(extractor, model.url)
    model.answer(reply(extractor, text="\n", reasoning=ANSWER))
    assert_written(close(chat), shop)


@both
def test_a_draft_in_the_reasoning_is_no_answer(model, chat, extractor):
    use(extractor, model.url)
    model.answer(reply(extractor, text="", reasoning='Perhaps {"events": []}, but then again'))
    assert_failed(close(chat), chat, "reasoning and no answer")


@pytest.fixture
def proxy(monkeypatch):
    """A proxy that answers for any server, on a machine that knows only two names."""
    look_up = socket.getaddrinfo

    def known(host, *rest, **options):
        if host not in ("127.0.0.1", "127.1", "localhost", "my-laptop"):
            raise socket.gaierror
        return look_up("127.0.0.1", *rest, **options)

    monkeypatch.setattr(socket, "getaddrinfo", known)
    with ModelServer() as server:
        server.answer(events(POSTGRES))
        monkeypatch.setenv("HTTP_PROXY", server.url)
        monkeypatch.setenv("all_proxy", server.url)
        yield server


@both
@pytest.mark.parametrize("host", ["127.0.0.1", "127.1", "LocalHost", "my-laptop"])
def test_a_server_on_this_machine_is_reached_without_the_proxy(model, proxy, chat, extractor, host):
    use(extractor, f"http://{host}:{model.server_port}")
    close(chat)
    assert (bool(model.requests), proxy.requests) == (True, [])


@both
def test_another_server_is_reached_through_the_proxy(model, proxy, chat, shop, extractor):
    use(extractor, "http://localhost.models.invalid")
    assert_written(close(chat), shop)
    assert len(proxy.requests) == 1


@both
def test_a_call_that_timed_out_or_broke_off_is_not_made_again(model, chat, extractor):
    use(extractor, model.url)
    model.answer(error(504, "timeout_error", "Upstream timed out"))
    assert_failed(close(chat), chat, "504")
    assert len(model.requests) == 1

    def hang_up(request):
        raise ConnectionResetError

    model.respond = hang_up
    model.handle_error = lambda *_: None
    assert_failed(close(chat), chat, "No answer")
    assert len(model.requests) == 2


@both
def test_a_busy_server_is_asked_again(model, chat, shop, extractor):
    use(extractor, model.url)
    model.answer(error(429, "rate_limit_error", "Slow down"), events(POSTGRES))
    assert_written(close(chat), shop)


@pytest.mark.parametrize("refusals", [0, 1, 2])
def test_the_output_limit_is_given_in_a_form_that_the_server_takes(model, chat, shop, refusals):
    use("openai", model.url)
    model.answer(*[error(400, "invalid_request_error", "'max_tokens' will not do")] * refusals, events(POSTGRES))
    assert_written(close(chat), shop)
    limits = [{name: value for name, value in r.body.items() if name.startswith("max")} for r in model.requests]
    assert limits == [{"max_tokens": 16_000}, {"max_completion_tokens": 16_000}, {"max_tokens": 4_000}][: refusals + 1]


def test_the_output_limit_fits_a_small_context(model, chat):
    use("openai", model.url, context=8192)
    model.answer(events(POSTGRES))
    close(chat)
    assert 2048 <= model.requests[0].body["max_tokens"] <= 8192 - 2000


@pytest.mark.parametrize(
    ("setting", "variables", "chosen"),
    [
        ("", {"MODEL": "house-large", "DEFAULT_SONNET_MODEL": "house-medium"}, "house-large"),
        ("", {"MODEL": " ", "DEFAULT_SONNET_MODEL": "house-medium[1m]"}, "house-medium"),
        ("", {"MODEL": "opus", "DEFAULT_OPUS_MODEL": "house-large"}, "house-large"),
        ("", {"MODEL": "opusplan", "DEFAULT_SONNET_MODEL": "house-medium"}, "house-medium"),
        ('model = "mine"', {"MODEL": "house-large"}, "mine"),
    ],
)
def test_a_gateway_gets_the_model_that_the_environment_names(model, chat, monkeypatch, setting, variables, chosen):
    configure(setting)
    for name, value in variables.items():
        monkeypatch.setenv(f"ANTHROPIC_{name}", value)
    close(chat)
    assert model.requests[0].body["model"] == chosen
