"""One project's memory as it was read: a set of files, their history, and what git says."""

import copy
import re
from collections.abc import Sequence
from functools import cache, cached_property, partial
from itertools import takewhile
from pathlib import Path
from typing import Any, NamedTuple

from session_close.agents.failures import EarlierSessions
from session_close.base.text import digest, iso_date
from session_close.context import Context
from session_close.git import checkout
from session_close.markdown import bullet, catalog, sections
from session_close.markdown.document import Document, Item
from session_close.memory import hand_edits, reading, topics
from session_close.memory.history import WriteHistory
from session_close.model import places
from session_close.model.project import Authorship, GitFacts, Project
from session_close.model.proposal import Change, ChangeOp, Evidence, Source, Write, under_label
from session_close.redact.scan import MARK

EXPLANATIONS = ("**Why:**", "**How to apply:**")
_NO_GIT = GitFacts()


class Fact(NamedTuple):
    """An item, with the file that holds it."""

    document: Document
    item: Item

    @property
    def label(self) -> str:
        return self.document.label_of(self.document.block_of(self.item))

    @property
    def explanations(self) -> list[Item]:
        """The "Why" and "How to apply" that follow a paragraph, if it is all that they can be about."""
        items = [item for item in self.document.items if item.section is self.item.section]
        position = items.index(self.item)
        starts_a_note = position == 0 or _explains(items[position - 1])
        if self.item.line.marker or _explains(self.item) or not starts_a_note:
            return []
        return list(takewhile(_explains, items[position + 1 :]))


def _explains(item: Item) -> bool:
    return item.text.startswith(EXPLANATIONS)


