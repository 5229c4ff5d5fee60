"""The many ways to type a sum, brought down to one: ASCII, lower case, with symbols for words."""

import re
import unicodedata

_SYMBOLS = str.maketrans(
    dict.fromkeys("×✕✖·⋅∙•∗", "*")
    | dict.fromkeys("÷∕⁄➗", "/")
    | dict.fromkeys("−–—‐‑➖", "-")
    | dict.fromkeys("\u200b\u200e\u200f\ufeff", "")
    | {"π": " pi ", "√": " sqrt ", "∛": " cbrt ", "➕": "+", "٫": ".", "’": "'"}
)
_ASKING = re.compile(r"^(?:(?:what is|what's|how much is|calculate|compute|evaluate)\b:?|=)? ?", re.IGNORECASE)
_REWRITES = [
    # LaTeX
    (r"\\(?:left|right)\b|\\[,!()\[\]]|\\(?=[%$])", ""),
    (r"\{,\}", ","),
    (r"\\(?:times|cdot)(?![a-z])", "*"),
    (r"\\div(?![a-z])", "/"),
    (r"\\(?=sqrt|pi|ln|log|sin|cos|tan|exp)", " "),
    # Python
    (r"\b(?:math|np|numpy)\.log\(", "logarithm("),
    (r"\b(?:math|np|numpy|statistics)\.(?=[a-z])", ""),
    (r"\b(?:ndigits|decimals) ?=", ""),
    # Money
    (r"\bus\$|[$€£¥₹₩]|(?<![a-z])(?:usd|eur|gbp|dollars?|euros?)(?![a-z])", ""),
    # Words
    (r"\b(?:the )?square root of\b", " sqrt "),
    (r"\b(?:the )?cube root of\b", " cbrt "),
    (r"\b(?:raised )?to the power(?: of)?\b", "^"),
    (r"(?<![a-z])(?:multiplied by|times|x)(?![a-z])", "*"),
    (r"\b(?:divided by|over)\b", "/"),
    (r"\bplus\b", "+"),
    (r"\bminus\b", "-"),
    (r"\bsquared\b", "^2"),
    (r"\bcubed\b", "^3"),
    (r"(?<![a-z])per ?cent\b", "%"),
    (r"(?<![a-z])deg(?:rees?)?\b(?!\()", "°"),
    (r"(?<![\d.])([\d.]+) ?% off\b", r"(1 - \1%) *"),
    (r"/ ?([\d.]+ ?%) of ([\d.,]*\d)", r"/(\1 * \2)"),
    (r"\bof\b", "*"),
    (r"\|([^|]+)\|", r" abs(\1)"),
    (r"(?<![\d.,/^])(\d+) (\d\d?/\d+)(?![\d.])", r"(\1 + \2)"),
    (r"\^", "**"),
]
_LATEX_FRACTION = re.compile(r"\\[dt]?frac ?(\{(?:[^{}]|\{[^{}]*\})*\}) ?(\{(?:[^{}]|\{[^{}]*\})*\})")


def trimmed(expression: str) -> str:
    """The sum itself, on one line, without the question or the quotes around it."""
    text = " ".join(expression.split()).strip("`\"' ")
    return _ASKING.sub("", text).rstrip("=?;. ")


def respelled(text: str) -> str:
    # Before NFKC, which would make 2² into 22 and 1½ into 11/2.
    text = re.sub("[⁺⁻]?[⁰¹²³⁴-⁹]+", r"^(\g<0>)", text)
    text = re.sub(r"(?<!\d)(\d*) ?([¼-¾⅐-⅞])", lambda found: f"({found[1] or 0} + {found[2]})", text)
    text = unicodedata.normalize("NFKC", text.replace("º", "°")).translate(_SYMBOLS).lower()
    for _ in range(3):  # fractions within fractions
        text = _LATEX_FRACTION.sub(r"(\1/\2)", text)
    for pattern, replacement in _REWRITES:
        text = re.sub(pattern, replacement, text)
    return text.replace("{", "(").replace("}", ")").strip()
