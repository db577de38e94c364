"""A shell script's words. Whatever looks at the commands that an agent ran starts from these."""

import re

SEPARATORS = frozenset(";&|()`\n")
# Patterns are left to re's cache: many hooks need neither, and cannot afford to compile them.
_HEREDOC = r"(?ms)<<-?[ \t]*\\?['\"]?(\w+)['\"]?([^\n]*)\n.*?(?:^\s*\1$|\Z)"
_WORD = r"""(?s)[;&|()`\n]|(?:"(?:\\.|[^"\\])*+"|'[^']*'|\\.|[^\s;&|()`"'\\])++"""


def shell_words(script: str) -> list[str]:
    """List a script's words, with their quotes, and its separators. The text of a here-document is left out."""
    script = script.replace("\\\n", " ")
    if "<<" in script:
        script = re.sub(_HEREDOC, r"\2", script)
    return re.findall(_WORD, script)


def program_name(word: str) -> str:
    """Name the program that a word runs, without its quotes and its folder."""
    path = word.strip("\"'").replace("\\", "/")
    return path.rpartition("/")[2].removesuffix(".exe")
