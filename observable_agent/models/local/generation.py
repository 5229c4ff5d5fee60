"""One step: a thought in free prose, then a call or an answer in a fixed form.

Only the form is ours. A grammar over the whole reply would also shape the thought, and that spoils the reasoning.
"""

from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from dataclasses import replace
from typing import Any, Literal

from observable_agent.checks.receipts.numbers import numbers
from observable_agent.log.events import Call, Reply, ToolSpec
from observable_agent.models.local import arguments, calls
from observable_agent.models.local.choices import choices_for
from observable_agent.models.local.llama import End, Llama
from observable_agent.models.local.opening import (
    ACTION,
    ANSWER,
    CHAT,
    FACTS,
    KIND,
    NEEDED,
    NONE,
    OBSERVATION,
    THOUGHT,
    WRITING,
    kinds,
    users_own,
)
from observable_agent.models.local.prompt import after_kind, prompt_for
from observable_agent.models.local.sums import WrittenSum, hard_sum_at_end, is_a_sum, results, sums_in
from observable_agent.models.protocol import Delta, ModelError, Progress
from observable_agent.wire.fields import sampling_fields
from observable_agent.wire.prose import leads_to_a_call
from observable_agent.wire.request import Exchange, ModelTurn, Request, UserTurn

CHOICE_TOKENS = 80
THOUGHT_TOKENS = 800
ARGUMENT_TOKENS = 500
ANSWER_TOKENS = 1500

CALL_NOTE = "A grammar held this call to the form of the tools on offer. The choice and the words are the model's."
KIND_NOTE = "The model was first asked what kind of task this is, and chose: {}."
NEEDED_NOTE = "The model was first asked which tool the task needs, and chose: {}."
LOOK_NOTE = "For a question of fact, it had to look something up after one line of thought."
SUM_NOTE = "The sums that the model wrote in its thought were sent to the calculator."
ARGUMENT_SUM_NOTE = "The model began a call with a sum in place of a number. The sum was sent to the calculator first."
FILLED_IN_NOTE = "The model wrote a sum in place of a number, and the calculator's result for it was put in."
CORRECTED_NOTE = "The model carried on from the first sum that it had left open or wrong, with the result put in."
REPEAT_NOTE = "The model had repeated a call and seen the same result, so this step allowed only an answer."
LONG_NOTE = f"The thought was stopped at {THOUGHT_TOKENS} tokens."

_THOUGHT_ENDS = [ACTION, ANSWER, OBSERVATION, f"\n{THOUGHT}"]
_NOT_EMPTY = r"root ::= [ \n]{0,2} [^ \n] .*"

Items = AsyncGenerator[Delta | Progress, None]


