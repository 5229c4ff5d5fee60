"""Sums that a model wrote out in its own text, such as "9 eggs × $2 per egg = $18"."""

import operator
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from decimal import Decimal

from observable_agent.checks.receipts.numbers import Number
from observable_agent.checks.receipts.units import PERCENT

_LONGEST_GAP = 80
_OPERATORS = {
    "+": "[+]|plus",
    "-": "[-−–]|minus",
    "*": r"[*×·⋅]|x|times|multiplied by",
    "/": "[/÷]|divided by",
    "^": r"\^",
}
_WORD = r"°|(?:sq|cu|ft|oz|lbs?)\.|(?:[a-zA-Z]-)?[^\W\d_]{2,}+(?:'s)?|(?<= )[amg]\b|(?<=[ /])h\b"
_LABEL = rf"(?:[ /-]?(?:{_WORD})| ?\([^\W\d_][^\d()\n]{{0,40}}\)){{0,5}}?"
_BRACKETED = r"\((?:from|for|in|on|day|week|month|year|first|second|third|[A-Z][a-z]+) [\w' ]{0,40}(?:\)|\x01++)"
"""The end of "(day 1)" may have been blanked out, as the marker of a list."""
_NUMBERED_LABEL = re.compile(rf"(?:{_BRACKETED}|\b(?:on|in|from|for) the [a-z]++ [a-z]++)(?= [-+−*×/÷=] )")
"""The numbers of "40 (from Test 1) + 30 on the second day =" are no part of the sum."""
_IN_WORDS = [
    (re.compile(rf"(?i)\b(?:{verb}) (?:the )?\Z"), re.compile(rf"{_LABEL} (?:{link}) (?:the )?"), sign)
    for verb, link, sign in (
        ("add(?:ing)?|sum of", "and|to", "+"),
        ("subtract(?:ing)?", "from", "from"),
        ("multiply(?:ing)?", "by", "*"),
        ("divid(?:e|ing)", "by", "/"),
    )
]
_OPERATION = re.compile(
    rf"{_LABEL}(?P<close>[ )]*+)(?:{'|'.join(f'(?P<o{i}>{signs})' for i, signs in enumerate(_OPERATORS.values()))})"
    r"(?P<open>[ (]*+)"
)
_SHARE_OF = re.compile(r" (?:of )?(?:the )?(?P<open>\(*)")
_ABOUT = r"(?: ?(?:about|approximately|roughly|~|a total of))?"
_EQUALS = re.compile(rf"{_LABEL}(?P<close>[ )]*+)(?:[=≈]|equals|is equal to){_ABOUT}(?P<open>[ (]*+)")
_IS = re.compile(
    rf"{_LABEL}(?P<close>[ )]*+)(?:,? ?(?:which |that )?(?:is|gives(?: us)?|makes|to get)|->|→){_ABOUT}(?P<open>[ (]*+)"
)
_MAY_EQUAL = re.compile(
    rf"{_LABEL}(?P<close>[ )]*+)(?:(?:= [A-Za-z])?\.?\s*\n[^\d=\n]*[=≈]|= [A-Za-z]\s*\n|(?=\()|:)(?P<open>[ (]*+)"
)
SIGN_OF_A_SUM = re.compile(r"[=≈→(:]|->|equals|gives|makes|to get|is(?<![a-zA-Z]is)")
"""Each of the three above has one of these. It is far quicker to look for than numbers are."""
_GOES_ON_BEFORE = re.compile(r"(?:[\w)][ ]*[-+*×/÷^]|[√π]|\b(?:sqrt|log|ln|sin|cos|tan)|\d[a-z]?)[ (]*\Z")
GOES_ON_AFTER = re.compile(r"[a-zπ!²³]\b|[π!²³]\s*=|[ )]*(?:[*×÷^+]|R ?\d|,? ?(?:with (?:a )?)?remainder)")
_RANK = {"+": 1, "-": 1, "from": 1, "*": 2, "/": 2, "^": 3}
_APPLY = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv, "^": operator.pow}
_APPLY["from"] = lambda taken, whole: whole - taken


@dataclass
class EquationSide:
    """One side of an equation."""

    numbers: list[Number]
    tokens: list[Number | str]
    firm: bool = False
    """It is said to equal the side before, so that a difference is a mistake and not our misreading."""
    whole: bool = True
    """No unknown or function belongs to it."""
    in_words: bool = False
    """It can confirm a result but never refute one: "add 2 to 3 eggs to get 24 cookies" is no mistake."""
    values: list[Decimal] = field(default_factory=list)

    @property
    def is_sum(self) -> bool:
        return len(self.numbers) > 1 or self.numbers[0].form == "fraction"

    @property
    def text(self) -> str:
        words = (token if isinstance(token, str) else token.text for token in _balanced(self.tokens))
        return " ".join(words).replace("( ", "(").replace(" )", ")")


