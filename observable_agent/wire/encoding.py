"""A request's body as JSON. Each holds the whole history, so what earlier steps said is encoded only once."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from operator import attrgetter, eq
from typing import Any

from observable_agent.log.text import well_formed

CHUNK_BYTES = 256_000


class Settled(dict[str, Any]):
    """A message that goes unchanged into every later request."""

    @cached_property
    def hashed(self) -> bytes:
        return _hashed(self)

    @cached_property
    def sent(self) -> bytes:
        return _sent(self)

    @cached_property
    def readings(self) -> dict[Any, Any]:
        """For a reader to keep what it has made of the message."""
        return {}


def settle(messages: Any, before: Any) -> None:
    """Where a program's request repeats a message of the one before in the same place, let the two share it."""
    if isinstance(messages, list) and isinstance(before, list):
        for place, (message, old) in enumerate(zip(messages, before, strict=False)):
            if message is not old and isinstance(message, dict) and message == old and _same_form(message, old):
                messages[place] = old if type(old) is Settled else Settled(old)


def _same_form(one: Any, other: Any) -> bool:
    """Of equal values. Python takes 1 for 1.0 and for True, and doesn't mind the order of keys."""
    if isinstance(one, dict):
        return list(one) == list(other) and all(map(_same_form, one.values(), other.values()))
    if isinstance(one, list):
        return all(map(_same_form, one, other))
    return type(one) is str or repr(one) == repr(other)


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


class Encoded:
    """A body as it is sent. Joining megabytes afresh for each request would cost more than sending them."""

    def __init__(self, body: dict[str, Any]) -> None:
        self._pieces = list(_pieces(body, body, _sent, attrgetter("sent"), b",", b":"))
        self._size = sum(map(len, self._pieces))

    def __len__(self) -> int:
        return self._size

    def __bytes__(self) -> bytes:
        return b"".join(self._pieces)

    def chunks(self) -> Iterator[bytes]:
        at_once = max(len(self._pieces) * CHUNK_BYTES // len(self), 1)
        return (b"".join(self._pieces[at : at + at_once]) for at in range(0, len(self._pieces), at_once))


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
