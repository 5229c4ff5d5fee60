"""A request as chat messages. All the steps that answer one question are a single turn, which the model carries on."""

import json
from dataclasses import dataclass
from typing import Any

from observable_agent.events import Call, ToolSpec
from observable_agent.models.local import examples
from observable_agent.request import ModelTurn, Request, UserTurn

THOUGHT, ACTION, OBSERVATION, ANSWER = "Thought:", "Action:", "Observation:", "Answer:"
FORM = f"""\
Work in steps. Each step is a {THOUGHT} and then either an {ACTION} that calls one tool, or your {ANSWER}"""

_BUILT_IN = {"calculator": "expression", "wikipedia_search": "query", "web_get": "url"}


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


def only_argument(tool: ToolSpec) -> str | None:
    """The parameter of a tool that is called as name("text"). The others are called as name({"key": value})."""
    parameters = _parameters(tool)
    if (name := _BUILT_IN.get(tool.name)) and tool.parameters.get("required") == [name]:
        parameters = {name: parameters.get(name, {})}
    match list(parameters.items()):
        case [(name, {"type": "string"} as schema)] if "enum" not in schema:
            return name
    return None


def _system(request: Request) -> str:
    """The same on the last step, whose grammar alone withholds the tools: a change here means reading it all again."""
    if not request.tools:
        return request.instructions
    shown = [
        examples.FOR_TOOL[tool.name]
        for tool in request.tools
        if tool.name in examples.FOR_TOOL and only_argument(tool) == _BUILT_IN[tool.name]
    ]
    return "\n\n".join(
        [
            FORM,
            "Tools:\n" + "\n".join(map(_signature, request.tools)),
            "Examples:",
            *shown,
            examples.WITHOUT_A_TOOL,
            f"End of examples.\n\n{request.instructions}",
        ]
    )


def _signature(tool: ToolSpec) -> str:
    parameters = _parameters(tool)
    if name := only_argument(tool):
        arguments, parameters = json.dumps(name), {name: parameters[name]}
    else:
        required = tool.parameters.get("required", [])
        listed = (f'"{key}": {_type(schema)}{"" if key in required else "?"}' for key, schema in parameters.items())
        arguments = "{" + ", ".join(listed) + "}"
    hints = (f" {key}: {schema['description']}" for key, schema in parameters.items() if schema.get("description"))
    return f"{tool.name}({arguments}): {tool.description}{''.join(hints)}"


def _parameters(tool: ToolSpec) -> dict[str, dict[str, Any]]:
    properties = tool.parameters.get("properties") or {}
    return {name: schema if isinstance(schema, dict) else {} for name, schema in properties.items()}


def _type(schema: Any) -> str:
    match schema:
        case {"enum": [*choices]}:
            return " | ".join(map(_json, choices))
        case {"anyOf": [*choices]}:
            return " | ".join(map(_type, choices))
        case {"type": "array", "items": items}:
            return f"[{_type(items)}]"
        case {"properties": dict(fields)}:
            return "{" + ", ".join(f'"{key}": {_type(field)}' for key, field in fields.items()) + "}"
        case {"type": str(name)}:
            return name
    return "any"


def _step(turn: ModelTurn, tools: dict[str, ToolSpec]) -> str:
    if not tools and not turn.exchanges:
        return turn.text
    # Another model's raw reasoning can run to pages. What it did and saw is enough to carry on from.
    thought = turn.thought if turn.thought_kind != "raw" else ""
    if turn.exchanges:
        thought = f"{thought} {turn.text}"
    lines = [f"{THOUGHT} {thought.strip()}"] if thought.strip() else []
    for exchange in turn.exchanges:
        lines += [f"{ACTION} {_call(exchange.call, tools)}", f"{OBSERVATION} {exchange.observation}"]
    return "\n".join(lines if turn.exchanges else [*lines, f"{ANSWER} {turn.text}"])


def _call(call: Call, tools: dict[str, ToolSpec]) -> str:
    name = only_argument(tools[call.tool]) if call.tool in tools else None
    arguments = call.arguments[name] if name and list(call.arguments) == [name] else call.arguments
    return f"{call.tool}({call.broken or _json(arguments)})"


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
