"""Sends `hook` on its way before anything heavy loads."""

import sys


def main() -> None:
    arguments = sys.argv[1:]
    if arguments[:1] == ["hook"] and arguments[1:2] in (["start"], ["end"]) and "--help" not in arguments:
        from session_close import hook

        hook.main(arguments[1], arguments[2:])
    else:
        from session_close.cli import app

        app.main(arguments)


if __name__ == "__main__":
    main()
