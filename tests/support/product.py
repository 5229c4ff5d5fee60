"""The product as users start it: the real command, in a process of its own."""

import json
import os
import pty
import re
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support import forking

COMMAND = [sys.executable, "-m", "observable_agent"]
TOKEN = "Qz7-the-owners-token-in-tests"
"""Text that could be the start of a secret is held back, so this starts as no scripted text ends."""
AS_OWNER = {"Authorization": f"Bearer {TOKEN}"}


def cli(*arguments, env=None, **options):
    # What Python itself reads as it starts needs a new interpreter.
    forkable = sys.platform == "linux" and not any(name.startswith(("PYTHON", "LC_", "LANG")) for name in env or ())
    if forkable and options.keys() <= {"input"}:
        return forking.run([*map(str, arguments)], os.environ | (env or {}), options.get("input", ""))
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True, timeout=120, **options)


def cli_json(*arguments, **options):
    return json.loads(cli(*arguments, "--json", **options).stdout)


def at_terminal(typed, *arguments):
    """The exit status, and what the screen showed."""
    ours, theirs = pty.openpty()
    process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdin=theirs, stdout=theirs, stderr=theirs)
    os.close(theirs)
    os.write(ours, typed.encode())
    shown = b""
    with os.fdopen(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
        while True:
            shown += screen.read(4096)
    return process.wait(), shown.decode()


def until(condition, seconds=60):
    """Waits for something true, and returns it. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.03)
    return result


@dataclass
class Started:
    process: subprocess.Popen
    log: Path
    url: str = ""

    @property
    def output(self):
        return self.log.read_text()


@contextmanager
def background(*arguments, env=None, command=COMMAND, **options):
    with tempfile.NamedTemporaryFile() as log:
        process = subprocess.Popen(
            [*command, *map(str, arguments)], env=os.environ | (env or {}), stdout=log, stderr=log, **options
        )
        try:
            yield Started(process, Path(log.name))
        finally:
            process.kill()
            process.wait()


@contextmanager
def serving(*arguments, port=0, env=None, **options):
    env = {"OBSERVABLE_AGENT_OWNER_TOKEN": TOKEN} | (env or {})
    with background("serve", "--port", port, *arguments, env=env, **options) as server:
        server.url = address_of(server)
        yield server


def address_of(server):
    def announced():
        assert server.process.poll() is None, server.output
        return re.search(r"is at (http://[\d.]+:\d+)", server.output)

    return until(announced, 120)[1]
