"""No error leaves its reader without a way out."""

import ast
from pathlib import Path

import session_close

PACKAGE = Path(session_close.__file__).parent
ERRORS = ("SessionCloseError", "NotFoundError", "ConflictError")
# These answer a key that does not apply in the review, in one short line beside the list of keys.
KEY_REFUSALS = ("review/tui/", "review/proposals.py", "upkeep/browse_app.py")


def is_error(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func).split(".")[-1] in ERRORS


def has_hint(call):
    hints = [*call.args[1:], *(keyword.value for keyword in call.keywords if keyword.arg == "hint")]
    return bool(hints) and ast.unparse(hints[0]) != "''"


def test_every_error_is_made_with_a_hint():
    without = []
    for path in PACKAGE.rglob("*.py"):
        name = path.relative_to(PACKAGE).as_posix()
        if name.startswith(KEY_REFUSALS):
            continue
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if is_error(node) and not has_hint(node):
                without.append(f"{name}:{node.lineno}")
    assert without == []
