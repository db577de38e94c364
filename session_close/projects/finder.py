"""From a folder, a name or a key to a project, and noting in the store that we have met it."""

import difflib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from session_close.agents import claude_paths
from session_close.base import fs
from session_close.base.config import SETTINGS_FILE
from session_close.base.errors import NotFoundError, SessionCloseError
from session_close.base.text import digest, one_line, slug
from session_close.git import checkout
from session_close.git.checkout import Checkout
from session_close.model import checked
from session_close.model.project import KnownProject, Project
from session_close.projects import identity, settings
from session_close.projects.memory_file import DefaultFiles, with_named_files, with_shared_file
from session_close.store.root import Store

_MOST_CHILDREN = 500
_MOST_NAMES_IN_HINT = 10
_MOST_REMEMBERED = 50  # of fingerprints, and of worktrees


class ProjectFinder:
    """Finds projects among those that the store knew when it was made. It writes nothing."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.known = store.projects.all()
        self._default_files = DefaultFiles(self.known)

    def at(self, folder: Path | str, launched_in: str = "") -> Project:
        """Find the project that a folder belongs to. Outside git, that is the folder itself."""
        folder = Path(os.path.realpath(folder))
        former_owner = self.formerly_at(folder)
        if former_owner:
            return self.restore(former_owner, launched_in)
        repository = checkout.find(folder)
        known = identity.recognise(self.known, folder, repository)
        return self._project(known, folder, repository, launched_in)

    def formerly_at(self, folder: Path) -> KnownProject | None:
        """Find the project that had a folder which is gone: it has moved, or that was one of its worktrees."""
        if os.path.isdir(folder):
            return None
        for known in self.known:
            if any(folder.is_relative_to(former) for former in identity.former_folders(known)):
                return known
        return None

    def named(self, name: str, cwd: Path | None, also: Iterable[Project] = (), launched_in: str = "") -> Project:
        """Find a project by path, or by name among `also`, the working folder, known projects and past sessions."""
        cwd = cwd or Path.cwd()
        if _is_path(name):
            return self._at_path(name, cwd, launched_in)

        seen_names: set[str] = set()
        for group in self._candidates(name, cwd, also, launched_in):
            match = _only_match(group, name)
            if match:
                return match
            for project in group:
                seen_names.add(project.name)
        hint = f"{_suggestion(name, seen_names)} A path works too."
        raise NotFoundError(f"There is no project named {name!r}.", hint)

    def choose(self, name: str, cwd: Path | None) -> Project:
        """Find the named project, or else the one in the working folder."""
        if name:
            return self.named(name, cwd)
        if cwd is None:
            raise SessionCloseError("No project was named.", "There is no working folder here, so name the project.")
        return self.at(cwd)

    def around(self, cwd: Path) -> Project | None:
        """Find the project of a working folder that is in a repository, or is a project that we know."""
        project = self.at(cwd)
        if checkout.find(cwd) or self.known_as(project.key):
            return project
        return None

    def superproject(self, project: Project) -> Project | None:
        """Find the project that has this one as a git submodule."""
        repository = checkout.of(project)
        outer = repository.superproject() if repository else None
        return self.at(outer.top) if outer else None

    def known_as(self, key: str) -> KnownProject | None:
        for known in self.known:
            if known.key == key:
                return known
        return None

    def with_key(self, key: str, name: str, cwd: Path | None = None) -> Project:
        """Find the project that a stored value names. One that this store has not met has no folder."""
        # Nothing may have registered a move yet, but a command that runs in the new folder can tell.
        if cwd:
            here = self.at(cwd)
            if here.key == key:
                return here
        known = self.known_as(key)
        if known:
            return self.restore(known)
        return self.by_name_only(name)

    def current(self, project: Project, cwd: Path | None = None) -> Project:
        """Find a project again, as it is now: it may have moved, or the worktree may be gone."""
        if self.is_in_place(project):
            return self.at(project.checkout)
        return self.with_key(project.key, project.name, cwd)

    def with_present_settings(self, stored: Project) -> Project:
        """Bring up to date what a stored project says of its settings and folders."""
        found = self.current(stored)
        return replace(stored, settings=found.settings, why_off=found.why_off, former_folders=found.former_folders)

    def is_in_place(self, project: Project) -> bool:
        """Whether the project's checkout is still there, and has not been replaced by another project."""
        if not os.path.isdir(project.checkout):
            return False
        if not self.known_as(project.key):
            return True
        return self.at(project.checkout).key == project.key

    def by_name_only(self, name: str, key: str = "") -> Project:
        """Make a project with no folder, for callers that may not name files. Its memory lives in our store."""
        name = one_line(name)
        key = key or f"{slug(name)}-{digest('name', name.casefold(), size=8)}"
        folder = self.store.home / "memory" / key
        file = folder / f"project_{slug(name)}.md"
        project = Project(key, name, "", str(file), str(folder), personal_file=str(self.store.personal_file))
        return with_named_files(project, self.known_as(key), self.store.config.memory_files)

    def restore(self, known: KnownProject, launched_in: str = "") -> Project:
        """Find a known project. One that has left all of its folders is given the last."""
        if not known.roots:
            return self.by_name_only(known.name, known.key)
        folder, repository = identity.folder_of(self.known, known) or (Path(known.roots[-1]), None)
        return self._project(known, folder, repository, launched_in)

    def all(self) -> list[Project]:
        return [self.restore(known) for known in self.known]

    def learn(self, known: KnownProject) -> None:
        """Take account of a project that was saved after this finder was made."""
        others = [other for other in self.known if other.key != known.key]
        self.known = [*others, known]

    def deciding_paths(self, project: Project) -> list[str]:
        """List the files and folders that, by turning up or changing, can make a folder's project or memory another."""
        if not project.root:
            return []
        known = self.known_as(project.key)
        paths = [claude_paths.memory_dir(Path(project.root)), self.store.home / "memory" / project.key]
        paths += [*_other_memory_folders(known, ""), Path(project.host_dir, "settings.json")]
        for folder in map(Path, {project.checkout, project.root}):
            paths += [folder / name for name in (*claude_paths.PROJECT_SETTINGS, *(known.named_files if known else ()))]
            paths += [place / SETTINGS_FILE for place in (folder, *folder.parents)]
        # Git changes its folder all the time, but writes a description only once.
        marker = Path(project.checkout, ".git")
        paths.append(marker / "description" if marker.is_dir() else marker)
        repository = checkout.of(project)
        if repository:
            paths.append(repository.common / "description")
            if not known or repository.fingerprint() not in known.fingerprints:
                paths.append(repository.common / "config")  # it has the remote
            if project.why_off:
                paths.append(repository.own / "index")  # a tracked settings file has less say
        return list(map(str, paths))

    def claimed_by_others(self, project: Project) -> set[str]:
        return self._default_files.of_others(project.key, project.memory_dir)

    def _at_path(self, written: str, cwd: Path, launched_in: str) -> Project:
        folder = cwd / os.path.expanduser(written)
        if not os.path.isdir(folder):
            raise NotFoundError(f"There is no folder {written!r}.", "Name a project, or give the path of its folder.")
        return self.at(folder, launched_in)

    def _project(
        self, known: KnownProject | None, folder: Path, repository: Checkout | None, launched_in: str
    ) -> Project:
        root = folder  # the main worktree
        top = folder  # the worktree that the folder is in
        if repository:
            root = repository.root
            top = repository.top

        if known:
            name = known.name
            key = known.key
            former_folders = identity.former_folders(known)
        else:
            name = identity.name_of(root)
            key = identity.new_key(self.known, root, repository)
            former_folders = ()

        own_dir, cloned_dir = claude_paths.memory_dirs(root)
        folders = [one for one in (own_dir, *_other_memory_folders(known, launched_in)) if one != cloned_dir]
        # What a sync brought before this machine met the project stays in our store until the next one.
        synced_copy = self.store.home / "memory" / key
        if fs.names_in(synced_copy, ".md") and not fs.names_in(folders[0], ".md"):
            folders.insert(0, synced_copy)
        file = self._default_files.choose(key, name, folders)
        switch = settings.switch(self.store.config, name, folder, repository)
        project = Project(
            key=key,
            name=name,
            root=str(root),
            memory_file=str(file),
            memory_dir=str(file.parent),
            checkout=str(top),
            personal_file=str(self.store.personal_file),
            host_dir=str(claude_paths.config_dir()),
            former_folders=former_folders,
            settings=settings.read(top),
            why_off=switch.why_off,
            tells=switch.tells,
            cloned_dir=str(cloned_dir or ""),
            git_config=str(repository.common / "config") if repository else "",
        )
        project = with_shared_file(project, project.settings.shared_file)
        return with_named_files(project, known, self.store.config.memory_files)

    def _candidates(self, name: str, cwd: Path, also: Iterable[Project], launched_in: str) -> Iterator[list[Project]]:
        """List the projects that a name may mean, in groups: the likeliest and cheapest first."""
        yield list(also)
        here = self.at(cwd, launched_in)
        yield [here]
        yield self._at_each([cwd / name], launched_in)
        yield [self.restore(known, launched_in) for known in self.known]

        from session_close.agents import discovery  # every agent's reader, which few commands need

        launch_folders = [Path(found.cwd) for found in discovery.discover() if found.cwd]
        yield self._at_each(launch_folders, launched_in)

        parents = [*launch_folders, Path(here.root).parent, cwd]
        nearby = []
        for parent in dict.fromkeys(parents):
            nearby += repositories_in(parent)
        yield self._at_each(nearby, launched_in)

    def _at_each(self, folders: list[Path], launched_in: str) -> list[Project]:
        """Find the project of each folder that exists, once."""
        projects = []
        for folder in dict.fromkeys(folders):
            if os.path.isdir(folder):
                projects.append(self.at(folder, launched_in))
        return projects