def equations(text: str, numbers: list[Number]) -> Iterator[tuple[EquationSide, EquationSide]]:
    """Each two sides that are written as equal, of which one at least is a sum."""
    before: EquationSide | None = None
    worded = _NUMBERED_LABEL.sub(lambda label: f"({'a' * (len(label[0]) - 2)})", text)
    for side, joined in _sides(worded, [it for it in numbers if worded[it.start : it.end] == text[it.start : it.end]]):
        first, last = side.numbers[0], side.numbers[-1]
        if not joined and _GOES_ON_BEFORE.search(text, max(0, first.start - 8), first.start):
            side.whole = False
        if GOES_ON_AFTER.match(text, last.end):
            side.whole = False
        if before and joined and before.whole and side.whole and (before.is_sum or len(side.numbers) > 1):
            before.values, side.values = before.values or _values(before), _values(side)
            if before.values and side.values:
                yield before, side
        before = side


def _sides(text: str, numbers: list[Number]) -> Iterator[tuple[EquationSide, bool]]:
    side: EquationSide | None = None
    joined = False
    for number in numbers:
        last = side.numbers[-1] if side else None
        near = last and number.start - last.end <= _LONGEST_GAP
        gap = text[last.end : number.start] if last and near else "\n"
        tokens = _operation(last, gap, number) if last else []
        if side and not tokens and (tokens := _in_words(text, side, gap, number)):
            side.in_words = True
        if side and tokens:
            side.tokens += [*tokens, number]
            side.numbers.append(number)
            continue
        equals = _EQUALS.fullmatch(gap)
        link = equals or _IS.fullmatch(gap) or (None if side and side.in_words else _MAY_EQUAL.fullmatch(gap))
        if side:
            yield side, joined
        # "12 times 12 is 154" is a sum, but "the rate for ages 5-12 is 30" isn't.
        said = bool(side and link and link.re is _IS and ("*" in side.tokens or "+" in side.tokens))
        firm = (bool(equals) or said) and not (side and side.in_words)
        side, joined = EquationSide([number], [number], firm=firm), bool(link)
    if side:
        yield side, joined


def _operation(last: Number, gap: str, number: Number) -> list[str]:
    if match := _OPERATION.fullmatch(gap):
        sign = next(sign for index, sign in enumerate(_OPERATORS) if match[f"o{index}"])
        return [*match["close"].replace(" ", ""), sign, *match["open"].replace(" ", "")]
    if (last.unit == PERCENT or last.form != "digits") and (match := _SHARE_OF.fullmatch(gap)):
        return ["*", *match["open"]] if "of" in gap or last.text.lower() in ("twice", "half", "double") else []
    if gap == "(":
        return ["*", "("]
    return ["+"] if gap == " " and number.value < 0 else []


def _in_words(text: str, side: EquationSide, gap: str, number: Number) -> list[str]:
    """As in "multiply 9 by 2", unless the 2 begins a sum of its own."""
    start = side.numbers[0].start
    for verb, link, sign in _IN_WORDS if len(side.numbers) == 1 else ():
        if verb.search(text, max(0, start - 20), start) and link.fullmatch(gap):
            return [] if _OPERATION.match(text, number.end) else [sign]
    return []


def _balanced(tokens: list[Number | str]) -> list[Number | str]:
    """With the brackets that stood before the first number and after the last."""
    depth = lowest = 0
    for token in tokens:
        depth += (token == "(") - (token == ")")
        lowest = min(lowest, depth)
    return [*"(" * -lowest, *tokens, *")" * (depth - lowest)]


def _values(side: EquationSide) -> list[Decimal]:
    """What the side may come to: 15% is 0.15, or 15, or in "80 + 15%" a share of what it is added to."""
    tokens = _balanced(side.tokens)
    shares = [isinstance(token, Number) and token.unit == PERCENT for token in tokens]
    plain = [token if isinstance(token, str) else token.value for token in tokens]
    scaled = [
        token / 100 if share and not isinstance(token, str) else token
        for token, share in zip(plain, shares, strict=True)
    ]
    values = [_evaluate(scaled)]
    if any(shares):
        values.append(_evaluate(plain))
        if shares == [False, False, True] and plain[1] in ("+", "-"):
            values.insert(0, _evaluate([plain[0], plain[1], plain[0], "*", scaled[2]]))
    return [value for value in values if value.is_finite()]


def _evaluate(tokens: list[Decimal | str]) -> Decimal:
    """By shunting yard, so that no depth of brackets overflows the stack."""
    values: list[Decimal] = []
    waiting: list[str] = []

    def work(down_to: int) -> None:
        while waiting and _RANK.get(waiting[-1], 0) >= down_to:
            right, left = values.pop(), values.pop()
            values.append(_APPLY[waiting.pop()](left, right))

    for token in tokens:
        if isinstance(token, Decimal):
            values.append(+token)
        elif token == ")":
            work(1)
            waiting.pop()
        else:
            if token != "(":
                work(_RANK[token] + (token == "^"))
            waiting.append(token)
    work(1)
    return values[0]
