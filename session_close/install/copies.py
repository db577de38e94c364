"""The files that we copy whole, the skill and a plugin, and telling our copies from the user's own."""

import json
import os
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import digest
from session_close.install.steps import Entry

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


def is_our_skill(path: Path, data: bytes, entry: Entry | None) -> bool:
    """Whether the file can be replaced or removed with nothing lost. A link or a clone leads to an original."""
    if path.is_symlink() or path.parent.is_symlink() or os.path.exists(path.parent / ".git"):
        return False
    return data == skill_content() or (entry is not None and digest(data) == entry.digest)


class ScriptSetup(Struct, frozen=True):
    program: list[str]
    recall: bool


def script_content(template: Path, setup: ScriptSetup) -> bytes:
    line = f"const SETUP = {json.dumps(asdict(setup))}".encode()
    return _SETUP_LINE.sub(lambda _: line, template.read_bytes(), count=1)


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


def is_our_script(path: Path, data: bytes, template: Path, entry: Entry | None) -> bool:
    """Whether the file can be replaced or removed with nothing lost."""
    if path.is_symlink():
        return False
    if entry and digest(data) == entry.digest:
        return True
    setup = setup_of(data)
    return setup is not None and data == script_content(template, setup)
