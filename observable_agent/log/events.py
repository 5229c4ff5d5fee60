"""The event types. A run is an append-only log of these; everything else is a view of it."""

import time as clock
from collections.abc import Iterable
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Discriminator, Field, Tag, TypeAdapter, model_validator

FORMAT = 2

RunOutcome = Literal["answered", "limit", "cancelled", "failed", "waiting"]
CallOutcome = Literal["ok", "empty", "ambiguous", "error", "interrupted", "refused"]
INFORMATIVE: tuple[CallOutcome, ...] = ("ok", "ambiguous")
"""The outcomes whose text can be a source."""
WaitReason = Literal["asked", "web", "address", "repeat", "destructive", "unsure", "imported", "result"]
ThoughtKind = Literal["raw", "summary", "prompted", "withheld"]
Seconds = Annotated[float, Field(ge=0, lt=1e11)]
Count = Annotated[int, Field(ge=0, lt=2**31)]

_BUILTIN_IN_FORMAT_1 = (
    ("calculator", "Work out arithmetic exactly."),
    ("wikipedia_search", "Search Wikipedia and read the start of the best page."),
    ("web_get", "Read a web page, text, JSON or PDF."),
)


class Record(BaseModel):
    """Fields from a later format are kept, so that a run passes through this version whole."""

    model_config = ConfigDict(frozen=True, extra="allow")

    def fields_of(self, kind: type[BaseModel]) -> dict[str, Any]:
        """Those that it has as one of its bases: a `ToolFinished` as an `Observation`, say."""
        return {name: getattr(self, name) for name in kind.model_fields}


SCHEMA_CHOICES = ("anyOf", "oneOf", "allOf")


class ToolSpec(Record):
    name: str
    description: str
    parameters: dict[str, Any] = Field(description="JSON Schema of the arguments.")
    repeatable: bool = Field(default=False, description="Safe to run again if a call was interrupted.")
    read_only: bool = Field(default=False, description="It changes nothing. Any other tool acts.")
    destructive: bool = Field(default=False, description="Its MCP server declares that it may destroy something.")
    builtin: bool = Field(default=False, description="One of ours, and not a user's tool of the same name.")

    @model_validator(mode="before")
    @classmethod
    def _from_format_1(cls, data: Any) -> Any:
        """Format 1 didn't mark the built-in tools, so they are known by its exact words for them."""
        unmarked = isinstance(data, dict) and "builtin" not in data
        if unmarked and (data.get("name"), data.get("description")) in _BUILTIN_IN_FORMAT_1:
            return data | {"builtin": True, "read_only": True}
        return data

    @property
    def is_calculator(self) -> bool:
        return self.builtin and self.name == "calculator"

    @property
    def reads_the_web(self) -> bool:
        """Its results are strangers' words."""
        return self.builtin and not self.is_calculator

    def lacks(self, arguments: Iterable[str]) -> list[str]:
        """Those that its schema has no place for."""
        root = self.parameters
        lists_them_all = "properties" in root and not root.keys() & {*SCHEMA_CHOICES, "patternProperties"}
        closed = root.get("additionalProperties", not lists_them_all) is False
        return [name for name in arguments if closed and name not in root.get("properties", {})]


class Call(Record):
    id: str
    tool: str
    arguments: dict[str, Any] = {}
    broken: str | None = Field(default=None, description="What the model wrote, if that wasn't a JSON object.")
    recovered: bool = Field(default=False, description="Read from the model's prose, not sent as a call.")
    edited: bool = Field(default=False, description="A person changed the arguments.")
    answers: bool = Field(default=False, description="A watched program takes it as the answer, so no result is due.")


class Usage(Record):
    input_tokens: Count = Field(default=0, description="Cached ones included.")
    output_tokens: Count = Field(default=0, description="Reasoning included.")
    cached_tokens: Count = 0
    cache_write_tokens: Count = Field(default=0, description="Input that was put into the cache, which costs more.")
    reasoning_tokens: Count = 0


