"""From bytes to the JSON of each server-sent event.

Servers report errors outside the standard, in an `error:` line or as bare JSON, and a standard parser skips both.
"""

import codecs
import io
import json
from collections.abc import Iterator
from typing import Any

from pydantic_core import from_json

DONE = object()


class EventDecoder:
    """Raises ValueError, or RecursionError, where an event isn't JSON."""

    def __init__(self) -> None:
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")("replace"), translate=True)
        self._line: list[str] = []
        self._data: list[str] = []
        self._bare: list[str] = []
        self._is_error = False
        self.whole = False
        """The body was plain JSON."""

    def feed(self, data: bytes) -> Iterator[Any]:
        *lines, rest = self._decoder.decode(data).split("\n")
        if lines and self._line:
            lines[0] = "".join(self._line) + lines[0]
            self._line.clear()
        if rest:
            self._line.append(rest)
        for line in lines:
            field, _, value = line.partition(":")
            if field in ("data", "\ufeffdata"):
                yield from self._read(value.strip())
            elif not line:
                if self._data:
                    yield from self._whole(json.loads("\n".join(self._data)))
                    self._data.clear()
                self._is_error = False
            elif field == "event":
                self._is_error = value.strip() == "error"
            elif field == "error":
                yield _error(value)
            elif field.lstrip("\ufeff") not in ("", "id", "retry", "event"):
                self._bare.append(line)

    def end(self) -> Iterator[Any]:
        """What is left. Bare JSON is an error, or the whole reply of a server that doesn't stream."""
        yield from self.feed(b"\n\n")
        if bare := "\n".join(self._bare).strip():
            self.whole = True
            yield from self._whole(json.loads(bare))

    def _read(self, value: str) -> Iterator[Any]:
        """An event is nearly always one line, and some servers leave out the blank line after it: don't wait."""
        if self._data:
            self._data.append(value)
        elif value == "[DONE]":
            yield DONE
        elif value:
            try:
                event = _parsed(value)
            except ValueError:
                if not self._is_error or value.startswith("{"):
                    self._data.append(value)
                    return
                event = value
            yield from self._whole(event)

    def _whole(self, value: Any) -> list[Any]:
        if self._is_error:
            return [{"error": value}]
        return value if isinstance(value, list) else [value]  # Gemini wraps errors in a list


def _parsed(text: str) -> Any:
    try:
        return from_json(text)  # three times as quick
    except ValueError:  # it refuses half of a surrogate pair, where a token may well end
        return json.loads(text)


def _error(text: str) -> dict[str, Any]:
    try:
        return {"error": json.loads(text) or text}
    except ValueError:
        return {"error": text or "error"}
