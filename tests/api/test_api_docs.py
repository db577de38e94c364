import inspect
import os
import re
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from session_close import Workspace
from tests.api.servers import TOKEN, serving

PAGE = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")


def example(heading):
    return re.search(rf"(?ms)^## {heading}\n.*?^```\w+\n(.*?)^```", PAGE)[1]


def output(*command):
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ["PATH"]])
    environment = os.environ | {"PATH": path, "SESSION_CLOSE_TOKEN": TOKEN}
    done = subprocess.run(command, env=environment, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_the_mcp_example_finds_what_the_python_example_saved():
    assert "JWT" in output(sys.executable, "-c", example("Python"))
    assert "Auth uses JWT, not cookies" in output(sys.executable, "-c", example("MCP"))


def test_the_http_example():
    if not (shutil.which("curl") and shutil.which("sh")):
        pytest.skip("needs sh and curl")
    with serving() as (_, client):
        printed = output("sh", "-ec", example("HTTP").replace("8765", str(client.base_url.port)))
    assert '"text":"Invoices are numbered per country."' in printed


def test_each_public_call_has_the_parameters_and_defaults_that_the_page_gives():
    calls = re.findall(r"(?m)^\| `(\w+)\((.*?)\)` \|", PAGE)
    assert len(calls) == 16
    for name, written in calls:
        real = inspect.signature(Workspace if name == "Workspace" else getattr(Workspace(), name)).parameters
        promised = inspect.signature(eval(f"lambda {written}: None")).parameters.values()
        assert [(p.name, p.kind, p.default) for p in list(real.values())[: len(promised)]] == [
            (p.name, p.kind, p.default) for p in promised
        ]
