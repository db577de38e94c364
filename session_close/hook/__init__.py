"""The hooks. They read the snapshot that writers compiled, match and print, with the standard library alone.

A hook has about two Python starts of time, so nothing here imports even `typing` or `pathlib`, and a pattern is
compiled only when it is used. Where the snapshot is stale, and at a session's end, `main` calls the application.
"""
