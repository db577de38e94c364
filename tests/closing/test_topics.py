"""Topic files, `move` and `merge`, and the memory file's budget."""

import random
import time

import pytest

from session_close.base import config
from tests import kit
from tests.kit import DAY, Chat, close, event, memory_file, propose

MEMORY = """\
# shop

## Status

- Deployed: staging

## Backlog

- [x] Add OAuth
- [ ] Rotate keys

## Decisions

- Deploys go through `scripts/deploy.sh`
  - It needs the VPN
    - Ask for access first
- Carts live in Redis 7
- Sessions live in Redis 7
"""


def move(target, **where):
    return {"op": "move", "target": target, **where}


def merge(claim, *targets, **where):
    return {"op": "merge", "targets": targets, "claim": claim, **where}


def items(shop):
    return kit.run("brief", "--json", cwd=shop).json["projects"][0]["items"]


def set_budget(text):
    config.default_home().mkdir(parents=True, exist_ok=True)
    (config.default_home() / "config.toml").write_text(text)


def test_an_addition_to_a_topic_makes_its_file_and_its_index_line(shop):
    file = memory_file(shop, MEMORY)
    rule = event("Never deploy on Fridays", section="rules", topic="deploy")
    close(
        Chat(shop, "Releases are signed", "Never deploy on Fridays"),
        event("Releases are signed", topic="../Deploy"),
        rule,
    )
    topic = file.with_name("project_shop_deploy.md").read_text()
    assert topic.endswith("# shop: deploy\n\n## Decisions\n\n- Releases are signed\n")
    assert "read before working on deploy" in topic
    assert "(project_shop_deploy.md)" in file.with_name("MEMORY.md").read_text()
    assert "Never deploy on Fridays" in file.read_text()


def add_to_deploy(shop, claim):
    close(Chat(shop, claim), event(claim, topic="deploy"))
    return memory_file(shop).with_name("MEMORY.md")


def test_the_index_names_the_subjects_of_a_topic_as_it_grows_and_keeps_the_owners_words(shop):
    index = add_to_deploy(shop, "`fly.toml` pins the region")
    assert index.read_text().endswith("(project_shop_deploy.md) — subjects: fly.toml\n")
    add_to_deploy(shop, "`release.sh` tags first")
    assert index.read_text().endswith("(project_shop_deploy.md) — subjects: fly.toml, release.sh\n")
    add_to_deploy(shop, "`.github/Deploy.yml` waits for the tag")
    assert index.read_text().endswith("subjects: fly.toml, release.sh, .github/Deploy.yml\n")
    index.write_text("- [Deploys](project_shop_deploy.md) — ask Ana first\n")
    add_to_deploy(shop, "`smoke.sh` needs the VPN")
    assert index.read_text() == "- [Deploys](project_shop_deploy.md) — ask Ana first\n"


def test_a_write_can_be_undone_after_a_later_one_gave_its_topic_more_subjects(shop):
    add_to_deploy(shop, "`fly.toml` pins the region")
    add_to_deploy(shop, "`release.sh` tags first")
    write = kit.context(shop).store.journal.writes()[-1]
    index = add_to_deploy(shop, "`smoke.sh` needs the VPN")
    kit.run("undo", write.id, cwd=shop)
    assert "release.sh" not in index.with_name("project_shop_deploy.md").read_text()
    assert "smoke.sh" in index.read_text()


def test_a_move_takes_children_and_ticks_along_and_undo_takes_it_back(shop):
    file = memory_file(shop, MEMORY)
    before = kit.snapshot(file.parent)
    moves = [move("Deploys go through `scripts/deploy.sh`", topic="deploy"), move("Add OAuth", topic="done")]
    close(Chat(shop, "Tidy up"), *moves)
    children = "- Deploys go through `scripts/deploy.sh`\n  - It needs the VPN\n    - Ask for access first\n"
    assert file.with_name("project_shop_deploy.md").read_text().endswith(children)
    assert "- [x] Add OAuth\n" in file.with_name("project_shop_done.md").read_text()
    assert file.read_text() == MEMORY.replace(children, "").replace("- [x] Add OAuth\n", "")
    kit.run("undo", cwd=shop)
    assert kit.snapshot(file.parent) == before


def test_a_moved_line_keeps_its_age_and_its_history(shop):
    close(Chat(shop, "Auth uses JWT", at=time.time() - 20 * DAY - 60), event("Auth uses JWT"))
    close(Chat(shop, "Tidy up"), move("Auth uses JWT", topic="auth"))
    assert [(item["text"], item["age_days"]) for item in items(shop)] == [("Auth uses JWT", 20)]
    (fact,) = kit.run("why", "JWT", "--json", cwd=shop).json["facts"]
    assert (fact["state"], fact["history"][-1]["quote"]) == ("current", "Auth uses JWT")
    assert fact["file"].endswith("project_shop_auth.md")
    assert kit.run("search", "JWT", "--type", "fact", "--json").json["entries"][0]["metadata"]["source"] == fact["file"]


