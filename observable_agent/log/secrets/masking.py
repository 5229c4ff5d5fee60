"""Masks events. Only text and free-form data change, so a masked log is still a whole log."""

import json
import re
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from observable_agent.log import events as ev
from observable_agent.log.secrets.echoes import Echoes
from observable_agent.log.secrets.finding import Found, Secrets, covered, merged
from observable_agent.log.secrets.patterns import MASK
from observable_agent.log.secrets.responses import split_response, spread_texts
from observable_agent.log.text import CUT

R = TypeVar("R", bound=BaseModel)

HARMLESS_CHARS = 7
"""If a reply breaks off, or a result is cut, where a secret may have begun, so much of that is kept."""
_CONTEXT_CHARS = 64
_CUT_CHARS = 100
_NAMES = frozenset(
    {"type", "run_id", "parent", "group", "id", "tool", "name", "model", "served_by", "request_hash"}
    | {"outcome", "origin", "channel", "thought_kind", "kind", "decision", "by"}
    | {"run", "format", "variable", "key_in", "content_type"}
)
"""Fields that hold the log together. They name things, and hold no one's words."""
_SIGNATURES = frozenset({"signature", "thoughtSignature", "thought_signature", "encrypted_content"})
_HOST = re.compile(r"://[^\s:]*:?\d*")
_SCALARS = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])*+)\1(\s*:)?|(\d+)""")


@dataclass
class _Stream:
    """The end of one channel's text: a little that has gone out, then what is held back."""

    last: ev.TextDelta
    text: str = ""
    sent: int = 0
    due: int = 0


class Masker:
    """For one run's events, in order."""

    def __init__(self, secrets: Secrets) -> None:
        self.secrets = secrets
        self._echoes = Echoes()
        self._streams: dict[str, _Stream] = {}

    def log(self, events: Iterable[ev.Event], *, goes_on: bool = False) -> list[ev.Event]:
        """The same events, masked. If the log `goes_on`, the later ones are for `live`."""
        log = list(events)
        if self.secrets.keys:  # the task may hold a value that only a later result shows to be secret
            for event in log:
                if not isinstance(event, ev.TextDelta):
                    self.whole(event)
        unfinished: dict[int, ev.TextDelta] = {}

        def close(*, broken_off: bool) -> None:
            for channel in {delta.channel for delta in unfinished.values()}:
                pieces = {index: delta for index, delta in unfinished.items() if delta.channel == channel}
                for index, delta in zip(pieces, self._together([*pieces.values()], broken_off=broken_off), strict=True):
                    log[index] = delta
            unfinished.clear()

        for index, event in enumerate(log):
            if isinstance(event, ev.TextDelta):
                unfinished[index] = event
                continue
            log[index] = self.whole(event)
            if _ends_text(event):
                close(broken_off=not isinstance(event, ev.ModelFinished))
        if goes_on:
            for index, delta in unfinished.items():
                log[index] = self.live(delta)
        else:
            close(broken_off=True)
        return log

    def live(self, event: ev.Event) -> ev.Event:
        """A text_delta loses any end that may be the start of a secret. The next one brings that, masked or not."""
        if not isinstance(event, ev.TextDelta):
            if _ends_text(event):
                self._streams.clear()
            return self.whole(event)
        stream = self._streams.get(event.channel) or self._streams.setdefault(event.channel, _Stream(event))
        stream.last, stream.text = event, stream.text + event.text
        return _saying(event, self._release(stream) if len(stream.text) >= stream.due else "")

    def held(self, before: ev.Event) -> list[ev.Event]:
        """What is held back, if this event shows that no more will come."""
        if not _ends_text(before):
            return []
        rests: list[ev.Event] = []
        for stream in self._streams.values():
            places = self._places(stream.text, stream.sent, broken_off=not isinstance(before, ev.ModelFinished))
            if rest := covered(stream.text, places, stream.sent):
                rests.append(_saying(stream.last, rest))
        return rests

    def whole(self, record: R) -> R:
        """The same object, if it holds no secret."""
        changes = {}
        for name, value in record:
            if value is None or isinstance(value, int | float) or _is_name(record, name, value):
                continue
            is_response = isinstance(record, ev.Received) and name == "body"
            masked = self._response(value) if is_response else self.data(value, keyed=name != "parameters")
            if masked != value:
                # A provider refuses signed text that has changed, but takes a reply that has no signatures.
                changes[name] = None if name == "opaque" else masked
        if isinstance(record, ev.Observation) and record.material and "text" in changes:
            places = self._places(record.text)
            changes["material"] = tuple(_moved(offset, places) for offset in record.material)
        return record.model_copy(update=changes) if changes else record

    def data(self, value: Any, *, keyed: bool = True) -> Any:
        """Any JSON value. In a schema, which isn't `keyed`, a secret key's value only describes it."""
        if isinstance(value, str):
            return covered(value, self._places(value))
        if isinstance(value, BaseModel):
            return self.whole(value)
        if isinstance(value, list):
            return [self.data(item, keyed=keyed) for item in value]
        if isinstance(value, dict):
            masked: dict[Any, Any] = {}
            for key, item in value.items():
                # Data may be filed by a secret, as orders are by email, and two entries mustn't become one.
                name = self.data(key)
                masked[f"{name} {len(masked) + 1}" if name in masked else name] = self._under(key, item, keyed)
            return masked
        return value

    def _response(self, body: str) -> str:
        """A stream spreads each text over its events, and a secret with it."""
        parts = split_response(body)
        for spread in spread_texts(parts):
            pieces = self._pieces([holder[key] for holder, key in spread], broken_off=False)
            for (holder, key), piece in zip(spread, pieces, strict=True):
                holder[key] = piece
        return "".join(part.written(self.data(part.value)) for part in parts)

    def _together(self, deltas: list[ev.TextDelta], *, broken_off: bool) -> Iterator[ev.TextDelta]:
        return map(_saying, deltas, self._pieces([delta.text for delta in deltas], broken_off=broken_off))

    def _pieces(self, pieces: list[str], *, broken_off: bool) -> Iterator[str]:
        """All the pieces of one text. A mask goes into the piece where its secret began."""
        text, start, end = "".join(pieces), 0, 0
        places = deque(self._places(text, broken_off=broken_off))
        for piece in pieces:
            end += len(piece)
            mine = []
            while places and places[0].start < end:
                mine.append(places.popleft())
            yield covered(text, mine, start, end)
            start = max(start, end, *(one.end for one in mine))

    def _under(self, key: Any, value: Any, keyed: bool) -> Any:
        if keyed and value not in (None, "") and str(key).lower() in self.secrets.keys:
            self._remember(json.dumps(value, ensure_ascii=False, default=str))
            return MASK
        if type(value) is int and value > 99_999 and self.data(str(value)) == MASK and not _counts(key):
            return MASK
        if key in _SIGNATURES and isinstance(value, str) and len(value) > 100 and " " not in value:
            return value
        return self.data(value, keyed=keyed and not (key == "properties" and _is_schema(value)))

    def _remember(self, source: str) -> None:
        for _, string, is_key, number in _SCALARS.findall(source):
            if not is_key:
                self._echoes.add(_unescaped(string) or number)

    def _find(self, text: str, start: int) -> list[Found]:
        return [*self.secrets.find(text, start), *self._echoes.find(text, start)]

    def _places(self, text: str, start: int = 0, *, broken_off: bool = False) -> list[Found]:
        found = list(self.secrets.find(text, start))
        for one in found:
            if one.keyed and one.mask == MASK:
                self._echoes.add(_unescaped(text[one.start : one.end]))
            elif one.keyed:
                self._remember(text[one.start : one.end])
        found += self._echoes.find(text, start)
        if broken_off:
            found += self._begun(text, start)
        elif (cut := text.rfind(CUT, -_CUT_CHARS)) > 0:
            longest = max(map(len, self.secrets.encoded), default=0)  # no known value is longer than its base64
            found += self._begun(text[:cut], max(start, cut - _CUT_CHARS - longest))
        return [one for one in merged(text, found) if one.start >= start]

    def _begun(self, text: str, start: int) -> Iterator[Found]:
        doubt = self.secrets.undecided(text, start)
        if len(text) - doubt > HARMLESS_CHARS and not _HOST.fullmatch(text, doubt):
            yield Found(doubt, len(text), doubt, len(text))

    def _release(self, stream: _Stream) -> str:
        text, start = stream.text, stream.sent
        end = max(start, min(self.secrets.undecided(text, start), len(text) - self._echoes.longest))
        if found := self._find(text, start):
            for one in sorted(found, key=lambda one: -one.since):
                if one.since < end < one.until:
                    end = one.since
            found = [one for one in merged(text, found) if start <= one.start < end]
        stream.sent = min(end, _CONTEXT_CHARS)
        stream.text = text[end - stream.sent :]
        # A long stretch in doubt is searched again only once it has grown by a part, which keeps the cost linear.
        stream.due = len(stream.text) * 5 // 4 if len(stream.text) > 1024 else 0
        return covered(text, found, start, end)


