"""What every part shares: the model server, a scratch folder, and child processes that call no one else."""

import asyncio
import os
import secrets
import sys
import tempfile
from asyncio.subprocess import PIPE, Process
from collections.abc import AsyncIterator
from contextlib import AbstractAsyncContextManager, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2

from benchmarks.speed.script import Script

ROOT = Path(__file__).parents[2]
TOKEN = secrets.token_hex()
"""The owner's, for each of our servers."""
_INHERITED = ("PATH", "LANG", "TMPDIR", "PYTHONPATH")
"""So no key, proxy or tracing address of yours reaches a child."""
_NO_CALLING_HOME = {
    "DO_NOT_TRACK": "1",
    "GRADIO_ANALYTICS_ENABLED": "False",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_HUB_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "PYDANTIC_AI_NO_BANNER": "1",
    "PYDANTIC_AI_NO_VERSION_CHECK": "1",
}


@dataclass(frozen=True)
class Notes:
    """What the model server saw of one script. Times are Unix time, which Chromium shares."""

    sent: list[tuple[int, float]]
    steps: list[int]
    dropped: float | None
    """When the client hung up in mid-reply."""
    read: int
    """The bytes of all its requests' bodies."""


@dataclass
class Bench:
    peers: str
    home: Path
    http: httpx2.AsyncClient
    quick: bool = False
    origin: str = ""

    @property
    def url(self) -> str:
        return f"{self.origin}/v1"

    def sized(self, full: int) -> int:
        return max(full // 20, 2) if self.quick else full

    async def notes(self, script: Script) -> Notes:
        return Notes(**(await self.http.get(f"{self.origin}/{script.name}")).json())

    async def finished(self, script: Script) -> Notes:
        notes = await self.notes(script)
        if notes.steps != list(range(1, script.steps + 1)):
            raise RuntimeError(f"the model was asked for steps {notes.steps} of {script.steps}")
        return notes

    def database(self) -> str:
        return f"sqlite:///{tempfile.mkdtemp(dir=self.home)}/runs.db"

    def python(self, contender: str) -> str:
        return sys.executable if contender == "ours" else self.peers

    def child(self, *command: object, database: str = "", **options: Any) -> AbstractAsyncContextManager[Process]:
        own = {
            "HOME": str(self.home),
            "OBSERVABLE_AGENT_DATABASE_URL": database or self.database(),
            "OBSERVABLE_AGENT_OWNER_TOKEN": TOKEN,
            "OBSERVABLE_AGENT_WIKIPEDIA_API": f"{self.origin}/w/api.php",
        }
        inherited = {name: os.environ[name] for name in _INHERITED if name in os.environ}
        env = inherited | _NO_CALLING_HOME | own | options.pop("env", {})
        return _running(*map(str, command), env=env, cwd=ROOT, **options)


@asynccontextmanager
async def open_bench(peers: str, *, quick: bool = False) -> AsyncIterator[Bench]:
    with tempfile.TemporaryDirectory(prefix="speed-") as home:
        async with httpx2.AsyncClient(
            trust_env=False, headers={"Authorization": f"Bearer {TOKEN}"}, timeout=120
        ) as http:
            bench = Bench(str(Path(peers).absolute()), Path(home), http, quick)
            async with bench.child(sys.executable, "-m", "benchmarks.speed.model", stdout=PIPE) as model:
                bench.origin = f"http://127.0.0.1:{int(await reply(model))}"
                yield bench


async def reply(process: Process) -> bytes:
    assert process.stdout
    if line := await process.stdout.readline():
        return line
    raise RuntimeError("a child process ended early; its own error is above")


@asynccontextmanager
async def _running(*command: str, **options: Any) -> AsyncIterator[Process]:
    process = await asyncio.create_subprocess_exec(*command, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.wait()
