"""A backend over real files, a sample proposal, and a user who presses keys and reads the screen."""

import asyncio
from contextlib import asynccontextmanager
from functools import wraps
from pathlib import Path

from msgspec.structs import replace
from textual import events

from session_close.base.config import Config
from session_close.base.errors import ConflictError
from session_close.close.index import index_line
from session_close.markdown import sections
from session_close.markdown.document import Document
from session_close.model.event import Handoff
from session_close.model.project import Project
from session_close.model.proposal import (
    Change,
    ClosedSession,
    Dropped,
    Evidence,
    Excerpt,
    KeptLine,
    Proposal,
    Receipt,
    Source,
)
from session_close.review import preview
from session_close.review.tui.app import PREVIEW_DELAY, ReviewApp

AT = 1_776_088_920.0  # Apr 13, 2026, 14:02 UTC
PLACE = "memory:project_shop.md"
SOURCE = Source("s1", "claude-code", AT)
SMALL, LARGE = (80, 24), (140, 40)
MEMORY = """\
# shop

## Stack
- Postgres 15 on Neon

## Status (Mar 2, 2026)
- Current branch: main
- Deployed: staging
- Checkout is behind a flag

## Backlog
- [ ] Add OAuth support
- [ ] Import the old catalogue
  - [ ] Map the categories

## Decisions
- Prices are stored in cents
"""


class FileBackend:
    def __init__(self, home):
        self.file = home / "memory" / "project_shop.md"
        self.file.parent.mkdir(exist_ok=True)
        self.file.write_text(MEMORY, encoding="utf-8")
        self.home = home
        self.project = Project(
            "shop-1", "shop", str(home / "shop"), str(self.file), str(self.file.parent), host_dir=str(home)
        )
        self.saved, self.written, self.previews = [], [], 0

    @property
    def text(self):
        return self.file.read_text(encoding="utf-8")

    def edit_by_hand(self, old, new):
        assert old in self.text
        self.file.write_text(self.text.replace(old, new), encoding="utf-8")

    def preview(self, proposal):
        self.previews += 1
        files = {
            path: Path(path).read_bytes() if Path(path).exists() else None for path in preview.needed_files(proposal)
        }
        return preview.preview(files, proposal, Config())

    def sections(self, proposal, n):
        return [(s.name, sections.strategy(s.role)) for s in self._document().sections if s.role]

    def save(self, proposal):
        self.saved.append(proposal)

    def write(self, proposal, shown):
        if self.preview(proposal).edits != shown.edits:
            raise ConflictError("The files changed.")
        for edit in shown.edits:
            Path(edit.path).unlink() if edit.after is None else Path(edit.path).write_bytes(edit.after)
        self.written.append(proposal)
        return Receipt("w1", tuple(edit.path for edit in shown.edits), len(proposal.selected))

    def _document(self):
        return Document(str(self.file), self.file.read_bytes(), {}, PLACE)

    def change(self, op, section, before=None, after=None, **fields):
        target = next((item.id for item in self._document().items if item.text == before), "")
        place = {"project": self.project.key, "file": PLACE, "section": section, "target": target}
        strategy = sections.strategy(sections.role_of(section, {}))
        return Change(**place | {"strategy": strategy, "op": op, "before": before, "after": after} | fields)

    def proposal(self, *changes, kept=(), handoff=None, **fields):
        numbered = tuple(replace(change, n=n, source=SOURCE) for n, change in enumerate(changes, 1))
        kept_lines = tuple(KeptLine(self.project.key, PLACE, text) for text in kept)
        closed = ClosedSession(source=SOURCE, kept=kept_lines, handoff=handoff or Handoff())
        head = {"id": "p1", "created": AT, "sessions": (closed,), "origin": "model", "extractor": "api"}
        head["index_lines"] = (index_line(self.project, self._document()),)
        return Proposal(**head | {"projects": (self.project,), "changes": numbered} | fields)

    def sample(self, **fields):
        context = (
            Excerpt("assistant", "The release job has finished."),
            Excerpt("user", "Good, v2.3 is live in prod now.", quoted=True),
            Excerpt("assistant", "Then I will close the milestone."),
        )
        live = Evidence("v2.3 is live in prod", "user", AT - 1260, "t2", context)
        flaky = self.change(
            "add", "Gotchas", None, "The cart test is flaky", type="DISCOVERY", failed_gates=("durable",),
            evidence=Evidence("the cart test failed once", "assistant", AT),
        )  # fmt: skip
        return self.proposal(
            self.change(
                "revise", "Status", "Deployed: staging", "Deployed: production (v2.3)", type="STATUS_CHANGE",
                evidence=live, passed_gates=("durable", "specific", "retrievable"),
            ),
            self.change(
                "complete", "Backlog", "Add OAuth support", type="IMPLEMENTATION",
                evidence=Evidence("OAuth login works", "assistant", AT - 600),
            ),
            self.change(
                "add", "Backlog", None, "Rotate signing keys quarterly", type="STATUS_CHANGE",
                evidence=Evidence("rotate the keys every quarter"),
            ),
            self.change(
                "revise", "Stack", "Postgres 15 on Neon", "Postgres 16 on Neon", type="DISCOVERY", selected=False,
                warnings=("the quote is only in tool output",),
                evidence=Evidence("PostgreSQL 16.2", "tool", AT - 300),
            ),
            **{
                "dropped": (Dropped(flaky.after, "not durable", flaky), Dropped("Prices use cents", "already known")),
                "kept": ("Current branch: main", "Checkout is behind a flag"),
            } | fields,
        )  # fmt: skip


