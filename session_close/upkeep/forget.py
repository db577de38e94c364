"""`forget`: erasing a session or a leaked text from our own files. Memory files are the user's, and stay."""

import contextlib
import json
import os
import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import discovery
from session_close.base import fs
from session_close.base.errors import NotFoundError, SessionCloseError, explain
from session_close.context import Context
from session_close.memory import reading
from session_close.model.proposal import Proposal, Write, WrittenFile
from session_close.review.log import path_of, paths_of
from session_close.search.index import Index
from session_close.sharing.sync import remote
from session_close.store import files, images, records, tenants, typed
from session_close.store.images import PACK_SUFFIX, Images, UndoImages, load_pack
from session_close.store.live import Live
from session_close.store.root import Store
from session_close.store.sessions import FORGOTTEN, file_name

MARKER = "[forgotten]"
_SHORTEST = 6  # in bytes, so two CJK characters are enough
_SHORTEST_CUT = 12
_SPACE = r"(?:\s|\\[nrt])+"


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


_SHORTEST_PREFIX = 8
_MOST_IDS_SHOWN = 10


class Leak:
    """A leaked text. Letter case and spacing do not count, since records and titles put text on one line."""

    def __init__(self, text: str) -> None:
        words = text.split()
        size = len("".join(words).encode("utf-8", "replace"))
        if size < _SHORTEST or text.strip().lower() in MARKER:
            raise SessionCloseError(
                "That text is too short or too common to forget: erasing it everywhere would shred the store.",
                f"Give at least {_SHORTEST} characters, with the words around it if need be.",
            )
        self._whole = re.compile(_pattern_of(words), re.IGNORECASE)
        self._line = " ".join(words).lower()
        start = re.escape(self._line[:_SHORTEST_CUT])
        self._shortened = re.compile(rf"{start}[^…\n]{{0,{len(text)}}}…", re.IGNORECASE)

    def erased(self, text: str) -> str:
        """Return `text` without the leak, and without a start of it that was left where a line was shortened."""
        text = self._whole.sub(MARKER, text)
        if "…" not in text:
            return text
        return self._shortened.sub(self._erase_if_start_of_leak, text)

    def _erase_if_start_of_leak(self, found: re.Match[str]) -> str:
        kept_part = found[0].removesuffix("…")
        if self._line.startswith(kept_part.lower()):
            return MARKER
        return found[0]

    def is_in(self, data: bytes) -> bool:
        """Look for the leak in data of any Unicode encoding, or of Windows's legacy one."""
        _, own_encoding = fs.sniff(data)
        texts = (data.decode(encoding, "replace") for encoding in (own_encoding, "cp1252"))
        return any(self._whole.search(text) for text in texts)

    def is_in_file(self, path: Path) -> bool:
        """Look for the leak in a file. One that cannot be read counts as free of it."""
        with contextlib.suppress(SessionCloseError):
            return path.is_file() and self.is_in(fs.read_bytes(path) or b"")
        return False


def _pattern_of(words: list[str]) -> str:
    """Make a pattern for the words as JSON escapes them, in both of its ways, and as they are."""
    in_ascii_json = [json.dumps(word)[1:-1] for word in words]
    in_json = [json.dumps(word, ensure_ascii=False)[1:-1] for word in words]
    forms = []
    for spelling in (in_ascii_json, in_json, words):
        form = _SPACE.join(map(re.escape, spelling))
        if form not in forms:
            forms.append(form)
    return "|".join(forms)