def test_a_line_moves_to_another_section(shop):
    file = memory_file(shop, MEMORY)
    close(Chat(shop, "Tidy up"), move("Carts live in Redis 7", section="stack"))
    assert "## Stack\n\n- Carts live in Redis 7\n" in file.read_text()
    assert file.read_text().count("Carts") == 1


@pytest.mark.parametrize("target", ["Deployed: staging", "Rotate keys"])
def test_status_and_open_backlog_stay_in_the_main_file(shop, target):
    memory_file(shop, MEMORY)
    assert "stay in the main file" in propose(Chat(shop, "Hi"), move(target, topic="x"))["dropped"][0]["reason"]


@pytest.mark.parametrize(
    ("claim", "warning"),
    [
        ("Carts and sessions live in Redis 7", ""),
        ("Both sessions and carts live in Redis 7", ""),
        ("Carts and sessions live in Redis", "loses: 7"),
        ("Carts live in Redis 7", "loses: sessions"),
        ("Carts and sessions live in Redis 7 on Fly", "none of the lines has: fly"),
        ("Carts and sessions never live in Redis 7", "negation"),
    ],
)
def test_a_merge_starts_unticked_if_a_name_or_number_is_lost_or_new(shop, claim, warning):
    memory_file(shop, MEMORY)
    (change,) = propose(Chat(shop, "Hi"), merge(claim, "Carts live in Redis 7", "Sessions live in Redis 7"))["changes"]
    assert change["selected"] == (not warning)
    assert warning in " ".join(change["warnings"])


def test_a_merge_across_files_is_written_whole_or_not_at_all(shop):
    file = memory_file(shop, MEMORY)
    close(Chat(shop, "Hi"), move("Sessions live in Redis 7", topic="redis"))
    topic = file.with_name("project_shop_redis.md")
    both = merge("Carts and sessions live in Redis 7", "Carts live in Redis 7", "Sessions live in Redis 7")
    proposal = propose(Chat(shop, "Hi"), both)
    sound = topic.read_text()
    topic.write_text(sound.replace("Redis 7", "Redis 8"))
    shown = kit.run("review", proposal["id"], "--json", cwd=shop).json
    assert (shown["diff"], kit.run("apply", proposal["id"]).code) == ("", 1)

    topic.write_text(sound)
    assert kit.run("apply", proposal["id"]).code == 0
    assert [item["text"] for item in items(shop) if "Redis" in item["text"]] == ["Carts and sessions live in Redis 7"]
    (old,) = [f for f in kit.run("why", "Redis", "--json", cwd=shop).json["facts"] if f["text"].startswith("Sessions")]
    assert (old["state"], old["history"][0]["op"]) == ("superseded", "merge")


def test_lines_that_share_a_name_move_to_one_topic(shop):
    about_billing = [f"`billing/{name}.py` rounds {name} amounts down" for name in ("tax", "fees", "refunds")]
    others = [f"Choice {word} stands" for word in ("a", "b", "c", "d", "e", "f", "g", "h")]
    file = memory_file(shop, "## Decisions\n\n" + "".join(f"- {line}\n" for line in about_billing + others))
    set_budget("memory_lines = 13\n")
    proposal = close(Chat(shop, "Auth uses JWT"), event("Auth uses JWT"))
    assert {change["origin"] for change in proposal["changes"] if change["op"] == "move"} == {"budget"}
    assert len(file.read_text().splitlines()) <= 13
    set_budget("memory_lines = 4\n")
    close(Chat(shop, "Prices are cents"), event("Prices are cents"))
    topic = file.with_name("project_shop_billing.md").read_text()
    assert all(line in topic for line in about_billing)


def test_in_a_named_file_moves_are_offered_unticked_and_once(shop):
    notes = shop / "NOTES.md"
    notes.write_text(MEMORY)
    set_budget("memory_lines = 12\n")
    first = propose(Chat(shop, "Auth uses JWT"), event("Auth uses JWT"), options=["--memory-file", notes])
    moves = [change for change in first["changes"] if change["op"] == "move"]
    assert moves
    assert not any(change["selected"] for change in moves)
    kit.run("apply", first["id"], "--all")
    assert "Add OAuth" in (shop / "NOTES" / "done.md").read_text()
    assert "Add OAuth" in [item["text"] for item in items(shop)]
    kit.run("undo", cwd=shop)
    assert not (shop / "NOTES").exists()

    kit.run("apply", first["id"], "--only", "1")
    second = propose(Chat(shop, "Prices are cents"), event("Prices are cents"))
    assert [change["op"] for change in second["changes"]] == ["add"]


