"""Reading the fields of a record. The formats are internal and change, so a wrong type counts as absent."""

import json
import re
from datetime import UTC, datetime
from typing import Any

Record = dict[str, Any]
YEAR_3000 = 32_503_680_000
_SURROGATE = re.compile(r"\\u[dD]")
_SOUND_ESCAPE = r"\\(?:\\|u[dD][89abAB]..\\u[dD][c-fC-F]..)"  # a backslash, or a whole pair


def string(value: object) -> str:
    return value if isinstance(value, str) else ""


def table(value: object) -> Record:
    return value if isinstance(value, dict) else {}


def items(value: object) -> list[Any]:
    return value if isinstance(value, list) else []


def tables(value: object) -> list[Record]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def label(value: object) -> str:
    """An id, which some agents write as a number."""
    return str(value) if isinstance(value, str | int) else ""


def first(record: Record, *keys: str) -> str:
    """The first of these fields that holds text."""
    for key in keys:
        value = record.get(key)
        if value and isinstance(value, str):
            return value
    return ""


def texts(content: object) -> list[str]:
    """The text blocks of a message's content, which may also be one string."""
    if isinstance(content, str):
        return [content]
    blocks = content if isinstance(content, list) else [content]
    found = []
    for block in blocks:
        if isinstance(block, dict) and not block.get("thought"):
            block = block.get("text")
        if isinstance(block, str):
            found.append(block)
    return found


def joined(content: object) -> str:
    return content if isinstance(content, str) else "\n".join(texts(content))


def inside(text: str, tag: str) -> str:
    """What the outermost `tag` holds."""
    after_opening = text.partition(f"<{tag}>")[2]
    content = after_opening.rsplit(f"</{tag}>", 1)[0]
    return content.strip()


def embedded(value: object) -> Record:
    """An object that may have been written as a string of JSON."""
    if not isinstance(value, str):
        return table(value)
    try:
        return table(mend(json.loads(value, strict=False), value))
    except (ValueError, RecursionError):
        return {}


def mend(value: Any, source: str) -> Any:
    """Replace lone surrogates, which JavaScript leaves when it cuts an emoji and which no file can store."""
    if not _SURROGATE.search(source) or not _SURROGATE.search(re.sub(_SOUND_ESCAPE, "", source)):
        return value
    units = json.dumps(value, ensure_ascii=False).encode("utf-16-le", "surrogatepass")
    return json.loads(units.decode("utf-16-le", "replace"))


def moment(value: object) -> float:
    """Seconds since the epoch, or 0. A time without a zone is local, as ISO 8601 says."""
    if isinstance(value, str):
        if "-" in value:  # nearly every time is in ISO 8601, and there is one in each record
            try:
                at = datetime.fromisoformat(value).timestamp()
            except (ValueError, OverflowError, OSError):
                at = _spelled(value)
            return at if 0 < at < YEAR_3000 else 0.0
        value = _spelled(value)
    if isinstance(value, bool) or not isinstance(value, float | int):
        return 0.0
    if not 0 < value < YEAR_3000 * 1e9:
        return 0.0
    seconds = float(value)
    while seconds >= YEAR_3000:  # milliseconds, microseconds or nanoseconds
        seconds /= 1000
    return seconds


def _spelled(text: str) -> float:
    """A time that is written as a number, loosely as in ISO 8601, or as in an email. 0 if it is none of them."""
    text = text.strip().upper()[:80]
    try:
        is_number = text.replace(".", "", 1).isdigit()
        if is_number and len(text) != len("20260413"):
            return float(text)
        return datetime.fromisoformat(_as_iso(text)).timestamp()
    except (ValueError, OverflowError, OSError):
        pass
    from email.utils import parsedate_to_datetime

    try:
        parsed = parsedate_to_datetime(text.replace("GMT+", "+").replace("GMT-", "-"))
        if text.endswith("-0000"):  # UTC, which the parser leaves without a zone
            parsed = parsed.replace(tzinfo=UTC)
        return parsed.timestamp()
    except (ValueError, OverflowError, OSError, IndexError, TypeError):
        return 0.0


def _as_iso(text: str) -> str:
    for zone in (" UTC", " GMT", " Z"):
        text = text.replace(zone, "Z")
    date_length = len("2026-04-13")
    date = text[:date_length].replace("/", "-").replace(".", "-")
    clock = text[date_length:].replace(" +", "+").replace(" -", "-")
    return date + clock
