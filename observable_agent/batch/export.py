"""The report as a CSV file that is safe to open in a spreadsheet."""

import csv
import io
import re

from observable_agent.batch.schemas import Report
from observable_agent.log.secrets import Masker, Secrets
from observable_agent.views.plain import plain

COLUMNS = (
    *("row", "id", "task", "expected", "answer", "correct", "outcome", "error", "steps", "revisions", "unfound"),
    *("input_tokens", "output_tokens", "seconds", "cost", "run_id", "unsupported_claims", "tool_errors"),
)
CELL_CHARS = 16_000
"""Excel spills a cell of over 32,767 UTF-16 units into new rows, where its text could begin a formula."""

_NUMBER = re.compile(r"-?\d+(\.\d+)?", re.ASCII)
_FORMULA = re.compile(r"[\s\ufeff\u200b]*[=+\-@＝＋－＠]")
# A spreadsheet that expects semicolons ignores our quotes, and begins a cell after each semicolon and line break.
# There a dash is usually a bullet, and can do harm only with a call or a link after it.
_INNER_FORMULA = re.compile(r'(?<=[;\t\n])(?=[ "]*+(?:[=@]|[+-][^;\t\n(|!]*+[(|!]))')


def to_csv(report: Report, secrets: Secrets) -> bytes:
    """Masked as any export is. It has a byte-order mark, without which Excel misreads UTF-8."""
    text, outward = io.StringIO(), secrets.outward()
    writer = csv.writer(text)
    most = max((len(row.demands) for row in report.rows), default=0)
    turns = max((len(row.follow_ups) for row in report.rows), default=0)
    columns = [*COLUMNS, *["trial"] * any(row.trial for row in report.rows)]
    numbered = [f"{name}{at + 1}" for name, size in (("follow_up", turns), ("__expected", most)) for at in range(size)]
    writer.writerow(columns + numbered)
    for row in report.rows:
        values = dict(row) | {"error": row.error and f"{row.error.kind}: {row.error.message}"}
        demands = [
            *row.follow_ups,
            *[None] * (turns - len(row.follow_ups)),
            *row.demands,
            *[None] * (most - len(row.demands)),
        ]
        writer.writerow(map(_cell, Masker(outward).data([*(values[column] for column in columns), *demands])))
    return text.getvalue().encode("utf-8-sig")


def _cell(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case float():
            return f"{value:.8f}".rstrip("0").rstrip(".")
    text = _INNER_FORMULA.sub("'", plain(str(value)))
    if _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return text if len(text) <= CELL_CHARS else f"{text[:CELL_CHARS]}… (cut)"
