"""The paths and identifiers that a line names as present."""

import re
from typing import NamedTuple

from session_close.recall import cues

# A sentence with one of these tells of the past, and is as true without the thing that it names. "Is removed"
# is left out, since that tells what a program does.
_ABOUT_THE_PAST = re.compile(
    r"(?i)\b(?:(?<!is )(?<!are )(?<!be )(?:removed|deleted|dropped|renamed|moved|replaced|retired|superseded)"
    r"|no longer|formerly|previously|used to be|(?:is|are) gone|re-?introduce|re-?add|bring back)\b"
)
_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+")
_CODE = re.compile(r"`[^`]*`")
_OUTSIDE_THE_REPOSITORY = re.compile(r"(?:~|\$\{?(?:HOME|XDG_\w+)\}?)/\S*")
_LEADING_STEPS = re.compile(r"^(?:@|\.{0,2}/)+")


class Mention(NamedTuple):
    name: str
    is_path: bool


def mentions(text: str, checkout: str) -> list[Mention]:
    """List what a text names, without what it only recalls. A path is given without its leading "/" or "../"."""
    text = _OUTSIDE_THE_REPOSITORY.sub(" ", text.replace(f"{checkout}/", ""))
    sentences = _SENTENCE_END.split(text)
    current = [sentence for sentence in sentences if not _ABOUT_THE_PAST.search(_CODE.sub(" ", sentence))]
    found = []
    for cue in cues.cues("\n".join(current)):
        kind = cue.key.partition(":")[0]
        if kind in ("file", "folder"):
            found.append(Mention(_LEADING_STEPS.sub("", cue.detail), is_path=True))
        elif kind == "name":
            found.append(Mention(cue.text, is_path=False))
    # Recall also takes "manual_commit" of "manual_commit.go" for an identifier.
    stems = {Mention(name.partition(".")[0], is_path=False) for name, is_path in found if is_path}
    return [mention for mention in dict.fromkeys(found) if mention.name and mention not in stems]


def whole(name: str) -> re.Pattern[str]:
    """Match a path or an identifier where it is not part of a longer name."""
    return re.compile(rf"(?<![\w-]){re.escape(name)}(?![\w-]|\.\w)" if "." in name else rf"(?<!\w){re.escape(name)}\b")
