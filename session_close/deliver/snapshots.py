"""Compiling a checkout's snapshot, which the hooks read. `recall` and the resume start from it too."""

import contextlib
import os
import re
import shlex
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from session_close.agents import claude_code, claude_paths
from session_close.agents.known import DEFAULT, agent_named
from session_close.agents.record import Agent
from session_close.base import fs, shell
from session_close.base.errors import SessionCloseError
from session_close.base.home import stamps
from session_close.base.text import DAY, count, shorten
from session_close.context import Context
from session_close.deliver import resume
from session_close.deliver.fitting import LONGEST_LINE, has_entry, inert
from session_close.deliver.resume import Audience, KnownLine, KnownMemory
from session_close.git import ask, checkout
from session_close.git.branches import LOCAL, REMOTE, Branches
from session_close.hook import guards, snapshot
from session_close.hook.matching import Action, matches
from session_close.hook.snapshot import Line, Snapshot
from session_close.memory import cues
from session_close.model.note import REQUEST
from session_close.model.project import TRUNKS, Project
from session_close.projects import touched
from session_close.projects.memory_file import possible_paths
from session_close.redact import redact
from session_close.sessions import habits, intake
from session_close.store.database import decode, encode

_LONGEST_NOTICE = 600
_LABELS = {"rules": "Rule: ", "backlog": "Still to do: ", "status": "Status: "}


class Recalled(Struct, frozen=True):
    text: str
    file: str  # the memory file that has the line
    cue: str


def recall(
    context: Context, project: Project, *, file: str = "", command: str = "", error: str = "", prompt: str = ""
) -> list[Recalled]:
    """Find the lines that a hook would deliver, whatever any session has been told."""
    if not (file or command or error or prompt):
        raise SessionCloseError("There is nothing to recall for.", "Give a file, a command, an error or a prompt.")
    folder = project.checkout
    is_inside = bool(folder and context.cwd and context.cwd.resolve().is_relative_to(folder))
    action = Action(folder, str(context.cwd) if is_inside else folder)
    # A caller on another machine may name files, but may not learn what ours hold.
    action.may_read_files = bool(folder and context.cwd)
    if file:
        action.files = [os.path.normpath(os.path.join(action.cwd, os.path.expanduser(file)))]
    action.commands = shell.commands(command)
    action.error = error
    action.prompt = prompt
    found = matches(current(context, project), action)
    return [Recalled(match.line.text, match.line.file, match.cue) for match in found]


def resume_of(context: Context, project: Project, budget: int | None = None, prompt: str = "") -> str:
    """Write a project's resume; empty if there is nothing to tell."""
    project, memory = _memory_to_resume(context, project, current(context, project))
    return resume.Resume(context, project, memory, prompt).text(budget, Audience())


def refresh(context: Context) -> None:
    """Compile the snapshot of each project that a command has changed. If that fails, the next hook does it."""
    for key in list(context.store.changed):
        context.store.changed.discard(key)
        known = context.projects.known_as(key)
        with contextlib.suppress(SessionCloseError, OSError):
            project = context.projects.with_key(key, known.name, context.cwd) if known else None
            if project and not project.why_off and os.path.isdir(project.checkout):
                inside = _inside(context, project)
                for agent in _agents_in_use(context, project):
                    compile_start(inside, project, agent)


def _inside(context: Context, project: Project) -> Context:
    """A session starts in its project, wherever a command ran. A server has no working folder at all."""
    if context.cwd and touched.within(str(context.cwd), project.checkout):
        return context
    return Context(context.store, Path(project.checkout), context.report, is_hook=context.is_hook)


def current(context: Context, project: Project) -> Snapshot:
    """Return a checkout's snapshot, with its lines and marks compiled again if they are stale."""
    found = _stored(context, project)
    return found or _saved(context, project, _compiled(context, project))


