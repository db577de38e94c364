"""Stopping an action at any one of its system calls."""

import contextlib
import itertools
import os

import pytest

CALLS = ("open", "fsync", "replace", "unlink")


@contextlib.contextmanager
def intercepted(step, fault, calls=CALLS):
    """From the given step on, `fault` runs before each of these system calls. Yields the calls that it met."""
    counter, met = itertools.count(), []

    def wrap(name, real):
        def call(*arguments, **options):
            if next(counter) >= step:
                met.append(name)
                fault(name, arguments, len(met))
            return real(*arguments, **options)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for name in calls:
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
