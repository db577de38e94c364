"""Running an agent's program as a model: on the user's own login, with a time limit, in a throwaway folder."""

import contextlib
import json
import os
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from session_close.base.errors import SessionCloseError
from session_close.base.home import CHILD_MARKER
from session_close.close.extractors import calls

ROLE = "You extract project memory from a coding session. Follow the rubric at the start of the message."
TIMEOUT = 600
_SECONDS_TO_QUIT = 3


class Output(Struct, frozen=True):
    status: int
    stdout: str
    stderr: str

    @property
    def complaint(self) -> str:
        """What the program said, for when it did not answer in the form that was asked for."""
        return self.stderr.strip() or self.stdout.strip() or f"exit status {self.status}"


class Program:
    def __init__(self, command: str, product: str) -> None:
        """`command` is how errors name the call, such as "claude -p". Its first word is looked up on PATH."""
        name = command.split()[0]
        path = shutil.which(name)
        if path is None:
            hint = f"Install {product}, or use --extractor rules."
            raise SessionCloseError(f"The {name} command is not on PATH.", hint)
        self._command = command
        self._path = os.path.abspath(path)

    def run(
        self, arguments: Sequence[str], folder: Path, message: str = "", variables: Mapping[str, str] | None = None
    ) -> Output:
        """The message goes on stdin: other users can see arguments, and a Windows launcher cuts them at a newline."""
        environment = {**os.environ, **(variables or {}), CHILD_MARKER: "1"}
        pipe = subprocess.PIPE
        try:
            process = subprocess.Popen(
                [self._path, *arguments], stdin=pipe, stdout=pipe, stderr=pipe, env=environment, cwd=folder
            )
        except OSError as error:
            raise self.failure(str(error)) from None
        with process:
            try:
                stdout, stderr = process.communicate(message.encode("utf-8", "replace"), TIMEOUT)
            except subprocess.TimeoutExpired:
                raise self.failure(f"no answer in {TIMEOUT // 60} minutes") from None
            finally:
                _end(process)
        return Output(process.returncode, stdout.decode("utf-8", "replace"), stderr.decode("utf-8", "replace"))

    def failure(self, cause: str, hint: str = "") -> SessionCloseError:
        return calls.failure(f"`{self._command}` failed: {cause}", hint)


@contextlib.contextmanager
def empty_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="session-close-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def json_or_none(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return None


def provider_message(said: str) -> str:
    """The sentence in a provider's error, which programs pass on as the JSON that it came in."""
    return str(calls.field(json_or_none(said), "error", "message") or said)


def _end(process: "subprocess.Popen[bytes]") -> None:
    """Ask first: a launcher passes that on to the real program, which a kill would leave running."""
    process.terminate()
    try:
        process.wait(_SECONDS_TO_QUIT)
    except subprocess.TimeoutExpired:
        process.kill()
