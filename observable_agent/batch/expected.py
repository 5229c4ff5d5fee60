"""Expected answers as spreadsheets write them, put into the one form that grading reads."""

import re
from collections.abc import Sequence

from observable_agent.batch.formats import Cells, LineError
from observable_agent.checks import numerals

_AMOUNT = re.compile(rf"[-−+$€£¥₹ ]*(\d[\d.,{numerals.APART}]*(?<=\d))(?:[eE][-+]?\d+)?\s?(?:[%$€£¥₹]|[^\W\d]+)?")
_FORMS = {"point": re.compile(numerals.number(".")), "comma": re.compile(numerals.number(","))}
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|REF!|VALUE!|DIV/0!|NAME\?|NUM!|NULL!|SPILL!)|#{3,}")
_NEGATIVE = re.compile(r"\(([$€£¥₹]?\d[\d.,]*)\)|(\d[\d.,]*)-")
_DATE = re.compile(r"([0-3]?\d)([-/.])([0-3]?\d)\2(\d{4}|(?<=/)\d\d)")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_SHORT_YEAR = re.compile(rf"(?i)[0-3]?\d-{_MONTH}-\d\d")
_DRESSED_DATE = re.compile(
    rf"""(?ix) (?:(?:mon|tues|wednes|thurs|fri|satur|sun)day,?[ ])?
    (\d{{1,4}}[-/.](?:\d\d?|{_MONTH})[-/.]\d{{1,4}} | (?:\d\d?[ ]{_MONTH}|{_MONTH}[ ]\d\d?),?[ ]\d{{4}})
    (?:[ T](?:0?0:00(?::00(?:\.0+)?)?(?:Z|[-+]\d\d:?\d\d)? | 12:00(?::00)?[ ]AM))?"""
)
"""Spreadsheets and databases add the weekday to a plain date, or the midnight that begins it."""


def expected_answers(rows: Sequence[Cells], decimal: str | None, semicolons: bool) -> list[str | None]:
    """1,234 and 1.234 are read as the rest of the file writes numbers. Semicolons come with either way."""
    texts = _with_iso_dates(rows, [_bare(row) for row in rows])
    signs = {marks[0] for text in texts if len(marks := _marks(text)) == 1}
    if decimal is None and len(signs) == 1:
        decimal = signs.pop()
    elif decimal is None and not signs and not semicolons:
        decimal = "point"
    return [_with_point(text, decimal, row.line) or None for row, text in zip(rows, texts, strict=True)]


def _bare(row: Cells) -> str:
    text = row.expected.rpartition("\n#### ")[2].strip()  # a worked solution ends so
    if _SPREADSHEET_ERROR.fullmatch(text):
        raise LineError(row.line, f"the expected answer {text!r} is a spreadsheet's error. Mend the cell, or empty it.")
    if negative := _NEGATIVE.fullmatch(text):  # as accounts write it
        return f"-{negative[1] or negative[2]}"
    text = dressed[1] if (dressed := _DRESSED_DATE.fullmatch(text)) else text
    if _SHORT_YEAR.fullmatch(text):
        raise _unclear_date(row, text)
    return text


def _unclear_date(row: Cells, date: str) -> LineError:
    return LineError(row.line, f"the date {date!r} can be read in more than one way. Write it as YYYY-MM-DD.")


def _with_iso_dates(rows: Sequence[Cells], texts: list[str]) -> list[str]:
    """01/02/2024 is read as the rest of the file writes dates."""
    found = {index: date for index, text in enumerate(texts) if (date := _DATE.fullmatch(text))}
    day_first, month_first = (any(int(date[part]) > 12 for date in found.values()) for part in (1, 3))
    texts = list(texts)
    for index, date in found.items():
        first, second, year = int(date[1]), int(date[3]), date[4]
        if len(year) == 2 or (day_first == month_first and first != second and max(first, second) <= 12):
            raise _unclear_date(rows[index], date[0])
        day, month = (first, second) if first > 12 or (day_first and second <= 12) else (second, first)
        if month <= 12:
            texts[index] = f"{year}-{month:02}-{day:02}"
    return texts


def _marks(text: str) -> list[str]:
    """The decimal marks with which this is a number, if the choice matters."""
    amount = _AMOUNT.fullmatch(text)
    if not (amount and re.search("[.,]", amount[1])):
        return []
    return [mark for mark, form in _FORMS.items() if form.fullmatch(amount[1])]


def _with_point(text: str, decimal: str | None, line: int) -> str:
    marks = _marks(text)
    if len(marks) > 1 and decimal is None:
        problem = f"the mark in {text!r} may be a decimal one, or group thousands."
        raise LineError(line, f"{problem} Pass --decimal point or --decimal comma.")
    if marks == ["comma"] or (len(marks) > 1 and decimal == "comma"):
        return _FORMS["comma"].sub(lambda digits: numerals.plain(digits[0], ","), text)
    return text
