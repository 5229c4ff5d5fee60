"""Two runs side by side in a terminal."""

from itertools import zip_longest

from rich import box
from rich.table import Table
from rich.text import Text

from observable_agent.log.state import State
from observable_agent.views import wording
from observable_agent.views.diff import ASPECTS, first_parting
from observable_agent.views.plain import one_line, plain
from observable_agent.views.summary import totals

CONTEXT_CHARS = 100


def diff_table(a: State, b: State, outcomes: list[str]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, expand=True, leading=1, pad_edge=False)
    table.add_column(no_wrap=True)
    for state in (a, b):
        table.add_column(Text(one_line(f"{state.id[:8]} · {state.model}")), ratio=1, overflow="fold")

    def row(label: str, left: str, right: str = "", style: str = "") -> None:
        table.add_row(Text(label), Text(plain(left)), Text(plain(right)), style=style)

    row("Task", one_line(a.question), one_line(b.question))
    parting = first_parting(a, b)
    last = max(len(a.steps), len(b.steps))
    first = parting.step if parting else last + 1
    if first > 1:
        row("Shared", wording.count(first - 1, "step"), style="dim")
    if parting:
        row("▶ Diverges", f"at step {first}: {ASPECTS[parting.aspect]}", style="bold magenta")
    else:
        row("", "No divergence.", style="dim")
    for number in range(first, last + 1):
        row(f"Step {number}", _step(a, b, number), _step(b, a, number))
    row("Answer", a.answer or "(none)", b.answer or "(none)", style="bold")
    row("Outcome", *outcomes)
    row("Totals", *("\n".join(wording.total_facts(totals(state))) for state in (a, b)))
    return table


def _step(state: State, other: State, number: int) -> str:
    if number > len(state.steps):
        return ""
    step = state.steps[number - 1]
    theirs = [one.result.text for s in other.steps[number - 1 : number] for one in s.calls if one.result]
    lines = [f"👤 {'(edited) ' * fork.edited}{one_line(fork.say or '')}" for fork in step.said]
    if step.reply and step.reply.thought:
        lines.append(f"🧠 {one_line(step.reply.thought)}")
    for index, one in enumerate(step.calls):
        lines.append(f"🔧 {'(edited) ' * one.call.edited}{one.call.tool}({one_line(wording.arguments(one.call))})")
        if one.result:
            text = _from_difference(one.result.text, theirs[index] if index < len(theirs) else "")
            origin = "" if one.result.origin == "live" else f"({one.result.origin}) "
            lines.append(f"📄 {origin}{one_line(text, 3 * CONTEXT_CHARS)}")
        elif one.undecided:
            lines.append("⏸ It waits for a decision.")
    if step.reply and step.reply.text:
        lines.append(f"💬 {one_line(step.reply.text)}")
    return "\n".join(lines)


def _from_difference(text: str, other: str) -> str:
    """Long observations are shown from just before where they first differ."""
    same = next((index for index, (ours, theirs) in enumerate(zip_longest(text, other)) if ours != theirs), 0)
    return text if same <= CONTEXT_CHARS else f"…{text[same - CONTEXT_CHARS :]}"
