import pytest
from msgspec.structs import replace
from rich.cells import cell_len
from textual import events

from session_close.base.text import digest
from session_close.model.places import place_of
from session_close.model.proposal import Dropped, Evidence, Excerpt
from tests.tui.driver import AT, LARGE, SMALL, reviewing, reviewing_sample, synchronous

both_sizes = pytest.mark.parametrize("size", [SMALL, LARGE], ids=["80x24", "140x40"])

AT_80 = """\
 shop · claude-code · Apr 13, 2026 14:02 · via api              3 of 4 selected
────────────────────────────────────────────────────────────────────────────────
   Needs a decision (1)
 ▾ project_shop.md · 17 → 18 lines
   Stack
   [ ] ~ Postgres 16 on Neon
         ! the quote is only in tool output

   The rest (3)
 ▾ project_shop.md · 17 → 18 lines
   Status
 > [x] ~ Deployed: production (v2.3)
   Backlog
   [x] ✓ Add OAuth support
────────────────────────────────────────────────────────────────────────────────
 - Deployed: staging
 + Deployed: production (v2.3)

 You, Apr 13, 2026 13:41 · quote found
 “v2.3 is live in prod”
 durable ✓  specific ✓  needed later ✓
 STATUS_CHANGE · REPLACE · 2 kept
────────────────────────────────────────────────────────────────────────────────
 space toggle  e edit  d diff  x reject  / filter  w write 3  q later  ? help"""


def without_scroll_bars(user):
    return "\n".join(line.rstrip(" ▐") for line in user.lines)


@synchronous
async def test_the_list_is_above_the_details_which_name_the_type_and_strategy(backend):
    async with reviewing_sample(backend) as user:
        assert without_scroll_bars(user) == AT_80
        assert user.styled("underline")[-2:] == ["staging", "production (v2.3)"]
        await user.burst(*"JJJJ")
        assert "Kept in Status\n   Current branch: main\n   Checkout is behind a flag" in without_scroll_bars(user)


@both_sizes
@pytest.mark.parametrize(
    "claim",
    [
        "Retries back off " + " ".join(f"step{n}" for n in range(30)) + " https://example.com/" + "x" * 90,
        "決済はすべて日本円で行い、端数は切り捨てる。" * 4 + "以上",
        "Use [bold]x[/bold], [/], [@click=app.quit]y[/] and $z :smile: in list[str]",
    ],
    ids=["long", "CJK", "markup"],
)
@synchronous
async def test_any_claim_is_shown_whole_and_as_typed(backend, size, claim):
    evidence = Evidence("it", "user", AT, "t1", (Excerpt("user", claim, quoted=True),))
    async with reviewing(
        backend.proposal(backend.change("add", "Decisions", None, claim, evidence=evidence)), backend, size
    ) as user:
        assert claim[:20] in user.cursor
        for keys in [[], ["v"], ["escape", "d", "end"], ["escape", "w"], ["escape", "e"]]:
            await user.burst(*keys)
            assert max(map(cell_len, user.lines)) <= size[0]
            if "e" in keys:
                shown = user.app.focused.text
            else:
                shown = "".join(line.rpartition("│")[2].strip("▌▐ ") for line in user.lines)
            assert claim.replace(" ", "") in shown.replace(" ", ""), keys


@synchronous
async def test_long_claims_wrap_also_in_a_list_that_scrolls(backend):
    changes = [backend.change("add", "Backlog", None, f"Task {n} " + "word " * 25 + f"end{n}") for n in range(6)]
    async with reviewing(backend.proposal(*changes), backend, LARGE) as user:
        assert all(f"end{n}" in user.screen for n in range(6))
        await user.click("end4")
        assert "Task 4" in user.cursor
        await user.click("[x] + Task 5")
        assert user.ticked == [1, 2, 3, 4, 5]
        await user.pilot.resize_terminal(*SMALL)
        await user.rest()
        await user.press("home")
        for n in range(6):
            assert f"Task {n}" in user.cursor and f"end{n}" in user.screen
            await user.press("j")


@synchronous
async def test_names_and_reasons_are_neither_markup_nor_escape_codes(backend):
    odd, shown = "[/b]\x1b[2J[i]x", "[/b][i]x"
    change = backend.change("add", odd, None, "Fine", warnings=(odd,), evidence=Evidence(odd, "user"))
    backend.sections = lambda proposal, n: [(odd, "PRESERVE")]
    proposal = backend.proposal(
        change, projects=(replace(backend.project, name=odd),), warnings=(odd,), dropped=(Dropped(odd, odd),)
    )
    async with reviewing(proposal, backend) as user:
        assert user.screen.count(shown) == 5
        await user.burst("m")
        assert f"Move from {shown} to" in user.screen
        assert f"│ > {shown} · PRESERVE" in user.screen
        await user.burst("escape", "e")
        assert f"Edit the wording · {shown}" in user.screen
        await user.burst("escape", "end", "space", "j", "space")
        assert f"nothing to rescue: {shown}" in user.screen
        assert "\x1b" not in user.screen


