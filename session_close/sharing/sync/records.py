"""Session records on their way to another machine.

A record has its project's key in its frontmatter, and its project's name in its own, after the day. On the remote it
has the remote's key, and its folder stands for the name.
"""

import re

from session_close.base.text import slug
from session_close.model.project import Project
from session_close.sharing.sync.matching import Link
from session_close.sharing.sync.remote import file_name

_KEY_LINE = re.compile(rb"(?m)^project_key: (\S+)$")
_NAME = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)-(?P<rest>.+-\d{6}(?:\.\d+)?\.md)")


def has_record_name(local_name: str) -> bool:
    return _NAME.fullmatch(local_name) is not None


def name_on_remote(local_name: str, project: Project, link: Link) -> str:
    """It is empty for a file that is not named like a record."""
    parts = _NAME.fullmatch(local_name)
    if parts is None:
        return ""
    rest = parts["rest"].removeprefix(f"{slug(project.name)}-")
    return f"projects/{link.key}/records/{parts['day']}-{rest}"


def name_here(name: str, project: Project) -> str:
    """It is empty for a file that is not named like a record."""
    parts = _NAME.fullmatch(file_name(name))
    if parts is None:
        return ""
    return f"{parts['day']}-{slug(project.name)}-{parts['rest']}"


def key_of(data: bytes) -> str:
    found = _KEY_LINE.search(data)
    return found[1].decode("utf-8", "replace") if found else ""


def with_key(data: bytes, key: str) -> bytes:
    line = f"project_key: {key}".encode()
    return _KEY_LINE.sub(lambda _: line, data, count=1)


def without_key(data: bytes) -> bytes:
    """Blank the key's line, which a search for secrets would take for one."""
    return _KEY_LINE.sub(b"", data, count=1)
