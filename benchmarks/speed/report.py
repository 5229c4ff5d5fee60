"""Prints the report as Markdown, a table at a time."""

import math
from collections.abc import Iterable, Sequence


def table(caption: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    cells = [list(header), *([str(cell) for cell in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    lines = (" | ".join(map(str.ljust, row, widths)) for row in cells)
    print(f"\n{caption}\n", *(f"| {line} |" for line in lines), sep="\n", flush=True)


def target(words: str, met: bool) -> None:
    print(f"\n{'Met' if met else 'MISSED'}: {words}", flush=True)


def percentile(values: Sequence[float], percent: int) -> float:
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1] if values else math.inf


def ms(seconds: float) -> str:
    return f"{seconds * 1000:,.{1 if seconds < 0.01 else 0}f} ms"


def size(count: float) -> str:
    return f"{count / 1e3:,.0f} kB" if count < 1e6 else f"{count / 1e6:,.1f} MB"


def spread(delays: Sequence[float]) -> list[str]:
    """The median, p95 and the worst."""
    return [ms(percentile(delays, percent)) if delays else "" for percent in (50, 95, 100)]
