"""One framework in a process of its own. For each task on standard input it prints the CPU seconds of all threads."""

import asyncio
import os
import sys
import time
from contextlib import redirect_stdout
from pathlib import Path

from benchmarks.speed.agents import AGENTS, Run
from benchmarks.speed.script import Script


async def cost(run: Run, script: Script) -> float:
    began = time.process_time()
    pieces = [piece async for piece in run(script.task)]
    spent = time.process_time() - began
    if "".join(pieces).split() != script.text.split():
        raise RuntimeError("the text that was streamed isn't the script's")
    return spent


def main(name: str, url: str) -> None:
    results = sys.stdout
    with Path(os.devnull).open("w") as nowhere, redirect_stdout(nowhere), asyncio.Runner() as runner:
        run = AGENTS[name](url)
        for task in sys.stdin:
            print(runner.run(cost(run, Script.find(task))), file=results, flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
