"""What one agent is told at a session's start, and what the person is."""

import os
import re
import shlex
from pathlib import Path
from typing import Any

from session_close.agents import claude_paths
from session_close.agents.record import Agent
from session_close.base import fs
from session_close.base.text import count, shorten
from session_close.context import Context
from session_close.deliver.resume import Audience, KnownMemory
from session_close.model.project import Project
from session_close.redact import redact

_LONGEST_NOTICE = 600


def audience(agent: Agent, project: Project, watched: list[str]) -> Audience:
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


def notice(context: Context, project: Project, memory: KnownMemory) -> dict[str, Any]:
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