class Reply(Record):
    """What a model said in one step."""

    thought: str = ""
    thought_kind: ThoughtKind = "withheld"
    text: str = ""
    calls: list[Call] = []
    cut: bool = Field(default=False, description="The token limit ended the reply.")
    served_by: str | None = Field(default=None, description="The model that the server says it used.")
    usage: Usage | None = None
    first_chunk: Seconds | None = Field(default=None, description="From the request to its stream's first event.")
    notes: list[str] = Field(
        default=[], description="Ours, not the model's: how the reply was constrained, or a warning."
    )
    opaque: Any = Field(default=None, description="What the provider needs back, such as signatures.")


class Observation(Record):
    """What a tool gave back."""

    outcome: CallOutcome
    text: str = Field(description="Exactly what the model is shown.")
    url: str | None = None
    cut: bool = False
    timed_out: bool = Field(default=False, description="The tool was given up on, and may still have finished.")
    material: tuple[Count, Count] | None = Field(
        default=None,
        description="The span of the text that came from the source, if the rest is the tool's own framing.",
    )
    traceback: str | None = Field(default=None, description="Shown to the owner alone, and never to the model.")


class Policy(Record):
    """Which calls wait for a person, besides or despite the defaults. `*` stands for every tool not named."""

    ask: list[str] = []
    allow: list[str] = []
    attended: bool = Field(default=False, description="Somebody is there to be asked.")


class Options(Record):
    """What a run's requests carry, and what it may spend on each question. Headers are secrets, so they aren't here."""

    temperature: float | None = Field(default=None, ge=0, le=2)
    request_fields: dict[str, Any] = Field(default={}, description="Laid over the body of each request.")
    token_budget: Count | None = Field(default=None, ge=1)
    dollar_budget: float | None = Field(default=None, gt=0, allow_inf_nan=False)


class Precedent(Record):
    """A call that another run of the same family has made, and its result."""

    run: str
    arguments: dict[str, Any]
    observation: Observation


class Sent(Record):
    """A watched program's request, as a change to the one before it in the run."""

    format: Literal["chat", "responses", "anthropic", "gemini"]
    variable: str = Field(description="The one that held the address, such as OPENAI_BASE_URL.")
    path: str = Field(description="What followed that address, with no key.")
    headers: dict[str, str] = Field(default={}, description="Those that choose a version or a feature of the API.")
    key_in: str | None = Field(default=None, description="The header, or ? and the parameter, that carried the key.")
    key_variable: str | None = Field(default=None, description="The name of the one that held the key, if any did.")
    patch: dict[str, Any] | None = Field(description="Turns the body before into this one. Null if they are the same.")
    kept: Count = Field(default=0, description="Texts, calls and results of the request before that are still there.")
    dropped: Count = 0
    added: Count = 0
    model: str | None = Field(default=None, description="If it has changed.")
    tools: list[ToolSpec] | None = Field(default=None, description="If they have changed.")
    instructions: str | None = Field(default=None, description="If they have changed, their new lines.")
    settings: list[str] = Field(default=[], description="The other fields of the body that have changed.")


class Received(Record):
    """A response to a watched program as it came, once decompressed."""

    status: Count
    content_type: str
    body: str


class CallPlace(Record):
    """One call of another run."""

    run: str
    step: Count
    call: Count


def outcome_of(text: str) -> CallOutcome:
    """The outcome that an observation's own words declare."""
    text = text.lstrip()
    if text.startswith("ERROR:"):
        return "error"
    return "empty" if text.startswith("NO_RESULTS:") or not text else "ok"


class Event(Record):
    """The envelope. On its own, an event of a type that this version doesn't know."""

    v: int = FORMAT
    run_id: str = ""
    seq: Count = Field(default=0, description="Counts from 1, with no gaps. Order is seq, never time.")
    time: Seconds = Field(default_factory=clock.time, description="Unix time.")
    type: str


class StepEvent(Event):
    step: Count = Field(ge=1)


class RunStarted(Event):
    """Always the first event."""

    type: Literal["run_started"] = "run_started"
    task: str
    instructions: str
    model: str
    tools: list[ToolSpec]
    max_steps: Count | None = Field(ge=1, description="Null in a watched run, whose program decides.")
    parent: str | None = Field(default=None, description="The run that this one was forked from.")
    policy: Policy = Policy()
    options: Options = Options()
    watched: bool = Field(default=False, description="Someone else's program made the run, through the relay.")
    group: str | None = Field(default=None, description="The same for all the runs of one watched command.")
    earlier: list[str] = Field(default=[], description="Messages and results that came with the task, as its history.")
    earlier_replies: list[str] = Field(default=[], description="The model's own words in that history.")


