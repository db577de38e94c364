"""The files that we copy whole, the skill and a plugin, and telling our copies from the user's own."""

import json
import os
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.home import PROGRAM
from session_close.base.text import digest
from session_close.install.draft import Draft
from session_close.install.steps import Entry, load_ledger

_PACKAGE = Path(__file__).parent.parent
# A wheel has it inside the package, a checkout beside it.
_SOURCES = (_PACKAGE / "SKILL.md", _PACKAGE.parent / "SKILL.md")
_SETUP_LINE = re.compile(rb"^const SETUP = (\{.*\})", re.MULTILINE)


def skill_content() -> bytes:
    for path in _SOURCES:
        data = fs.read_bytes(path)
        if data:
            return data
    raise SessionCloseError("This installation has no SKILL.md.", "Install session-close again.")


class ScriptSetup(Struct, frozen=True):
    program: list[str]
    recall: bool


def _filled(template: bytes, setup: ScriptSetup | None) -> bytes:
    """A plugin's template with its set-up. The skill has none, and is copied as it is."""
    if setup is None:
        return template
    line = f"const SETUP = {json.dumps(asdict(setup))}".encode()
    return _SETUP_LINE.sub(lambda _: line, template, count=1)


def setup_of(data: bytes) -> ScriptSetup | None:
    """What a copy was filled in with. None if that cannot be told."""
    line = _SETUP_LINE.search(data)
    if not line:
        return None
    try:
        fields = json.loads(line[1])
        first, *rest = map(str, fields["program"])
        return ScriptSetup([first, *rest], bool(fields["recall"]))
    except (ValueError, KeyError, TypeError):
        return None


def add(draft: Draft, path: Path, subject: str, template: bytes, setup: ScriptSetup | None = None) -> None:
    """Write a copy, or bring ours up to date."""
    content = _filled(template, setup)
    data = draft.read(path)
    if data is None or _is_ours(path, data, template, draft.ledger.files.get(str(path))):
        draft.write(path, content, subject)
        entry = draft.ledger.files.setdefault(str(path), Entry())
        entry.created |= data is None
        entry.digest = digest(content)
    elif data != content:
        what = "plugin" if setup else "skill"
        draft.notes.append(f"Kept your own {path}. To get this version's {what}, move it away and install again.")


def remove(draft: Draft, path: Path, subject: str, template: bytes) -> None:
    data = draft.read(path)
    entry = draft.forget(path) or Entry()
    if data is None:
        return
    if entry.created and _is_ours(path, data, template, entry):
        draft.write(path, None, subject)
    else:
        draft.notes.append(f"Kept {path}: you edited it or put it there. Delete it if you no longer want it.")


def is_outdated(path: Path, template: bytes) -> bool:
    """Whether `add` would replace a plugin of ours that an earlier release wrote."""
    data = fs.read_bytes(path) or b""
    is_current = data == _filled(template, setup_of(data))
    return not is_current and _is_ours(path, data, template, load_ledger().files.get(str(path)))


def _is_ours(path: Path, data: bytes, template: bytes, entry: Entry | None) -> bool:
    """Whether the file can be replaced or removed with nothing lost. A link or a clone leads to an original."""
    if path.is_symlink():
        return False
    folder = path.parent
    if folder.name == PROGRAM and (folder.is_symlink() or os.path.exists(folder / ".git")):
        return False
    if entry and digest(data) == entry.digest:
        return True
    return data == _filled(template, setup_of(data))
