"""From a folder or a name to a project: its identity, and the file that holds its memory."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from session_close import fs
from session_close.errors import NotFoundError, SessionCloseError
from session_close.git import checkout
from session_close.model.project import Project
from session_close.sources import claude_paths
from session_close.store.projects import KnownProject
from session_close.store.root import Store
from session_close.text import digest, one_line, slug


class ProjectFinder:
    """Finds projects among those that the store knew when it was made. It writes nothing."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.known = store.projects.all()
        self._claimed = {known.memory_file: known.key for known in self.known}

    def at(self, folder: Path | str, launched_in: str = "") -> Project:
        """The project that a folder belongs to. Outside git, that is the folder itself."""
        repository = checkout.find(Path(folder))
        root = repository.root if repository else Path(os.path.realpath(folder))
        remote = repository.remote() if repository else ""
        known = self._recognise(root, remote, is_git=repository is not None)
        name = known.name if known else _name(root)
        key = known.key if known else f"{slug(name)}-{digest(remote or str(root), size=8)}"
        file, memory_dir = self._memory(key, name, root, known, launched_in)
        top = repository.top if repository else root
        project = Project(
            key=key,
            name=name,
            root=str(root),
            memory_file=str(file),
            memory_dir=str(memory_dir),
            checkout=str(top),
            personal_file=str(self.store.personal_file),
            host_dir=str(claude_paths.config_dir()),
        )
        return self._with_named_files(project, known)

    def _with_named_files(self, project: Project, known: KnownProject | None) -> Project:
        """Use the file that the settings name or, failing that, the latest one named with --memory-file."""
        for named in known.named_files if known else ():
            for folder in (project.checkout, project.root):
                if os.path.isfile(Path(folder, named)):
                    project = with_memory_file(project, Path(folder, named))
                    break
        for written, chosen in self.store.config.memory_files.items():
            is_its_name = written.casefold() == project.name.casefold()
            if project.root and (is_its_name or os.path.realpath(os.path.expanduser(written)) == project.root):
                return with_memory_file(project, Path(project.root) / Path(chosen).expanduser())
        return project

    def named(self, name: str, cwd: Path | None, also: Iterable[Project] = (), launched_in: str = "") -> Project:
        """By path, or by name among `also`, the working folder, known projects and the agents' past sessions."""
        cwd = cwd or Path.cwd()
        if name in (".", "..") or name.startswith("~") or "/" in name or os.sep in name:
            folder = cwd / os.path.expanduser(name)
            if not os.path.isdir(folder):
                raise NotFoundError(f"There is no folder {name!r}.", "Name a project, or give the path of its folder.")
            return self.at(folder, launched_in)
        seen: set[str] = set()
        for group in self._candidates(name, cwd, also, launched_in):
            seen.update(project.name for project in group)
            matches = {
                p.key: p
                for p in group
                if name.casefold() in (p.name.casefold(), Path(p.checkout).name.casefold(), p.key)
            }
            if len(matches) > 1:
                roots = ", ".join(sorted(project.root for project in matches.values()))
                raise SessionCloseError(f"Several projects are named {name!r}: {roots}.", "Give the path of one.")
            if matches:
                return next(iter(matches.values()))
        import difflib

        near = difflib.get_close_matches(name, seen)
        hint = f"Did you mean {' or '.join(near)}?" if near else f"Known projects: {', '.join(sorted(seen)[:10])}."
        raise NotFoundError(f"There is no project named {name!r}.", f"{hint} A path works too.")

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

    def known_as(self, key: str) -> KnownProject | None:
        return next((known for known in self.known if known.key == key), None)

    def with_key(self, key: str, name: str, cwd: Path | None = None) -> Project:
        """Find the project that a stored value names. One that this store has not met has no folder."""
        # Nothing may have registered a move yet, but a command that runs in the new folder can tell.
        here = self.at(cwd) if cwd else None
        if here and here.key == key:
            return here
        known = self.known_as(key)
        return self.restore(known) if known else self.by_name_only(name)

    def current(self, project: Project, cwd: Path | None = None) -> Project:
        """Find a project again, as it is now: it may have moved, or the worktree may be gone."""
        if os.path.isdir(project.checkout):
            return self.at(project.checkout)
        return self.with_key(project.key, project.name, cwd)

    def by_name_only(self, name: str) -> Project:
        """A project with no folder, for callers that may not name files. Its memory lives in our store."""
        name = one_line(name)
        key = f"{slug(name)}-{digest('name', name.casefold(), size=8)}"
        folder = self.store.home / "memory" / key
        file = folder / f"project_{slug(name)}.md"
        project = Project(key, name, "", str(file), str(folder), personal_file=str(self.store.personal_file))
        return self._with_named_files(project, self.known_as(key))

    def restore(self, known: KnownProject) -> Project:
        if not known.roots:
            return self.by_name_only(known.name)
        return self.at(next((root for root in reversed(known.roots) if os.path.isdir(root)), known.roots[-1]))

    def all(self) -> list[Project]:
        return [self.restore(known) for known in self.known]

    def learn(self, known: KnownProject) -> None:
        """Take account of a project that was saved after this finder was made."""
        others = [other for other in self.known if other.key != known.key]
        self.known = [*others, known]

    def claimed_by_others(self, project: Project) -> set[str]:
        return {file for file, key in self._claimed.items() if key != project.key}

    def _recognise(self, root: Path, remote: str, *, is_git: bool) -> KnownProject | None:
        for known in self.known:
            if str(root) in known.roots:
                return known
        for known in self.known:
            if remote and (remote == known.remote or remote in known.roots):
                return known
        gone = [k for k in self.known if is_git and k.first_commit and not any(map(os.path.isdir, k.roots))]
        first = checkout.first_commit(root) if gone else ""
        return next((known for known in gone if known.first_commit == first and known.remote == remote), None)

    def _memory(
        self, key: str, name: str, root: Path, known: KnownProject | None, launched_in: str
    ) -> tuple[Path, Path]:
        """An existing file wins: in the project's own folder, where it was last, or in the launch folder's."""
        own = claude_paths.memory_dir(root)
        places = [own, *([Path(known.memory_file).parent] if known and known.memory_file else [])]
        if launched_in:
            repository = checkout.find(Path(launched_in))
            places.append(claude_paths.memory_dir(repository.root if repository else Path(launched_in)))
        plain, distinct = f"project_{slug(name)}.md", f"project_{key}.md"
        for folder in dict.fromkeys(places):
            names = sorted(fs.names_in(folder), key=lambda found: found not in (plain, distinct))
            for found in names:
                if _loosely(found) in (_loosely(plain), _loosely(distinct)) and self._claim(folder / found, key):
                    return folder / found, folder
        return own / (plain if self._claim(own / plain, key) else distinct), own

    def _claim(self, file: Path, key: str) -> bool:
        """Different paths can share one host folder, and two projects must never share a file."""
        return self._claimed.setdefault(str(file), key) == key

    def _candidates(self, name: str, cwd: Path, also: Iterable[Project], launched_in: str) -> Iterator[list[Project]]:
        from session_close.sources import transcripts

        def projects(folders: Iterable[Path | str]) -> list[Project]:
            return [self.at(folder, launched_in) for folder in dict.fromkeys(folders) if os.path.isdir(folder)]

        yield list(also)
        here = self.at(cwd, launched_in)
        yield [here]
        yield projects([cwd / name])
        yield [self.at(project.root, launched_in) if project.root else project for project in self.all()]
        launches = dict.fromkeys(found.cwd for found in transcripts.discover() if found.cwd)
        yield projects(launches)
        nearby = [*map(Path, launches), Path(here.root).parent, cwd]
        yield projects(f / child for f in nearby for child in _children(f) if os.path.exists(f / child / ".git"))


def with_memory_file(project: Project, file: Path) -> Project:
    if os.path.isdir(file):
        raise SessionCloseError(f"{file} is a folder.", "Name a markdown file as the memory file.")
    folder = Path(os.path.abspath(file)).parent
    if os.path.realpath(folder) == os.path.realpath(project.memory_dir):
        folder = Path(project.memory_dir)
    chosen = str(folder / file.name)
    earlier = tuple(own for own in project.own_files if own != chosen)
    return project._replace(memory_file=chosen, chosen=True, earlier_files=earlier)


def _children(folder: Path) -> list[str]:
    try:
        return fs.names_in(folder)[:500]
    except OSError:
        return []


def _name(root: Path) -> str:
    """A bare repository is called shop.git or shop/.bare."""
    name = root.parent.name if root.name == ".bare" else root.name.removesuffix(".git")
    return one_line(name.encode("utf-8", "surrogateescape").decode("utf-8", "replace")) or "root"


def _loosely(file_name: str) -> str:
    return file_name.casefold().replace("-", "_").replace(".", "_").replace(" ", "_")
