"""Registering the merge driver in git's config. It stays for as long as any agent is set up."""

import os
from collections.abc import Sequence
from pathlib import Path

from session_close.errors import SessionCloseError
from session_close.git import checkout, merge_driver
from session_close.install import command
from session_close.install.draft import Draft, mentions_us


def add_driver(draft: Draft, names: Sequence[str], root: Path | None) -> None:
    """Register the driver for the clone at `root`, or else for all of the user's repositories."""
    path = _config_file(root)
    if path:
        _register(draft, names, path, is_clones=root is not None)
    # A clone's own driver hides the user's, so one that `share` left here must be brought up to date too.
    clones = _config_file(Path.cwd())
    if root is None and clones and merge_driver.is_ours(merge_driver.registered(Path.cwd(), "--local")):
        _register(draft, (), clones, is_clones=True)


def _register(draft: Draft, names: Sequence[str], path: Path, *, is_clones: bool) -> None:
    # The agents work without the driver, so a config that is not ours to edit stops nothing.
    if os.path.lexists(path) and not (os.path.isfile(path) and os.access(path, os.W_OK)):
        draft.notes.append(f"{path} cannot be written, so git gets no merge driver. `session-close share` adds it.")
        return
    is_known = str(path) in draft.ledger.files
    try:
        text = draft.open(path)
    except SessionCloseError as error:
        draft.notes.append(f"Git gets no merge driver: {error.message}")
        return

    if merge_driver.is_the_users_own(text):
        draft.forget(path)
        return
    draft.put(path, merge_driver.with_section(text, command.program()))
    is_from_share = is_clones and merge_driver.is_in(text) and not is_known
    if is_from_share:
        draft.forget(path)
    else:
        entry = draft.ledger.files[str(path)]
        entry.agents = sorted({*entry.agents, *names})


def remove_driver(draft: Draft, names: Sequence[str], root: Path | None) -> None:
    """Take the driver out once the last agent goes. In a clone, one that `share` registered stays."""
    path = _config_file(root)
    if path is None:
        return
    entry = draft.ledger.files.get(str(path))
    if entry is None and root is not None:
        return
    if entry:
        entry.agents = [name for name in entry.agents if name not in names]
        if entry.agents:
            return
    if os.path.isfile(path) and os.access(path, os.W_OK) and mentions_us(path):
        try:
            text = draft.open(path)
        except SessionCloseError:
            return
        if not merge_driver.is_the_users_own(text):
            draft.put(path, merge_driver.without_section(text))
            draft.restore_if_empty(path)
    draft.forget(path)


def _config_file(root: Path | None) -> Path | None:
    if root is None:
        return merge_driver.user_config()
    repository = checkout.find(root)
    return repository.common / "config" if repository else None
