"""Changes one thing in a program's request, and leaves the rest as the program wrote it. No body is changed in place.

A body of the wrong shape may raise any built-in error.
"""

import json
import re
from collections.abc import Sequence
from copy import copy
from itertools import takewhile
from typing import Any, TypeVar, cast

from observable_agent.log.events import Call, outcome_of
from observable_agent.wire.asked import LAYOUTS, HistoryEntry
from observable_agent.wire.draft import parse_arguments
from observable_agent.wire.endpoints import FormatName
from observable_agent.wire.formats import FORMATS
from observable_agent.wire.history import SKIP_SIGNATURE, Json
from observable_agent.wire.request import ModelTurn, Request, UserTurn

T = TypeVar("T")
Way = Sequence[str | int]

_FRAMING = re.compile(r"(Call id: \S+\s+)?Observation:\s*")
_MODEL_IN_PATH = re.compile(r"(/(?:models|deployments)/)[^/:]+")


def result_entry(history: list[HistoryEntry], calls: list[Call], index: int) -> HistoryEntry | None:
    """Of one call of the model's last turn."""
    news = [*takewhile(lambda entry: entry.kind in ("user", "result"), reversed(history))][::-1]
    if results := [entry for entry in news if entry.kind == "result"]:
        return _of_call(results, calls, index)
    return news[index if len(news) >= len(calls) else 0] if news else None  # the program writes them as text


def call_entry(history: list[HistoryEntry], calls: list[Call], index: int) -> HistoryEntry | None:
    return _of_call([entry for entry in history if entry.kind == "call"][-len(calls) :], calls, index)


def _of_call(entries: list[HistoryEntry], calls: list[Call], index: int) -> HistoryEntry | None:
    call = calls[index]
    if call.id and (named := [entry for entry in entries if entry.id == call.id]):
        return named[0]
    rank = sum(one.tool == call.tool for one in calls[:index])
    if same_tool := [entry for entry in entries if entry.tool == call.tool][rank:]:
        return same_tool[0]
    return entries[index] if len(entries) == len(calls) else None


def framed(text: str, like: str = "Observation: ") -> str:
    """A result that travels as a message says that it is one."""
    framing = _FRAMING.match(like)
    return framing[0] + text if framing and not _FRAMING.match(text) else text


def with_result(format: FormatName, body: Json, entry: HistoryEntry, text: str) -> Json:
    failed = outcome_of(text) == "error"
    if entry.kind == "user":
        text = framed(text, entry.text)
        return _put(body, entry.at, [{"text": text}] if format == "gemini" else text)
    if format == "gemini":
        return _put(body, entry.at, _gemini_result(_get(body, entry.at), text, failed=failed))
    if format == "anthropic" and failed != entry.failed:
        body = _put(body, (*entry.at[:-1], "is_error"), failed)
    return _put(body, entry.at, text)


def _gemini_result(was: Json, text: str, *, failed: bool) -> Json:
    if len(was) == 1 and (wrapper := next(iter(was))) in ("output", "result", "error"):
        return {"error" if failed else "output" if wrapper == "error" else wrapper: text}
    return parse_arguments(text) or {"error" if failed else "output": text}


def with_arguments(format: FormatName, body: Json, entry: HistoryEntry, arguments: Json) -> Json:
    if format == "gemini":  # its signature covers the call as the model wrote it
        part = _get(body, entry.at[:-2])
        for name in part.keys() & {"thoughtSignature", "thought_signature"}:
            body = _put(body, (*entry.at[:-2], name), SKIP_SIGNATURE)
    is_text = format in ("chat", "responses")
    return _put(body, entry.at, json.dumps(arguments, ensure_ascii=False) if is_text else arguments)


def with_message(format: FormatName, body: Json, text: str, after: HistoryEntry | None = None) -> Json:
    """A person's, at the end, or behind the message that holds an entry."""
    messages = messages_of(format, body)
    place = int(after.at[1]) + 1 if after and len(after.at) > 1 else 1 if after else len(messages)
    return body | {LAYOUTS[format].history: [*messages[:place], _from_person(format, text), *messages[place:]]}


def with_turns(format: FormatName, body: Json, model: str, turns: Sequence[ModelTurn | UserTurn]) -> Json:
    """As our own loop would repeat them."""
    field = LAYOUTS[format].history
    _, *messages = FORMATS[format].render(model, Request("", (UserTurn("…"), *turns)))[field]
    return body | {field: messages_of(format, body) + [_uncached(message) for message in messages]}


def with_instructions(format: FormatName, body: Json, text: str) -> Json:
    layout, messages = LAYOUTS[format], messages_of(format, body)
    system = [index for index, one in enumerate(messages) if one.get("role") in ("system", "developer")]
    field = next((name for name in layout.instructions if body.get(name)), None)
    others = [one for index, one in enumerate(messages) if index not in system]
    if field or (layout.instructions and not system):
        body = body | {layout.history: others} if system else body
        return body | {field or layout.instructions[0]: {"parts": [{"text": text}]} if format == "gemini" else text}
    place, first = (system[0], messages[system[0]]) if system else (0, {"role": "system"})
    return body | {layout.history: [*others[:place], first | {"content": text}, *others[place:]]}


def with_model(path: str, body: Json, name: str) -> tuple[str, Json]:
    path = _MODEL_IN_PATH.sub(lambda found: found[1] + name, path)
    return path, body | {"model": name} if "model" in body else body


def messages_of(format: FormatName, body: Json) -> list[Json]:
    messages = body.get(LAYOUTS[format].history) or []
    if isinstance(messages, str):
        return [_from_person(format, messages)]
    return [messages] if isinstance(messages, dict) else list(messages)


def _from_person(format: FormatName, text: str) -> Json:
    return {"role": "user", **({"parts": [{"text": text}]} if format == "gemini" else {"content": text})}


def _uncached(message: Json) -> Json:
    """A request may have only four marks for the cache, and the program places its own."""
    if not isinstance(blocks := message.get("content"), list):
        return dict(message)
    return dict(message) | {"content": [{k: v for k, v in block.items() if k != "cache_control"} for block in blocks]}


def _get(value: Any, way: Way) -> Any:
    return _get(value[way[0]], way[1:]) if way else value


def _put(value: T, way: Way, new: Any) -> T:
    changed: Any = dict(value) if isinstance(value, dict) else copy(value)  # without what a Settled one has cached
    changed[way[0]] = _put(changed[way[0]], way[1:], new) if way[1:] else new
    return cast("T", changed)
