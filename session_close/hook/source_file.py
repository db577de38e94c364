"""What a source file is about: the names that it defines, and the words of its title. By patterns, for any language."""

import json
import os
import re

_MOST_BYTES = 400_000
LONG = 20_000  # characters; whoever opens a longer file is not at work on each thing that it defines
_TITLE_CHARACTERS = 400
_NOT_CODE = (".md", ".mdx", ".rst", ".txt", ".json", ".jsonl", ".lock", ".log", ".csv", ".svg", ".sum", ".output")
_MODIFIERS = r"(?:(?:export|default|pub(?:\(\w+\))?|public|private|protected|static|final|abstract|async|data) )*"
_DEFINITION = rf"""(?x)\n(?:
      [ \t]*{_MODIFIERS.replace(" ", "[ ]")}
        (?:def|class|function\*?|func|fun|fn|type|struct|enum|interface|trait|module|record|object|\#define)
        [ ](?:\([^)\n]*\)[ ]|self\.)?(\w+)
    | {_MODIFIERS.replace(" ", "[ ]")}(?:(?:const|let|var|val|static)[ ])?(\w+)[ ]*[:=]  # at the top level
      # a constant in a class or a block:
    | (?:\t|[ ]{{2,4}}){_MODIFIERS.replace(" ", "[ ]")}(?:\w+[ ])?([A-Z]\w+)[ ]*(?::[ ][\w\[\], ]+)?[ ]=[ ]
    | [ \t]*(?!if|for|while|switch|return|else|go[ ]|defer|case)(?:[\w<>\[\],.*&:?]++[ ])*\*?(\w+)
        \((?![^\n]*(?:["';]|=>|func\())[^\n]*\{{(?=\r?\n)  # a method of C, Java or TypeScript
    | (?i:create[ ](?:table|view|function)(?:[ ]if[ ]not[ ]exists)?)[ ]"?(?:\w+\.)?(\w+)
    )"""


def is_code(path: str) -> bool:
    return not path.lower().endswith(_NOT_CODE)


def read(path: str) -> str:
    """Read the start of a file. Empty if it cannot be read, or is no text."""
    if not os.path.isfile(path):  # a pipe would block
        return ""
    try:
        with open(path, "rb") as file:
            data = file.read(_MOST_BYTES)
    except OSError:
        return ""
    text = data.decode(json.detect_encoding(data), "replace")
    return "" if "\0" in text else text


def defined_names(text: str) -> list[str]:
    return list(dict.fromkeys("".join(groups) for groups in re.findall(_DEFINITION, "\n" + text)))


def around(text: str, passage: str) -> str:
    """Extend a passage of a file back to the start of the top-level block that it begins in."""
    at = text.find(passage) if passage.strip() else -1
    if at < 0:
        return ""
    starts = [found.start() for found in re.finditer(r"\n[^\W\d]", text[: at + 1])]
    return text[max(starts, default=0) : at + len(passage)]


def title(text: str) -> str:
    """Return the first line of the comment or docstring that opens a file. A licence header is none."""
    for line in text[:_TITLE_CHARACTERS].splitlines():
        if line.startswith("#!") or not line.strip(" \t\"'/*#"):
            continue
        is_comment = text.lstrip().startswith(('"""', "'''", "//", "/*", "# ", "#!"))
        is_licence = "copyright" in line.lower() or "license" in line.lower()
        return line if is_comment and not is_licence else ""
    return ""
