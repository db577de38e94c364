"""The three-way merge of a memory file, by section and item. Pure: bytes in, bytes and conflicts out."""

from session_close.threeway.files import is_binary, merge
from session_close.threeway.result import Choice, Conflict, Merged

__all__ = ["Choice", "Conflict", "Merged", "is_binary", "merge"]
