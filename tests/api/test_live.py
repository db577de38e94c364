import asyncio
import errno
import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from session_close import ConflictError, NotFoundError, SessionCloseError, Workspace
from session_close.base import config
from session_close.memory.traces import traces_of_text
from session_close.store.root import Store
from session_close.upkeep.forget import forget
from tests import kit
from tests.safety.crashes import intercepted

PROMPT = "Let's use JWT instead of cookies for auth."
JWT = kit.event("Auth uses JWT, not cookies", "use JWT instead of cookies")
KEY = "ghp_" + "aB3dE6gH9" * 4


def stored():
    return b"\n".join(kit.snapshot(config.default_home()).values()).decode("utf-8", "replace")


def kept(session_id):
    return Store(config.default_home()).sessions.find_conversations(session_id)[0].session.turns


def configure(text):
    config.default_home().mkdir(parents=True, exist_ok=True)
    (config.default_home() / "config.toml").write_text(text, "utf-8")


def close(memory, project="shop"):
    session = memory.start_session(project, prompt=PROMPT).session_id
    memory.record_file_change(session, "auth.py")
    return memory.stop_session(session, events=[JWT])


def test_a_stop_proposes_and_the_next_start_has_what_was_approved(shop):
    memory = Workspace(cwd=shop)
    report = close(memory, "")
    assert (report.events, report.observations, report.recorded, report.entries) == (2, 1, True, 1)
    assert not kit.memory_file(shop).exists()
    memory.apply(report.proposal_id)
    assert JWT["claim"] in kit.memory_file(shop).read_text("utf-8")
    started = memory.start_session(prompt="How does auth work?", budget=60)
    assert JWT["claim"] in started.context
    assert 0 < started.context_tokens <= 60
    assert memory.context("How does auth work?", budget=60) == started.context


def test_messages_are_searchable_once_stopped_whole_dated_and_in_order():
    memory = Workspace()
    said = ["Walrus one\n\n  indented ", "Walrus again", "Walrus again", "Run $session-close, walrus", "walrus " * 9000]
    session = memory.start_session("zoo", timestamp="2023-05-08T13:56:00Z").session_id
    numbers = [memory.record_message(session, text, ("user", "assistant")[n % 2]) for n, text in enumerate(said)]
    memory.record_message(session, "A walrus later on", timestamp="2023-06-01T10:00:00Z")
    assert numbers == [1, 2, 3, 4, 5]
    assert memory.search("walrus") == []
    memory.stop_session(session)
    assert [turn.text for turn in kept(session)] == [*said, "A walrus later on"]
    dates = {hit.text: hit.metadata["date"] for hit in memory.search("walrus", type="conversation")}
    assert dates == dict.fromkeys(said, "2023-05-08") | {"A walrus later on": "2023-06-01"}


def test_stop_and_end_can_be_repeated_and_nothing_is_recorded_after():
    memory = Workspace()
    report = close(memory)
    before = kit.rows("proposal")
    session = report.session_id
    assert memory.stop_session(session) == memory.end_session(session) == memory.end_session(session) == report
    assert kit.rows("proposal") == before
    with pytest.raises(ConflictError):
        memory.record_message(session, "More")
    assert (list(kit.rows("live")), kit.rows("event"), list(kit.store().glob("locks/*"))) == ([session], {}, [])


@pytest.mark.parametrize("session", ["", "0" * 24, "../store", "a\0b", "\ud800", None])
def test_an_unknown_id_is_not_found_and_creates_nothing(session):
    with pytest.raises(NotFoundError):
        Workspace().record_message(session, "Hello")
    with pytest.raises(NotFoundError):
        Workspace().end_session(session)
    assert not config.default_home().exists()


def test_a_repeated_content_id_overwrites_nothing():
    memory = Workspace()
    for text in ("Otter first", "Otter second"):
        memory.end_session(memory.start_session("zoo", prompt=text, content_session_id="same").session_id)
    assert {hit.text for hit in memory.search("otter", type="conversation")} == {"Otter first", "Otter second"}


def test_secrets_never_reach_the_disk():
    memory = Workspace()
    session = memory.start_session("shop", prompt=f"Use {KEY}", content_session_id=KEY).session_id
    memory.record_message(session, f"I used {KEY}", "assistant")
    memory.record_tool_use(session, "Bash", f"curl -u {KEY}", {"stdout": f'line\n{KEY}\n{{"password": "pw7-Plum9"}}'})
    memory.record_tool_use(session, "Login", {"password": "pw7-Plum9"}, [f"ok {KEY}"])
    memory.record_tool_use(session, "Login", '{"password": "pw7-Plum9"}', None)
    memory.record_file_change(session, f"{KEY}.txt")
    for _ in range(2):
        assert "I used" in stored()
        assert KEY[4:] not in stored()
        assert "Plum9" not in stored()
        memory.stop_session(session)