def compile_start(context: Context, project: Project, agent_name: str, prompt: str = "") -> dict[str, Any]:
    """Compile what a session of an agent that starts now is told. What was ranked for one prompt is not kept."""
    compiled = _stored(context, project) or _compiled(context, project)
    agent = agent_named(agent_name) or claude_code.AGENT
    watched = [*context.store.session_paths(), *_git_paths(project, "worktrees", "config")]
    audience = _audience(agent, project, watched)
    # Stamps are taken first, so that a change during the reading makes the snapshot stale.
    read_stamps = stamps(watched) | context.store.config_stamps
    waiting = [] if project.why_off else intake.waiting(context, project, read_stamps)
    subject, memory = _memory_to_resume(context, project, compiled)
    written = resume.Resume(context, subject, memory, prompt)
    text = written.text(None, audience)
    printed = set(text.split("\n"))

    loaded = {file for file in {line.file for line in memory.lines} if os.path.realpath(file) in audience.loaded_files}
    now = context.now()
    made = _notice(context, project, memory) | {
        "project": project.key,
        "text": text,
        "lines": [line.in_full for line in memory.lines if f"- {inert(line.in_full, LONGEST_LINE)}" in printed],
        # What the context has besides: the lines that its host loads, and the notes so far.
        "also": [
            *(line.in_full for line in memory.lines if line.cues and line.file in loaded),
            *(note for _, note in compiled.header["notes"]),
        ],
        "request": compiled.header["request"],
        "always_asks": context.config.notes is True,
        "waiting": waiting,
        "cwd": os.path.realpath(context.cwd or "") if written.goes_by_folder else "",
        "variables": snapshot.start_variables(),
        "stamps": read_stamps | written.record_stamps,
        "made": now,
        # Until Status is a day older. The stamps do not cover the memory of a repository around this one.
        "until": now + DAY - (now - memory.status_at) % DAY if subject is project else now,
    }
    compiled.header["starts"][agent_name] = None if prompt or context.store.database.damage else made
    _saved(context, project, compiled)
    return made


def _audience(agent: Agent, project: Project, watched: list[str]) -> Audience:
    """Find out what an agent's host does by itself. The files that tell are added to `watched`."""
    loaded = _loaded_files(agent, project, watched)
    loads_own_memory = agent.loads_claude_memory and claude_paths.memory_enabled(Path(project.root))
    return Audience(_has_recall(agent, project, watched), frozenset(loaded), loads_own_memory)


def _loaded_files(agent: Agent, project: Project, watched: list[str]) -> set[str]:
    """List the real paths of the files that the host gives its model at every start."""
    if not project.checkout:
        return set()
    waiting: list[Path] = []
    for alternatives in agent.instructions:
        for pattern in alternatives:
            watched.append(os.path.join(project.checkout, pattern.partition("*")[0]))
            found = sorted(Path(project.checkout).glob(pattern))
            if found:
                waiting += found
                break
    loaded = set()
    for path in waiting:
        real_path = os.path.realpath(path)
        if real_path in loaded:
            continue
        data = fs.peek(path)
        # A file with `paths` in its frontmatter is loaded only once one of those is touched.
        if not re.match(rb"---[^\0]*?\npaths:", data):
            loaded.add(real_path)
            watched.append(real_path)
            if agent.follows_imports and re.search(rb"(?<![\w`])@[\w./~]", data):
                from session_close.memory.reading import imports  # most end hooks need no markdown

                waiting += imports(path)
    return loaded


def _has_recall(agent: Agent, project: Project, watched: list[str]) -> bool:
    """Only an install with --no-recall has our start hook and none for tools. The plugin has both."""
    places = [agent.setup.user_files().hooks, agent.setup.project_files(Path(project.checkout or ".")).hooks]
    watched += [str(path) for path in places if path]
    text = b"".join(fs.peek(path) for path in places if path)
    is_without = re.search(rb"hook\W+start", text) and not re.search(rb"hook\W+tool", text)
    return not is_without and b'"recall": false' not in text


