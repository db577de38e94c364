"""Tool use in a Codex rollout, where one call can appear as a function call, an event and a script."""

import re

from msgspec import Struct

from session_close.agents import fields
from session_close.agents.conversation import Conversation
from session_close.agents.entry import Entry
from session_close.agents.fields import Record, embedded, first, joined, label, string, table, texts

# An argument whose value is one string literal, and a step of a plan.
_LITERAL = r"""(?s)\b(cmd|workdir)["']?\s*:\s*("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\$])*+`)\s*[,}]"""
_STEP = r"""\bstep["']?\s*:\s*(["'])((?:\\.|[^\\\n])*?)\1\s*,\s*["']?status["']?\s*:\s*["'](\w+)"""


# In a result: the start of its header, and Codex's own words for a call that did not run.
_HEADERS = ("Chunk ID:", "Command:", "Exit code:", "Wall time:", "Script ")
_FAILED_EXIT = r"(?m)^(?:Exit code:|Process exited with code) -?[1-9]"
_DID_NOT_RUN = r"(?:\w+ ){1,2}(?:failed|rejected)\b|aborted"
_REFUSED = "rejected by user"
_CHUNKS_KEPT = 20  # a command that is polled for hours must not cost more each time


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


class _Result(Struct, frozen=True):
    output: str
    failed: bool
    process: str = ""  # if the command is still running
    refused: bool = False


class Calls:
    """Adds each call to a conversation once, in whichever forms the rollout has it."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._calls: dict[str, Entry] = {}
        self._questions: dict[str, list[str]] = {}  # by call: the ids of its questions
        self._running: dict[str, tuple[Entry, list[str]]] = {}  # by process: a command and its output so far
        self._polls: dict[str, str] = {}  # by call: the process that it asks about
        self._scripts: dict[str, list[str]] = {}  # by call: the commands that it runs
        self._scripted: dict[str, Entry] = {}  # by command: those that no event has reported yet

    def take(self, step: str, item: Record) -> None:
        call_id = first(item, "call_id", "id")
        if step in ("function_call", "custom_tool_call", "local_shell_call"):
            self._call(call_id, item)
        elif step in ("function_call_output", "custom_tool_call_output"):
            self._call_output(call_id, item.get("output"))
        elif step in ("CommandExecution", "exec_command_end"):
            self._command_event(call_id, item)
        elif step in ("FileChange", "patch_apply_end"):
            self._patch_event(call_id, item)
        elif step == "McpToolCall":
            self._mcp_event(call_id, item)

    def _call_output(self, call_id: str, output: object) -> None:
        if call_id in self._scripts:
            commands = self._scripts.pop(call_id)
            self._script_output(commands, output)
        else:
            result = _unpacked(joined(output))
            self._output(call_id, result)

    def _command_event(self, call_id: str, event: Record) -> None:
        entry = self._scripted.pop(fields.command(event), None)
        if not entry:
            entry = self._known(call_id, "shell", event)
        output = first(event, "aggregated_output", "stdout") or entry.output
        self._end(entry, event, output, failed=_exited_badly(event))

    def _patch_event(self, call_id: str, event: Record) -> None:
        entry = self._known(call_id, "apply_patch", event)
        self._end(entry, event, "", failed=event.get("success") is False)

    def _mcp_event(self, call_id: str, event: Record) -> None:
        server = first(event, "server")
        tool = first(event, "tool")
        arguments = embedded(event.get("arguments"))
        entry = self._known(call_id, f"mcp__{server}__{tool}", arguments)

        result = table(event.get("result"))
        output = joined(result.get("content"))
        self._end(entry, event, output, failed=result.get("isError") is True)

    def _known(self, call_id: str, name: str, arguments: Record) -> Entry:
        """Return the call that an event reports, and record it now if it was not before."""
        if not call_id or call_id not in self._calls:
            self._calls[call_id] = self.conversation.call(name, arguments)
        return self._calls[call_id]

    def _end(self, entry: Entry, event: Record, output: str, failed: bool) -> None:
        status = event.get("status")
        if status == "declined" or entry.refused:
            self.conversation.refuse(entry)
        else:
            self.conversation.complete(entry, output, failed or status == "failed")

    def _call(self, call_id: str, item: Record) -> None:
        tool = first(item, "name") or "shell"
        name = first(item, "namespace") + tool
        script = string(item.get("input"))
        arguments = embedded(item.get("arguments")) or table(item.get("action")) or {"input": script}
        if name == "exec":
            self._script(call_id, script)
        elif name == "write_stdin":
            self._polls[call_id] = label(arguments.get("session_id"))
        else:
            self._calls[call_id] = self.conversation.call(name, arguments)
            if name == "request_user_input":
                questions = fields.questions(arguments)
                self._questions[call_id] = [first(question, "id") for question in questions]

    def _script(self, call_id: str, script: str) -> None:
        """Take what a script spells out, since no event reports a plan or a command that the sandbox refused."""
        for call in script.split("tools.")[1:]:
            if call.startswith("exec_command("):
                arguments = command_arguments(call)
                command = arguments.get("cmd")
                if command:
                    self._scripted[command] = self.conversation.call("exec_command", arguments)
                    self._scripts.setdefault(call_id, []).append(command)
            elif call.startswith("update_plan("):
                self.conversation.call("update_plan", {"plan": plan_steps(call)})

    def _script_output(self, commands: list[str], printed: object) -> None:
        printed_values = [embedded(text) for text in texts(printed)]
        results = [value for value in printed_values if "output" in value]
        if len(results) != len(commands):
            return  # there is no telling which belongs to which
        for command, result in zip(commands, results, strict=True):
            entry = self._scripted.get(command)
            if entry:
                self.conversation.complete(entry, string(result["output"]), _exited_badly(result))

    def _output(self, call_id: str, result: _Result) -> None:
        polled = self._polls.pop(call_id, "")
        if polled in self._running:
            entry, chunks = self._running[polled]
        elif call_id in self._calls:
            entry = self._calls[call_id]
            chunks = []
        else:
            return
        if result.refused or entry.refused:
            self.conversation.refuse(entry)
            return
        if call_id in self._questions:
            answers = _answers(result.output, self._questions[call_id])
            self.conversation.answer(entry, answers)

        chunks.append(result.output)
        del chunks[1:-_CHUNKS_KEPT]  # the first and the latest stay
        if result.process:
            self._running[result.process] = (entry, chunks)
        self.conversation.complete(entry, "".join(chunks), result.failed or entry.failed)


def _exited_badly(result: Record) -> bool:
    return result.get("exit_code") not in (0, None)


def _answers(output: str, question_ids: list[str]) -> list[str]:
    by_question = table(embedded(output).get("answers"))
    answers = []
    for question_id in question_ids:
        chosen = table(by_question.get(question_id)).get("answers")
        answers.append(", ".join(texts(chosen)))
    return answers


def _unpacked(text: str) -> _Result:
    """Read a result, which is JSON, or output under a header, or Codex's own words."""
    as_json = embedded(text) if text.startswith('{"output"') else {}
    if as_json:
        metadata = table(as_json.get("metadata"))
        return _Result(string(as_json.get("output")), _exited_badly(metadata))

    header, separator, output = text.partition("\nOutput:\n")
    if separator and text.startswith(_HEADERS):
        _, _, from_process = header.partition("Process running with session ID ")
        process, _, _ = from_process.partition("\n")
        failed = bool(re.search(_FAILED_EXIT, header))
        return _Result(output, failed, process)

    failed = bool(re.match(_DID_NOT_RUN, text))
    return _Result(text, failed, refused=failed and _REFUSED in text)
