"""A new guard is tried on the project's past sessions, and an old one can be outgrown."""

import json

import pytest

from session_close.agents import discovery
from tests import kit
from tests.kit import Chat, memory_file

PUSH = "Never run `git push --force`"
TOO_OFTEN = "this guard would have fired in over half of the past sessions"


def ran(cwd, *commands):
    chat = Chat(cwd, "Carry on")
    for command in commands:
        chat.tool("Bash", command=command)
    return chat


def remembered(shop, line, *options):
    (change,) = kit.run("remember", line, "--json", *options, cwd=shop).json["changes"]
    return change


def figures(change):
    return change["guard"]["calls"], change["guard"]["sessions"], change["guard"]["of"]


def stating(shop, rule, **fields):
    (change,) = kit.stated(kit.propose(Chat(shop, rule), kit.event(rule, section="rules", **fields)))
    return change


def test_sessions_that_nobody_took_in_count(shop):
    ran(shop, "git push -f", "make && sudo git push --force origin")
    ran(shop, "git commit -m 'no git push --force'").user("<bash-input>git push -f</bash-input>")
    Chat(shop, "Only talk")
    change = remembered(shop, PUSH)
    assert figures(change) == (2, 1, 3)
    assert change["guard"]["examples"] == ["git push -f", "make && sudo git push --force origin"]
    assert "would have stopped 2 calls in 1 of 3 sessions" in kit.run("remember", PUSH, cwd=shop).out


def test_without_a_past_it_says_so(shop):
    assert "no past session to try this guard on" in kit.run("remember", PUSH, cwd=shop).out


def test_a_guard_that_never_fired_says_so(shop):
    ran(shop, "git status")
    assert "would have stopped nothing in 1 session" in kit.run("remember", PUSH, cwd=shop).out


def test_paths_and_written_text_count(shop):
    chat = ran(shop, "sed -i s/a/b/ db/migrations/1.sql", "cat > src/b.py <<E\nprint(2)\nE")
    chat.write(shop / "src/a.py", "print(1)\n").write(shop / "tools/a.py", "print(1)\n")
    chat.tool("Edit", file_path=str(shop / "src/a.py"), old_string="print(1)", new_string="print(3)")
    chat.tool("Edit", file_path=str(shop / "db/migrations/2.sql"), old_string="a", new_string="b")
    chat.tool("Read", file_path=str(shop / "db/migrations/2.sql"))
    assert figures(remembered(shop, "Never edit `db/migrations/`")) == (2, 1, 1)
    assert figures(remembered(shop, "Never write `print(` in `src/**/*.py`")) == (2, 1, 1)


def test_codexs_patches_count_in_both_of_their_forms(shop, home):
    def report(name, **change):
        return "event_msg", {"type": "patch_apply_end", "call_id": name, "changes": {str(shop / name): change}}

    patch = "*** Begin Patch\n*** Add File: a.py\n+print(1)\n*** End Patch"
    records = [
        ("session_meta", {"id": "c0de", "cwd": str(shop), "source": "cli"}),
        ("response_item", {"type": "custom_tool_call", "call_id": "a.py", "name": "apply_patch", "input": patch}),
        report("a.py", type="add", content="print(1)\n"),
        report("b.py", type="add", content="print(1)\n"),
        report("c.py", type="update", unified_diff="@@ -1 +1 @@\n-pass\n+print(1)\n"),
        report("d.py", type="update", unified_diff="@@ -1 +1 @@\n-print(1)\n+pass\n"),
        report("e.py", type="delete", content="print(1)\n"),
    ]
    rollout = home / "rollout.jsonl"
    rollout.write_text("".join(json.dumps({"type": kind, "payload": payload}) + "\n" for kind, payload in records))
    kit.run("import", rollout)
    assert figures(remembered(shop, "Never write `print(`")) == (3, 1, 1)


def test_a_stored_conversation_stands_in_but_not_for_written_text(shop):
    chat = ran(shop, "git push -f").write(shop / "a.py", "print(1)\n")
    kit.run("import", chat.path)
    chat.path.unlink()
    assert figures(remembered(shop, PUSH)) == (1, 1, 1)
    assert figures(remembered(shop, "Never edit `a.py`")) == (1, 1, 1)
    assert figures(remembered(shop, "Never write `print(`")) == (0, 0, 0)


def test_a_subagents_calls_count_and_a_forks_copies_do_not(shop):
    chat = ran(shop, "make wipe")
    chat.fork()
    delegated = chat.path.with_suffix("") / "subagents" / "agent-1.jsonl"
    delegated.parent.mkdir(parents=True)
    ran(shop, "make wipe all").path.rename(delegated)
    assert figures(remembered(shop, "Never run `make wipe`"))[::2] == (2, 2)


def test_calls_on_another_project_and_forgotten_sessions_do_not_count(shop):
    other = kit.repository(shop.parent / "other")
    ran(shop, f"git -C {other} push -f")
    ran(shop.parent, "cd other && git push -f")
    ran(shop.parent, f"cd {shop.name} && git push -f")
    forgotten = ran(shop, "git push -f")
    kit.run("import", forgotten.path)
    assert kit.run("forget", "--session", forgotten.id, "--yes", cwd=shop).code == 0
    assert figures(remembered(shop, PUSH)) == (1, 1, 2)


def test_examples_are_redacted_and_stay_out_of_the_journal(shop):
    token = "ghp_" + "a1B2c3D4e5F6" * 3
    ran(shop, f"git push -f https://{token}@example.com/shop")
    out = kit.run("remember", PUSH, "--yes", "--json", cwd=shop).out
    assert "example.com/shop" in out
    assert token not in out
    assert not any("example.com/shop" in str(row) for row in kit.sql("SELECT data FROM rows"))