def _notice(context: Context, project: Project, memory: KnownMemory) -> dict[str, Any]:
    """Word the person's one line: what waits for them, and what keeps memory or settings from being read."""
    found = [project.why_off if project.tells == "all" else "", *memory.unreadable, *project.settings.problems]
    problems = " ".join(dict.fromkeys(filter(None, [*found, context.store.database.damage])))
    sessions = context.store.sessions.count_open(project.key)
    numbers = [(memory.waiting_notes, "note"), (sessions, "session")]
    what = " and ".join(count(number, noun) for number, noun in numbers if number)
    waiting = ""
    if what and not project.why_off:
        command = shlex.join(["session-close", "catch-up", project.name]) if sessions else "session-close review"
        waiting = f"{what} {'waits' if memory.waiting_notes + sessions == 1 else 'wait'} for you. Run: {command}"
    line = " ".join(filter(None, [shorten(problems, _LONGEST_NOTICE), waiting]))
    return {
        "notice": shorten(redact(f"session-close: {line}"), 2 * _LONGEST_NOTICE) if line else "",
        "problems": problems,
    }


def _agents_in_use(context: Context, project: Project) -> list[str]:
    found = snapshot.load(str(context.store.home), project.checkout or project.key)
    return list(found.header.get("starts", ()) if found else ()) or [DEFAULT]


def _add_cues(project: Project, memory: KnownMemory, usual: Collection[int]) -> None:
    lines = memory.lines
    tracked = ask.tracked(project.checkout) if lines and project.checkout else []
    repository = cues.TrackedFiles(project.checkout, tracked, usual)
    derived = [[] if line.from_git else cues.cues(line.text, line.role, line.caveat, repository) for line in lines]
    found = cues.telling_cues(derived, repository)
    memory.lines = [replace(line, cues=tuple(own)) for line, own in zip(lines, found, strict=True)]
    memory.marks = repository.asked


def _indexed(lines: Sequence[KnownLine], header: dict[str, Any], memory: bytes) -> Snapshot:
    """File lines under their cues, and list their guards."""
    entries = [(Line(line.in_full, line.file, line.role, _as_told(line)), line.cues) for line in lines if line.cues]
    guard_rows = [[inert(line.in_full, LONGEST_LINE), vars(guard)] for line in lines for guard in _guards(line)]
    return snapshot.make(header | {"guards": guard_rows}, entries, memory)


def _stored(context: Context, project: Project) -> Snapshot | None:
    found = snapshot.load(str(context.store.home), project.checkout or project.key)
    if found is None or not found.has_fresh_marks() or found.header["memory_file"] != project.memory_file:
        return None
    # Nearly every session changes what is usual, but seldom in a way that bears on a cue.
    changed = set(found.header["usual"]).symmetric_difference(habits.usual(context, project))
    if changed and changed & decode(found.memory(), KnownMemory, "A snapshot").marks:
        return None
    # What a hook had no time to look for is made up for by the next command.
    return None if found.header["is_hurried"] and not context.is_hook else found


def _compiled(context: Context, project: Project) -> Snapshot:
    # The markdown parser takes longer to load than all that a usual end hook does.
    from session_close.deliver import lines
    from session_close.memory import reading

    branches = reading.branches_to_copy_from(project)
    watched = [__file__, *context.store.history_paths(), *context.projects.deciding_paths(project)]
    # A note that an instruction file has is not told.
    watched += [*possible_paths(project), *reading.instruction_paths(project)]
    header: dict[str, Any] = {
        "folder": project.checkout or project.key,
        "memory_file": project.memory_file,
        "variables": snapshot.variables(),
        "stamps": stamps(watched + _default_branch_paths(project, branches)) | context.store.config_stamps,
        "head_stamps": stamps(_head_paths(project)),
        "project": project.key,
        "usual": habits.usual(context, project),
        "starts": {},
    }
    memory = lines.read(context, project, branches)
    _add_cues(project, memory, set(header["usual"]))
    rules = resume.rules_only(context, project, memory)
    is_project = (
        project.git_config
        or context.projects.known_as(project.key)
        or touched.project_folder(Path(project.root), project.root)
    )
    header |= {
        "rules": (
            rules,
            [line.in_full for line in memory.lines if line.role == "rules" and has_entry(rules, line.in_full)],
        ),
        "notes": [(session, inert(text, LONGEST_LINE)) for session, text in memory.notes],
        "request": REQUEST
        if project.root and is_project and not project.why_off and context.config.notes is not False
        else "",
        "is_hurried": memory.is_hurried,
    }
    return _indexed(memory.lines, header, encode(memory))


