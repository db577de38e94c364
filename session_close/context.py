"""What every flow needs: the store, its settings, a way to find projects, and the clock."""

import time
from collections.abc import Callable
from os import PathLike
from pathlib import Path

from session_close.base.config import Config, default_home
from session_close.base.errors import ReadOnlyError
from session_close.model.project import Project
from session_close.projects.finder import NameOnlyFinder, ProjectFinder
from session_close.projects.memory_file import with_memory_file
from session_close.store import root
from session_close.store.database import PATIENCE
from session_close.store.root import Store

StrPath = str | PathLike[str]
Report = Callable[[str], None]


def ignore(message: str) -> None:
    """The report of a caller who wants none."""


class Context:
    """The surroundings of one command or call. Making one writes nothing.

    `report` gets progress, and problems that do not stop the call. Without a `cwd`, as behind an HTTP server, there is
    no default project. With `names_only`, and always for a tenant, a project is a name and never a path.
    """

    def __init__(
        self,
        store: Store,
        cwd: Path | None,
        report: Report = ignore,
        *,
        names_only: bool = False,
        is_hook: bool = False,
        clock: Callable[[], float] = time.time,
    ) -> None:
        self.store = store
        self.cwd = None if store.is_tenant else cwd
        self.report = report
        self.is_hook = is_hook  # somebody waits, so git gets little time
        self.now = clock
        self.projects = ProjectFinder(store)
        if names_only or self.cwd is None:
            self.projects = NameOnlyFinder(store)

    @property
    def config(self) -> Config:
        return self.store.config

    def config_for(self, project: Project) -> Config:
        """Combine the user's settings with the project's own."""
        return self.config.with_settings(project.settings)

    def path(self, written: StrPath) -> Path:
        """Complete a path that the caller wrote."""
        return (self.cwd or Path.cwd()) / Path(written).expanduser()

    def project(self, name: str = "", memory_file: StrPath | None = None) -> Project:
        """Find the named project, or else the one in the working folder."""
        project = self.projects.choose(name, self.cwd)
        if memory_file:
            return with_memory_file(project, self.path(memory_file))
        return project

    def project_if_any(self, name: str = "") -> Project | None:
        """Find the project that a command is about. Outside any project, it is about them all."""
        if name:
            return self.project(name)
        if self.cwd is None:
            return None
        return self.projects.around(self.cwd)


def store_home(home: StrPath | None) -> Path:
    return Path(home).expanduser().absolute() if home else default_home()


def open_store(
    home: StrPath | None = None, tenant: str | None = None, *, for_telling: bool = False, patience: int = PATIENCE
) -> Store:
    """Open the user's store or a tenant's: check its format, migrate it, and finish what a crash interrupted.

    Settings with a problem are an error, except `for_telling` an agent its memory, when they only pause each project.
    """
    store = Store(store_home(home))
    store.database.patience = patience
    if not for_telling:
        store.check_settings()
    if tenant is not None:
        store.check_format()
        store = root.tenant_named(store, tenant)
    try:
        store.open()
    except ReadOnlyError as refusal:
        if not for_telling:
            raise
        with store.database.standing_in(refusal):
            pass  # what a crash interrupted stays so, and memory still resumes
    return store
