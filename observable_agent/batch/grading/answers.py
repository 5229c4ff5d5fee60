"""Whether an answer gives the expected one, whose form picks the rule."""

import decimal
import re
from contextlib import suppress
from datetime import date, datetime, timedelta

from observable_agent.batch.grading import json_values
from observable_agent.batch.grading.amounts import amount, same_amount
from observable_agent.batch.grading.final import LABEL, final_numbers
from observable_agent.batch.grading.phrases import is_chosen, is_set_aside, mentions, words
from observable_agent.batch.grading.stance import Span, Stance
from observable_agent.checks.receipts.dates import Date, Day, dates
from observable_agent.checks.receipts.numbers import numbers

OR = " | "


_VERDICTS = {"yes": True, "true": True, "no": False, "false": False}
_VERDICT = re.compile(r"\b(?:yes|true|false|no(?!-| (?!(?:I|it|s?he|they|the|there|both|or)\b)\w))\b", re.IGNORECASE)
"""The "no" of "no record" is no verdict."""
_NEGATED = re.compile(r"(?:\bnot|n['’]t) \Z", re.IGNORECASE)
_LETTER = re.compile(r"(?<![\w'’.-])(?:[B-HJ-Z]|[AI](?! (?!(?:is|or|and)\b)[a-z]))(?![\w'’+#-]|\.\w)")
_ASIDES = re.compile(r"https?://\S+|\[\d{1,2}\]|^ *1[.)] (?=\S.*\n)|(?<=\n) *\d{1,2}[.)] (?=\S)", re.MULTILINE)
_MARKUP = re.compile(r"[*]{2}|`|\\[()\[\]]|\\(?=[$%])|\\text\{|(?<=\d)\{(?=,\})|(?<=\d\{,)\}")
_RARER_DATES = ("%Y%m%d", "%d.%m.%y", "%d. %m. %Y", "%d/%b/%Y", "%b-%d-%Y")
_BOLD = re.compile(r"\*\*([^*\n]{1,80})\*\*")


def is_correct(answer: str, expected: str, task: str = "") -> bool:
    choices = [expected] if json_values.structure(expected) is not None else expected.split(OR)
    choices = [choice.strip() for choice in choices if choice.strip()]
    with decimal.localcontext(decimal.Context(prec=60, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[])):
        return any(_matches(answer, choice, task, choices) for choice in choices)


def _matches(answer: str, expected: str, task: str, choices: list[str]) -> bool:
    if (value := json_values.structure(expected)) is not None:
        return _gives_json(answer, value, task)
    bare = expected.removesuffix(".")
    text = _MARKUP.sub("", answer if "http" in expected else _ASIDES.sub("", answer))
    if bare.casefold() in (one.strip().removesuffix(".").casefold() for one in (answer, text)):
        return True
    stance = Stance(text, task)
    if (verdict := _VERDICTS.get(bare.casefold())) is not None:
        return _verdict(stance) == verdict
    if len(bare) == 1 and bare.isascii() and bare.isalpha():
        return _letter(stance) == bare.upper()
    if whole := [one for one in dates(bare) if one.end - one.start == len(bare)]:
        return _is_stated(stance, [(one.start, one.end) for one in dates(text) if _same_date(whole[0], one)])
    if (day := _maybe_day(bare)) and (spans := [(one.start, one.end) for one in dates(text) if day in one.readings]):
        return _is_stated(stance, spans)
    if number := amount(bare := bare.removeprefix("+")):
        bold = {one.text for stressed in _BOLD.findall(answer) for one in numbers(stressed)}
        return any(same_amount(number, bare, one, stance.text) for one in final_numbers(stance, task, number, bold))
    if not any(words(expected)):
        return expected in answer
    if (spans := mentions(text, expected)) and all(is_set_aside(stance, span, task) for span in spans):
        return False
    # "Paris, or Lutetia" is no guess where both are right.
    named = sum(bool(mentions(text, choice)) for choice in choices)
    return _is_stated(stance, spans, may_guess=named > 1) and (
        named > 1 or bool(_after_label(text)) or is_chosen(stance, expected, task)
    )


def _is_stated(stance: Stance, spans: list[Span], *, may_guess: bool = False) -> bool:
    """Somewhere, and never denied. Where the answer labels its conclusion, only that and what follows count."""
    start = _after_label(stance.text)
    spans = [span for span in spans if span[1] > start]
    return not any(stance.denies(*span) for span in spans) and any(
        stance.states(*span) and (may_guess or not stance.is_guess(*span)) for span in spans
    )


def _after_label(text: str) -> int:
    """Not after "the answer is based on", which labels nothing."""
    labels = (found.end() for found in LABEL.finditer(text))
    return max((end for end in labels if not re.match(r" (?:based|from|\w+ed)\b", text[end : end + 20])), default=0)


def _gives_json(answer: str, expected: object, task: str) -> bool:
    """Every value of that sort must be the expected one: a footnote's [1] is no rival of an object."""
    found = [one for one in json_values.within(answer) if type(one[2]) is type(expected)]
    stance = Stance(answer, task)
    return bool(found) and all(value == expected and not stance.denies(start, end) for start, end, value in found)


def _verdict(stance: Stance) -> bool | None:
    text = stance.text
    said = _VERDICT.search(text, _after_label(text)) or _VERDICT.search(text)
    if not said or stance.is_guess(*said.span()) or re.match(r" and no\b|/", text[said.end() :]):
        return None
    negated = _NEGATED.search(text, max(0, said.start() - len("not ")), said.start())
    start = negated.start() if negated else said.start()
    opens = not text[:start].strip()  # "No I can't say more" has answered, whatever follows
    return _VERDICTS[said[0].casefold()] != bool(negated) if opens or stance.states(start, said.end()) else None


def _letter(stance: Stance) -> str | None:
    """The one letter that is put forward. After a label, or at the very start, it may go on to discuss the others."""
    text = stance.text
    start = _after_label(text)
    found = [one for one in _LETTER.finditer(text, start) if stance.states(*one.span())]
    if (
        not found
        or stance.is_guess(*found[0].span())
        or re.match(r"\)?(?: and |/|, )\(?[A-Z]\b", text[found[0].end() :])
    ):
        return None
    leads = start or found[0].start() <= len("(")
    return found[0][0] if leads or len({one[0] for one in found}) == 1 else None


def _same_date(expected: Date, given: Date) -> bool:
    """An answer may say more than is expected: 22 November 1963 gives 22 November."""
    return any(
        a == b or (isinstance(a, Day) and isinstance(b, Day) and all(x in (0, y) for x, y in zip(a, b, strict=True)))
        for a in expected.readings
        for b in given.readings
    )


def _maybe_day(expected: str) -> Day | None:
    """45365, a spreadsheet's count of days, or 14.03.24 may be no date. But no answer gives just that day by chance."""
    day = None
    if re.fullmatch(r"[1-9]\d{4}(?:\.0)?", expected):
        day = date(1899, 12, 30) + timedelta(float(expected))
    elif len(expected) == len("20240314") or not expected.isdigit():
        for spelling in _RARER_DATES:
            with suppress(ValueError):
                day = datetime.strptime(expected, spelling).date()
    return Day(day.year, day.month, day.day) if day else None
