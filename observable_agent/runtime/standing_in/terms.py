"""On what terms a watched run can be carried on. All is checked before the new run exists."""

from observable_agent.errors import UsageError
from observable_agent.log import events as ev
from observable_agent.log.state import State
from observable_agent.relay.reach import Reach, reach
from observable_agent.runtime.standing_in.requests import UNREADABLE, first_request, last_request
from observable_agent.wire.history import Json

DAMAGED = "The program's request can't be rebuilt from this run. Watch the program again."
_ALIKE = {"openai", "compatible"}


def model_for(state: State, given: str | None) -> str:
    """Another model must be at the same address, since the request is written in that one's format."""
    if not (given := (given or "").strip()):
        return state.model
    (theirs, _, _), (provider, _, name) = state.model.partition(":"), given.partition(":")
    if not (name and name.isprintable() and (provider == theirs or {provider, theirs} <= _ALIKE)):
        raise UsageError(
            f"A watched run goes on at its program's own address, so it can't use {given!r}. "
            f"Name a model that is served there, as {theirs}:NAME."
        )
    return f"{theirs}:{name}"


def tools_for(state: State, loaded: list[ev.ToolSpec]) -> list[ev.ToolSpec]:
    """The program's, each as safe as the loaded tool of its name says that it is."""
    ours = {spec.name: spec.model_dump(include={"repeatable", "read_only", "destructive"}) for spec in own(loaded)}
    return [spec.model_copy(update=ours.get(spec.name)) for spec in state.tools]


def own(loaded: list[ev.ToolSpec]) -> list[ev.ToolSpec]:
    """Our calculator isn't a program's tool of the same name."""
    return [spec for spec in loaded if not spec.builtin]


def reach_for(state: State, went_to: str | None, *, from_file: bool = False) -> Reach:
    try:
        written = first_request(state, last_request(state))
        if written.body.get("conversation"):
            raise UsageError(
                "The provider keeps this conversation, and a fork would write into the original. "
                "Have the program chain by previous_response_id, or send its history, and watch it again."
            )
        found = reach(written.sent, written.body, went_to, from_file=from_file or state.imported)
        if _has_mcp_server(written.body):
            raise UsageError(
                "The provider itself calls this program's MCP server, so a fork could do that work twice, unasked. "
                "To go ahead, fork it with its program (-- COMMAND), and point that at test data."
            )
        return found
    except UNREADABLE:
        raise UsageError(DAMAGED) from None


def _has_mcp_server(body: Json) -> bool:
    """Even one that needs approvals: the request may hold one. The provider's own tools act on nothing."""
    tools = body.get("tools") or ()
    named = (one.get(name) for one in (body, *tools) for name in ("mcp_servers", "mcpServers"))
    return any(named) or any(tool.get("type") == "mcp" for tool in tools)