def for_export(events: Iterable[ev.Event], secrets: Secrets, *, tracebacks: bool = False) -> list[ev.Event]:
    """A log as others may see it. `secrets` is usually `Secrets.of(settings).outward()`."""
    return Masker(secrets).log(events if tracebacks else map(without_traceback, events))


def without_traceback(event: ev.Event) -> ev.Event:
    """A traceback shows the owner's code and paths."""
    return event.model_copy(update={"traceback": None}) if getattr(event, "traceback", None) else event


def _is_name(record: BaseModel, field: str, value: Any) -> bool:
    named = field in _NAMES or (field == "reason" and not isinstance(record, ev.CallDecided))
    return named and isinstance(value, str) and field in type(record).model_fields


def _ends_text(event: ev.Event) -> bool:
    return isinstance(event, ev.ModelFinished | ev.ModelFailed | ev.ModelStarted | ev.RunResumed | ev.RunFinished)


def _saying(delta: ev.TextDelta, text: str) -> ev.TextDelta:
    return delta if text == delta.text else delta.model_copy(update={"text": text})


def _moved(offset: int, places: list[Found]) -> int:
    shift = 0
    for one in places:
        if one.start < offset:
            shift += len(one.mask) - (min(one.end, offset) - one.start)
    return offset + shift


def _unescaped(string: str) -> str:
    with suppress(ValueError):
        return str(json.loads(f'"{string}"'))
    return string


def _counts(key: Any) -> bool:
    return str(key).lower().endswith(("tokens", "tokencount", "created", "created_at"))


def _is_schema(properties: Any) -> bool:
    words = {"type", "anyOf", "oneOf", "$ref", "enum", "title", "description"}
    return isinstance(properties, dict) and all(
        isinstance(one, dict) and words & one.keys() for one in properties.values()
    )
