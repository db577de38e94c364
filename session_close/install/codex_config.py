"""Our MCP server's table in Codex's config.toml, edited as text so that comments and layout stay."""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from session_close.agents import command
from session_close.base.errors import SessionCloseError
from session_close.base.home import PROGRAM

# Our table or one below it, up to its last setting: comments after that belong to what follows.
_OUR_TABLE = re.compile(
    rf"""
    ^\[mcp_servers\.["']?{PROGRAM}["']?[].].*\n?  # the header
    (?:
        (?:[ \t]*(?:\#.*)?\r?\n)*                 # blank lines and comments
        [ \t]*[^\s\#\[].*\n?                      # a setting
    )*
    """,
    re.MULTILINE | re.VERBOSE,
)
_RUN_SETTING = re.compile(r"^(command|args) *=[^\r\n]*", re.MULTILINE)


def server(path: Path, text: str) -> Any:
    """The MCP entry under our name, whoever wrote it."""
    try:
        servers = tomllib.loads(text).get("mcp_servers")
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise SessionCloseError(f"{path} is not valid TOML: {error}.", "Mend it and run the command again.") from None
    return servers.get(PROGRAM) if isinstance(servers, dict) else None


def add_server(path: Path, text: str, program: list[str]) -> str:
    run = {"command": program[0], "args": [*program[1:], "mcp"]}
    present = server(path, text)
    if present is None:
        return _checked(path, text, _with_new_table(text, run))
    if not command.server_program(present):
        return text
    if all(present.get(key) == value for key, value in run.items()):
        return text
    return _checked(path, text, _repointed(text, run))


def remove_server(path: Path, text: str) -> str:
    if not command.server_program(server(path, text)):
        return text
    edited = text
    while table := _OUR_TABLE.search(edited):
        before = edited[: table.start()]
        after = edited[table.end() :]
        # The line end that was put before the table goes too, unless it now parts two lines.
        if not after or after[0] in "\r\n" or re.search(r"\n\r?\n\Z", before):
            before = re.sub(r"\r?\n\Z", "", before)
        edited = before + after
    return _checked(path, text, edited)


def _with_new_table(text: str, run: dict[str, Any]) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    table = f"[mcp_servers.{PROGRAM}]{newline}"
    for key in run:
        table += _setting(key, run) + newline
    if not text:
        return table
    return text + newline + table


def _repointed(text: str, run: dict[str, Any]) -> str:
    """`text` with our table's command replaced. What else the user set there stays."""

    def new_line(line: re.Match[str]) -> str:
        return _setting(line[1], run)

    def new_table(table: re.Match[str]) -> str:
        return _RUN_SETTING.sub(new_line, table[0])

    return _OUR_TABLE.sub(new_table, text)


def _setting(key: str, run: dict[str, Any]) -> str:
    # JSON's strings and lists are valid TOML.
    return f"{key} = {json.dumps(run[key], ensure_ascii=False)}"


def _checked(path: Path, before: str, after: str) -> str:
    """`after`, if it differs from `before` in our table and nowhere else."""
    try:
        ours_before, rest_before = _split(before)
        ours_after, rest_after = _split(after)
        if rest_before == rest_after and ours_before != ours_after:
            return after
    except (tomllib.TOMLDecodeError, AttributeError, TypeError):
        pass
    raise SessionCloseError(
        f"{path} lists its MCP servers in a form that cannot be edited safely.",
        f"Use `codex mcp add {PROGRAM} -- {PROGRAM} mcp` or `codex mcp remove {PROGRAM}`. Nothing was changed.",
    )


def _split(text: str) -> tuple[Any, dict[str, Any]]:
    """Our table, and all the other settings."""
    settings = tomllib.loads(text)
    ours = settings.setdefault("mcp_servers", {}).pop(PROGRAM, None)
    return ours, settings
