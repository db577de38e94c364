"""One store: its folder, its settings and its parts. A tenant is another one."""

from functools import cached_property
from pathlib import Path

from session_close.base import config
from session_close.store import files
from session_close.store.disputes import Disputes
from session_close.store.journal import Journal
from session_close.store.projects import Projects
from session_close.store.proposals import Proposals
from session_close.store.records import Records
from session_close.store.sessions import Sessions


class Store:
    """The journal, the proposals and the disputes load on first use, because the hooks cannot afford msgspec."""

    def __init__(self, home: Path, settings: config.Config | None = None, *, is_tenant: bool = False) -> None:
        self.home = home
        self.is_tenant = is_tenant  # its projects are names, and it never sees this machine's folders or sessions
        self.config = settings or config.load(home)
        self.changed: set[str] = set()  # the keys of the projects whose memory or records were written
        self.projects = Projects(home)
        self.sessions = Sessions(home)
        self.records = Records(home / Path(self.config.records_dir or "sessions").expanduser(), self.changed)
        self.cache = home / "cache"
        self.personal_file = home / "memory" / "personal" / "personal.md"

    @cached_property
    def journal(self) -> "Journal":

        return Journal(self.home, self.changed)

    @cached_property
    def proposals(self) -> "Proposals":

        return Proposals(self.home, self.journal)

    @cached_property
    def disputes(self) -> "Disputes":

        return Disputes(self.home)

    def history_paths(self) -> list[str]:
        return [str(self.home / name) for name in ("journal", "disputes", "rejections")]

    def session_paths(self) -> list[str]:
        return [str(self.records.folder), str(self.sessions.tickets), *map(str, self.home.glob("projects/*/open"))]

    def check_settings(self) -> None:
        if self.config.problem:
            raise self.config.problem

    def check_format(self) -> int:
        """Refuse a store from a newer release. Returns its format, or 0 if store.json is missing or damaged."""
        try:
            loaded = files.load_with_format(self.home / "store.json")
        except files.DamagedError:
            return 0
        return loaded[1] if loaded else 0

    def open(self) -> None:
        """Check the format, migrate an older one, and finish what a crash interrupted."""
        version = self.check_format()
        # The undo folder came with format 2, so it tells the format where store.json cannot.
        has_old_layout = not version and (self.home / "journal").exists() and not (self.home / "undo").exists()
        if has_old_layout or 0 < version < files.FORMAT:
            from session_close.store.migration import migrate

            migrate(self)
        if (self.home / "undo" / "pending.images").exists():
            with self.journal.locked():
                pass

    def create(self) -> None:
        if not (self.home / "store.json").exists():
            files.save(self.home / "store.json", {})
