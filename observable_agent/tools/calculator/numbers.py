"""Arithmetic on exact fractions, so that 0.1 + 0.2 is 0.3. Whatever could take long checks its size first."""

import ast
import decimal
import math
import operator
import statistics
import sys
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from observable_agent.tools.tool import ToolError

Number = int | Fraction
Operation = Callable[..., Any]

MAX_DIGITS = 1000
"""Of a whole number. Any other keeps to the range of a float."""
WORKING_DIGITS = 50
EXACT_DIGITS = 30
SHOWN_DIGITS = 15
_LARGEST_WHOLE = 10**MAX_DIGITS
_LARGEST, _SMALLEST = Fraction(sys.float_info.max), Fraction(sys.float_info.min)
_LONGEST_DENOMINATOR = 10**400
_TOO_LARGE = f"the number is too large: the limit is {MAX_DIGITS} digits for whole numbers, and 1.8e308 for others."
_TOO_SMALL = "the number is too small: the limit is 2.3e-308."
_NOT_REAL = "the result is undefined, or not a real number."


def literal(digits: str) -> Number:
    exponent = digits.partition("e")[2]
    if len(digits) > MAX_DIGITS or abs(int(exponent or 0)) > MAX_DIGITS:
        raise ToolError(_TOO_SMALL if exponent.startswith("-") else _TOO_LARGE)
    return bounded(int(digits) if digits.isdecimal() else Fraction(Decimal(digits)))


def bounded(value: Number) -> Number:
    if _size(value) >= (_LARGEST_WHOLE if isinstance(value, int) else _LARGEST):
        raise ToolError(_TOO_LARGE)
    if value and _size(value) < _SMALLEST:
        raise ToolError(_TOO_SMALL)
    return Fraction(_decimal(value)) if value.denominator > _LONGEST_DENOMINATOR else value


def apply(operation: Operation, *operands: Number) -> Number:
    try:
        result = operation(*operands)
    except ZeroDivisionError:
        raise ToolError("division by zero.") from None
    except (OverflowError, decimal.Overflow):
        raise ToolError(_TOO_LARGE) from None
    except decimal.Underflow:
        raise ToolError(_TOO_SMALL) from None
    except (ValueError, decimal.InvalidOperation):
        raise ToolError(_NOT_REAL) from None
    return bounded(result if isinstance(result, int) else Fraction(result))


def call(name: str, arguments: list[Number]) -> Number:
    operation = FUNCTIONS[name]
    if name in OF_MANY and arguments:
        return apply(lambda *values: operation(values), *arguments)
    try:
        return apply(operation, *arguments)
    except TypeError:
        raise ToolError(f"{name} doesn't take {len(arguments)} numbers.") from None


def plain_digits(value: Number) -> str:
    """Exact if that is short, else rounded. Never with an exponent or separators."""
    if value.denominator == 1:
        return str(value.numerator)
    # The last few working digits are noise: sqrt(2)^2 is 1.999…9.
    shown = _decimal(value).normalize(_context(WORKING_DIGITS - 5))
    if len(shown.as_tuple().digits) > EXACT_DIGITS:
        shown = shown.normalize(_context(max(SHOWN_DIGITS, shown.adjusted() + 3)))
    return f"{shown:f}"


def _size(value: Number) -> Number:
    """abs(), which type checkers can't follow through a union."""
    return -value if value < 0 else value


def _context(digits: int = WORKING_DIGITS) -> decimal.Context:
    traps = [decimal.Overflow, decimal.Underflow, decimal.InvalidOperation, decimal.DivisionByZero]
    return decimal.Context(digits, decimal.ROUND_HALF_UP, Emin=-2 * MAX_DIGITS, Emax=2 * MAX_DIGITS, traps=traps)


def _decimal(value: Number) -> Decimal:
    return _context().divide(value.numerator, value.denominator)


def _settled(value: Decimal) -> Decimal:
    """Without the noise in its last digits, so that floor(1000^(1/3)) is 10."""
    return _context(WORKING_DIGITS - 2).plus(value)


def _meant(value: Number) -> Number | Decimal:
    """A huge denominator means that a root or logarithm was rounded on the way: floor(sqrt(2)^2) is 2."""
    return value if value.denominator < 10**40 else _settled(_decimal(value))


def _divide(left: Number, right: Number) -> Number:
    quotient = Fraction(left, right)
    whole = isinstance(left, int) and isinstance(right, int) and quotient.denominator == 1
    return quotient.numerator if whole else quotient


def _power(base: Number, exponent: Number) -> Number | Decimal:
    size = max(abs(base.numerator), base.denominator)
    if exponent.denominator == 1 and (size == 1 or _size(exponent) <= MAX_DIGITS / math.log10(size)):
        whole = int(exponent) if size > 1 or _size(exponent) < 2 else int(math.copysign(2 + exponent % 2, exponent))
        return base**whole if whole >= 0 else Fraction(base) ** whole
    if base == 0:
        return Fraction(0) ** (1 if exponent > 0 else -1)
    if base < 0 and exponent.denominator == 3:  # a cube root is real
        return Fraction(_power(-base, exponent)) * (-1 if exponent.numerator % 2 else 1)
    return _settled(_context().power(_decimal(base), _decimal(exponent)))