def repositories_in(folder: Path) -> list[Path]:
    """List the folder's children that are git checkouts."""
    try:
        names = fs.names_in(folder)[:_MOST_CHILDREN]
    except OSError:
        return []
    return [folder / name for name in names if os.path.exists(folder / name / ".git")]


def _other_memory_folders(known: KnownProject | None, launched_in: str) -> list[Path]:
    """List where else a project's file may be: where it was last, or in the launch folder's memory folder."""
    folders = []
    if known and known.memory_file:
        folders.append(Path(known.memory_file).parent)
    if launched_in:
        repository = checkout.find(Path(launched_in))
        folders.append(claude_paths.memory_dir(repository.root if repository else Path(launched_in)))
    return folders


def _is_path(name: str) -> bool:
    return name in (".", "..") or name.startswith("~") or "/" in name or os.sep in name


def _only_match(projects: list[Project], name: str) -> Project | None:
    """Find the one project that goes by a name. Several are an error."""
    matches = {}
    for project in projects:
        if _answers_to(project, name):
            matches[project.key] = project
    if len(matches) > 1:
        roots = ", ".join(sorted(project.root for project in matches.values()))
        raise SessionCloseError(f"Several projects are named {name!r}: {roots}.", "Give the path of one.")
    return next(iter(matches.values()), None)


