import json
import os
import sys

import pytest

from session_close.search import query
from tests import kit
from tests.search.stock import SMALL_TALK, configure, keep, store, texts


@pytest.fixture
def model():
    if not (folder := os.environ.get("SESSION_CLOSE_TEST_MODEL")):
        pytest.skip("SESSION_CLOSE_TEST_MODEL is not set")
    configure(f"semantic_model = {json.dumps(folder)}")
    return pytest.importorskip("session_close.search.meaning").load(folder)


def test_it_is_off_by_default():
    assert query.paraphrases(store(), pytest.fail) is None


def test_without_the_extra_words_still_match(monkeypatch, home):
    configure(f"semantic_model = '{home}'")
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.delitem(sys.modules, "session_close.search.meaning", raising=False)
    monkeypatch.delattr("session_close.search.meaning", raising=False)
    keep("The kiln")
    result = kit.run("search", "kiln", "--json")
    assert (result.json["count"], "`semantic` extra" in result.err) == (1, True)


def test_without_the_model_words_still_match(home):
    pytest.importorskip("onnxruntime")
    configure(f"semantic_model = '{home / 'nothing'}'")
    keep("The kiln")
    result = kit.run("search", "kiln", "--json")
    assert (result.json["count"], "is unavailable" in result.err) == (1, True)


def test_a_turn_is_found_by_its_meaning_alone_and_filters_hold(model):
    keep("My puppy chewed the sofa", agent="cursor")
    keep(*SMALL_TALK)
    assert texts("dog damaged furniture")[0] == "My puppy chewed the sofa"
    assert texts("dog damaged furniture", agent="codex") == []


def test_each_text_is_embedded_once(model, monkeypatch):
    keep("one", "two", session="s1")
    texts("one")
    keep("one", "two", "three", session="s1")
    seen, encode = [], model.encode
    monkeypatch.setattr(model, "encode", lambda given: seen.extend(given) or encode(given))
    texts("query")
    assert seen == ["three", "query"]


def test_tidy_offers_a_paraphrase(model, shop):
    lines = ["The tests need a running Postgres", "Postgres must be up before the test suite runs", "Add CSV export"]
    kit.memory_file(shop, "## Gotchas\n" + "".join(f"- {line}\n" for line in lines))
    assert [change["before"] for change in kit.run("tidy", "--json", cwd=shop).json["changes"]] == [lines[0]]
    configure("")
    assert not kit.run("tidy", "--json", cwd=shop).json["changes"]
