"""Tool use in a Codex rollout, where one call can appear as a function call, inside a script, and as an event."""

import re

from session_close.sources.transcripts import tools
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.entry import Entry
from session_close.sources.transcripts.fields import Record, embedded, first, joined, label, string, table, texts

_LITERAL = r"""(?s)\b(cmd|workdir)["']?\s*:\s*("(?:\\.|[^"\\])*+"|'(?:\\.|[^'\\])*+'|`(?:\\.|[^`\\$])*+`)\s*[,}]"""
_STEP = r"""\bstep["']?\s*:\s*(["'])((?:\\.|[^\\\n])*?)\1\s*,\s*["']?status["']?\s*:\s*["'](\w+)"""
_HEADERS = ("Chunk ID:", "Command:", "Exit code:", "Wall time:", "Script ")


class Calls:
    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self._calls: dict[str, Entry] = {}
        self._questions: dict[str, list[str]] = {}
        self._running: dict[str, tuple[Entry, list[str]]] = {}  # by process: a command and its output so far
        self._polls: dict[str, str] = {}
        self._scripts: dict[str, list[str]] = {}
        self._scripted: dict[str, Entry] = {}  # by command: those that no event has reported yet

    def take(self, step: str, item: Record) -> None:
        call_id = first(item, "call_id", "id")
        if step in ("function_call", "custom_tool_call", "local_shell_call"):
            self._call(call_id, item)
        elif step in ("function_call_output", "custom_tool_call_output"):
            self._output(call_id, item.get("output"))
        elif step in ("CommandExecution", "exec_command_end"):
            entry = self._scripted.pop(tools.command(item), None) or self._known(call_id, "shell", item)
            failed = item.get("exit_code") not in (0, None) or item.get("status") in ("failed", "declined")
            self.conversation.complete(entry, first(item, "aggregated_output", "stdout") or entry.output, failed)
        elif step in ("FileChange", "patch_apply_end"):
            failed = item.get("success") is False or item.get("status") in ("failed", "declined")
            self._known(call_id, "apply_patch", item).failed = failed
        elif step == "McpToolCall":
            name, result = f"mcp__{first(item, 'server')}__{first(item, 'tool')}", table(item.get("result"))
            entry = self._known(call_id, name, embedded(item.get("arguments")))
            failed = item.get("status") == "failed" or result.get("isError") is True
            self.conversation.complete(entry, joined(result.get("content")), failed)

    def _known(self, call_id: str, name: str, arguments: Record) -> Entry:
        if not call_id or call_id not in self._calls:
            self._calls[call_id] = self.conversation.call(name, arguments)
        return self._calls[call_id]

    def _call(self, call_id: str, item: Record) -> None:
        name, script = first(item, "namespace") + (first(item, "name") or "shell"), string(item.get("input"))
        arguments = embedded(item.get("arguments")) or table(item.get("action")) or {"input": script}
        if name == "exec":
            self._script(call_id, script)
        elif name == "write_stdin":
            self._polls[call_id] = label(arguments.get("session_id"))
        else:
            self._calls[call_id] = self.conversation.call(name, arguments)
            if name == "request_user_input":
                self._questions[call_id] = [first(question, "id") for question in tools.questions(arguments)]

    def _script(self, call_id: str, script: str) -> None:
        """Take what a script spells out, since no event reports a plan or a command that the sandbox refused."""
        for call in script.split("tools.")[1:]:
            if call.startswith("exec_command("):
                arguments = {key: _unquoted(value[1:-1]) for key, value in reversed(re.findall(_LITERAL, call))}
                if command := arguments.get("cmd"):
                    self._scripted[command] = self.conversation.call("exec_command", arguments)
                    self._scripts.setdefault(call_id, []).append(command)
            elif call.startswith("update_plan("):
                steps = [{"step": _unquoted(step), "status": status} for _, step, status in re.findall(_STEP, call)]
                self.conversation.call("update_plan", {"plan": steps})

    def _output(self, call_id: str, value: object) -> None:
        if commands := self._scripts.pop(call_id, None):
            results = [result for text in texts(value) if "output" in (result := embedded(text))]
            for command, result in zip(commands, results, strict=False):
                if len(results) == len(commands) and (scripted := self._scripted.get(command)):
                    failed = result.get("exit_code") not in (0, None)
                    self.conversation.complete(scripted, string(result["output"]), failed)
            return
        output, failed, process = _unpacked(joined(value))
        entry, chunks = self._running.get(self._polls.pop(call_id, ""), (self._calls.get(call_id), []))
        if entry is None:
            return
        if call_id in self._questions:
            answers = table(embedded(output).get("answers"))
            chosen = [", ".join(texts(table(answers.get(key)).get("answers"))) for key in self._questions[call_id]]
            self.conversation.answer(entry, chosen)
        chunks.append(output)
        del chunks[1:-20]  # a command that is polled for hours must not cost more each time
        if process:
            self._running[process] = entry, chunks
        self.conversation.complete(entry, "".join(chunks), failed or entry.failed)


def _unpacked(text: str) -> tuple[str, bool, str]:
    """A result's own output, whether it failed, and the process if that is still running."""
    if text.startswith('{"output"') and (result := embedded(text)):
        return string(result.get("output")), table(result.get("metadata")).get("exit_code") not in (0, None), ""
    header, found, output = text.partition("\nOutput:\n")
    if not found or not text.startswith(_HEADERS):
        return text, bool(re.match(r"(?:\w+ ){1,2}(?:failed|rejected)\b|aborted", text)), ""
    process = header.partition("Process running with session ID ")[2].partition("\n")[0]
    return output, bool(re.search(r"(?m)^(?:Exit code:|Process exited with code) -?[1-9]", header)), process


def _unquoted(literal: str) -> str:
    """The value of a JavaScript string, given without its quotes."""
    as_json = re.sub(r'(?s)\\(["\\/bfnrtu])|\\(.)|"', _escape, literal)
    return string(embedded(f'{{"text": "{as_json}"}}').get("text"))


def _escape(found: re.Match[str]) -> str:
    return found[0] if found[1] else found[2] or '\\"'
