"""Shows a run in the terminal while it is driven."""

import asyncio
import importlib
import sys
from collections.abc import Awaitable, Callable
from contextlib import aclosing, suppress

import typer

from observable_agent.checks.claims import unfound
from observable_agent.cli import asking, garbage
from observable_agent.cli.options import Carrying, Following
from observable_agent.cli.output import console, one_stream, print_json, print_result, results_apart, say
from observable_agent.log.decision import waiting_calls
from observable_agent.runtime.rate import pause_after
from observable_agent.runtime.service import Service, open_service
from observable_agent.runtime.setup import Setup
from observable_agent.store.threads import off_loop
from observable_agent.views.summary import summarise
from observable_agent.views.terminal import Transcript

Begin = Callable[[Service], Awaitable[str]]
LONG_RUN_EVENTS = 200
"""From here on, garbage is collected as usual."""


def follow(given: Carrying, shown: Following, begin: Begin) -> None:
    """Exits with the run's status."""
    results_apart()
    live = _Live(shown)
    setup = given.setup(attended=asking.someone_is_there(), one_run=True)
    if setup.tools.files:  # the last chance to spare the largest libraries
        importlib.import_module("observable_agent.loop.graph")
        garbage.spare()
    asyncio.run(live.run(setup, begin))
    state = live.transcript.state
    summary = summarise(state)
    live.transcript.end(summary.outcome)
    if waiting := waiting_calls(state):
        say(asking.how_to_decide(state.id, waiting[0], given))
    if shown.as_json:
        print_json(summary.model_dump(mode="json"), indent=None if shown.events else 2)
    elif summary.answer and not shown.events and not one_stream():
        print_result(summary.answer)
    lacks_source = shown.strict and unfound(summary.receipts, summary.claims)
    raise typer.Exit(0 if summary.outcome == "answered" and not lacks_source else 1)


class _Live:
    def __init__(self, shown: Following) -> None:
        self.transcript = Transcript(console(sys.stderr), live=True)
        self._shown = shown
        self._decide = asking.at_terminal if asking.someone_is_there() else None

    async def run(self, setup: Setup, begin: Begin) -> None:
        async with open_service(setup) as service:
            run_id = await begin(service)
            try:
                with suppress(asyncio.CancelledError):  # Ctrl-C, which has stopped the run: show how it ended
                    await self._patiently(service, run_id)
                if not (self.transcript.seq and self.transcript.state.finished):
                    await self._follow(service, run_id)
            finally:
                self.transcript.settle()

    async def _patiently(self, service: Service, run_id: str) -> None:
        await self._follow(service, run_id)
        state, waited_at = self.transcript.state, None
        while (pause := pause_after(state.finished, self._shown.wait)) is not None and waited_at != state.next_step:
            waited_at = state.next_step  # refused again at the same step, it is no passing limit
            self.transcript.busy(f"The model's rate limit was reached, so the run waits for {pause:g} s.", always=True)
            await asyncio.sleep(pause)
            await service.resume(await off_loop(service.store.row, run_id))
            await self._follow(service, run_id)

    async def _follow(self, service: Service, run_id: str) -> None:
        async with aclosing(service.watch(run_id, self.transcript.seq, self._decide)) as events:
            async for event in events:
                self.transcript.show(event)
                if event.seq == LONG_RUN_EVENTS:
                    garbage.loaded()
                if self._shown.events:
                    print_json(event.model_dump(mode="json"), indent=None)
                if event.seq == 1 and (waiting := await service.runner.waiting(run_id)):
                    self.transcript.busy(waiting, always=True)
