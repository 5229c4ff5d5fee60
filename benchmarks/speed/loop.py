"""The CPU cost of one run, in each framework."""

import asyncio
from asyncio.subprocess import PIPE, Process
from contextlib import AsyncExitStack
from statistics import median

from benchmarks.speed import report
from benchmarks.speed.agents import AGENTS
from benchmarks.speed.bench import Bench, reply
from benchmarks.speed.script import Script

STEPS, TOKENS = 8, 250
ROUNDS = 5
RATES = (200, 50)
TARGETS = {"in a burst": 0.31, "at 50 tokens a second": 0.56}


async def measure(bench: Bench) -> None:
    tokens = bench.sized(TOKENS)

    async def cost(worker: Process, rate: int = 0) -> float:
        script = Script(STEPS, tokens, rate)
        assert worker.stdin
        worker.stdin.write(f"{script.task}\n".encode())
        spent = float(await reply(worker))
        await bench.finished(script)
        return spent

    async with AsyncExitStack() as stack:
        commands = [(bench.python(name), "-m", "benchmarks.speed.worker", name, bench.url) for name in AGENTS]
        workers = [await stack.enter_async_context(bench.child(*one, stdin=PIPE, stdout=PIPE)) for one in commands]
        await asyncio.gather(*map(cost, workers))  # imports and caches aren't counted
        # They take turns, so that whatever else the machine does falls on all alike.
        rounds = [[await cost(worker) for worker in workers] for _ in range(bench.sized(ROUNDS))]
        columns = [[median(costs) for costs in zip(*rounds, strict=True)]]
        # A paced run mostly waits, so these go side by side.
        columns += [await asyncio.gather(*(cost(worker, rate) for worker in workers)) for rate in RATES]

    ratios = [ours / min(peers) for ours, *peers in columns]
    rows = [[name, *map(report.ms, costs)] for name, *costs in zip(AGENTS, *columns, strict=True)]
    report.table(
        f"CPU for a run of {STEPS} steps and {STEPS * tokens:,} tokens",
        ["", "In a burst", *(f"{rate} tokens/s" for rate in RATES)],
        [*rows, ["ours / best peer", *(f"{ratio:.2f}" for ratio in ratios)]],
    )
    for (pace, most), ratio in zip(TARGETS.items(), (ratios[0], ratios[-1]), strict=True):
        report.target(f"at most {most} times the best peer's CPU, {pace}", round(ratio, 2) <= most)
