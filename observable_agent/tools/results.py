"""Whatever a tool returned, as the model will see it. It is written piece by piece, and only as far as the limit."""

import dataclasses
import datetime
import inspect
import json
import re
from collections import UserString, deque
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel, TypeAdapter
from pydantic.dataclasses import is_pydantic_dataclass
from pydantic_core import to_jsonable_python

from observable_agent.log.events import Observation, outcome_of
from observable_agent.log.text import CUT, well_formed
from observable_agent.tools.tool import nothing

MAX_RESULT_CHARS = 20_000
MAX_DEPTH = 100
_BYTES = bytes | bytearray | memoryview
_NOT_TEXT = re.compile("[\0-\b\x0e-\x1a\ufffd]")
_encoded = json.JSONEncoder(ensure_ascii=False).encode


def observe(result: Any) -> Observation:
    if isinstance(result, Observation):
        return result
    if result is None or getattr(result, "empty", None) is True:
        return _observation("")
    if _is_pandas(result):
        return _observation(result.to_csv())
    plain = _text_or_size(result, len(result)) if isinstance(result, _BYTES) else _plain(result)
    if isinstance(plain, str):
        return _observation(plain)
    try:
        text = _start_of(plain)
    finally:
        if inspect.isgenerator(result):
            result.close()
    return _observation(text, cut=len(text) > MAX_RESULT_CHARS)


async def observe_stream(items: AsyncIterator[object]) -> Observation:
    texts, size = [], 0
    try:
        async for item in items:
            texts.append(_start_of(item))
            if (size := size + len(texts[-1]) + len(", ")) > MAX_RESULT_CHARS:
                break
    finally:
        if inspect.isasyncgen(items):
            await items.aclose()
    return _observation(f"[{', '.join(texts)}]", cut=size > MAX_RESULT_CHARS)


def fitted(observation: Observation) -> Observation:
    """Short enough for a context, and fit for any database or encoder."""
    text, material, cut = _storable(observation.text), observation.material, observation.cut
    if len(text) > MAX_RESULT_CHARS:
        start, end = material or (0, len(text))
        whole = "" if cut else f" of {len(text)}"
        material, cut = (min(start, MAX_RESULT_CHARS), min(end, MAX_RESULT_CHARS)), True
        text = f"{text[:MAX_RESULT_CHARS]}{CUT}{MAX_RESULT_CHARS}{whole} characters. Ask for less.]"
    return observation.model_copy(
        update={
            "text": text,
            "material": material if observation.outcome == "ok" else (0, 0),
            "cut": cut,
            "traceback": observation.traceback and _storable(observation.traceback[-MAX_RESULT_CHARS:]),
        }
    )


def _storable(text: str) -> str:
    return well_formed(text).replace("\0", "\ufffd")


def _observation(text: str, *, cut: bool = False) -> Observation:
    if text.strip() in ("", "[]", "{}"):
        return nothing("the tool returned nothing.")
    return Observation(outcome=outcome_of(text), text=text, cut=cut)


def _start_of(value: object) -> str:
    pieces, size = [], 0
    for piece in _json(value, ()):
        pieces.append(piece)
        if (size := size + len(piece)) > MAX_RESULT_CHARS:
            break
    return "".join(pieces)


def _json(value: object, within: tuple[int, ...]) -> Iterator[str]:
    if id(value) in within or len(within) > MAX_DEPTH:
        yield '"[nested too deeply]"'
        return
    plain = _plain(value)
    if plain is None or isinstance(plain, str | int | float):
        yield _encoded(plain)
        return
    within, keyed = (*within, id(value)), isinstance(plain, dict)
    yield "{" if keyed else "["
    for place, item in enumerate(plain):
        yield (", " if place else "") + (f"{_encoded(_key(item))}: " if keyed else "")
        yield from _json(plain[item] if keyed else item, within)
    yield "}" if keyed else "]"


def _key(key: object) -> str:
    if isinstance(key, tuple):
        return ",".join(filter(None, map(_key, key)))
    plain = _plain(key)
    return plain if isinstance(plain, str) else _encoded(plain) if isinstance(plain, int | float) else str(key)


def _plain(value: Any) -> Any:
    """The outermost layer of a value, as a JSON scalar, a dict, or something to iterate over.

    Database rows, data frames and arrays print as an address or with their middle left out, so they are unpacked.
    """
    if value is None or type(value) in (str, int, bool, dict, list, tuple):
        return value
    if (isinstance(value, float | datetime.datetime) and value != value) or type(value).__name__ == "NAType":
        return None  # NaN, and pandas' NaT and NA
    if isinstance(value, _BYTES):
        return _text_or_size(value, MAX_RESULT_CHARS // 2)  # or it would push the other fields past the cut
    if isinstance(value, type | UserString):
        return str(value)
    if isinstance(value, BaseModel) or is_pydantic_dataclass(type(value)):
        try:
            return to_jsonable_python(value)
        except (ValueError, TypeError):  # a field holds binary data, or something that pydantic doesn't know
            return _plain(TypeAdapter(type(value)).dump_python(value, by_alias=True))
    if dataclasses.is_dataclass(value):
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if _is_pandas(value):
        return _rows(value) if value.ndim == 2 else value.to_dict() if value.index.is_unique else value.items()
    if hasattr(value, "tolist"):
        kind = str(getattr(value, "dtype", ""))
        if kind in ("datetime64[ns]", "timedelta64[ns]"):  # tolist would give a count of nanoseconds
            value = value.astype(kind.replace("[ns]", "[us]"))
        return _plain(value.tolist())
    if hasattr(value, "_asdict") and not isinstance(value, tuple):  # SQLAlchemy's rows, by their documented method
        return value._asdict()
    if isinstance(value, Mapping) or hasattr(value, "keys"):
        return dict(value)
    if isinstance(value, Iterator | list | tuple | set | frozenset | deque):
        return value
    unknown: list[object] = []
    known = to_jsonable_python(value, fallback=unknown.append)  # dates, decimals, enums, paths and the like
    return known if not unknown else value if isinstance(value, Iterable) else str(value)


def _is_pandas(value: object) -> bool:
    return hasattr(type(value), "to_csv")


def _rows(frame: Any) -> Iterable[object]:
    """Each row has its index as a field, unless that only counts the rows."""
    index = frame.index
    counts = index.names == [None] and all(label == place for place, label in enumerate(map(_plain, index)))
    table = frame if counts else frame.reset_index(allow_duplicates=True)
    names = list(table.columns)
    if len(set(names)) < len(names):
        names = [f"{_key(name)}.{place}" if name in names[:place] else name for place, name in enumerate(names)]
    return (dict(zip(names, row, strict=True)) for row in table.itertuples(index=False, name=None))


def _text_or_size(data: bytes | bytearray | memoryview, longest: int) -> str:
    data = bytes(data)
    if len(data) <= longest and not _NOT_TEXT.search(text := data.decode(errors="replace")):
        return text
    return f"[{len(data)} bytes left out]"
