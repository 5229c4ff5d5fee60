"""A reply as it arrives: what the readers of every format share."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, Literal, SupportsBytes

from observable_agent.config import MAX_NESTING
from observable_agent.log.events import Call, Reply, ThoughtKind, Usage
from observable_agent.log.text import well_formed
from observable_agent.wire.delta import Delta
from observable_agent.wire.failures import ErrorKind, Failure

MAX_REPLY_CHARS = 2_000_000
MAX_CALLS = 256

_CUT = ("length", "model_length", "max_tokens", "max_output_tokens", "model_context_window_exceeded", "continuation")
_BAD_ENDINGS: dict[ErrorKind, str] = {
    "blocked": "content_filter refusal sensitive safety recitation language blocklist prohibited_content spii "
    "escalation model_armor pup_limited_disabled",
    "malformed_tool_call": "malformed_function_call malformed_response unexpected_tool_call too_many_tool_calls "
    "schema_enforcement_failed",
    "bad_request": "missing_thought_signature",
    "unavailable": "insufficient_system_resource",
    "stream_error": "error network_error abort cancelled",
}


@dataclass
class DraftCall:
    id: str = ""
    tool: str = ""
    arguments: list[str] = field(default_factory=list)


class Draft(ABC):
    """Each format's subclass reads that format's events. One of the wrong shape may raise any built-in error."""

    thought_kind: ThoughtKind = "summary"
    tagged_kind: ThoughtKind = "raw"
    """The kind of a thought that comes in tags, inside the text."""
    good_ending: str | None = None
    """The only finish reason of a whole reply, in a format that has just one."""
    leaks_json_calls = False
    """Its servers run open models, and may pass on a call that they failed to parse as unmarked JSON."""

    def __init__(self) -> None:
        self._unshown: list[tuple[Literal["thought", "text"], str]] = []
        """Not yet handed on."""
        self.thought: list[str] = []
        self.text: list[str] = []
        self.calls: list[DraftCall] = []
        self.ending = ""
        """The provider's reason for stopping."""
        self.done = False
        """The stream's last event has come."""
        self.explanation = ""
        """The provider's words about its reason."""
        self.sent: SupportsBytes = b""
        """The request's body, if known, so that an error which repeats it isn't misread."""
        self.continuation: dict[str, Any] = {}
        """Fields to add to the request, to get the rest of this reply."""
        self.ran_out = False
        """The token limit ended the last call, whatever the finish reason says."""
        self.id: str | None = None
        """The provider's name for the reply, by which a later request may continue from it."""
        self.served_by: str | None = None
        self.usage: Usage | None = None
        self._size = 0

    @abstractmethod
    def read(self, event: dict[str, Any]) -> None: ...

    @abstractmethod
    def opaque(self) -> Any:
        """What the next request needs to repeat this turn."""

    def carry_on(self) -> bool:
        """Gets ready for the next part, if the reply has one."""
        return False

    def think(self, piece: str | None) -> None:
        if piece:
            self._grow(piece)
            self.thought.append(piece)
            self._unshown.append(("thought", well_formed(piece)))

    def say(self, piece: str | None) -> None:
        if piece:
            self._grow(piece)
            self.text.append(piece)
            self._unshown.append(("text", well_formed(piece)))

    def news(self) -> list[Delta]:
        """What has come since this was last asked. Tokens that came together go on together."""
        runs, self._unshown = groupby(self._unshown, itemgetter(0)), []
        return [Delta(channel, "".join(map(itemgetter(1), run))) for channel, run in runs]

    def start_call(self, call_id: Any, tool: str | None) -> DraftCall:
        if len(self.calls) >= MAX_CALLS:
            raise too_many_calls()
        self.calls.append(DraftCall(str(call_id or ""), tool or ""))
        return self.calls[-1]

    def add_arguments(self, call: DraftCall, piece: Any) -> None:
        """A piece of JSON text, or the whole value."""
        if piece is not None and piece != "":
            call.arguments.append(piece if isinstance(piece, str) else json.dumps(piece, ensure_ascii=False))
            self._grow(call.arguments[-1])

    def count(self, **tokens: Any) -> None:
        self.usage = Usage(**{name: n for name, n in tokens.items() if type(n) is int and 0 <= n < 2**31})

    def finish(self) -> Reply:
        """The reply as it was sent. It may be empty, and a call may lack an id or a name."""
        cut = self._was_cut()
        thought = well_formed("".join(self.thought))
        return Reply(
            thought=thought,
            thought_kind=self.thought_kind if thought.strip() else "withheld",
            text=well_formed("".join(self.text)),
            calls=[read_call(call.id, call.tool, "".join(call.arguments)) for call in self.calls],
            cut=cut,
            served_by=well_formed(self.served_by) if isinstance(self.served_by, str) else None,
            usage=self.usage,
            opaque=None if cut else _plain(self.opaque()),
        )

    def _grow(self, piece: str) -> None:
        self._size += len(piece)
        if self._size > MAX_REPLY_CHARS:
            raise too_large()

    def _was_cut(self) -> bool:
        if not self.ending:
            if self.done:
                return False
            raise unfinished()
        ending = self.ending.lower().split()[-1]
        for kind, endings in _BAD_ENDINGS.items():
            if ending in endings.split():
                raise Failure(kind, f"finish reason: {self.ending}. {self.explanation}".rstrip(". "))
        if self.good_ending and ending not in (self.good_ending, *_CUT):
            raise Failure("stream_error", f"finish reason: {self.ending}")
        return ending in _CUT


def read_call(call_id: str, tool: str, written: str, *, recovered: bool = False) -> Call:
    arguments = parse_arguments(written)
    return Call(
        id=well_formed(call_id),
        tool=well_formed(tool.strip()),
        arguments=arguments or {},
        broken=well_formed(written) if arguments is None else None,
        recovered=recovered,
    )


def too_many_calls() -> Failure:
    return Failure("malformed_tool_call", f"more than {MAX_CALLS} calls in one step")


def unfinished() -> Failure:
    return Failure("stream_error", "the stream ended without a finish reason")


def too_large() -> Failure:
    advice = "{who} sent a reply that is too large to keep: ask for less, or use another model."
    return Failure("stream_error", advice=advice, retry=False)


def parse_arguments(written: str) -> dict[str, Any] | None:
    """None unless it is a JSON object. No text at all, or null, is a call without arguments."""
    try:
        value = _plain(json.loads(written.strip() or "{}", strict=False))
    except (ValueError, RecursionError):
        return None
    return {} if value is None else value if isinstance(value, dict) else None


def _plain(value: Any) -> Any:
    """The value as the log can hold it. Raises ValueError if it has NaN or infinity, or is nested too deeply."""
    level = [value]
    for _ in range(MAX_NESTING):
        level = [
            child
            for node in level
            if isinstance(node, dict | list)
            for child in (node.values() if isinstance(node, dict) else node)
        ]
        if not level:
            return json.loads(well_formed(json.dumps(value, ensure_ascii=False, allow_nan=False)))
    raise ValueError("nested too deeply")
