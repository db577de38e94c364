import json

import pytest

from benchmarks.quality import main

SCORER = """
def score(bullets_by_stem, labels):
    bullets = [bullet for found in bullets_by_stem.values() for bullet in found]
    hits = sum("Postgres" in bullet for bullet in bullets)
    return {"must_recall": min(hits, 1), "precision": hits / len(bullets),
            "bullets_per_session": len(bullets), "chars_per_session": sum(map(len, bullets))}
"""


@pytest.fixture
def small_corpus(tmp_path, monkeypatch):
    folder = tmp_path / "corpus"
    for name in ("labels", "transcripts"):
        (folder / name).mkdir(parents=True)
    turns = [("user", "Redis is nice. We decided to use Postgres because it has JSONB."), ("assistant", "Noted.")]
    lines = [json.dumps({"role": role, "text": text}) for role, text in turns]
    (folder / "transcripts/shop.jsonl").write_text("\n".join(lines), encoding="utf-8")
    (folder / "labels/shop.json").write_text('{"never": [{"claim": "Orders live in Redis"}]}', encoding="utf-8")
    (folder / "score.py").write_text(SCORER, encoding="utf-8")
    monkeypatch.setenv("SESSION_CLOSE_CORPUS", str(folder))
    return folder


def test_without_a_corpus_it_says_how_to_get_one(monkeypatch, capsys):
    monkeypatch.delenv("SESSION_CLOSE_CORPUS", raising=False)
    assert main([]) == 0
    assert "SESSION_CLOSE_CORPUS" in capsys.readouterr().out


def test_the_rules_are_scored_through_the_command_line(small_corpus, capsys):
    assert main(["--json"]) == 0
    report = json.loads(capsys.readouterr().out)
    assert (report["must_recall"], report["precision"], report["ticked_per_session"]) == (1, 1, 0)
    assert report["brief_share"] > 0


def test_saved_events_are_scored_and_a_ticked_never_item_is_shown(small_corpus, tmp_path, capsys):
    event = {"type": "DECISION", "claim": "Orders live in Redis", "quote": "Redis is nice"}
    (tmp_path / "shop.json").write_text(json.dumps({"events": [event]}), encoding="utf-8")
    assert main(["--events", str(tmp_path)]) == 0
    assert "never: Orders live in Redis" in capsys.readouterr().out


def test_a_folder_without_events_is_an_error(small_corpus, tmp_path, capsys):
    assert main(["--events", str(tmp_path)]) == 1
    assert "<transcript stem>.json" in capsys.readouterr().err
