"""Talking to the host that runs a hook: reading its payload, and replying in its own shape."""

from __future__ import annotations

import _thread
import json
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    Json = dict[str, Any]

RESULT_FIELDS = ("tool_response", "toolResult", "tool_result", "tool_output")
ERROR_FIELDS = ("error", "error_message")
_INPUT_SECONDS = 0.3
_INPUT_BYTES = 16 * 1024 * 1024  # a tool's whole output can be in it
# For a payload that does not name its event.
_EVENTS = {
    "start": "SessionStart",
    "subagent": "SubagentStart",
    "prompt": "UserPromptSubmit",
    "before": "PreToolUse",
    "after": "PostToolUse",
    "failure": "PostToolUseFailure",
}


class BadInputError(Exception):
    """A hook was called in a way that no host does."""


class Call:
    """One run of a hook. Hosts also run each other's hooks, so a field is sought under all of their names for it."""

    def __init__(self, hook: str, agent: str, payload: Json) -> None:
        self.payload = payload
        self.session = self.text("session_id", "sessionId", "conversation_id")
        self.transcript = self.text("transcript_path", "transcriptPath")
        self.cwd = self.text("cwd") or os.environ.get("CLAUDE_PROJECT_DIR", "")
        # Not Copilot's `initialPrompt`: its prompt hook runs side by side with the start, and both would tell a line.
        self.prompt = self.text("prompt")
        self.reply = self.text("last_assistant_message", "prompt_response")
        self.stage = self._stage(hook)
        self.event = self.text("hook_event_name") or _EVENTS.get(self.stage, "")
        installed_for = agent or "claude-code"
        self.agent = self._borrower(installed_for) or installed_for
        self.is_borrowed = self.agent != installed_for
        self.host = _HOSTS.get(self.agent, ClaudeCode)()

    def text(self, *names: str) -> str:
        return first_text(self.payload, *names)

    def _stage(self, hook: str) -> str:
        """Name the hook or, for a tool call, say whether it is still to run, has run or has failed."""
        event = self.text("hook_event_name").lower()
        if hook != "tool":
            return "subagent" if event == "subagentstart" else hook
        if event.endswith("failure") or self.text(*ERROR_FIELDS):
            return "failure"
        if event.startswith(("post", "after")) or any(name in self.payload for name in RESULT_FIELDS):
            return "after"
        return "before"

    def _borrower(self, installed_for: str) -> str:
        """Name the host, if it may be running a hook that was installed for Claude Code."""
        if "cursor_version" in self.payload:
            return "cursor"
        # Claude Code inherits the variable when Copilot starts it, but always names a transcript.
        if os.environ.get("COPILOT_CLI") and installed_for == "claude-code" and not self.transcript:
            return "copilot-cli"
        return ""


class Host:
    """The replies that most hosts take, which are Claude Code's."""

    can_refuse = True
    has_subagent_hook = False
    takes_context_before_tool = True
    keeps_resume = False  # it sends the resume with every request, also after a compaction
    shows_person = True  # at the start
    shows_person_late = False  # only with the first prompt

    def context(self, call: Call, text: str) -> Json:
        """Give the model a text."""
        return {"hookSpecificOutput": {"hookEventName": call.event, "additionalContext": text}}

    def has_person(self, call: Call) -> bool | None:
        """Whether someone is at the screen. None if the host does not show it."""
        return None

    def can_ask(self, call: Call) -> bool:
        return True

    def is_still_saving(self, transcript_end: bytes) -> bool:
        """Whether a turn that has ended is not all in the transcript yet."""
        return False

    def can_show(self, call: Call) -> bool:
        """Whether it can show the person a line. If not, the day's line is kept for a host that can."""
        return True

    def stop(self, call: Call, decision: str, reason: str) -> Json:
        """Refuse a call ("deny"), or ask the person about it ("ask")."""
        fields = {"permissionDecision": decision, "permissionDecisionReason": reason}
        return {"hookSpecificOutput": {"hookEventName": call.event, **fields}}

    def with_notice(self, reply: Json, notice: str) -> list[Json]:
        """Also show the person a line that the model does not get."""
        return [reply | {"systemMessage": notice}]


class ClaudeCode(Host):
    has_subagent_hook = True

    def has_person(self, call: Call) -> bool | None:
        return {"1": True, "0": False}.get(os.environ.get("CLAUDE_CODE_SESSION_ATTENDED", ""))


