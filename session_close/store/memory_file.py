"""Reading one markdown file from disk. Only the journal writes one."""

from pathlib import Path

from session_close import fs
from session_close.memory.document import SIZE_LIMIT, Document
from session_close.memory.sections import Headings


def read_document(path: str, headings: Headings, place: str = "") -> Document:
    return Document(path, fs.read_bytes(Path(path), SIZE_LIMIT), headings, place)
