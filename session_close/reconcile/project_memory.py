"""One project's memory as it was read, with all else that a merge needs to know about the project."""

from functools import cached_property
from typing import Any

from session_close.memory import bullet, catalog, sections
from session_close.memory.document import Document, Item
from session_close.model.project import GitFacts, Project
from session_close.model.proposal import Change, ChangeOp
from session_close.reconcile.write_history import WriteHistory


class ProjectMemory:
    """`main` is the project's memory file, and `others` are the files beside it, the index included."""

    def __init__(
        self, project: Project, main: Document, others: list[Document], history: WriteHistory, git: GitFacts
    ) -> None:
        self.project, self.main, self.others, self.history, self.git = project, main, others, history, git

    @property
    def documents(self) -> list[Document]:
        return [self.main, *self.others]

    def editable(self, document: Document) -> bool:
        """The host's user, feedback and reference files are not ours to change."""
        kind = document.field("type").lower()
        return document is self.main or kind == "project" or (not kind and document.name.startswith("project_"))

    @cached_property
    def items(self) -> list[tuple[Document, Item]]:
        """Every statement in memory. The index's links are not statements."""
        found = []
        for document in self.documents:
            pointers = {link.item.id for link in catalog.links(document)} if self.is_index(document) else set()
            found += [(document, item) for item in document.items if item.id not in pointers]
        return found

    @cached_property
    def editable_items(self) -> list[tuple[Document, Item]]:
        ours = {document.path for document in self.documents if self.editable(document)}
        return [(document, item) for document, item in self.items if document.path in ours]

    def is_index(self, document: Document) -> bool:
        return document is not self.main and document.name == catalog.INDEX

    @cached_property
    def by_id(self) -> dict[str, tuple[Document, Item]]:
        return {item.id: (document, item) for document, item in self.items}

    @cached_property
    def _by_key(self) -> dict[str, tuple[Document, Item]]:
        return {key: (document, item) for document, item in reversed(self.items) for key in bullet.keys(item.text)}

    def holding(self, *texts: str) -> tuple[Document, Item] | None:
        """The item that already says exactly one of these."""
        return next((found for text in texts if (found := self._by_key.get(bullet.key(text)))), None)

    def time_of(self, item: Item) -> float:
        """When an item was last known to be true; 0 if nobody knows."""
        dated = self.main.status_date if item.section.role == "status" and item.id in self.main.by_id else 0.0
        return self.history.time_of(item.text) or dated

    def addition(self, section: str, text: str, **fields: Any) -> Change:
        """A change that adds to the section with this role or name, which need not exist yet."""
        found = self.main.section(section)
        role = found.role if found else sections.role_of(section, self.main.headings)
        name = found.name if found else sections.new_title(role, self.main.headings)
        key, strategy = self.project.key, sections.strategy(role)
        return Change(project=key, file=self.main.path, section=name, strategy=strategy, op="add", after=text, **fields)

    def change(self, op: ChangeOp, document: Document, item: Item, after: str | None = None, **fields: Any) -> Change:
        """A change to an existing item."""
        return Change(
            project=self.project.key,
            file=document.path,
            section=item.section.name,
            strategy=sections.strategy(item.section.role),
            op=op,
            before=item.text,
            after=item.text if op == "complete" else after,
            target=item.id,
            nested=tuple(child.text for child in document.nested(item)),
            **fields,
        )
