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
        if (value := record.get(key)) and isinstance(value, str):
            return value
    return ""


def texts(content: object) -> list[str]:
    """The text blocks of a message's content, which may also be one string."""
    if isinstance(content, str):
        return [content]
    blocks = content if isinstance(content, list) else [content]
    found = (block.get("text") if isinstance(block, dict) and not block.get("thought") else block for block in blocks)
    return [text for text in found if isinstance(text, str)]


def joined(content: object) -> str:
    return content if isinstance(content, str) else "\n".join(texts(content))


def inside(text: str, tag: str) -> str:
    """What the outermost `tag` holds."""
    rest = text.partition(f"<{tag}>")[2]
    return (rest.rpartition(f"</{tag}>")[0] if f"</{tag}>" in rest else rest).strip()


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
        if "-" in value:
            try:
                at = datetime.fromisoformat(value).timestamp()
            except (ValueError, OverflowError, OSError):
                at = _spelled(value)
            return at if 0 < at < YEAR_3000 else 0.0
        value = _spelled(value)
    if not isinstance(value, float | int) or isinstance(value, bool) or not 0 < value < YEAR_3000 * 1e9:
        return 0.0
    seconds = float(value)
    while seconds >= YEAR_3000:  # milliseconds, microseconds or nanoseconds
        seconds /= 1000
    return seconds


def _spelled(text: str) -> float:
    text = text.strip().upper()[:80]
    try:
        if len(text) != len("20260413") and text.replace(".", "", 1).isdigit():
            return float(text)
        return datetime.fromisoformat(_as_iso(text)).timestamp()
    except (ValueError, OverflowError, OSError):
        pass
    from email.utils import parsedate_to_datetime

    try:
        parsed = parsedate_to_datetime(text.replace("GMT+", "+").replace("GMT-", "-"))
        return (parsed.replace(tzinfo=UTC) if text.endswith("-0000") else parsed).timestamp()
    except (ValueError, OverflowError, OSError, IndexError, TypeError):
        return 0.0


def _as_iso(text: str) -> str:
    for zone in (" UTC", " GMT", " Z"):
        text = text.replace(zone, "Z")
    return text[:10].replace("/", "-").replace(".", "-") + text[10:].replace(" +", "+").replace(" -", "-")
