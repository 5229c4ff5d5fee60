"""What can be done to runs: start, stop, resume, decide and fork. Page, terminal and Python API share it."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Awaitable, Callable
from contextlib import aclosing, asynccontextmanager, suppress
from functools import partial

from observable_agent import config
from observable_agent.errors import ConflictError, ForbiddenError, LimitError, UsageError
from observable_agent.log import events as ev
from observable_agent.log.decision import Decision, check_runnable, decided_events, waiting_calls
from observable_agent.log.fork import Edit, allowing_more, follow_up, forked_log
from observable_agent.log.secrets import Masker, Secrets
from observable_agent.log.state import State, fold
from observable_agent.log.writing import stamp
from observable_agent.runtime import temporal, traces
from observable_agent.runtime.diversion import diverted, diverted_loop
from observable_agent.runtime.drive import Driver, Loop, report_ending, run_graph
from observable_agent.runtime.in_process import InProcessRunner
from observable_agent.runtime.options import options_for
from observable_agent.runtime.quota import spent_message
from observable_agent.runtime.runner import Runner
from observable_agent.runtime.setup import Setup, check_policy, tools_for
from observable_agent.store import FencedError, RunRow, Store, caps, new_id, open_store, rows
from observable_agent.store.caps import Visitor
from observable_agent.store.outage import patiently_in_thread
from observable_agent.store.store import Gate
from observable_agent.store.threads import off_loop
from observable_agent.tools import Toolbox, open_toolbox

Decide = Callable[[State], Awaitable[Decision | None]]
"""Asks someone about a waiting run. None leaves it waiting."""


@asynccontextmanager
async def open_service(setup: Setup, loop: Loop | None = None) -> AsyncIterator["Service"]:
    setup, loop = diverted(setup), diverted_loop(loop, run_graph)
    store = await off_loop(open_store, setup.settings.database_url)
    traces.start()
    async with (
        open_toolbox(setup.tools, setup.settings) as toolbox,
        aclosing(_runner(setup, store, toolbox, loop)) as runner,
    ):
        check_policy(setup.policy, toolbox.specs)
        yield Service(setup, store, toolbox, runner)


def _runner(setup: Setup, store: Store, toolbox: Toolbox, loop: Loop | None) -> Runner:
    # A program's own functions, model object and graph exist only in its process, so no worker could drive its runs.
    if not setup.settings.temporal_address or setup.tools.functions or setup.model or loop or _own_secrets(setup):
        return InProcessRunner(Driver(store, toolbox, setup, rows.this_process(), loop or run_graph))
    temporal.check(setup.settings)
    from observable_agent.runtime.temporal.runner import TemporalRunner

    return TemporalRunner(store, setup.settings)


def _own_secrets(setup: Setup) -> bool:
    """A worker has only its environment: it would store what an option masks, and lack the headers of one."""
    ours, theirs = setup.settings, config.Settings()
    masked = {*ours.mask} <= {*theirs.mask} and {*ours.mask_keys} <= {*theirs.mask_keys}
    return not masked or ours.headers not in ({}, theirs.headers)


class Service:
    def __init__(self, setup: Setup, store: Store, toolbox: Toolbox, runner: Runner) -> None:
        self.setup, self.settings, self.store, self.runner = setup, setup.settings, store, runner
        self.toolbox, self.tools = toolbox, toolbox.specs
        self.places_for_tries = asyncio.Semaphore(self.settings.runs_at_once)
        self.secrets = Secrets.of(self.settings)

    async def start(
        self, task: str, *, model: str | None = None, max_steps: int | None = None, visitor: Visitor | None = None
    ) -> str:
        check_text(task, "task")
        spec, base_url = self.setup.choose_model(model)
        started = ev.RunStarted(
            task=task.strip(),
            instructions=self.setup.instructions or config.INSTRUCTIONS,
            model=spec,
            tools=self.tools,
            max_steps=max_steps or self.settings.max_steps,
            policy=self.setup.policy,
            options=options_for(self.setup, spec),
        )
        return await self._create([started], spec, base_url, visitor)

    async def fork(
        self,
        row: RunRow,
        edit: Edit,
        *,
        model: str | None = None,
        visitor: Visitor | None = None,
        attended: bool = False,
    ) -> str:
        log, base_url = await self.forked(row, edit, model=model, visitor=visitor, attended=attended)
        return await self._create(log, fold(log).model, base_url, visitor)

    async def forked(
        self, row: RunRow, edit: Edit, *, model: str | None, visitor: Visitor | None, attended: bool = False
    ) -> tuple[list[ev.Event], str | None]:
        """A fork's log, not yet stored, and its model's address."""
        if edit.say is not None:
            check_text(edit.say, "message")
        parent = await off_loop(self.store.read, row.id, deltas=False)
        handover, base_url = self._handover(row, fold(parent), model, same_run=False, attended=attended)
        log = forked_log(parent, edit, handover)
        return log, _programs_address(row, fold(log), visitor) or base_url

    async def follow_up(
        self,
        row: RunRow,
        question: str,
        *,
        model: str | None = None,
        visitor: Visitor | None = None,
        attended: bool = False,
    ) -> str:
        state = await off_loop(self.store.state, row.id, deltas=False)
        return await self.fork(row, follow_up(state, question), model=model, visitor=visitor, attended=attended)

    async def allow_more(
        self, row: RunRow, steps: int | None = None, *, model: str | None = None, visitor: Visitor | None = None
    ) -> str:
        """Carry a run on past its limit. It is a fork, so the answer that the limit forced is kept too."""
        state = await off_loop(self.store.state, row.id, deltas=False)
        edit = allowing_more(state, self.settings.max_steps if steps is None else steps)
        return await self.fork(row, edit, model=model, visitor=visitor, attended=state.policy.attended)

    async def resume(self, row: RunRow, *, model: str | None = None, visitor: Visitor | None = None) -> None:
        state = await off_loop(self.store.state, row.id)
        if row.outcome == "limit":
            raise ConflictError("The run is complete, at its limit. Allow more steps, ask a follow-up, or fork it.")
        if row.complete:
            raise ConflictError("The run is complete, so there is nothing to resume. Ask a follow-up, or fork it.")
        if row.status == "running" or state.seq != row.head:
            raise ConflictError("The run is still going. Stop it first, or wait for it.")
        handover, base_url = self._handover(row, state, model, same_run=True)
        base_url = _programs_address(row, state, visitor) or base_url
        await self._reopen(
            state, [_resumed(state, handover)], base_url, await self._gate(row.id, handover.model, visitor)
        )

    async def decide(
        self, row: RunRow, decision: Decision, *, model: str | None = None, visitor: Visitor | None = None
    ) -> None:
        """Carry a waiting run on. Of two decisions at once, the log's key lets one in. It costs a visitor no start."""
        state = await off_loop(self.store.state, row.id, deltas=False)
        log = decided_events(state, decision, by_owner=visitor is None)
        check_runnable(Masker(self.secrets).data(decision.arguments or {}))
        handover, base_url = self._handover(row, state, model, same_run=True)
        base_url = _programs_address(row, state, visitor) or base_url
        if handover.terms != state.terms | {"imported": False}:
            # A resume has each wait judged afresh, so the one that is decided is said again.
            decided = log[0]
            assert isinstance(decided, ev.CallDecided)
            log = [_resumed(state, handover), *(one for one in waiting_calls(state) if one.call == decided.call), *log]
        await self._reopen(state, log, base_url, None)

    async def watch(self, run_id: str, after: int = 0, decide: Decide | None = None) -> AsyncGenerator[ev.Event, None]:
        """Follow a run on behalf of whoever started it: if they leave early, it is stopped."""
        while True:
            event = None
            try:
                async with aclosing(self.store.follow(run_id, after)) as events:
                    async for event in events:
                        after = event.seq
                        yield event
            except (asyncio.CancelledError, GeneratorExit):
                await stop(self.store, run_id)
                raise
            await self.runner.settled(run_id)
            waits = isinstance(event, ev.RunFinished) and event.outcome == "waiting"
            if not (decide and waits and await self._asked(run_id, decide)):
                return

    async def _asked(self, run_id: str, decide: Decide) -> bool:
        """Whether the run goes on, by this decision or by one that came first."""
        state = await off_loop(self.store.state, run_id, deltas=False)
        if not waiting_calls(state):
            return True
        if (decision := await decide(state)) is None:
            return False
        with suppress(ConflictError):
            await self.decide(await off_loop(self.store.row, run_id), decision)
        return True

    def _handover(
        self, row: RunRow, state: State, model: str | None, *, same_run: bool, attended: bool = False
    ) -> tuple[ev.Handover, str | None]:
        """And the model's address, which stays out of the log."""
        if state.watched:
            from observable_agent.runtime.standing_in import terms

            spec, base_url, tools = terms.model_for(state, model), None, terms.tools_for(state, self.tools)
        else:
            (spec, base_url), tools = self.setup.choose_model(model, row), tools_for(state, self.tools)
        handover = ev.Handover(
            model=spec,
            tools=tools,
            policy=self.setup.policy_for(state.policy, same_run=same_run and not row.imported, attended=attended),
            options=options_for(self.setup, spec, state, from_file=row.imported),
            # A fork may leave behind the event that said so.
            imported=row.imported or (state.imported and not same_run),
        )
        return handover, base_url

    async def _reopen(self, state: State, log: list[ev.Event], base_url: str | None, gate: Gate | None) -> None:
        row = {"driver": self.runner.driver, "base_url": base_url, "imported": False}
        await off_loop(self.store.reopen, stamp(log, state.id, state.seq, self.secrets), gate, **row)
        await self.runner.submit(state.id)

    async def _create(self, log: list[ev.Event], spec: str, base_url: str | None, visitor: Visitor | None) -> str:
        run_id = new_id()
        gate = await self._gate(run_id, spec, visitor)
        row = {"driver": self.runner.driver, "base_url": base_url, "visitor": visitor and visitor.id}
        await off_loop(lambda: self.store.create(stamp(log, run_id, 0, self.secrets), gate, **row))
        await self.runner.submit(run_id)
        return run_id

    async def _gate(self, run_id: str, spec: str, visitor: Visitor | None) -> Gate | None:
        if visitor is None:
            return None
        if message := await off_loop(spent_message, self.store, spec):
            raise LimitError(message)
        return partial(caps.admit, visitor=visitor, settings=self.settings, run_id=run_id)