class RunCalled(Event):
    """Another run's call started this one. It may be known only once that call has its result."""

    type: Literal["run_called"] = "run_called"
    caller: CallPlace


class RunContinued(Event):
    """A watched program has taken up a conversation that had ended."""

    type: Literal["run_continued"] = "run_continued"


class PersonSaid(StepEvent):
    """A message in the person's role, which a watched program sent before this step."""

    type: Literal["person_said"] = "person_said"
    say: str
    follow_up: bool = Field(default=False, description="It came after an answer, so it is the new question.")

    @property
    def edited(self) -> bool:
        return False


class Handover(Event):
    """What a run goes on with."""

    type: str = "handover"
    model: str
    tools: list[ToolSpec]
    policy: Policy = Policy()
    options: Options = Options()
    imported: bool = Field(default=False, description="The events before this one came from a file.")

    @property
    def terms(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in Handover.model_fields.keys() - Event.model_fields.keys()}


class RunResumed(Handover):
    """Voids unfinished text, and fences off the previous writer by taking its next seq."""

    type: Literal["run_resumed"] = "run_resumed"
    attempt: Count


class RunForked(Handover, StepEvent):
    """Ends the prefix copied from the parent, and holds the edit."""

    type: Literal["run_forked"] = "run_forked"
    parent: str
    replaced: list[str] = Field(default=[], description="The tools that the parent called in the part left behind.")
    call: Count | None = Field(
        default=None, description="Index of the edited call; without one, the step is asked again."
    )
    arguments: dict[str, Any] | None = None
    say: str | None = Field(
        default=None, description="A person's message, which the model reads before it next thinks."
    )
    follow_up: bool = Field(
        default=False, description="The message is a new question, with a fresh allowance of steps."
    )
    more: Count | None = Field(
        default=None, description="The step had been the last. So many more may follow it, and budgets start afresh."
    )
    instructions: str | None = Field(default=None, description="In place of the run's, from the next request on.")
    request: Sent | None = Field(
        default=None, description="In a watched run: the parent's own next request, to which the edit is applied."
    )

    @property
    def next_asked(self) -> int:
        """The first step that the model is asked for afresh."""
        return self.step + (self.call is not None)

    @property
    def edited(self) -> bool:
        """Its message was put in to see what would follow."""
        return not self.follow_up


class ModelStarted(StepEvent):
    """A request went out. The history is never stored: it follows from the events before."""

    type: Literal["model_started"] = "model_started"
    attempt: Count
    request_hash: str
    final: bool = Field(default=False, description="No call was allowed, so any in the reply is never run.")
    spent: str | None = Field(default=None, description="Why a budget made it final, if one did.")
    sent: Sent | None = Field(default=None, description="In a watched run, whose requests we don't write.")


class ModelProgress(StepEvent):
    """The model is being fetched or loaded."""

    type: Literal["model_progress"] = "model_progress"
    message: str


class TextDelta(StepEvent):
    """A piece of the reply as it is written. Superseded by model_finished."""

    type: Literal["text_delta"] = "text_delta"
    channel: Literal["thought", "text"]
    text: str


class ModelFinished(Reply, StepEvent):
    """The whole reply of a step."""

    type: Literal["model_finished"] = "model_finished"
    received: Received | None = Field(default=None, description="In a watched run.")
    recorded: bool = Field(default=False, description="A program was given it from another run. No model was asked.")
    duration: Seconds = 0
    first_token: Seconds | None = None


class ModelFailed(StepEvent):
    """One attempt failed."""

    type: Literal["model_failed"] = "model_failed"
    received: Received | None = Field(default=None, description="In a watched run, if a response had begun.")
    kind: str
    message: str
    wait: Seconds | None = Field(default=None, description="Seconds until the next attempt, if there will be one.")
    retry_after: Seconds | None = Field(default=None, description="Seconds that the provider asked us to wait.")


