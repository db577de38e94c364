"""Sends `hook` on its way before anything heavy loads."""

import gc
import sys


def main() -> None:
    arguments = sys.argv[1:]
    names_a_hook = len(arguments) > 1 and arguments[0] == "hook" and not arguments[1].startswith("-")
    if names_a_hook and "--help" not in arguments:
        from session_close.hook.main import main as answer

        answer(arguments[1], arguments[2:])
    else:
        # Imports and transcripts make many objects and few cycles, so collect seldom, and not at exit.
        gc.set_threshold(100_000)
        from session_close.cli import app

        try:
            app.main(arguments)
        finally:
            gc.freeze()


if __name__ == "__main__":
    main()