def _programs_address(row: RunRow, state: State, visitor: Visitor | None) -> str | None:
    """Where a watched run goes on. Raises UsageError if it can't."""
    if not state.watched:
        return None
    if visitor:
        raise ForbiddenError("A watched run goes on with its program's keys, so only this server's owner can do that.")
    if state.started.group or not state.forks:
        raise ConflictError(
            "This run is its program's, so it can't be resumed. Fork it from its last step, or run the program again."
        )
    from observable_agent.runtime.standing_in import terms

    return terms.reach_for(state, row.base_url, from_file=row.imported).upstream.address


def _resumed(state: State, handover: ev.Handover) -> ev.RunResumed:
    return ev.RunResumed(**handover.terms, attempt=len(state.resumes) + 2)


async def stop(store: Store, run_id: str) -> None:
    """Ends the log, from any process. That fences off whoever is driving the run, and they drop their work."""
    while (row := await patiently_in_thread(partial(store.row, run_id))).outcome is None:
        if row.group_id and row.status == "running":
            raise ConflictError("This run is another program's, which we only watch. Stop that program.")
        stopped = ev.RunFinished(outcome="cancelled", message="The steps so far are kept, and the run can resume.")
        [event] = stamp([stopped], run_id, row.head)
        try:
            await store.append([event])
        except FencedError:
            continue  # the driver got an event in first
        store.watch.publish(event)
        assert isinstance(event, ev.RunFinished)
        report_ending(store, event)
        return  # a resume may follow at once, and is not ours to stop


def check_text(text: str, what: str) -> None:
    if not text.strip():
        raise UsageError(f"The {what} is empty. Type what you want the agent to do.")
    if len(text) > config.MAX_TASK_CHARS:
        raise UsageError(f"The {what} is over the limit of {config.MAX_TASK_CHARS:,} characters. Shorten it.")
