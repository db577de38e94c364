"""Finding projects for a caller who may not name this machine's folders: a tenant, or a client of a server."""

from collections.abc import Iterable
from pathlib import Path

from session_close import checked
from session_close.errors import SessionCloseError
from session_close.model.project import Project
from session_close.projects.finder import ProjectFinder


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
