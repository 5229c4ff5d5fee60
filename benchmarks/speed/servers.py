"""Each product's own web server, started as its users start it."""

import asyncio
import socket
import sys
import time
from asyncio.subprocess import DEVNULL
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2
import psutil

from benchmarks.speed import agents, tool
from benchmarks.speed.bench import Bench
from benchmarks.speed.script import Script


@dataclass(frozen=True)
class Server:
    port: int
    process: psutil.Process
    http: httpx2.AsyncClient
    start_up: float
    """Seconds from the command until it served its index."""

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def runs(self) -> str:
        return f"{self.origin}/api/v1/runs"

    def cpu(self) -> float:
        return sum(self.process.cpu_times()[:2])

    async def start(self, script: Script) -> str:
        return str((await self.http.post(self.runs, json={"task": script.task})).raise_for_status().json()["id"])


def _ours(bench: Bench, port: int) -> list[object]:
    model = ["--model", "compatible:scripted", "--base-url", bench.url, "--max-steps", agents.MAX_STEPS]
    return [sys.executable, "-m", "observable_agent", "serve", "--port", port, "--tools", tool.__file__, *model]


def _smolagents(bench: Bench, port: int) -> list[object]:
    code = f"""
from smolagents import GradioUI
from benchmarks.speed.agents import smolagents_agent
ui = GradioUI(smolagents_agent({bench.url!r}), reset_agent_memory=True)
ui.launch(share=False, server_name="127.0.0.1", server_port={port})
"""
    return [bench.peers, "-c", code]


def _adk(bench: Bench, port: int) -> list[object]:
    files = {
        ".adk/config.json": '{"telemetry": false}',
        "agents/scripted/agent.py": f"from {agents.__name__} import adk_agent\nroot_agent = adk_agent({bench.url!r})",
    }
    for name, text in files.items():
        (bench.home / name).parent.mkdir(parents=True, exist_ok=True)
        (bench.home / name).write_text(text)
    options = ["--host", "127.0.0.1", "--port", port, "--no-reload", "--no_use_local_storage"]
    return [bench.peers, "-m", "google.adk.cli", "web", *options, bench.home / "agents"]


COMMANDS = {"ours": _ours, "smolagents": _smolagents, "adk": _adk}


@asynccontextmanager
async def serving(bench: Bench, product: str = "ours", database: str = "") -> AsyncIterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, log, began = COMMANDS[product](bench, port), Path(bench.home, f"{port}.log"), time.monotonic()
    with log.open("w") as output:
        async with bench.child(*command, database=database, stdin=DEVNULL, stdout=output, stderr=output) as process:
            while not await _answers(bench, port):
                if process.returncode is not None:
                    raise RuntimeError(f"{product} didn't start:\n{log.read_text()}")
                await asyncio.sleep(0.05)
            yield Server(port, psutil.Process(process.pid), bench.http, time.monotonic() - began)


async def _answers(bench: Bench, port: int) -> bool:
    with suppress(httpx2.TransportError):
        return not (await bench.http.get(f"http://127.0.0.1:{port}/")).is_error
    return False
