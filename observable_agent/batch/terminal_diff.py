"""Two batches in a terminal."""

import difflib
from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from observable_agent.batch.schemas import Comparison, Difference, Overview, Pair
from observable_agent.batch.terminal import LISTED_ROWS, figures, row_line
from observable_agent.views.plain import one_line

PROMPT_LINES = 40
_CHANGES = {"unknown": "not done", "only_a": "only in A", "only_b": "only in B"}


def comparison_lines(found: Comparison) -> Iterator[str]:
    for side, batch in (("A", found.a), ("B", found.b)):
        yield f"{side}: batch {batch.id} · {batch.name} · {datetime.fromtimestamp(batch.created):%Y-%m-%d %H:%M:%S}"
        yield from (f"   {line}" for line in figures(batch))
    yield ""
    changed = [one for one in found.differences if one.what != "time"]
    for one in changed:
        yield _difference(one)
        if one.what == "prompt":
            yield from _prompts(found.a, found.b)
    if not (found.a.made_with and found.b.made_with):
        yield "The prompt, tools and settings aren't compared, since the release that ran a batch didn't record them."
    elif not changed:
        yield "The model, prompt, tools and settings are the same."
    yield ""
    for change in ("worse", "better"):
        pairs = [pair for pair in found.rows if pair.change == change]
        yield from (line for pair in pairs[:LISTED_ROWS] for line in _pair(pair))
        if len(pairs) > LISTED_ROWS:
            yield f"… and {len(pairs) - LISTED_ROWS:,} more. --json holds every row."
    counts = (f"{number:,} {_CHANGES.get(change, change)}" for change, number in found.changes.items() if number)
    yield f"From A to B: {', '.join(counts)}"


def _difference(one: Difference) -> str:
    if one.what == "tools":
        return f"tools: {one.name} was {'changed' if one.a and one.b else 'removed' if one.a else 'added'}"
    return f"{one.name or one.what}: {one_line(one.a or 'unset', 100)} → {one_line(one.b or 'unset', 100)}"


def _prompts(*sides: Overview) -> Iterator[str]:
    before, after = (one.made_with.prompt.text.splitlines() for one in sides if one.made_with)
    lines = [line for line in islice(difflib.unified_diff(before, after, n=0), 2, None) if not line.startswith("@@")]
    yield from (f"  {line[0]} {one_line(line[1:], 300)}" for line in lines[:PROMPT_LINES])
    if len(lines) > PROMPT_LINES:
        yield "  … --json holds both prompts."


def _pair(pair: Pair) -> Iterator[str]:
    shares = " → ".join(f"{passed} of {trials}" for passed, trials in zip(pair.passed, pair.trials, strict=True))
    yield f"{pair.change}{f' ({shares})' * (max(pair.trials) > 1)}: {one_line(pair.task, 100)}"
    yield from (f"  {side} {row_line(row)}" for side, row in (("A", pair.a), ("B", pair.b)) if row)