class Codex(Host):
    def has_person(self, call: Call) -> bool | None:
        try:
            with open(call.transcript, "rb") as file:
                source = json.loads(file.readline(_INPUT_BYTES))["payload"]["source"]
            return {"cli": True, "vscode": True, "exec": False, "mcp": False}.get(source)
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def can_ask(self, call: Call) -> bool:
        return False


class GeminiCli(Host):
    takes_context_before_tool = False
    shows_person = False
    shows_person_late = True

    def has_person(self, call: Call) -> bool | None:
        """With a person there, the start hook's text is a message of its own. A headless run puts it in the prompt."""
        if call.prompt.startswith("<hook_context>"):
            return False
        latest = ""
        try:
            with open(call.transcript, "rb") as file:
                for line in file:
                    if b'"type":"user","content":[{"text":"<hook_context>' in line:
                        latest = json.loads(line)["content"][0]["text"]
        except (OSError, ValueError, LookupError):
            return None
        return latest.endswith("</hook_context>") if latest else None

    def can_ask(self, call: Call) -> bool:
        return bool(self.has_person(call))  # `gemini -p` would wait for the answer for ever

    def stop(self, call: Call, decision: str, reason: str) -> Json:
        shown = {"systemMessage": reason} if decision == "ask" else {}
        return {"decision": decision, "reason": reason, **shown}


class CopilotCli(Host):
    shows_person = False

    def is_still_saving(self, transcript_end: bytes) -> bool:
        """It saves a reply about a tenth of a second after it has started the stop hook."""
        return transcript_end.rfind(b'"assistant.turn_start"') >= transcript_end.rfind(b'"assistant.turn_end"')

    def context(self, call: Call, text: str) -> Json:
        return {"additionalContext": text}

    def stop(self, call: Call, decision: str, reason: str) -> Json:
        return {"permissionDecision": decision, "permissionDecisionReason": reason}

    def with_notice(self, reply: Json, notice: str) -> list[Json]:
        return [{"type": "progress", "message": notice}, reply]


class OpenCode(Host):
    """Our plugin takes these replies."""

    has_subagent_hook = True
    takes_context_before_tool = False
    keeps_resume = True
    shows_person = False

    def can_ask(self, call: Call) -> bool:
        return call.payload.get("can_ask") is not False

    def can_show(self, call: Call) -> bool:
        return call.payload.get("can_show") is True


class Cursor(Host):
    can_refuse = False

    def has_person(self, call: Call) -> bool | None:
        is_background = call.payload.get("is_background_agent")
        return not is_background if isinstance(is_background, bool) else None

    def context(self, call: Call, text: str) -> Json:
        goes_on = {"continue": True} if call.stage == "prompt" else {}
        return {**goes_on, "additional_context": text}

    def can_show(self, call: Call) -> bool:
        return False


# By an agent's name, and by its program's.
_HOSTS: dict[str, type[Host]] = {
    "codex": Codex,
    "gemini-cli": GeminiCli,
    "gemini": GeminiCli,
    "copilot-cli": CopilotCli,
    "copilot": CopilotCli,
    "opencode": OpenCode,
    "cursor": Cursor,
    "cursor-agent": Cursor,
}


def first_text(fields: Json, *names: str) -> str:
    """Return the first of these fields that holds text."""
    for name in names:
        value = fields.get(name)
        if value and isinstance(value, str):
            return value
    return ""


def reply(content: Json) -> None:
    sys.stdout.write(json.dumps(content) + "\n")
    sys.stdout.flush()


def read_payload() -> Json:
    """Read one JSON object, without waiting for a host that leaves stdin open. A thread works on every platform."""
    found: list[object] = []
    finished = _thread.allocate_lock()
    finished.acquire()

    def read() -> None:
        try:
            found.append(_read_json())
        except (OSError, RecursionError):
            pass
        finally:
            finished.release()

    _thread.start_new_thread(read, ())
    finished.acquire(timeout=_INPUT_SECONDS)
    if not found or not isinstance(found[0], dict):
        raise BadInputError("The input on stdin was empty, unfinished or not a JSON object.")
    return found[0]


def _read_json() -> object:
    data = bytearray()
    while len(data) < _INPUT_BYTES:
        more = os.read(0, 1024 * 1024)
        if not more:
            break
        data += more
        if more.rstrip().endswith((b"}", b"}\0")):
            try:
                return json.loads(data)
            except ValueError:
                continue
    return None
