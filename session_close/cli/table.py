"""The table of commands, by task. It holds their summaries, so that --help and Tab import no command."""

from msgspec import Struct

COMPLETION_VARIABLE = "_SESSION_CLOSE_COMPLETE"  # the shells' scripts set it when they ask what to offer


class Entry(Struct, frozen=True):
    module: str  # below session_close
    summary: str


BY_TASK = {
    "Every day": {
        "status": Entry("upkeep.status", "Show what waits, and what was told and stopped."),
        "catch-up": Entry("close.commands", "Close all open sessions, with one review."),
        "review": Entry("close.commands", "Review the notes and proposals that wait."),
        "close": Entry("close.commands", "Review and save what one session changed (the default)."),
        "remember": Entry("upkeep.commands", "Add one line, such as a rule, to the memory."),
        "browse": Entry("upkeep.commands", "Look through the memory; reword, move or retire lines."),
        "why": Entry("upkeep.commands", "Show a fact's quote, speaker, session and history."),
        "undo": Entry("review.commands", "Take back a write."),
    },
    "Look things up": {
        "show": Entry("upkeep.commands", "Print the memory with its paths."),
        "search": Entry("search.commands", "Search facts, their history, records and conversations."),
        "resume": Entry("deliver.commands", "Print the resume that a session starts from."),
        "recall": Entry("deliver.commands", "Print the lines about a file, a command or an error."),
        "sessions": Entry("sessions.commands", "List session records and open sessions."),
        "log": Entry("review.commands", "List writes."),
        "summarize": Entry("deliver.commands", "Print the project summary."),
        "stats": Entry("search.commands", "Count what is stored."),
    },
    "Keep the memory true": {
        "tidy": Entry("upkeep.commands", "Propose consolidation and cleanup."),
        "check": Entry("upkeep.commands", "Find conflicts, and lines that name what is gone (for CI)."),
        "forget": Entry("upkeep.commands", "Erase a session or a text from the store."),
    },
    "Work across people and machines": {
        "share": Entry("sharing.commands", "Keep the lasting lines in the repository, for the team."),
        "sync": Entry("sharing.sync.commands", "Keep your machines alike through a private git remote."),
        "resolve": Entry("sharing.commands", "Settle git's conflict markers in the memory files."),
    },
    "Set up": {
        "demo": Entry("cli.demo", "Close a sample session in a scratch folder."),
        "install": Entry("install.commands", "Set up the skill and hooks for your agents."),
        "import": Entry("sessions.commands", "Take in past sessions."),
        "doctor": Entry("install.commands", "Diagnose the set-up and this project's memory."),
        "completion": Entry("cli.completion", "Print the Tab completion script for bash, zsh or fish."),
        "uninstall": Entry("install.commands", "Take the skill and hooks out again."),
    },
    "For agents, scripts and git": {
        "brief": Entry("close.commands", "Print what an extractor needs."),
        "propose": Entry("close.commands", "Save a proposal and print its numbered diff."),
        "apply": Entry("review.commands", "Write a proposal's ticked changes, or the named ones."),
        "handoff": Entry("sessions.commands", "Write a session record by hand."),
        "mcp": Entry("api.commands", "Serve the memory over MCP, on stdio."),
        "serve": Entry("api.commands", "Serve the memory over HTTP."),
        "hook": Entry("cli.app", "Answer an agent's hook."),
        "merge-file": Entry("sharing.commands", "Merge two versions of a memory file, as git's driver."),
    },
}

COMMANDS: dict[str, Entry] = {}
for _commands in BY_TASK.values():
    COMMANDS.update(_commands)
