"""Whole processes, from the command to its exit, beside a minimal LangChain script."""

import resource
import sys
import time
from asyncio.subprocess import DEVNULL, PIPE
from statistics import median

from benchmarks.speed import report, tool
from benchmarks.speed.bench import Bench
from benchmarks.speed.script import Script

STEPS, TOKENS = 2, 30
ROUNDS = 5
PEER = "LangChain's create_agent"
TARGETS = {"run": 0.75, "list": 0.25, "show": 0.25}


async def measure(bench: Bench) -> None:
    database = bench.database()

    async def timed(expected: str, *command: str) -> tuple[float, float]:
        """By the clock, and in CPU time."""
        began, spent = time.monotonic(), _childrens_cpu()
        async with bench.child(*command, database=database, stdout=PIPE, stderr=DEVNULL) as process:
            printed, _ = await process.communicate()
        if process.returncode or expected not in printed.decode():
            raise RuntimeError(f"this failed, or didn't print {expected!r}: {' '.join(command)}")
        return time.monotonic() - began, _childrens_cpu() - spent

    async def each() -> dict[str, tuple[float, float]]:
        theirs, ours = Script(STEPS, TOKENS), Script(STEPS, TOKENS)
        last, us = ours.token(ours.total).strip(), (sys.executable, "-m", "observable_agent")
        options = ("--model", "compatible:scripted", "--base-url", bench.url, "--tools", tool.__file__)
        times = {
            PEER: await timed(last, bench.peers, "-m", "benchmarks.speed.minimal", bench.url, theirs.task),
            "run": await timed(last, *us, "run", ours.task, *options),
            "list": await timed(ours.name, *us, "list"),
            "show": await timed(last, *us, "show", "last"),
            "--help": await timed("Usage", *us, "--help"),
        }
        for script in (theirs, ours):
            await bench.finished(script)
        return times

    await each()  # writes both sides' bytecode, and makes the database
    # They take turns, so that whatever else the machine does falls on all alike.
    rounds = [await each() for _ in range(1 if bench.quick else ROUNDS)]
    clock, cpu = ({name: median(one[name][kind] for one in rounds) for name in rounds[0]} for kind in (0, 1))
    report.table(
        f"A whole process. A run has {STEPS} steps and one call",
        ["", "Time", "÷ LangChain", "CPU", "÷ LangChain"],
        [
            [name, *(cell for of in (clock, cpu) for cell in (report.ms(of[name]), f"{of[name] / of[PEER]:.2f}"))]
            for name in clock
        ],
    )
    for name, share in TARGETS.items():
        report.target(f"{name} in at most {share} times LangChain's time", clock[name] <= share * clock[PEER])


def _childrens_cpu() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime
