"""The table of commands, by task. It holds their summaries, so that --help and Tab import no command."""

COMPLETION_VARIABLE = "_SESSION_CLOSE_COMPLETE"  # the shells' scripts set it when they ask what to offer


# A row has the command's module, below session_close, and its summary.
BY_TASK = {
    "Every day": {
        "status": ("upkeep.status", "Show what waits, and what was told and stopped."),
        "catch-up": ("close.commands", "Close all open sessions, with one review."),
        "review": ("close.commands", "Review the notes and proposals that wait."),
        "close": ("close.commands", "Review and save what one session changed (the default)."),
        "remember": ("upkeep.commands", "Add one line, such as a rule, to the memory."),
        "browse": ("upkeep.commands", "Look through the memory; reword, move or retire lines."),
        "why": ("upkeep.commands", "Show a fact's quote, speaker, session and history."),
        "undo": ("review.commands", "Take back a write."),
    },
    "Look things up": {
        "show": ("upkeep.commands", "Print the memory with its paths."),
        "search": ("search.commands", "Search facts, their history, records and conversations."),
        "resume": ("deliver.commands", "Print the resume that a session starts from."),
        "recall": ("deliver.commands", "Print the lines about a file, a command or an error."),
        "sessions": ("sessions.commands", "List session records and open sessions."),
        "log": ("review.commands", "List writes."),
        "summarize": ("deliver.commands", "Print the project summary."),
        "stats": ("search.commands", "Count what is stored."),
    },
    "Keep the memory true": {
        "tidy": ("upkeep.commands", "Propose consolidation and cleanup."),
        "check": ("upkeep.commands", "Find conflicts, and lines that name what is gone (for CI)."),
        "forget": ("upkeep.commands", "Erase a session or a text from the store."),
    },
    "Work across people and machines": {
        "share": ("sharing.commands", "Keep the lasting lines in the repository, for the team."),
        "sync": ("sharing.sync.commands", "Keep your machines alike through a private git remote."),
        "resolve": ("sharing.commands", "Settle git's conflict markers in the memory files."),
    },
    "Set up": {
        "demo": ("cli.demo", "Close a sample session in a scratch folder."),
        "install": ("install.commands", "Set up the skill and hooks for your agents."),
        "import": ("sessions.commands", "Take in past sessions."),
        "doctor": ("install.commands", "Diagnose the set-up and this project's memory."),
        "completion": ("cli.completion", "Print the Tab completion script for bash, zsh or fish."),
        "uninstall": ("install.commands", "Take the skill and hooks out again."),
    },
    "For agents, scripts and git": {
        "brief": ("close.commands", "Print what an extractor needs."),
        "propose": ("close.commands", "Save a proposal and print its numbered diff."),
        "apply": ("review.commands", "Write a proposal's ticked changes, or the named ones."),
        "handoff": ("sessions.commands", "Write a session record by hand."),
        "mcp": ("api.commands", "Serve the memory over MCP, on stdio."),
        "serve": ("api.commands", "Serve the memory over HTTP."),
        "hook": ("deliver.commands", "Answer an agent's hook."),
        "merge-file": ("sharing.commands", "Merge two versions of a memory file, as git's driver."),
    },
}

COMMANDS = {name: row for commands in BY_TASK.values() for name, row in commands.items()}
