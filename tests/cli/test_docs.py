"""The manual agrees with the command line, and with itself."""

import re
import runpy
from pathlib import Path

import click
import pytest

from session_close.cli.app import cli
from session_close.cli.table import COMMANDS

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "SKILL.md", *sorted(ROOT.glob("docs/*.md"))]


def test_the_command_reference_is_what_help_says():
    made = runpy.run_path(str(ROOT / "docs/reference.py"))
    assert made["TARGET"].read_text("utf-8") == made["reference"](), "run: python docs/reference.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / file if file else page
        assert target.exists(), file
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings], file


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_option_in_an_example_exists(page):
    for name, rest in re.findall(r"(?m)(?:^|`|\$ )session-close ([a-z-]+)([^`#\n]*)", page.read_text("utf-8")):
        command = cli.get_command(click.Context(cli), name if name in COMMANDS else "close")
        given = [word for word in rest.partition(" -- ")[0].split() if word.startswith("--")]
        assert set(given) <= {option for parameter in command.params for option in parameter.opts} | {"--help"}, name
