"""One project's memory as it was read: a set of files, their history, and what git says."""

from collections.abc import Mapping
from functools import cached_property
from types import MappingProxyType
from typing import Any, NamedTuple

from session_close.memory import bullet, catalog, sections
from session_close.memory.document import Document, Item
from session_close.model.project import GitFacts, Project
from session_close.model.proposal import Change, ChangeOp
from session_close.reconcile.write_history import WriteHistory


class Fact(NamedTuple):
    """An item, with the file that holds it."""

    document: Document
    item: Item


class ProjectMemory:
    """`main` is the project's memory file. `others` are the rest of its files, the index included.

    `merges` maps "#54" or a branch's name to the line of git history that shows it merged.
    """

    def __init__(
        self,
        project: Project,
        main: Document,
        others: list[Document],
        history: WriteHistory,
        git: GitFacts,
        merges: Mapping[str, str] = MappingProxyType({}),
    ) -> None:
        self.project = project
        self.main = main
        self.others = others
        self.history = history
        self.git = git
        self.merges = merges

    @property
    def documents(self) -> list[Document]:
        return [self.main, *self.others]

    @property
    def own_documents(self) -> list[Document]:
        """The memory file, and those that were the memory file before it."""
        return [document for document in self.documents if document.path in self.project.own_files]

    def editable(self, document: Document) -> bool:
        """Whether a close may change a file. The host's user, feedback and reference files are not ours."""
        if document.path in self.project.own_files:
            return True
        kind = document.field("type").lower()
        if kind:
            return kind == "project"
        return document.name.startswith("project_")

    def is_index(self, document: Document) -> bool:
        return document is not self.main and document.name == catalog.INDEX

    @cached_property
    def items(self) -> list[Fact]:
        """Every statement in memory. The index's links are not statements."""
        facts = []
        for document in self.documents:
            links = catalog.links(document) if self.is_index(document) else []
            link_ids = {link.item.id for link in links}
            facts += [Fact(document, item) for item in document.items if item.id not in link_ids]
        return facts

    @cached_property
    def editable_items(self) -> list[Fact]:
        editable = {document.path for document in self.documents if self.editable(document)}
        return [fact for fact in self.items if fact.document.path in editable]

    @cached_property
    def by_id(self) -> dict[str, Fact]:
        return {fact.item.id: fact for fact in self.items}

    @cached_property
    def _by_key(self) -> dict[str, Fact]:
        facts: dict[str, Fact] = {}
        for fact in self.items:
            for key in bullet.keys(fact.item.text):
                facts.setdefault(key, fact)
        return facts

    def holding(self, *texts: str) -> Fact | None:
        """Find the item that already says exactly one of these texts."""
        for text in texts:
            fact = self._by_key.get(bullet.key(text))
            if fact:
                return fact
        return None

    def time_of(self, item: Item) -> float:
        """When an item was last known to be true; 0 if nobody knows."""
        stated = self.history.time_of(item.text)
        if not stated and item.section.role == "status" and item.id in self.main.by_id:
            return self.main.status_date
        return stated

    def addition(self, section: str, text: str, **fields: Any) -> Change:
        """Make a change that adds to the section with this role or name, which need not exist yet."""
        existing = self.main.section(section)
        if existing:
            role = existing.role
            name = existing.name
        else:
            role = sections.role_of(section, self.main.headings)
            name = sections.new_title(role, self.main.headings)
        return Change(
            project=self.project.key,
            file=self.main.place,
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
            after=item.text if op == "complete" else after,
            target=item.id,
            nested=tuple(child.text for child in document.nested(item)),
            **fields,
        )
