import pytest

from session_close.model.project import Commit, Dependency, GitFacts
from tests.rules.talk import assistant, bullets, commit, events, shell, tool, user, write

OPENED = shell('gh pr create --title "Invoice export" --body "Soon."', "https://example.com/o/shop/pull/12")


def test_a_commit_starts_ticked_and_keeps_its_reason():
    body = "Accountants cannot open the JSON\nreport in Excel.\n\nCo-Authored-By: A Model With A Name <a@example.com>"
    (event,) = events(commit(f"feat(billing): add CSV export\n\n{body}"))
    assert (event.type, event.claim, event.doubt) == ("IMPLEMENTATION", "Added CSV export (billing)", "")
    assert event.why == "Accountants cannot open the JSON report in Excel"


@pytest.mark.parametrize(
    "command",
    [
        "git commit -am 'Add CSV export'",
        'cd shop && A=1 git -C . commit -q --message="Add CSV export" 2>&1 | tail -1',
        "git commit -F - <<'MSG' && git push\nAdd CSV export\nMSG",
        'git commit \\\n  -m "Add CSV export" -m "Short."',
    ],
)
def test_every_way_to_give_a_message(command):
    assert bullets(shell(command)) == ["Added CSV export"]


def test_an_escaped_message_is_quoted_as_typed():
    assert bullets(shell(r'git commit -m "Add the \"dry run\" mode"')) == ['Added the "dry run" mode']


@pytest.mark.parametrize(
    "turns",
    [
        [shell("git commit -m 'Add CSV export'", "hook says no", failed=True)],
        [shell("git commit -m 'Add CSV export' | cat", "nothing to commit, working tree clean")],
        [shell("git commit --dry-run -m 'Add CSV export'")],
        [shell("echo \"git commit -m 'Add CSV export'\"")],
        [shell("cat > go.sh <<EOF\ngit commit -m 'Add CSV export'\nEOF")],
        [shell("git log", "[main abc1234] Add CSV export")],
        [commit("Add CSV export"), shell("git revert --no-edit HEAD")],
        [commit("Add CSV export"), shell("git revert abc1234")],
        [commit("Add CSV export"), shell("git reset --hard HEAD~1")],
        [commit("Fix typo in the invoice page")],
        [commit("wip: invoice export page")],
        [commit("chore: tidy the invoice folder")],
    ],
)
def test_a_commit_that_does_not_stand_or_matter_gives_nothing(turns):
    assert bullets(*turns) == []


def test_a_commit_counts_when_only_the_push_after_it_failed():
    turn = shell("git commit -m 'Add CSV export' && git push", "[main abc1234] Add CSV export\nrejected", failed=True)
    assert bullets(turn) == ["Added CSV export"]


def test_an_amended_commit_leaves_its_last_form():
    assert bullets(commit("Add CSV export"), commit("Add PDF invoices", options="--amend")) == ["Added PDF invoices"]


def test_a_later_commit_that_removes_a_feature_takes_it_out():
    turns = commit("Add polling fallback for uploads"), commit("Remove polling fallback", sha="def5678")
    assert bullets(*turns) == ["Removed polling fallback"]


def test_work_is_unmerged_until_its_branch_is_merged():
    made = commit("Add CSV download", "export")
    assert bullets(made) == ["Added CSV download (unmerged, on `export`)"]
    assert bullets(made, shell("git checkout main && git merge export")) == ["Added CSV download"]
    assert "Added CSV download" in bullets(made, OPENED, shell("gh pr merge --squash"))


def test_a_quiet_commit_belongs_to_the_branch_of_its_time():
    turns = shell("git switch -c export && git commit -qm 'Add CSV export'"), shell("git checkout -b other")
    assert bullets(*turns, branch="other") == ["Added CSV export (unmerged, on `export`)"]


def test_git_and_the_shell_give_one_event_for_one_commit():
    facts = GitFacts("export", "abc1234", "main", ("export",), (Commit("abc1234", 0, "Add CSV export"),))
    (event,) = events(commit("Add CSV export", "export"), git={"shop": facts})
    assert (event.project, event.claim) == ("shop", "Added CSV export (unmerged, on `export`)")


