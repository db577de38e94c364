"""Erasing a text from one store, file by file, so that each still loads."""

import contextlib
import json
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from session_close import fs
from session_close.errors import SessionCloseError
from session_close.flows.forget.erasure import Erasure
from session_close.flows.forget.leak import Leak
from session_close.store import typed
from session_close.store.images import PACK_SUFFIX, Images, load_pack
from session_close.store.live import Live
from session_close.store.root import Store

# Anything else in the store's folder, such as config.toml and memory/, is only looked at. Live logs come first,
# because a session that stops meanwhile moves its text into the others.
_OURS = (
    "live",
    "conversations",
    "sessions",
    "proposals",
    "rejections",
    "disputes",
    "journal",
    "undo",
    "projects",
    "tickets",
    "seen",
)
_LOG = "hook.log"
_ELSEWHERE = ("cache", "tenants", ".git")
# Values that are ids, keywords or places of memory. Changing one would break the file or lose a project.
_STRUCTURE = frozenset(
    {"id", "key", "project", "agent", "session", "session_id", "proposal_id", "turn", "turns", "last_turn", "target"}
    | {"op", "strategy", "origin", "role", "kind", "type", "speaker", "line", "extractor", "stamp"}
    | {"failed_gates", "passed_gates"}
    | {"root", "roots", "checkout", "memory_file", "memory_dir", "file", "files", "deletes"}
    | {"place", "projects", "named_files", "earlier_files", "personal_file", "host_dir", "shared_file", "git_config"}
)
_RECORD_STRUCTURE = re.compile(
    r"(?:format|time|project_key|agent|session|via): \S+\s*|## (?:Last task|Decisions|Open threads|Next action)\s*"
)
_RECORD_LINE_STARTS = ("project: ", "branch: ", "- ")


def erase(store: Store, leak: Leak, erasure: Erasure) -> None:
    """Erase a text from our own files, and list the other files of the store that hold it."""
    live = Live(store.home)
    for part in (*_OURS, _LOG):
        for path in _files(store.home / part):
            with contextlib.ExitStack() as held:
                if part == "live" and not erasure.dry_run:
                    with contextlib.suppress(SessionCloseError):
                        held.enter_context(live.locked(path.stem))
                _erase_from(path, leak, erasure)
    if store.records.folder != store.home / "sessions":
        for path in store.records.paths():
            _erase_from(path, leak, erasure)
    for name in fs.names_in(store.home):
        if name in (*_OURS, _LOG, *_ELSEWHERE):
            continue
        for path in _files(store.home / name):
            if str(path) not in erasure.files and leak.is_in_file(path):
                erasure.remaining.append(str(path))


def _files(place: Path) -> Iterator[Path]:
    """Yield the file `place`, or the files anywhere in that folder, but no locks."""
    paths = [place]
    for folder, _, names in os.walk(place):
        paths += [Path(folder, name) for name in sorted(names)]
    for path in paths:
        is_lock = path.suffix == ".lock" or path.name == "lock"
        if path.is_file() and not is_lock:
            yield path


def _erase_from(path: Path, leak: Leak, erasure: Erasure) -> None:
    if PACK_SUFFIX in path.name:
        _drop_from_pack(path, leak, erasure)
        return
    if ".images" in path.name or path.name == "pending.damaged":
        _drop_images(path, leak, erasure)
        return
    data = fs.read_bytes(path) or b""
    mark, encoding = fs.sniff(data)
    # Latin-1 maps every byte to itself, so even a damaged file keeps its other bytes.
    try:
        text = data[len(mark) :].decode(encoding)
    except UnicodeDecodeError:
        mark = b""
        encoding = "latin-1"
        text = data.decode(encoding)
    erased = _erased_content(text, path.suffix, leak)
    if erased != text:
        data = mark + erased.encode(encoding, "backslashreplace")
        erasure.rewrite(path, data)
    if leak.is_in(data) or leak.erased(path.name) != path.name:
        erasure.remaining.append(str(path))


def _drop_images(path: Path, leak: Leak, erasure: Erasure) -> None:
    """Delete undo images that hold the leak, or cannot be read. An undo from altered ones would corrupt memory."""
    try:
        images = typed.load(path, Images)
    except SessionCloseError:
        erasure.remove(path)
        return
    if images and _holds(images, leak):
        erasure.remove(path)
        if path.stem == images.id:
            erasure.lost_undos.append(images.id)


def _drop_from_pack(path: Path, leak: Leak, erasure: Erasure) -> None:
    try:
        write_ids = [images.id for images in load_pack(path) if _holds(images, leak)]
    except SessionCloseError:
        erasure.remove(path)
        return
    if write_ids:
        erasure.remove_from_pack(path, write_ids)
        erasure.lost_undos += write_ids


def _holds(images: Images, leak: Leak) -> bool:
    for edit in images.edits:
        for data in (edit.before, edit.after, os.fsencode(edit.path)):
            if data and leak.is_in(data):
                return True
    return False


def _erased_content(text: str, suffix: str, leak: Leak) -> str:
    if suffix == ".md":
        return "\n".join(_erased_record_line(line, leak) for line in text.split("\n"))
    if suffix == ".jsonl":
        return "\n".join(_erased_json(line, leak) for line in text.split("\n"))
    if suffix == ".json":
        return _erased_json(text, leak)
    return leak.erased(text)


def _erased_record_line(line: str, leak: Leak) -> str:
    if _RECORD_STRUCTURE.fullmatch(line):
        return line
    for start in _RECORD_LINE_STARTS:
        if line.startswith(start):
            return start + leak.erased(line.removeprefix(start))
    return leak.erased(line)


def _erased_json(text: str, leak: Leak) -> str:
    try:
        stored = json.loads(text)
    except (ValueError, RecursionError):
        return leak.erased(text)
    erased = _erased_value(stored, "", leak)
    if erased == stored:
        return text
    line_end = "\n" if text.endswith("\n") else ""
    return json.dumps(erased, ensure_ascii=False) + line_end


def _erased_value(value: Any, field: str, leak: Leak) -> Any:
    if isinstance(value, dict):
        return {name: _erased_value(inner, name, leak) for name, inner in value.items()}
    if isinstance(value, list):
        return [_erased_value(inner, field, leak) for inner in value]
    if isinstance(value, str) and field not in _STRUCTURE:
        return leak.erased(value)
    return value