class Generation:
    def __init__(self, request: Request) -> None:
        self.prompt = prompt_for(request)
        self._sampling = {"temperature": request.temperature or 0} | sampling_fields(request.fields)
        self._plain = not request.tools
        self._kinds = kinds(request.tools) if self.prompt.written == KIND else []
        self._may_be_sent_to_look = len(request.turns) == 1
        self._must_look = self._needs_none = False
        self._done = _exchanges_since_asked(request)
        self._stuck = _repeats(self._done)
        confirmed = self.prompt.checked is not None and not self.prompt.checked.corrected
        self._may_act = bool(users_own(request.tools))
        worked_out = confirmed and not self._may_act  # otherwise there may be something left to do with the result
        tools = {} if request.final or self._stuck or worked_out else {tool.name: tool for tool in request.tools}
        self._thinks = not self._plain and not worked_out
        self._task = next(turn.text for turn in reversed(request.turns) if isinstance(turn, UserTurn))
        self._answer_ends = [f"\n{THOUGHT}", f"\n{OBSERVATION}", *(f"\n{ACTION} {it.name}(" for it in request.tools)]
        self._choices = {
            name: choices
            for name, choices in choices_for(request, self._done).items()
            if name in tools and tools[name].builtin and calls.main_argument(tools[name])
        }
        self._values = {name: choices.values for name, choices in self._choices.items()}
        self._tools = {name: tool for name, tool in tools.items() if self._values.get(name) != []}
        self._id = f"call_{sum(isinstance(turn, ModelTurn) for turn in request.turns) + 1}"
        self._written = self.prompt.written
        self._last = ""
        self._end = End()
        self._notes = [REPEAT_NOTE] if self._stuck and not request.final else []
        if self.prompt.checked and self.prompt.checked.corrected:
            self._notes.append(CORRECTED_NOTE)
        self._thought = ""
        self._answer = ""
        self._calls: list[Call] = []

    def render(self) -> dict[str, Any]:
        return {
            "messages": self.prompt.messages,
            "continue_from": self.prompt.written,
            "tools": [
                tool.model_dump(include={"name", "description", "parameters", "repeatable"})
                for tool in self._tools.values()
            ],
            "allowed_values": self._values,
            **self._sampling,
        }

    async def write(self, llama: Llama) -> Items:
        for part in (self._choose_kind, self._choose_tool, self._think, self._act, self._conclude):
            async with aclosing(part(llama)) as items:
                async for item in items:
                    yield item
            if self._calls:
                return

    def reply(self, llama: Llama, served_by: str) -> Reply:
        if not self._calls and not self._answer:
            raise ModelError("empty_reply", "The local model gave no answer: put the task another way.", retry=False)
        return Reply(
            thought=self._thought,
            thought_kind="prompted" if self._thought else "withheld",
            text=self._answer,
            calls=self._calls,
            cut=self._end.cut and not self._calls,
            served_by=served_by,
            usage=llama.usage,
            notes=self._notes,
        )

    async def _choose_kind(self, llama: Llama) -> Items:
        if not self._kinds:
            return
        async with aclosing(self._one_of(llama, self._kinds)) as items:
            async for item in items:
                yield item
        kind = self._last.strip()
        self._notes.append(KIND_NOTE.format(kind))
        self._written += after_kind(kind)
        if kind in (CHAT, WRITING):
            may_add_up = kind == WRITING and sum(it.form == "digits" for it in numbers(self._task)) > 1
            self._tools = {name: tool for name, tool in self._tools.items() if may_add_up and calls.takes_sums(tool)}
            self._thinks, self._answer_ends = bool(self._tools), []
            self._written += THOUGHT * self._thinks
        elif kind == FACTS and self._may_be_sent_to_look and set(self._tools) - {"calculator"}:
            self._must_look = True
            self._notes.append(LOOK_NOTE)

    async def _choose_tool(self, llama: Llama) -> Items:
        """Once it is thinking, the model finds a use for any tool in sight, and saves a joke as a note."""
        # After steps that only calculated it is asked again, since the log doesn't hold what it said.
        again = self._may_act and bool(self._done) and all(map(is_a_sum, self._done))
        if self._written != NEEDED and not again:
            return
        names = [name for name, tool in self._tools.items() if not calls.takes_sums(tool)]
        rest, self._written = self._written if again else THOUGHT, NEEDED
        if names:
            async with aclosing(self._one_of(llama, [NONE, *names])) as items:
                async for item in items:
                    yield item
            self._notes.append(NEEDED_NOTE.format(self._last.strip()))
        name = self._last.strip() or NONE
        self._needs_none, self._written = name not in names, f"{NEEDED} {name}\n{rest}"

    def _one_of(self, llama: Llama, words: list[str]) -> Items:
        return self._more(llama, None, CHOICE_TOKENS, grammar=calls.line_of(words), stop=["\n"])

    async def _think(self, llama: Llama) -> Items:
        if not self._thinks:
            return
        calculates = not self._must_look and self._calculates()
        start, stops = len(self._written), _THOUGHT_ENDS + ["\n"] * self._must_look + ["="] * calculates
        while True:
            left = max(1, THOUGHT_TOKENS - (llama.usage.output_tokens if llama.usage else 0))
            async with aclosing(self._more(llama, "thought", left, stop=stops)) as items:
                async for item in items:
                    yield item
            self._thought, word = self._written[start:].strip(), self._end.word
            if word not in ("=", ACTION) or (word == ACTION and leads_to_a_call(self._written[start:])):
                break
            self._written += word
            self._thought, self._end = self._written[start:].strip(), End(cut=left == 1)
            yield Delta("thought", word)
            if self._end.cut or (calculates and self._is_at_a_hard_sum()):
                break
        if self._end.cut:
            self._notes.append(LONG_NOTE)
        self._written = self._written.rstrip() + "\n"
        if calculates and (self._end.word != ACTION or self._may_act):  # or a wrong figure could be acted on
            self._check_sums()

    def _is_at_a_hard_sum(self) -> bool:
        """Not if it has been given the result, and is only saying it again."""
        hard = hard_sum_at_end(self._thought)
        return hard is not None and all(done.call.arguments.get("expression") != hard for done in self._done)

    def _check_sums(self) -> None:
        """All at once: if each took a step, the model reasons worse and runs out of steps."""
        new = dict.fromkeys(one.expression for one in sums_in(self._thought) if not self._calculated(one))
        if new:
            self._calculate(new, SUM_NOTE)

    def _calculate(self, sums: Iterable[str], note: str) -> None:
        self._calls = [
            Call(id=f"{self._id}_{number}", tool="calculator", arguments={"expression": expression}, recovered=True)
            for number, expression in enumerate(sums, 1)
        ]
        self._notes.append(note)

    def _calculates(self) -> bool:
        return any(map(calls.takes_sums, self._tools.values()))

    async def _act(self, llama: Llama) -> Items:
        # Made to choose between our two labels, it leans to a call. So it calls a user's tool only of its own accord.
        answers = self._end.word != ACTION if self._may_act else self._end.word == ANSWER
        if not self._tools or self._needs_none or (answers and not self._must_look):
            return
        otherwise = None if self._end.word == ACTION or self._must_look else ANSWER
        grammar = calls.grammar(ACTION, list(self._tools.values()), self._values, otherwise)
        start = len(self._written)
        async with aclosing(self._more(llama, None, ARGUMENT_TOKENS, grammar=grammar, stop=["\n"])) as items:
            async for item in items:
                yield item
        if not self._last.startswith(ACTION):
            self._written = self._written[:start]
            return
        said = self._last.removeprefix(f"{ACTION} ")
        tool = next((tool for name, tool in self._tools.items() if said.startswith(f"{name}(")), None)
        if tool is None:
            raise ModelError("context", "The local model's context is full: shorten the task, or use another model.")
        if calls.main_argument(tool):
            written = said.removeprefix(f"{tool.name}(")
        else:
            for attempt in (self._draft, self._arguments):
                async with aclosing(attempt(llama, tool)) as items:
                    async for item in items:
                        yield item
                if self._calls:
                    return
            written = self._last
        self._notes.append(CALL_NOTE)
        if choices := self._choices.get(tool.name):
            self._notes.append(choices.note)
        self._calls = [calls.read(self._id, tool, written)]

    async def _draft(self, llama: Llama, tool: ToolSpec) -> Items:
        """Numbers are first written freely, and that stands if a grammar would change their sense."""
        if not arguments.numeric_keys(tool.parameters):
            return
        opened = self._written
        self._written += "{"
        async with aclosing(self._more(llama, None, ARGUMENT_TOKENS, stop=["})", f"\n{OBSERVATION}"])) as items:
            async for item in items:
                yield item
        self._written, written = opened, f"{{{self._last}}}"
        if self._end.word != "})" or not (draft := arguments.Draft(tool, written)).would_be_cut:
            return
        known = results(self._done) if self._calculates() else {}
        if self._calculates() and (new := [one for one in draft.sums if one not in known]):
            self._calculate(new, ARGUMENT_SUM_NOTE)
        elif draft.sums and not (call := calls.read(self._id, tool, draft.filled_in(known))).broken:
            self._calls = [call]
            self._notes.append(FILLED_IN_NOTE)
        else:  # the loop refuses it, and tells the model why
            self._calls = [calls.read(self._id, tool, written)]

    async def _arguments(self, llama: Llama, tool: ToolSpec) -> Items:
        """llama.cpp silently ignores a schema that it has no grammar for. Then any object will do."""
        opened = self._written
        for schema in ({"type": "object", "additionalProperties": False, **tool.parameters}, {"type": "object"}):
            self._written = opened
            writing = self._more(llama, None, ARGUMENT_TOKENS, json_schema=schema, stop=[f")\n{OBSERVATION}"])
            async with aclosing(writing) as items:
                async for item in items:
                    yield item
            if calls.read(self._id, tool, self._last).broken is None:
                return

    async def _conclude(self, llama: Llama) -> Items:
        self._written += "" if self._plain else ANSWER
        stops = [] if self._plain else self._answer_ends
        async with aclosing(self._more(llama, "text", ANSWER_TOKENS, grammar=_NOT_EMPTY, stop=stops)) as items:
            async for item in items:
                yield item
        self._answer = self._last.strip()

    async def _more(
        self, llama: Llama, channel: Literal["thought", "text"] | None, limit: int, **options: Any
    ) -> Items:
        self._last = ""
        async with aclosing(llama.complete(self._written, limit, **self._sampling, **options)) as pieces:
            async for piece in pieces:
                if isinstance(piece, End):
                    self._end = piece
                elif isinstance(piece, Progress):
                    yield piece
                else:
                    opening = not self._last.strip() and (channel == "text" or not self._thought)
                    self._last += piece
                    if channel and (shown := piece.lstrip() if opening else piece):
                        yield Delta(channel, shown)
        self._written += self._last

    def _calculated(self, written: WrittenSum) -> bool:
        """A model often restates a sum along with the result that it has been given, or rounds that."""
        written = replace(written, roughly=True)
        return any(
            exchange.call.arguments.get("expression") == written.expression and written.differs_from(exchange) is None
            for exchange in self._done
        )


def _exchanges_since_asked(request: Request) -> list[Exchange]:
    done: list[Exchange] = []
    for turn in request.turns:
        done = [] if isinstance(turn, UserTurn) else [*done, *turn.exchanges]
    return done


def _repeats(done: list[Exchange]) -> bool:
    """With no randomness in its choices, a model that has begun to go round in a circle stays in it."""
    seen = [(exchange.call.tool, exchange.call.arguments, exchange.observation) for exchange in done]
    return bool(seen) and seen[-1] in seen[:-1]
