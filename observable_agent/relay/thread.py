"""One conversation of the program's, and the events that each of its requests and replies makes. No I/O."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

from observable_agent.log import events as ev
from observable_agent.log.patches import patch
from observable_agent.relay.question import Question
from observable_agent.wire.actions import answer_in, written_call
from observable_agent.wire.asked import LAYOUTS, HistoryEntry
from observable_agent.wire.encoding import Digester, settle
from observable_agent.wire.settling import untagged

_FRAMING = re.compile(r"(Call id: \S+\s+)?(Observation:\s*)?")
_ERROR = re.compile(
    r"(?i)\w*(error|exception) ?[:(]|error (executing|invoking|calling)|an error occurred|traceback \(m"
)


@dataclass(frozen=True)
class ProgramEnd:
    """How the program ended."""

    time: float
    status: int | None = None
    """Its exit status, if it was a process."""


class Thread:
    def __init__(self, run_id: str, question: Question) -> None:
        self.id = run_id
        self.first = self.question = question
        self.events: list[ev.Event] = []
        """Not yet written."""
        self.step = self.attempt = 0
        self.reply: ev.ModelFinished | None = None
        """To the latest request."""
        self.reply_id: str | None = None
        self.failure: ev.ModelFailed | None = None
        self.finished: ev.RunFinished | None = None
        self.caller: str | None = None
        self.task = ""
        self._digester = Digester()

    @property
    def in_flight(self) -> bool:
        return self.reply is None and self.failure is None

    @property
    def calls(self) -> list[ev.Call]:
        """Those whose results the next request should bring."""
        return self.reply.calls if self.reply else []

    def start(self, group: str) -> None:
        question, history = self.question, self.question.asked.history
        end = max((index + 1 for index, entry in enumerate(history) if entry.kind == "user"), default=0)
        begin = max((index + 1 for index, entry in enumerate(history[:end]) if entry.kind != "user"), default=0)
        self.task = "\n\n".join(entry.text for entry in history[begin:end]) or question.asked.instructions
        earlier = [entry for entry in (*history[:begin], *history[end:]) if entry.text]
        self.events.append(
            ev.RunStarted(
                time=question.time,
                task=self.task,
                instructions=question.asked.instructions,
                model=question.model,
                tools=question.asked.tools,
                max_steps=None,
                watched=True,
                group=group,
                earlier=[entry.text for entry in earlier if entry.kind not in ("call", "model")],
                earlier_replies=[entry.text for entry in earlier if entry.kind == "model"],
            )
        )
        self.step = self.attempt = 1
        self._sent(question, {"patch": {"set": question.body}, "added": len(history)})

    def ask(self, question: Question, news: list[HistoryEntry]) -> None:
        """`news` is what follows the model's last turn."""
        if self.finished:
            self.events.append(ev.RunContinued(time=question.time))
        follow_up = self.finished is not None and self.finished.outcome == "answered"
        if self.reply:
            news = self._results(self.reply, news, question.time)
            self.step, self.attempt = self.step + 1, 0
        self.attempt += 1
        if said := "\n\n".join(entry.text for entry in news if entry.kind == "user"):
            self.events.append(ev.PersonSaid(time=question.time, step=self.step, say=said, follow_up=follow_up))
        history = LAYOUTS[question.format].history
        settle(question.body.get(history), self.question.body.get(history))
        self._sent(question, changes(self.question, question))

    def write(self, channel: Any, text: str, time: float) -> None:
        if isinstance(last := self.events[-1] if self.events else None, ev.TextDelta) and last.channel == channel:
            self.events[-1] = last.model_copy(update={"text": last.text + text})
        else:
            self.events.append(ev.TextDelta(time=time, step=self.step, channel=channel, text=text))

    def replied(
        self, reply: ev.Reply, reply_id: str | None, received: ev.Received, seconds: dict[str, float], time: float
    ) -> None:
        asked = self.question.asked
        reply = untagged(reply)
        text = reply.text
        calls = reply.calls or ([call] if (call := written_call(asked, text)) else [])
        answers = [answer_in(asked, call) for call in calls]
        read: dict[str, Any] = {
            "calls": [c.model_copy(update={"answers": a is not None}) for c, a in zip(calls, answers, strict=True)],
            "opaque": None,  # the program sends that back itself
            **seconds,
        }
        self.reply_id = reply_id
        self.reply = ev.ModelFinished(
            **dict(reply) | read,
            time=time,
            step=self.step,
            received=received,
        )
        self.events.append(self.reply)
        self.events += (
            ev.ToolStarted(time=time, step=self.step, call=index, tool=call.tool, arguments=call.arguments)
            for index, call in enumerate(self.calls)
            if not call.answers
        )
        if calls and None not in answers:
            self._finish(time, outcome="answered", answer=answers[0])
        elif not calls and reply.cut:
            message = "The model reached its token limit, so its reply is cut off."
            self._finish(time, outcome="failed", answer=text.strip() or None, reason="truncated", message=message)
        elif not calls:
            self._finish(time, outcome="answered", answer=text.strip() or None)

    def failed(self, kind: str, message: str, received: ev.Received | None, time: float) -> None:
        """The run stays open for a while, since the program may try again."""
        self.failure = ev.ModelFailed(time=time, step=self.step, kind=kind, message=message, received=received)
        self.events.append(self.failure)

    def give_up(self) -> None:
        assert self.failure
        if self.failure.kind == "hung_up":
            self._finish(self.failure.time, outcome="cancelled", message=self.failure.message)
        else:
            self._finish(self.failure.time, outcome="failed", reason=self.failure.kind, message=self.failure.message)

    def end(self, ending: ProgramEnd, cause: str = "The program ended") -> None:
        if self.finished:
            return None
        if self.failure:
            return self.give_up()
        before = "the result of the last call was sent" if self.reply else "the model had replied"
        if ending.status is not None and 0 < ending.status < 128:
            message = f"The program ended with status {ending.status} before {before}."
            return self._finish(ending.time, outcome="failed", reason="program", message=message)
        return self._finish(ending.time, outcome="cancelled", message=f"{cause} before {before}.")

    def _finish(self, time: float, **how: Any) -> None:
        self.finished = ev.RunFinished(time=time, **how)
        self.events.append(self.finished)

    def _sent(self, question: Question, news: dict[str, Any]) -> None:
        self.question, self.reply, self.failure, self.finished = question, None, None, None
        sent, hashed = ev.Sent(**question.envelope, **news), self._digester.of(question.body)
        self.events.append(
            ev.ModelStarted(time=question.time, step=self.step, attempt=self.attempt, request_hash=hashed, sent=sent)
        )

    def _results(self, reply: ev.ModelFinished, news: list[HistoryEntry], time: float) -> list[HistoryEntry]:
        """Logs what each call got, and gives the rest of the news."""
        results = [entry for entry in news if entry.kind == "result"]
        found: list[HistoryEntry | None] = [_take(results, id=call.id) if call.id else None for call in reply.calls]
        found = [entry or _take(results, tool=call.tool) for entry, call in zip(found, reply.calls, strict=True)]
        found = [entry or _take(results) for entry in found]
        texts = [entry for entry in news if entry.kind == "user"]
        # After an answer, a text is a new question, unless it says that the answer failed.
        is_due = texts and (not all(call.answers for call in reply.calls) or _observation(texts[0]).outcome == "error")
        if found and not any(found) and is_due:
            # The program writes results as text. Unless it gives each call a message, we can't tell whose is which.
            found = [*texts[: len(found)]] if len(texts) >= len(found) else [texts[0]] * len(found)
            news = texts[len(found) :] if len(texts) >= len(found) else texts[1:]
        for index, (call, entry) in enumerate(zip(reply.calls, found, strict=True)):
            if entry or not call.answers:
                seen, gap = _observation(entry), max(0, time - reply.time)
                self.events.append(ev.ToolFinished(**dict(seen), time=time, step=self.step, call=index, duration=gap))
        return news


