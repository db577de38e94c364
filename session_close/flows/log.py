"""`log`: the writes that changed a file, and where those files are on this machine."""

from session_close.context import Context
from session_close.model import places
from session_close.model.project import Project
from session_close.model.write import Write, WrittenFile


def log(context: Context, project: Project | None = None) -> list[Write]:
    """List a project's writes, or every project's, newest first."""
    writes = []
    for write in reversed(context.store.journal.writes()):
        if write.files and (project is None or write.concerns(project)):
            writes.append(write)
    return writes


def project_of(context: Context, write: Write, key: str) -> Project:
    """Find one of a write's projects as it is now. The working folder knows best, after a move or in a worktree."""
    return context.projects.with_key(key, write.projects[key], context.cwd)


def path_of(context: Context, write: Write, file: WrittenFile) -> str:
    return places.path_of(project_of(context, write, file.project), file.place)


def paths_of(context: Context, write: Write) -> tuple[str, ...]:
    return tuple(path_of(context, write, file) for file in write.files)
