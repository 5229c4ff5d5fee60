"""A batch in a terminal: its progress, and its report."""

import time
from collections.abc import Iterator

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn
from rich.text import Text

from observable_agent.batch.schemas import Overview, Report, Row, Ruling
from observable_agent.log.events import RunFinished
from observable_agent.runtime.rate import RATE_LIMITS
from observable_agent.store.batches import Batch, BatchRow
from observable_agent.views.plain import one_line, plain
from observable_agent.views.wording import count, dollars

LISTED_ROWS = 20
LINE_SECONDS = 5


class ProgressBar:
    """A bar on a terminal. In a pipe or a log file, a line every few seconds."""

    def __init__(self, console: Console, batch: Batch, base_url: str | None, repeat: int) -> None:
        columns = BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn()
        self.progress = Progress(*columns, console=console, disable=not console.is_terminal)
        self._console, self._batch, self._base_url, self._repeat = console, batch, base_url, repeat
        self._bar = self.progress.add_task("")
        self._done = self._rows = 0
        self._printed = time.monotonic()

    def began(self, done: list[BatchRow], left: int) -> None:
        batch, self._done, self._rows = self._batch, len(done), len(done) + left
        self.progress.reset(self._bar, total=self._rows, completed=self._done)
        rows, times = count(self._rows // self._repeat, "row"), f", {self._repeat} times each" * (self._repeat > 1)
        self.note(f"Batch {batch.id}: {rows} of {batch.name}{times}, on {batch.model}.")
        if done:
            self.note(f"Skipping {count(len(done), 'row')} done already; --fresh would start again.")
        if moved := sum(row.run is not None and row.run.base_url != self._base_url for row in done):
            self.note(f"{moved:,} of them ran at another address. If that served another model, pass --fresh.")

    def settled(self, position: int, end: RunFinished | None) -> None:
        self._done, number = self._done + 1, (position - 1) // self._repeat + 1
        self.progress.advance(self._bar)
        if end and end.outcome == "failed":
            self.note(f"Row {number} failed ({end.reason}).")
        if end and end.outcome == "waiting":
            self.note(f"Row {number}: {end.message}")
        if self.progress.disable and (self._done == self._rows or time.monotonic() - self._printed > LINE_SECONDS):
            self._printed = time.monotonic()
            self.note(f"{self._done}/{self._rows} rows")

    def note(self, message: str) -> None:
        self._console.print(Text(plain(message)), soft_wrap=True)


def report_lines(report: Report) -> Iterator[str]:
    amiss = [row for row in report.rows if row.correct is False or row.outcome not in ("answered", "pending")]
    yield from map(row_line, amiss[:LISTED_ROWS])
    if len(amiss) > LISTED_ROWS:
        yield f"… and {len(amiss) - LISTED_ROWS:,} more. -o FILE.csv and --json hold every row."
    if amiss:
        yield ""
    for one in report.flaky[:LISTED_ROWS]:
        name = f"row {one.row}" + (f" ({one_line(one.id, 40)})" if one.id else "")
        yield f"flaky: {name} passed {one.passed} of {one.trials} trials: {one_line(one.task, 80)}"
    if len(report.flaky) > LISTED_ROWS:
        yield f"… and {len(report.flaky) - LISTED_ROWS:,} more."
    if report.flaky:
        yield ""
    yield f"Batch {report.id} · {report.name} · {report.model} · {report.status}"
    if report.made_with:
        yield f"Prompt: {report.made_with.prompt.label}"
    yield from figures(report)
    if not any(row.all_demands for row in report.rows):
        yield "No accuracy, as no expected answers were found. --expected-column names their column."


def verdict_lines(verdict: Ruling) -> Iterator[str]:
    yield f"\nThe gate {'passes' if verdict.passed else 'fails'}."
    yield from (f"  {'ok    ' if one.met else 'FAILED'} {one.message}" for one in verdict.conditions)


def figures(report: Overview) -> Iterator[str]:
    totals = report.totals
    unit = "trial" if report.made_with and report.made_with.settings.get("repeat") != 1 else "row"
    yield f"{count(totals.rows, unit)}: {', '.join(f'{n:,} {outcome}' for outcome, n in totals.outcomes.items())}"
    if score := report.accuracy:
        interval = f"95% interval {score.low:.1%} to {score.high:.1%}"
        yield f"Accuracy {score.rate:.1%}: {score.correct:,} of {score.graded:,} graded ({interval})"
    facts = [
        count(totals.steps, "step"),
        count(totals.tool_errors, "tool error"),
        count(totals.revisions, "revision"),
        count(totals.unfound, "unfound figure"),
        f"{count(totals.unsupported_claims, 'sentence')} with no source found",
    ]
    if totals.input_tokens is not None:
        facts.append(f"{totals.input_tokens:,} tokens in, {totals.output_tokens:,} out")
    yield " · ".join(facts + ([] if totals.cost is None else [dollars(totals.cost)]))


def how_to_go_on(report: Report, obstacle: RunFinished | None, fresh: bool, tool_options: str) -> str:
    left = count(report.totals.rows - report.totals.done, "row")
    cause = f" ({obstacle.reason}): {obstacle.message}" if obstacle else "."
    slower = " A lower --concurrency may help." if obstacle and obstacle.reason in RATE_LIMITS else ""
    again = f"run the same command again{', without --fresh' * fresh}"
    lines = [f"The batch is paused with {left} left{cause}"]
    if waiting := [row.run_id for row in report.rows if row.outcome == "waiting"]:
        lines += [
            f"Waiting for a decision: {count(len(waiting), 'row')}. Decide on each, on the page or as for the first:",
            f"  observable-agent show {waiting[0]}",
            f"  observable-agent approve {waiting[0]}{tool_options}",
            f"  observable-agent refuse {waiting[0]}{tool_options} --reason TEXT",
            "Or give the batch --allow TOOL, to let every call to that tool run.",
        ]
    return "\n".join([*lines, f"Nothing is lost. To go on, {again}.{slower}"])


def row_line(row: Row) -> str:
    what = "(its run was deleted)" if row.deleted else row.error.message if row.error else row.answer or ""
    missed = "; ".join(demand.removeprefix("answer: ") for demand in row.unmet)
    expected = f"expected {one_line(missed, 40)}, got: " if missed and row.answer and not row.error else ""
    if any(demand.startswith(("calls: ", "max_calls: ")) for demand in row.unmet) and expected:
        expected = f"expected {one_line(missed, 80)}, called: {one_line(', '.join(row.called), 80) or 'nothing'}; got: "
    verdict = row.outcome if row.outcome != "answered" or row.correct is None else "right" if row.correct else "wrong"
    number = f"{row.row}.{row.trial}" if row.trial else row.row
    return f"row {number:<4} {row.run_id or '-':16}  {verdict:9} {expected}{one_line(what, 120)}".rstrip()