def test_a_commit_reverted_in_git_gives_nothing():
    made = (Commit("a" * 8, 0, "Add CSV export"), Commit("b" * 8, 1, 'Revert "Add CSV export"'))
    assert bullets(user("hello"), git={"shop": GitFacts(commits=made)}) == []


@pytest.mark.parametrize(
    ("later", "state"),
    [
        (user("Thanks"), "is open"),
        (shell("gh pr merge 12 --squash"), "was merged"),
        (shell("gh pr merge 12 --auto"), "is open"),
        (shell("gh pr merge 12", failed=True), "is open"),
        (shell("gh pr close 12"), "was closed"),
        (assistant("PR #12 is merged."), "was merged"),
        (assistant("Deploy once PR #12 is merged."), "is open"),
    ],
)
def test_a_pull_request_is_left_in_its_last_state(later, state):
    assert bullets(OPENED, later) == [f"PR #12 {state}: Invoice export"]


def test_a_merge_known_only_from_prose_is_not_ticked():
    assert events(OPENED, assistant("PR #12 is merged."))[0].doubt


def test_a_pull_request_does_not_keep_the_title_of_an_amended_commit():
    found = bullets(commit("Invoice export"), OPENED, commit("Receipt download", options="--amend"))
    assert found == ["PR #12 is open: Receipt download"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git tag -a v1.2.0 -m 'First of 3'", ["Tagged v1.2.0"]),
        ("git tag v1.2.0 && gh release create v1.2.0 --notes ok", ["Released v1.2.0"]),
        ("git tag v1.2.0 && git tag -d v1.2.0", []),
        ("git tag --contains abc1234", []),
        ("git tag -l 'v1.*' | head -5", []),
        ("npm install zod@4 2>&1", ["Dependencies: added `zod@4`"]),
        ("uv add httpx && uv remove httpx", []),
        ("npm install && npm install -g serve && pip install rich", []),
    ],
)
def test_tags_releases_and_package_commands(command, expected):
    assert bullets(shell(command)) == expected


def test_the_manifest_diff_wins_over_package_commands():
    facts = GitFacts(dependencies=(Dependency("package.json", "zod", "3.1", "4.0"),))
    (event,) = events(shell("npm install zod"), git={"shop": facts})
    assert (event.claim, event.section, event.project) == ("Dependencies: zod 3.1 → 4.0", "stack", "shop")


def test_only_tasks_open_at_the_end_go_to_the_backlog():
    first = tool("tasks", "- [ ] Add the export route\n- [ ] Paginate invoices")
    last = tool("tasks", "- [x] Add the export route\n- [ ] Paginate invoices\n- [ ] Run the tests")
    (event,) = events(first, write(), last)
    assert (event.claim, event.section, event.doubt) == ("Paginate invoices", "backlog", "")


def test_an_answered_question_is_a_ticked_decision():
    asked = assistant("Which queue should we use?\n- SQS (Recommended): Nothing to host\n- NATS: Fast", "question")
    (event,) = events(asked, user("SQS (Recommended)", "answer"))
    assert (event.claim, event.why, event.doubt) == ("Queue to use: SQS", "Nothing to host", "")
    assert bullets(asked) == []


def test_an_approved_plan_counts_once():
    plan = user("# Plan: Move uploads to S3\n\n## Summary\nStore files outside the web server.", "plan")
    assert bullets(plan, plan) == ["Approved plan: Move uploads to S3 — Store files outside the web server"]


def test_a_pull_request_whose_address_came_late():
    turns = shell("gh pr create -t 'Invoice export'", "still running"), assistant("Opened PR #12.")
    assert bullets(*turns) == ["PR #12 is open: Invoice export"]


def test_upkeep_is_kept_only_when_it_is_the_main_work():
    upkeep = commit("docs: explain the retry policy")
    assert bullets(upkeep) == ["Explain the retry policy"]
    assert len(bullets(commit("Add CSV export"), commit("Add refund webhooks"), upkeep)) == 2
