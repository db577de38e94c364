"""Our own input and output, and injected memory, none of which may become evidence."""

import re
from collections.abc import Iterator
from typing import Literal

from session_close.model.session import INJECTED_TAG
from session_close.sources.transcripts.entry import Entry

NAME = "session-close"
_INJECTED = (INJECTED_TAG, "hook_context")
_PRINTING = {"brief", "propose", "apply", "resume", "close", "review"}
_LAUNCHERS = {"env", "sudo", "time", "timeout", "exec", "command", "nohup", "xargs", "if", "then", "else", "do", "!"}
_LAUNCHERS |= {"{", "uvx", "uv", "pipx", "poetry", "pdm", "tool", "run", "py"}
_SHELLS = {"sh", "bash", "zsh", "pwsh", "powershell", "tmux"}
_ANSWERS = """all and ahead apply approve approved but do edit everything except fine for go good it just lgtm looks no
    none of ok okay only please rest save skip some sure thanks that the them these those to write y yeah yep yes"""
# Patterns are left to re's cache: few sessions need them, and a hook cannot afford to compile them all.
_INVOCATION = r"(?:\A\s*/|(?<![^\s(])\[?\$)(?:[\w.-]+:)?session-close(?![\w/-]|\.\w)"
_HEREDOC = r"(?ms)<<-?[ \t]*\\?['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:^\s*\1$|\Z)"
_WORD = r"""(?s)[;&|()`\n]|(?:"(?:\\.|[^"\\])*+"|'[^']*'|\\.|[^\s;&|()`"'\\])++"""
_MEMORY = (
    r"(?:claude[^/\s]*/projects/[^/\s]+|projects/(?:[-*]|\w--)[^/\s]*)/memory(?![\w.-])|projects/[^/\s]+/memory/\S*\.md"
)


def without_injected(text: str) -> str:
    if "<" in text:
        for tag in _INJECTED:
            if f"<{tag}" in text:
                text = without_element(text, tag)
    return text


def without_element(text: str, tag: str) -> str:
    """Remove each `<tag>…</tag>`. One that starts a line and never ends was cut off; any other is a mention."""
    kept, at = [], 0
    closing = f"</{tag}>"
    last = text.rfind(closing)
    for opening in re.finditer(rf"<{tag}(?: [^<>\n]*)?>", text):
        start = opening.start()
        if start < at or text[start - 1 : start] == "`":
            continue
        if start < last:
            kept.append(text[at:start])
            at = text.find(closing, start) + len(closing)
        elif text[start - 1 : start] in ("", "\n") and text[opening.end() : opening.end() + 1] in ("\n", "\r"):
            return "".join([*kept, text[at:start]])
    return "".join([*kept, text[at:]])


def before_invocation(prompt: str) -> str | None:
    """What a prompt says before it invokes our skill; None if it does not."""
    found = re.search(_INVOCATION, prompt) if NAME in prompt else None
    return prompt[: found.start()] if found else None


def tool_mark(name: str, subject: str) -> Literal["", "invocation", "call", "printing"]:
    """How a call other than a shell command involves us. `subject` is its main argument."""
    if "cross_session_" in name or (
        "close" in name and re.search(r"(?:^|[_.])session[-_]close(?:__|[-_./])", name, re.IGNORECASE)
    ):
        return "printing"
    if NAME not in subject:
        return ""
    if name.lower() in ("skill", "activate_skill", "slashcommand"):
        return "invocation" if before_invocation("/" + subject.lstrip("/$")) == "" else ""
    return "call" if _in_inbox(subject) else ""


def command_mark(command: str) -> Literal["", "call", "printing"]:
    """How a shell command involves us: only running our program or touching its events file counts."""
    if NAME not in command and "session_close" not in command:
        return ""
    runs = list(_runs(re.sub(_HEREDOC, r"\2", command.replace("\\\n", " "))))
    if runs:
        return "printing" if any(not words or _PRINTING.intersection(words) for words in runs) else "call"
    return "call" if any(_in_inbox(word) and " " not in word for word in re.findall(_WORD, command[:500])) else ""


def reads_memory(subject: str) -> bool:
    return "memory" in subject and "projects" in subject and bool(re.search(_MEMORY, subject.replace("\\", "/")))


def _in_inbox(path: str) -> bool:
    return f".cache/{NAME}/inbox" in path.replace("\\", "/")


def _runs(script: str, depth: int = 0) -> Iterator[list[str]]:
    """The arguments of each run of our program in a shell script."""
    words: list[str] = []
    for word in [*re.findall(_WORD, script), ";"]:
        if word not in ";&|()`\n":
            words.append(word)
            if depth < 2 and word.find('"$(') >= 0:
                yield from _runs(word[word.find('"$(') + 3 : -1], depth + 1)
            continue
        for at, part in enumerate(words):
            program = part.strip("\"'").replace("\\", "/").rpartition("/")[2].removesuffix(".exe")
            before = words[at - 1] if at else ""
            if before in ("-v", "-V"):  # `command -v` only looks for it
                break
            if before in ("--from", "--with", "--spec", "--project", "--directory") or re.match(r"\w+=", part):
                continue
            if program.partition("@")[0] == NAME or (program == "session_close" and before == "-m"):
                yield words[at + 1 :]
                break
            if program in _SHELLS and depth < 2:
                for inner in words[at + 1 :]:
                    yield from _runs(inner[1:-1], depth + 1) if inner[0] in "\"'" else ()
            if not (program in _LAUNCHERS or program.startswith("python") or part[0] in "-0123456789"):
                break
        words = []


def without_echoes(entries: list[Entry]) -> Iterator[Entry]:
    """Leave out each run of our skill, each call of ours, and the message in which the assistant repeats its output."""
    in_skill = repeating = False
    for at, entry in enumerate(entries):
        if entry.mark:
            in_skill = in_skill or entry.mark == "invocation"
            repeating = repeating or entry.mark == "printing"
            continue
        if in_skill or repeating:
            if entry.role == "user" and entry.kind != "answer":
                if _is_bare_answer(entry.text) and _leads_to_us(entries, at):
                    continue
                in_skill = repeating = False
            elif entry.role == "tool" and not in_skill:
                repeating = False
            else:
                continue
        yield entry


def _is_bare_answer(text: str) -> bool:
    words = [word for word in re.findall(r"\w+", text[:200].lower()) if not word.isdigit()]
    return len(text) <= 80 and ((len(words) <= 1 and len(text) <= 12) or set(words) <= set(_ANSWERS.split()))


def _leads_to_us(entries: list[Entry], at: int) -> bool:
    following = (entries[later] for later in range(at + 1, len(entries)))
    return next((entry.mark in ("call", "printing") for entry in following if entry.role != "assistant"), False)
