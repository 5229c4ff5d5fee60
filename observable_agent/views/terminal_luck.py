"""The groups of many tries, in a terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from observable_agent.views.luck import Counted, Luck, Variant
from observable_agent.views.plain import one_line

VARIANTS_SHOWN = 5


def luck_table(luck: Luck) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    table.add_column("What follows", overflow="fold")
    for side in luck.sides:
        table.add_column(Text(one_line(side.label)), justify="right", overflow="fold", max_width=20)
    table.add_column("Run", no_wrap=True, min_width=8)

    gap = "\n" if len(luck.sides) > 1 else " "

    def add(words: str, row: Counted, style: str) -> None:
        shares = [
            f"{one.count} of {one.of}{gap}({one.low:.0%}–{one.high:.0%})" if one.of else "–" for one in row.shares
        ]
        table.add_row(Text(words + " [differs]" * row.differs), *shares, (row.run or "")[:8], style=style)

    for group in luck.groups:
        add(one_line(group.label) + " (as the original)" * group.original, group, "bold")
        several, calls = len(group.variants) > 1, group.variants[0].calls
        shared = all(variant.calls == calls for variant in group.variants)
        for call in calls if shared else ():
            table.add_row(Text(one_line(call, 120)))
        for variant in group.variants[:VARIANTS_SHOWN]:
            words = _described(variant, with_calls=not shared)
            if several:
                add(f"· {words}", variant, "")
            elif words:
                table.add_row(Text(words))
        if (more := len(group.variants) - VARIANTS_SHOWN) > 0:
            table.add_row(f"· and {more} more, which --json lists")
        table.add_section()
    return table


def _described(variant: Variant, *, with_calls: bool) -> str:
    calls = [one_line(call, 120) for call in variant.calls if with_calls]
    wordings = f" ({len(variant.answers)} wordings)" * (len(variant.answers) > 1)
    return "\n  ".join(calls + [f"“{one_line(text, 160)}”{wordings}" for text in variant.answers[:1]])
