"""JSON and Python's own spelling of it, wherever they stand in a text. No library gives spans or reads a cut one."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from observable_agent.checks.records.field import Field, Keys, Value, bare_value
from observable_agent.log.text import well_formed

_DEEPEST = 64
_OPENER = re.compile(r"""\{\s*+["'\d]|\[\s*+[-"'\d{\[(tfnTFN]""")
_TOKEN = re.compile(
    r"""[\s,]*+(?:(?P<open>[{\[(]) | (?P<close>[}\])])
    | (?:"(?P<double>(?:[^"\\\n]++|\\.)*+)"? | '(?P<single>(?:[^'\\\n]++|\\.)*+)'?
      | [A-Za-z][\w.]{0,40}\((?:'(?P<wrapped>[^'\n]{0,80})'|(?P<number>[-\d.]{1,40}))\)
      | (?P<bare>[A-Za-z][\w.]{0,40}\((?:[^()\n]|\([^()\n]{0,80}\)){0,200}+\) | -?\d[\d.eE+-]*+
        | (?i:true|false|null|none|nan|nat|-?inf(?:inity)?)\b)
      )(?P<key>[ ]*:)?)""",
    re.VERBOSE,
)
"""`wrapped` and `number` are for Decimal('1.50') and np.float64(1.5); any other call, such as a date's, is text."""
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
_ESCAPED = {"n": "\n", "t": "\t", "r": "\r", "b": " ", "f": " "}


@dataclass
class _Open:
    keys: Keys
    start: int
    is_object: bool
    count: int = 0
    key: str | None = None


def documents(text: str) -> Iterator[list[Field]]:
    position = 0
    while opener := _OPENER.search(text, position):
        found, position = _read(text, opener.start())
        # A bare list within a line of prose is mostly a footnote.
        alone = text[opener.start() - 1 : opener.start()] in ("", "\n") and text[position : position + 1] in "\r\n"
        if found and (alone or any(it.name for it in found)):
            yield found


def unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16)) if escape[1] else _ESCAPED.get(escape[2], escape[2])


def _read(text: str, position: int) -> tuple[list[Field], int]:
    """Up to the closing bracket, or to whatever doesn't belong."""
    found: list[Field] = []
    stack: list[_Open] = []
    while (token := _TOKEN.match(text, position)) and len(stack) < _DEEPEST:
        position = token.end()
        if token["close"]:
            closed = stack.pop()
            if not stack:
                break
            if not closed.count:
                found.append(Field(closed.keys, None, closed.start, position))
            continue
        keys: Keys = ()
        if stack:
            inside = stack[-1]
            if inside.is_object and inside.key is None:
                if not token["key"]:
                    break
                inside.key = _text(token[_group(token)])
                continue
            keys = (*inside.keys, inside.count if inside.key is None else inside.key)
            inside.count, inside.key = inside.count + 1, None
        if token["open"]:
            stack.append(_Open(keys, token.start("open"), token["open"] == "{"))
        else:
            found.append(Field(keys, _value(token), *token.span(_group(token))))
    return found, position


def _group(token: re.Match[str]) -> str:
    return next(name for name in ("double", "bare", "single", "wrapped", "number") if token[name] is not None)


def _value(token: re.Match[str]) -> Value:
    group = _group(token)
    return _text(token[group]) if group in ("double", "single") else bare_value(token[group])


def _text(written: str) -> str:
    return well_formed(ESCAPE.sub(unescaped, written))
