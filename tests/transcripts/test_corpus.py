import json
import re

from session_close.agents import discovery

HARNESS = ("<command-", "<task-notification", "<system-reminder", "<ide_", "<environment_", "[Request interrupted")


def test_every_real_transcript_reads_cleanly(corpus):
    paths = [path for path in (corpus / "transcripts").rglob("*.json*") if path.parent.name != "subagents"]
    sessions = [discovery.read(path) for path in paths]
    assert sessions
    for path, session in zip(paths, sessions, strict=True):
        assert session.agent == path.relative_to(corpus).parts[1]
        assert session.turns and not session.warnings, path
        assert not [turn for turn in session.turns if turn.role == "user" and turn.text.startswith(HARNESS)]


def test_every_labelled_quote_is_in_a_turn(corpus):
    def bare(text):
        return re.sub(r"[\s*_`]", "", text)

    missing, labels = [], list((corpus / "labels").glob("*.json"))
    for label in labels:
        (path,) = (corpus / "transcripts").rglob(f"{label.stem}.jsonl")
        texts = [bare(turn.text + turn.output) for turn in discovery.read(path).turns]
        quotes = [bare(fact["quote"]) for fact in json.loads(label.read_text(encoding="utf-8"))["facts"]]
        missing += [quote for quote in quotes if not any(quote in text for text in texts)]
    assert labels and not missing
