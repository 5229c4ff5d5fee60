"""Runs of hundreds of steps and 10 MB: what they cost to make, to watch and to open, and whether others wait."""

import asyncio
import json
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from statistics import median
from typing import Any

import psutil
from sqlalchemy import delete

from benchmarks.speed import report
from benchmarks.speed.bench import Bench, reply
from benchmarks.speed.script import Script
from benchmarks.speed.servers import Server, serving
from benchmarks.speed.tool import look_up
from observable_agent.store import Store, new_id
from observable_agent.store.index import digests

STEPS, TOKENS = (50, 500), 40
MOST_TIMES, MOST_OF_SENDING = 12, 2
FIRST_SECONDS, SECOND_SECONDS = 1, 0.2
PAUSE_SECONDS, LONGEST_LIST_SECONDS = 0.05, 1
_RUNS = ("-m", "benchmarks.speed.long_runs")


async def measure(bench: Bench) -> None:
    database = bench.database()
    *_, short, own = await _own(bench, database)
    watched = await _watched(bench, database)
    async with serving(bench, database=database) as server:
        await _opening(server, short, {"Ours": own, "Watched, and not yet checked": watched})
        await _waiting(bench, server, database, own, watched)


async def _own(bench: Bench, database: str) -> list[str]:
    scripts = [Script(2, TOKENS), *(Script(bench.sized(steps), TOKENS) for steps in STEPS)]
    command = (sys.executable, *_RUNS, "ours", bench.url, *(script.task for script in scripts))
    async with bench.child(*command, database=database, stdout=PIPE) as worker:
        runs = [json.loads(await reply(worker)) for _ in scripts]
    sizes = [await bench.notes(script) for script in scripts]
    if any(notes.steps != [*range(1, script.steps + 1)] * 2 for script, notes in zip(scripts, sizes, strict=True)):
        raise RuntimeError("the model wasn't asked for each step twice")
    _, few, many = runs  # the first pays for imports and caches
    rows = {"The whole run": "whole", "Of that, up to the answer": "loop", "Only sending its requests": "sending"}
    report.table(
        "CPU for a run with results of 20 kB",
        ["", *(f"{script.steps} steps" for script in scripts[1:]), "Times"],
        [
            *([row, report.ms(few[it]), report.ms(many[it]), f"{many[it] / few[it]:.1f}"] for row, it in rows.items()),
            ["Sent", *(report.size(notes.read / 2) for notes in sizes[1:]), f"{sizes[2].read / sizes[1].read:.1f}"],
        ],
    )
    met = many["whole"] <= max(MOST_TIMES * few["whole"], MOST_OF_SENDING * many["sending"])
    report.target(f"at most {MOST_TIMES} times the CPU, or {MOST_OF_SENDING} times that of only sending", met)
    return [run["run"] for run in runs]


async def _watched(bench: Bench, database: str) -> str:
    store, columns = Store(database), []
    upstreams = dict.fromkeys(("OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"), bench.url)
    for steps in map(bench.sized, STEPS):
        script, cpu = Script(steps, TOKENS), 0.0
        command = (sys.executable, "-m", "observable_agent", "watch", "--", sys.executable, *_RUNS, "program")
        options = {"database": database, "env": upstreams, "stdout": PIPE, "stderr": DEVNULL}
        async with bench.child(*command, script.task, **options) as relay:
            process, printed = psutil.Process(relay.pid), asyncio.create_task(relay.communicate())
            while not (await asyncio.wait([printed], timeout=0.02))[0]:
                with suppress(psutil.Error):
                    cpu = max(cpu, sum(process.cpu_times()[:2]))
        await bench.finished(script)
        program, state = json.loads(printed.result()[0]), store.state(store.resolve("last").id)
        if not (state.watched and state.answer and sum(bool(one.result) for one in state.calls()) == steps - 1):
            raise RuntimeError("the watched run wasn't recorded whole")
        columns.append((cpu - program["before"], program["sending"]))
    rows = zip(("The relay", "The program's sending"), *columns, strict=True)
    report.table(
        "CPU for the same run by a watched program",
        ["", *(f"{bench.sized(steps)} steps" for steps in STEPS), "Times"],
        ([row, report.ms(few), report.ms(many), f"{many / few:.1f}"] for row, few, many in rows),
    )
    return state.id