class ProjectMemory:
    """`main` is the project's memory file. `others` are the rest of its files, the index included.

    Making one reads the files, and the whole journal unless it is given the `writes`.
    """

    def __init__(
        self,
        context: Context,
        project: Project,
        writes: Sequence[Write] | None = None,
        git: GitFacts = _NO_GIT,
        *,
        for_telling: bool = False,
    ) -> None:
        store = context.store
        self.project = project
        self.git = git
        (self.main, *self.others), self.unreadable = reading.documents(context, project, for_telling=for_telling)
        writes = store.journal.writes() if writes is None else writes
        self.history = WriteHistory(project.key, writes, store.proposals.rejections(project.key), context.now())
        self.disputes = store.disputes.by_line.items()  # by line key: the doubted change
        notes = store.notes.all(project.key) if context.config.notes is not False else []
        self.notes = [note for note in notes if note.event and not note.settled_by]  # a close may improve on them

        # Each of these takes a while, and is found out only if somebody asks.
        self.instructions = cache(partial(reading.instructions, context, project))  # such as AGENTS.md; never edited
        self._sightings = cache(partial(hand_edits.load, store, project))
        self._may_be_committed = cache(lambda path: bool(project.root) and checkout.may_be_committed(project, path))
        self._find_authors = partial(reading.authors, context, project)

        # What `close/read.py` adds for a close or an audit.
        self.merges: dict[str, str] = {}  # by "#54" or a branch's name: the line of history that shows it merged
        self.abandoned: set[str] = set()  # branches that are gone, and that the last ten closes did not name
        self.fixes: list[Change] = []  # offers for the lines that name something gone
        self.earlier = EarlierSessions()

    def but(
        self,
        *,
        project: Project | None = None,
        documents: Sequence[Document] = (),
        history: WriteHistory | None = None,
        git: GitFacts | None = None,
    ) -> "ProjectMemory":
        """Return this memory as other writes or another branch would have it. The first document is the main file."""
        memory = copy.copy(self)
        for name, member in vars(ProjectMemory).items():
            if isinstance(member, cached_property):
                vars(memory).pop(name, None)
        memory.project = project or self.project
        memory.main, *memory.others = documents or self.documents
        memory.history = history or self.history
        memory.git = git or self.git
        return memory

    @property
    def documents(self) -> list[Document]:
        return [self.main, *self.others]

    @property
    def own_documents(self) -> list[Document]:
        """The memory file, and those that were the memory file before it."""
        return [document for document in self.documents if document.path in self.project.own_files]

    def is_hosts(self, document: Document) -> bool:
        return topics.is_hosts(self.project, document.place)

    def is_users_note(self, fact: Fact) -> bool:
        """Whether a line is in a `feedback` or `user` note of the host's, or stands for one in the index."""
        link = self.links.get(fact.item.id)
        document = self._document_at(str(Path(fact.document.path).parent / link.target)) if link else fact.document
        kind = document.field("type").partition(" #")[0] or document.name.partition("_")[0]
        if self.is_index(document):
            kind = fact.item.section.name
        return kind.lower() in ("feedback", "user") and self.is_hosts(document)

    @cached_property
    def personal(self) -> Document:
        """The user's personal file, whether or not it exists yet."""
        return self._document_at(self.project.personal_file or self.main.path)

    @cached_property
    def private(self) -> Document:
        """The file for lines that are never shared, whether or not it exists yet."""
        return self._document_at(self.project.private_file)

    @cached_property
    def lasting(self) -> Document:
        """The file for all lines but Status and private ones: the shared file, or else the memory file."""
        return self._document_at(self.project.shared_file or self.main.path)

    @property
    def main_documents(self) -> list[Document]:
        """The files that are kept within the budget: the memory file, and the shared file."""
        return list(dict.fromkeys([self.main, self.lasting]))

    def main_document_for(self, section: str) -> Document:
        """Choose between the memory file and the shared file for a line of this role or heading."""
        role, _ = self.section_in(self.lasting, section)
        is_own_heading = not role and self.main.section(section) and not self.lasting.section(section)
        return self.main if role == "status" or is_own_heading else self.lasting

    def topic_document(self, topic: str, parent: Document) -> Document:
        """Find a topic's file, whether or not it exists yet. It is shared if `parent` is."""
        name = topics.topic_name(self.project, topic)
        return self._document_at(topics.path_of_topic(self.project, name, shared=self.is_shared(parent)))

    def topic_names(self) -> list[str]:
        found = [topics.topic_of(self.project, document.place) for document in self.others]
        return [topic for topic in found if topic]

    def is_always_listed(self, fact: Fact) -> bool:
        """Whether an extractor is shown a fact whatever the session was about: a rule, or a line of a main file."""
        return fact.document in (*self.main_documents, self.private) or fact.item.section.role == "rules"

    def is_shared(self, document: Document) -> bool:
        return self.project.is_shared(document.path)

    @property
    def main_is_tracked(self) -> bool:
        return self._may_be_committed(self.main.path)

    def is_tracked(self, place: str) -> bool:
        """Whether what is written to a file can end up in a commit."""
        return places.is_shared(self.project, place) or self._may_be_committed(places.path_of(self.project, place))

    @cached_property
    def authors(self) -> dict[str, Authorship]:
        """Who committed each shared item, by its id."""
        found: dict[str, Authorship] = {}
        for document in filter(self.is_shared, self.others):
            found |= self._find_authors(document)
        return found

    def is_private(self, document: Document) -> bool:
        return document.path == self.project.private_file

    def is_teams(self, document: Document) -> bool:
        """Whether anyone who can commit to the repository may have written a file."""
        is_in_repository = self.project.is_in_repository(document.path)
        return self.is_shared(document) or (is_in_repository and self._may_be_committed(document.path))

    def is_personal(self, document: Document) -> bool:
        return document.path == self.project.personal_file

    def is_from_host_folder(self, document: Document) -> bool:
        return places.anchor_of(document.place) == places.HOST

    def _document_at(self, path: str) -> Document:
        for document in self.documents:
            if document.path == path:
                return document
        headings = self.project.headings_for(path, self.main.headings)
        return Document(path, None, headings, places.place_of(self.project, path))

    def is_index(self, document: Document) -> bool:
        return document is not self.main and document.name == catalog.INDEX

    @cached_property
    def links(self) -> dict[str, catalog.Link]:
        """The index's lines that lead to a file, by item id."""
        return {link.item.id: link for index in filter(self.is_index, self.others) for link in catalog.links(index)}

    @cached_property
    def by_id(self) -> dict[str, Fact]:
        """Every line that an event can name, in the order of the files."""
        return {item.id: Fact(document, item) for document in self.documents for item in document.items}

    @cached_property
    def items(self) -> list[Fact]:
        """Every statement in memory. The index's links are not statements."""
        return [fact for fact in self.by_id.values() if fact.item.id not in self.links]

    @cached_property
    def editable_items(self) -> list[Fact]:
        return [fact for fact in self.items if not fact.document.is_generated(fact.item)]

    @cached_property
    def _by_key(self) -> dict[str, Fact]:
        facts: dict[str, Fact] = {}
        # A line that has come back wins over its finished copy.
        for fact in sorted(self.by_id.values(), key=lambda fact: fact.document.is_over(fact.item)):
            for key in bullet.keys(fact.item.text):
                facts.setdefault(key, fact)
        return facts

    def holding(self, *texts: str) -> Fact | None:
        """Find the item that already says exactly one of these texts."""
        for text in texts:
            fact = self._by_key.get(bullet.key(text))
            if fact is None and (moved_as := self.history.of(text).moved_as):
                fact = self._by_key.get(bullet.key(moved_as))
            if fact:
                return fact
        return None

    def line_key(self, place: str, text: str) -> str:
        """Name a line by what it says, so that it keeps the name when it moves. A personal one is every project's."""
        owner = places.owner_of(place, self.project.key)
        # A disputed line keeps the name that its dispute is stored under, with or without the label that a move adds.
        fact = self.holding(text) if self._disputed else None
        forms = (text, self.history.of(text).moved_from or text, under_label(fact.label if fact else "", text))
        stored = (self._disputed.get((owner, bullet.key(form))) for form in forms)
        return next(filter(None, stored), digest(owner, bullet.key(text), size=16))

    @cached_property
    def _disputed(self) -> dict[tuple[str, str], str]:
        """The names of the disputed lines that can be this project's, by their owners and keys."""
        found = {}
        for name, change in self.disputes.items():
            owner = places.owner_of(change.file, change.project)
            if owner in ("", self.project.key):
                found[owner, bullet.key(change.before or "")] = name
        return found

    def dispute_of(self, item: Item) -> Change | None:
        """Find the doubted revision or retirement that disputes an item, unless the user has rejected it."""
        if not self._disputed:
            return None
        change = self.disputes.get(self.line_key(self.by_id[item.id].document.place, item.text))
        return None if change is None or self.history.is_rejected(change) else change

    def is_our_finished(self, item: Item) -> bool:
        """Whether an item is a finished to-do that a close once added. The user's own may be a record of theirs."""
        latest = self.history.of(item.text).latest
        return item.is_finished and latest is not None and any(one.change.op == "add" for one in latest.earlier())

    def time_of(self, item: Item) -> float:
        """When an item was last known to be true; 0 if nobody knows."""
        line = self.history.of(item.text)
        if line.known_at:
            return line.known_at
        if item.section.role == "status" and item.id in self.main.by_id:
            return self.main.status_date
        if item.id in self._shared_ids and not line.was_brought_in and item.id in self.authors:
            return self.authors[item.id].at
        return 0.0

    def is_newer(self, item: Item, source: Source, evidence: Evidence) -> bool:
        """Whether an item was stated or committed after a session, or written by hand after its quote."""
        if self.time_of(item) > source.at:
            return True
        lines = self.by_id[item.id].document.lines[item.line.start : item.line.end]
        lacked_after = self._sightings().lacked_after("".join(lines))
        line = self.history.of(item.text)
        is_from_a_write = line.latest and (line.latest.write.elsewhere or line.latest.write.at >= lacked_after)
        said_at = evidence.at or source.at
        if is_from_a_write or line.restored_at >= lacked_after or not 0 < said_at <= lacked_after:
            return False
        return not (item.id in self._shared_ids and item.id in self.authors)

    @cached_property
    def _shared_ids(self) -> set[str]:
        return {fact.item.id for fact in self.items if self.is_shared(fact.document)}

    def section_in(self, document: Document, section: str) -> tuple[str, str]:
        """Find the role and the name that a role or a heading has in a file, or will have once it is added."""
        existing = document.section(section)
        if existing:
            return existing.role, existing.name
        role = sections.role_of(section, document.headings)
        # A topic file takes after the file that it belongs to, in its language too.
        parent = self.lasting if self.is_shared(document) and self.lasting.items else self.main
        in_main = parent.section(section)
        if in_main and not self.is_personal(document):
            return in_main.role, in_main.name
        if not role:
            return role, section
        model = document if document.data or self.is_personal(document) else parent
        return role, model.new_title(role)

    def section_for(self, document: Document, item: Item) -> str:
        """Name the section of another file that an item moves to: the one like its own."""
        return self.section_in(document, item.section.name or "Notes")[1]

    def addition(self, section: str, text: str, document: Document | None = None, **fields: Any) -> Change:
        """Make a change that adds to the section with this role or name, by default in the memory file."""
        document = document or self.main
        role, name = self.section_in(document, section)
        return Change(
            project=self.project.key,
            file=document.place,
            section=name,
            strategy=sections.strategy(role),
            op="add",
            after=text,
            **fields,
        )

    def change(self, op: ChangeOp, document: Document, item: Item, after: str | None = None, **fields: Any) -> Change:
        """Make a change to an existing item."""
        return Change(
            project=self.project.key,
            file=document.place,
            section=item.section.name,
            strategy=sections.strategy(item.section.role),
            op=op,
            before=item.text,
            after=item.text if op in ("complete", "move") else after,
            target=item.id,
            twins=document.twins(item),
            label=Fact(document, item).label,
            nested=tuple(child.text for child in document.nested(item)),
            **fields,
        )


def why_it_cannot_move(fact: Fact) -> str:
    if fact.item.line.holds_verbatim:
        return "the item holds code or a table, or more paragraphs; move it by hand"
    # Writing the line anew would put the redaction mark in place of a secret that the user keeps there.
    if MARK in fact.item.text:
        return "the line holds a secret; move it by hand"
    if fact.document.link_labels.intersection(re.findall(r"\[[^\[\]]+\](?!\()", fact.item.text.lower())):
        return "its link or footnote is defined in this file; move both by hand"
    return ""


def dispute_mark(dispute: Change) -> str:
    """Say that a line is disputed. The doubted claim is never repeated, because it may have been planted."""
    return f"disputed since {iso_date(dispute.source.at)}: verify it before relying on it"