def _logarithm(value: Number, base: Number | None = None) -> Decimal:
    if value <= 0 or (base is not None and (base <= 0 or base == 1)):
        raise ValueError
    context = _context()
    natural = context.ln(_decimal(value))
    return _settled(natural if base is None else context.divide(natural, context.ln(_decimal(base))))


def _whole(value: Number) -> int:
    if value.denominator != 1:
        raise ToolError(f"a whole number is needed in place of {plain_digits(value)}.")
    return value.numerator


def _round(value: Number, places: Number = 0) -> Number:
    """Halves go away from zero, as at school, not to the even neighbour."""
    scale = Fraction(10) ** max(-MAX_DIGITS, min(_whole(places), MAX_DIGITS))
    return math.floor(_size(value) * scale + Fraction(1, 2)) / scale * (-1 if value < 0 else 1)


def _permutations(total: Number, chosen: Number) -> int:
    if total >= chosen > 0 and chosen > (MAX_DIGITS + 500) / math.log10(total.numerator + 1):
        raise OverflowError
    return math.perm(_whole(total), _whole(chosen))


def _combinations(total: Number, chosen: Number) -> int:
    n, k = _whole(total), _whole(chosen)
    fewer = min(k, n - k)
    if fewer > 0 and fewer > MAX_DIGITS / math.log10(n // fewer):
        raise OverflowError
    return math.comb(n, k)


def _folded(operation: Operation) -> Operation:
    """Over many numbers, with the size checked after each."""

    def fold(values: tuple[Number, ...]) -> Number:
        total = values[0]
        for value in values[1:]:
            total = bounded(operation(total, value))
        return total

    return fold


def _in_floats(function: Callable[[float], float]) -> Operation:
    return lambda value: Decimal(f"{function(float(value)):.{SHOWN_DIGITS}g}")


def _wave(function: Callable[[float], float]) -> Operation:
    """A float misses pi by a hair, which must not show: sin(pi) is 0."""

    def at(angle: Number) -> Decimal:
        result = _in_floats(function)(angle % (2 * _PI) if _size(angle) > 2 * _PI else angle)
        return Decimal(0) if _size(angle) > 1 and abs(result) < Decimal("1e-15") else result

    return at


def _tangent(angle: Number) -> Any:
    if _wave(math.cos)(angle) == 0:
        raise ValueError
    return _wave(math.tan)(angle)


_PI = Fraction("3.1415926535897932384626433832795028841971693993751")
CONSTANTS: dict[str, Number] = {"pi": _PI, "tau": 2 * _PI, "e": Fraction(_context().exp(1))}
OPERATORS: dict[type[ast.operator], Operation] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: _divide,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: _power,
}
_sum = _folded(operator.add)
OF_MANY: dict[str, Operation] = {
    "min": min,
    "max": max,
    "sum": _sum,
    "prod": _folded(operator.mul),
    "mean": lambda values: Fraction(_sum(values), len(values)),
    "median": lambda values: statistics.median(map(Fraction, values)),
    "gcd": _folded(lambda a, b: math.gcd(_whole(a), _whole(b))),
    "lcm": _folded(lambda a, b: math.lcm(_whole(a), _whole(b))),
}
OF_TWO: dict[str, Operation] = {
    "pow": _power,
    "mod": operator.mod,
    "round": _round,
    "log": _logarithm,
    "logarithm": _logarithm,  # Python's math.log, which is natural unless it is given a base
    "comb": _combinations,
    "perm": _permutations,
    "hypot": lambda a, b: _context().sqrt(_decimal(a * a + b * b)),
}
FUNCTIONS: dict[str, Operation] = {
    **OF_MANY,
    **OF_TWO,
    "abs": abs,
    "floor": lambda value: math.floor(_meant(value)),
    "ceil": lambda value: math.ceil(_meant(value)),
    "trunc": lambda value: math.trunc(_meant(value)),
    "float": lambda value: value,
    "percent": lambda value: Fraction(value, 100),
    "factorial": lambda value: _permutations(value, value),
    "sqrt": lambda value: _context().sqrt(_decimal(value)),
    "cbrt": lambda value: _power(value, Fraction(1, 3)),
    "exp": lambda value: _context().exp(_decimal(value)),
    "ln": lambda value: _logarithm(value),
    "log2": lambda value: _logarithm(value, 2),
    "log10": lambda value: _logarithm(value, 10),
    "radians": lambda value: value * _PI / 180,
    "degrees": lambda value: _in_floats(math.degrees)(value),
    "sin": _wave(math.sin),
    "cos": _wave(math.cos),
    "tan": _tangent,
    **{name: _in_floats(getattr(math, name)) for name in ("asin", "acos", "atan", "sinh", "cosh", "tanh")},
}
