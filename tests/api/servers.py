"""The real `serve` process, on a free port of loopback."""

import contextlib
import os
import re
import subprocess

import httpx

from tests import kit

TOKEN = "a-token-for-tests"
AUTHORISED = {"Authorization": f"Bearer {TOKEN}"}


@contextlib.contextmanager
def serving():
    command, environment = [*kit.COMMAND, "serve", "--port", "0"], os.environ | {"SESSION_CLOSE_TOKEN": TOKEN}
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, encoding="utf-8") as process:
        try:
            line = process.stderr.readline()
            url = re.search(r"http://127\.0\.0\.1:\d+/cross", line)
            assert url, line
            with httpx.Client(base_url=url[0], headers=AUTHORISED, timeout=120) as client:
                yield process, client
        finally:
            process.kill()


def post(client, route, **body):
    response = client.post(route, json=body)
    assert response.status_code == 200, response.text
    return response.json()


def start(client, **fields):
    return post(client, "/sessions/start", **{"content_session_id": "c", "project": "shop"} | fields)[
        "memory_session_id"
    ]
