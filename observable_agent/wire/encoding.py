"""A request's body as JSON. Each holds the whole history, so what earlier steps said is encoded only once."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile
from operator import attrgetter, eq
from typing import Any

from observable_agent.log.text import well_formed


class Settled(dict[str, Any]):
    """A message that goes unchanged into every later request."""

    __slots__ = ("hashed", "sent")

    def __init__(self, message: dict[str, Any]) -> None:
        super().__init__(message)
        self.hashed, self.sent = _hashed(message), _sent(message)


def digest(body: dict[str, Any]) -> str:
    """The log holds this in place of the request, so a request that is rebuilt later can be checked against it."""
    return Digester().of(body)


class Digester:
    """For one run's requests in turn. Each begins as the one before did, and that much isn't hashed again."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self._sums = [hashlib.sha256()]
        """Of none of the pieces, of the first, of the first two, and so on."""

    def of(self, body: dict[str, Any]) -> str:
        pieces = list(_pieces(body, sorted(body), _hashed, attrgetter("hashed"), b", ", b": "))
        same = sum(takewhile(bool, map(eq, pieces, self._pieces)))
        self._pieces = pieces
        del self._sums[same + 1 :]
        for piece in pieces[same:]:
            self._sums.append(self._sums[-1].copy())
            self._sums[-1].update(piece)
        return self._sums[-1].hexdigest()[:16]


def as_sent(body: dict[str, Any]) -> bytes:
    return b"".join(_pieces(body, body, _sent, attrgetter("sent"), b",", b":"))


def _hashed(value: Any) -> bytes:
    return json.dumps(value, sort_keys=True).encode()


def _sent(value: Any) -> bytes:
    return well_formed(json.dumps(value, ensure_ascii=False, separators=(",", ":"))).encode()


def _pieces(
    body: dict[str, Any],
    names: Iterable[str],
    encode: Callable[[Any], bytes],
    kept: Callable[[Settled], bytes],
    comma: bytes,
    colon: bytes,
) -> Iterator[bytes]:
    """Joined, they are encode(body)."""
    yield b"{"
    for place, name in enumerate(names):
        yield (comma if place else b"") + encode(name) + colon
        if isinstance(value := body[name], list) and value:
            for number, item in enumerate(value):
                yield comma if number else b"["
                yield kept(item) if type(item) is Settled else encode(item)
            yield b"]"
        else:
            yield encode(value)
    yield b"}"
