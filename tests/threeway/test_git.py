"""`merge-file`, by itself and as the merge driver of a real git."""

import shlex
import subprocess

import pytest

from tests.kit import COMMAND, commit, git, run

BASE = "# Shop\n\n## Backlog\n\n- [ ] Export orders\n\n## Decisions\n\n- Carts live in Redis\n"


def branches(shop, ours, theirs):
    git(shop, "config", "merge.session-close.driver", shlex.join(COMMAND) + " merge-file %O %A %B")
    commit(shop, "Share", {"memory.md": BASE, ".gitattributes": "memory.md merge=session-close\n"})
    git(shop, "switch", "-qc", "other")
    commit(shop, "Theirs", {"memory.md": theirs})
    git(shop, "switch", "-q", "-")
    commit(shop, "Ours", {"memory.md": ours})


@pytest.mark.parametrize("command", [["merge", "--no-edit"], ["rebase"], ["cherry-pick"]])
def test_git_combines_two_closes(shop, command):
    branches(shop, BASE + "- Logs are JSON\n", BASE.replace("[ ]", "[x]") + "- Mail goes through SES\n")
    git(shop, *command, "other")
    lines = (shop / "memory.md").read_text().splitlines()
    assert lines[:-2] == BASE.replace("[ ]", "[x]").splitlines()
    assert sorted(lines[-2:]) == ["- Logs are JSON", "- Mail goes through SES"]


@pytest.mark.parametrize("command", ["merge", "rebase", "cherry-pick"])
def test_git_stops_at_two_edits_of_one_item(shop, command):
    branches(shop, BASE.replace("Redis", "Valkey") + "- A\n", BASE.replace("Redis", "Postgres"))
    with pytest.raises(subprocess.CalledProcessError):
        git(shop, command, "other")
    assert git(shop, "status", "--short") == "UU memory.md"
    text = (shop / "memory.md").read_text()
    assert text.count("<" * 7) == 1
    assert text.endswith(">" * 7 + " theirs\n- A\n")


def test_a_binary_or_missing_file_is_named_and_ours_stays(tmp_path):
    paths = [tmp_path / name for name in ("base", "ours", "theirs")]
    for path in paths:
        path.write_bytes(b"ab\0" + path.name.encode())
    assert "binary" in run("merge-file", *paths).err
    paths[2].unlink()
    done = run("merge-file", *paths)
    assert (done.code, "no file" in done.err) == (1, True)
    assert paths[1].read_bytes() == b"ab\0ours"
