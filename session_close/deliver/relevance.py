"""Which lines bear on the prompt, and which on the folder, branch and uncommitted files at hand."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from session_close import words
from session_close.git import checkout
from session_close.git.run import git_output
from session_close.model.project import Project
from session_close.model.trunks import TRUNKS

_MOST_FOR_PROMPT = 5
_PROMPT_CHARACTERS = 4000
_MOST_UNCOMMITTED = 50
_STEM_START = 3  # letters that a stem always shares with its word


def for_prompt(prompt: str, texts: Sequence[str]) -> list[str]:
    """Pick the few texts that share the most with a prompt. A word that few texts have weighs more."""
    wanted = words.terms(prompt[:_PROMPT_CHARACTERS])
    if not wanted:
        return []
    starts = {_start_of_word(term) for term in wanted}
    shared = {}
    for text in texts:
        # Stemming is the slow part, and most texts can be ruled out without it.
        lowered = text.casefold()
        if any(start in lowered for start in starts):
            shared[text] = wanted & words.terms(text)

    texts_with: Counter[str] = Counter()
    for terms in shared.values():
        texts_with.update(terms)
    scores = {}
    for text, terms in shared.items():
        if terms:
            scores[text] = sum(1 / texts_with[term] for term in terms)
    best_first = sorted(scores, key=lambda text: -scores[text])
    return best_first[:_MOST_FOR_PROMPT]


def at_hand(project: Project, cwd: Path | None) -> re.Pattern[str] | None:
    """Make a pattern that finds the working folder, the branch or an uncommitted file in a line."""
    if not project.checkout or cwd is None:
        return None
    names = set()
    here = cwd.resolve()
    if here.is_relative_to(project.checkout) and here != Path(project.checkout):
        names.add(here.name)
    repository = checkout.find(Path(project.checkout))
    if repository:
        if repository.branch() not in ("", *TRUNKS):
            names.add(repository.branch())
        status = git_output(project.checkout, "status", "--porcelain", "-z", "--no-renames")
        for row in status.split("\0")[:_MOST_UNCOMMITTED]:
            _, _, path = row.strip().partition(" ")
            names.add(PurePosixPath(path.strip()).name)
    names.discard("")
    if not names:
        return None
    any_name = "|".join(re.escape(name) for name in sorted(names))
    return re.compile(rf"(?<![\w-])(?:{any_name})(?![\w-])")


def _start_of_word(stem: str) -> str:
    """Return the letters that every word with this stem starts with. A stem's last letter may differ."""
    certain = stem[:-1] or stem
    return certain[:_STEM_START]
