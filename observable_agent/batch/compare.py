"""Two batches side by side."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import get_args

from observable_agent.batch.schemas import Change, Comparison, Overview, Pair, Report, Row, Task


def compare(a: Report, b: Report) -> Comparison:
    left, right = (dict(zip(task_keys(one.rows), one.rows, strict=True)) for one in (a, b))
    pairs = [
        Pair(task=row.task, a=left.get(key), b=right.get(key), change=_change(left.get(key), right.get(key)))
        for key, row in (left | right).items()
    ]
    counts = Counter(pair.change for pair in pairs)
    changes = {change: counts[change] for change in get_args(Change)}
    return Comparison(a=Overview(**dict(a)), b=Overview(**dict(b)), changes=changes, rows=pairs)


def task_keys(tasks: Iterable[Task]) -> Iterator[tuple[str, int]]:
    """What makes rows of two batches the same row. A task that is asked twice is two rows, paired in order."""
    seen: Counter[str] = Counter()
    for task in tasks:
        seen[task.task] += 1
        yield task.task, seen[task.task]


def _change(a: Row | None, b: Row | None) -> Change:
    if a is None or b is None:
        return "only_a" if a else "only_b"
    if not (a.done and b.done):
        return "unknown"
    before, after = a.correct, b.correct
    if before is None or after is None:
        before, after = a.outcome == "answered", b.outcome == "answered"
    return "same" if before == after else "better" if after else "worse"
