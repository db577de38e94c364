"""The repository as a Claude Code plugin."""

import shutil
import subprocess
from pathlib import Path

from tests import kit

REPOSITORY = Path(__file__).parents[2]


def test_the_plugin_validates_and_installs_and_doctor_sees_it(clients, home, shop):
    clients.need("claude")
    clone = home / "clone"
    for folder in (".claude-plugin", "hooks"):
        shutil.copytree(REPOSITORY / folder, clone / folder)
    shutil.copy(REPOSITORY / "SKILL.md", clone)
    for arguments in (
        ["validate", "--strict", clone],
        ["marketplace", "add", clone],
        ["install", "session-close@session-close"],
    ):
        subprocess.run([clients.programs / "claude", "plugin", *arguments], input=b"", check=True, timeout=120)
    assert "plugin on" in kit.run("doctor", cwd=shop).out
