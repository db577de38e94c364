"""Which instruction files `check` reads, and where their paths start."""

import json

import pytest

from tests import kit
from tests.kit import commit, git


@pytest.fixture
def repo(tmp_path):
    folder = kit.repository(tmp_path / "mall")
    files = {f"{package}lib/tax.py": f"# Tax for {package}\n" for package in ("", "till/", "depot/")}
    commit(folder, "Add the packages", files)
    return folder


def check(repo):
    return json.loads(kit.run("check", "--json", cwd=repo).out)


def found(repo):
    return [(one["file"], one["detail"].partition(" in ")[0]) for one in check(repo)["findings"]]


@pytest.mark.parametrize("name", ["AGENTS.md", "CLAUDE.md", "GEMINI.md", ".claude/CLAUDE.md", ".claude/rules/a/b.md"])
def test_a_packages_paths_start_from_its_own_folder(repo, name):
    commit(repo, "Instruct", {f"{package}/{name}": "- Rates are in `lib/tax.py`\n" for package in ("till", "depot")})
    git(repo, "mv", "till/lib/tax.py", "till/lib/vat.py")
    commit(repo, "Rename")
    assert found(repo) == [(f"till/{name}", "`lib/tax.py` was renamed to `lib/vat.py`")]


def test_a_package_can_name_files_outside_it(repo):
    commit(
        repo, "Instruct", {"till/AGENTS.md": "- See `../depot/lib/tax.py`\n- And `README.md`\n", "till/x/README.md": ""}
    )
    git(repo, "rm", "-q", "depot/lib/tax.py", "till/x/README.md")
    commit(repo, "Clear up")
    assert found(repo) == [("till/AGENTS.md", "`depot/lib/tax.py` was removed")]


def test_imports_are_followed_from_file_to_file_and_a_cycle_is_read_once(repo):
    files = {
        "CLAUDE.md": "See @docs/house\\ style.md. `@docs/no.md` me@docs/no.md @lib/tax.py\n\n```\n@docs/no.md\n```\n",
        "docs/house style.md": "- **@deep/rates.md#top**\n",
        "docs/deep/rates.md": "@../../CLAUDE.md\n\nRates are in `till/lib/tax.py`\n",
        "docs/no.md": "Rates are in `till/lib/tax.py`\n",
    }
    commit(repo, "Instruct", files)
    git(repo, "rm", "-q", "till/lib/tax.py")
    commit(repo, "Clear up")
    assert check(repo)["files"] == ["CLAUDE.md", "docs/house style.md", "docs/deep/rates.md"]
    assert found(repo) == [("docs/deep/rates.md", "`till/lib/tax.py` was removed")]


def test_no_import_or_link_leads_out_of_the_repository_or_into_what_git_ignores(repo, tmp_path):
    outside = tmp_path / "diary.md"
    outside.write_text("- Private\n")
    (repo / "till/AGENTS.md").symlink_to(outside)
    (repo / "up").symlink_to(tmp_path)
    (repo / "depot/CLAUDE.md").symlink_to("CLAUDE.md")
    imports = f"@../diary.md @{outside} @up/diary.md @~/diary.md @.git/config @depot/CLAUDE.md\n"
    commit(repo, "Instruct", {"AGENTS.md": imports, ".gitignore": "deps/\n", "deps/x/AGENTS.md": "- Theirs\n"})
    assert check(repo)["files"] == ["AGENTS.md"]


def test_an_unreadable_nested_file_is_named_and_the_others_are_checked(repo):
    long_plan = "## Status\n- Fine\n\n## Decisions\n" + "".join(f"- Fact {number}\n" for number in range(100))
    commit(repo, "Instruct", {"till/AGENTS.md": "\0", "depot/AGENTS.md": long_plan})
    checked = check(repo)
    assert (checked["files"], checked["findings"]) == (["depot/AGENTS.md"], [])
    assert "till/AGENTS.md holds NUL bytes" in checked["notes"][0]
