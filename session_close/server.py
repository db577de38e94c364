"""The memory over HTTP and MCP. Each needs its own extra, so neither is imported until it is asked for."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from session_close.api.http import create_app, create_router

__all__ = ["create_app", "create_router"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from session_close.base import errors

    with errors.needs_extra("server"):
        from session_close.api import http
    return getattr(http, name)
