"""`doctor` and Claude Code's cloud memory."""

import pytest

from tests import kit


@pytest.mark.parametrize("levels_up", [0, 1, 2, 3])
def test_doctor_says_where_the_memory_was_set_aside(shop, levels_up):
    memory = kit.memory_file(shop, "## Gotchas\n- Amounts are in cents\n")
    backups = memory.parents[levels_up] / ".cloud-memory-backups"
    (backups / "first").mkdir(parents=True)
    (backups / "first/project_other.md").write_text("Another project's", "utf-8")
    assert "cloud memory" not in kit.run("doctor", cwd=shop).out

    memory.rename(backups / "first" / memory.name)
    assert f"cloud memory has set this project's memory aside in {backups}" in kit.run("doctor", cwd=shop).out
