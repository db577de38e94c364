"""Reading the arguments of a tool call out of the JavaScript in which Codex's model wrote it."""

import re

from session_close.sources.transcripts.fields import Record, embedded, string

# An argument whose value is one string literal, and a step of a plan.
_LITERAL = r"""(?s)\b(cmd|workdir)["']?\s*:\s*("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\$])*+`)\s*[,}]"""
_STEP = r"""\bstep["']?\s*:\s*(["'])((?:\\.|[^\\\n])*?)\1\s*,\s*["']?status["']?\s*:\s*["'](\w+)"""


def command_arguments(call: str) -> Record:
    """Return the `cmd` and `workdir` of an `exec_command` call, where they are spelled out."""
    arguments: Record = {}
    for key, literal in re.findall(_LITERAL, call):
        arguments.setdefault(key, _unescaped(literal[1:-1]))
    return arguments


def plan_steps(call: str) -> list[Record]:
    steps = []
    for _, step, status in re.findall(_STEP, call):
        steps.append({"step": _unescaped(step), "status": status})
    return steps


def _unescaped(literal: str) -> str:
    """The value of a JavaScript string, given without its quotes."""
    as_json = re.sub(r'(?s)\\(["\\/bfnrtu])|\\(.)|"', _as_json_escape, literal)
    return string(embedded(f'{{"text": "{as_json}"}}').get("text"))


def _as_json_escape(found: re.Match[str]) -> str:
    is_valid_in_json, other_escaped = found.groups()
    if is_valid_in_json:
        return found[0]
    return other_escaped or '\\"'
