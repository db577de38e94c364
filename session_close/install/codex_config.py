"""Our MCP server's table in Codex's config.toml, edited as text so that comments and layout stay."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from session_close.errors import SessionCloseError
from session_close.install import command
from session_close.install.hosts import NAME

# Our table or one below it, up to its last setting: comments after that belong to what follows.
_TABLE = re.compile(
    rf"""^\[mcp_servers\.["']?{NAME}["']?[].].*\n?(?:(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*[^\s#\[].*\n?)*""", re.MULTILINE
)


def server(path: Path, text: str) -> Any:
    servers = _load(path, text).get("mcp_servers")
    return servers.get(NAME) if isinstance(servers, dict) else None


def add_server(path: Path, text: str, program: list[str]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    run = {"command": program[0], "args": [*program[1:], "mcp"]}
    lines = {key: f"{key} = {json.dumps(value, ensure_ascii=False)}" for key, value in run.items()}
    present = server(path, text)
    if present is None:
        table = newline.join([f"[mcp_servers.{NAME}]", *lines.values(), ""])
        return _checked(path, text, text + newline + table if text else table)
    if not command.server_program(present) or all(present.get(key) == value for key, value in run.items()):
        return text

    def repoint(table: re.Match[str]) -> str:
        return re.sub(r"(?m)^(command|args) *=[^\r\n]*", lambda line: lines[line[1]], table[0])

    return _checked(path, text, _TABLE.sub(repoint, text))


def remove_server(path: Path, text: str) -> str:
    if not command.server_program(server(path, text)):
        return text
    edited = text
    while table := _TABLE.search(edited):
        head, tail = edited[: table.start()], edited[table.end() :]
        # The line end that was put before the table goes too, unless it now parts two lines.
        if not tail or tail[0] in "\r\n" or re.search(r"\n\r?\n\Z", head):
            head = re.sub(r"\r?\n\Z", "", head)
        edited = head + tail
    return _checked(path, text, edited)


def _checked(path: Path, before: str, after: str) -> str:
    """`after`, if it differs from `before` in our table and nowhere else."""
    try:
        tables = [tomllib.loads(before), tomllib.loads(after)]
        ours = [table.setdefault("mcp_servers", {}).pop(NAME, None) for table in tables]
        if tables[0] == tables[1] and ours[0] != ours[1]:
            return after
    except (tomllib.TOMLDecodeError, AttributeError, TypeError):
        pass
    raise SessionCloseError(
        f"{path} lists its MCP servers in a form that cannot be edited safely.",
        f"Use `codex mcp add {NAME} -- {NAME} mcp` or `codex mcp remove {NAME}`. Nothing was changed.",
    )


def _load(path: Path, text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SessionCloseError(f"{path} is not valid TOML: {error}.", "Mend it and run the command again.") from None
