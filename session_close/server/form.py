"""A proposal as an MCP form: one toggle for each change."""

import os
import textwrap
import unicodedata
from collections.abc import Mapping
from typing import Any

from mcp.types import ElicitRequestFormParams

from session_close.flows import numbered_diff
from session_close.model.proposal import Change, Preview, Proposal
from session_close.text import printable

Fields = dict[str, dict[str, Any]]

# These show one line of each text in a form and cut off the rest, so nobody could read all that they accept.
_CLIENTS_THAT_CUT_TEXT = ("claude-code",)
_ROW_COLUMNS = 44  # what they show of an option, which is less than of a description
_MARKS_TO_SHOW_WHOLE = ("+ ", "! ")  # new text and warnings; an old line or a quote is known by its start


def question(proposal: Proposal, preview: Preview, client: str) -> ElicitRequestFormParams:
    """Build the form for the client of this name."""
    cuts_text = client in _CLIENTS_THAT_CUT_TEXT
    fields: Fields = {}
    for change in proposal.changes:
        lines = [*numbered_diff.describe(change, preview), _place(change, proposal)]
        if cuts_text:
            first, *rest = _wrapped(lines)
            fields[_key(change)] = _toggle(change, preview, first)
            fields |= _text_rows(_key(change), rest)
        else:
            fields[_key(change)] = _toggle(change, preview, "\n".join(lines))

    names = ", ".join(project.name for project in proposal.projects)
    message = [f"Save these changes to the memory of {names}?"]
    if cuts_text:
        fields |= _text_rows("notes", _wrapped(_notes(proposal, preview)))
    else:
        message += _notes(proposal, preview)
    schema = {"type": "object", "properties": fields}
    return ElicitRequestFormParams(message=printable("\n".join(message)), requested_schema=schema)


def accepted_numbers(proposal: Proposal, content: Mapping[str, Any]) -> list[int]:
    """List the changes whose toggles came back on. One that is missing from the answer was not accepted."""
    return [change.n for change in proposal.changes if content.get(_key(change)) is True]


def _key(change: Change) -> str:
    # Some clients sort the fields by name.
    return f"change_{change.n:03}"


def _toggle(change: Change, preview: Preview, description: str) -> dict[str, Any]:
    return {
        "type": "boolean",
        "title": f"{change.n}. {change.op.capitalize()}",
        "description": printable(description),
        "default": change.selected and change.n not in preview.conflicts,
    }


def _place(change: Change, proposal: Proposal) -> str:
    file = os.path.basename(proposal.path_of(change))
    # The audience comes first, where no client cuts it off.
    parts = (numbered_diff.audience(proposal, change), change.section, file)
    return "In " + " · ".join(part for part in parts if part)


def _notes(proposal: Proposal, preview: Preview) -> list[str]:
    """List what the session record will say, which is approved with the changes, and the warnings."""
    lines = []
    for label, note in numbered_diff.record_notes(proposal):
        lines.append(f"+ {label}: {note}")
    if lines:
        lines.insert(0, "For the session record")
    for warning in (*proposal.warnings, *preview.warnings):
        lines.append(f"! {warning}")
    return lines


def _wrapped(lines: list[str]) -> list[str]:
    rows = []
    for line in lines:
        if not line.startswith(_MARKS_TO_SHOW_WHOLE):
            rows.append(" ".join(line.replace('"', "'").split()))
            continue
        width = _ROW_COLUMNS
        if any(unicodedata.east_asian_width(character) in ("W", "F") for character in line):
            width //= 2
        rows += textwrap.wrap(line, width, break_on_hyphens=False)
    return rows


def _text_rows(key: str, rows: list[str]) -> Fields:
    """Show text in a form, which has no field for that: a choice of one option is a row, its description another."""
    fields: Fields = {}
    left = [printable(row) for row in rows]
    while left:
        # An option's quotes and backslashes are shown escaped, which could push its end out of sight.
        is_escaped = '"' in left[0] or "\\" in left[0]
        option = "…" if is_escaped else left.pop(0)
        description = left.pop(0) if left else ""
        fields[f"{key}_text_{len(fields):03}"] = {
            "type": "string",
            "title": "·",
            "oneOf": [{"const": "text", "title": option}],
            "default": "text",
            "description": description,
        }
    return fields
