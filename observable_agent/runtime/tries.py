"""Asks again from a step, many times. A try's log lives in memory, and is stored only to show its group."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from dataclasses import dataclass, replace

from observable_agent import config
from observable_agent.errors import LimitError, StoreError, UsageError
from observable_agent.log import events as ev
from observable_agent.log.decision import reused
from observable_agent.log.fork import Edit
from observable_agent.log.state import State, Step, fold
from observable_agent.log.writing import Log, stamp
from observable_agent.loop.approval import Approvals, Made
from observable_agent.models import is_local
from observable_agent.runtime.drive import Driver, failure
from observable_agent.runtime.quota import spent_message
from observable_agent.runtime.rate import RATE_LIMITS, pause_after
from observable_agent.runtime.service import Service
from observable_agent.runtime.standing_in.original import Original, original_of
from observable_agent.runtime.standing_in.requests import UNREADABLE, last_request, next_request
from observable_agent.store import RunRow, caps, new_id
from observable_agent.store.caps import Visitor
from observable_agent.views import wording
from observable_agent.views.luck import Luck, Side, Tally, conduct

FAILURES_IN_A_ROW = 3
PAUSES = 3
NOT_RUN = "A try runs only tools that are marked read-only."


@dataclass(frozen=True)
class _Start:
    """Where each try of one side begins."""

    log: list[ev.Event]
    base_url: str | None
    state: State


async def plan_tries(
    service: Service,
    row: RunRow,
    edit: Edit,
    times: int,
    *,
    model: str | None = None,
    usual_model: str | None = None,
    visitor: Visitor | None = None,
) -> "Tries":
    """Makes every check, and no request. Other instructions or another `model` make a second side."""
    if not 1 <= times <= config.MAX_TRIES:
        raise UsageError(f"Ask for 1 to {config.MAX_TRIES} tries.")

    async def start(edit: Edit, model: str | None) -> _Start:
        log, base_url = await service.forked(row, edit, model=model, visitor=visitor)
        # Nothing is allowed in advance: neither in a try, nor when somebody resumes the one that is kept.
        at, fork = [(at, one) for at, one in enumerate(log) if isinstance(one, ev.RunForked)][-1]
        log[at] = fork.model_copy(update={"policy": ev.Policy(ask=fork.policy.ask)})
        return _Start(log, base_url, fold(await asyncio.to_thread(stamp, log, new_id(), 0, service.secrets)))

    parent = await asyncio.to_thread(service.store.state, row.id, deltas=False)
    starts = [await start(edit, model or usual_model)]
    if model or edit.instructions is not None:
        before = await start(replace(edit, instructions=None), usual_model)
        if parent.model == before.state.model != starts[0].state.model and not (row.imported or parent.watched):
            before = replace(before, base_url=row.base_url)  # an address that was given is the other model's
        if _changes(before.state, starts[0].state):
            starts.insert(0, before)
    if visitor:
        left = await asyncio.to_thread(caps.runs_left, service.store.database, visitor, service.settings)
        if times > left:
            raise LimitError(f"Each try counts as a run, and you have {left} left today. Ask for fewer.")
        if message := await asyncio.to_thread(spent_message, service.store, starts[0].state.model):
            raise LimitError(message)
    original = await asyncio.to_thread(original_of, service.store, starts[0].state)
    return Tries(service, row, parent, edit, times, starts, original, visitor)


class Tries:
    def __init__(
        self,
        service: Service,
        row: RunRow,
        parent: State,
        edit: Edit,
        times: int,
        starts: list[_Start],
        original: Original,
        visitor: Visitor | None,
    ) -> None:
        self._service, self._row, self._starts, self._original, self._visitor = service, row, starts, original, visitor
        self._visitor_id = visitor.id if visitor else None
        state = starts[0].state
        first, total = state.forks[-1].next_asked, times * len(starts)
        if state.allowance.steps is None:
            most = original.steps + service.settings.max_steps
        else:
            most = max(state.allowance.first + state.allowance.steps - first, 1)
        answering = (step.number for step in parent.steps[first - 1 :] if all(one.call.answers for one in step.calls))
        usual = min(max(next(answering, len(parent.steps)) - first + 1, 1), most)
        tries = f"{times} {'try' if times == 1 else 'tries'}{' on each of two sides' * (len(starts) > 1)}"
        unedited = edit.say is None and state.forks[-1].call is None
        where = f"step {edit.step}" if unedited else f"your edit of step {edit.step}"
        was = "as it was" if state.model == parent.model else state.model
        labels = [was, _changes(state, starts[-1].state)] if len(starts) > 1 else ["tries"]
        self.luck = Luck(
            run=row.id,
            step=edit.step,
            times=times,
            plan=f"{tries} from {where}: about {wording.count(total * usual, 'request')} to the model, "
            f"and at most {total * most:,}.",
            expected_requests=total * usual,
            most_requests=total * most,
            sides=[Side(label=label, model=one.state.model) for label, one in zip(labels, starts, strict=True)],
        )
        cautions = dict.fromkeys(note for one in starts if (note := _no_chance(one.state)))
        self._tally = Tally(self.luck, first, conduct(parent, first) if unedited else None, [*cautions])
        # Headers that were given for the one model mustn't go to the other's provider.
        setup = service.setup if state.model == starts[-1].state.model else replace(service.setup, one_run=False)
        harmless = service.toolbox.only(spec for spec in service.toolbox.specs if spec.read_only)
        self._driver = Driver(service.store, harmless, setup, "")

    async def run(self, wait: float = 0) -> AsyncGenerator[Luck, None]:
        """The report after each try, and at the end. Leaving early drops the tries in flight, and closes the report."""
        due = [side for _ in range(self.luck.times) for side in range(len(self._starts))]  # in turn, as a model drifts
        local = any(is_local(one.state.model) for one in self._starts)
        going: set[asyncio.Task[tuple[int, list[ev.Event]]]] = set()
        failures, stopped = [0 for _ in self._starts], None
        try:
            while going or (due and not stopped):
                while due and not stopped and len(going) < (1 if local else config.TRIES_AT_ONCE):
                    going.add(asyncio.create_task(self._try(due.pop(0), wait)))
                task = (await asyncio.wait(going, return_when=asyncio.FIRST_COMPLETED))[0].pop()
                going.remove(task)
                try:
                    side, log = task.result()
                except LimitError as error:
                    stopped = str(error)
                    continue
                end = await self._count(side, log)
                failures[side] = failures[side] + 1 if end.outcome == "failed" else 0
                if failures[side] >= FAILURES_IN_A_ROW:
                    stopped = self._why(end)
                yield self.luck
        finally:
            for task in going:
                task.cancel()
            await asyncio.gather(*going, return_exceptions=True)
            whole = self.luck.done == self.luck.times * len(self._starts)
            self._tally.close(stopped or (None if whole else "Those that had ended are counted."))
        yield self.luck

    async def _try(self, side: int, wait: float) -> tuple[int, list[ev.Event]]:
        service, start = self._service, self._starts[side]
        events = await asyncio.to_thread(stamp, start.log, new_id(), 0, service.secrets)

        async def commit(more: Sequence[ev.Event]) -> None:
            events.extend(more)

        log = Log(fold(events), commit, service.secrets)
        row = replace(self._row, id=log.state.id, base_url=start.base_url, visitor=self._visitor_id)
        async with service.places_for_tries:
            if self._visitor:
                await asyncio.to_thread(self._admit, self._visitor)
            for pauses_left in reversed(range(PAUSES + 1)):
                try:
                    await self._driver.carry_on(row, log, self._hold)
                except StoreError:
                    raise
                except Exception as error:
                    await log.append(failure(error, row.id))
                if not pauses_left or (pause := pause_after(log.state.finished, wait)) is None:
                    break
                await asyncio.sleep(pause)
                await log.append(ev.RunResumed(attempt=len(log.state.resumes) + 2, **log.state.terms))
        return side, events

    def _admit(self, visitor: Visitor) -> None:
        with self._service.store.database.write(exclusive=True) as connection:
            caps.admit(connection, visitor, self._service.settings)

    async def _hold(self, state: State, step: Step, index: int) -> ev.CallWaiting | ev.ToolFinished | None:
        """A recorded result comes first even for a tool that only reads, so that only the model varies."""
        one = step.calls[index]
        if precedent := self._original.result_for(state, one):
            return reused(step.number, index, precedent)
        if any(spec.name == one.call.tool for spec in self._driver.toolbox.specs):
            return await Approvals(_nothing_made).hold(state, step, index)
        return ev.CallWaiting(step=step.number, call=index, reason="asked", message=NOT_RUN)

    async def _count(self, side: int, log: list[ev.Event]) -> ev.RunFinished:
        state = fold(log)
        assert state.finished
        if rows := self._tally.add(side, state):
            for row in rows:  # first, since the thread stores it even if we are stopped meanwhile
                row.run = state.id
            await asyncio.to_thread(self._keep, state, log, self._starts[side].base_url)
        return state.finished

    def _keep(self, state: State, log: list[ev.Event], base_url: str | None) -> None:
        if step := state.open_step():  # stopped and not waiting, since nobody is asked for a decision
            tool = next(one.call.tool for one in step.calls if one.result is None)
            message = f"This try ended at the call to {tool}, which was not run. Resume it to go on as any fork would."
            waits = {one.waiting.seq for one in step.calls if one.waiting}
            log = [
                *(one for one in log[:-1] if one.seq not in waits),
                ev.RunFinished(outcome="cancelled", message=message),
            ]
        self._service.store.create(
            stamp(log, state.id, 0, self._service.secrets),
            base_url=base_url,
            visitor=self._visitor_id,
            arrived=self._row.created - 0.001,  # so it never takes the name `last` from its original
        )

    def _why(self, end: ev.RunFinished) -> str:
        advice = "Try later, or with --wait 60." if end.reason in RATE_LIMITS else end.message
        cause = f"{FAILURES_IN_A_ROW} in a row failed."
        return cause if self._visitor else f"{cause} {advice}"


async def _nothing_made(state: State, tool: str) -> list[Made]:
    return []


def _changes(before: State, after: State) -> str:
    model = [after.model] * (before.model != after.model)
    return ", ".join(model + ["new instructions"] * (before.instructions != after.instructions))


def _no_chance(state: State) -> str | None:
    sent = {"temperature": state.options.temperature} | state.options.request_fields
    if state.watched:
        try:
            sent = next_request(state, last_request(state)).body
        except UNREADABLE:  # a result is still to come
            sent = last.body if (last := last_request(state)) else {}
    sent = sent | inner if isinstance(inner := sent.get("generationConfig"), dict) else sent
    if sent.get("temperature") == 0 or (is_local(state.model) and not sent.get("temperature")):
        return f"{state.model} runs at temperature 0, so its tries will hardly differ. A higher one lets them."
    if sent.get("seed") is not None:
        return f"{state.model} is sent a fixed seed, so its tries may hardly differ."
    return None
