"""The plugin file of an agent that has no hook settings. The whole file is ours, and one line of it is filled in."""

import json
import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from session_close.install.ledger import Entry
from session_close.text import digest

_SETUP_LINE = re.compile(rb"^const SETUP = (\{.*\})", re.MULTILINE)


class ScriptSetup(Struct, frozen=True):
    program: list[str]
    recall: bool


def content(template: Path, setup: ScriptSetup) -> bytes:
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


def is_our_copy(path: Path, data: bytes, template: Path, entry: Entry | None) -> bool:
    """Whether the file can be replaced or removed with nothing lost."""
    if path.is_symlink():
        return False
    if entry and digest(data) == entry.digest:
        return True
    setup = setup_of(data)
    return setup is not None and data == content(template, setup)
