"""Telling cheaply whether files have changed. The tool hook needs this, and cannot afford to import `fs`."""

import os


def stamp(path: os.PathLike[str] | str) -> str:
    """Return a value that changes whenever the file does; empty if it is missing."""
    try:
        info = os.stat(path)
    except OSError:
        return ""
    return f"{info.st_mtime_ns}:{info.st_size}:{info.st_ino}"


def stamps(paths: list[str]) -> dict[str, str]:
    return {path: stamp(path) for path in paths}
