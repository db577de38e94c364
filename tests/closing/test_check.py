import json
import shutil
import time

import pytest

from tests import kit
from tests.kit import DAY, commit, git

CODE = "def load_cart(user):\n    return fetch(user)\n\n\ndef save_cart(user):\n    return load_cart(user)\n"


@pytest.fixture
def repo(tmp_path):
    folder = kit.repository(tmp_path / "store")
    files = {"src/cart.py": CODE, "src/pay/card.py": "FEE = 3\n", "src/pay/bank.py": "IBAN_LENGTH = 22\n"}
    commit(folder, "Add the cart", files, at=time.time() - 9 * DAY)
    return folder


def findings(repo, *files):
    result = kit.run("check", *files, "--json", cwd=repo)
    found = json.loads(result.out)["findings"]
    assert result.code == (1 if found else 0)
    return found


def details(repo, *files):
    return [finding["detail"].partition(" in ")[0] for finding in findings(repo, *files)]


def test_a_removed_file_is_found_with_its_commit(repo):
    commit(repo, "Instruct", {"CLAUDE.md": "# Notes\n\n- Carts live in\n  `src/cart.py`\n- See src/never.py\n"})
    assert findings(repo) == []
    (repo / "src/cart.py").unlink()
    removal = commit(repo, "Drop the cart")
    commit(repo, "Go on", {"other.py": "x = 1\n"})
    detail = f"`src/cart.py` was removed in {removal[:8]} (Drop the cart)"
    text = "Carts live in `src/cart.py`"
    assert findings(repo) == [{"file": "CLAUDE.md", "line": 4, "kind": "gone", "text": text, "detail": detail}]
    assert f"CLAUDE.md:4: gone: {detail}" in kit.run("check", cwd=repo).out


def test_renames_of_a_file_and_a_folder_are_followed_and_an_identifier_is_only_removed(repo):
    commit(repo, "Document", {"docs/any.md": "| `cart.py` | carts |\n\n- `pay/` has fees\n- Call `load_cart()`\n"})
    git(repo, "mv", "src/cart.py", "src/trolley.py")
    git(repo, "mv", "src/pay", "src/billing")
    commit(repo, "Rename")
    git(repo, "mv", "src/trolley.py", "src/basket.py")
    commit(repo, "Rename again")
    commit(repo, "Reword", {"src/basket.py": CODE.replace("load_cart", "read_cart"), "CHANGELOG.md": "load_cart\n"})
    assert details(repo, "docs/any.md") == [
        "`cart.py` was renamed to `basket.py`",
        "`pay` was renamed to `billing`",
        "`load_cart` was removed",
    ]


@pytest.mark.parametrize(
    "line",
    [
        "We removed `src/cart.py`, so do not look for it",
        "[x] Fix `load_cart`",
        "Your own copy is ~/src/cart.py",
        "`save_cart` only went to another file",
        "`.env` has the settings",
        "`pending` means unpaid",
    ],
)
def test_what_is_still_true_is_no_finding(repo, line):
    commit(repo, "Instruct", {"AGENTS.md": f"- {line}\n", ".env": "A=1\n", "old.py": "# pending work\n"})
    for name in ("src/cart.py", ".env", "old.py"):
        (repo / name).unlink()
    commit(repo, "Clear up", {".gitignore": ".env\n", "src/new.py": "def save_cart(): ...\n"})
    assert findings(repo) == []


@pytest.mark.parametrize(
    ("file", "code"),
    [
        ("src/io.py", "from shutil import copy_tree\n\ncopy_tree(old, new)\n"),
        ("web/io.ts", "await disk.copy_tree({\n  from: old,\n});\n"),
        ("web/io.ts", "import {\n  type copy_tree,\n} from 'disk';\n"),
        ("web/io.js", "const copy_tree = require('disk');\ncopy_tree(old, {\n});\nawait copy_tree({\n});\n"),
        ("tool.toml", "[tool.backup]\ncopy_tree = true\n"),
        ("vendor/disk.py", "def copy_tree(old, new): ...\n"),
    ],
)
def test_a_name_that_the_repository_only_borrowed_is_not_gone(repo, file, code):
    commit(repo, "Instruct", {"AGENTS.md": "- Back up with `copy_tree`, after `save_cart`\n", file: code})
    git(repo, "rm", "-q", file, "src/cart.py")
    commit(repo, "Clear up", {".gitignore": "vendor/\n"})
    assert details(repo) == ["`save_cart` was removed"]


def test_an_example_has_its_own_names_and_a_call_has_the_repositorys(repo):
    example = "Shape it like `load_cart`:\n\n```py\ndef load_cart(user):\n    return save_cart(user)\n```\n"
    commit(repo, "Instruct", {"AGENTS.md": f"{example}\n```py\ncart = save_cart(user)\n```\n"})
    git(repo, "rm", "-q", "src/cart.py")
    assert [(finding["line"], finding["text"]) for finding in findings(repo)] == [(9, "cart = save_cart(user)")]


@pytest.mark.parametrize("name", ["var/cache.bin", "cache.bin", "logs/"])
def test_an_ignored_path_does_not_go_with_a_stray_copy(repo, name):
    strays = {"docs/var/cache.bin": "oops\n", "docs/logs/1.log": "oops\n"}
    ignored = {".gitignore": "/var/*.bin\r\n\r\n/logs/\r\n", "var/cache.bin": "live\n", "var/keep": ""}
    commit(repo, "Instruct", {"AGENTS.md": f"- `src/cart.py` writes `{name}`\n"} | strays | ignored)
    git(repo, "rm", "-rq", "docs", "src/cart.py")
    commit(repo, "Clear up")
    assert details(repo) == ["`src/cart.py` was removed"]


