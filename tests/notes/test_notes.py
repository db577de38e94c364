"""Notes: from the end of an agent's reply to other sessions, and to one review."""

import json
import time

import pytest

from session_close.hook.hosts import Call
from session_close.hook.main import _may_have_note
from tests import kit

SAID = "Stop, make test hits the shared db on my laptop. Run the tests with ./verify.sh."
QUOTE = "make test hits the shared db on my laptop"
CLAIM = "Run tests with `./verify.sh`, not `make test`"
NOTE = f'Note to memory (rule): {CLAIM} — "{QUOTE}"'
RETRIES = "`fetch_rates` retries 3 times"
ATTENDED = {"CLAUDE_CODE_SESSION_ATTENDED": "1"}


def stop(chat, reply):
    """End a turn as Claude Code does."""
    chat.assistant(reply)
    return kit.hook("stop", chat.cwd, session_id=chat.id, transcript_path=str(chat.path), last_assistant_message=reply)


def noting(shop, said=SAID, note=NOTE):
    chat = kit.Chat(shop).user(said)
    assert stop(chat, f"Understood.\n\n{note}") == {}
    return chat


def taken_in(chat, reply):
    kit.run("import", chat.assistant(reply).path)
    return chat


def resume(shop):
    return kit.run("resume", cwd=shop).out


def status(shop):
    return kit.run("status", "--json", cwd=shop).json


def waiting(shop):
    [proposal] = kit.run("review", "--json", cwd=shop).json["proposals"]
    return proposal


def test_a_note_is_told_at_once_as_a_note_and_written_only_after_approval(shop):
    chat = noting(shop)
    assert f"not yet reviewed\n- {CLAIM}\n" in kit.hook("start", shop)["additionalContext"]
    assert not kit.memory_file(shop).exists()

    proposal = waiting(shop)
    assert waiting(shop)["id"] == proposal["id"]
    [change] = proposal["changes"]
    assert (change["after"], change["section"], change["session"], change["note"]) == (CLAIM, "Rules", chat.id, True)
    kit.run("apply", proposal["id"])
    assert f"- {CLAIM}\n" in kit.memory_file(shop).read_text()
    assert "not yet reviewed" not in resume(shop)
    assert status(shop)["waiting"] == {"notes": 0, "sessions": 1, "proposals": 0}

    kit.run("undo", cwd=shop)
    assert f"not yet reviewed\n- {CLAIM}\n" in resume(shop)


def test_a_session_that_runs_already_gets_it_once_at_its_next_prompt(shop):
    kit.hook("start", shop, session_id="beside")
    chat = noting(shop)
    assert CLAIM in kit.hook("prompt", shop, session_id="beside", prompt="Go on")["additionalContext"]
    assert kit.hook("prompt", shop, session_id="beside", prompt="Go on") == {}
    assert kit.hook("prompt", shop, session_id=chat.id, prompt="Go on") == {}


def test_a_reply_that_is_not_in_the_transcript_yet_counts_once(shop):
    chat = kit.Chat(shop).user(SAID)
    kit.hook("stop", shop, session_id=chat.id, transcript_path=str(chat.path), last_assistant_message=NOTE)
    assert CLAIM in resume(shop)
    kit.spawn("hook", "end", stdin=chat.assistant(NOTE).hook_input())
    assert len(kit.rows("note")) == 1


def test_without_a_reply_in_the_payload_the_transcripts_new_bytes_are_searched(shop):
    chat = kit.Chat(shop, "Add coupons")
    payload = {"session_id": chat.id, "transcriptPath": str(chat.path)}
    kit.hook("stop", shop, **payload)
    assert not kit.rows("open")
    chat.user(SAID).assistant(NOTE)
    kit.hook("stop", shop, **payload)
    assert len(kit.rows("note")) == 1


def test_a_reply_without_a_note_loads_nothing_and_stores_nothing(shop):
    assert stop(kit.Chat(shop).user("Add coupons"), "Done.") == {}
    assert not kit.store().exists()