@synchronous
async def test_evidence_says_who_spoke_or_that_nobody_checked(backend):
    async with reviewing(backend.sample(), backend) as user:
        await user.burst("j", "j", "j")
        assert "“rotate the keys every quarter” · unverified" in user.screen
        await user.burst("home")
        assert "! the quote is only in tool output" in user.below("> [ ] ~ Postgres 16")
        assert "Tool output, Apr 13, 2026 13:57 · quote found\n “PostgreSQL 16.2”" in user.screen


@synchronous
async def test_cleanup_shows_all_that_would_go_and_why(backend, home):
    plan = home / "plan.md"
    plan.write_bytes(b"# Plan\n")
    offered = {"origin": "cleanup", "selected": False, "warnings": ("finished long ago",)}
    proposal = backend.proposal(
        backend.change("retire", "Backlog", "Import the old catalogue", nested=("Map the categories",), **offered),
        backend.change(
            "delete",
            "",
            "A plan",
            file=place_of(backend.project, str(plan)),
            deletes=((place_of(backend.project, str(plan)), digest(b"# Plan\n")),),
            **offered,
        ),
    )
    async with reviewing(proposal, backend) as user:
        assert " - Import the old catalogue\n -   Map the categories\n" in user.screen
        assert "! finished long ago" in user.below("> [ ] - Import")
        assert "durable" not in user.screen
        await user.burst("j", "space")
        assert " ▾ Files to delete\n > [x] - A plan" in user.screen
        assert "~/plan.md" in user.screen
        await user.burst("w")
        assert "plan.md  deleted, 1 line" in user.screen
        await user.burst("enter")
    assert not plan.exists()


@synchronous
async def test_several_projects_are_named_and_warnings_take_one_row(backend, home):
    backend.edit_by_hand("# shop\n", "# shop\n" + "\n" * 80)
    api = replace(backend.project, key="api-1", name="api", memory_file=str(home / "api.md"))
    first = backend.sample().changes[0]
    other = replace(first, op="add", project=api.key, file=place_of(api, api.memory_file), before=None)
    proposal = backend.proposal(first, other, projects=(backend.project, api), warnings=("Git shows no commit.",))
    async with reviewing(proposal, backend) as user:
        assert user.lines[2] == "   ! Git shows no commit. · 1 more"
        assert (user.lines[3], user.lines[7]) == ("   shop", "   api")
        assert "new, " in user.row("api.md")
        await user.burst("k")
        assert "over the budget of 80 lines" in user.screen


@synchronous
async def test_a_proposal_with_no_changes_opens_on_what_was_not_saved(backend):
    async with reviewing(backend.proposal(dropped=backend.sample().dropped), backend) as user:
        assert "The cart test is flaky" in user.screen
    async with reviewing(backend.proposal(), backend) as user:
        await user.burst(*"jk axemvd", "pagedown", "left")
        assert "No durable state changes detected." in user.screen


@synchronous
async def test_a_long_list_scrolls_without_previewing_again(backend):
    changes = [backend.change("add", "Backlog", None, f"Task {n} " + "word " * 150 + "end") for n in range(1, 201)]
    async with reviewing(backend.proposal(*changes), backend) as user:
        await user.burst(*"j" * 30)
        assert "Task 31 " in user.cursor
        await user.burst("pagedown")
        assert "Task 33 " in user.cursor
        await user.burst("end", "k")
        assert "Task 199 " in user.cursor
        assert "word end" not in user.screen
        await user.burst(*"J" * 6)
        assert "end" in user.screen
        await user.burst("home")
        assert "! project_shop.md has" in user.lines[2]
        user.app.post_message(events.MouseScrollDown(None, 10, 5, 0, 0, 0, False, False, False))
        await user.rest()
        assert "! project_shop.md has" not in user.lines[2]
        assert backend.previews == 1


@synchronous
async def test_no_color_draws_no_colour_and_keeps_the_marks(backend, monkeypatch):
    monkeypatch.setenv("NO_COLOR", "1")
    async with reviewing_sample(backend) as user:
        assert all(s.style.color.is_default for strip in user.strips for s in strip if s.style and s.style.color)
        assert without_scroll_bars(user) == AT_80
        assert "production (v2.3)" in user.styled("underline")