def test_what_a_sparse_checkout_leaves_out_is_not_gone(repo):
    commit(repo, "Instruct", {"AGENTS.md": "- `load_cart` is in `src/cart.py`\n"})
    git(repo, "sparse-checkout", "set", "docs")
    assert findings(repo) == []


def test_a_line_written_after_the_removal_is_no_finding(repo):
    (repo / "src/cart.py").unlink()
    commit(repo, "Drop the cart")
    commit(repo, "Instruct", {"AGENTS.md": "- Do not create `src/cart.py` or `load_cart`\n"})
    assert findings(repo) == []


def test_a_removal_that_is_only_staged_is_found(repo):
    commit(repo, "Instruct", {"AGENTS.md": "- Fees are in src/pay/card.py, and `IBAN_LENGTH` is fixed\n"})
    git(repo, "rm", "-rq", "src/pay")
    assert [finding["detail"] for finding in findings(repo)] == [
        "`src/pay/card.py` was removed by a change that is not committed",
        "`IBAN_LENGTH` was removed by a change that is not committed",
    ]


def test_the_journal_dates_a_private_line_and_nothing_is_written(repo, tmp_path):
    kit.memory_file(repo, "## Gotchas\n- By hand: src/pay/card.py rounds\n")
    kit.close(kit.Chat(repo, "Carts are kept by src/cart.py"), kit.event("Carts are kept by src/cart.py"))
    shutil.rmtree(repo / "src")
    commit(repo, "Start over")
    before = kit.snapshot(tmp_path)
    assert details(repo) == ["`src/cart.py` was removed"]
    assert "knows their age: 1 line" in kit.run("check", cwd=repo).err
    assert kit.snapshot(tmp_path) == before


def test_work_that_was_not_yet_committed_at_the_close_counts_as_there(repo):
    said = "src/tax.py rounds up, unlike src/cart.py"
    kit.close(kit.Chat(repo, said).write(repo / "src/tax.py"), kit.event(said))
    commit(repo, "Add tax")
    shutil.rmtree(repo / "src")
    commit(repo, "Start over")
    assert sorted(details(repo)) == ["`src/cart.py` was removed", "`src/tax.py` was removed"]


def test_a_line_from_no_session_is_dated_by_its_commit_and_not_by_the_clock(repo):
    assert kit.run("remember", "--yes", "Keep src/cart.py small", cwd=repo).code == 0
    (repo / "src/cart.py").unlink()
    commit(repo, "Drop the cart", at=time.time() - DAY)
    assert details(repo) == ["`src/cart.py` was removed"]


def test_a_file_of_another_branch_is_not_gone(repo):
    git(repo, "checkout", "-qb", "coupons")
    commit(repo, "Add coupons", {"src/coupon.py": "def apply_coupon(): ...\n"})
    said = "`apply_coupon` in src/coupon.py rounds down"
    kit.close(kit.Chat(repo, said, branch="coupons"), kit.event(said))
    git(repo, "checkout", "-q", "main")
    commit(repo, "Go on", {"other.py": "x = 1\n"})
    assert findings(repo) == []


def test_a_shallow_clone_says_what_it_cannot_tell(repo, tmp_path):
    commit(repo, "Instruct", {"AGENTS.md": "- Carts live in src/cart.py\n"})
    commit(repo, "Go on")
    (repo / "src/cart.py").unlink()
    commit(repo, "Drop the cart")
    for depth, expected in ((1, []), (2, ["`src/cart.py` was removed"])):
        git(tmp_path, "clone", "-q", f"--depth={depth}", repo.as_uri(), f"depth{depth}")
        assert details(tmp_path / f"depth{depth}") == expected
        assert "shallow" in kit.run("check", cwd=tmp_path / f"depth{depth}").err


@pytest.mark.parametrize("left_out", ["blob:none", "tree:0"])
def test_a_partial_clone_says_that_it_is_blind_and_fetches_nothing(repo, tmp_path, left_out):
    commit(repo, "Instruct", {"AGENTS.md": "- Call `load_cart`\n"})
    commit(repo, "Drop the cart", {"src/cart.py": "", "AGENTS.md": "- Call `load_cart`\n- Be brief\n"})
    assert "partial clone" not in kit.run("check", cwd=repo).err
    git(repo, "config", "uploadpack.allowFilter", "true")
    git(tmp_path, "clone", "-q", f"--filter={left_out}", repo.as_uri(), "partial")
    before = kit.snapshot(tmp_path / "partial")
    checked = kit.run("check", "--json", cwd=tmp_path / "partial").json
    assert checked["findings"] == []
    assert "partial clone" in checked["notes"][0]
    assert kit.snapshot(tmp_path / "partial") == before


def test_conflicts_are_found_anywhere_and_only_memory_has_a_budget(tmp_path):
    lines = "".join(f"- Fact {number}\n" for number in range(100))
    (tmp_path / "guide.md").write_text(f"{lines}<<<<<<< HEAD\n- a\n=======\n- b\n>>>>>>> other\n")
    (tmp_path / "notes.md").write_text(f"## Status\n- Fine\n\n## Decisions\n{lines}")
    found = findings(tmp_path, "guide.md", "notes.md")
    assert [(one["file"], one["line"], one["kind"]) for one in found] == [
        ("guide.md", 101, "conflict"),
        ("notes.md", 1, "budget"),
    ]


def test_a_missing_file_is_an_error(repo):
    result = kit.run("check", "nowhere.md", cwd=repo)
    assert result.code == 1
    assert "There is no file" in result.err
