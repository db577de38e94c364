"""Tool use in a Claude Code transcript, where some results hold the user's own words."""

import re

from session_close.sources.transcripts import claude_text, tools
from session_close.sources.transcripts.conversation import Conversation
from session_close.sources.transcripts.fields import Record, first, joined, label, string, table, texts

_REFUSED = "The user doesn't want to"
_TASK_TOOLS = ("TaskCreate", "TaskUpdate")
_ASKING_TOOLS = ("AskUserQuestion", "ExitPlanMode", "exit_plan_mode", *_TASK_TOOLS)


class Calls:
    """Adds calls and their results to a conversation, and keeps the task list that they build up."""

    def __init__(self, conversation: Conversation) -> None:
        self.conversation = conversation
        self.asked: dict[str, tuple[str, Record]] = {}  # calls whose results say more than their text
        self._tasks: dict[str, Record] = {}

    def use(self, block: Record) -> None:
        call_id = string(block.get("id"))
        name = string(block.get("name"))
        arguments = table(block.get("input"))
        if name in _ASKING_TOOLS:
            self.asked[call_id] = (name, arguments)
            if name in _TASK_TOOLS:
                return
        if name.lower().endswith("mode"):
            arguments = {}  # a plan counts only once the user has approved it
        self.conversation.call(name, arguments, call_id)

    def result(self, block: Record, details: object) -> None:
        """Take a call's result. `details` is what the record says of it beside the text for the model."""
        call_id = string(block.get("tool_use_id"))
        output = joined(block.get("content"))
        if "<system-reminder>" in output:
            output = claude_text.unwrapped(output)
        asked = self.asked.pop(call_id, None)

        if block.get("is_error") is True:
            self._failure(call_id, output)
        elif asked:
            name, arguments = asked
            self._reply(call_id, name, arguments, table(details), output)
        elif output.startswith("Async agent launched"):
            self.conversation.result(call_id, "")
        else:
            self.conversation.result(call_id, output)

    def _failure(self, call_id: str, output: str) -> None:
        if not output.startswith(_REFUSED):
            self.conversation.result(call_id, output, failed=True)
            return
        _, _, from_reason = output.partition("the user said:")
        reason, _, _ = from_reason.partition("\n\nNote: The user's next message")
        call = self.conversation.result(call_id, "", failed=True)
        self.conversation.refuse(call, reason)

    def _reply(self, call_id: str, name: str, arguments: Record, details: Record, output: str) -> None:
        call = self.conversation.result(call_id, "")
        if name == "AskUserQuestion":
            answers = [_answer(question, details, output) for question in tools.questions(arguments)]
            self.conversation.answer(call, answers)
        elif name in _TASK_TOOLS:
            self._task(name, arguments, details, output)
        else:
            plan = first(details, "plan") or first(arguments, "plan")
            self.conversation.say("user", plan, "plan")

    def _task(self, name: str, arguments: Record, details: Record, output: str) -> None:
        if name == "TaskCreate":
            number = _task_number(details, output) or str(len(self._tasks) + 1)
            self._tasks[number] = dict(arguments)
        else:
            number = label(arguments.get("taskId"))
            if number in self._tasks:
                self._tasks[number].update(arguments)
        self.conversation.say("tool", tools.checklist(self._tasks.values()), "tasks")


def _task_number(details: Record, output: str) -> str:
    """Read a new task's number from the details, or else from a text such as "Task #3 created"."""
    task = table(details.get("task"))
    _, _, from_number = output.partition("#")
    printed, _, _ = from_number.partition(" ")
    return label(task.get("id")) or printed


def _answer(question: Record, details: Record, output: str) -> str:
    asked = string(question.get("question"))
    if "answers" not in details:
        # Older versions have only the text for the model: "Question"="Answer", "Next"="Answer". You can now...
        rest = output.partition(f'"{asked}"="')[2]
        return re.split(r'"(?:, "|\. You can now|\.?$)', rest, maxsplit=1)[0]
    answers = table(details["answers"])
    annotations = table(details.get("annotations"))
    chosen = texts(answers.get(asked))
    annotation = table(annotations.get(asked))
    return ", ".join(chosen) + "\n" + first(annotation, "notes")
