"""Answers a program from the recording of a group, and keeps the first thing that comes out differently. No I/O."""

import json
from collections import Counter, deque
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, takewhile

from observable_agent.errors import Divergence, UsageError
from observable_agent.log import events as ev
from observable_agent.log.secrets import MASK, Secrets, alike, holds_mask
from observable_agent.log.sent import Attempt, attempts
from observable_agent.relay import likeness
from observable_agent.relay.likeness import Form, Ignore
from observable_agent.relay.question import Question, read_question
from observable_agent.relay.traffic import Canned, Inbound
from observable_agent.wire.failures import Failure
from observable_agent.wire.recasting import reply_in

WRONG_SHAPE = (ValueError, TypeError, LookupError, AttributeError, RecursionError)


class GroupDivergence(Divergence):
    """It says which of the group's runs the request was nearest to."""

    def __init__(self, at: ev.ModelStarted, what: str, recorded: str, replayed: str) -> None:
        super().__init__(at.step, f"{what} (run {at.run_id[:8]})", recorded, replayed)
        self.run = at.run_id


@dataclass(eq=False)
class Recorded:
    """One request of the recording, and its reply."""

    attempt: Attempt
    served: bool = False
    form: Form | None = None
    nameless: Form | None = None
    """Its form without even the recorded calls' ids."""

    @property
    def calls(self) -> list[ev.Call]:
        return self.attempt.ended.calls if isinstance(self.attempt.ended, ev.ModelFinished) else []


class Replayer:
    """Each run's requests are expected in their order. Between runs, any order will do."""

    def __init__(self, logs: Iterable[Sequence[ev.Event]], secrets: Secrets, ignore: Ignore | None = None) -> None:
        self._secrets, self._ignore = secrets, ignore
        self._due = [queue for log in logs if (queue := deque(map(Recorded, _without_retries(attempts(log)))))]
        self._due.sort(key=lambda queue: queue[0].attempt.started.time)
        self.recorded = sorted((one for queue in self._due for one in queue), key=lambda one: one.attempt.started.time)
        self._issued = {call.id for one in self.recorded for call in one.calls}
        asked = json.dumps([one.attempt.sent.patch for one in self.recorded])
        self._known = {*likeness.GENERATED_ID.findall(asked), *self._issued}
        used = json.dumps([call.arguments for one in self.recorded for call in one.calls if not call.answers])
        self._used = set(likeness.GENERATED_ID.findall(used))
        self._failed: list[Recorded] = []
        """Served already. A client tries a failed request as often as it likes."""
        self.divergence: GroupDivergence | None = None
        self.on_divergence: Callable[[], None] = lambda: None
        self.unanswered: Counter[str] = Counter()
        """Requests that aren't to a model, which no recording holds."""
        if not self.recorded:
            raise UsageError("The recording holds no request of a watched program. Make one with `watch`.")
        try:
            openings = [json.dumps(self._form(queue[0]).whole) for queue in self._due]
        except WRONG_SHAPE:
            raise UsageError("A request of the recording can't be read: it is damaged. Record it again.") from None
        times = Counter(openings)
        self._twins = [one for at, queue in enumerate(self._due) if times[openings[at]] > 1 for one in queue]
        self._first_replies = dict(
            _named_reply(queue[0], opening)
            for queue, opening in zip(self._due, openings, strict=True)
            if times[opening] > 1
        )

    @property
    def calls(self) -> list[ev.Call]:
        """Those that the program will be sent."""
        sent = takewhile(lambda one: not masked_call(one.calls), self.recorded)
        return [call for one in sent for call in one.calls if call.recovered or not call.answers]

    async def intercept(self, inbound: Inbound) -> Canned:
        if (question := readable(inbound)) is None:
            self.unanswered[f"{inbound.method} {inbound.path[:100]}"] += 1
            return refusal(400, "A recording holds only requests to a model, so a replay can't answer this one.")
        found = self.match(question) or self._twin(question)
        return self.serve(found) if found else self.refuse(question)

    def match(self, question: Question) -> Recorded | None:
        live = self._live(question)
        due = [queue[0] for queue in self._due] + self._failed
        exact = (one for one in due if self._form(one).whole == live.whole)
        masked = (one for one in due if (was := self._form(one)).is_masked and self._alike(was, live))
        found = (one for one in chain(exact, masked) if not self._other_id(self._form(one), live))
        return None if self.divergence else next(found, None)

    def nearest(self, question: Question) -> Recorded | None:
        """Of the requests that are due."""
        live = self._live(question)
        due = (queue[0] for queue in self._due)
        return max(due, key=lambda one: likeness.closeness(self._form(one), live), default=None)

    def serve(self, one: Recorded, calls: list[ev.Call] | None = None) -> Canned:
        """`calls` are those that the program will get, if a fork has edited them."""
        if call := masked_call(one.calls if calls is None else calls):
            what = f"the call to {call.tool} holds {MASK} in place of a secret, so the program isn't sent it"
            return self._diverge(one, what, f"{call.tool}({call.broken or json.dumps(call.arguments)})", "")
        ended, received = one.attempt.ended, one.attempt.received
        if not one.served:
            self._advance(one)
        if received and _can_be_sent(received, is_whole=isinstance(ended, ev.ModelFinished)):
            return Canned(received.status, received.content_type, received.body.encode())
        cause = ended.message if isinstance(ended, ev.ModelFailed) else "The recording ends before the reply."
        return refusal(502, f"The recorded request had no reply. {cause}")

    def refuse(self, question: Question) -> Canned:
        if self.divergence:
            return refusal(400, "The replay has diverged from its recording.")
        live = self._live(question)
        if one := self.nearest(question):
            if self._alike(was := self._form(one), live) and (ids := self._other_id(was, live)):
                what = "an id differs that the recording uses elsewhere"
                return self._diverge(one, what, *map(self._secrets.outward().mask, ids))
            return self._diverge(one, *likeness.difference(self._form(one), live, self._secrets))
        what = "the program sent a request after the last one that was recorded"
        return self._diverge(self.recorded[-1], what, "", likeness.described(live, self._secrets))

    def drop(self, one: Recorded) -> None:
        """Its run goes on live, so the rest of that recording no longer applies."""
        self._due = [queue for queue in self._due if one not in queue]

    def finish(self) -> GroupDivergence | None:
        """Once the program has ended. To stop short is a difference too."""
        if not self.divergence and (left := next((one for one in self.recorded if not one.served), None)):
            missing = likeness.described(self._form(left), self._secrets)
            what = "the program ended without sending this request"
            self.divergence = GroupDivergence(left.attempt.started, what, missing, "")
        return self.divergence

    def _twin(self, question: Question) -> Recorded | None:
        """Conversations that open with the same request may each have been given the other's first reply."""
        live = likeness.form_of(question.format, question.envelope["path"], question.body, (), self._ignore)
        for one in (one for one in self._twins if not (one.served or self.divergence)):
            sent = one.attempt.sent
            one.nameless = one.nameless or likeness.form_of(sent.format, sent.path, one.attempt.body, (), self._ignore)
            if self._unlinked(one.nameless) == self._unlinked(live) and not self._other_id(one.nameless, live):
                return one
        return None

    def _unlinked(self, form: Form) -> tuple[object, str | None]:
        """A chained request that names one of those replies goes by what the reply says."""
        if not (named := form.asked.continues) or named not in self._first_replies:
            return form.whole, None
        return json.dumps(form.whole, sort_keys=True).replace(named, ""), self._first_replies[named]

    def _advance(self, one: Recorded) -> None:
        next(queue for queue in self._due if one in queue).remove(one)
        one.served = True
        self._due = [queue for queue in self._due if queue]
        if isinstance(one.attempt.ended, ev.ModelFinished):
            one.form = one.nameless = None  # each holds the whole history
        else:
            self._failed.append(one)

    def _diverge(self, one: Recorded, what: str, recorded: str, replayed: str) -> Canned:
        self.divergence = GroupDivergence(one.attempt.started, what, recorded, replayed)
        self.on_divergence()
        return refusal(400, str(self.divergence).partition("\n")[0])

    def _alike(self, recorded: Form, live: Form) -> bool:
        return len(recorded.asked.history) == len(live.asked.history) and alike(
            recorded.whole, live.whole, self._secrets
        )

    def _other_id(self, recorded: Form, live: Form) -> tuple[str, str] | None:
        """An id may be new, unless a call will bring the old one back. One that the recording has elsewhere isn't."""
        pairs = zip(recorded.ids, live.ids, strict=True) if len(recorded.ids) == len(live.ids) else ()  # or masked
        return next(
            ((was, now) for was, now in pairs if was != now and (was in self._used or now in self._known)), None
        )

    def _form(self, one: Recorded) -> Form:
        sent = one.attempt.sent
        one.form = one.form or likeness.form_of(sent.format, sent.path, one.attempt.body, self._issued, self._ignore)
        return one.form

    def _live(self, question: Question) -> Form:
        return likeness.form_of(question.format, question.envelope["path"], question.body, self._issued, self._ignore)