def test_a_system_message_and_injected_context_are_not_the_users_words():
    memory = Workspace()
    memory.apply(close(memory).proposal_id)
    started = memory.start_session("shop")
    memory.record_message(started.session_id, started.context + "\nHello")
    memory.record_message(started.session_id, "We decided to host the shop on Fly.", "system")
    events = [kit.event("The shop is hosted on Fly", "host the shop on Fly"), kit.event("No sessions", JWT["claim"])]
    proposal = memory.proposal(memory.stop_session(started.session_id, events=events).proposal_id)
    assert [(c.after, c.evidence.speaker) for c in proposal.changes] == [("The shop is hosted on Fly", "assistant")]


def test_the_offline_rules_read_a_decision_and_no_model_is_called(monkeypatch):
    configure('extractor = "api"\n')
    monkeypatch.setattr("session_close.close.extractors.api.ask", lambda *_: pytest.fail("a model was called"))
    memory = Workspace()
    session = memory.start_session("shop", prompt="Add coupons").session_id
    memory.record_message(session, "We decided to offer percentage coupons")
    report = memory.end_session(session)
    proposal = memory.proposal(report.proposal_id)
    assert (proposal.extractor, report.recorded) == ("rules", True)
    assert "percentage coupons" in proposal.changes[0].after


@pytest.mark.parametrize("how", [{"extractor": "api"}, {"extractor": "x"}, {"events": [{"type": "GOSSIP"}]}])
def test_a_failed_stop_leaves_the_session_running(how, monkeypatch):
    def refuse(*_):
        raise SessionCloseError("The model refused.")

    monkeypatch.setattr("session_close.close.extractors.api.ask", refuse)
    memory = Workspace()
    session = memory.start_session("shop", prompt=PROMPT).session_id
    with pytest.raises(SessionCloseError):
        memory.stop_session(session, **how)
    assert memory.record_message(session, "Still here") == 2
    assert memory.stop_session(session, events=[JWT]).entries == 2


@pytest.mark.parametrize("tenant", [None, "acme"])
def test_a_stopped_session_is_closed_again_for_its_own_project_wherever_the_caller_is(shop, tenant):
    memory = Workspace(cwd=shop, tenant=tenant)
    session = memory.start_session("billing", prompt=PROMPT).session_id
    memory.record_tool_use(session, "Bash", f"cd {shop} && git commit -m x")
    with pytest.raises(ConflictError):
        memory.propose(session=session, events=[JWT])
    memory.stop_session(session)
    assert [project.name for project in memory.propose(session=session, events=[JWT]).projects] == ["billing"]


def test_with_no_conversations_kept_a_stop_leaves_no_message():
    configure("keep_conversations_days = 0\n")
    memory = Workspace()
    session = memory.start_session("shop", prompt="Hello narwhal").session_id
    assert memory.stop_session(session).entries == 0
    assert "narwhal" not in stored()


def test_stats_count_every_event_before_and_after_the_stop():
    memory = Workspace()
    session = memory.start_session("shop", prompt="Look around").session_id
    memory.record_tool_use(session, "Read", {"file_path": "a.py"}, "x = 1")
    memory.record_message(session, "Seen.", "assistant")
    memory.start_session("shop")
    for _ in range(2):
        assert (memory.stats()["sessions"], memory.stats()["events"]) == (2, 3)
        memory.stop_session(session)


def test_an_event_that_cannot_be_flushed_is_not_acknowledged():
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    memory = Workspace()
    session = memory.start_session("shop").session_id
    with intercepted(0, full, calls=["commit"]), pytest.raises(SessionCloseError, match="disk space"):
        memory.record_message(session, "Hello")
    assert memory.record_message(session, "Hello") == 1


def test_processes_and_async_tasks_share_one_session():
    memory = Workspace()
    session = memory.start_session("shop").session_id
    script = "import sys, session_close as s\nfor n in range(25): s.Workspace().record_message(sys.argv[1], f'p{n}')"
    children = [subprocess.Popen([sys.executable, "-c", script, session]) for _ in range(2)]

    async def record():
        numbers = []
        while any(child.poll() is None for child in children):
            numbers += await asyncio.gather(*(asyncio.to_thread(memory.record_message, session, "t") for _ in range(4)))
            await asyncio.sleep(0.02)
        return numbers

    numbers = asyncio.run(record())
    assert memory.record_message(session, "Last") == len(set(numbers)) + 51
    assert memory.stop_session(session).entries == len(numbers) + 51


def test_an_event_that_races_a_stop_is_kept_or_refused():
    memory = Workspace()
    session = memory.start_session("shop", prompt="First").session_id
    with ThreadPoolExecutor(8) as pool:
        calls = [
            pool.submit(memory.stop_session, session)
            if n in (20, 21)
            else pool.submit(memory.record_message, session, f"m{n}")
            for n in range(60)
        ]
    assert calls[20].result() == calls[21].result()
    assert all(isinstance(call.exception(), ConflictError | None) for call in calls)
    acknowledged = {f"m{n}" for n, call in enumerate(calls) if n not in (20, 21) and not call.exception()}
    assert {turn.text for turn in kept(session)} == {"First", *acknowledged}


