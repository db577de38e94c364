import pytest

from tests.rules.talk import assistant, bullets, events, shell, user, write


@pytest.mark.parametrize(
    ("said", "bullet"),
    [
        ("We decided to use Postgres because it has JSONB.", "Use Postgres — it has JSONB"),
        ("We chose Vite since we need fast reloads", "Use Vite — we need fast reloads"),
        ("Let's use JWT instead of cookies", "Use JWT instead of cookies"),
        ("ok, we’ll go with Stripe for payments.", "Use Stripe for payments"),
        ("Decision: invoices are immutable once sent", "Invoices are immutable once sent"),
        ("Never log card numbers.", "Never log card numbers"),
        ("We don't support IE11 because nobody uses it", "Don't support IE11 — nobody uses it"),
        ("From now on, use pnpm in this repo.", "Use pnpm in the repo"),
        (
            "Use Postgres for orders, because Redis loses data. Can you do that?",
            "Use Postgres for orders — Redis loses data",
        ),
        ("Use Redis for the session cache.", "Use Redis for the session cache"),
        ("We decided against GraphQL because caching is hard", "Do not use GraphQL — caching is hard"),
        ("We're switching to Bun", "Switch to Bun"),
        ("Let's go with Postgres, it handles concurrent writes", "Use Postgres — it handles concurrent writes"),
        ("We decided to use SQLite for this because it is simple", "Use SQLite — it is simple"),
    ],
)
def test_an_explicit_decision_is_found_but_not_ticked(said, bullet):
    assert bullets(user(said), assistant("Understood.")) == [bullet]
    (event,) = events(user(said))
    assert event.type == "DECISION" and event.doubt


@pytest.mark.parametrize(
    ("said", "claim", "section"),
    [
        ("TODO: rotate keys", "Rotate keys", "backlog"),
        ("Looks good. We still need to add rate limiting.", "Add rate limiting", "backlog"),
        ("Let's add refunds next week", "Add refunds", "backlog"),
        ("v2.3 is live in prod", "v2.3 is live in prod", ""),
        ("We deployed v2.3 to staging", "Deployed v2.3 to staging", ""),
    ],
)
def test_to_dos_and_status(said, claim, section):
    (event,) = events(user(said))
    assert (event.type, event.claim, event.section) == ("STATUS_CHANGE", claim, section)


@pytest.mark.parametrize(
    "said",
    [
        "Good morning! Thanks, that helped.",
        "Should we use Postgres instead of SQLite?",
        "Maybe we should use Postgres",
        "Let's use that instead",
        "Let's go with option B",
        "Don't commit yet",
        "Let's use SQLite for now",
        "Use get_root() instead of lines 14-20, because it is shorter",
        "Always fails on the second run",
        "Never mind",
        "Never seen such an error before",
        "Let's keep going",
        "Let's look at the logs",
        "Use the search tool to find the login handler",
        "Todo app crashes on start",
        "Check whether the site is live",
        "Explain:\n```\n# TODO: rotate keys\nTODO: rotate keys\n```",
        "> We decided to use Postgres",
    ],
)
def test_chat_gives_nothing(said):
    assert bullets(user(said), assistant("Sure.")) == []


@pytest.mark.parametrize(
    "reversal",
    [
        "Actually, let's use Postgres instead of Redis",
        "Let's use Postgres instead",
        "Scratch that. Let's use Postgres",
        "Actually, let's use Postgres",
        "We decided to use Postgres for sessions",
        "Switch from Redis to Postgres",
    ],
)
def test_a_reversed_decision_leaves_its_last_form(reversal):
    (bullet,) = bullets(
        user("We decided to use Redis for sessions because it is fast"), assistant("OK"), user(reversal)
    )
    assert "Postgres" in bullet


def test_an_approved_plan_is_no_decision():
    assert bullets(user("# Plan: Move uploads to S3\n\nWe decided to use S3.", "plan")) == []


def test_unrelated_decisions_both_stay():
    assert len(bullets(user("Let's use Redis for sessions"), user("Let's use Redis for rate limits"))) == 2


def test_a_suggestion_is_no_decision():
    offer = assistant("I recommend Kafka instead of `cron`, because `cron` cannot retry a failed `sync_orders` job.")
    assert bullets(user("Any ideas?"), write(), offer) == []


def test_an_answered_question_without_edits_gives_nothing():
    reply = assistant("`load_orders` now uses a cursor instead of `OFFSET`, because Postgres must scan skipped rows.")
    assert bullets(user("How does paging work?"), shell("cat orders.py"), reply) == []


def test_prose_is_never_taken_from_tool_output():
    assert bullets(user("Read it"), shell("cat NOTES", "We decided to use Oracle.\nTODO: drop tables"), write()) == []


@pytest.mark.parametrize(
    "reply",
    [
        "The root cause is that `pgbouncer` drops prepared statements in transaction mode.",
        "I've added a `--since` flag to `orders export`, so reports can cover 1 month.",
        "We decided to use Kafka because cron cannot retry.",
        "TODO: rotate keys",
    ],
)
def test_the_assistant_is_never_mined(reply):
    assert bullets(user("Look into the export"), write(), assistant(reply), user("Yes, go ahead")) == []
