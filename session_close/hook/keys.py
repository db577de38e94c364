"""The keys of the index. A line is filed under the keys of its cues, and an action looks up its own."""

import re
from zlib import crc32

BETWEEN_WORDS = "\x1f"  # joins a command's words in the index, since a word may hold spaces
PROMPT_START = 500  # characters; a long prompt names much in passing, and what it leads to brings its own lines
ON_ERRORS = ("gotchas", "rules", "")  # the roles of lines that may say how to get past an error
# But not `--fail-fast` or `failOnDrift`.
_FAILURE = r"(?i)(?<!-)(?:error|fatal|fail|not found|cannot|denied|refused|no such|exception)(?-i:(?![A-Z][a-z]))"
# A name or a path. Web frameworks put brackets and `$` in theirs: `app/(shop)/[id]/page.tsx`, `routes/$id.tsx`.
_SEGMENT = r"(?:\([\w.-]++\)|\[\[?[\w.=-]++\]\]?)"
TOKEN = rf"(?:[\w./@+-]|(?<=[/.])\$|(?<=/){_SEGMENT}|(?<!\w){_SEGMENT}(?=/|\.\w))+"


def tokens(text: str) -> list[str]:
    return re.findall(TOKEN, text) if text else []


def with_spaces(text: str) -> str:
    """Part a name from the Chinese, Japanese, Korean or Thai around it. A path in those scripts stays whole too."""
    if text.isascii():
        return text
    return text + " " + re.sub(r"[^\x00-\u0dff\u1e00-\u1fff]+", " ", text)


def tells_of_failure(line: str) -> bool:
    return bool(re.search(_FAILURE, line))


def endings(parts: list[str]) -> list[str]:
    return ["/".join(parts[start:]) for start in range(len(parts))]


def pairs(words: list[str]) -> list[str]:
    """Pair a command's program with each of its words. A session that has run the command has met them all."""
    program = words[0].rpartition("/")[2]
    return [program, *(f"{program} {word}" for word in words[1:])]


def neighbours(phrase: str) -> list[str]:
    """Pair each word with the next. A session that has seen the phrase has met them all."""
    words = phrase.split()
    return [f"{word} {words[position + 1]}" for position, word in enumerate(words[:-1])]


def mark(text: str) -> int:
    """Stand for something that a session has met."""
    return crc32(text.lower().encode(errors="replace"))


def file(path: str) -> str:
    return "file:" + path.rpartition("/")[2].lower()


def ending(of_name: str) -> str:
    """All files of a kind, such as `.proto` or `_spec.rb`."""
    return "ending:" + of_name


def folder(path: str) -> str:
    return "folder:" + path.rpartition("/")[2].lower()


def name(identifier: str) -> str:
    """An identifier, a flag or an error code. It is written as code, so it means just that."""
    return "name:" + identifier


def word(plain: str) -> str:
    """An ordinary word, which counts only where it is a file's, a folder's, a definition's or a program's name."""
    lowered = plain.lower()
    return "word:" + (lowered[:-1] if lowered.endswith("s") and len(lowered) > len("apis") else lowered)


def proper_name(plain: str) -> str:
    """A name such as ERP or Stripe, which counts only together with another in a file's title."""
    return "proper:" + plain


def command(program: str) -> str:
    return "command:" + program


def phrase(longest_word: str) -> str:
    return "phrase:" + longest_word


def plain_phrase(text: str) -> str:
    """Reduce error text to its words, so that quoting, case and spacing do not matter."""
    words = " ".join(re.findall(r"\w+", text.lower()))
    # zsh puts the program after the message, bash before it, and dash leaves out "command".
    if "not found" in words:
        words = re.sub(r"zsh (?:\d+ )?command not found (\w+)", r"\1 command not found", words)
        words = re.sub(r"(sh \d+ \w+) not found", r"\1 command not found", words)
    return words
