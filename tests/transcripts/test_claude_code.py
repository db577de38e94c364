from tests.transcripts.builders import (
    SHOP,
    START,
    claude,
    read,
    reply,
    result,
    said,
    save,
    slash,
    stamp,
    use,
    user,
    words,
)


def test_the_users_words_are_found_wherever_they_sit():
    queued = {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "Keep the old route"}}
    refusal = "The user doesn't want to proceed with this tool use. To go on, the user said:\nUse a queue"
    session = read(
        claude(
            user([{"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}, {"text": "Add **retries**"}]),
            queued,
            use("Edit", file_path="a.py"),
            result(refusal, failed=True),
            slash("/review", "the cart"),
            user("What does <system-reminder> mean?"),
        )
    )
    assert [turn.text for turn in session.turns if turn.role == "user"] == [
        "Add **retries**",
        "Keep the old route",
        "Use a queue",
        "/review the cart",
        "What does <system-reminder> mean?",
    ]
    assert session.turns[2].failed


def test_the_harness_says_nothing():
    session = read(
        claude(
            user("Skill body", isMeta=True),
            user("[Request interrupted by user]"),
            user("Operation stopped by hook: busy"),
            user("<local-command-stdout>Done</local-command-stdout>"),
            slash("/clear"),
            user("The story so far", isCompactSummary=True),
            reply("API Error: 529", isApiErrorMessage=True),
            {"type": "api-request-blob", "message": {"role": "user", "content": "A copy"}},
            {"type": "attachment", "attachment": {"type": "hook_additional_context", "content": ["Memory"]}},
        )
    )
    assert (session.turns, session.compacted, session.id) == ((), True, "s-1")


def test_a_rewound_branch_is_left_out_but_a_dangling_link_loses_nothing():
    session = read(
        claude(
            user("Pick a cache"),
            reply("Which?", parentUuid="gone"),
            user("Memcached"),
            reply("Done"),
            user("And tune it"),
            user("Valkey", parentUuid="r1"),
            user("Varnish", parentUuid="r1"),
        )
    )
    assert words(session) == ["Pick a cache", "Which?", "Varnish"]


def test_the_first_prompt_can_be_rewound_but_unlinked_records_are_no_rewind():
    assert words(read(claude(user("One"), reply("1"), user("Two", parentUuid=None)))) == ["Two"]
    unlinked = [record | {"parentUuid": None} for record in claude(user("One"), reply("1"), user("Two"))]
    assert words(read(unlinked)) == ["One", "1", "Two"]


def test_parallel_results_join_their_own_calls():
    first, second, write = read(
        claude(
            use("Bash", "a", command="make"),
            use("Grep", "b", pattern="TODO") | {"cwd": f"{SHOP}/web"},
            result("none", "b"),
            result("Exit code 2", "a", failed=True),
            use("Edit", "c", file_path=f"{SHOP}/src/a.py"),
            result("Updated", "c"),
        )
    ).turns
    assert (first.kind, first.output, first.failed) == ("shell", "Exit code 2", True)
    assert (second.text, second.output, second.cwd) == ("Grep TODO", "none", f"{SHOP}/web")
    assert (write.text, write.paths, write.output) == ("Edit src/a.py", (f"{SHOP}/src/a.py",), "")


def test_each_answer_follows_its_question():
    asked = [{"question": "Store?", "options": [{"label": "S3", "description": "Cheap"}]}, {"question": "Region?"}]
    expected = [
        ("assistant", "question", "Store?\n- S3: Cheap"),
        ("user", "answer", "S3"),
        ("assistant", "question", "Region?"),
        ("user", "answer", "EU"),
    ]
    call = use("AskUserQuestion", questions=asked)
    assert said(read(claude(call, result("", answers={"Store?": "S3", "Region?": "EU"})))) == expected
    assert said(read(claude(call, result('Answered: "Store?"="S3", "Region?"="EU". You can now go on.')))) == expected


def test_only_an_approved_plan_is_the_users():
    session = read(
        claude(
            use("ExitPlanMode", plan="Rewrite it"),
            result("The user doesn't want to proceed", failed=True),
            use("ExitPlanMode", plan="Patch it"),
            result("Approved"),
            user("Implement the following plan:\n\nShip it"),
        )
    )
    assert [turn.text for turn in session.turns if turn.kind == "plan"] == [
        "Patch it",
        "Implement the following plan:\n\nShip it",
    ]


def test_status_signals():
    link = {"type": "pr-link", "prNumber": 4, "prUrl": "https://example.com/pull/4"}
    session = read(
        claude(
            use("TodoWrite", todos=[{"content": "Lint", "status": "completed"}, {"content": "Ship"}]),
            use("TaskCreate", "a", subject="Index"),
            result("Task #7 created successfully", "a"),
            use("TaskUpdate", "b", taskId="7", status="completed"),
            result("Updated", "b"),
            link,
            link,
            {"type": "system", "subtype": "away_summary", "content": "Next: merge.", "gitBranch": "fix"},
            {"type": "custom-title", "customTitle": "Mine"},
            {"type": "ai-title", "aiTitle": "Generated"},
        )
    )
    assert said(session) == [
        ("tool", "tasks", "- [x] Lint\n- [ ] Ship"),
        ("tool", "tasks", "- [ ] Index"),
        ("tool", "tasks", "- [x] Index"),
        ("tool", "pr", "PR #4 https://example.com/pull/4"),
        ("assistant", "recap", "Next: merge."),
    ]
    assert (session.title, session.branch, session.started, session.ended) == ("Mine", "fix", START, START + 7)


def test_a_bang_command_is_a_shell_turn():
    (turn,) = read(claude(user("<bash-input>git push</bash-input>"), user("<bash-stdout>sent</bash-stdout>"))).turns
    assert (turn.kind, turn.text, turn.output) == ("shell", "git push", "sent")


def test_a_subagent_adds_its_writes_and_commits_and_no_prose():
    work = [user("Do it"), use("Write", file_path="b.py"), use("Bash", command="ls"), reply("I chose tabs")]
    save("session/subagents/agent-1.jsonl", claude(*work, use("Bash", command="git commit -m Tabs"), prefix="x"))
    notice = "<task-notification><summary>Finished</summary><result>I chose tabs</result></task-notification>"
    session = read(claude(user("Delegate"), user("Inline", isSidechain=True), user(notice, timestamp=stamp(30))))
    assert said(session) == [
        ("user", "prose", "Delegate"),
        ("tool", "write", "Write b.py"),
        ("tool", "shell", "git commit -m Tabs"),
        ("tool", "call", "Notification Finished"),
    ]
    assert session.turns[-1].output == "I chose tabs"


def test_ids_survive_growth_forks_and_limits_and_differ_elsewhere():
    def ids(records, **options):
        return [turn.id for turn in read(records, **options).turns]

    records = [user("yes"), user("yes"), use("Bash", command="ls"), result("a\n" * 500), reply("Listed")]
    whole = ids(claude(*records))
    assert len(set(whole)) == 4
    assert ids(claude(*records[:3])) == whole[:3]
    assert ids(claude(*records, session="fork"), output_limit=10) == whole
    assert ids(claude(*records) * 2) == whole
    assert not set(ids(claude(*records, prefix="other"))) & set(whole)
