"""The part of a hit that shows why it was found."""

import contextlib
import re
import sqlite3

from session_close.store.search import words
from session_close.store.search.index import TOKENIZER
from session_close.text import one_line

_LEAD = 40


def snippet(text: str, query: str, width: int = 220) -> list[tuple[str, bool]]:
    """Pieces of one line, each with whether it matches, from where most of the query's words meet."""
    line = one_line(text)
    spans = _matches(line, query)

    def variety(start: int) -> int:
        return len({line[a:b].lower() for a, b in spans if start <= a and b <= start + width - _LEAD})

    first = max((start for start, _ in spans[:200]), key=variety, default=0)
    start = max(0, min(first - _LEAD, len(line) - width))
    start = (line.find(" ", start, first) + 1 or start) if start else 0
    end = start + width
    if end < len(line) and (space := line.rfind(" ", end - _LEAD, end)) > 0:
        end = space
    pieces, at = [("…" if start else "", False)], start
    for a, b in spans:
        if start <= a < end:
            pieces += [(line[at:a], False), (line[a : (at := min(b, end))], True)]
    pieces.append((line[at:end] + ("…" if end < len(line) else ""), False))
    return [piece for piece in pieces if piece[0]]


def _matches(line: str, query: str) -> list[tuple[int, int]]:
    """SQLite says which words match, because only it knows their stems."""
    found = list(re.finditer(words.TOKEN, line))
    wanted = {word for term in words.terms(query) for word in (term.split() if not term.isascii() else [term])}
    if not wanted:
        return []
    with contextlib.closing(sqlite3.connect(":memory:")) as db:
        db.execute(f"CREATE VIRTUAL TABLE line USING fts5 (word, token UNINDEXED, tokenize = '{TOKENIZER}')")
        db.executemany("INSERT INTO line VALUES (?, ?)", ((words.indexed(t, 0), t) for t in {m[0] for m in found}))
        rows = db.execute("SELECT token FROM line(?)", [" OR ".join(f'"{term}"' for term in wanted)])
        matching = {row[0] for row in rows}
    return [match.span() for match in found if match[0] in matching]
