"""Which commands a guard meets. The table goes straight to the matcher, and the scenarios through the hook."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from session_close.base import shell
from session_close.hook.guards import guards_of
from tests import kit
from tests.kit import is_guarded, memory_file

PUSH = "git push --force"
MET = [
    ("./scripts/deploy.sh", "bash scripts/deploy.sh prod"),
    ("./scripts/deploy.sh", "sh -x ./scripts/deploy.sh"),
    ("./scripts/deploy.sh", "source scripts/deploy.sh"),
    ("./scripts/deploy.sh", "docker compose exec web scripts/deploy.sh"),
    ("npm publish", "npm publish>log 2>&1"),
    ("git push <remote>", "git push origin"),
    ("git push <remote> --tags", "git push origin --tags"),
    ("deploy --env=prod", "deploy --env prod"),
    ("deploy --env prod", "deploy --env=prod"),
    ("deploy --env", "deploy --env=prod"),
    ("deploy --env=<name>", "deploy --env=prod"),
    ("rm -rf uploads/", "rm -r -f ./uploads"),
    ("rm -rf uploads", "rm --force -R 'uploads/'"),
    ("rm -rf", "find . -name cache -exec rm -rf {} +"),
    ("git commit --no-verify", "git commit -nm wip"),
    ("make wipe", "make STAGE=prod wipe"),
    ("pytest", "kubectl exec web -- pytest -q"),
    ("pytest", "some-new-wrapper pytest"),
    ("prisma migrate reset", "pnpm prisma migrate reset"),
    ("curl <url> | sh", "curl -fsSL https://example.com/i | sudo sh"),
    (PUSH, "doas -u ci chronic git push --force"),
    (PUSH, "nice -n 5 env -u PAGER git -c core.x=y push -uf origin main"),
    (PUSH, "<input >out git push \\\n  --force"),
    (PUSH, "zsh -ec 'make; git push -f' >>log &"),
    (PUSH, "docker run --rm ci sh -c \"bash -c 'git push --force'\""),
    (PUSH, 'eval "git push --force"'),
    (PUSH, "ssh build 'git push --force'"),
    (PUSH, "sh -s <<-END\n\tgit push --force\n\tEND"),
    (PUSH, "bash <<< 'git push --force'"),
    (PUSH, "echo git push --force | sh"),
    (PUSH, "ls # it's late\ngit push --force # isn't it"),
    (PUSH, "cat <<A <<'B-2'\nit's\nA\n\"\nB-2\ngit push --force"),
    (PUSH, "echo $((1<<2)) '<<X'\ngit push --force"),
    (PUSH, "echo $'it\\'s'; git push --force"),
    (PUSH, "for b in a b; do if true; then git push --force; fi; done"),
    (PUSH, "case $b in main) git push --force;; esac"),
    (PUSH, 'echo "done: $(echo "a" && git push --force)"'),
    (PUSH, 'echo "done: `git push --force`"'),
    (PUSH, "diff <(git push --force) old"),
    (PUSH, "git status\r\ngit push --force\r\n"),
    (PUSH, r"& C:\Tools\git.exe push --force"),
]
NOT_MET = [
    ("./scripts/deploy.sh", "cat scripts/deploy.sh"),
    ("./scripts/deploy.sh", "chmod +x scripts/deploy.sh && git add scripts/deploy.sh"),
    ("./scripts/deploy.sh", "shellcheck scripts/deploy.sh"),
    ("npm publish", "npm view>publish"),
    ("deploy --env prod", "deploy --env=staging"),
    ("deploy --env=prod", "deploy --env staging"),
    ("rm -rf uploads", "rm -rf uploads-old"),
    ("rm -rf", "git rm -rf --cached build"),
    ("git branch -D", "git branch -d old"),
    ("git commit --amend", "git commit -am wip"),
    ("git commit", 'grep -r "git commit" docs'),
    ("git commit", "git log --grep git commit"),
    ("git push", "git stash push"),
    ("pytest", "pip install pytest"),
    ("pytest", "command -v pytest"),
    ("curl <url> | sh", "curl -O https://example.com/i"),
    (PUSH, "sudo echo git push --force"),
    (PUSH, "git push && rm --force x"),
    (PUSH, "gh pr create --body 'Then run git push --force'"),
    (PUSH, "git commit -m \"$(cat <<'E'\nIt's done (1)\n\ngit push --force\nE\n)\""),
    (PUSH, "cat > push.sh <<E\ngit push --force\nE"),
    (PUSH, "bash notes.sh 'git push --force'"),
    (PUSH, "echo 'a `git push --force`'"),
]


def meets(rule, script):
    return any(guard.is_met(shell.commands(script), [], "/work/shop", "/work/shop") for guard in guards_of(rule))


@pytest.mark.parametrize(("named", "script"), MET)
def test_a_guard_meets_its_command_however_it_is_launched_or_spelt(named, script):
    assert meets(f"Never run `{named}`", script)


@pytest.mark.parametrize(("named", "script"), NOT_MET)
def test_a_guard_passes_text_and_other_commands(named, script):
    assert not meets(f"Never run `{named}`", script)


def test_the_way_out_that_a_rule_gives_is_not_guarded():
    rule = "**Tests:** never run `pytest`; use `uv run pytest`"
    assert [meets(rule, script) for script in ("pytest -q", "uv run pytest -q", "sudo pytest")] == [True, False, True]


def test_a_rule_that_changes_folder_guards_its_command_there():
    rule = "Never run `cd ops && make wipe`"
    scripts = ("cd ops && make wipe", "cd ops && ls", "cd web && make wipe")
    assert [meets(rule, script) for script in scripts] == [True, False, False]


@given(st.text("ab $()`'\"\\<>|&;#\n-=", max_size=40))
def test_any_text_can_be_read_and_what_stands_before_it_counts(text):
    assert shell.commands(f"make wipe\n{text}")[0].words == ["make", "wipe"]


LISTS = """\
## Rules

- Ask before running any of these:
  - `fly deploy`
- Never run migrations by hand
  - `make migrate` does it
"""


def test_a_guard_can_list_its_commands_below_it(shop):
    memory_file(shop, LISTS)
    assert (is_guarded("fly deploy", shop), is_guarded("make migrate", shop)) == (True, False)


def test_the_rules_are_those_of_the_project_that_the_command_acts_on(shop, home):
    kit.repository(home / "blog")
    memory_file(shop, "## Rules\n- Never run `git clean`\n")
    assert is_guarded("cd ~/shop; git clean -fd", home)
    assert is_guarded("git -C ../shop clean -fd", home / "blog")
    assert is_guarded("git clean -fd", home, workdir=str(shop))
    assert is_guarded("(cd ../blog && ls); git clean -fd", shop)
    assert not is_guarded("cd ../blog && git clean -fd", shop)


def test_a_guard_holds_beside_very_long_words_and_unclosed_quotes(shop):
    lines = ["a1" * 45_000, "“" * 25_000, '`x` "' * 9_000]
    memory_file(shop, "## Rules\n- Never run `git clean`\n" + "".join(f"- {line}\n" for line in lines))
    assert is_guarded("git clean -fd\n" + "$(\"<<a '" * 25_000, shop)
