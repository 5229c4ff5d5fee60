"""From a token leaving the model server to its being painted in Chromium, in each product's page."""

import asyncio
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass

from benchmarks.speed import report
from benchmarks.speed.bench import Bench
from benchmarks.speed.browser import Tab, open_tab
from benchmarks.speed.script import Script
from benchmarks.speed.servers import COMMANDS, serving

LONG_TOKENS, LONG_RATE = 20_000, 500
GRACE_SECONDS = 10
"""How long a page may go on after the script's own time."""
CLOCK_SECONDS = 0.002
"""Chromium rounds its time."""
MAX_BYTES = 500_000_000
TARGET_SECONDS, TARGET_BYTES = 0.1, 400_000


@dataclass(frozen=True)
class Watched:
    script: Script
    reached: int
    delays: list[float]
    sent: int

    @property
    def cells(self) -> list[str]:
        return [f"{self.reached:,}", *report.spread(self.delays), report.size(self.sent)]

    @property
    def is_prompt(self) -> bool:
        return self.reached == self.script.total and report.percentile(self.delays, 95) <= TARGET_SECONDS


async def measure(bench: Bench) -> None:
    first: list[list[str]] = []
    short: dict[str, Watched] = {}
    long: dict[str, Watched] = {}
    for product in COMMANDS:
        async with serving(bench, product) as server:
            async with open_tab(product, server.port) as tab:
                first.append([product, report.ms(server.start_up), report.ms(tab.load), report.size(tab.relay.sent)])
                await watch(bench, tab, Script(2, 7, 50))  # whatever loads on first use isn't counted
            async with open_tab(product, server.port) as tab:
                short[product] = await watch(bench, tab, Script(3, bench.sized(100), 50))
            async with open_tab(product, server.port) as tab:
                long[product] = await watch(bench, tab, Script(1, bench.sized(LONG_TOKENS), LONG_RATE))

    report.table("The first page", ["", "Command to first response", "Then, until one can type", "Sent"], first)
    for watched in (short, long):
        script = watched["ours"].script
        report.table(
            f"Token to page: {script.total:,} tokens in {script.steps} step(s), at {script.rate} a second",
            ["", "Tokens shown", "Median", "p95", "Worst", "Sent"],
            ([product, *one.cells] for product, one in watched.items()),
        )
    report.target(f"p95 of {report.ms(TARGET_SECONDS)} in both", short["ours"].is_prompt and long["ours"].is_prompt)
    report.target(f"at most {report.size(TARGET_BYTES)} for the long run", long["ours"].sent <= TARGET_BYTES)


async def watch(bench: Bench, tab: Tab, script: Script) -> Watched:
    await asyncio.sleep(1)  # the page is still fetching the rest of itself
    before, reached = tab.relay.sent, 0
    shown: list[tuple[int, float]] = []
    await tab.ask(script.task)
    with suppress(TimeoutError):
        async with asyncio.timeout(script.total / script.rate + GRACE_SECONDS):
            while reached < script.total and tab.relay.sent - before < MAX_BYTES:
                await asyncio.sleep(1)
                shown += await tab.page.evaluate("window.shown.splice(0)")
                reached = shown[-1][0] if shown else 0
            await asyncio.sleep(1)  # what follows the last token counts too
    numbers, notes = [number for number, _ in shown], await bench.notes(script)
    delays = [shown[bisect_left(numbers, number)][1] - left for number, left in notes.sent if number <= reached]
    if reached > script.total or any(delay < -CLOCK_SECONDS for delay in delays):
        raise RuntimeError("the probe saw a token before it was sent, so it has read another run's")
    return Watched(script, reached, delays, tab.relay.sent - before)
