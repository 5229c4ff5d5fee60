"""The statistics, for a terminal."""

from rich.cells import cell_len

from observable_agent.runtime.history.statistics import CallFigures, Statistics
from observable_agent.views import wording
from observable_agent.views.plain import one_line

NAME_WIDTH = 60
_HEADINGS = ("Calls", "Errors", "Median", "p95", "Tokens in", "Tokens out", "Cost")


def tables(found: Statistics) -> str:
    """Never squeezed to the terminal's width, which would cut figures."""
    outcomes = ", ".join(f"{count:,} {name}" for name, count in found.outcomes.items())
    rows: list[list[str]] = []
    for heading, figures in (("Tool", found.tools), ("Model", found.models)):
        if figures:
            rows += [[], [heading, *_HEADINGS]]
            rows += [[one_line(name, NAME_WIDTH), *_cells(one)] for name, one in figures.items()]
    widths = [max(map(cell_len, column)) for column in zip(*filter(None, rows), strict=True)]
    lines = [
        row[0] + " " * (widths[0] - cell_len(row[0])) + "".join(map(_right, row[1:], widths[1:])) if row else ""
        for row in rows
    ]
    return "\n".join([f"{wording.count(found.runs, 'run')}: {outcomes}", *lines])


def notes(found: Statistics) -> str:
    every = [*found.tools.values(), *found.models.values()]
    said = {
        "~ Includes watched calls, whose time is the gap between two requests.": any(it.gaps for it in every),
        "+ Leaves out calls whose price isn't known.": any(it.unpriced and it.cost is not None for it in every),
        "A tool's tokens and cost are those of the replies that called it.": any(
            it.input_tokens for it in found.tools.values()
        ),
        "For the runs behind a figure: list --tool NAME or --model SPEC, with --errors or --slower SECONDS.": True,
    }
    return "".join(f"\n{line}" for line, holds in said.items() if holds)


def _cells(one: CallFigures) -> list[str]:
    times = ["-" if it is None else "~" * bool(one.gaps) + wording.duration(it) for it in (one.median, one.p95)]
    cost = "-" if one.cost is None else wording.dollars(one.cost) + "+" * bool(one.unpriced)
    return [f"{one.calls:,}", f"{one.errors:,}", *times, f"{one.input_tokens:,}", f"{one.output_tokens:,}", cost]


def _right(text: str, width: int) -> str:
    return text.rjust(width + 2)
