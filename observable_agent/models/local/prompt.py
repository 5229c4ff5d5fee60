"""A request as chat messages. All the steps that answer one question are a single turn, which the model carries on."""

from dataclasses import dataclass

from observable_agent.events import ToolSpec
from observable_agent.models.local import calls, examples
from observable_agent.request import ModelTurn, Request, UserTurn

THOUGHT, ACTION, OBSERVATION, ANSWER = "Thought:", "Action:", "Observation:", "Answer:"
FORM = f"""\
Work in steps. Each step is a {THOUGHT} and then either an {ACTION} that calls one tool, or your {ANSWER}
Greetings, chat and writing need no tool: answer them at once."""
SMALL_STEPS = """\
With numbers, work as in Mia's example, one small step at a time. Begin with "First, find", give the facts that the \
step uses, and calculate only that one quantity. Use every fact that the task gives."""
"""It comes last because the model heeds the last lines most. Without it, it makes one large sum and loses track."""


@dataclass(frozen=True)
class Prompt:
    messages: list[dict[str, str]]
    written: str
    """The model's turn so far."""


def prompt_for(request: Request) -> Prompt:
    tools = {tool.name: tool for tool in request.tools}
    messages = [{"role": "system", "content": _system(request)}]
    for turn in request.turns:
        if isinstance(turn, UserTurn):
            role, text, gap = "user", turn.text, "\n\n"
        else:
            role, text, gap = "assistant", _step(turn, tools), "\n"
        if messages[-1]["role"] == role:
            messages[-1]["content"] += gap + text
        else:
            messages.append({"role": role, "content": text})
    written = messages.pop()["content"] + "\n" if messages[-1]["role"] == "assistant" else ""
    return Prompt(messages, written + THOUGHT if tools else written)


def _system(request: Request) -> str:
    """The same on the last step, whose grammar alone withholds the tools: a change here means reading it all again."""
    if not request.tools:
        return request.instructions
    shown = [
        examples.FOR_TOOL[tool.name]
        for tool in request.tools
        if tool.name in examples.FOR_TOOL and calls.main_argument(tool)
    ]
    return "\n\n".join(
        [
            FORM,
            "Tools:\n" + "\n".join(map(calls.signature, request.tools)),
            "Examples:",
            *shown,
            examples.WITHOUT_A_TOOL,
            f"End of examples.\n\n{request.instructions}",
            *([SMALL_STEPS] if examples.FOR_TOOL["calculator"] in shown else []),
        ]
    )


def _step(turn: ModelTurn, tools: dict[str, ToolSpec]) -> str:
    if not tools and not turn.exchanges:
        return turn.text
    # Another model's raw reasoning can run to pages. What it did and saw is enough to carry on from.
    thought = turn.thought if turn.thought_kind != "raw" else ""
    if turn.exchanges:
        thought = f"{thought} {turn.text}"
    lines = [f"{THOUGHT} {thought.strip()}"] if thought.strip() else []
    for exchange in turn.exchanges:
        call = calls.written(exchange.call, tools.get(exchange.call.tool))
        lines += [f"{ACTION} {call}", f"{OBSERVATION} {exchange.observation}"]
    return "\n".join(lines if turn.exchanges else [*lines, f"{ANSWER} {turn.text}"])
