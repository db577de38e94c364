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
        (assistant("Deploy once PR #12 is merged."), "is open"),
    ],
)
def test_a_pull_request_is_left_in_its_last_state(later, state):
    assert bullets(OPENED, later) == [f"PR #12 {state}: Invoice export"]


@pytest.mark.parametrize("remark", [assistant("PR #12 is merged."), user("I merged it, thanks")])
def test_a_merge_known_only_from_prose_proves_neither_state(remark):
    assert bullets(OPENED, remark) == []


def test_a_pull_request_does_not_keep_the_title_of_an_amended_commit():
    found = bullets(commit("Invoice export"), OPENED, commit("Receipt download", options="--amend"))
    assert found == ["PR #12 is open: Receipt download"]


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("git tag v1.2.0 && gh release create v1.2.0 --notes ok", ["Released v1.2.0"]),
        ("gh release create v1.2.0 --draft", []),
        ("gh release create $TAG2", []),
        ("git tag v1.2.0 && git tag -d v1.2.0", []),
        ("npm install && npm install -g serve && pip install rich", []),
    ],
)
def test_only_a_published_release_counts(command, expected):
    assert bullets(shell(command)) == expected


def test_a_tag_comes_from_git():
    assert bullets(user("Tag it"), git={"shop": GitFacts(tags=("v1.2.0",))}) == ["Tagged v1.2.0"]


def test_dependencies_come_from_the_manifest_diff():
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
    assert (event.claim, event.why, event.doubt) == ("Which queue should we use? SQS", "Nothing to host", "")
    assert bullets(asked) == bullets(asked, user("Explain the difference", "answer")) == []


def test_an_approved_plan_is_no_decision():
    plan = user("# Plan: Move uploads to S3\n\n## Summary\nStore files outside the web server.", "plan")
    assert bullets(plan, plan) == []


def test_a_pull_request_whose_address_came_late():
    turns = shell("gh pr create -t 'Invoice export'", "still running"), tool("pr", "PR #12 https://example.com/pull/12")
    assert bullets(*turns) == ["PR #12 is open: Invoice export"]


@pytest.mark.parametrize(
    "subject", ["docs: explain the retry policy", "Add tests for retries", "Extract a retry class"]
)
def test_upkeep_gives_nothing(subject):
    assert bullets(commit(subject)) == []


def test_a_later_commit_on_a_branch_counts_only_if_it_adds_something():
    subjects = "Fix rounding of refunds", "Handle an empty refund", "Add refund webhooks"
    assert bullets(*map(commit, subjects)) == ["Fixed rounding of refunds", "Added refund webhooks"]


def test_a_body_that_lists_the_edits_is_no_reason():
    assert bullets(commit("Add CSV export\n\n- New route for paged invoice downloads")) == ["Added CSV export"]
