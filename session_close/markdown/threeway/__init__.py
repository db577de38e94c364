"""The three-way merge of a memory file, by section and item. Pure: bytes in, bytes and conflicts out."""

from session_close.markdown.threeway.files import is_binary, merge
from session_close.markdown.threeway.lines import Conflict, Merged
from session_close.markdown.threeway.sets import Crossing, content, crossings, follow_moves, statements, without

__all__ = [
    "Conflict",
    "Crossing",
    "Merged",
    "content",
    "crossings",
    "follow_moves",
    "is_binary",
    "merge",
    "statements",
    "without",
]