def _named_reply(one: Recorded, opening: str) -> tuple[str | None, str]:
    """The provider's id for the reply, and all that was asked and answered."""
    with suppress(Failure, *WRONG_SHAPE):
        if received := one.attempt.received:
            reply, name = reply_in(one.attempt.sent.format, received.body)
            return name, json.dumps([opening, reply.text, [(call.tool, call.arguments) for call in reply.calls]])
    return None, ""


def masked_call(calls: list[ev.Call]) -> ev.Call | None:
    return next((call for call in calls if holds_mask([call.arguments, call.broken])), None)


def readable(inbound: Inbound) -> Question | None:
    try:
        return read_question(inbound)
    except WRONG_SHAPE:
        return None


def refusal(status: int, message: str) -> Canned:
    """In a shape that all the providers' clients show. None of them tries a 400 again."""
    error = {"error": {"type": "replay_error", "code": status, "message": f"observable-agent: {message}"}}
    return Canned(status, "application/json", json.dumps(error).encode())


def _can_be_sent(received: ev.Received, *, is_whole: bool) -> bool:
    """A reply that broke off may hold a masked call too, and a file may hold anything."""
    unread_mask = received.status == 200 and not is_whole and holds_mask(received.body)
    return 200 <= received.status < 600 and received.content_type.isprintable() and not unread_mask


def _without_retries(made: Iterable[Attempt]) -> list[Attempt]:
    """A failure that the same request then got past is the provider's weather. Replayed, it would only cost a wait."""
    kept: list[Attempt] = []
    for attempt in made:
        if kept and not isinstance(kept[-1].ended, ev.ModelFinished) and kept[-1].body == attempt.body:
            kept.pop()
        kept.append(attempt)
    return kept
