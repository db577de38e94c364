import pytest

from tests.transcripts.builders import claude, codex, event, read, reply, result, slash, use, user, words


@pytest.mark.parametrize(
    "command",
    [
        "session-close brief",
        "cd shop && A=1 /usr/bin/session-close search cart | head",
        "uvx --from ./dist session-close propose --events - <<'E'\n{}\nE",
        "timeout 9 python3 -m session_close resume",
        "bash -lc 'session-close apply 3'",
        'echo "$(session-close log)"',
        "cat > ~/.cache/session-close/inbox/a.json <<E\n{}\nE",
    ],
)
def test_running_us_is_not_evidence(command):
    assert words(read(claude(use("Bash", command=command), result("Old fact")))) == []


@pytest.mark.parametrize(
    "command",
    [
        "cd ~/src/session-close && pytest",
        "grep -r 'session-close brief' docs",
        "uv run pytest session_close",
        "uv run --project session-close pytest",
        "uv tool install session-close",
        "command -v session-close",
        'git commit -m "Fix it; session-close apply was slow"',
        "git commit -F - <<'E'\nIt's faster\n\nsession-close brief took long\nE",
    ],
)
def test_mentioning_us_is_ordinary_work(command):
    assert words(read(claude(use("Bash", command=command), reply("Done")))) == [command, "Done"]


@pytest.mark.parametrize(
    "call",
    [
        use("mcp__memory__cross_session_search", query="cart"),
        use("mcp__plugin_x_session-close__why", text="cart"),
        use("Write", file_path="/home/dev/.cache/session-close/inbox/a.json"),
        use("Read", file_path="C:\\Users\\dev\\.cache\\session-close\\inbox\\a.json"),
    ],
)
def test_our_tools_and_our_events_file_are_not_evidence(call):
    assert words(read(claude(call, result("Old fact")))) == []


@pytest.mark.parametrize(
    "start",
    [
        slash("/session-close"),
        slash("/kit:session-close", "shop"),
        use("Skill", skill="session-close"),
        user("/session-close"),
    ],
)
def test_a_run_of_the_skill_is_left_out_with_its_bare_answer(start):
    run = [
        use("Bash", command="git log"),
        use("AskUserQuestion", questions=[{"question": "Write?"}]),
        result("", answers={"Write?": "Some"}),
        reply("1. Old fact"),
        user("only 1 and 3"),
        reply("Writing"),
        use("Bash", command="session-close apply 1"),
        reply("Saved: Old fact"),
    ]
    assert words(read(claude(user("Before"), start, *run, user("yes"), reply("After")))) == ["Before", "yes", "After"]


def test_a_correction_during_the_skill_is_the_users_word():
    records = [slash("/session-close"), user("We run on ARM now"), use("Bash", command="session-close propose")]
    assert words(read(claude(*records))) == ["We run on ARM now"]


def test_another_command_ends_the_skill():
    assert words(read(claude(slash("/session-close"), reply("Old fact"), slash("/review"), reply("New")))) == ["New"]


def test_codex_invocation_keeps_the_words_before_it():
    records = [event("user_message", message="We ship Monday. $session-close"), event("agent_message", message="Old")]
    assert words(read(codex(*records))) == ["We ship Monday."]


def test_only_the_message_right_after_our_output_repeats_it():
    records = [use("Bash", command="session-close resume"), reply("Old fact"), use("Bash", command="ls"), reply("New")]
    assert words(read(claude(*records))) == ["ls", "New"]


def test_injected_memory_is_stripped_everywhere():
    memory = "<session-close-memory>\nOld fact\n</session-close-memory>"
    session = read(
        claude(user(f"{memory}\nHello"), reply(memory), use("Bash", command="cat log"), result(f"a{memory}b"))
    )
    assert [(turn.text, turn.output) for turn in session.turns] == [("Hello", ""), ("cat log", "ab")]


@pytest.mark.parametrize(
    ("path", "kept"), [("/h/.claude/projects/-srv-shop/memory/a.md", ""), ("/h/projects/os/memory/page.c", "Text")]
)
def test_reading_claudes_memory_gives_no_output(path, kept):
    records = [use("Read", file_path=path), result("Text"), use("Bash", command=f"cat {path}"), result("Text")]
    assert [turn.output for turn in read(claude(*records)).turns] == [kept, kept]
