"""Planning the history: journal entries, rejections and session records, each of which travels as a whole file.

A file that is deleted on one side stays on the other, and does not come back.
"""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from session_close import fs
from session_close.flows.sync import entries, secrets
from session_close.flows.sync.matching import Link
from session_close.flows.sync.plan import Plan, Secret
from session_close.flows.sync.remote import SIZE_LIMIT, Remote, file_name, is_allowed, key_in
from session_close.git.sync_clone import blob_id
from session_close.model.proposal import FileEdit
from session_close.store import files
from session_close.store.root import Store
from session_close.store.sync_state import Bases
from session_close.text import slug

_RECORD_KEY = re.compile(rb"(?m)^project_key: (\S+)$")
_RECORD_NAME = re.compile(r"(?P<day>\d{4}-\d\d-\d\d)-(?P<rest>.+-\d{6}(?:\.\d+)?\.md)")


class LocalFile(NamedTuple):
    path: Path
    data: bytes
    as_sent: bytes
    link: Link | None = None  # of a record
    content: dict[str, Any] | None = None  # of a JSON file, as it is sent
    is_from_elsewhere: bool = False


class HistoryPlanner:
    def __init__(self, store: Store, remote: Remote, bases: Bases, links: Sequence[Link]) -> None:
        self._store = store
        self._remote = remote
        self._bases = bases
        self._links = {link.key: link for link in links if not link.project.why_off}
        self._translation = entries.Translation(links)
        self._projects = {}  # by key here
        for link in self._links.values():
            for project in filter(None, (link.project, link.copy)):
                self._projects[project.key] = (project, link)

    def plan(self, plan: Plan) -> None:
        local = dict(self._local_entries()) | dict(self._local_records())
        names = {*local, *self._remote.names_in("journal"), *self._remote.names_in("rejections")}
        for key in self._links:
            names.update(self._remote.names_in(f"projects/{key}/records"))
        for name in sorted(names):
            self._plan_file(name, local.get(name), plan)

    def _plan_file(self, name: str, local: LocalFile | None, plan: Plan) -> None:
        base = self._bases.get(name, "")
        theirs = self._remote.blobs.get(name, "")
        if local is None:
            if not base:
                self._take(name, None, plan)
            return
        ours = blob_id(local.as_sent)
        if ours == theirs:
            plan.bases_after_write[name] = theirs
            if self._names_a_replaced_copy(local, plan):
                self._take(name, local, plan)
        elif theirs and theirs != base and (ours == base or self._is_older(name, local)):
            self._take(name, local, plan)
        elif theirs or ours != base:
            self._send(name, local, plan)

    def _is_older(self, name: str, local: LocalFile) -> bool:
        """Decide between two changed versions of an entry: a write can be undone, and then approved again."""
        if local.content is None:
            return False
        return entries.last_event(local.content) < entries.last_event(self._remote.json(name) or {})

    def _names_a_replaced_copy(self, local: LocalFile, plan: Plan) -> bool:
        return any(key.encode() in local.data for key in plan.replaced_copies)

    def _send(self, name: str, local: LocalFile, plan: Plan) -> None:
        found = _secrets_in(local)
        if found:
            plan.secrets += found
        elif len(local.as_sent) > SIZE_LIMIT:
            plan.warnings.append(f"{local.path} is not synced, because it is over {SIZE_LIMIT // fs.MB} MB.")
        else:
            plan.outgoing[name] = local.as_sent
            plan.sent_history += 1
            plan.bases_after_push[name] = blob_id(local.as_sent)
            plan.used_keys.update([local.link.key] if local.link else entries.keys_in(local.content or {}))

    def _take(self, name: str, local: LocalFile | None, plan: Plan) -> None:
        if key_in(name):
            path, data = self._incoming_record(name)
        else:
            path, data = self._incoming_entry(name, local)
        if path is None or data is None:
            self._remote.ignore(name)
            return
        if local and local.path != path:
            plan.incoming_history.append(FileEdit(str(local.path), local.data, None))
            local = None
        # Whatever else stands there is not ours to replace: a link, a note of the user's, or a sync's own write.
        if local or not (path.exists() or path.is_symlink()):
            plan.incoming_history.append(FileEdit(str(path), local.data if local else None, data))
            plan.bases_after_write[name] = self._remote.blobs[name]

    def _local_entries(self) -> Iterator[tuple[str, LocalFile]]:
        for folder in (self._store.journal.folder, self._store.proposals.rejected):
            for local_name in fs.names_in(folder, ".json"):
                name = f"{folder.name}/{local_name}"
                path = folder / local_name
                data = None if path.is_symlink() else fs.read_bytes(path)
                content = entries.read(data)
                if data is None or content is None or not is_allowed(name) or not self._translation.travels(content):
                    continue
                is_from_elsewhere = bool(content.pop("elsewhere", False))
                content = self._translation.to_remote(content)
                yield name, LocalFile(path, data, files.encode(content), None, content, is_from_elsewhere)

    def _incoming_entry(self, name: str, local: LocalFile | None) -> tuple[Path | None, bytes | None]:
        content = self._remote.json(name)
        if content is None or not entries.is_sound(name, content):
            return None, None
        content = self._translation.to_here(content)
        if name.startswith("journal/") and (local is None or local.is_from_elsewhere):
            content["elsewhere"] = True
        return self._store.home / name, files.encode(content)

    def _local_records(self) -> Iterator[tuple[str, LocalFile]]:
        """A record's name has its project's name after the day. On the remote, the folder says that."""
        for path in self._store.records.paths():
            data = None if path.is_symlink() or not path.is_file() else fs.read_bytes(path)
            key = _record_key(data or b"")
            parts = _RECORD_NAME.fullmatch(path.name)
            if data is None or parts is None or key not in self._projects:
                continue
            project, link = self._projects[key]
            rest = parts["rest"].removeprefix(f"{slug(project.name)}-")
            name = f"projects/{link.key}/records/{parts['day']}-{rest}"
            if is_allowed(name):
                yield name, LocalFile(path, data, _with_record_key(data, link.key), link)

    def _incoming_record(self, name: str) -> tuple[Path | None, bytes | None]:
        link = self._links[key_in(name)]
        data = self._remote.data(name) or b""
        parts = _RECORD_NAME.fullmatch(file_name(name))
        if parts is None or _record_key(data) != link.key:
            return None, None
        path = self._store.records.folder / f"{parts['day']}-{slug(link.project.name)}-{parts['rest']}"
        return path, _with_record_key(data, link.project.key)


def _secrets_in(local: LocalFile) -> list[Secret]:
    if local.content is not None:
        return secrets.in_json(str(local.path), local.content)
    # The project's key is no secret, though its field is called one.
    return secrets.in_text(str(local.path), _RECORD_KEY.sub(b"", local.as_sent, count=1))


def _record_key(data: bytes) -> str:
    found = _RECORD_KEY.search(data)
    return found[1].decode("utf-8", "replace") if found else ""


def _with_record_key(data: bytes, key: str) -> bytes:
    return _RECORD_KEY.sub(lambda _: f"project_key: {key}".encode(), data, count=1)
