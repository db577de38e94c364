"""Joining two versions of a file that have no common base: two machines each began it, or one began it anew."""

import contextlib

from session_close.errors import SessionCloseError
from session_close.flows.sync import conflicts
from session_close.memory import catalog
from session_close.memory.document import Document
from session_close.text import slug


def aligned(name: str, project_name: str, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Change our version so that a merge with theirs gives one title, and in the index one line for each file."""
    with contextlib.suppress(SessionCloseError):
        their_document = Document(name, theirs, {})
        if not base:
            ours = _with_their_head(Document(name, ours, {}), their_document, project_name)
        if name == catalog.INDEX:
            base_index = Document(name, base, {})
            our_index = Document(name, ours, {})
            ours = _without_rival_entries(base_index, our_index, their_document)
    return ours


def joined(name: str, project_name: str, own: bytes | None, synced: bytes | None) -> bytes | None:
    """Join a file that this machine began by itself with a synced one."""
    if synced is None:
        return own
    if own is None:
        return synced

    def parse(data: bytes) -> Document:
        return Document(name, data, {})

    own = aligned(name, project_name, b"", own, synced)
    merge = conflicts.merge(b"", own, synced, parse, is_answered=lambda _: True)
    return merge.ours


def _with_their_head(ours: Document, theirs: Document, project_name: str) -> bytes:
    """Take their title, and their form of the frontmatter's fields that we made from the project's name."""

    def is_made_by_us(line: str) -> bool:
        return bool(project_name) and (project_name in line or slug(project_name).replace("_", "-") in line)

    lines = list(ours.lines)
    their_fields = {line.partition(":")[0]: line.rstrip("\r\n") for line in theirs.lines[: theirs.body]}
    for number in range(ours.body):
        label, _, value = ours.text_at(number).partition(":")
        if label in their_fields and is_made_by_us(value):
            lines[number] = lines[number].replace(ours.text_at(number), their_fields[label])

    our_title = _title_line(ours)
    their_title = _title_line(theirs)
    if our_title is not None and their_title is not None:
        line = lines[our_title]
        our_text = ours.text_at(our_title)
        their_text = theirs.text_at(their_title)
        lines[our_title] = line.replace(our_text, their_text)
        if our_text != their_text and not is_made_by_us(our_text) and line != our_text:
            lines[our_title] += line.replace(our_text, conflicts.as_comment(our_text))
    return ours.encode("".join(lines))


def _title_line(document: Document) -> int | None:
    """Find a lone "# shop" that is no section of its own."""
    titles = [section for section in document.sections if section.level == 1]
    if len(titles) != 1:
        return None
    title = titles[0]
    if title.role or not document.text_at(title.start).startswith("# "):
        return None
    return title.start


def _without_rival_entries(base: Document, ours: Document, theirs: Document) -> bytes:
    """Remove our index lines for the files that they have listed too, in other words."""
    newly_listed = {link.target for link in catalog.links(theirs)}
    newly_listed -= {link.target for link in catalog.links(base)}
    links = catalog.links(ours)
    linking_items = {link.item for link in links}
    leading_elsewhere = {link.item for link in links if link.target not in newly_listed}
    their_texts = {item.text for item in theirs.items}

    lines = list(ours.lines)
    for item in linking_items - leading_elsewhere:
        is_one_line = item.line.stop == item.line.start + 1
        if item.line.marker and is_one_line and item.text not in their_texts:
            lines[item.line.start] = ""
    return ours.encode("".join(lines))
