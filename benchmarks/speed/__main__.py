"""Measures speed beside other agent frameworks, against one scripted model on loopback, and prints a report."""

import argparse
import asyncio
import os
import platform
import subprocess
import time
from pathlib import Path

from benchmarks.speed import commands, crowd, footprint, growth, long, loop, page
from benchmarks.speed.bench import ROOT, open_bench

PARTS = {
    "loop": loop,
    "page": page,
    "crowd": crowd,
    "growth": growth,
    "long": long,
    "commands": commands,
    "footprint": footprint,
}
WITH_PEERS = {"loop", "page", "commands"}
PEERS = ("langchain", "langchain-openai", "pydantic-ai-slim", "smolagents", "gradio", "google-adk", "openai")


async def measure(parts: list[str], peers: str, quick: bool) -> None:
    print(f"Python {platform.python_version()}; {os.cpu_count()} cores, with a load of {os.getloadavg()[0]:.1f}.")
    if WITH_PEERS & set(parts):
        code = f"from importlib.metadata import version; print(*(f'{{n}} {{version(n)}}' for n in {PEERS}), sep=', ')"
        print("Peers:", subprocess.check_output([peers, "-c", code], text=True), end="")
    if quick:
        print("These sizes only check the benchmark itself. The figures mean nothing.")
    began = time.monotonic()
    async with open_bench(peers, quick=quick) as bench:
        for name in parts:
            print(f"\n## {name}", flush=True)
            await PARTS[name].measure(bench)
    print(f"\nThat took {time.monotonic() - began:.0f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"{', '.join(PARTS)}; all, if none is named")
    parser.add_argument("--peers", default=str(ROOT / ".venv-peers/bin/python"), help="a Python that has peers.txt")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to check that everything runs")
    options = parser.parse_args()
    parts = options.parts or list(PARTS)
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part named {unknown.pop()!r}; choose from {', '.join(PARTS)}")
    if WITH_PEERS & set(parts) and not Path(options.peers).exists():
        parser.error(f"there is no {options.peers}; install benchmarks/peers.txt, and name its Python with --peers")
    asyncio.run(measure(parts, options.peers, options.quick))


if __name__ == "__main__":
    main()
