"""Recall by cue: what reading a module brings up, and how often the tool hook speaks over real sessions.

    SESSION_CLOSE_CORPUS=FOLDER python -m benchmarks.recall [--history REPOSITORY] [--memory FOLDER] [--show]

The tasks are the corpus's, and the sessions are the history's.
`--memory` names a folder of memory files for the history's project. Without it, its CLAUDE.md stands in.
"""

import argparse
import json
import os
import random
import re
import shutil
import tempfile
from itertools import islice
from pathlib import Path

from benchmarks import history
from session_close.context import Context, open_store
from session_close.deliver.snapshots import current, recall
from session_close.hook import actions, told
from session_close.hook.hosts import Call
from session_close.hook.matching import matches
from session_close.markdown.document import read_document

OTHER_LINES = 300
SHORTEST_OTHER_LINE = 41


def main(arguments=None):
    parser = argparse.ArgumentParser(description=__doc__)
    history.add_option(parser)
    parser.add_argument("--sessions", type=int, help="how many of the history's to replay (default: all)")
    parser.add_argument("--memory", type=Path)
    parser.add_argument("--show", action="store_true", help="print each miss, wrong line and delivery")
    options = parser.parse_args(arguments)
    corpus = os.environ.get("SESSION_CLOSE_CORPUS")
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch).resolve()
        os.environ["CLAUDE_CONFIG_DIR"] = str(home / "claude")
        if corpus:
            tasks(Path(corpus), home, options.show)
        else:
            print("Recall tasks: skipped, since SESSION_CLOSE_CORPUS is not set")
        if options.history:
            replay(options, home)
        else:
            history.skip("Recall over real sessions")


def tasks(corpus, home, show):
    """Score recall on each task, whose lines stand among the other tasks' and 300 from real memory files."""
    all_tasks = json.loads((corpus / "recall.json").read_text("utf-8"))
    lines = other_lines(corpus)
    for task in all_tasks.values():
        lines += task["lines"]
    memory_text = "## Decisions\n\n" + "".join(f"- {line}\n" for line in lines)

    complete = 0
    wrong = 0
    for name, task in all_tasks.items():
        module = home / name / task["module"]
        module.parent.mkdir(parents=True)
        module.write_text(task["source"], "utf-8")
        context = Context(open_store(home / "store"), home / name)
        project = context.project()
        Path(project.memory_dir).mkdir(parents=True)
        Path(project.memory_file).write_text(memory_text, "utf-8")
        found = {line.text: line.cue for line in recall(context, project, file=task["module"])}
        missed = [line for line in task["lines"] if line not in found]
        extra = [f"{cue}: {line}" for line, cue in found.items() if line not in task["lines"]]
        if not missed:
            complete += 1
        wrong += len(extra)
        if show:
            for line in missed:
                print(f"{name} missed {line}")
            for line in extra:
                print(f"{name} wrong {line}")
    print(f"Reading the module brings all of a task's lines in {complete} of {len(all_tasks)} tasks (goal: 90%)")
    print(f"Wrong lines a task: {wrong / len(all_tasks):.2f} (goal: under 1)")


def other_lines(corpus):
    """Sample the longer list items of the corpus's memory files."""
    texts = set()
    for path in (corpus / "memory").rglob("*.md"):
        for item in read_document(str(path), {}).items:
            if item.line.marker and len(item.text) >= SHORTEST_OTHER_LINE:
                texts.add(item.text)
    return random.Random(0).sample(sorted(texts), OTHER_LINES)


def replay(options, home):
    """Replay every session's tool calls against the last commit of the history and one fixed memory."""
    checkout = home / "checkout"
    history.clone(options.history, checkout)
    context = Context(open_store(home / "store"), checkout)
    project = context.project()
    if options.memory:
        shutil.copytree(options.memory, project.memory_dir)
    elif (checkout / "CLAUDE.md").is_file():
        Path(project.memory_dir).mkdir(parents=True)
        shutil.copy(checkout / "CLAUDE.md", project.memory_file)
    else:
        print(f"Recall over real sessions: skipped, since {options.history} has no CLAUDE.md; give --memory")
        return
    index = current(context, project)

    calls = 0
    spoken = 0
    for session, transcript in islice(history.sessions(options.history), options.sessions):
        given_before = set()
        for given in tool_calls(transcript, checkout):
            calls += 1
            found = matches(index, actions.of_tool_call(Call("tool", "", given)))
            new = [match for match in found if match.line.text not in given_before]
            # The hook's own cap on a session would only make it speak less.
            if new:
                spoken += 1
            for match in those_that_fit(new):
                given_before.add(match.line.text)
                if options.show:
                    first_argument = next(iter(given["tool_input"].values()))
                    subject = str(first_argument).replace(str(checkout), "")
                    print(f"{session[:8]} {subject[:70]!r} [{match.cue}] {match.line.text[:110]}")
    if calls:
        print(f"The tool hook speaks on {spoken} of {calls} calls, {spoken / calls:.1%} (goal: at most 10%)")
    else:
        print(f"Recall over real sessions: skipped, since {options.history} has none on {history.SESSIONS_BRANCH}")


def those_that_fit(found):
    """Yield the matches that one delivery has room for, and the first in any case."""
    room = told.MOST_AT_A_TIME
    for match in found:
        room -= len(match.line.text)
        if room > 0 or match is found[0]:
            yield match


def tool_calls(transcript, checkout):
    """Yield each call as the payload of the hook that runs after it."""
    started = {}
    for block in content_blocks(transcript, checkout):
        if block.get("type") == "tool_use":
            started[block["id"]] = block
        elif block.get("type") == "tool_result" and block["tool_use_id"] in started:
            call = started.pop(block["tool_use_id"])
            given = {"cwd": str(checkout), "tool_name": call["name"], "tool_input": call["input"]}
            result = block["content"] if isinstance(block.get("content"), str) else ""
            if block.get("is_error"):
                given["error"] = result
            else:
                given["tool_response"] = {"stdout": result}
            yield given


def content_blocks(transcript, checkout):
    """Yield the blocks of each message, with the checkout in place of the folder that the session started in."""
    folder = re.search(r'"cwd": ?"([^"]+)"', transcript)
    if folder:
        transcript = transcript.replace(folder[1], checkout.as_posix())
    for line in transcript.split("\n"):
        try:
            content = json.loads(line)["message"]["content"]
        except (ValueError, LookupError, TypeError):
            continue
        if isinstance(content, list):
            yield from content


if __name__ == "__main__":
    main()
