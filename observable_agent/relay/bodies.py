"""Parses a program's requests. Each repeats the history of one before it, and the same bytes aren't parsed again."""

import json
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from observable_agent.wire.encoding import Settled

REMEMBERED, REMEMBERED_BYTES = 32, 100_000_000
"""Histories, and their size in all. A request that repeats none of them is parsed whole."""
_FIRST, _LATER = re.compile(r"[ \t\r\n]*(?=\{)"), re.compile(r"[ \t\r\n]*,[ \t\r\n]*(?=\{)")
_STAND_IN = secrets.token_hex()
_DECODER = json.JSONDecoder()


@dataclass(eq=False)
class _History:
    messages: list[Any]
    spellings: list[bytes]
    """Each message's bytes, with the comma before it."""
    size: int

    def repeated_in(self, data: bytes, at: int) -> int:
        """How many messages, from the first on."""
        for number, spelling in enumerate(self.spellings):
            if not data.startswith(spelling, at):
                return number
            at += len(spelling)
        return len(self.spellings)


class Bodies:
    def __init__(self) -> None:
        self._histories: list[_History] = []
        """The latest comes first."""

    def parsed(self, data: bytes, field: str) -> Any:
        """What `json.loads` gives. The messages in `field` are shared with other bodies, so copy one to change it."""
        if opening := re.search(rb'"%b"\s*:\s*\[' % field.encode(), data):
            with suppress(ValueError):
                return self._with_history(data, field, opening.end())
        return json.loads(data)

    def _with_history(self, data: bytes, field: str, start: int) -> Any:
        """Raises ValueError unless the field's messages begin at `start`."""
        counts = {history: history.repeated_in(data, start) for history in self._histories}
        before, same = max(counts.items(), key=lambda pair: pair[1], default=(_History([], [], 0), 0))
        messages, spellings = before.messages[:same], before.spellings[:same]
        rest, at = data[start + sum(map(len, spellings)) :].decode(), 0
        while gap := (_LATER if messages else _FIRST).match(rest, at):
            message, at = _DECODER.raw_decode(rest, gap.end())
            messages.append(Settled(message))
            spellings.append(rest[gap.start() : at].encode())
        # The name may also be that of an inner field, or come twice. Where the stand-in ends up settles that.
        body = json.loads(data[:start] + f'"{_STAND_IN}"{rest[at:]}'.encode())
        if not isinstance(body, dict) or body.get(field) != [_STAND_IN]:
            raise ValueError("not the history")
        if same > len(before.messages) / 2:  # most likely the same conversation, which has moved on
            self._histories.remove(before)
        self._remember(_History(messages, spellings, len(data)))
        return body | {field: messages}

    def _remember(self, history: _History) -> None:
        self._histories = [history, *self._histories][:REMEMBERED]
        while sum(one.size for one in self._histories) > REMEMBERED_BYTES:
            self._histories.pop()