def _answers_to(project: Project, name: str) -> bool:
    folder_name = Path(project.checkout).name
    return name.casefold() in (project.name.casefold(), folder_name.casefold(), project.key)


def _suggestion(name: str, names: set[str]) -> str:
    near = difflib.get_close_matches(name, names)
    if near:
        return f"Did you mean {' or '.join(near)}?"
    shown = sorted(names)[:_MOST_NAMES_IN_HINT]
    return f"Known projects: {', '.join(shown)}."


class NameOnlyFinder(ProjectFinder):
    """A project is a name and never a path. A name that the store does not know is a project without a folder."""

    def named(self, name: str, cwd: Path | None, also: Iterable[Project] = (), launched_in: str = "") -> Project:
        name = checked.name(name, "project")
        wanted = name.casefold()
        if cwd:
            here = self.at(cwd)
            if wanted in (here.name.casefold(), here.key):
                return here

        without_folder = self.by_name_only(name)
        if self.store.is_tenant:
            return without_folder
        matches = [known for known in self.known if wanted in (known.name.casefold(), known.key)]
        # A name that has memory of its own keeps it when a repository of that name turns up later.
        matches = [known for known in matches if known.key == without_folder.key] or matches
        if len(matches) > 1:
            keys = ", ".join(known.key for known in matches)
            raise SessionCloseError(f"Several projects are named {name!r}.", f"Name one of {keys}.")
        return self.restore(matches[0]) if matches else without_folder


def register(finder: ProjectFinder, project: Project) -> None:
    """Save what lets us recognise the project after a move, in a second clone or from a removed worktree."""
    old = finder.store.projects.find(project.key)
    new = old or KnownProject(project.key, project.name, roots=[], memory_file="")
    if project.root and project.root not in new.roots:
        new = replace(new, roots=[*new.roots, project.root])
    # The folder of a project that has moved away may hold another by now.
    repository = checkout.of(project) if finder.is_in_place(project) else None
    if repository:
        new = _with_repository(new, repository)
    if not project.chosen:
        new = replace(new, memory_file=project.memory_file)
    if new != old:
        _save(finder, new)


def refresh(finder: ProjectFinder, project: Project) -> None:
    """Note a known project's new folder or worktree. An unknown one is noted only in a worktree, which may go."""
    if finder.known_as(project.key) or project.checkout != project.root:
        register(finder, project)


def _with_repository(known: KnownProject, repository: Checkout) -> KnownProject:
    linked = [str(folder) for folder in repository.worktrees() if folder != repository.root]
    return replace(
        known,
        remote=repository.remote(),
        first_commit=known.first_commit or checkout.first_commit(repository.top),
        fingerprints=_remembered(known.fingerprints, [repository.fingerprint()]),
        worktrees=_remembered(known.worktrees, linked),
    )


def _remembered(old: Sequence[str], seen: Sequence[str]) -> list[str]:
    new = [value for value in seen[:_MOST_REMEMBERED] if value and value not in old]
    return [*old, *new][-_MOST_REMEMBERED:]


def remember_named_file(finder: ProjectFinder, project: Project) -> None:
    """Make a file that was named with --memory-file the project's memory from now on."""
    known = finder.store.projects.find(project.key)
    if known and project.chosen and finder.current(project).memory_file != project.memory_file:
        _save(finder, known.with_named_file(project))


def forget_named_file(finder: ProjectFinder, project: Project) -> None:
    known = finder.store.projects.find(project.key)
    if known and known.named_files:
        _save(finder, known.without_named_file(project))


def _save(finder: ProjectFinder, known: KnownProject) -> None:
    finder.store.projects.put(known.key, known)
    finder.learn(known)
