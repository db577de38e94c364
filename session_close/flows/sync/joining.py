"""Two machines that each began a file have worded its fixed parts differently. The remote's wording stays."""

import contextlib

from session_close.errors import SessionCloseError
from session_close.flows.sync import conflicts
from session_close.memory import catalog
from session_close.memory.document import Document


def aligned(name: str, base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Change our version so that a merge with theirs gives one title, and in the index one line for each file."""
    with contextlib.suppress(SessionCloseError):
        their_document = Document(name, theirs, {})
        if not base:
            ours = _with_their_title(Document(name, ours, {}), their_document)
        if name == catalog.INDEX:
            base_index = Document(name, base, {})
            our_index = Document(name, ours, {})
            ours = _without_rival_entries(base_index, our_index, their_document)
    return ours


def joined(name: str, own: bytes | None, copied: bytes | None) -> bytes | None:
    """Join a file that this machine began by itself with the synced copy. They have no common base."""
    if copied is None:
        return own
    if own is None:
        return copied

    def parse(data: bytes) -> Document:
        return Document(name, data, {})

    own = aligned(name, b"", own, copied)
    merge = conflicts.merge(b"", own, copied, parse, is_answered=lambda _: True)
    return merge.ours


def _with_their_title(ours: Document, theirs: Document) -> bytes:
    our_title = _title_line(ours)
    their_title = _title_line(theirs)
    lines = list(ours.lines)
    if our_title is not None and their_title is not None:
        our_text = ours.text_at(our_title)
        their_text = theirs.text_at(their_title)
        lines[our_title] = lines[our_title].replace(our_text, their_text)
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
