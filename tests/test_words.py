"""The tokeniser, the stemmer, the stop words and the sentence splitter."""

import subprocess
import sys

import pytest

from session_close.base import words
from session_close.base.text import clauses, sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don’t pin v1.2.3.", ["don't", "pin", "v1.2.3"]),
        ("src/auth.py: max_age — read-only", ["src", "auth.py", "max", "age", "read", "only"]),
        ("用Redis缓存", ["用", "redis", "缓", "存"]),
        ("Größe ändern 🎉", ["grösse", "ändern"]),
        ("\ud800 --", []),
    ],
)
def test_text_splits_into_lower_case_words(text, expected):
    assert words.split(text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Pin v1.2 in auth.py.  Why? It broke!", ["Pin v1.2 in auth.py.", "Why?", "It broke!"]),
        ("Use a queue, e.g. SQS; not cron", ["Use a queue, e.g. SQS; not cron"]),
        ("**Never push.** Ask first\r\n\nThen wait", ["**Never push.**", "Ask first", "Then wait"]),
        ("Redis vs. SQS is for the devs. Ask them", ["Redis vs. SQS is for the devs.", "Ask them"]),
        ("用缓存。不要轮询！", ["用缓存。", "不要轮询！"]),
        (" \n", []),
    ],
)
def test_text_splits_into_sentences_as_written(text, expected):
    assert sentences(text) == expected


def test_a_semicolon_ends_a_clause():
    assert clauses("Use pnpm; never npm. Run `a;b`") == ["Use pnpm", "never npm.", "Run `a;b`"]


def test_forms_of_a_word_have_one_stem():
    assert words.terms("We're skipping the retries") == words.terms("skipped a retry")


@pytest.mark.parametrize("text", ["Release notes", "As noted", "A note", "Nothing"])
def test_no_other_word_stems_to_a_negation(text):
    assert not words.terms(text) & words.NEGATIONS


@pytest.mark.parametrize("text", ["It isn't safe", "We can’t", "Avoids locks", "Never"])
def test_negations_are_kept(text):
    assert words.terms(text) & words.NEGATIONS


def test_a_word_that_tells_two_claims_apart_is_no_stop_word():
    assert words.terms("Migrate before the deploy") != words.terms("Migrate after the deploy")


def test_without_the_c_stemmer_the_python_one_gives_the_same_stems():
    text = "policies were deployed generously while running migrations"
    program = (
        "import sys; sys.modules['Stemmer'] = None; from session_close.base import words; "
        "print(*words.sequence(sys.argv[1]))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, text], text=True)
    assert printed.split() == words.sequence(text) == ["polici", "deploy", "generous", "run", "migrat"]
