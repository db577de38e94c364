"""The table of commands, by task. It holds their summaries, so that --help and Tab import no command."""

from typing import NamedTuple

COMPLETION_VARIABLE = "_SESSION_CLOSE_COMPLETE"  # the shells' scripts set it when they ask what to offer


class Entry(NamedTuple):
    module: str  # in session_close.cli
    summary: str


BY_TASK = {
    "Close a session": {
        "close": Entry("close", "Review and save what a session changed (the default)."),
        "review": Entry("review", "Review a proposal, or everything that waits."),
        "catch-up": Entry("catch_up", "Close all open sessions, with one review."),
        "undo": Entry("history", "Take back a write."),
    },
    "Look things up": {
        "show": Entry("memory", "Print the memory with its paths."),
        "search": Entry("search", "Search facts, their history, records and conversations."),
        "why": Entry("history", "Show a fact's quote, speaker, session and history."),
        "resume": Entry("sessions", "Print the resume that a session starts from."),
        "recall": Entry("recall", "Print the lines about a file, a command or an error."),
        "sessions": Entry("sessions", "List session records and open sessions."),
        "log": Entry("history", "List writes."),
        "summarize": Entry("sessions", "Print the project summary."),
        "stats": Entry("search", "Count what is stored."),
    },
    "Keep the memory true": {
        "remember": Entry("memory", "Add one line, such as a rule, to the memory."),
        "browse": Entry("memory", "Look through the memory; reword, move or retire lines."),
        "tidy": Entry("close", "Propose consolidation and cleanup."),
        "check": Entry("check", "Find conflicts, and lines that name what is gone (for CI)."),
        "forget": Entry("search", "Erase a session or a text from the store."),
    },
    "Work across people and machines": {
        "share": Entry("share", "Keep the lasting lines in the repository, for the team."),
        "sync": Entry("sync", "Keep your machines alike through a private git remote."),
        "resolve": Entry("share", "Settle git's conflict markers in the memory files."),
    },
    "Set up": {
        "demo": Entry("demo", "Close a sample session in a scratch folder."),
        "install": Entry("install", "Set up the skill and hooks for your agents."),
        "import": Entry("sessions", "Take in past sessions."),
        "doctor": Entry("doctor", "Diagnose the set-up and this project's memory."),
        "completion": Entry("completion", "Print the Tab completion script for bash, zsh or fish."),
        "uninstall": Entry("install", "Take the skill and hooks out again."),
    },
    "For agents, scripts and git": {
        "brief": Entry("close", "Print what an extractor needs."),
        "propose": Entry("close", "Save a proposal and print its numbered diff."),
        "apply": Entry("review", "Write a proposal's ticked changes, or the named ones."),
        "handoff": Entry("handoff", "Write a session record by hand."),
        "mcp": Entry("serve", "Serve the memory over MCP, on stdio."),
        "serve": Entry("serve", "Serve the memory over HTTP."),
        "hook": Entry("serve", "Answer an agent's hook."),
        "merge-file": Entry("merge_file", "Merge two versions of a memory file, as git's driver."),
    },
}

COMMANDS: dict[str, Entry] = {}
for _commands in BY_TASK.values():
    COMMANDS.update(_commands)
