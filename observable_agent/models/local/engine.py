"""The parent's hold on the child process. It belongs to no event loop, so that any loop or thread can share it."""

import asyncio
import json
import math
import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import AsyncGenerator
from contextlib import suppress
from pathlib import Path

import psutil
from pydantic import BaseModel

from observable_agent.models.local.source import ModelSource
from observable_agent.models.protocol import ModelError, Progress

POLL_SECONDS = 0.05
PROGRESS_SECONDS = 1.0
MAX_THREADS = 16
SPIN_COUNT = "10000"
"""How long an idle OpenMP thread spins. With the default, one other busy program slows the model many times over."""
HUGE_PAGES = "glibc.malloc.hugetlb=1"
"""Half of loading the model is otherwise the system handing out its memory, 4 kB at a time."""


class Plan(BaseModel, frozen=True):
    source: ModelSource
    prompts: Path
    """The folder for prompts that have been read already."""
    threads: int
    context: int
    slots: int


class Engine:
    """One child process, from its start to its end."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.socket = Path(tempfile.mkdtemp(prefix="observable-agent-")) / "model.sock"
        self.primed: set[str] = set()
        """The prompt prefixes that the child has in memory."""
        self.priming = threading.Lock()
        self._ready = False
        self._waiting = 0
        self._progress = ""
        self._failure: ModelError | None = None
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-m", f"{__package__}.child", plan.model_dump_json(), self.socket],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={"GOMP_SPINCOUNT": SPIN_COUNT, "GLIBC_TUNABLES": HUGE_PAGES}
            | os.environ
            | {"PYTHONPATH": os.pathsep.join(sys.path)},
            process_group=0,  # Ctrl-C goes to the terminal's group. It should stop the run, not unload the model.
        )
        threading.Thread(target=self._listen, name="local-model", daemon=True).start()

    @property
    def alive(self) -> bool:
        return self._failure is None and self.process.poll() is None

    async def start(self) -> AsyncGenerator[Progress, None]:
        """Wait until it serves. If everyone who waits gives up, the download or conversion ends too."""
        with _lock:
            self._waiting += 1
        try:
            said, due = "", time.monotonic() + PROGRESS_SECONDS / 2
            while not self._ready:
                if failure := self._failure:
                    raise ModelError(failure.kind, str(failure), retry=failure.retry)
                if self._progress != said and time.monotonic() >= due:
                    said, due = self._progress, time.monotonic() + PROGRESS_SECONDS
                    yield Progress(said)
                await asyncio.sleep(POLL_SECONDS)
        finally:
            with _lock:
                self._waiting -= 1
                if not self._ready and not self._waiting:
                    self.end()

    def end(self) -> ModelError:
        """Kill the child if it still lives, so that the next attempt starts another. Gives the error for this one."""
        self._failure = self._failure or ModelError(
            "unavailable",
            "The local model's process ended unexpectedly, perhaps for lack of memory: "
            "try again, lower OBSERVABLE_AGENT_LOCAL_CONTEXT, or use another model.",
        )
        self.process.kill()
        return self._failure

    def _listen(self) -> None:
        with self.process:
            assert self.process.stdout
            for line in self.process.stdout:
                # Native code may print here too.
                match json.loads(line) if line.startswith(b'{"') and line.endswith(b"}\n") else None:
                    case {"progress": message}:
                        self._progress = message
                    case {"ready": True}:
                        self._ready = True
                    case {"kind": kind, "message": message, "retry": retry}:
                        self._failure = ModelError(kind, message, retry=retry)
            self.end()
        shutil.rmtree(self.socket.parent, ignore_errors=True)


_engines: dict[Plan, Engine] = {}
_lock = threading.RLock()


def engine_for(plan: Plan) -> Engine:
    with _lock:
        if plan not in _engines or not _engines[plan].alive:
            _engines[plan] = Engine(plan)
        return _engines[plan]


def usable_cores() -> int:
    """More threads than this slow the model down. A container shows its host's cores, but has a quota."""
    limits = [MAX_THREADS, psutil.cpu_count(logical=False) or os.cpu_count() or 1]
    if hasattr(os, "sched_getaffinity"):
        limits.append(len(os.sched_getaffinity(0)))
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        limits.append(math.ceil(int(quota) / int(period)))
    return min(limits)
