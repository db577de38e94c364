import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from session_close.agents import discovery
from tests.kit import run
from tests.transcripts.builders import SHOP, START, read, said
from tests.transcripts.test_discovery import opencode_database

DATABASE = Path(".local/share/opencode/opencode.db")
FAILED = {"input": {"command": "make"}, "content": [{"type": "text", "text": "No rule"}], "metadata": {"exit": 2}}
MESSAGES = [
    {"id": "m1", "type": "user", "time": {"created": START * 1000}, "text": "Cache the menu"},
    {"id": "m2", "type": "synthetic", "text": "A file's content"},
    {"id": "m3", "type": "assistant", "content": [{"type": "tool", "name": "shell", "state": FAILED}]},
    {"id": "m4", "type": "compaction"},
    {"id": "m5", "type": "assistant", "content": [{"type": "text", "text": "Cached."}]},
    {"id": "m6", "type": "idle"},
]
SAID = [("user", "prose", "Cache the menu"), ("tool", "shell", "make"), ("assistant", "prose", "Cached.")]


def execute(script):
    DATABASE.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(DATABASE)) as database:
        database.executescript(script)


def add_version_2(session_id):
    execute(
        """CREATE TABLE session_v2 (id, parent_id, directory, time_updated);
        CREATE TABLE session_message (id, session_id, type, seq, data);"""
    )
    with closing(sqlite3.connect(DATABASE)) as database, database:
        database.execute("INSERT INTO session_v2 VALUES (?, NULL, ?, ?)", (session_id, SHOP, START * 1000))
        for number, message in reversed(list(enumerate(MESSAGES))):
            data = {key: value for key, value in message.items() if key not in ("id", "type")}
            row = (message["id"], session_id, message["type"], number, json.dumps(data))
            database.execute("INSERT INTO session_message VALUES (?, ?, ?, ?, ?)", row)


def stored():
    return {found.id: discovery.read(Path(found.path)) for found in discovery.discover(under=[SHOP])}


def test_the_database_and_the_export_give_the_same_turns():
    add_version_2("ses_new")
    session = stored()["ses_new"]
    exported = read([{"info": {"id": "ses_new", "location": {"directory": SHOP}}, "messages": MESSAGES}])
    assert said(session) == SAID
    assert (session.turns[1].failed, session.turns[1].output, session.compacted) == (True, "No rule", True)
    assert (exported.turns, exported.cwd) == (session.turns, SHOP)


@pytest.mark.parametrize("new_id", ["ses_first", "ses_new"])
def test_an_upgraded_database_gives_each_session_once_in_its_newer_form(new_id):
    opencode_database(DATABASE)
    add_version_2(new_id)
    sessions = stored()
    assert sessions.keys() == {"ses_first", new_id}
    assert said(sessions[new_id]) == SAID


def test_a_message_of_an_unknown_type_is_named():
    session = read([{"info": {"id": "s"}, "messages": [*MESSAGES, {"type": "voice"}]}])
    assert said(session) == SAID
    assert "'voice'" in session.warnings[0]


@pytest.mark.parametrize("beside_a_known_table", [False, True])
def test_a_database_of_unknown_shape_is_named(beside_a_known_table):
    if beside_a_known_table:
        add_version_2("ses_new")
    execute("CREATE TABLE session_v3 (id)")
    problems = []
    assert len(discovery.discover(problems=problems)) == beside_a_known_table
    assert "opencode.db is in a form" in problems[0]
    assert "opencode.db is in a form" in run("import").err
