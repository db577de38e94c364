"""Reviewed, evidenced project memory for coding agents.

The public API is what this module and `session_close.server` export, as far as docs/api.md lists it.
"""

TYPE_CHECKING = False  # importing typing would slow every start
if TYPE_CHECKING:
    from session_close.api.workspace import Workspace
    from session_close.base.errors import ConflictError, NotFoundError, SessionCloseError

__all__ = ["ConflictError", "NotFoundError", "SessionCloseError", "Workspace"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(f"{__name__}.{'base.errors' if name.endswith('Error') else 'api.workspace'}"), name)
