"""Pages are parsed in child processes. A thread that is stuck in a parser can't be stopped, but a process can."""

import contextlib
import json
import os
import subprocess
import sys
import threading
from pathlib import Path
from typing import Any

from observable_agent.tools.reading.page import Page
from observable_agent.tools.threads import in_thread
from observable_agent.tools.tool import ToolError

MAX_READERS = 4
MAX_SECONDS = 20

# Plain threads and pipes, because a reader outlives the event loop of the run that started it.
_turns = threading.Semaphore(MAX_READERS)
_idle: list[subprocess.Popen[bytes]] = []


async def extract(body: bytes, content_type: str, *, whole: bool = True) -> Page:
    job = _Job({"length": len(body), "content_type": content_type, "whole": whole, "seconds": MAX_SECONDS}, body)
    try:
        answer = await in_thread(job.run)
    finally:
        job.abandon()
    if "error" in answer:
        raise ToolError(answer["error"])
    return Page(**answer)


class _Job:
    def __init__(self, header: dict[str, object], body: bytes) -> None:
        self._message = json.dumps(header).encode() + b"\n" + body
        self._lock = threading.Lock()
        self._reader: subprocess.Popen[bytes] | None = None
        self._abandoned = False

    def run(self) -> dict[str, Any]:
        with _turns:
            with self._lock:
                if self._abandoned:
                    return {}
                reader = self._reader = _free_reader()
            line = _exchange(reader, self._message)
            with self._lock:
                self._reader = None
                if line.endswith(b"\n") and not self._abandoned:
                    _idle.append(reader)
                    return dict(json.loads(line))
            _close(reader)
            return {"error": "the page is too complex to read within the limits of time and memory."}

    def abandon(self) -> None:
        with self._lock:
            self._abandoned = True
            if self._reader:
                self._reader.kill()


def _exchange(reader: subprocess.Popen[bytes], message: bytes) -> bytes:
    assert reader.stdin and reader.stdout
    try:
        reader.stdin.write(message)
        reader.stdin.flush()
        return reader.stdout.readline()
    except OSError:
        return b""


def _free_reader() -> subprocess.Popen[bytes]:
    with contextlib.suppress(IndexError):
        while (reader := _idle.pop()).poll() is not None:
            _close(reader)
        return reader
    package_folder = str(Path(__file__).parents[3])  # a Space imports the package without installing it
    return subprocess.Popen(
        [sys.executable, "-P", "-m", f"{__package__}.reader"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, [os.environ.get("PYTHONPATH"), package_folder]))},
    )


def _close(reader: subprocess.Popen[bytes]) -> None:
    with contextlib.suppress(OSError), reader:
        reader.kill()
