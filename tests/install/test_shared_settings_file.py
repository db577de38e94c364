"""Gemini CLI keeps its hooks and its MCP servers in one file, so `uninstall` goes through that file twice."""

import pytest

from tests import kit


@pytest.mark.parametrize("options", [[], ["--mcp"]])
@pytest.mark.parametrize("original", [None, "", "\n", "{ }\n"])
def test_uninstall_leaves_the_file_as_it_was(home, options, original):
    settings = home / ".gemini" / "settings.json"
    if original is not None:
        settings.parent.mkdir()
        settings.write_text(original)

    kit.run("install", "--agent", "gemini-cli", "--yes", *options)
    assert "hook start" in settings.read_text()
    kit.run("uninstall", "--yes")

    if original is None:
        assert not settings.parent.exists()
    else:
        assert settings.read_text() == original
