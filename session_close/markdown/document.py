"""A memory file as lines, sections and items. Positions come from markdown-it, and nothing is ever re-rendered."""

import io
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from functools import cached_property
from pathlib import Path, PurePath

from msgspec import Struct

from session_close.base import fs, words
from session_close.base.errors import SessionCloseError
from session_close.base.text import digest
from session_close.markdown import bullet, dates, outline, sections, spans
from session_close.markdown.blocks import Block, Heading, Line, is_blank, scan
from session_close.markdown.languages import Language
from session_close.markdown.outline import Section
from session_close.markdown.sections import Headings
from session_close.redact import redact

SIZE_LIMIT = 4 * fs.MB
MOST_LINES = 50_000
LONGEST_LINE = 100_000
_LONGEST_PLACEHOLDER = 40
_MOST_WORDS_IN_A_LABEL = 3
_FRONTMATTER_KEY = r"[\w\"'][\w \"'-]*:"
# All that is left of "None yet", "No known issues" or "_Nothing here so far_" without stop words and the heading's.
_NOTHING = r"(?:currently )?(?:none|nothing|no|n|tbd|empty)(?: (?:yet|currently|far|open|known))*"


class Item(Struct, frozen=True):
    id: str
    section: Section
    line: Line

    def __hash__(self) -> int:
        return hash(self.id)

    @property
    def text(self) -> str:
        return self.line.text

    @property
    def done(self) -> bool:
        return self.line.done

    @property
    def content(self) -> tuple[str, bool]:
        """What it says and whether it is ticked, in whatever form."""
        return bullet.key(self.text), self.done

    @property
    def is_finished(self) -> bool:
        """Whether it is done with. On a rule or a decision, a check mark only approves: "✅ Use pnpm"."""
        if self.section.role not in ("rules", "decisions"):
            return self.done
        is_ticked = self.line.box.lower().startswith("[x")
        without_check_marks = self.text.strip(f"{bullet.DONE_MARKS}\ufe0f ")
        return is_ticked or bullet.shows_done(without_check_marks)

    @property
    def is_outdated_placeholder(self) -> bool:
        """Whether it only says that its section is empty, which is no longer so."""
        return self.is_placeholder and sum(len(block.lines) for block in self.section.blocks) > 1

    @property
    def is_placeholder(self) -> bool:
        if self.line.depth or self.line.stop > self.line.end or len(self.text) > _LONGEST_PLACEHOLDER:
            return False
        heading = words.terms(self.section.name)
        said = [word for word in words.split(self.text) if word not in words.STOP_WORDS]
        return bool(re.fullmatch(_NOTHING, " ".join(word for word in said if words.stem(word) not in heading)))


