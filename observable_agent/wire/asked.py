"""Reads a program's request, in any of the four formats: who said what, and what the model was offered.

A body of the wrong shape may raise any built-in error.
"""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any, Literal
from urllib.parse import unquote

from observable_agent.log.events import ToolSpec
from observable_agent.wire.encoding import Settled
from observable_agent.wire.endpoints import FormatName

Json = dict[str, Any]


@dataclass(frozen=True, slots=True)
class HistoryEntry:
    """One thing in the history: a text, a call or a result. Cache marks and signatures are left out."""

    kind: Literal["system", "user", "model", "call", "result"]
    text: str
    """For a call, its arguments as JSON with sorted keys."""
    id: str = ""
    tool: str = ""
    failed: bool = False
    at: tuple[str | int, ...] = field(default=(), compare=False)
    """The way from the body to the value that holds the text or the arguments."""


@dataclass(frozen=True)
class Asked:
    model: str
    instructions: str
    tools: list[ToolSpec]
    history: list[HistoryEntry]
    continues: str | None
    """The reply or conversation that the provider keeps for the program. The history is then only what follows it."""
    forced: str | None
    """The tool that the model must call."""
    stops: list[str]


@dataclass(frozen=True)
class Layout:
    """The top-level fields that hold each part of a request. Any other is a setting."""

    history: str
    instructions: tuple[str, ...]
    entries: Callable[[Json, tuple[str | int, ...]], Iterator[HistoryEntry]]


def read_request(format: FormatName, path: str, body: Json) -> Asked:
    layout = LAYOUTS[format]
    messages = body[layout.history] if format != "responses" else body.get("input") or []
    entries = [
        HistoryEntry("system", text_of(body[name]), at=(name,)) for name in layout.instructions if body.get(name)
    ]
    if isinstance(messages, list):
        for index, message in enumerate(messages):
            entries += _entries(format, message, index)
    elif isinstance(messages, str | dict):
        entries.append(HistoryEntry("user", text_of(messages), at=(layout.history,)))
    else:
        raise TypeError("the request holds no messages")
    named = re.search(r"/(?:models|deployments)/([^/:]+)", unquote(path))
    stops = body.get("stop") or body.get("stop_sequences") or _either(body, "generationConfig", {}).get("stopSequences")
    return Asked(
        model=str(body.get("model") or (named[1] if named else "")).removeprefix("models/"),
        instructions="\n\n".join(entry.text for entry in entries if entry.kind == "system"),
        tools=[spec for tool in body.get("tools") or _as_tools(body.get("functions")) for spec in _specs(tool)],
        history=[entry for entry in entries if entry.kind != "system"],
        continues=_continues(body),
        forced=_forced(body),
        stops=[str(stop) for stop in stops] if isinstance(stops, list) else [str(stops)] if stops else [],
    )


def _entries(format: FormatName, message: Json, index: int) -> list[HistoryEntry]:
    known, layout = message.readings if type(message) is Settled else {}, LAYOUTS[format]
    if (found := known.get((format, index))) is None:
        found = known[format, index] = list(layout.entries(message, (layout.history, index)))
    return found


def arguments_key(arguments: Any) -> str:
    """The same for the same arguments, however a client spells them when it sends them back."""
    if isinstance(arguments, str):
        try:
            arguments = json.loads(arguments.strip() or "{}")
        except ValueError:
            return str(arguments)
    return json.dumps(arguments or {}, sort_keys=True, ensure_ascii=False)