def test_a_tenant_uses_none_of_the_users_files(shop, home):
    configure(f"records_dir = '{home / 'vault'}'\nresume_tokens = 50\n[memory_files]\nshop = 'AGENTS.md'\n")
    (shop / "AGENTS.md").write_text("## Decisions\n- Payments go through Pelican\n", "utf-8")
    before = kit.snapshot(home)
    tenant = Workspace(cwd=shop, tenant="../../Acme")
    assert tenant.context(project="shop") == tenant.context(project=str(shop)) == ""
    for project in ("shop", str(shop)):
        tenant.apply(close(tenant, project).proposal_id)
    assert 0 < tenant.start_session("shop").context_tokens <= 50 < len(tenant.context(project="shop", budget=500)) / 4
    assert tenant.search("Pelican") == []
    (folder,) = (config.default_home() / "tenants").iterdir()
    assert {path: data for path, data in kit.snapshot(home).items() if folder not in path.parents} == before


def test_tenants_with_like_names_are_apart_and_default_is_the_users_own():
    report = close(Workspace(tenant="a/b"))
    for other in ("a-b", "A/B", "a/b ", "default", None):
        assert Workspace(tenant=other).search("JWT") == []
        with pytest.raises(NotFoundError):
            Workspace(tenant=other).end_session(report.session_id)
    assert len(list((config.default_home() / "tenants").iterdir())) == 1
    close(Workspace(tenant="default"))
    assert Workspace().search("JWT")


def test_reading_an_unknown_tenant_creates_nothing():
    tenant = Workspace(tenant="nobody")
    assert (tenant.search("x"), tenant.context(project="shop"), traces_of_text(kit.context(tenant="nobody"), "x")) == (
        [],
        "",
        [],
    )
    assert not any(tenant.stats().values())
    assert not config.default_home().exists()


@pytest.mark.parametrize(
    "call",
    [
        lambda memory, session: memory.record_message(session, " "),
        lambda memory, session: memory.record_message(session, None),
        lambda memory, session: memory.record_message(session, "half \ud83d"),
        lambda memory, session: memory.record_message(session, "x", "robot"),
        lambda memory, session: memory.record_message(session, "x", timestamp="soon"),
        lambda memory, session: memory.record_message(session, "x", timestamp=float("nan")),
        lambda memory, session: memory.record_tool_use(session, ""),
        lambda memory, session: memory.record_tool_use(session, "Read", {"\ud83d": 1}),
        lambda memory, session: memory.record_tool_use(session, "Read", json.loads("[" * 200 + "]" * 200)),
        lambda memory, session: memory.record_file_change(session, ""),
        lambda memory, session: memory.start_session("shop", prompt="\ud83d"),
        lambda memory, session: memory.start_session("./missing"),
        lambda memory, session: Workspace(tenant="\ud83d"),
        lambda memory, session: Workspace(tenant="acme").start_session(),
    ],
)
def test_bad_input_is_refused_and_changes_nothing(call):
    memory = Workspace()
    session = memory.start_session("shop").session_id
    before = kit.snapshot(Path.home())
    with pytest.raises(SessionCloseError):
        call(memory, session)
    assert kit.snapshot(Path.home()) == before


@pytest.mark.parametrize("tool", ["Bash", "Write", "TodoWrite", "AskUserQuestion", "apply_patch", "Other"])
def test_any_json_is_a_tools_input(shop, tool):
    memory = Workspace(cwd=shop)
    session = memory.start_session().session_id
    odd = [None, 7, [], {}, "", "cd ~\0 && git commit", '{"path": "/a\\u0000b"}', {"questions": [1, {}], "todos": 3}]
    odd += [{"command": ["a", 1], "workdir": "a\0"}, {"changes": {"x" * 5000: 1}}]
    for value in odd:
        memory.record_tool_use(session, tool, value, value)
    assert memory.stop_session(session).events == len(odd)


def test_a_tenants_proposal_can_be_applied_from_the_command_line(monkeypatch):
    tenant = Workspace(tenant="acme")
    report = close(tenant)
    monkeypatch.setenv("SESSION_CLOSE_HOME", str(next((config.default_home() / "tenants").iterdir())))
    assert kit.run("apply", report.proposal_id).code == 0
    assert JWT["claim"] in tenant.context(project="shop")


def test_forget_reaches_a_running_session():
    memory = Workspace()
    first, second = (memory.start_session("zoo", prompt=f"The {who} sleeps").session_id for who in ("tapir", "okapi"))
    forget(kit.context(), text="tapir sleeps")
    forget(kit.context(), session=second)
    assert "tapir" not in stored()
    assert "okapi" not in stored()
    assert memory.record_message(first, "And wakes") == 2
    with pytest.raises(NotFoundError):
        memory.record_message(second, "And wakes")
