"""How people write the digits of a number. Receipts, the calculator, batches and the local model all read them so."""

import re

APART = "'’ \xa0\u2009\u202f"
"""Marks that group thousands whichever the decimal mark is."""
SCALES = {"dozen": 12, "hundred": 100, "thousand": 10**3, "lakh": 10**5, "million": 10**6, "crore": 10**7} | {
    "billion": 10**9,
    "trillion": 10**12,
}
SHORT_SCALES = {"k": 10**3, "m": 10**6, "mn": 10**6, "b": 10**9, "bn": 10**9, "t": 10**12, "tn": 10**12}


def grouped(by: str = ",", apart: str = APART) -> str:
    """A pattern for a whole number in groups, with one kind of mark: 1,234,567, 12,34,567 or 1 234 567."""
    mark = re.escape(by)
    others = rf"|[1-9]\d{{0,2}}(?:[{apart}]\d{{3}})+" if apart else ""
    return rf"(?:[1-9]\d{{0,2}}(?:{mark}\d{{3}})+|[1-9]\d?(?:{mark}\d\d){{1,9}}{mark}\d{{3}}{others})(?!\d)"


def number(point: str = ".", apart: str = APART) -> str:
    """A pattern for a number with this decimal mark, whose thousands the other mark may group."""
    return rf"(?:{grouped('.' if point == ',' else ',', apart)}|\d+)(?:{re.escape(point)}\d+)?"


def plain(digits: str, point: str = ".") -> str:
    """As Python reads it: 1.234,5 with a decimal comma is 1234.5."""
    if digits.isdigit():
        return digits
    return re.sub(f"[{APART}_{'.' if point == ',' else ','}]", "", digits).replace(",", ".")