def text_of(content: Any) -> str:
    """A picture or a file is named by its kind, in brackets."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if not isinstance(content, dict):
        return "" if content is None else str(content)
    if isinstance(content.get("text"), str) or "parts" in content:
        return text_of(content.get("parts", content.get("text")))
    media = _either(content, "inlineData") or _either(content, "fileData")
    kind = _either(media, "mimeType", "file") if media else content.get("type")
    return f"[{str(kind).removeprefix('input_').removesuffix('_url')}]" if kind else ""


def _said(role: Any, content: Any, at: tuple[str | int, ...]) -> Iterator[HistoryEntry]:
    text = text_of(content)
    if role in ("assistant", "model"):
        yield HistoryEntry("model", text, at=at)  # even an empty one marks the model's turn
    elif text:
        yield HistoryEntry("system" if role in ("system", "developer") else "user", text, at=at)


def _chat(message: Json, at: tuple[str | int, ...]) -> Iterator[HistoryEntry]:
    if message.get("role") in ("tool", "function"):
        text = text_of(message.get("content"))
        yield HistoryEntry(
            "result", text, message.get("tool_call_id") or "", message.get("name") or "", at=(*at, "content")
        )
        return
    yield from _said(message.get("role"), message.get("content"), (*at, "content"))
    for index, call in enumerate(message.get("tool_calls") or []):
        function = call.get("function") or {}
        where = (*at, "tool_calls", index, "function", "arguments")
        yield HistoryEntry(
            "call", arguments_key(function.get("arguments")), call.get("id") or "", function.get("name", ""), at=where
        )


def _responses(item: Json, at: tuple[str | int, ...]) -> Iterator[HistoryEntry]:
    kind = item.get("type") or "message"
    if kind == "message":
        yield from _said(item.get("role"), item.get("content"), (*at, "content"))
    elif kind == "function_call":
        yield HistoryEntry(
            "call", arguments_key(item.get("arguments")), item["call_id"], item["name"], at=(*at, "arguments")
        )
    elif kind.endswith("_output"):
        yield HistoryEntry("result", text_of(item.get("output")), item.get("call_id") or "", at=(*at, "output"))
    else:  # reasoning, a reference to an item, or the work of one of the provider's own tools
        yield HistoryEntry("model", "", item.get("call_id") or item.get("id") or "", at=at)


def _anthropic(message: Json, at: tuple[str | int, ...]) -> Iterator[HistoryEntry]:
    blocks, at = message["content"], (*at, "content")
    if not isinstance(blocks, list):
        yield from _said(message["role"], blocks, at)
        return
    for index, block in enumerate(blocks):
        if block["type"] == "tool_result":
            text, failed = text_of(block.get("content")), bool(block.get("is_error"))
            yield HistoryEntry("result", text, block["tool_use_id"], failed=failed, at=(*at, index, "content"))
    words = [block for block in blocks if block["type"] in ("text", "image", "document")]
    yield from _said(message["role"], words, at)
    for index, block in enumerate(blocks):
        if block["type"] == "tool_use":
            yield HistoryEntry(
                "call", arguments_key(block.get("input")), block["id"], block["name"], at=(*at, index, "input")
            )


def _gemini(content: Json, at: tuple[str | int, ...]) -> Iterator[HistoryEntry]:
    parts, at = content.get("parts") or [], (*at, "parts")
    for index, part in enumerate(parts):
        if result := part.get(name := _spelling(part, "functionResponse")):
            value = result.get("response")
            failed = isinstance(value, dict) and "error" in value
            # Gemini wants an object, so clients wrap a plain result in one.
            if isinstance(value, dict) and len(value) == 1 and {"output", "result", "error"} & set(value):
                [value] = value.values()
            text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
            yield HistoryEntry(
                "result", text, result.get("id") or "", result["name"], failed, (*at, index, name, "response")
            )
    yield from _said(content.get("role"), [part for part in parts if not part.get("thought")], at)
    for index, part in enumerate(parts):
        if call := part.get(name := _spelling(part, "functionCall")):
            where = (*at, index, name, "args")
            yield HistoryEntry("call", arguments_key(call.get("args")), call.get("id") or "", call["name"], at=where)


LAYOUTS: dict[FormatName, Layout] = {
    "chat": Layout("messages", (), _chat),
    "responses": Layout("input", ("instructions",), _responses),
    "anthropic": Layout("messages", ("system",), _anthropic),
    "gemini": Layout("contents", ("systemInstruction", "system_instruction"), _gemini),
}


def _spelling(value: Json, name: str) -> str:
    """Gemini takes each field in camel case or with underscores."""
    return name if name in value else _underscored(name)


def _either(value: Json, name: str, default: Any = None) -> Any:
    return value.get(_spelling(value, name)) or default


def _underscored(name: str) -> str:
    return re.sub("[A-Z]", lambda capital: f"_{capital[0].lower()}", name)


def _as_tools(functions: Any) -> list[Json]:
    return [{"function": function} for function in functions or []]


def _specs(tool: Json) -> Iterator[ToolSpec]:
    for one in _either(tool, "functionDeclarations") or [tool.get("function") or tool]:
        schema = one.get("parameters") or one.get("input_schema") or _either(one, "parametersJsonSchema", {})
        name = one.get("name") or one.get("type") or next(iter(one), "")  # the provider's own tools have no name
        yield ToolSpec(name=name, description=one.get("description") or "", parameters=schema, builtin=False)


def _continues(body: Json) -> str | None:
    conversation = body.get("conversation")
    named = body.get("previous_response_id") or (body.get("thread") or {}).get("previous_message_id")
    named = named or (conversation.get("id") if isinstance(conversation, dict) else conversation)
    return str(named) if named else None


def _forced(body: Json) -> str | None:
    if isinstance(choice := body.get("tool_choice"), dict):
        name: str | None = (choice.get("function") or choice).get("name")
        return name
    calling = _either(_either(body, "toolConfig", {}), "functionCallingConfig", {})
    allowed = _either(calling, "allowedFunctionNames", [])
    return allowed[0] if calling.get("mode") == "ANY" and len(allowed) == 1 else None