class Erasure:
    """The files that were changed, the undos that were lost, and the files that only the user can clean."""

    def __init__(self, *, dry_run: bool) -> None:
        self.dry_run = dry_run
        self.files: list[str] = []
        self.lost_undos: list[str] = []
        self.remaining: list[str] = []

    def remove(self, path: Path) -> None:
        if path.exists():
            self.files.append(str(path))
            if not self.dry_run:
                fs.remove(path)

    def remove_from_pack(self, pack: Path, write_ids: Collection[str]) -> None:
        """Take some writes' undo images out of a pack. The others can still be undone."""
        remaining = images.pack_without(pack, write_ids)
        if remaining:
            self.rewrite(pack, remaining)
        else:
            self.remove(pack)

    def rewrite(self, path: Path, data: bytes) -> None:
        """Replace a file's content. It keeps its date, from which a conversation's expiry is counted."""
        self.files.append(str(path))
        if not self.dry_run:
            with contextlib.suppress(FileNotFoundError):
                before = path.stat()
                fs.write(path, data)
                os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def erase_text(store: Store, leak: Leak, erasure: Erasure) -> None:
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


def identify(store: Store, written: str) -> tuple[set[str], str]:
    """Return the agents that have a session of this id, and the whole id."""
    exact = set()
    by_prefix = set()
    for agent, session_id, name in _names(store, written):
        if name == written:
            exact.add((agent, session_id))
        elif name.startswith(written) and len(written) >= _SHORTEST_PREFIX:
            by_prefix.add((agent, session_id))
    found = exact or by_prefix
    agents = {agent for agent, _ in found}
    ids = sorted({session_id for _, session_id in found})
    if not ids:
        raise NotFoundError("There is no session with that id.", "`session-close sessions` lists them.")
    if len(ids) > 1:
        shown = ", ".join(ids[:_MOST_IDS_SHOWN])
        raise SessionCloseError(f"Several sessions match: {shown}.", "Give the whole id of one.")
    return agents, ids[0]


def _names(store: Store, written: str) -> Iterator[tuple[str, str, str]]:
    """Yield each session's agent and id, with a name that it goes by."""
    for agent, session_id in _known_sessions(store, written):
        yield agent, session_id, session_id
    for state in Live(store.home).all():
        yield state.agent, state.id, state.id
        yield state.agent, state.id, state.content_session_id


def _known_sessions(store: Store, written: str) -> Iterator[tuple[str, str]]:
    """Yield the agent and id of each session that left a trace, in the store or among the agents' transcripts."""
    yield from _sessions_taken_in(store, written)
    yield from _sessions_of_changes(store)
    yield from _sessions_not_taken_in(store)


def _sessions_taken_in(store: Store, written: str) -> Iterator[tuple[str, str]]:
    sessions = store.sessions
    for kept in sessions.find_conversations(written):
        yield kept.session.agent, kept.session.id
    for record in store.records.latest():
        yield record.agent, record.session
    for project in store.projects.all():
        for is_open in (True, False):
            for tracked in sessions.tracked(project.key, is_open=is_open):
                yield tracked.agent, tracked.id


def _sessions_of_changes(store: Store) -> Iterator[tuple[str, str]]:
    closes: list[Write | Proposal] = [*store.journal.writes(), *store.proposals.all()]
    for close in closes:
        for closed in close.sessions:
            yield closed.source.agent, closed.source.id
    disputes = store.disputes.get(store.disputes.keys())
    for change in disputes.values():
        yield change.source.agent, change.source.id


def _sessions_not_taken_in(store: Store) -> Iterator[tuple[str, str]]:
    tickets = store.sessions.tickets
    for name in fs.names_in(tickets, ".json"):
        ticket = files.load_or_skip(tickets / name) or {}
        yield str(ticket.get("agent", "")), str(ticket.get("session", ""))
    if not store.is_tenant:
        for transcript in discovery.discover():
            yield transcript.agent, transcript.id


def erase_session(context: Context, agents: set[str], session_id: str, erasure: Erasure) -> None:
    """Erase a session from every part of the store."""
    store = context.store
    _erase_live_session(store, session_id, erasure)
    for agent in agents:
        _erase_conversation(store, agent, session_id, erasure)
    _erase_records(store, session_id, erasure)
    _erase_proposals(store, session_id, erasure)
    _erase_disputes(store, session_id, erasure)
    _erase_writes(context, session_id, erasure)
    _erase_log_lines(store, session_id, erasure)


