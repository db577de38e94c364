"""Session records: one short markdown file for each session, never changed once written."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.text import iso_date, one_line, slug

# Records keep their own format number: they can lie in a vault that several releases share.
FORMAT = 1
# Only `close` and `handoff` records have been read by a person.
Via = Literal["rules", "model", "close", "handoff", "undo"]
_PARTS = {
    "last_task": "Last task",
    "decisions": "Decisions",
    "open_threads": "Open threads",
    "next_action": "Next action",
}
_NAME_END = re.compile(r"-(\d{6})(?:\.(\d+))?\.md$")


class Record(NamedTuple):
    project: str
    project_key: str
    agent: str
    session: str
    at: float
    via: str
    handoff: Handoff
    branch: str = ""
    path: str = ""

    @property
    def reviewed(self) -> bool:
        return self.via in ("close", "handoff")


class Records:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def add(self, record: Record) -> Record:
        """A better record of the same moment becomes a new file; a rules record never follows another."""
        clock = time.strftime("%H%M%S", time.localtime(record.at))
        stem = f"{iso_date(record.at)}-{slug(record.project)}-{slug(record.agent)}-{slug(record.session)}-{clock}"
        path, number, last = self.folder / f"{stem}.md", 1, None
        while path.exists():
            other = read(path)
            if other and (other.project_key, other.session) == (record.project_key, one_line(record.session)):
                last = other
            number += 1
            path = self.folder / f"{stem}.{number}.md"
        if last and (record.via == "rules" or (last.via, last.handoff) == (record.via, record.handoff)):
            return last
        fs.write(path, _render(record).encode())
        return record._replace(path=str(path))

    def paths(self) -> list[Path]:
        return [self.folder / name for name in fs.names_in(self.folder, ".md") if _NAME_END.search(name)]

    def latest(self, project: Project | None = None) -> Iterator[Record]:
        """The best record of each session, newest first. The names give the order, so few files are read."""
        part = f"-{slug(project.name)}-" if project else ""
        named = ((name, _NAME_END.search(name)) for name in fs.names_in(self.folder, ".md") if part in name)
        order = sorted(((name[:10], end[1], int(end[2] or 1), name) for name, end in named if end), reverse=True)
        seen = set()
        for *_, name in order:
            record = read(self.folder / name)
            if record and (not project or record.project_key == project.key):
                if (identity := (record.project_key, record.agent, record.session)) not in seen:
                    yield record
                seen.add(identity)


def _render(record: Record) -> str:
    when = datetime.fromtimestamp(record.at, UTC).isoformat(timespec="seconds")
    fields = {"format": str(FORMAT), "time": when}
    fields |= {name: getattr(record, name) for name in ("project", "project_key", "agent", "session", "branch", "via")}
    lines = ["---", *(f"{name}: {_scalar(value)}" for name, value in fields.items() if value), "---", ""]
    lines.append(f"# {one_line(record.project)}, {iso_date(record.at)}{'' if record.reviewed else ' (unreviewed)'}")
    for name, title in _PARTS.items():
        value = getattr(record.handoff, name)
        if items := [one_line(item) for item in ([value] if isinstance(value, str) else value) if item]:
            lines += ["", f"## {title}", "", *(f"- {item}" for item in items)]
    return "\n".join(lines) + "\n"


def _scalar(value: str) -> str:
    """Quoted where YAML would misread it, since a vault parses the frontmatter."""
    text = one_line(value)
    return text if re.fullmatch(r"\w[\w./+:-]*\w|\w", text) else "'" + text.replace("'", "''") + "'"


def read(path: Path) -> Record | None:
    """None for a damaged record, a newer format or someone's own note: none of them stops a resume."""
    try:
        lines = fs.decode(fs.read_bytes(path, fs.MB) or b"", path).splitlines()
        body = lines.index("---", 1)
        pairs = (line.partition(": ") for line in lines[1:body])
        fields = {name: value[1:-1].replace("''", "'") if value[:1] == "'" else value for name, _, value in pairs}
        if int(fields["format"]) > FORMAT:
            return None
        parts: dict[str, list[str]] = {title: [] for title in _PARTS.values()}
        items: list[str] = []
        for line in lines[body:]:
            if line.startswith("## "):
                items = parts.get(line[3:].strip(), [])
            elif line.startswith("- "):
                items.append(line[2:])
        task, decisions, threads, action = parts.values()
        handoff = Handoff(" ".join(task), tuple(decisions), tuple(threads), " ".join(action))
        at = datetime.fromisoformat(fields["time"]).timestamp()
        who = (fields["project"], fields["project_key"], fields["agent"], fields["session"])
        return Record(*who, at, fields["via"], handoff, fields.get("branch", ""), str(path))
    except (SessionCloseError, ValueError, KeyError):
        return None