class ContextShortened(StepEvent):
    """The request was too long, so from here on the model sees only the start of some observations."""

    type: Literal["context_shortened"] = "context_shortened"
    calls: list[tuple[Count, Count]] = Field(description="Step and call index of each.")
    keep: Count = Field(description="Characters kept of each.")


class CallWaiting(StepEvent):
    """The call won't run until a person has decided on it."""

    type: Literal["call_waiting"] = "call_waiting"
    call: Count
    reason: WaitReason
    message: str
    recorded: Precedent | None = Field(default=None, description="A result that may be reused in place of the call.")

    @property
    def visitor_may_approve(self) -> bool:
        """A wait has this reason only if it has no other."""
        return self.reason == "asked"


class CallDecided(StepEvent):
    """A person's decision on a waiting call. The run goes on."""

    type: Literal["call_decided"] = "call_decided"
    call: Count
    decision: Literal["approved", "refused", "reused", "answered"]
    arguments: dict[str, Any] | None = Field(default=None, description="If approved with other arguments.")
    reason: str | None = Field(default=None, description="Of a refusal. The model reads it.")
    by: Literal["owner", "visitor"] = "owner"


class ToolStarted(StepEvent):
    """Committed before the tool runs."""

    type: Literal["tool_started"] = "tool_started"
    call: Count = Field(description="Index into the step's calls, from 0.")
    tool: str
    arguments: dict[str, Any]


class CallDelegated(StepEvent):
    """The call started another run: a sub-agent's."""

    type: Literal["call_delegated"] = "call_delegated"
    call: Count
    run: str


class ToolFinished(Observation, StepEvent):
    """The observation of one call."""

    type: Literal["tool_finished"] = "tool_finished"
    call: Count
    duration: Seconds = 0
    origin: Literal["live", "recorded", "edited"] = "live"

    def as_precedent(self, run: str, arguments: dict[str, Any]) -> Precedent:
        """For another run, whose owner may not be this one's, so without the traceback."""
        observation = Observation.model_validate(self.fields_of(Observation) | {"traceback": None})
        return Precedent(run=run, arguments=arguments, observation=observation)


class RunFinished(Event):
    """After a resume or a decision, the last one counts."""

    type: Literal["run_finished"] = "run_finished"
    outcome: RunOutcome
    answer: str | None = None
    reason: str | None = Field(default=None, description="The kind of error if it failed, or `budget` at that limit.")
    message: str | None = None
    retry_after: Seconds | None = Field(default=None, description="Seconds from now until the provider will serve us.")


def _tag(value: Any) -> str:
    name = value.get("type") if isinstance(value, dict) else getattr(value, "type", None)
    return name if isinstance(name, str) and name in _KNOWN else "unknown"


_Tagged = (
    Annotated[RunStarted, Tag("run_started")]
    | Annotated[RunResumed, Tag("run_resumed")]
    | Annotated[RunForked, Tag("run_forked")]
    | Annotated[RunCalled, Tag("run_called")]
    | Annotated[RunContinued, Tag("run_continued")]
    | Annotated[PersonSaid, Tag("person_said")]
    | Annotated[ModelStarted, Tag("model_started")]
    | Annotated[ModelProgress, Tag("model_progress")]
    | Annotated[TextDelta, Tag("text_delta")]
    | Annotated[ModelFinished, Tag("model_finished")]
    | Annotated[ModelFailed, Tag("model_failed")]
    | Annotated[ContextShortened, Tag("context_shortened")]
    | Annotated[CallWaiting, Tag("call_waiting")]
    | Annotated[CallDecided, Tag("call_decided")]
    | Annotated[ToolStarted, Tag("tool_started")]
    | Annotated[CallDelegated, Tag("call_delegated")]
    | Annotated[ToolFinished, Tag("tool_finished")]
    | Annotated[RunFinished, Tag("run_finished")]
    | Annotated[Event, Tag("unknown")]
)
_KNOWN = {get_args(member)[1].tag for member in get_args(_Tagged)}
ANY_EVENT: TypeAdapter[Event] = TypeAdapter(Annotated[_Tagged, Discriminator(_tag)])


def parse(line: str | bytes) -> Event:
    return ANY_EVENT.validate_json(line)