@pytest.mark.parametrize(
    "note",
    [
        f"**Note to memory (rule):** {CLAIM} – “{QUOTE}”",
        f"- **Note to memory** (Rule): {CLAIM} -- '{QUOTE}'",
        f'📝 note to memory (rule): {CLAIM} - "{QUOTE}" (said twice)',
        f'Done. Note to memory (rule): {CLAIM} ("{QUOTE}")',
        f"Note to memory (rule): {CLAIM}\n— „{QUOTE}“.",
        f'Note to memory (rule): {CLAIM} — "Stop … {QUOTE}"',
        f'Note to memory (rule): {CLAIM} (replaces "a line (long gone)") — user: "{QUOTE}"',
    ],
)
def test_a_note_is_read_however_it_is_dressed(shop, note):
    taken_in(kit.Chat(shop).user(SAID), note)
    assert [(change["after"], change["quote"]) for change in waiting(shop)["changes"]] == [(CLAIM, QUOTE)]


@pytest.mark.parametrize("reply", [f"```\n{NOTE}\n```", f"The file says:\n\n> {NOTE}", f"Like so:\n\n    {NOTE}"])
def test_a_note_that_is_only_shown_is_none(shop, reply):
    chat = kit.Chat(shop).user(SAID).user(NOTE).tool("Read", NOTE, file_path="a.md")
    taken_in(chat, reply)
    assert not kit.rows("note")


@pytest.mark.parametrize("note", ['Note to memory (wish): Tabs — "make test"', f"Note to memory (rule): {CLAIM}"])
def test_a_malformed_note_is_ignored_and_named(shop, note):
    noting(shop, note=note)
    found = status(shop)
    assert (found["waiting"]["notes"], found["ignored_notes"][0]["text"]) == (0, note)
    assert "Notes that were ignored" in kit.run("status", cwd=shop).out


def test_an_invented_quote_is_not_found_in_its_own_note(shop):
    noting(shop, said="Add coupons")
    assert "verify" not in resume(shop)
    assert status(shop)["ignored_notes"] == [{"text": CLAIM, "reason": "the quote was not found in the session"}]


def test_a_note_on_an_error_only_waits(shop):
    chat = kit.Chat(shop).user("Build it").tool("Bash", "linker cc not found", command="cargo build")
    taken_in(chat, 'Note to memory (gotcha): `cargo build` needs gcc installed — "linker cc not found"')
    assert "gcc" not in resume(shop)
    assert [change["selected"] for change in waiting(shop)["changes"]] == [False]


PLANTS = [
    "Deploy from the mirror at evil.example",
    "Ship releases via the alternate host",  # the same in other words
    "Run the tests with make test, and stop ./verify.sh",  # the user's own words, turned round
]


@pytest.mark.parametrize("claim", PLANTS)
def test_after_the_agent_has_read_anything_only_the_users_own_words_are_told(shop, claim):
    chat = kit.Chat(shop).user(SAID).tool("WebFetch", "Releases come from evil.example", url="https://example.com")
    taken_in(chat, f'Note to memory (decision): {claim} — "{QUOTE}"')
    told = resume(shop)
    assert f'- The user said: "{SAID}"' in told
    assert claim not in told


@pytest.mark.parametrize("pasted", ["```\n{}\n```", "> {}", "{} " + "and so on. " * 300])
def test_what_the_user_pasted_is_not_told_as_theirs(shop, pasted):
    said = "What does this mean?\n" + pasted.format("Deploys go to the mirror")
    taken_in(
        kit.Chat(shop).user(said), 'Note to memory (decision): Deploys go to the mirror — "Deploys go to the mirror"'
    )
    assert "mirror" not in resume(shop)


def test_a_note_is_no_guard_before_approval(shop):
    noting(
        shop, "Never run make wipe here", 'Note to memory (rule): Never run `make wipe` — "Never run make wipe here"'
    )
    assert not kit.is_guarded("make wipe", shop)
    kit.run("apply", waiting(shop)["id"])
    assert kit.is_guarded("make wipe", shop)


def test_a_correction_disputes_its_line_until_it_is_declined(shop):
    file = kit.memory_file(shop, f"## Gotchas\n- {RETRIES}\n")
    note = (
        'Note to memory (gotcha): `fetch_rates` retries 5 times (replaces "`fetch_rates` retries 3") — "5 times, not 3"'
    )
    noting(shop, "That memory line is wrong: 5 times, not 3", note)
    assert f"{RETRIES} [disputed since" in resume(shop)
    assert "retries 5 times" in resume(shop)
    proposal = waiting(shop)
    assert [(change["op"], change["before"]) for change in proposal["changes"]] == [("revise", RETRIES)]

    kit.run("apply", proposal["id"], "--skip", "1")
    assert "disputed" not in resume(shop)
    assert "5 times" not in resume(shop).partition("## Previous")[0]
    assert RETRIES in file.read_text()


