"""Putting conversations into the default store, and reading what a search returns."""

import itertools
import time
import uuid

from session_close import Workspace
from session_close.base import config
from session_close.model.session import Session, Turn
from session_close.projects.finder import ProjectFinder, register
from session_close.store.root import Store
from session_close.store.sessions import key_of

SMALL_TALK = [f"Filler number {n}, on other matters" for n in range(6)]


def store():
    return Store(config.default_home())


def keep(*texts, project="shop", agent="codex", at=None, session=None):
    """Returns the key of the conversation."""
    own, at, session = store(), at or time.time(), session or uuid.uuid4().hex
    roles = itertools.cycle(("user", "assistant"))
    turns = tuple(Turn(next(roles), text, f"{session}-{n}", at) for n, text in enumerate(texts))
    finder = ProjectFinder(own)
    found = finder.by_name_only(project)
    register(finder, found)
    own.sessions.save_conversation(Session(session, agent, turns, at, at), [found])
    return key_of(agent, session)


def configure(text):
    config.default_home().mkdir(parents=True, exist_ok=True)
    (config.default_home() / "config.toml").write_text(text, "utf-8")


def texts(query, **options):
    return [hit.text for hit in Workspace().search(query, **options)]


def holding(text, folder=None):
    """The files in which any byte run spells the text, in any letter case."""
    found = (path for path in (folder or config.default_home()).rglob("*") if path.is_file())
    return [path for path in found if text.lower().encode() in path.read_bytes().lower()]