class Document:
    """A parsed memory file. `data` is None for a file that does not exist yet.

    `place` is the file's portable name, from which its items get their ids. A file of no project goes by its path.

    `conflicts` holds the lines of each unresolved merge conflict, counted from 0. Nothing in one is an item.
    `generated` holds those of each block that another tool writes. Its items are read, and never edited.
    """

    def __init__(self, path: str, data: bytes | None, headings: Headings, place: str = "") -> None:
        self.path = path
        self.place = place or path
        self.data = data
        self.headings = headings
        self.lines = _split_lines(data or b"", path)
        self.body = _body_start(self.lines)
        scanned = scan(tuple(self.lines), self.body, path)
        self.end = scanned.end
        self.conflicts = scanned.conflicts
        self.generated = scanned.generated
        self.sections = outline.group(scanned.parts, headings, self.generated)
        self._equal: Counter[tuple[str, str]] = Counter()  # items, by the keys of their section and their text
        self.items = self._items()
        self._sections_by_name: dict[str, Section | None] = {}

    @property
    def name(self) -> str:
        return PurePath(self.path).name

    @cached_property
    def by_id(self) -> dict[str, Item]:
        return {item.id: item for item in self.items}

    @cached_property
    def blocks(self) -> list[Block]:
        found = []
        for section in self.sections:
            found += section.blocks
        return found

    @cached_property
    def link_labels(self) -> set[str]:
        """The "[name]" of each link definition and footnote, in lower case."""
        return set(re.findall(r"(?m)^ {0,3}(\[[^\[\]\n]+\]):", "\n".join(self.lines).lower()))

    @cached_property
    def titles(self) -> list[Heading]:
        """The heading of each section that has one."""
        return [section.heading for section in self.sections if section.heading]

    @cached_property
    def language(self) -> Language:
        """The language of the headings, labels and dates that we write here."""
        own = [section for section in self.sections if not spans.holds(self.generated, section.start)]
        role_headings = [section.name for section in own if section.own_role]
        texts = [section.name for section in own if section.level > 1]
        texts += [item.text for item in self.items if not self.is_generated(item)]
        return sections.language_of(role_headings, texts)

    @property
    def status_date(self) -> float:
        status = self.section("status")
        if status and status.heading:
            return dates.date_of(status.heading.title)
        return 0.0

    def new_title(self, role: str) -> str:
        """Return the name that a new section with this role gets."""
        return sections.new_title(role, self.headings, self.language)

    def dated(self, title: str, at: float) -> str:
        """Give a heading the date of `at`, in this file's form."""
        titles = [heading.title for heading in self.titles]
        return dates.dated(title, at, self.language, titles, "".join(self.lines[self.body :]))

    def is_over(self, item: Item) -> bool:
        """Whether an item no longer holds, so that its text can be new again. It ends with the item that it is in."""
        return item.id in self._over

    @cached_property
    def _over(self) -> set[str]:
        over: set[str] = set()
        for item in self.items:
            # In these sections a check mark says that the line is true.
            states_facts = item.section.role in ("features", "status", "stack")
            if item.is_finished and (not states_facts or "~~" in item.text):
                over.update(member.id for member in (item, *self.nested(item)))
        return over

    def is_generated(self, item: Item) -> bool:
        return spans.holds(self.generated, item.line.start)

    def conflict_warnings(self) -> list[str]:
        """Say where the file has unresolved merge conflicts, if it has any."""
        if not self.conflicts:
            return []
        places = ", ".join(f"{span.start + 1}-{span.stop}" for span in self.conflicts)
        return [
            f"{self.path} has an unresolved merge conflict at lines {places}. "
            "Those lines are neither read nor edited until you settle it, by hand or with `session-close resolve`."
        ]

    def encode(self, text: str) -> bytes:
        """Encode a text as this file is encoded."""
        return fs.encoded_like(self.data or b"", text)

    def text_at(self, number: int) -> str:
        """Return a line without its line end."""
        return self.lines[number].rstrip("\r\n")

    def is_blank(self, number: int) -> bool:
        """Whether a line is empty or outside the file."""
        if 0 <= number < len(self.lines):
            return is_blank(self.lines[number])
        return True

    def next_text(self, start: int) -> int:
        """Return the number of the first line from `start` on that is not blank, or else the file's length."""
        for number in range(start, len(self.lines)):
            if not self.is_blank(number):
                return number
        return len(self.lines)

    def field(self, name: str) -> str:
        """Return a frontmatter value at any depth. It is read by line, because real frontmatter is often not YAML."""
        for line in self.lines[: self.body]:
            label, colon, value = line.partition(":")
            if colon and label.strip().lower() == name:
                return redact(value).strip().strip("\"'")
        return ""

    def section(self, name: str) -> Section | None:
        """Find the section that a role or a heading's name stands for, among those that take new lines."""
        if name not in self._sections_by_name:
            found = self._find_section(name)
            self._sections_by_name[name] = found and _latest(self.namesakes(found))
        return self._sections_by_name[name]

    def namesakes(self, section: Section) -> list[Section]:
        """List the open sections with this one's heading, itself included. A log repeats them for each entry."""
        wanted = (section.name, section.level, section.role)
        return [one for one in self.sections if (one.name, one.level, one.role) == wanted and not one.closed]

    def items_in(self, role: str) -> list[Item]:
        return [item for item in self.items if item.section.role == role]

    def nested(self, item: Item) -> list[Item]:
        """Return the items below an item, at any depth."""
        return self.items_between(item.line.start + 1, item.line.stop)

    def lead_in(self, block: Block) -> str:
        """Return the bold label or the sentence with a colon that stands right above a list."""
        position = bisect_left(self.blocks, block.start, key=lambda one: one.start)
        above = self.blocks[position - 1] if position and block.kind == "list" else None
        if above is None or self.next_text(above.end) != block.start:
            return ""
        if above.kind == "label":
            return redact(self.text_at(above.start).strip(" *_:"))
        return next((line.text for line in above.lines if above.kind == "prose" and re.search(r":\**$", line.text)), "")

    def label_of(self, block: Block) -> str:
        """Return a short lead-in such as "Never", without which a list's lines would mean something else."""
        lead_in = self.lead_in(block)
        is_sentence = lead_in.endswith((":", "*")) and len(lead_in.split()) > _MOST_WORDS_IN_A_LABEL
        return "" if is_sentence else lead_in.strip("*_:")

    def is_label(self, item: Item) -> bool:
        """Whether an item is only the label of a list, whose lines carry it. One with code in it can be a guard."""
        if item.line.marker or "`" in item.text or not item.text.rstrip("*").endswith(":"):
            return False
        return any(self.label_of(block) and self.lead_in(block) == item.text for block in item.section.blocks)

    def holds_steps(self, block: Block, role: str) -> bool:
        """Whether a list is the steps of a task. Rules and decisions may be numbered for no reason."""
        is_numbered = any(line.is_numbered for line in block.top_lines)
        return is_numbered and (not role or (role == "gotchas" and bool(self.lead_in(block))))

    def block_of(self, item: Item) -> Block:
        return self.blocks[bisect_right(self.blocks, item.line.start, key=lambda one: one.start) - 1]

    def twins(self, item: Item) -> int:
        """Count the other items that only their order tells from this one."""
        return self._equal[sections.name_key(item.section.name), bullet.wording(item.text)] - 1

    def items_between(self, start: int, stop: int) -> list[Item]:
        """Return the items that begin in a range of lines."""
        first = bisect_left(self.items, start, key=_first_line)
        last = bisect_left(self.items, stop, key=_first_line)
        return self.items[first:last]

    def untouchable(self) -> list[str]:
        """Return what no edit may touch: code blocks, tables, HTML, conflicts and generated blocks."""
        verbatim = [range(block.start, block.end) for block in self.blocks if block.kind == "verbatim"]
        found = (*verbatim, *self.conflicts, *self.generated)
        return ["".join(self.lines[span.start : span.stop]).rstrip() for span in found]

    def _find_section(self, name: str) -> Section | None:
        key = sections.name_key(name)
        role = sections.role_of(name, self.headings)
        open_sections = [section for section in self.sections if not section.closed]
        named = [section for section in open_sections if sections.name_key(section.name) == key]
        if not role:
            # "C#" is not "C++" if both exist.
            return min(named, key=lambda section: section.name != name, default=None)
        candidates = [section for section in named if section.role == role]
        if not candidates:
            candidates = [section for section in open_sections if section.own_role == role]

        def rank(section: Section) -> tuple[int, bool, bool]:
            # The project's own Backlog is not the one under a ticket, and "Gotchas" fits better than "Troubleshooting".
            return section.level, section.name != name, not sections.is_plain(section.name, self.headings)

        return min(candidates, key=rank, default=None)

    def _items(self) -> list[Item]:
        """Make the items. Ids come from the content, so a stale id finds nothing rather than the wrong line."""
        items = []
        for section in self.sections:
            section_key = sections.name_key(section.name)
            for block in section.blocks:
                for line in block.lines:
                    identity = (section_key, bullet.wording(line.text))
                    self._equal[identity] += 1
                    own_id = item_id(self.place, section.name, line.text, self._equal[identity])
                    items.append(Item(own_id, section, line))
        return items


