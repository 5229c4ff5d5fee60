"""A table as lines that each carry their own labels, so that a row makes sense when it is found alone."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

MAX_COLUMNS = 100
MAX_LABEL_CHARS = 100


@dataclass(frozen=True, eq=False)
class _Cell:
    text: str
    heading: bool


def table_lines(table: Any, text_of: Callable[[Any], str]) -> list[str]:
    lines = [text_of(caption) for caption in table.xpath("caption")]
    columns: list[str] = []
    group, in_header = "", False
    for row in _grid(table, text_of):
        cells = [cell for cell in dict.fromkeys(row) if cell.text]
        is_header = len(cells) > 1 and all(cell.heading for cell in cells)
        if is_header:
            above = columns if in_header else []
            columns = [_stacked(above[at] if at < len(above) else "", cell.text) for at, cell in enumerate(row)]
            lines.append(" | ".join(cell.text for cell in cells))
        elif len(cells) == 1 and (cells[0].heading or len(set(row)) == 1):
            group = cells[0].text[:MAX_LABEL_CHARS] if cells[0].heading else group
            lines.append(cells[0].text)
        elif columns and len(row) == len(columns):
            labels = {cell: label for label, cell in reversed(list(zip(columns, row, strict=True)))}
            lines.append(" | ".join(f"{labels[cell]}: {cell.text}".removeprefix(": ") for cell in cells))
        elif cells and cells[0].heading:
            label, *values = (cell.text for cell in cells)
            # An infobox has "Population", and under it "• Total".
            if label.startswith(("•", "-", "–")):
                label = f"{group} {label}".strip()
            else:
                group = label[:MAX_LABEL_CHARS]
            lines.append(f"{label}: {' | '.join(values)}")
        else:
            lines.append(" | ".join(cell.text for cell in cells))
        in_header = is_header
    return [line for line in lines if line]


def _stacked(above: str, below: str) -> str:
    return (above if above.endswith(below) else f"{above} {below}").strip()[:MAX_LABEL_CHARS]


def _grid(table: Any, text_of: Callable[[Any], str]) -> list[list[_Cell]]:
    """A cell that spans rows or columns stands in each of its places."""
    rows = table.xpath("tr | thead/tr | tbody/tr | tfoot/tr")
    grid: list[dict[int, _Cell]] = [{} for _ in rows]
    for number, row in enumerate(rows):
        column = 0
        for element in row.xpath("th | td"):
            while column in grid[number]:
                column += 1
            cell = _Cell(text_of(element), element.tag == "th" or row.getparent().tag == "thead")
            width = max(1, min(_span(element, "colspan"), MAX_COLUMNS - column))
            for places in grid[number : number + _span(element, "rowspan")]:
                places.update(dict.fromkeys(range(column, column + width), cell))
    return [[places[column] for column in sorted(places)] for places in grid]


def _span(cell: Any, attribute: str) -> int:
    value = cell.get(attribute, "").strip()
    return max(int(value[:4]), 1) if value.isdecimal() else 1