def _erase_live_session(store: Store, session_id: str, erasure: Erasure) -> None:
    live = Live(store.home)
    if not live.find(session_id):
        return
    with contextlib.ExitStack() as locks:
        if not erasure.dry_run:
            locks.enter_context(live.locked(session_id))
        erasure.remove(live.folder / f"{session_id}.json")
        erasure.remove(live.folder / f"{session_id}.jsonl")


def _erase_conversation(store: Store, agent: str, session_id: str, erasure: Erasure) -> None:
    sessions = store.sessions
    name = file_name(agent, session_id)
    if not erasure.dry_run:
        sessions.note_seen(agent, session_id, FORGOTTEN)
    for path in (sessions.tickets / name, sessions.conversations / name):
        erasure.remove(path)
        if not erasure.dry_run:
            fs.remove_drafts(path)
    for path in store.home.glob(f"projects/*/*/{name}"):
        erasure.remove(path)


def _erase_records(store: Store, session_id: str, erasure: Erasure) -> None:
    for path in store.records.paths():
        record = records.read(path)
        if record and record.session == session_id:
            erasure.remove(path)


def _erase_log_lines(store: Store, session_id: str, erasure: Erasure) -> None:
    path = store.home / "hook.log"
    content = fs.read_bytes(path) or b""
    wanted = session_id.encode("utf-8", "replace")
    if wanted not in content:
        return
    other_lines = [line for line in content.splitlines(keepends=True) if wanted not in line]
    erasure.rewrite(path, b"".join(other_lines))


def _erase_proposals(store: Store, session_id: str, erasure: Erasure) -> None:
    for proposal in store.proposals.all():
        if _closes(proposal, session_id):
            erasure.remove(store.proposals.rejected / f"{proposal.id}.json")
            erasure.remove(store.proposals.folder / f"{proposal.id}.json")


def _erase_disputes(store: Store, session_id: str, erasure: Erasure) -> None:
    disputes = store.disputes.get(store.disputes.keys())
    for key, change in disputes.items():
        if change.source.id == session_id:
            erasure.remove(store.disputes.path(key))


def _erase_writes(context: Context, session_id: str, erasure: Erasure) -> None:
    """Take a session out of the journal.

    An emptied entry stays, so that a bare `undo` does not take back an older write instead.
    """
    journal = context.store.journal
    for write in journal.writes():
        if not _closes(write, session_id):
            continue
        _erase_images(journal.undo_images, write.id, erasure)
        if not write.undone:
            erasure.remaining += _files_with_its_lines(context, write, session_id)
        emptied = _without_session(write, session_id)
        content = files.encode(typed.plain(emptied))
        erasure.rewrite(journal.folder / f"{write.id}.json", content)


def _closes(close: Write | Proposal, session_id: str) -> bool:
    return any(closed.source.id == session_id for closed in close.sessions)


def _files_with_its_lines(context: Context, write: Write, session_id: str) -> list[str]:
    paths = []
    for change in write.applied:
        if change.source.id == session_id and change.after:
            file = WrittenFile(change.project, change.file)
            paths.append(path_of(context, write, file))
    return paths


def _without_session(write: Write, session_id: str) -> Write:
    return replace(
        write,
        sessions=tuple(closed for closed in write.sessions if closed.source.id != session_id),
        applied=tuple(change for change in write.applied if change.source.id != session_id),
        declined=tuple(change for change in write.declined if change.source.id != session_id),
    )


def _erase_images(undo_images: UndoImages, write_id: str, erasure: Erasure) -> None:
    own_file = undo_images.own_file(write_id)
    packs = undo_images.packs_with(write_id)
    if packs or own_file.exists():
        erasure.lost_undos.append(write_id)
    erasure.remove(own_file)
    for pack in packs:
        erasure.remove_from_pack(pack, {write_id})


