"""Stopping an action at any one of its system calls."""

import contextlib
import errno
import itertools
import os
import sqlite3
from functools import partial

import pytest

CALLS = ("open", "fsync", "replace", "unlink", "commit")


@contextlib.contextmanager
def intercepted(step, fault, calls=CALLS):
    """From the given step on, `fault` runs before each of these calls, and they are listed in what this yields.

    "commit" is the database's; the others are system calls.
    """
    counter, met = itertools.count(), []

    def wrap(name, real):
        def call(*arguments, **options):
            if next(counter) >= step:
                met.append(name)
                fault(name, arguments, len(met))
            return real(*arguments, **options)

        return call

    class Connection(sqlite3.Connection):
        def __exit__(self, kind, *details):
            try:
                if kind is None:
                    wrap("commit", lambda path: None)(self.execute("PRAGMA database_list").fetchone()[2])
            except OSError as cause:
                self.rollback()
                error = sqlite3.OperationalError(cause.strerror)
                error.sqlite_errorcode = sqlite3.SQLITE_FULL if cause.errno == errno.ENOSPC else sqlite3.SQLITE_READONLY
                raise error from None
            return super().__exit__(kind, *details)

    with pytest.MonkeyPatch.context() as patch:
        for name in calls:
            if name == "commit":
                patch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Connection))
            else:
                patch.setattr(os, name, wrap(name, getattr(os, name)))
        yield met


def killed(action, step, calls=CALLS):
    """Whether a child process that runs `action` lasted to that step, and died there."""
    if not (child := os.fork()):
        code = 1
        try:
            with intercepted(step, lambda *_: os._exit(9), calls):
                action()
            code = 0
        finally:
            os._exit(code)
    code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    assert code in (0, 9)
    return code == 9
