"""Session records: one short markdown file for each session, never changed once written."""

import re
import time
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from session_close.base import fs
from session_close.base.errors import SessionCloseError
from session_close.base.text import iso_date, one_line, slug
from session_close.model import session
from session_close.model.event import Handoff
from session_close.model.project import Project

# Records keep their own format number: they can lie in a vault that several releases share.
FORMAT = 1
# Only `close` and `handoff` records have been read by a person.
Via = Literal["rules", "model", "close", "handoff", "undo"]
# A name is <day>-<project>-<agent>-<session>-<time>.md. Later records of that moment end in .2.md, .3.md and so on.
NAME = r"(?P<day>\d{4}-\d\d-\d\d)-(?P<rest>(?P<session>.+)-(?P<clock>\d{6})(?:\.(?P<number>\d+))?\.md)"
_PLAIN_IN_YAML = r"\w[\w./+:-]*\w|\w"


class Record(Struct, frozen=True):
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
    def __init__(self, folder: Path, changed: set[str]) -> None:
        self.folder = folder
        self._changed = changed

    def add(self, record: Record) -> Record:
        """Store a record. A better one of the same moment becomes a new file; a rules record never follows another."""
        about = f"{slug(record.project)}-{slug(record.agent)}-{slug(record.session)}"
        day, time_of_day = _moment(record.at)
        stem = f"{day}-{about}-{time_of_day}"
        path = self.folder / f"{stem}.md"
        version = 1
        last = None
        while path.exists():
            other = read(path)
            if other and other.project_key == record.project_key and other.session == one_line(record.session):
                last = other
            version += 1
            path = self.folder / f"{stem}.{version}.md"

        if last and record.via == "rules":
            return last
        if last and last.via == record.via and last.handoff == record.handoff:
            return last
        fs.write(path, _render(record).encode())
        self._changed.add(record.project_key)
        return replace(record, path=str(path))

    def paths(self) -> list[Path]:
        names = fs.names_in(self.folder, ".md")
        return [self.folder / name for name in names if re.fullmatch(NAME, name)]

    def latest(self, project: Project | None = None) -> Iterator[Record]:
        """Yield the best record of each session, newest first. The names give the order, so few files are read."""
        names = fs.names_in(self.folder, ".md")
        if project:
            project_part = f"-{slug(project.name)}-"
            names = [name for name in names if project_part in name]

        yielded = set()
        for name in self._newest_first(names):
            record = read(self.folder / name)
            if record is None or (project and record.project_key != project.key):
                continue
            session = (record.project_key, record.agent, record.session)
            if session not in yielded:
                yielded.add(session)
                yield record

    def _newest_first(self, names: list[str]) -> list[str]:
        present = _moment(time.time() + session.DRIFT)
        dated = []
        for name in names:
            if parts := re.fullmatch(NAME, name):
                moment = (parts["day"], parts["clock"])
                if moment > present:
                    # A record from the future would stay the newest, so it counts from when its file was made.
                    moment = _moment(fs.modified_at(self.folder / name))
                dated.append((moment, int(parts["number"] or 1), name))
        return [name for _, _, name in sorted(dated, reverse=True)]


def read(path: Path) -> Record | None:
    """Read a record. None for a damaged one, a newer format or someone's own note: none of them stops a resume."""
    return parse(fs.peek(path), path)


def parse(data: bytes, path: Path) -> Record | None:
    try:
        lines = fs.decode(data, path).splitlines()
        body_start = lines.index("---", 1)
        fields = _read_frontmatter(lines[1:body_start])
        if int(fields["format"]) > FORMAT:
            return None
        return Record(
            project=fields["project"],
            project_key=fields["project_key"],
            agent=fields["agent"],
            session=fields["session"],
            at=datetime.fromisoformat(fields["time"]).timestamp(),
            via=fields["via"],
            handoff=_read_handoff(lines[body_start:]),
            branch=fields.get("branch", ""),
            path=str(path),
        )
    except (SessionCloseError, ValueError, KeyError):
        return None


def _read_frontmatter(lines: list[str]) -> dict[str, str]:
    fields = {}
    for line in lines:
        name, _, value = line.partition(": ")
        if value.startswith("'"):
            value = value[1:-1].replace("''", "'")
        fields[name] = value
    return fields


def _read_handoff(lines: list[str]) -> Handoff:
    sections: dict[str, list[str]] = {}
    title = ""
    for line in lines:
        if line.startswith("## "):
            title = line.removeprefix("## ").strip()
        elif line.startswith("- "):
            sections.setdefault(title, []).append(line.removeprefix("- "))
    return Handoff(
        last_task=" ".join(sections.get("Last task", ())),
        decisions=tuple(sections.get("Decisions", ())),
        open_threads=tuple(sections.get("Open threads", ())),
        next_action=" ".join(sections.get("Next action", ())),
    )


def _render(record: Record) -> str:
    fields = {
        "format": str(FORMAT),
        "time": datetime.fromtimestamp(record.at, UTC).isoformat(timespec="seconds"),
        "project": record.project,
        "project_key": record.project_key,
        "agent": record.agent,
        "session": record.session,
        "branch": record.branch,
        "via": record.via,
    }
    lines = ["---"]
    for name, value in fields.items():
        if value:
            lines.append(f"{name}: {_yaml_value(value)}")

    heading = f"# {one_line(record.project)}, {iso_date(record.at)}"
    if not record.reviewed:
        heading += " (unreviewed)"
    lines += ["---", "", heading]

    sections = {
        "Last task": (record.handoff.last_task,),
        "Decisions": record.handoff.decisions,
        "Open threads": record.handoff.open_threads,
        "Next action": (record.handoff.next_action,),
    }
    for title, items in sections.items():
        bullets = [f"- {one_line(item)}" for item in items if item]
        if bullets:
            lines += ["", f"## {title}", "", *bullets]
    return "\n".join(lines) + "\n"


def _yaml_value(value: str) -> str:
    """Quote a value where YAML would misread it, since a vault parses the frontmatter."""
    text = one_line(value)
    if re.fullmatch(_PLAIN_IN_YAML, text):
        return text
    escaped = text.replace("'", "''")
    return f"'{escaped}'"


def _moment(at: float) -> tuple[str, str]:
    """The day and the time of day, as a name has them."""
    return iso_date(at), time.strftime("%H%M%S", time.localtime(at))
