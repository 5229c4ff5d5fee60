"""A run's timeline, whole or a part at a time. The templates ask this class for whatever takes working out."""

import json
import math
import re
from dataclasses import dataclass
from datetime import UTC, datetime
from difflib import SequenceMatcher
from itertools import accumulate
from typing import Literal

from markupsafe import Markup

from observable_agent.checks.answers import earlier
from observable_agent.checks.findings import is_known
from observable_agent.checks.marks import Mark, Marker
from observable_agent.log import events as ev
from observable_agent.log.state import State, Step
from observable_agent.views import summary
from observable_agent.views.html.ending import Ending
from observable_agent.views.html.markdown import markdown
from observable_agent.views.html.templating import macro, printable
from observable_agent.views.html.waterfall import Waterfall

Controls = Literal["none", "read", "own"]
LONG_RUN_STEPS = 10
"""A longer run opens with all but its last steps folded to their summary lines."""
CHANGE_WORDS = 200
TREE_CHARS = 60
CHECKED_STEPS = 100
CHECKED_CHARS = 1_000_000
"""Each answer is checked against all before it, so only those of the last steps are, until so much has been read."""


@dataclass
class Timeline:
    state: State
    controls: Controls = "none"
    """The buttons that need a server: for someone who may read the run, or whose run it is."""
    running: bool = False
    waiting: str | None = None
    prefix: str = "run"
    """Keeps ids apart where two runs share a page."""
    carries: bool = False
    """The reader may also carry it on: fork, resume or decide."""
    links: bool = True
    """Its sources can be reached from where the reader is."""
    imported: bool = False
    hurried: bool = False
    """An answer whose checks have yet to be worked out is shown without them."""

    def __post_init__(self) -> None:
        self._marker = Marker(self.state)
        self._fall = Waterfall(self.state)
        self.noted: dict[str, int] = {}
        """The first step that has each note, which is where it is spelled out."""
        self.unchecked: set[int] = set()
        """The steps whose answers were shown so."""
        self._marks: dict[int, list[Mark]] = {}
        for step in self.state.steps:
            self.mark(step)

    def mark(self, step: Step) -> None:
        """Call this for each step that gets its reply later."""
        self._marks[step.number] = self._marker.of(step) if step.calls else []
        for note in step.reply.notes if step.reply else ():
            self.noted.setdefault(note, step.number)

    def marks(self, step: Step) -> list[Mark]:
        return self._marks.get(step.number, [])

    def whole(self) -> Markup:
        return macro("run", "run")(self)

    def step(self, step: Step, *, whole: bool = True) -> Markup:
        """Unless whole, its calls and its unfinished text are left out: the reader's page already holds them."""
        return macro("step", "step")(self, step, whole)

    def call(self, step: Step, index: int) -> Markup:
        return macro("call", "call")(self, step, index)

    def waterfall(self, *, whole: bool = True) -> Markup:
        return macro("waterfall", "waterfall")(self._fall.update(), len(self.state.steps) > LONG_RUN_STEPS, whole)

    def bar(self, step: Step) -> Markup:
        return macro("waterfall", "bar")(self._fall.update().bars[step.number - 1])

    def end(self) -> Markup:
        if self._puts_off(self.state):
            return macro("ending", "checking")(self.state.finished, markdown(self.state.answer or ""))
        return macro("ending", "end")(self, Ending(self.state) if self.state.finished or not self.running else None)

    @property
    def outcome(self) -> str:
        return summary.outcome(self.state, self.running)

    @property
    def date(self) -> str:
        return f"{datetime.fromtimestamp(summary.began(self.state), UTC):%Y-%m-%d %H:%M} UTC"

    @property
    def edited(self) -> bool:
        return any(map(_is_edited, self.state.steps))

    @property
    def activity(self) -> str:
        if self.waiting:
            return self.waiting
        if step := self.state.open_step():
            return f"running {', '.join(dict.fromkeys(one.call.tool for one in step.calls if not one.result))}…"
        if self.state.failure and self.state.watched:
            return f"{self.state.failure.message} The program may try again…"
        if self.state.failure and self.state.failure.wait:
            return "Waiting to try again…"
        step = self.state.steps[-1] if self.state.steps else None
        if step and step.progress and not (step.draft or step.reply):
            return step.progress
        return "Model is thinking…" if step else "Starting…"

    def is_live(self, step: Step) -> bool:
        return self.outcome == "running" and (
            step.reply is None or any(not (one.result or one.call.answers) for one in step.calls)
        )

    def is_folded(self, step: Step) -> bool:
        steps, forks = self.state.steps, self.state.forks
        if any(one.undecided for one in step.calls):
            return False
        if step.reused and step.number < forks[-1].step:
            return True
        return len(steps) > LONG_RUN_STEPS and step.number < len(steps) - 1

    def turns_before(self, step: Step) -> list[ev.RunForked | ev.RunResumed]:
        """The forks and resumes between the reply before and this one."""
        before = self.state.steps[step.number - 2].reply if step.number > 1 else None
        start, end = before.seq if before else 0, step.reply.seq if step.reply else math.inf
        turns: list[ev.RunForked | ev.RunResumed] = [*self.state.forks, *self.state.resumes]
        return sorted((turn for turn in turns if start < turn.seq < end), key=lambda turn: turn.seq)

    def passages(self, step: Step) -> list[tuple[str, str]]:
        """What the model wrote, by channel, but for what is shown as an answer."""
        if step.reply is None:
            written = {channel: "".join(step.draft.get(channel, ())) for channel in ("thought", "text")}
            return [(channel, text.lstrip()) for channel, text in written.items() if text.strip()]
        is_answer = earlier(self.state, step) or (step is self.state.steps[-1] and self.state.answer)
        written = {"thought": step.reply.thought, "text": "" if is_answer else step.reply.text}
        return [(channel, text.strip()) for channel, text in written.items() if text.strip()]

    def earlier_answer(self, step: Step) -> Markup | None:
        """The answer that a follow-up came after, with all that was shown beside it then."""
        if not (then := earlier(self.state, step)):
            return None
        if (distant := self._is_distant(step)) or self._puts_off(then):
            why = "too far back to be checked" if distant else "being checked…"
            return macro("ending", "unchecked")(then.finished, markdown(then.answer or ""), why)
        return macro("ending", "answer")(self, Ending(then), f"{self.prefix}-step{step.number}", True)

    def _puts_off(self, then: State) -> bool:
        if put_off := self.hurried and not is_known(then):
            self.unchecked.add(len(then.steps))
        return put_off

    def _is_distant(self, step: Step) -> bool:
        steps = self.state.steps
        if len(steps) - step.number > CHECKED_STEPS:
            return True
        seen = list(accumulate(sum(len(one.result.text) for one in past.calls if one.result) for past in steps))
        return sum(seen[later.number - 1] for later in steps[step.number : -1] if not later.calls) > CHECKED_CHARS

    def step_marks(self, step: Step) -> list[str]:
        found = [mark.kind for mark in self.marks(step)]
        weak: list[str] = [one.result.outcome for one in step.calls if one.result and one.result.outcome != "ok"]
        weak += ["recorded" for one in step.calls if one.result and one.result.origin == "recorded" and not one.started]
        weak += ["waiting" for one in step.calls if one.undecided and self.outcome == "waiting"]
        return list(dict.fromkeys([*found, *weak, *["edited"] * _is_edited(step)]))

    @staticmethod
    def seconds(step: Step) -> float:
        return sum(summary.seconds(step))

    @staticmethod
    def value(argument: object) -> str:
        return f'"{argument}"' if isinstance(argument, str) else json.dumps(argument, ensure_ascii=False)

    @staticmethod
    def is_tree(text: str) -> bool:
        """A JSON object or array that is too much for one line."""
        if len(text) <= TREE_CHARS or not text.lstrip().startswith(("{", "[")):
            return False
        try:
            return bool(json.loads(printable(text), parse_int=str))
        except (ValueError, RecursionError):
            return False

    @staticmethod
    def stretches(result: ev.Observation) -> tuple[str, str, str]:
        """The source's own words, with our framing before and after them."""
        start, end = sorted(result.material or (0, len(result.text)))
        return (
            (result.text[:start], result.text[start:end], result.text[end:]) if start < end else ("", result.text, "")
        )

    @staticmethod
    def change(mark: Mark) -> list[list[tuple[str, bool]]]:
        """The call before and after, each as stretches of words and whether they changed."""
        before, after = (re.findall(r"\w+|\W", text)[:CHANGE_WORDS] for text in (mark.before, mark.after))
        codes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
        return [
            [("".join(before[a:b]), tag != "equal") for tag, a, b, _, _ in codes if a < b],
            [("".join(after[a:b]), tag != "equal") for tag, _, _, a, b in codes if a < b],
        ]


def _is_edited(step: Step) -> bool:
    return any(one.edited for one in step.calls) or any(message.edited for message in step.said)
