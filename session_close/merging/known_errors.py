"""What a project's own files have to do with a repeated error: a line that covers it, or an instruction behind it."""

import re

from session_close.agents.failures import Failure, does_job, job_of, key_of
from session_close.base import shell
from session_close.base.text import shorten
from session_close.markdown.document import Item
from session_close.memory import gone, likeness
from session_close.memory.project_memory import ProjectMemory

_COVERED_SHARE = 0.7
_QUOTED = r'`([^`]{10,})`|"([^"]{10,})"'
_SHOWN_CHARACTERS = 140


def line_on(memory: ProjectMemory, failure: Failure) -> Item | None:
    """Find a line that quotes the error, or has most of its words."""
    printed = [key_of(line) for line in failure.lines.values()]
    for document, item in memory.items:
        quoted = [key_of(code or prose) for code, prose in re.findall(_QUOTED, item.text)]
        is_quoted = any(" " in part and part in line for part in quoted for line in printed)
        has_its_words = any(likeness.coverage(line, item.text) >= _COVERED_SHARE for line in printed)
        if (is_quoted or has_its_words) and not document.is_over(item):
            return item
    return None


def instruction_behind(memory: ProjectMemory, failure: Failure) -> str:
    """Quote the line of an instruction file that asks for the program that had to go, or for a command that is none."""
    if any(words[0] == "cd" for words in shell.programs(failure.worked)) and "cd " not in failure.command:
        return ""  # it was run in the wrong folder
    job = job_of(failure.command)
    instead = does_job(failure.worked, job)
    if instead and job[0] not in instead:
        wanted = gone.whole(job[0])
    elif job and re.search(rf"['\"`]{re.escape(job[-1])}['\"`]|{re.escape(job[0])}: .*not found", failure.line):
        wanted = re.compile(rf"(?:^|[`$])\s*{re.escape(' '.join(job))}\s*(?:`|#|$)")
    else:
        return ""
    # A line that also has the right program warns of the wrong one.
    right = gone.whole(instead[0]) if instead and instead[0] not in job else None
    found = [
        (document, number, line)
        for document in memory.instructions()
        for number, line in enumerate(document.lines)
        if wanted.search(line) and not (right and right.search(line))
    ]
    if not found:
        return ""
    document, number, _ = max(found, key=lambda one: (" ".join(job[:2]) in one[2], f"`{job[0]}`" in one[2]))
    return f"{document.name}:{number + 1}: {shorten(gone.text_at(document, number), _SHOWN_CHARACTERS)}"


def warnings(memory: ProjectMemory) -> list[str]:
    """Tell the user of such an instruction, until memory has a line that answers it."""
    return [
        f'An instruction file asks for a command that keeps failing ("{error.failure.line}"). Correct it there. {cause}'
        for error in memory.earlier.repeated
        if (cause := instruction_behind(memory, error.failure)) and not line_on(memory, error.failure)
    ]
