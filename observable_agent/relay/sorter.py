"""Reads what passed through the relay, and sorts it into conversations. No I/O."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field

from observable_agent.log import events as ev
from observable_agent.log.secrets.variables import secret_variables
from observable_agent.relay import matching, traffic
from observable_agent.relay.bodies import Bodies
from observable_agent.relay.codings import Unpack, unpacker
from observable_agent.relay.question import Question, read_question
from observable_agent.relay.thread import ProgramEnd, Thread
from observable_agent.relay.traffic import Departed, Ended, Head, Inbound, Passage
from observable_agent.wire.endpoints import format_at
from observable_agent.wire.failures import Failure, refusal
from observable_agent.wire.reading import ReplyReader

RETRY_SECONDS = 20
"""A run whose request failed has ended, if no other has come by then. A later one still takes it up."""
REMEMBERED = 1000
"""Conversations that can be continued. The one that has been silent longest makes way."""
_QUOTED_CHARS = 400


@dataclass
class _Flight:
    """A response that is on its way."""

    thread: Thread
    reader: ReplyReader
    sent: bytes
    head: Head | None = None
    unpack: Unpack = bytes
    body: bytearray = field(default_factory=bytearray)
    first_chunk: float | None = None
    first_token: float | None = None

    @property
    def received(self) -> ev.Received | None:
        if self.head is None:
            return None
        body = self.body.decode(errors="replace")
        return ev.Received(status=self.head.status, content_type=self.head.content_type, body=body)


class Sorter:
    def __init__(self, group: str, new_id: Callable[[], str]) -> None:
        self.group, self._new_id = group, new_id
        self.threads: dict[str, Thread] = {}
        """The one that was asked least recently comes first."""
        self.touched: dict[str, Thread] = {}
        """Those that may have events to write."""
        self.keys: set[str] = set()
        self.settings: dict[str, str] = {}
        """The program's variables, to name the one that held a key."""
        self.requests = 0
        self.unrecorded: Counter[str] = Counter()
        """Requests, by what they were."""
        self._flights: dict[Inbound, _Flight] = {}
        self._bodies = Bodies()

    def take(self, inbound: Inbound, time: float, passage: Passage) -> None:
        """Never raises: what can't be read is counted."""
        try:
            if isinstance(passage, Departed):
                self._depart(inbound, passage.address)
            elif isinstance(passage, Ended) and passage.how == "refused":
                self.requests += 1
                self.unrecorded[f"refused: {passage.message}"] += 1
            elif flight := self._flights.get(inbound):
                self.touched[flight.thread.id] = flight.thread
                if ended := self._arrive(flight, time, passage):
                    self._land(flight, time, ended)
                    del self._flights[inbound]
        except Exception:
            part = "reply" if inbound in self._flights else "request"
            self.unrecorded[f"{_named(inbound)}, whose {part} can't be read"] += 1
            if flight := self._flights.pop(inbound, None):
                flight.thread.failed("unreadable", "The program got a reply that the relay can't read.", None, time)

    def settle(self, now: float) -> None:
        for thread in self.threads.values():
            if thread.failure and not thread.finished and now - thread.failure.time > RETRY_SECONDS:
                thread.give_up()
                self.touched[thread.id] = thread

    def end(self, ending: ProgramEnd) -> None:
        for thread in self.threads.values():
            thread.end(ending)
        self.touched |= self.threads

    def forget(self, thread: Thread) -> None:
        """Its next request starts a new run."""
        self.threads.pop(thread.id, None)
        self.touched.pop(thread.id, None)
        self._flights = {inbound: flight for inbound, flight in self._flights.items() if flight.thread is not thread}

    def start(self, question: Question) -> Thread:
        thread = Thread(self._new_id(), question)
        thread.start(self.group)
        if caller := matching.caller_by_task(self.threads.values(), thread):
            self._link(*caller, caller[0].step, thread)
        return thread

    def _depart(self, inbound: Inbound, address: str | None) -> None:
        self.requests += 1
        # A gateway takes its own key under a name of its own, and may repeat it in an error.
        named = secret_variables((*inbound.headers, *inbound.query))
        self.keys.update(inbound.keys.values(), (value.split()[-1] for _, value in named))
        if inbound.body is None:
            too_large = inbound.method == "POST" and format_at(inbound.path)
            self.unrecorded[_named(inbound) + f", over {traffic.MAX_BODY_BYTES // 10**6} MB" * bool(too_large)] += 1
            return
        question = read_question(inbound, address, self.settings, self._bodies)
        if match := matching.continued(self.threads.values(), question):
            thread = self._continue(match, question)
        else:
            thread = self.start(question)
        self.threads.pop(thread.id, None)
        self.threads[thread.id] = self.touched[thread.id] = thread
        self._flights[inbound] = _Flight(thread, ReplyReader(question.format), inbound.body)
        if len(self.threads) > REMEMBERED and (
            idle := next((t for t in self.threads.values() if not t.in_flight), None)
        ):
            idle.end(ProgramEnd(inbound.time), "The relay stopped waiting")
            self.touched[idle.id] = self.threads.pop(idle.id)

    def _continue(self, match: matching.Match, question: Question) -> Thread:
        thread, reply, known = match.thread, match.thread.reply, len(match.thread.events)
        thread.ask(question, match.news)
        for result in [event for event in thread.events[known:] if isinstance(event, ev.ToolFinished)]:
            if reply and (child := matching.called_by_result(self.threads.values(), thread, reply.time, result.text)):
                self._link(thread, result.call, result.step, child)
        return thread

    def _link(self, parent: Thread, call: int, step: int, child: Thread) -> None:
        child.caller, time = parent.id, child.first.time
        child.events.append(ev.RunCalled(time=time, caller=ev.CallPlace(run=parent.id, step=step, call=call)))
        parent.events.append(ev.CallDelegated(time=time, step=step, call=call, run=child.id))
        self.touched |= {parent.id: parent, child.id: child}

    def _arrive(self, flight: _Flight, time: float, passage: Head | bytes | Ended) -> Ended | None:
        if isinstance(passage, Ended):
            return passage
        if isinstance(passage, Head):
            flight.head, flight.unpack = passage, unpacker(passage.encoding)
        elif data := flight.unpack(passage):
            flight.body += data
            if len(flight.body) > traffic.MAX_BODY_BYTES:
                raise ValueError("too large")
            for delta in flight.reader.feed(data) if flight.head and flight.head.status == 200 else ():
                flight.first_token = flight.first_token or time
                flight.thread.write(delta.channel, delta.text, time)
            if flight.reader.events:
                flight.first_chunk = flight.first_chunk or time
            if flight.reader.draft.done:  # a client stops reading here, and may ask again before the body has ended
                return Ended("whole")
        return None

    def _land(self, flight: _Flight, time: float, ended: Ended) -> None:
        thread, reader = flight.thread, flight.reader
        try:
            if flight.head and flight.head.status != 200:
                raise refusal(flight.head.status, bytes(flight.body), sent=flight.sent)
            if ended.how == "hung_up" and not (reader.draft.ending or reader.done):
                return thread.failed(
                    "hung_up", "The program hung up before the reply was whole.", flight.received, time
                )
            if ended.how == "broken" and not reader.draft.ending:
                return thread.failed("unavailable", ended.message, flight.received, time)
            reply = reader.finish()
        except Failure as failure:
            detail = " ".join(failure.detail.split()) or "The response isn't a model's reply."
            # Keys go before the cut, which could leave half of one.
            for key in (key for key in self.keys if len(key) >= 8):
                detail = detail.replace(key, "[key]")
            return thread.failed(failure.kind, detail[:_QUOTED_CHARS], flight.received, time)
        received = flight.received
        assert received
        timing = {"first_chunk": flight.first_chunk, "first_token": flight.first_token, "duration": time}
        seconds = {name: max(0, at - thread.question.time) for name, at in timing.items() if at}
        return thread.replied(reply, reader.draft.id, received, seconds, time)


def _named(inbound: Inbound) -> str:
    """Ids are left out, so that a server's list stays short."""
    return f"{inbound.method} {re.sub(r'/[^/]*[0-9][^/]{7,}', '/…', inbound.path)[:100] or '/'}"
