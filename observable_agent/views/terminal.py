"""The timeline in a terminal. It only ever appends, so it reads the same in a pipe or a log file."""

from collections import Counter
from typing import TYPE_CHECKING

from rich.console import Console
from rich.text import Text

from observable_agent.checks import answers
from observable_agent.checks.claims import Claim
from observable_agent.checks.findings import findings
from observable_agent.checks.marks import Marker, unsupported
from observable_agent.log import events as ev
from observable_agent.log.state import State
from observable_agent.views import relayed, wording
from observable_agent.views.plain import one_line, plain
from observable_agent.views.repeats import once_each
from observable_agent.views.summary import UNSUPPORTED, totals
from observable_agent.views.verbatim import revealed

if TYPE_CHECKING:
    from rich.status import Status

OBSERVATION_CHARS = 700
_FLAGS = {"unsupported": ("?", "yellow"), "doubtful": ("~", "yellow dim")}
_FEW_CLAIMS = 3
"""Up to so many are all listed. Of more, only those to distrust."""
_INDENT = "\n   "
_ICONS = {"thought": "🧠", "text": "💬"}


class Transcript:
    def __init__(self, console: Console, *, live: bool = False, full: bool = False) -> None:
        """Live, text is printed as it is written. Full, long observations aren't folded."""
        self.console, self._live, self._full = console, live, full
        self.seq = 0
        """Of the last event shown."""
        self._step = 0
        self._writing: str | None = None
        self._space = ""
        self._streamed: dict[str, str] = {}
        """What the latest reply has put on the screen, by channel."""
        self._status: Status | None = None

    def show(self, event: ev.Event) -> None:
        first, self.seq = not self.seq, event.seq or 1
        if first and isinstance(event, ev.RunStarted):
            self.state = State(event)
            self._marker = Marker(self.state)
            self._line("", event.task if self._full else one_line(event.task, 2000), "bold")
            self._line("", f"run {event.run_id} · {event.model}{' · watched' * event.watched}", "dim")
            if earlier := relayed.earlier(event):
                self._line("", earlier, "dim")
            return
        self.state.apply(event)
        match event:
            case ev.ModelStarted():
                self._open(event.step)
                self._streamed = {}
                if event.sent and (change := relayed.change(event.sent)):
                    self._line("✂", change, "dim")
                self.busy("Model is thinking…")
            case ev.ModelProgress() if self._live:
                self.busy(event.message, always=True)
            case ev.TextDelta() if self._live:
                self._write(event)
            case ev.ModelFinished():
                self._reply(event)
            case ev.ModelFailed() if event.wait is not None or self.state.watched:
                self._line("⚠", wording.failure(event), "yellow")
            case ev.ContextShortened():
                self._line("✂", wording.shortening(event), "yellow")
            case ev.ToolStarted() | ev.ToolFinished():
                self._tool(event)
            case ev.CallWaiting():
                self._waiting(event)
            case ev.CallDecided():
                self._line("✋", wording.decided(event), "magenta")
            case ev.RunResumed():
                self._line("▶", wording.resumed(event), "magenta")
            case ev.RunForked():
                self._fork(event)
            case ev.PersonSaid():
                self._said(event)
            case ev.CallDelegated():
                self._line("↳", f"sub-agent: run {event.run}", "magenta")
            case ev.RunCalled():
                self._line("↳", f"sub-agent of run {event.caller.run}, step {event.caller.step}", "magenta")

    def end(self, outcome: str) -> None:
        """Everything after the steps: the answer, its claims and receipts, and the totals."""
        state, end = self.state, self.state.finished
        if not self._live and state.steps:
            for channel, pieces in state.steps[-1].draft.items():
                self._line(_ICONS[channel], f"{''.join(pieces)} (unfinished)")
        self._line("", "")
        self._answer(state)
        if end and end.message and outcome != "waiting":
            self._line("⚠", end.message, "red" if outcome == "failed" else "yellow")
        self._line("", " · ".join([outcome, *wording.total_facts(totals(state))]), "dim")

    def _answer(self, state: State, is_earlier: bool = False) -> None:
        if not (end := state.finished) or not end.answer:
            return
        label = f"Earlier {wording.answer_label(end).lower()}" if is_earlier else wording.answer_label(end)
        # Nobody knows that a reply is the answer until it has been written out.
        above = self._streamed.get("text", "").split() == end.answer.split()
        self._line("", f"{label}{' (💬 above)' * above}", "bold green" if end.outcome == "answered" else "bold yellow")
        found = findings(state)
        if not above:
            self.console.print(_underlined(end.answer, found.claims), soft_wrap=True)
        if unsupported(state):
            self._line("⚠", UNSUPPORTED, "yellow")
        self._claims(found.claims, end.answer)
        for receipt, times in once_each(found.receipts).items():
            unfound = receipt.status == "not_found"
            figure = one_line(receipt.text, 80) + wording.repeated(times)
            line = f"{figure}  {receipt.status}: {one_line(receipt.note, 400)}"
            self._line("?" if unfound else "·", line, "yellow" if unfound else "dim")

    def _earlier_answer(self, step: int) -> None:
        """The one before this step, when a person first speaks after it."""
        steps = self.state.steps
        if step > 1 and len(steps[step - 1].said) == 1 and (then := answers.earlier(self.state, steps[step - 2])):
            self._line("", "")
            self._answer(then, is_earlier=True)

    def busy(self, message: str, *, always: bool = False) -> None:
        """A spinner on a terminal. Elsewhere it is left out, unless it is news."""
        self.settle()
        if self._live and self.console.is_terminal:
            self._status = self.console.status(Text(one_line(message), "dim"))
            self._status.start()
        elif always:
            self._line("…", message, "dim")

    def settle(self) -> None:
        if self._status:
            self._status.stop()
        if self._writing:
            self.console.print()
        self._status = self._writing = None

    def _claims(self, found: list[Claim], answer: str) -> None:
        checked = [claim for claim in found if claim.status != "unchecked"]
        shown = [it for it in checked if it.status in _FLAGS or self._full or len(checked) <= _FEW_CLAIMS]
        for claim, times in once_each(shown).items():
            icon, style = _FLAGS.get(claim.status, ("·", "dim"))
            source = f"\nstep {claim.source.step}: “{one_line(claim.source.text, 160)}”" if claim.source else ""
            which = "The sentence" if claim.text == answer.strip() else f"“{one_line(claim.text, 80)}”"
            line = f"{which}{wording.repeated(times)}  {claim.status}: {one_line(claim.note, 400)}{source}"
            self._line(icon, line, style)
        if len(shown) < len(checked):
            tally = ", ".join(wording.claim_tally(Counter(claim.status for claim in found)).values())
            self._line("·", f"Sentences: {tally}. `show --full` gives the source of each.", "dim")

    def _open(self, step: int) -> None:
        if step != self._step:
            self._step, self._streamed = step, {}
            self._line("", f"\nStep {step}", "bold cyan")

    def _write(self, delta: ev.TextDelta) -> None:
        self._streamed[delta.channel] = self._streamed.get(delta.channel, "") + delta.text
        # Trailing space is held back until more words follow, or a thought would end in blank lines.
        pending = self._space + delta.text
        text = pending.rstrip()
        self._space = pending[len(text) :]
        if not text:
            return
        if self._writing != delta.channel:
            self.settle()
            self._writing, text = delta.channel, f"{_ICONS[delta.channel]} {text.lstrip()}"
        self.console.print(Text(plain(text).replace("\n", _INDENT)), end="", soft_wrap=True)

    def _reply(self, reply: ev.ModelFinished) -> None:
        self._open(reply.step)
        streamed = {channel: text.split() for channel, text in self._streamed.items()}
        if reply.thought.strip():
            if reply.thought.split() not in streamed.values():
                self._line("🧠", reply.thought.strip())
            kind = wording.THOUGHT_KINDS.get(reply.thought_kind, reply.thought_kind)
            self._line("🧠" if reply.thought.split() == streamed.get("text") else " ", f"(thought: {kind})", "dim")
        elif silent := wording.no_thought(reply):
            self._line("🧠", silent, "dim")
        if reply.calls and reply.text.strip() and reply.text.split() != streamed.get("text"):
            self._line("💬", reply.text.strip())
            self._streamed["text"] = reply.text
        for call in (call for call in reply.calls if call.answers):
            self._line("🔧", f"{call.tool}({wording.arguments(call)})", "blue")
            self._line(" ", relayed.ANSWERS, "dim")
        for note in reply.notes:
            self._line(" ", note, "dim")
        self._line(" ", " · ".join(wording.step_facts(self.state.steps[reply.step - 1])), "dim")

    def _tool(self, event: ev.ToolStarted | ev.ToolFinished) -> None:
        step = self.state.steps[event.step - 1]
        one = step.calls[event.call]
        number = f"[{event.call + 1}] " if len(step.calls) > 1 else ""
        if isinstance(event, ev.ToolStarted) or (one.started is None and not one.call.answers):
            for mark in self._marker.of(step):
                if mark.call == event.call:
                    change = f" ({mark.before} → {mark.after})" if mark.kind == "revision" else ""
                    self._line("↻" if change else "=", f"{mark.kind}: {mark.note}{change}", "magenta")
            tags = "  (recovered from the model's text)" * one.call.recovered + "  (edited)" * one.call.edited
            self._line("🔧", f"{number}{one.call.tool}({wording.arguments(one.call)}){tags}", "blue")
        if isinstance(event, ev.ToolFinished):
            text, hidden = event.text, len(event.text) - OBSERVATION_CHARS
            if hidden > 0 and not self._full:
                text = f"{text[:OBSERVATION_CHARS]}… ({hidden:,} more characters: see `show --full`)"
            edited = f"({event.origin}) " * (
                event.origin == "edited" or (event.origin == "recorded" and not one.started)
            )
            self._line("📄", f"{number}{edited}{text}", "" if event.outcome == "ok" else "yellow")
            if event.traceback:
                self._line(" ", event.traceback.rstrip(), "dim")
        if running := [other.call.tool for other in step.calls if other.started and not other.result]:
            self.busy(f"running {', '.join(running)}…")

    def _waiting(self, event: ev.CallWaiting) -> None:
        step = self.state.steps[event.step - 1]
        call, number = step.calls[event.call].call, f"[{event.call + 1}] " * (len(step.calls) > 1)
        self._line("⏸", f"{number}{call.tool}({revealed(wording.arguments(call))})", "bold yellow")
        self._line(" ", f"It waits. {event.message}", "yellow")
        if recorded := event.recorded:
            self._line(" ", f"{wording.precedent(recorded, call)} {one_line(recorded.observation.text)}", "dim")

    def _said(self, said: ev.PersonSaid) -> None:
        self._earlier_answer(said.step)
        self._line("", "")
        self._line("👤", said.say if said.follow_up else f"({relayed.SAID.lower()}) {said.say}", "bold")

    def _fork(self, fork: ev.RunForked) -> None:
        if fork.follow_up:
            self._earlier_answer(fork.step)
        self._line("", "")
        self._line("⑂", wording.forked(fork), "magenta")
        if fork.say:
            self._line("👤", fork.say if fork.follow_up else f"(edited: added by a person) {fork.say}", "bold")

    def _line(self, icon: str, text: str, style: str = "") -> None:
        self.settle()
        if icon:
            text = f"{icon}{' ' * (3 - Text(icon).cell_len)}{text}".replace("\n", _INDENT)
        self.console.print(Text(plain(text), style), soft_wrap=True)


def _underlined(answer: str, found: list[Claim]) -> Text:
    text, done = Text(), 0
    for claim in (claim for claim in found if claim.status in _FLAGS):
        text.append(plain(answer[done : claim.start]))
        text.append(plain(claim.text), "underline yellow" if claim.status == "unsupported" else "underline")
        done = claim.end
    return text.append(plain(answer[done:]))