def item_id(place: str, section_name: str, text: str, occurrence: int) -> str:
    """Make the id of an item. `occurrence` counts from 1 among equal items of one section.

    Stored proposals hold these ids, so a change to how they are made needs a migration.
    """
    return digest(place, sections.name_key(section_name), bullet.wording(text), str(occurrence), size=8)


def _latest(namesakes: list[Section]) -> Section:
    """Choose the newest entry of a log. It is the last, unless the dates show that the log grows at the top."""
    if len(namesakes) > 1:
        days = [day for day in map(_day_of, namesakes) if day]
        if days and days[0] > days[-1]:
            return namesakes[0]
    return namesakes[-1]


def _day_of(section: Section) -> float:
    texts = [section.heading.title] if section.heading else []
    texts += [line.text for block in section.blocks for line in block.lines]
    return dates.first_date_in("; ".join(texts))


def _first_line(item: Item) -> int:
    return item.line.start


def _split_lines(data: bytes, path: str) -> list[str]:
    text = fs.decode(data, path)
    if "\0" in text:
        raise SessionCloseError(
            f"{path} holds NUL bytes, so it is binary, or UTF-16 without a byte order mark.",
            "Save it as UTF-8.",
        )
    if max(text.count("\n"), text.count("\r")) > MOST_LINES:
        raise SessionCloseError(f"{path} is over the limit of {MOST_LINES:,} lines.", "Split it.")
    # Not str.splitlines, which also splits where markdown does not.
    lines = io.StringIO(text, newline="").readlines()
    for number, line in enumerate(lines, 1):
        if len(line.rstrip("\r\n")) > LONGEST_LINE:
            raise SessionCloseError(
                f"Line {number} of {path} is over the limit of {LONGEST_LINE:,} characters.",
                "Shorten or move it.",
            )
    return lines


def _body_start(lines: list[str]) -> int:
    """Return the number of the first line after the frontmatter."""
    first = next((number for number, line in enumerate(lines) if line.strip()), None)
    if first is None or lines[first].rstrip() != "---":
        return 0
    for number in range(first + 1, len(lines)):
        if lines[number].rstrip() in ("---", "..."):
            return number + 1 if _opens_with_key(lines[first + 1 : number]) else 0
    return 0


def _opens_with_key(lines: list[str]) -> bool:
    """Tell frontmatter from ordinary text between two rules."""
    for line in lines:
        if line.strip() and not line.startswith(("#", "<<<<<<<")):
            return bool(re.match(_FRONTMATTER_KEY, line))
    return False


def read_document(path: str, headings: Headings, place: str = "") -> Document:
    return Document(path, fs.read_bytes(Path(path), SIZE_LIMIT), headings, place)
