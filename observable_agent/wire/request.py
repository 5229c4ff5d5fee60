"""What the model is asked, the same for every provider."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from observable_agent.log.events import Call, CallOutcome, ThoughtKind, ToolSpec


@dataclass(frozen=True)
class UserTurn:
    text: str


@dataclass(frozen=True)
class Exchange:
    call: Call
    observation: str
    outcome: CallOutcome = "ok"
    edited: bool = False
    """A person changed the call or its result."""

    @property
    def failed(self) -> bool:
        """For the formats that mark a result as an error."""
        return self.outcome in ("error", "refused")


@dataclass(frozen=True)
class ModelTurn:
    """One finished step, with the result of each call."""

    thought: str = ""
    thought_kind: ThoughtKind = "withheld"
    text: str = ""
    exchanges: tuple[Exchange, ...] = ()
    opaque: Any = None
    """The provider's own data, if the model now being asked wrote this turn. It may come from an imported file."""

    @cached_property
    def rendered(self) -> dict[object, Any]:
        """For a wire format to keep what it has made of this turn."""
        return {}

    @cached_property
    def call_ids(self) -> frozenset[str]:
        return frozenset(exchange.call.id for exchange in self.exchanges)

    @cached_property
    def length(self) -> int:
        return len(self.text) + sum(len(exchange.observation) for exchange in self.exchanges)


@dataclass(frozen=True)
class Request:
    instructions: str
    turns: tuple[UserTurn | ModelTurn, ...]
    tools: tuple[ToolSpec, ...] = ()
    final: bool = False
    """The last step: no tool may be called. The last turn already ends with config.LAST_STEP."""
    temperature: float | None = None
    fields: dict[str, Any] = field(default_factory=dict)
    """The user's own, for the body."""

    @cached_property
    def rendered(self) -> dict[object, Any]:
        """For a model to keep its body, which is wanted twice: to be hashed, and to be sent."""
        return {}