class Forgotten(Struct, frozen=True):
    session: str  # empty for a text, which is never repeated
    files: tuple[str, ...]  # changed or deleted
    lost_undos: tuple[str, ...]  # the ids of writes that can no longer be taken back
    remaining: tuple[str, ...]  # files that still hold the text, or facts from the session
    dry_run: bool
    remote: str = ""  # what the remote of `sync` still holds, in words


def forget(context: Context, *, session: str = "", text: str = "", dry_run: bool = False) -> Forgotten:
    """Erase either a session or a text."""
    if bool(session) == bool(text):
        raise SessionCloseError("Name one thing to forget.", "Give either a session or a text.")
    with remote.without_sync(context.store):
        if session:
            return _forget_session(context, session, Erasure(dry_run=dry_run))
        return _forget_text(context, Leak(text), Erasure(dry_run=dry_run))


def _forget_session(context: Context, given_id: str, erasure: Erasure) -> Forgotten:
    store = tenants.of_session(context.store, given_id)
    store.open()
    agents, session_id = identify(store, given_id)
    with _exclusive(store, erasure):
        erase_session(Context(store, context.cwd), agents, session_id, erasure)
    remote = _erase_sync_clone(store, lambda data: session_id.encode() in data, erasure)
    return _outcome(session_id, erasure, remote)


def _forget_text(context: Context, leak: Leak, erasure: Erasure) -> Forgotten:
    remote = _erase_sync_clone(context.store, leak.is_in, erasure)
    for store in (context.store, *tenants.every(context.store)):
        if not store.home.is_dir():
            continue
        store.open()
        with _exclusive(store, erasure):
            erase_text(store, leak, erasure)
    for path in _memory_files(context):
        if leak.is_in_file(Path(path)):
            erasure.remaining.append(path)
    # A file's name can hold the text, which is never repeated.
    for names in (erasure.files, erasure.lost_undos, erasure.remaining):
        names[:] = map(leak.erased, names)
    return _outcome("", erasure, leak.erased(remote))


def _erase_sync_clone(store: Store, is_in: Callable[[bytes], bool], erasure: Erasure) -> str:
    """Delete the clone if it holds what is being forgotten, and return what to say about the remote."""
    on_remote = remote.erase_clone(store, is_in, dry_run=erasure.dry_run)
    if on_remote.clone:
        erasure.files.append(on_remote.clone)
    return on_remote.note


def _outcome(session_id: str, erasure: Erasure, remote: str) -> Forgotten:
    return Forgotten(
        session=session_id,
        files=_without_repeats(erasure.files),
        lost_undos=_without_repeats(erasure.lost_undos),
        remaining=_without_repeats(erasure.remaining),
        dry_run=erasure.dry_run,
        remote=remote,
    )


def _without_repeats(names: list[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


@contextlib.contextmanager
def _exclusive(store: Store, erasure: Erasure) -> Iterator[None]:
    """Lock a store for an erasure, and delete its caches afterwards.

    The caches go whole, even after a failure: they hold words in forms that no search for a text finds.
    """
    if erasure.dry_run:
        yield
        return
    with store.journal.locked():
        try:
            yield
        finally:
            _delete_caches(store)


def _delete_caches(store: Store) -> None:
    try:
        with Index(store.cache).locked():
            for folder, _, names in os.walk(store.cache):
                for name in names:
                    if not name.endswith(".lock"):
                        fs.remove(Path(folder, name))
    except OSError as error:
        raise explain(error, store.cache) from None


def _memory_files(context: Context) -> Iterator[str]:
    projects = list(context.projects.all())
    if context.cwd:
        projects.append(context.project())
    for project in projects:
        yield project.memory_file
        yield from reading.other_paths(context, project)
    for write in context.store.journal.writes():
        yield from paths_of(context, write)
