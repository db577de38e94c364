"""Our own input and output, and injected memory, none of which may become evidence."""

import re
from collections.abc import Iterable, Iterator

from session_close.agents.entry import Entry, Mark
from session_close.base import shell
from session_close.base.home import PROGRAM, WORKSPACE_INBOX
from session_close.hook.told import TAG

_INJECTED = (TAG, "hook_context")
# Our commands that print memory, which the assistant will repeat.
_PRINTING = {"brief", "propose", "apply", "close", "review", "catch-up", "remember"}
_PRINTING |= {"resume", "recall", "show", "browse", "search", "why"}
_SKILL_TOOLS = ("skill", "activate_skill", "slashcommand")
_OPTIONS_WITH_A_PACKAGE = ("--from", "--with", "--spec", "--project", "--directory")

# A bare answer to our question has only these words, or is one short word in any language.
_ANSWER_WORDS = """all and ahead apply approve approved but do edit everything except fine for go good it just lgtm
    looks no none of ok okay only please rest save skip some sure thanks that the them these those to write y yeah
    yep yes"""
_LONGEST_ANSWER = 80
_LONGEST_ONE_WORD_ANSWER = 12

_INVOCATION = r"(?:\A\s*/|(?<![^\s(])\[?\$)(?:[\w.-]+:)?session-close(?![\w/-]|\.\w)"
_OUR_MCP_TOOL = r"(?i)(?:^|[_.])session[-_]close(?:__|[-_./])"
_MEMORY = (
    r"(?:claude[^/\s]*/projects/[^/\s]+|projects/(?:[-*]|\w--)[^/\s]*)/memory(?![\w.-])|projects/[^/\s]+/memory/\S*\.md"
)


def without_injected(text: str) -> str:
    return without_elements(text, _INJECTED)


def without_elements(text: str, tags: Iterable[str]) -> str:
    if "<" in text:
        for tag in tags:
            if f"<{tag}" in text:
                text = _without_element(text, tag)
    return text


def _without_element(text: str, tag: str) -> str:
    """Remove each `<tag>…</tag>`. One that has a line to itself and never ends was cut off; any other is a mention."""
    closing = f"</{tag}>"
    last_closing = text.rfind(closing)
    kept = []
    position = 0
    for opening in re.finditer(rf"<{tag}(?: [^<>\n]*)?>", text):
        start, end = opening.span()
        character_before = text[start - 1 : start]
        if start < position or character_before == "`":
            continue
        if start < last_closing:
            kept.append(text[position:start])
            position = text.find(closing, start) + len(closing)
        elif character_before in ("", "\n") and text.startswith(("\n", "\r"), end):
            kept.append(text[position:start])
            return "".join(kept)
    kept.append(text[position:])
    return "".join(kept)


def before_invocation(prompt: str) -> str | None:
    """What a prompt says before it invokes our skill; None if it does not."""
    if PROGRAM not in prompt:
        return None
    invocation = re.search(_INVOCATION, prompt)
    return prompt[: invocation.start()] if invocation else None


def tool_mark(name: str, subject: str) -> Mark:
    """How a call other than a shell command involves us. `subject` is its main argument."""
    if "cross_session_" in name or ("close" in name and re.search(_OUR_MCP_TOOL, name)):
        return "printing"
    if PROGRAM not in subject:
        return ""
    if name.lower() in _SKILL_TOOLS:
        as_prompt = "/" + subject.lstrip("/$")
        return "invocation" if before_invocation(as_prompt) == "" else ""
    return "call" if _in_inbox(subject) else ""


def command_mark(command: str) -> Mark:
    """How a shell command involves us: only running our program or touching its events file counts."""
    if PROGRAM not in command and "session_close" not in command:
        return ""
    commands = shell.commands(command)
    runs = [arguments for one in commands for arguments in _our_runs(one)]
    if any(not arguments or _PRINTING.intersection(arguments) for arguments in runs):
        return "printing"
    names = [word for one in commands for word in (*one.words, *one.redirected) if " " not in word]
    return "call" if runs or any(map(_in_inbox, names)) else ""


def _our_runs(command: shell.Command) -> Iterator[list[str]]:
    """Yield the arguments of each run of our program."""
    for position in command.program_positions():
        previous = command.words[position - 1] if position else ""
        program = shell.program_name(command.words[position]).partition("@")[0]
        is_our_module = (previous, program) == ("-m", "session_close")
        if is_our_module or (program == PROGRAM and previous not in _OPTIONS_WITH_A_PACKAGE):
            yield command.words[position + 1 :]


def reads_memory(subject: str) -> bool:
    """Whether a command or a path names one of Claude Code's memory folders."""
    if "memory" not in subject or "projects" not in subject:
        return False
    return bool(re.search(_MEMORY, subject.replace("\\", "/")))


def without_echoes(entries: list[Entry]) -> Iterator[Entry]:
    """Leave out each run of our skill, each call of ours, and the message in which the assistant repeats its output."""
    in_skill = False  # lasts until the user moves on
    repeating = False  # lasts until the user or the assistant moves on
    for position, entry in enumerate(entries):
        if entry.mark:
            in_skill = in_skill or entry.mark == "invocation"
            repeating = repeating or entry.mark == "printing"
            continue
        if in_skill or repeating:
            if entry.role == "user" and entry.kind != "answer":
                if _is_bare_answer(entry.text) and _leads_to_us(entries, position):
                    continue
                in_skill = False
                repeating = False
            elif entry.role == "tool" and not in_skill:
                repeating = False
            else:
                continue
        yield entry


def _in_inbox(path: str) -> bool:
    return WORKSPACE_INBOX in path or f".cache/{PROGRAM}/inbox" in path.replace("\\", "/")


def _is_bare_answer(text: str) -> bool:
    if len(text) > _LONGEST_ANSWER:
        return False
    words = [word for word in re.findall(r"\w+", text.lower()) if not word.isdigit()]
    if len(words) <= 1 and len(text) <= _LONGEST_ONE_WORD_ANSWER:
        return True
    return set(words) <= set(_ANSWER_WORDS.split())


def _leads_to_us(entries: list[Entry], position: int) -> bool:
    """Whether the next thing that is done after this entry is a call of ours."""
    for later in range(position + 1, len(entries)):
        if entries[later].role != "assistant":
            return entries[later].mark in ("call", "printing")
    return False