async def _open(server: Server, run_id: str) -> tuple[float, float, int]:
    """All that the page asks for about a run. The seconds until its steps have come, until all has, and the size."""
    began, shown, pieces = time.monotonic(), 0.0, []
    async with server.http.stream("GET", f"{server.origin}/ui/runs/{run_id}/feed") as feed:
        async for piece in feed.raise_for_status().aiter_bytes():
            pieces.append(piece)
            shown = shown or (time.monotonic() - began) * (b"\n\n" in piece)
    for path in ("waiting", f"runs/{run_id}/head"):
        (await server.http.get(f"{server.origin}/ui/{path}")).raise_for_status()
    if b'{"ended":"answered"' not in b"".join(pieces[-2:]):
        raise RuntimeError("the run didn't open")
    return shown, time.monotonic() - began, sum(map(len, pieces))


async def _opening(server: Server, other: str, runs: dict[str, str]) -> None:
    await _open(server, other)  # the first of any size pays for imports and templates
    times = {name: (await _open(server, run_id), await _open(server, run_id)) for name, run_id in runs.items()}
    report.table(
        "Opening the longer run, on a server that hasn't seen it",
        ["", "Steps and answer", "With its checks", "The second time", "Sent"],
        ([name, *map(report.ms, (*one[:2], two[1])), report.size(one[2])] for name, (one, two) in times.items()),
    )
    met = all(one[0] <= FIRST_SECONDS and two[1] <= SECOND_SECONDS for one, two in times.values())
    report.target(f"its steps and answer in {FIRST_SECONDS} s, and all in {SECOND_SECONDS} s the second time", met)


async def _waiting(bench: Bench, server: Server, database: str, own: str, watched: str) -> None:
    async def ask(method: str, path: str, **options: Any) -> Any:
        return (await server.http.request(method, f"{server.runs}{path}", **options)).raise_for_status()

    async def index() -> None:
        with Store(database).database.write() as connection:
            connection.execute(delete(digests).where(digests.c.run_id == own))
        await ask("GET", "?search=nowhere")

    copy, steps = new_id(), bench.sized(STEPS[-1])
    file = (await ask("GET", f"/{own}/export")).content.replace(own.encode(), copy.encode())
    await ask("GET", "?unfound=true")
    jobs: dict[str, Callable[[], Awaitable[object]]] = {
        "Nothing": partial(asyncio.sleep, 0.5),
        "Importing": partial(ask, "POST", "/import", content=file),
        "Exporting": partial(ask, "GET", f"/{own}/export?format=html"),
        "Opening": partial(_open, server, copy),
        "Showing what the model saw": partial(ask, "GET", f"/{own}/steps/{steps}/request"),
        "Comparing": partial(ask, "GET", f"/../../../ui/runs/{own}/compare/{watched}"),
        "Diffing": partial(ask, "GET", f"/{own}/diff/{watched}"),
        "Indexing": index,
        # Last, since the fork goes on after the response.
        "Forking": partial(ask, "POST", f"/{own}/fork", json={"step": steps - 1, "observation": look_up(steps - 1)}),
    }
    rows, longest = [], 0.0
    for name, job in jobs.items():
        began, work, waits = time.monotonic(), asyncio.ensure_future(job()), []
        while not work.done():
            asked = time.monotonic()
            await ask("GET", "")
            waits.append(time.monotonic() - asked)
            await asyncio.wait([work], timeout=PAUSE_SECONDS)
        work.result()
        rows.append([name, *map(report.ms, (time.monotonic() - began, median(waits), max(waits)))])
        longest = max(longest, *waits)
    report.table("The history's list, while the server works on the longer run", ["", "Took", "Median", "Worst"], rows)
    report.target(f"the list never takes over {LONGEST_LIST_SECONDS} s", longest <= LONGEST_LIST_SECONDS)