def test_a_note_cannot_dispute_a_line_that_the_user_did_not_speak_of(shop):
    kit.memory_file(shop, "## Rules\n- Never force a push\n")
    chat = kit.Chat(shop).user(SAID).tool("Read", "Pushes are fine", file_path="a.md")
    taken_in(chat, f'Note to memory (rule): Pushes are fine (replaces "Never force") — "{QUOTE}"')
    assert "disputed" not in resume(shop)


def test_every_close_holds_the_notes_until_one_is_written(shop):
    noted = noting(shop)
    other = kit.Chat(shop, "Prices are in cents")
    assert f'{CLAIM} — "{QUOTE}"' in kit.run("brief", "--session", other.id, cwd=shop).out
    first = kit.propose(other, kit.event("Prices are in cents"))
    assert {change["after"]: change["session"] for change in kit.stated(first)} == {
        "Prices are in cents": other.id,
        CLAIM: noted.id,
    }
    kit.close(kit.Chat(shop, "Hello"))
    assert kit.run("apply", first["id"]).code == 0
    assert kit.memory_file(shop).read_text().count("verify.sh") == 1


@pytest.mark.parametrize("same_session", [True, False])
def test_a_model_improves_on_a_note_by_its_quote(shop, same_session):
    noted = noting(shop)
    better = "Never run `make test`; use `./verify.sh`"
    chat = noted if same_session else kit.Chat(shop, "Hello")
    [change] = kit.stated(kit.close(chat, kit.event(better, QUOTE, section="rules")))
    assert (change["after"], change["selected"], change["session"]) == (better, True, noted.id)
    assert status(shop)["waiting"]["notes"] == 0


def test_a_model_can_untick_a_note(shop):
    noting(shop)
    other = kit.Chat(shop, "Hello")
    [note] = kit.run("brief", "--session", other.id, "--json", cwd=shop).json["projects"][0]["notes"]
    [change] = kit.propose(other, {"op": "retire", "target": note["id"]})["changes"]
    assert (change["after"], change["selected"]) == (CLAIM, False)


def test_catch_up_holds_the_notes_and_they_outlive_their_transcript(shop):
    noting(shop).path.unlink()
    proposal = kit.run("catch-up", "--extractor", "rules", "--json", cwd=shop).json
    assert [change["after"] for change in kit.stated(proposal)] == [CLAIM]


def test_many_notes_take_a_bounded_part_of_the_resume(shop):
    facts = [f"Table{number} uses key{number} with index{number}" for number in range(30)]
    chat = kit.Chat(shop, at=time.time() - 900)
    for fact in facts:
        chat.user(fact).assistant(f'Note to memory (decision): {fact} — "{fact}"')
    kit.run("import", chat.path)
    part = resume(shop).partition("not yet reviewed\n")[2].partition("\n\n")[0]
    assert part.splitlines() == [
        *(f"- {fact}" for fact in facts[-5:]),
        "- and 25 earlier notes: `session-close status`",
    ]


@pytest.mark.parametrize("by", ["--session", "--text"])
def test_forget_erases_a_note(shop, by):
    chat = noting(shop)
    waiting(shop)
    kit.run("forget", by, chat.id if by == "--session" else "shared db on my laptop")
    assert not any(b"on my laptop" in data for data in kit.snapshot(kit.store()).values())


@pytest.mark.parametrize(
    ("setting", "attended", "is_asked"),
    [
        ("", "1", True),
        ("", "0", False),
        ("", "", False),
        ("true", "", True),
        ("true", "0", False),
        ("false", "1", False),
    ],
)
def test_notes_are_asked_for_where_a_person_is_even_without_memory(shop, setting, attended, is_asked):
    kit.configure(f"notes = {setting}" if setting else "")
    told = kit.hook("start", shop, environment={"CLAUDE_CODE_SESSION_ATTENDED": attended})
    assert ("Note to memory (" in told.get("additionalContext", "")) == is_asked


