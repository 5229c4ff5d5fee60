"""Many runs at once, each with a viewer; viewers that stop reading; and how long Stop takes."""

import asyncio
import json
import time
from itertools import starmap

from benchmarks.speed import report
from benchmarks.speed.bench import Bench
from benchmarks.speed.script import Script
from benchmarks.speed.servers import Server, serving
from benchmarks.speed.viewer import Viewer, view, watched_run

STEPS, TOKENS, RATE = 4, 250, 50
CROWDS = ((50, 5), (100, 5), (100, 0))
"""How many runs, and over how many seconds they start. Runs that start together also change steps together."""
STALLED = 10
FLOOD_TOKENS, FLOOD_RATE = 50_000, 5000
"""Enough to fill every buffer between the server and a viewer that doesn't read."""
STOPS = 10
TARGET_SECONDS = 0.25


async def measure(bench: Bench) -> None:
    async with serving(bench) as server:
        await watched_run(server, Script(2, 7))
        crowds = [await _crowd(bench, server, bench.sized(runs), over) for runs, over in CROWDS]
        report.table(
            f"Runs at once, each with a viewer: {STEPS} steps at {RATE} tokens a second",
            ["Runs", "Started within", "Median", "p95", "Worst", "Lost", "All done in", "Server's CPU"],
            (cells for cells, _ in crowds),
        )
        report.target(f"p95 under {report.ms(TARGET_SECONDS)} and nothing lost", all(met for _, met in crowds))
        await _stalled(bench, server)
        await _stop(bench, server)


async def _crowd(bench: Bench, server: Server, runs: int, over: float) -> tuple[list[object], bool]:
    scripts = [Script(STEPS, bench.sized(TOKENS), RATE) for _ in range(runs)]

    async def arrive(place: int, script: Script) -> Viewer:
        await asyncio.sleep(over * place / len(scripts))
        return await watched_run(server, script)

    began, cpu = time.monotonic(), server.cpu()
    viewers = await asyncio.gather(*starmap(arrive, enumerate(scripts)))
    took, cpu = time.monotonic() - began, server.cpu() - cpu
    delays, lost = list[float](), 0
    for script, viewer in zip(scripts, viewers, strict=True):
        notes = await bench.finished(script)
        delays += viewer.delays(notes)
        lost += viewer.missed(script, notes) + (not await _is_whole(server, viewer.run_id, script))
    cells = [runs, f"{over} s", *report.spread(delays), lost, f"{took:.1f} s", f"{cpu / took:.0%} of a core"]
    return cells, report.percentile(delays, 95) < TARGET_SECONDS and not lost


async def _is_whole(server: Server, run_id: str, script: Script) -> bool:
    """The stored log has no gap, and its deltas add up to all that the model wrote."""
    lines = (await server.http.get(f"{server.runs}/{run_id}/events")).text.splitlines()
    events = [json.loads(line.removeprefix("data:")) for line in lines if line.startswith("data:")]
    text = "".join(event["text"] for event in events if event["type"] == "text_delta")
    return [event["seq"] for event in events] == list(range(1, len(events) + 1)) and text == script.text


async def _stalled(bench: Bench, server: Server) -> None:
    rows = []
    for count in (0, STALLED):
        script = Script(1, bench.sized(FLOOD_TOKENS), FLOOD_RATE)
        run_id = await server.start(script)
        prompt = await view(server, run_id)
        stalled = [await view(server, run_id, stalled=True) for _ in range(count)]
        await prompt.ended.wait()
        for viewer in stalled:
            viewer.transport.resume_reading()
            await viewer.ended.wait()
        notes = await bench.finished(script)
        lost = sum(viewer.missed(script, notes) for viewer in [prompt, *stalled])
        rows.append([count, *report.spread(prompt.delays(notes)), lost])
    report.table(
        f"One viewer, while others of the same run read nothing until it ends: {script.total:,} tokens",
        ["Stalled viewers", "Median", "p95", "Worst", "Lost by any"],
        rows,
    )


async def _stop(bench: Bench, server: Server) -> None:
    told, dropped = [], []
    for _ in range(bench.sized(STOPS)):
        script = Script(1, 10_000, RATE)
        viewer = await view(server, await server.start(script))
        await asyncio.sleep(0.3)
        asked = time.time()
        await server.http.post(f"{server.runs}/{viewer.run_id}/stop")
        await viewer.ended.wait()
        await asyncio.sleep(0.2)
        notes = await bench.notes(script)
        if viewer.outcome != "cancelled" or notes.dropped is None:
            raise RuntimeError("a run didn't stop")
        told.append(viewer.times[-1] - asked)
        dropped.append(notes.dropped - asked)
    report.table(
        f"Stop in mid-reply, {len(told)} times",
        ["Until", "Median", "p95", "Worst"],
        [["the viewer has the ending", *report.spread(told)], ["the model is hung up on", *report.spread(dropped)]],
    )