def _saved(context: Context, project: Project, compiled: Snapshot) -> Snapshot:
    """Store a snapshot for the hooks. One that cannot be stored is only slower."""
    is_named_for_one_call = project.chosen and context.projects.current(project).memory_file != project.memory_file
    known = context.projects.known_as(project.key)
    # The project was found before the stamps were taken, and another process may have changed it in between.
    is_outdated = encode(context.store.projects.find(project.key)) != encode(known)
    if not is_named_for_one_call and not is_outdated and (project.checkout or known):
        path = Path(snapshot.path_for(str(context.store.home), compiled.header["folder"]))
        with contextlib.suppress(SessionCloseError):
            fs.write(path, compiled.encoded(), durable=False)
    return compiled


def _memory_to_resume(context: Context, project: Project, compiled: Snapshot) -> tuple[Project, KnownMemory]:
    """A submodule with no memory of its own starts from that of the repository around it."""
    memory = decode(compiled.memory(), KnownMemory, "A snapshot")
    outer = None if memory.has_project_lines or project.why_off else context.projects.superproject(project)
    if outer:
        inherited = _memory_to_resume(context, outer, current(context, outer))
        if inherited[1].has_project_lines:
            return inherited
    return project, memory


def _as_told(line: KnownLine) -> str:
    label = _LABELS.get(line.role, "")
    if line.is_teams:
        # Whatever it starts with, it must not read as the user's own. A rule's text has its label already.
        label = "" if line.role == "rules" else f"Team note: {label}"
    return label + inert(line.in_full, LONGEST_LINE)


def _guards(line: KnownLine) -> list[guards.Guard]:
    """A rule can also list its commands below itself, after "Never run these:". The host's own files hold none."""
    if line.role != "rules" or line.kind == "host":
        return []
    is_listed_command = line.context.endswith(": › ") and "`" not in line.context and line.text.startswith("`")
    return guards.guards_of(line.context + line.text if is_listed_command else line.text)


def _default_branch_paths(project: Project, branches: Branches | None) -> list[str]:
    """List what changes when the default branch may have gained a shared file. The one checked out needs no copy."""
    repository = checkout.of(project)
    if repository is None or branches is None:
        return []
    refs = [f"{start}{name}" for start in (LOCAL, REMOTE) for name in ("HEAD", branches.default or "HEAD", *TRUNKS)]
    others = [ref for ref in refs if ref != LOCAL + repository.branch()]
    return [str(repository.own / "HEAD"), *_git_paths(project, "packed-refs", *others)]


def _head_paths(project: Project) -> list[str]:
    """List the files of which one changes whenever HEAD or a trunk moves, or git takes up a file that has a say."""
    repository = checkout.of(project)
    if repository is None:
        return []
    refs = [f"{start}{name}" for start in (LOCAL, REMOTE) for name in (repository.branch() or "HEAD", *TRUNKS)]
    paths = [str(repository.own / "HEAD"), *_git_paths(project, "reftable/tables.list", "packed-refs", *refs)]
    if project.chosen or project.settings.headings or project.settings.resume_tokens:
        paths += map(str, [repository.own / "index", repository.top / ".gitignore", repository.common / "info/exclude"])
    return paths


def _git_paths(project: Project, *names: str) -> list[str]:
    return [os.path.join(os.path.dirname(project.git_config), name) for name in names] if project.git_config else []
