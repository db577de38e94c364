"""Settings, events and names as people give them, and the limits on each."""

import json
import sys

import pytest

from session_close import Workspace
from session_close.base import config
from session_close.base.errors import SessionCloseError
from session_close.markdown import blocks, document
from session_close.markdown.document import Document
from tests import kit

CLAIM = "Checkout → 決済 uses café prices"
SAVED = {
    "bom": lambda text: text.encode("utf-8-sig"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "mixed": lambda text: text.replace("\n", "\r\n", 1).encode(),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16 without a mark": lambda text: text.encode("utf-16-le"),
    "blank lines, no last one": lambda text: ("\n" + text.replace("\n", "\n\n")).rstrip().encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_settings_and_events_as_editors_save_them(shop, home, form):
    config.default_home().mkdir(parents=True)
    settings = "Extractor = 'RULES'\nmemory-lines = 9\n[Headings]\nDecisions = '決定'\n"
    (config.default_home() / "config.toml").write_bytes(SAVED[form](settings))
    expected = config.Config(extractor="rules", memory_lines=9, headings={"decisions": ["決定"]})
    assert config.load(config.default_home()) == expected
    events = json.dumps({"Events": [kit.event(CLAIM, type="decision")]}, indent=1, ensure_ascii=False)
    (home / "e.json").write_bytes(SAVED[form](events))
    made = kit.run("propose", "--session", kit.Chat(shop, CLAIM).id, "--events", home / "e.json", "--json", cwd=shop)
    assert [(change["section"], change["after"]) for change in made.json["changes"]] == [("決定", CLAIM)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("model = 'café'", "Latin-1"),
        ("model = opus", "not valid TOML"),
        ("modle = 'a'", "Did you mean model"),
        ("model = 'a'\nModel = 'b'", "set twice"),
        ('records_dir = "C:\\notes"', "single quotes"),
        ('[memory_files]\nshop = "docs\\todo.md"', "single quotes"),
        ("decay_factor = '0,9'", "a number"),
        ("memory_lines = true", "whole number"),
        pytest.param("memory_lines = " + "9" * 400, "whole number", id="huge"),
        pytest.param("model = " + "[" * 5000, "not valid TOML", id="deep"),
    ],
)
def test_a_bad_setting_names_its_cause(home, text, cause):
    (home / "config.toml").write_bytes(text.encode("latin-1"))
    with pytest.raises(SessionCloseError, match=cause):
        Workspace(home)


@pytest.mark.parametrize(
    ("platform", "folder"),
    [("win32", "AppData/Local"), ("darwin", "Library/Application Support"), ("linux", ".local/share")],
)
def test_each_platform_has_its_data_folder(home, monkeypatch, platform, folder):
    monkeypatch.setattr(sys, "platform", platform)
    monkeypatch.setenv("XDG_DATA_HOME", "relative")
    assert config.default_home() == home / folder / "session-close"


@pytest.mark.parametrize(
    "environment", [{"PYTHONIOENCODING": "cp1252"}, {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}]
)
def test_text_survives_any_locale(shop, environment):
    claim = CLAIM + r" from C:\Users\new\tax.csv"
    file, chat = kit.memory_file(shop, "# 店\n"), kit.Chat(shop, claim)
    events = json.dumps([kit.event(claim)], ensure_ascii=False)
    result = kit.spawn("close", "--session", chat.id, "--events", "-", "--yes", stdin=events, cwd=shop, **environment)
    assert claim in result.out
    assert file.read_text("utf-8") == f"# 店\n\n## Decisions\n\n- {claim}\n"


def test_a_latin_1_memory_file_is_named_and_left_alone(scene):
    scene.file.write_bytes("# Café\n".encode("latin-1"))
    old = scene.files()
    assert "Latin-1" in scene.run("apply", scene.id).err
    assert scene.files() == old


def test_a_claim_stays_text(shop):
    claim = "Use [/x] tags\n## Status\n\x1b[31mred\x1b]0;title\x07"
    chat = kit.Chat(shop, "Use [/x] tags")
    events = json.dumps([kit.event(claim, "Use [/x] tags")])
    result = kit.run("close", "--session", chat.id, "--events", "-", "--yes", stdin=events, cwd=shop)
    assert kit.memory_file(shop).read_text("utf-8").endswith("## Decisions\n\n- Use [/x] tags ## Status red\n")
    assert "\x1b" not in result.out + result.err


@pytest.mark.parametrize("name", ["../x", "..\\x", "x\n../y"])
def test_a_name_is_never_a_way_out_of_the_folder(scene, home, name):
    chat = kit.Chat(scene.shop, CLAIM)
    old = kit.snapshot(home)
    close = ["close", "--session", chat.id, "--events", "-", "--yes"]
    assert kit.run(*close, name, stdin=json.dumps([kit.event(CLAIM)]), cwd=scene.shop).code == 1
    kit.run(*close, stdin=json.dumps([kit.event(CLAIM, project=name)]), cwd=scene.shop)
    assert scene.run("apply", name).code == scene.run("undo", name).code == 1
    changed = [path for path, data in kit.snapshot(home).items() if old.get(path) != data]
    assert all(path.is_relative_to(scene.store) or path.parent == scene.folder for path in changed)


def test_a_query_stays_text(scene):
    assert "entries" in scene.run("search", 'a-b "c', "--json").json


@pytest.mark.parametrize(
    ("make", "limit"),
    [
        (lambda n: "\n" * n, document.MOST_LINES),
        (lambda n: "a" * n + "\r\n", document.LONGEST_LINE),
        (lambda n: "".join("  " * depth + "- a\n" for depth in range(n)), blocks.DEEPEST),
    ],
)
def test_memory_limits_are_exact(make, limit):
    assert Document("m.md", (make(limit) + "## TODO").encode(), {}).section("backlog")
    with pytest.raises(SessionCloseError, match=f"m.md.* over the limit of {limit:,}"):
        Document("m.md", (make(limit + 1) + "## TODO").encode(), {})


def test_a_memory_file_over_the_size_limit_is_refused(scene):
    scene.file.write_bytes(b"x" * (document.SIZE_LIMIT + 1))
    assert "over the limit of 4 MB" in scene.run("apply", scene.id).err


@pytest.mark.parametrize(
    ("events", "cause"),
    [
        pytest.param(json.dumps([kit.event("a")] * 1001), "over the limit of 1000", id="count"),
        pytest.param(json.dumps([kit.event("a" * 10_001)]), "up to 10000 characters", id="length"),
        pytest.param("[" * 200_000, "nested too deeply", id="nesting"),
        pytest.param(" " * (4 * 1024 * 1024 + 1), "over the limit of 4 MB", id="size"),
    ],
)
def test_events_over_a_limit_are_refused(shop, events, cause):
    assert cause in kit.run("propose", "--events", "-", stdin=events, cwd=shop).err
