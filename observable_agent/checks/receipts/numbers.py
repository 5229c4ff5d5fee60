"""Numbers as people write them: 1,234.5, $2.1m, 15%, 1½, 3 × 10^8, two dozen."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from math import gcd
from typing import Literal
from unicodedata import normalize

from observable_agent.checks import numerals
from observable_agent.checks.receipts import spelled
from observable_agent.checks.receipts.units import COUNT, NONE, PERCENT, PLACE, UNITS, Unit, measured, unit_after

ONE = Decimal(1)


@dataclass(slots=True)
class Number:
    start: int
    end: int
    text: str
    value: Decimal
    precision: Decimal = ONE
    """The place of the last digit shown: 0.01 for 3.14, and 100,000 for 2.1 million."""
    form: Literal["digits", "words", "fraction", "hint"] = "digits"
    """A hint, such as "twice" or "third", can be a source but claims nothing."""
    unit: Unit = NONE
    noun: str = ""
    scales: tuple[Decimal, ...] = ()
    """Factors that give other readings of the same words: 0.01 for 15%, and a million for the 2 in 2-3 million."""
    parts: tuple[Decimal, ...] = ()
    """The numbers that it may be, or be made of: 3 and 4 in 3/4, and 12 and 345 in 12 345."""
    implied: tuple[Decimal, ...] = ()
    """How else a sum may use it: 20% as 1.2, or 2.1 million as 2.1."""

    def readings(self) -> list[tuple[Decimal, Decimal]]:
        """Each value that it may have, with its precision."""
        return [(self.value, self.precision), *((self.value * by, self.precision * abs(by)) for by in self.scales)]

    def rounds(self, exact: Decimal) -> bool:
        return any(abs(exact - value) <= precision / 2 for value, precision in self.readings())


_VULGAR = "¼½¾⅓⅔⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_SUPERSCRIPT = "⁰¹²³⁴⁵⁶⁷⁸⁹"
_START = re.compile(rf"(?=[.\d{_VULGAR}{spelled.FIRST_LETTERS}])(?:\b{spelled.FIRST_WORD}|\.?\d|[{_VULGAR}])")
_UNSPACED = numerals.APART.replace(" ", "_")
_DIGITS = re.compile(
    r"(?P<version>\d\d?\.\d\d?(?=\.[12]\d{3}\b)|\d++(?:\.\d++){2,}+(?<!\.\d{3}))"
    r"|(?P<dotted>[1-9]\d{0,2}(?:(?:\.\d{3}){2,}(?:,\d+)?|\.\d{3},\d{1,2}))(?!\.?\d)"
    rf"|(?P<grouped>{numerals.grouped(apart=_UNSPACED)}(?:\.\d+)?)"
    # In prose, a plain space may as well part two numbers.
    r"|(?P<spaced>[1-9]\d{0,2}(?: \d{3}){1,5})(?!\d|,\d{3})(?:\.\d+)?|\d*\.\d+|\d+"
)
"""Of a date such as 13.07.1930, `version` takes all but the year."""
_LIST = re.compile(r"\[-?\d[\d.]*+(?:,-?\d[\d.]*+)++\]")
_DECIMAL_COMMA = re.compile(r",(\d{1,2})(?![\d]|[,.]\d)")
_FRACTION = re.compile(rf"(?:(\d{{1,3}})[ -]?)??(?:(?<!\d)(\d\d?)[/⁄](\d\d?)(?!\d|[/.,]\d)|([{_VULGAR}]))")
_EXPONENT = re.compile(
    rf"[eE]([-+]?\d{{1,3}})\b| ?[×x*·] ?10(?:\^\(?([-−]?\d{{1,3}})(?!\d)\)?|(⁻?[{_SUPERSCRIPT}]{{1,3}}))"
)
_SCALE = re.compile(rf"[ \xa0-]?((?i:{'|'.join(numerals.SCALES)}))s?\b|[ \xa0]?(bn|mn|tn)\b|([kKmMbBT])\b|([万億亿])")
_FACTORS = numerals.SCALES | numerals.SHORT_SCALES | {"万": 10**4, "億": 10**8, "亿": 10**8}
_PERCENT = re.compile(r"[ \xa0\u202f]?[%％]|[ -](?i:per ?cent)\b")
_ENDING = re.compile(r"(?:st|nd|rd|th|(?<=0)['’]?s)\b")
_PREFIX = re.compile(r"(?P<sign>(?<![\w)%°/\x01-])(?<![\d)%] )[-−]|\b(?:minus|negative) )?(?P<money>[$€£¥₹] ?[-−]?)?\Z")
_IN_A_WORD = re.compile(r"(?:(?<!\d)[A-Za-z_]|\d[A-Za-wyz_]|[A-Za-z]\^)\Z")
_MONEY_CODE = re.compile(r"(?:USD|EUR|GBP|Rs)\Z")
_RANGE = re.compile(r" ?[-–—] ?| (?:to|or|and) ")
_CONTINENTAL = re.compile(r" (?:und|der|ist|les|est|une|los|las|una|het|een|che|não|och|jest) ")
"""Words of languages in which 48.213 is a whole number, and 3,5 is not."""
_DENOMINATORS = frozenset({2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 16, 32, 64})


def numbers(text: str) -> list[Number]:
    """Every number of the text, in order. Digits inside a word (B12) or a version (3.11.7) are not one."""
    found: list[Number] = []
    for number in _scan(text):
        if found and number.start - found[-1].end <= len(" and "):
            _share(found[-1], number, text)
        found.append(number)
    return found


def _scan(text: str) -> Iterator[Number]:
    text = _LIST.sub(lambda match: match[0].replace(",", ";"), text)
    continental = len(set(_CONTINENTAL.findall(text))) > 1
    position = 0
    while start := _START.search(text, position):
        at = start.start()
        before = text[max(0, at - 3) : at]
        if text[at] == "." and before[-1:].strip() not in ("", "$", "(", "-", "=", "*", "/", "+"):
            position = at + 1  # a full stop, not a decimal point
            continue
        if text[at].isalpha():
            number = _from_words(text, at)
            end = number.end if number else start.end()
        else:
            number, end = _from_digits(text, at, continental)
            if _IN_A_WORD.search(before) and not _MONEY_CODE.search(before):
                number = None
        if number:
            _finish(number, text, position)
            end = number.end
            yield number
        position = end


def _from_words(text: str, at: int) -> Number | None:
    if not (words := spelled.read(text, at)):
        return None
    number = Number(at, words.end, "", words.value, words.precision, "hint" if words.hint else "words")
    number.implied, number.unit = words.implied, PLACE if words.ordinal else NONE
    return number


def _from_digits(text: str, at: int, continental: bool) -> tuple[Number | None, int]:
    if number := _fraction(text, at):
        return number, number.end
    match = _DIGITS.match(text, at)
    if not match or match["version"]:
        return None, match.end() if match else at + 1
    digits, end = numerals.plain(match[0], "," if match["dotted"] else "."), match.end()
    comma = _DECIMAL_COMMA.match(text, end) if "." not in digits and text[at - 1 : at] != "," else None
    if comma and (continental or text[comma.end() : comma.end() + 2].strip()[:1] in ("%", "€")):
        digits, end = f"{digits}.{comma[1]}", comma.end()
    number = Number(at, end, "", Decimal(digits), ONE.scaleb(-len(digits.partition(".")[2])))
    if match["spaced"]:
        number.parts = tuple(map(Decimal, match[0].split()))
    elif continental and re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", match[0]):
        number.scales = (Decimal(1000 if "." in digits else "0.001"),)
    if power := _EXPONENT.match(text, end):
        exponent = normalize("NFKC", power[power.lastindex or 0]).replace("−", "-")
        _scale(number, ONE.scaleb(int(exponent)), power.end())
    return number, number.end


def _fraction(text: str, at: int) -> Number | None:
    """Only the fractions that people write as such: 10/2 and 12/16 are divisions."""
    match = _FRACTION.match(text, at)
    if not match or text[at - 1 : at] in ("/", "^"):
        return None
    top, bottom = map(int, normalize("NFKC", match[4]).split("⁄") if match[4] else (match[2], match[3]))
    if not (0 < top < bottom and bottom in _DENOMINATORS and gcd(top, bottom) == 1):
        return None
    whole = Decimal(match[1] or 0)
    parts = (Decimal(top), Decimal(bottom), *([whole] if whole else []))
    return Number(at, match.end(), "", whole + Decimal(top) / bottom, spelled.FRACTION, "fraction", parts=parts)


def _scale(number: Number, factor: Decimal, end: int) -> None:
    number.implied += (number.value, factor)
    number.value, number.precision, number.end = number.value * factor, number.precision * factor, end


def _finish(number: Number, text: str, earliest: int) -> None:
    """Take in what stands around the bare number: sign, currency, scale, per cent and unit."""
    prefix = _PREFIX.search(text, max(earliest, number.start - len("negative $")), number.start)
    assert prefix
    money, sign = prefix["money"] or "", prefix["sign"] or ""
    if scale := _SCALE.match(text, number.end):
        word = scale[scale.lastindex or 0].casefold()
        factor = Decimal(_FACTORS.get(word, 1))
        if scale[3] not in (None, "k", "M", "B") and not money:
            number.scales += (factor,)  # 5m may be metres, and 4K a screen
        else:
            _scale(number, factor, scale.end())
    if percent := _PERCENT.match(text, number.end):
        share = number.value / 100
        number.end, number.unit, number.scales = percent.end(), PERCENT, (Decimal("0.01"),)
        number.implied += (1 + share, 1 - share, 100 + number.value, 100 - number.value)
    elif ending := _ENDING.match(text, number.end):
        number.end, number.unit = ending.end(), NONE if ending[0].endswith("s") else PLACE
    unit, number.noun = unit_after(text, number.end)
    number.unit = UNITS[money[0]] if money else number.unit or unit
    if number.noun in ("cent", "cents", "¢"):
        number.scales += (Decimal("0.01"),)
    number.start -= len(money)
    if sign.isascii() and len(sign) > 1:
        number.scales += (-ONE,)  # "minus" may as well subtract
    elif sign or money[-1:] in ("-", "−"):
        number.start -= len(sign)
        number.value = number.value.copy_negate()
        if text[number.start - 1 : number.start] in ("", "\n") and number.noun:
            number.scales += (-ONE,)  # the dash may be a bullet
    number.text = text[number.start : number.end]


def _share(first: Number, second: Number, text: str) -> None:
    """The ends of a range share a unit and a scale (2-3 million), or a century (1939-45)."""
    if not (joint := _RANGE.fullmatch(text, first.end, second.start)):
        return
    if first.text.isdigit() and len(first.text) == 4 and len(second.text) == 2 and len(joint[0]) == 1:
        year = first.value // 100 * 100 + second.value
        if year > first.value and second.value:
            second.parts, second.value, second.unit = (second.value,), year, NONE
        return
    if not first.unit and (measured(second.unit) or second.unit == COUNT) and "and" not in joint[0]:
        first.unit, first.noun = second.unit, second.noun
    if second.unit == PERCENT and not first.scales:
        first.scales = second.scales
    elif len(second.implied) == 2 and 0 < first.value < second.implied[0] and second.implied[1] > 1:
        first.scales += (second.implied[1],)