def _take(results: list[HistoryEntry], **wanted: str) -> HistoryEntry | None:
    for index, entry in enumerate(results):
        if all(getattr(entry, name) == value for name, value in wanted.items()):
            return results.pop(index)
    return None


def _observation(entry: HistoryEntry | None) -> ev.Observation:
    if entry is None:
        return ev.Observation(outcome="interrupted", text="")
    framing = _FRAMING.match(entry.text) if entry.kind == "user" else None
    start = framing.end() if framing else 0
    own = entry.text[start:].lstrip()
    outcome = "error" if entry.failed or _ERROR.match(own[:200]) else ev.outcome_of(own)
    return ev.Observation(outcome=outcome, text=entry.text, material=(start, len(entry.text)) if start else None)


def _kept(was: list[HistoryEntry], now: list[HistoryEntry]) -> int:
    return len(was) if now[: len(was)] == was else (Counter(was) & Counter(now)).total()


def changes(before: Question, after: Question) -> dict[str, Any]:
    was, now = before.asked, after.asked
    kept = 0 if now.continues else _kept(was.history, now.history)
    found: dict[str, Any] = {
        "patch": patch(before.body, after.body),
        "kept": kept,
        "dropped": 0 if now.continues else len(was.history) - kept,
        "added": len(now.history) - kept,
    }
    # Where the provider keeps the conversation, what a request leaves out may still hold.
    if now.instructions != was.instructions and (now.instructions or not now.continues):
        known = set(was.instructions.split("\n"))
        found["instructions"] = "\n".join(line for line in now.instructions.split("\n") if line not in known)
    if now.tools != was.tools and (now.tools or not now.continues):
        found["tools"] = now.tools
    if after.model != before.model and now.model:
        found["model"] = after.model
    layout = LAYOUTS[after.format]
    others = {layout.history, *layout.instructions, "tools", "model", "previous_response_id", "thread"}
    names = after.body.keys() & before.body.keys() if now.continues else after.body.keys() | before.body.keys()
    return found | {"settings": sorted(n for n in names - others if before.body.get(n) != after.body.get(n))}
