"""From the bytes of a successful response, streamed or whole, to the reply that they hold."""

from observable_agent.log.events import Reply
from observable_agent.wire.delta import Delta
from observable_agent.wire.draft import too_large
from observable_agent.wire.failures import Failure, interruption
from observable_agent.wire.formats import FORMATS
from observable_agent.wire.sse import DONE, EventDecoder

MAX_STREAM_BYTES = 100_000_000
MAX_EVENT_BYTES = 10_000_000

_KEEP_ALIVES = ("ping", "keepalive")
_WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


class ReplyReader:
    """Reports what was sent, and judges nothing: see `settling` for what our own loop makes of a reply."""

    def __init__(self, format_name: str) -> None:
        self.draft = FORMATS[format_name].Reader()
        self.done = False
        """The reply has ended or failed, so further bytes are ignored."""
        self.events = 0
        """How many have come, keep-alives apart."""
        self._stream = EventDecoder()
        self._failure: Failure | None = None
        self._size = self._size_at_event = 0

    def feed(self, data: bytes) -> list[Delta]:
        """No bytes mean the end of the body. It never raises: a failure waits for finish(), behind its deltas."""
        if not self.done:
            try:
                self._read(data)
            except Failure as failure:
                self._failure = failure
            except _WRONG_SHAPE:
                self._failure = _not_a_reply()
            self.done = not data or self.draft.done or self._failure is not None
        return self.draft.news()

    def carry_on(self) -> bool:
        """Whether the reply goes on in another response: to the same request, with the draft's `continuation` added."""
        if self._failure or not self.draft.carry_on():
            return False
        self._stream, self.done = EventDecoder(), False
        return True

    def finish(self) -> Reply:
        """Raises Failure if the provider reported one, blocked the reply or broke it off."""
        self.feed(b"")
        if self._failure:
            raise self._failure
        try:
            return self.draft.finish()
        except _WRONG_SHAPE:
            raise _not_a_reply() from None

    def _read(self, data: bytes) -> None:
        draft = self.draft
        self._size += len(data)
        if self._size > MAX_STREAM_BYTES or self._size - self._size_at_event > MAX_EVENT_BYTES:
            raise too_large()
        for event in self._stream.feed(data) if data else self._stream.end():
            if event is DONE:
                draft.done = True
            elif event.get("error"):
                raise interruption(event, draft.sent)
            elif event and event.get("type") not in _KEEP_ALIVES:
                draft.read(event)
                self.events += 1
                self._size_at_event = self._size
            if draft.done:
                return
        # A body that is one whole JSON value can't have been broken off.
        draft.done = self._stream.whole and bool(draft.text or draft.calls)


def _not_a_reply() -> Failure:
    advice = "{who} sent something that isn't a model's reply: try again, and check the address, {address}."
    return Failure("stream_error", advice=advice)