class User:
    def __init__(self, pilot):
        self.pilot, self.app = pilot, pilot.app

    async def press(self, *keys):
        await self.pilot.press(*keys)

    async def burst(self, *keys):
        """All keys are queued before the first is handled, as when a terminal sends them in one read."""
        for key in keys:
            self.app.post_message(events.Key("space" if key == " " else key, key if len(key) == 1 else None))
        handled = asyncio.Event()
        self.app.call_later(handled.set)
        await handled.wait()
        await self.pilot.pause()

    async def rest(self):
        """Long enough for the preview to catch up."""
        await self.pilot.pause(PREVIEW_DELAY * 1.5)
        await self.pilot.pause()

    async def click(self, text):
        y, line = next((y, line) for y, line in enumerate(self.lines) if text in line)
        await self.pilot.click(offset=(line.index(text), y))
        await self.pilot.pause()

    @property
    def strips(self):
        return self.app.screen._compositor.render_strips()

    @property
    def lines(self):
        return [strip.text.rstrip() for strip in self.strips]

    @property
    def screen(self):
        return "\n".join(self.lines)

    def row(self, text):
        return next(line for line in self.lines if text in line)

    def below(self, text):
        return self.lines[self.lines.index(self.row(text)) + 1]

    def styled(self, attribute):
        """The pieces of text that are, say, underlined."""
        return [s.text for strip in self.strips for s in strip.simplify() if s.style and getattr(s.style, attribute)]

    @property
    def cursor(self):
        return next(text for text in self.styled("reverse") if text.strip())

    @property
    def ticked(self):
        return [change.n for change in self.app.state.proposal.selected]


@asynccontextmanager
async def reviewing(proposal, backend, size=SMALL):
    async with ReviewApp(proposal, backend).run_test(size=size) as pilot:
        await pilot.pause()
        yield User(pilot)


@asynccontextmanager
async def reviewing_sample(backend, size=SMALL):
    """The sample, with the cursor moved past the unticked change to the first ticked one."""
    async with reviewing(backend.sample(), backend, size) as user:
        await user.press("j")
        yield user


def synchronous(test):
    @wraps(test)
    def run(*args, **kwargs):
        asyncio.run(test(*args, **kwargs))

    return run
