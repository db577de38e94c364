"""Regenerate docs/review.svg from the demo session: `python docs/screenshot.py [FILE]`."""

import asyncio
import os
import re
import sys
import tempfile
from pathlib import Path

from rich.terminal_theme import TerminalTheme

from session_close.api.workspace import Workspace
from session_close.cli.demo import lay_out
from session_close.context import Context, open_store
from session_close.review.approval import Review
from session_close.review.tui.app import ReviewApp

SIZE = (96, 34)
# The review takes the terminal's colours, so the picture has to bring some.
PALETTE = TerminalTheme(
    (30, 33, 39),
    (220, 223, 228),
    [
        (30, 33, 39),
        (235, 120, 125),
        (150, 200, 125),
        (230, 195, 120),
        (110, 175, 240),
        (200, 130, 220),
        (95, 190, 200),
        (220, 223, 228),
    ],
    [(92, 99, 112)] * 8,
)


async def capture(folder: Path) -> str:
    os.environ.update(SESSION_CLOSE_HOME=str(folder / "store"), CLAUDE_CONFIG_DIR=str(folder / "claude"))
    os.environ.pop("NO_COLOR", None)
    sample = lay_out(folder)
    workspace = Workspace(cwd=sample.project)
    proposal = workspace.propose(transcript=sample.transcript, events=sample.events)
    app = ReviewApp(proposal, Review(Context(open_store(), sample.project)))
    app.ansi_color, app.ansi_theme_dark = False, PALETTE
    async with app.run_test(size=SIZE) as pilot:
        await pilot.pause(0.5)
        return app.export_screenshot(simplify=True)


def self_contained(svg: str) -> str:
    """Without Rich's web font and link, so that showing the picture fetches nothing."""
    svg = re.sub(r"\s*(?:@font-face \{.*?\}|<!--.*?-->)", "", svg, flags=re.DOTALL)
    svg = svg.replace("<svg ", '<svg xml:space="preserve" ', 1)  # or some viewers trim each run's leading spaces
    return svg.replace("Fira Code", "Menlo, Consolas, DejaVu Sans Mono")


if __name__ == "__main__":
    target = Path(sys.argv[1]) if sys.argv[1:] else Path(__file__).with_name("review.svg")
    with tempfile.TemporaryDirectory() as scratch:
        target.write_text(self_contained(asyncio.run(capture(Path(scratch).resolve()))), encoding="utf-8")
