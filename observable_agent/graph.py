"""The ReAct loop. It keeps no state of its own: start, resume and fork all begin from the fold of a log."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

from observable_agent import acting, config, thinking
from observable_agent.events import Event
from observable_agent.log import Log
from observable_agent.models.protocol import Model


@dataclass(frozen=True)
class Context:
    log: Log
    model: Model
    tools: acting.Tools
    retry_wait: float


class Position(TypedDict):
    next: str


def _recorder(runtime: Runtime[Context]) -> thinking.Record:
    async def record(*events: Event) -> None:
        # The stream writer doesn't wait for its consumer, so the append comes first:
        # nobody sees an event, and no tool runs, before it is committed.
        for event in await runtime.context.log.append(*events):
            runtime.stream_writer(event)

    return record


async def think(state: Position, runtime: Runtime[Context]) -> Position:
    run = runtime.context
    await thinking.attempt(run.log.state, run.model, _recorder(runtime), run.retry_wait)
    return {"next": run.log.state.next()}


async def act(state: Position, runtime: Runtime[Context]) -> Position:
    run = runtime.context
    await acting.run_calls(run.log.state, run.tools, _recorder(runtime))
    return {"next": run.log.state.next()}


async def finish(state: Position, runtime: Runtime[Context]) -> Position:
    await _recorder(runtime)(runtime.context.log.state.ending())
    return {"next": runtime.context.log.state.next()}


async def route(state: Position) -> str:
    return state["next"]


_builder = StateGraph(Position, context_schema=Context).add_node(think).add_node(act).add_node(finish)
for _node in (START, "think", "act", "finish"):
    _builder.add_conditional_edges(_node, route, {"think": "think", "act": "act", "finish": "finish", "done": END})
_GRAPH = _builder.compile(checkpointer=False)


async def run_loop(context: Context) -> AsyncIterator[Event]:
    """Drive the run to its end, yielding each event once it is committed."""
    start: Position = {"next": context.log.state.next()}
    # The log enforces the cap on steps; LangGraph's own limit only has to stay out of its way.
    limit = config.MAX_STEPS * 100
    async for event in _GRAPH.astream(start, {"recursion_limit": limit}, context=context, stream_mode="custom"):
        assert isinstance(event, Event)
        yield event