@pytest.mark.parametrize("seed", range(3))
def test_any_sequence_of_closes_stays_within_budget_loses_no_fact_and_is_undone_to_the_byte(shop, seed):
    chance = random.Random(seed)
    file = memory_file(shop, MEMORY)
    set_budget("memory_lines = 24\nmemory_bytes = 700\n")
    original = kit.snapshot(file.parent)
    facts = [f"fact{letter}{other}" for letter in "abcdefghij" for other in "klmnopqrst"]
    said = []
    for _ in range(8):
        added = [facts.pop() for _ in range(chance.choice([1, 2, 12]))]
        claims = [f"`{name}` belongs to `{chance.choice(['api', 'db', 'web'])}/{name}.py`" for name in added]
        events = [event(claim, type=chance.choice(["DECISION", "DISCOVERY", "IMPLEMENTATION"])) for claim in claims]
        old = [item for item in items(shop) if "`fact" in item["text"] and len(item["text"]) < 100]
        if len(old) >= 3:
            first, second, third = chance.sample(old, 3)
            events.append(merge(f"{first['text']}; {second['text']}", first["id"], second["id"]))
            events.append(move(third["id"], **chance.choice([{"topic": "misc"}, {"section": "gotchas"}])))
        close(Chat(shop, ". ".join(claims)), *events)
        said += added

        assert len(file.read_text().splitlines()) <= 24
        assert len(file.read_bytes()) <= 700
        everything = " ".join(item["text"] for item in items(shop))
        assert all(everything.count(f"`{name}` belongs") == 1 for name in said)
        assert all(text in everything for text in ("Add OAuth", "Ask for access first", "Carts live in Redis 7"))
    for _ in range(8):
        assert kit.run("undo", cwd=shop).code == 0
    assert kit.snapshot(file.parent) == original


def test_keep_without_evidence_makes_no_line_younger(shop):
    status = event("Deployed: staging", type="STATUS_CHANGE")
    close(Chat(shop, "Deployed: staging", at=time.time() - 20 * DAY - 60), status)

    def age_after(**keep):
        claim = f"Choice {len(keep)} stands"
        close(
            Chat(shop, claim, "It is still on staging"),
            event(claim),
            {"op": "keep", "target": "Deployed: staging", **keep},
        )
        return next(item["age_days"] for item in items(shop) if item["text"] == "Deployed: staging")

    assert age_after() == 20
    assert age_after(quote="still on staging") == 0


def test_steps_a_list_with_a_lead_in_and_generated_lines_stay_in_the_main_file(shop):
    whole = "## Release\n\n1. Take a backup\n2. Migrate\n\n## Production\n\nAvoid these:\n\n- `make reset`\n\n"
    whole += "## Tools\n\n<!-- BEGIN TOOLS -->\n- `lint` checks the style\n<!-- END TOOLS -->\n\n"
    file = memory_file(
        shop, whole + "## Notes\n\nNewest last:\n\n" + "".join(f"- Tenant t{n} has its own ledger\n" for n in range(90))
    )
    close(Chat(shop, "Prices exclude tax"), event("Prices exclude tax"))
    assert whole in file.read_text()
    assert file.read_text().count("Tenant") < 90


def test_undoing_the_write_that_made_a_topic_leaves_the_later_ones_undoable(shop):
    file = memory_file(shop, "## Decisions\n\n- Carts live in Redis\n- Prices are cents\n")
    first = close(Chat(shop, "Orders live in Postgres"), event("Orders live in Postgres", topic="storage"))
    close(Chat(shop, "Tidy up"), move("Carts live in Redis", topic="storage"))
    close(Chat(shop, "No more Redis"), event("No more Redis", op="retire", target="Carts live in Redis"))
    assert [kit.run("undo", *which, cwd=shop).code for which in ([first["id"]], [], [])] == [0, 0, 0]
    assert file.read_text() == "## Decisions\n\n- Carts live in Redis\n- Prices are cents\n"


def test_undo_lists_a_topic_again_while_another_file_of_that_write_stays(shop):
    file = memory_file(shop, "## Decisions\n\n- Prices are cents\n")
    close(Chat(shop, "Carts live in Redis"), event("Carts live in Redis", topic="storage"))
    moved = close(Chat(shop, "Tidy up"), move("Carts live in Redis", topic="carts"))
    close(Chat(shop, "Carts expire in May"), event("Carts expire in May", topic="carts"))
    assert kit.run("undo", moved["id"], cwd=shop).code == 0
    index = file.with_name("MEMORY.md").read_text()
    assert [index.count(f"(project_shop_{topic}.md)") for topic in ("storage", "carts")] == [1, 1]


def test_a_topic_that_was_emptied_comes_back_although_its_head_was_written_again(shop):
    file = memory_file(shop, "## Decisions\n\n- Prices are cents\n")
    close(Chat(shop, "Carts live in Redis"), event("Carts live in Redis", topic="storage"))
    retirement = close(Chat(shop, "No more Redis"), event("No more Redis", op="retire", target="Carts live in Redis"))
    later = [close(Chat(shop, claim), event(claim, topic="storage")) for claim in ("Files go to S3", "Logs go to Loki")]
    assert [kit.run("undo", one["id"], cwd=shop).code for one in (*later, retirement)] == [0, 0, 0]
    assert "Carts live in Redis" in file.with_name("project_shop_storage.md").read_text()


def test_an_empty_file_is_empty_again_after_its_writes_are_undone_oldest_first(shop):
    file = memory_file(shop, "")
    writes = [close(Chat(shop, claim), event(claim)) for claim in ("Files go to S3", "Logs go to Loki")]
    assert [kit.run("undo", one["id"], cwd=shop).code for one in writes] == [0, 0]
    assert file.read_text().strip() == ""
