"""Turns each event into the few frames that bring a reader's page up to date. static/timeline.js applies them.

A frame is a string, which is more text for the passage being written, or an object:

    {"put": HTML, "in": PART}   replace the part that the HTML names, or add it to the part `in`
    {"write": PART}             the passage that strings go to from now on
    {"written": [PART, …]}      forget the strings so far, and count the text of these passages as come instead
    {"say": TEXT}               for a screen reader

HTML refers to text that has come as strings by its offsets, so a long reply crosses the wire once.
"""

import html
import re
from dataclasses import replace
from typing import Any

from observable_agent.log import events as ev
from observable_agent.log.state import Step
from observable_agent.views import wording
from observable_agent.views.html.templating import printable
from observable_agent.views.html.timeline import Timeline

Frame = str | dict[str, Any]
_LONG_TEXT = re.compile(r">([^<]{60,})")

_ENDED = {"answered": "The answer is ready.", "waiting": "A call waits for a decision."}


class Frames:
    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._written: list[str] = []
        self._writing = ""
        self._open: set[str] = set()
        """The unfinished passages that the page has."""
        self._sent: dict[str, int] = {}
        self._activity = ""

    def first(self) -> list[Frame]:
        timeline = self.timeline
        drafts = {
            f"{step.number}.{channel}": text
            for step in timeline.state.steps[-1:]
            if step.reply is None
            for channel, text in timeline.passages(step)
        }
        self._sent, self._activity = {}, timeline.activity
        self._open, self._written = set(drafts), [printable(text) for text in drafts.values()]
        return [{"put": str(timeline.whole())}, {"written": list(drafts)}]

    def checks(self) -> list[Frame]:
        """Those that a hurried first frame went without."""
        timeline = self.timeline
        timeline.hurried = False
        frames = self._put("end", timeline.end()) if len(timeline.state.steps) in timeline.unchecked else []
        for step in timeline.state.steps[:-1]:
            if step.number in timeline.unchecked:
                frames += self._put(str(step.number), timeline.step(step), "steps")
        return frames

    def after(self, event: ev.Event) -> list[Frame]:
        self.timeline.state.apply(event)
        frames = self._changes(event)
        return frames if isinstance(event, ev.RunFinished) else frames + self.waiting(None)

    def waiting(self, reason: str | None) -> list[Frame]:
        self.timeline.waiting = reason
        before, self._activity = self._activity, self.timeline.activity
        return [] if before == self._activity else self._put("end", self.timeline.end())

    def last(self) -> list[Frame]:
        """The run has finished, or nobody is driving it."""
        timeline = self.timeline
        self._activity = ""
        # The answer goes first, so that words selected in the reply can be selected again in it.
        end = self._put("end", timeline.end())
        steps = [frame for step in timeline.state.steps[-2:] for frame in self._step(step) + self._bar(step)]
        if timeline.outcome == "waiting" and (step := timeline.state.open_step()):  # only now can it be decided
            steps += [frame for index in range(len(step.calls)) for frame in self._call(step, index)]
        said = _ENDED.get(timeline.outcome) or f"{wording.trouble(timeline.state.finished)}."
        return [*end, *steps, {"say": said}]

    def _changes(self, event: ev.Event) -> list[Frame]:
        steps = self.timeline.state.steps
        match event:
            case ev.TextDelta():
                return self._text(event)
            case ev.ModelStarted():
                self._written, self._writing, self._open = [], "", set()
                return [{"written": []}, *self._step(steps[event.step - 1])]
            case ev.ModelFinished():
                return self._reply(steps[event.step - 1])
            case ev.ModelFailed():
                return self._step(steps[event.step - 1])
            case ev.ContextShortened():
                calls = [frame for number, index in event.calls for frame in self._call(steps[number - 1], index)]
                return calls + self._step(steps[event.step - 1])
            case ev.ToolFinished() | ev.CallDelegated() | ev.CallWaiting():
                step = steps[event.step - 1]
                return self._call(step, event.call) + self._step(step) + self._bar(step)
            case ev.RunFinished():
                return self.last()
            case ev.RunResumed() | ev.RunForked() | ev.RunContinued() | ev.RunCalled() | ev.CallDecided():
                # These change earlier parts.
                self.timeline = replace(self.timeline)  # an edit can change the marks
                return self.first()
        return []

    def _text(self, delta: ev.TextDelta) -> list[Frame]:
        part, text = f"{delta.step}.{delta.channel}", printable(delta.text)
        frames: list[Frame] = []
        if part not in self._open:
            if not (text := text.lstrip()):
                return []
            self._open.add(part)
            step = self.timeline.state.steps[delta.step - 1]
            if delta.channel == "thought" and len(self._open) > 1:  # it goes above text that the page has already
                return self._put(str(step.number), self.timeline.step(step), "steps")
            frames += self._step(step)
        if part != self._writing:
            self._writing = part
            frames.append({"write": part})
        self._written.append(text)
        return [*frames, text]

    def _reply(self, step: Step) -> list[Frame]:
        self.timeline.mark(step)
        calls = [frame for index in range(len(step.calls)) for frame in self._call(step, index)]
        did = [f"calls {one.call.tool} with {wording.arguments(one.call)[:100]}" for one in step.calls[:3]]
        said = ", ".join([*(did or ["replies"]), *self.timeline.step_marks(step)])
        return [*self._step(step), *calls, *self._bar(step), {"say": printable(f"Step {step.number}: {said}.")}]

    def _bar(self, step: Step) -> list[Frame]:
        """Once its calls are done, or the run has ended."""
        timeline = self.timeline
        if step.reply is None or timeline.is_live(step):
            return []
        scales = self._put("waterfall", timeline.waterfall(whole=False))
        return scales + self._put(f"{step.number}.bar", timeline.bar(step), "bars")

    def _step(self, step: Step) -> list[Frame]:
        return self._put(str(step.number), self.timeline.step(step, whole=False), "steps")

    def _call(self, step: Step, index: int) -> list[Frame]:
        return self._put(f"{step.number}.{index}", self.timeline.call(step, index), f"{step.number}.calls")

    def _put(self, part: str, markup: str, within: str = "run") -> list[Frame]:
        if self._sent.get(part) == hash(markup):
            return []
        self._sent[part] = hash(markup)
        return [{"put": _referring(str(markup), "".join(self._written)), "in": within}]


def _referring(markup: str, written: str) -> str:
    done = 0

    def refer(match: re.Match[str]) -> str:
        nonlocal done
        text = html.unescape(match[1])
        # A reply is shown in the order that it was written, so one pass over it finds every piece.
        if (start := written.find(text, done)) < 0:
            return match[0]
        done = start + len(text)
        return f'><wbr data-written="{start} {done}">'

    return _LONG_TEXT.sub(refer, markup)
