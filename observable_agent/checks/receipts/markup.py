"""A model's Markdown and LaTeX as plain text, with a way back to each place in what it wrote."""

import re
from bisect import bisect_left, bisect_right

_SYMBOLS = {"times": "×", "cdot": "×", "div": "÷", "approx": "≈", "circ": "°", "pi": "π", "sqrt": "√"}
_MATHS = re.compile(r"(?<![\\$\w])\$(?=[^\s$])(?:[^$\n\\]|\\.){1,300}(?<![\s(/-])\$(?![\d$])")
_MARKUP = re.compile(
    r"""(?=[\\{}^&~*$_`\0]) (?:  # which spares most characters from being tried against each of these
    (?P<fraction>\\[dt]?frac(?:\{1\}\{[2-9]\}|\{2\}\{[3579]\}|\{3\}\{[4578]\}|\{4\}\{[579]\}|\{5\}\{[6-9]\}))
    | (?P<comma>\{,\}) | (?P<thin>(?<=\d)\\[, ](?=\d{3})) | \\(?P<escaped>[$%&_#*.])
    | \^\{?\\(?P<degree>circ)\}? | \\(?P<command>[a-zA-Z]+) | (?P<space>\\[,;:! ]|&nbsp;|~(?=\\))
    | (?P<power>(?<=[\d)])\*\*(?=[\d(])|(?<=[\d)][ ])\*\*(?=[ ][\d(]))
    | (?P<brace>[{}]) | \\[()\[\]] | \$\$ | \*{2,3} | __ | `+ | &(?==) | \0
    | (?<![\w)*])[*_](?=[\w$]) | (?<=[\w%.])[*_](?![\w($*.]|[ ][\d($]))""",
    re.VERBOSE,
)


class Plain:
    def __init__(self, written: str) -> None:
        # The dollar signs around a formula, unlike those of prices, come in a pair that hugs it.
        written = _MATHS.sub(lambda match: f"\0{match[0][1:-1]}\0", written)
        pieces: list[str] = []
        self._starts: list[int] = []
        self._places: list[tuple[int, int, bool]] = []
        self._closers: list[str] = []
        position = length = 0
        for match in (*_MARKUP.finditer(written), None):
            start, end = match.span() if match else (len(written), len(written))
            kept, changed = written[position:start], self._replace(match) if match else ""
            for piece, place in ((kept, (position, start, True)), (changed, (start, end, False))):
                if piece:
                    pieces.append(piece)
                    self._starts.append(length)
                    self._places.append(place)
                    length += len(piece)
            position = end
        self.text = "".join(pieces)

    def span(self, start: int, end: int) -> tuple[int, int]:
        """Where a span of the plain text was written."""
        return self._origin(start)[0], self._origin(end - 1)[1]

    def plain_span(self, start: int, end: int) -> tuple[int, int]:
        """The part of the plain text that was written within a span."""
        first, last = (bisect_left(range(len(self.text)), at, key=lambda i: self._origin(i)[0]) for at in (start, end))
        return first, last

    def _origin(self, position: int) -> tuple[int, int]:
        index = bisect_right(self._starts, position) - 1
        start, end, kept = self._places[index]
        place = start + position - self._starts[index]
        return (place, place + 1) if kept else (start, end)

    def _replace(self, match: re.Match[str]) -> str:
        match match.lastgroup:
            case "fraction":
                return f" {match[0][-5]}/{match[0][-2]}"
            case "command" | "degree":
                return _SYMBOLS.get(match[match.lastgroup], " " * (match[0] in (r"\quad", r"\text")))
            case "brace":
                return self._brace(match)
            case "escaped":
                return match["escaped"]
        return {"comma": ",", "thin": ",", "space": " ", "power": "^"}.get(match.lastgroup or "", "")

    def _brace(self, match: re.Match[str]) -> str:
        """The braces of a fraction or a power become brackets, and the rest go."""
        if match[0] == "}":
            return self._closers.pop() if self._closers else ""
        before = match.string[max(0, match.start() - 4) : match.start()]
        if before == "frac":
            opener, closer = "((", ")/"
        elif before.endswith("}"):
            opener, closer = "(", "))"
        else:
            opener, closer = ("(", ")") if before.endswith(("^", "sqrt")) else ("", "")
        self._closers.append(closer)
        return opener
