"""Reads a file of tasks, and checks all of it before anything runs."""

import re
import sys
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from observable_agent import config
from observable_agent.batch import formats
from observable_agent.batch.columns import Columns
from observable_agent.batch.expected import expected_answers
from observable_agent.batch.formats import Cells, Header, LineError
from observable_agent.batch.grading import demands
from observable_agent.batch.schemas import Task
from observable_agent.errors import UsageError
from observable_agent.log.text import decoded

MAX_BYTES = 100_000_000
MAX_ROWS = 50_000
MAX_TURNS = 100

_FORMATS = {".csv": "table", ".tsv": "table", ".jsonl": "json", ".ndjson": "json", ".json": "json"}
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"PAR1")
_BEGINS_AS_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"')
_FENCED = re.compile(r"\s*```\w*(\n.*\n)```\s*", re.DOTALL)
_INVISIBLE = " \t\n\0\u200b"


@dataclass(frozen=True)
class FileLayout:
    """What the user says about the file. Whatever is None is worked out."""

    columns: Columns = field(default_factory=Columns)
    format: str | None = None
    encoding: str | None = None
    decimal: str | None = None


def load(path: Path, layout: FileLayout) -> list[Task]:
    try:
        with sys.stdin.buffer if str(path) == "-" else path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path} can't be read ({error.strerror}). Give the path of a file of tasks.") from None
    try:
        return loads(data, path.suffix, layout)
    except UsageError as error:
        raise UsageError(f"{path}{',' if isinstance(error, LineError) else ':'} {error}") from None


def repeated(tasks: list[Task], times: int) -> list[Task]:
    """Each trial is a row of the batch, with a run of its own."""
    if len(tasks) * times > MAX_ROWS:
        raise UsageError(f"That is over the limit of {MAX_ROWS:,} runs in a batch. Lower --repeat, or pass --limit.")
    trials = range(1, times + 1)
    return tasks if times == 1 else [task.model_copy(update={"trial": trial}) for task in tasks for trial in trials]


def loads(data: bytes, suffix: str, layout: FileLayout) -> list[Task]:
    text = _decoded(data, layout.encoding)
    kind = layout.format or _FORMATS.get(suffix.lower()) or ("json" if _BEGINS_AS_JSON.match(text) else None)
    header = None if kind in ("json", "lines") else _header(text, layout.columns, kind == "table")
    if header:
        found = formats.from_table(text, header, layout.columns)
    else:
        found = formats.from_json(text, layout.columns) if kind == "json" else formats.from_lines(text)
    rows = list(_checked(found))
    if header and rows and _is_total(rows[-1].task):
        rows.pop()  # a spreadsheet's own last row
    if not rows:
        raise UsageError("it holds no tasks. Write one on each line.")
    decimal = layout.decimal or ("point" if kind == "json" else None)
    answers = expected_answers(rows, decimal, semicolons=header is not None and header.separator == ";")
    return [
        Task(
            id=row.id or None, task=row.task, expected=answer, demands=list(row.assertions), follow_ups=list(row.turns)
        )
        for row, answer in zip(rows, answers, strict=True)
    ]


def _decoded(data: bytes, encoding: str | None) -> str:
    if len(data) > MAX_BYTES:
        raise UsageError(f"it is over the limit of {MAX_BYTES // 10**6} MB. Split it, or drop the unused columns.")
    if data.startswith(_WORKBOOKS):
        raise UsageError("it is a workbook or an archive, not text. Save the tasks as CSV UTF-8.")
    try:
        text = data.decode(encoding) if encoding else decoded(data)
    except UnicodeDecodeError as error:
        advice = "Save the file as UTF-8, or name its encoding, as in --encoding cp1252."
        raise LineError(data.count(b"\n", 0, error.start) + 1, f"this isn't {error.encoding} text. {advice}") from None
    except (LookupError, ValueError):
        raise UsageError(f"{encoding!r} isn't an encoding of text. Try utf-8, cp1252 or shift_jis.") from None
    if "\0" * 4 in (text[:8:2], text[1:8:2]):
        raise UsageError("it seems to be UTF-16 with no byte-order mark. Pass --encoding utf-16-le or utf-16-be.")
    text = re.sub(r"\r\r?\n|\r", "\n", text).replace("\ufeff", "").rstrip("\x1a")
    return fenced[1] if (fenced := _FENCED.fullmatch(text)) else text  # as copied from a chat


def _header(text: str, columns: Columns, required: bool) -> Header | None:
    header = formats.find_header(text, columns)
    if required or columns != Columns():
        if header or not text.strip():
            return header
        raise UsageError(
            f"no header names {repr(columns.task) if columns.task else 'the task'}; the file begins "
            f"{text.lstrip()[:80].splitlines()[0]!r}. Add a header such as 'task,expected', or choose a column with "
            "--task-column, or pass --format lines for one task a line."
        )
    # A plain list may well hold "Question, what is 2+2?", so it takes more than that to make it a table.
    if header and (header.likeness > 1 or (len(header.names) == 1 and header.line == 1)):
        return header if header.likeness > 1 else header._replace(separator="\t")
    return None


def _checked(found: Iterable[Cells]) -> Iterator[Cells]:
    count = 0
    for line, task, expected, name, *lists in found:
        assertions, turns = (tuple(filter(None, map(_tidy, cells))) for cells in lists)
        row = Cells(line, _tidy(task), _tidy(expected), _tidy(name), assertions, turns)
        if not row.task:
            if (row.expected or row.assertions or row.turns) and not _is_total(row.id):
                raise LineError(line, "it has an expected answer but no task. Add the task, or remove the row.")
            continue
        if max(map(len, (row.task, row.expected, row.id, *row.assertions, *row.turns))) > config.MAX_TASK_CHARS:
            raise LineError(line, f"a value is over the limit of {config.MAX_TASK_CHARS:,} characters. Shorten it.")
        if len(row.turns) >= MAX_TURNS:
            raise LineError(line, f"it is over the limit of {MAX_TURNS} turns. Split the conversation.")
        if (count := count + 1) > MAX_ROWS:
            raise LineError(line, f"the file is over the limit of {MAX_ROWS:,} tasks. Split it here.")
        yield _with_demands(row)


def _is_total(cell: str) -> bool:
    return cell.casefold().rstrip(":") in ("total", "grand total", "sum")


def _with_demands(row: Cells) -> Cells:
    """A cell that names no kind of assertion is an expected answer."""
    expected, cells, found = row.expected, row.assertions, []
    if demands.is_unmistakable(expected):
        expected, cells = "", (expected, *cells)
    for cell in cells:
        try:
            demand = demands.read(cell)
        except UsageError as error:
            raise LineError(row.line, error) from None
        if demand or expected:
            found.append(demand or f"answer: {cell}")
        else:
            expected = cell
    return row._replace(expected=expected, assertions=tuple(found))


def _tidy(cell: str) -> str:
    """Differences that nobody can see mustn't make a task another task."""
    return unicodedata.normalize("NFC", cell).replace("\xa0", " ").strip(_INVISIBLE).strip()