@pytest.mark.parametrize(
    ("rule", "firing", "quiet", "calls", "is_ticked"),
    [
        ("Never run `git commit`", 4, 1, 8, False),
        ("Ask before `git commit`", 4, 1, 8, False),
        ("Never run `git commit`", 3, 2, 6, True),
        ("Never run `git commit`", 4, 0, 8, True),
        ("Before `git commit`, run the linter", 4, 1, 4, True),
    ],
)
def test_a_guard_that_fires_in_most_sessions_starts_unticked(shop, rule, firing, quiet, calls, is_ticked):
    for number in range(firing):
        ran(shop, f"git commit -m a{number}", f"git commit -m b{number}")
    for _ in range(quiet):
        ran(shop, "ls")
    change = stating(shop, rule)
    assert figures(change) == (calls, firing, firing + quiet + 1)
    assert (change["selected"], change["warnings"]) == (is_ticked, [] if is_ticked else [TOO_OFTEN])
    assert remembered(shop, rule)["selected"]


def test_only_a_new_or_changed_guard_reads_the_past(shop, monkeypatch):
    memory_file(shop, f"## Rules\n- {PUSH}\n- Do not wipe\n")
    ran(shop, "git push", "make wipe")
    assert figures(stating(shop, "Never run `git push`", op="revise", target=PUSH)) == (1, 1, 2)
    assert figures(stating(shop, "Never run `make wipe`", op="revise", target="Do not wipe")) == (1, 1, 3)
    assert stating(shop, f"{PUSH}; use `git revert`", op="revise", target=PUSH)["guard"] is None
    monkeypatch.delattr(discovery, "read")
    assert remembered(shop, "Keep commits small")["guard"] is None
    assert remembered(shop, "Never run `make e2e`", "--section", "gotchas")["guard"] is None


@pytest.mark.parametrize("command", [["review"], ["catch-up", "--yes", "--extractor", "rules"]])
def test_a_noted_guard_is_tried(shop, command):
    chat = ran(shop, "git push -f").user("Stop, never run git push --force here.")
    kit.run("import", chat.assistant(f'Note to memory (rule): {PUSH} — "never run git push --force here"').path)
    assert "would have stopped 1 call in 1 of 1 session" in kit.run(*command, cwd=shop).out


def test_an_audits_guard_is_tried_and_stored_with_its_figures(shop):
    kit.commit(shop, "Add a rule", {"CLAUDE.md": f"- {PUSH}\n"})
    memory_file(shop, f"## Gotchas\n- {PUSH}\n")
    ran(shop, "git push -f")
    events = json.dumps([{"op": "move", "target": PUSH, "section": "rules"}])
    proposal = kit.run("tidy", "--events", "-", "--json", stdin=events, cwd=shop).json
    assert figures(proposal["changes"][0]) == (1, 1, 1)
    assert "would have stopped 1 call" in kit.run("review", proposal["id"], cwd=shop).out


def test_a_proposal_from_before_trials_still_opens(shop):
    proposal = kit.run("remember", PUSH, "--json", cwd=shop).json
    (stored,) = map(json.loads, kit.rows("proposal").values())
    del stored["changes"][0]["guard"]
    kit.overwrite_rows("proposal", json.dumps(stored))
    assert kit.run("review", proposal["id"], "--json", cwd=shop).json["changes"][0]["guard"] is None


def play(shop, session, events, **given):
    for event in events:
        kit.hook("tool", shop, session_id=session, hook_event_name=f"{event}ToolUse", tool_input=given)


def status(shop):
    return kit.run("status", "--json", cwd=shop).json


def test_a_never_that_was_overridden_three_times_in_a_row_is_outgrown(shop):
    memory_file(shop, f"## Rules\n- {PUSH}\n- Ask before `make deploy`\n")
    overridden, declined = ["Pre", "Pre", "Post"], ["Pre", "Pre"]
    for session, events in zip("abcd", [overridden, declined, overridden, overridden], strict=True):
        play(shop, session, events, command="git push -f")
    play(shop, "e", ["Pre", "Post"] * 3 + ["Pre"], command="make deploy")
    assert status(shop)["outgrown"] == []
    play(shop, "d", ["Pre", "Post"], command="git push -f")
    play(shop, "e", ["Post"], command="make deploy")
    assert status(shop)["outgrown"] == [PUSH]
    assert [one["went_ahead"] for one in status(shop)["stopped"]] == [4, 4]
    assert f"retires a rule\n  !  {PUSH}\n" in kit.run("status", cwd=shop).out
    assert f"{PUSH}  (the user overrode this guard three times in a row)" in kit.run("brief", "shop").out
    memory_file(shop, "## Rules\n- Ask before `make deploy`\n")
    assert status(shop)["outgrown"] == []


def test_an_approved_write_of_a_whole_file_went_ahead(shop):
    memory_file(shop, "## Rules\n- Never write `print(`\n")
    given = {"file_path": str(shop / "a.py"), "content": "print(1)\n"}
    play(shop, "s", ["Pre", "Pre"], **given)
    (shop / "a.py").write_text("print(1)\n")
    play(shop, "s", ["Post"], **given)
    assert status(shop)["stopped"] == [{"text": "Never write `print(`", "times": 2, "went_ahead": 1}]


def test_a_forgotten_sessions_calls_leave_another_sessions_proposal(shop):
    past = ran(shop, "git push -f private-remote")
    assert stating(shop, PUSH)["guard"]["examples"]
    assert kit.run("forget", "--session", past.id, "--yes", cwd=shop).code == 0
    [waiting] = kit.run("review", "--json").json["proposals"]
    assert waiting["changes"][0]["guard"] == {"calls": 1, "sessions": 1, "of": 2, "examples": []}