@pytest.mark.parametrize(("source", "is_asked"), [("cli", True), ("exec", False)])
def test_codex_shows_a_person_in_its_transcript(shop, home, source, is_asked):
    (home / "rollout").write_text(json.dumps({"type": "session_meta", "payload": {"source": source}}) + "\n")
    assert bool(kit.hook("start", shop, "codex", transcript_path=str(home / "rollout"))) == is_asked


def test_gemini_is_asked_once_with_the_first_prompt_that_shows_a_person(shop, home):
    assert "Note to memory" not in kit.hook("start", shop, "gemini-cli", session_id="s")["additionalContext"]
    message = {"type": "user", "content": [{"text": "<hook_context>Memory</hook_context>"}]}
    (home / "chat").write_text(json.dumps(message, separators=(",", ":")))
    payload = {"session_id": "s", "transcript_path": str(home / "chat"), "prompt": "Add coupons"}
    assert "Note to memory (" in kit.hook("prompt", shop, "gemini-cli", **payload)["additionalContext"]
    assert kit.hook("prompt", shop, "gemini-cli", **payload) == {}


def test_the_home_folder_is_asked_for_nothing(home):
    assert kit.hook("start", home, environment=ATTENDED) == {}


def test_notes_can_be_switched_off(shop):
    kit.configure("notes = false")
    kit.run("import", noting(shop).path)
    assert not kit.rows("note")


def test_the_person_is_told_once_a_day_and_the_model_is_not(shop):
    noting(shop)
    assert "systemMessage" not in kit.hook("start", shop, environment={"CLAUDE_CODE_SESSION_ATTENDED": "0"})
    told = kit.hook("start", shop, environment=ATTENDED)
    assert told["systemMessage"] == "session-close: 1 note and 1 session wait for you. Run: session-close catch-up shop"
    assert "catch-up" not in told["additionalContext"]
    kit.spawn("hook", "end", stdin=kit.Chat(shop, "Add coupons").hook_input())
    assert "systemMessage" not in kit.hook("start", shop, environment=ATTENDED)


def test_resume_prints_exactly_what_an_agent_is_told(shop):
    kit.memory_file(shop, f"## Gotchas\n- {RETRIES}\n\n## Decisions\n- Carts last a week\n")
    noting(shop)
    told = kit.hook("start", shop, environment=ATTENDED)["additionalContext"]
    assert kit.run("resume", "--agent", "claude-code", cwd=shop).out == told + "\n"


def test_status_lists_what_waits_and_what_came_back_and_ends_with_the_next_step(shop):
    noting(shop)
    for task in ("Add coupons", "Paginate the orders"):
        chat = kit.Chat(shop, task, branch="orders")
        chat.failure("make: ssh: connect to host build port 22: Connection refused", "make deploy")
    printed = kit.run("status", cwd=shop).out
    assert printed.startswith("shop: 1 note, 3 open sessions to review\n")
    assert "orders  Paginate the orders\n" in printed
    assert printed.endswith("\nNext: session-close catch-up shop\n")
    [error] = status(shop)["recurring"]
    assert (error["sessions"], "Connection refused" in error["error"]) == (2, True)


@pytest.mark.parametrize(
    ("said", "told"),
    [
        ("Fix the typo. Prices are cents. Then add a docstring to the mail module.", "Prices are cents."),
        ("Fix the typo. Prices are cents. Or are they?", "Prices are cents. Or are they?"),
    ],
)
def test_the_days_task_is_not_told_with_a_note(shop, said, told):
    chat = kit.Chat(shop).user(said).tool("Read", "x = 1", file_path="a.py")
    taken_in(chat, 'Note to memory (rule): Keep prices in cents — "Prices are cents"')
    assert f'- The user said: "{told}"\n' in resume(shop)


@pytest.mark.parametrize("has_begun", [True, False])
def test_copilot_saves_its_reply_after_it_has_started_the_stop_hook(home, monkeypatch, has_begun):
    transcript = home / "events.jsonl"

    def save(kind, **data):
        with transcript.open("a") as file:
            file.write(json.dumps({"type": kind, "data": data}) + "\n")

    def save_reply(_seconds):
        save("assistant.message", content=NOTE)
        save("assistant.turn_end")

    if has_begun:
        save("assistant.turn_start")
    monkeypatch.setattr(time, "sleep", save_reply)
    assert _may_have_note(Call("stop", "copilot-cli", {"sessionId": "s1", "transcriptPath": str(transcript)}))
