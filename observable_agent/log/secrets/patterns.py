"""The patterns that find secrets. Where one has a group named `secret` or `json`, only that group is masked."""

from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import cache

import regex

from observable_agent.log.text import well_formed

MASK = "[masked]"
SHORTEST_ENCODED = 8
"""In bytes. The base64 of a shorter value would turn up in pictures by chance."""

_STARTS = r"(?<![A-Za-z0-9](?<!\\[nrt]|%[0-9A-Fa-f]{2}))"
"""Not in the middle of a word, though it may follow an escape."""
_QUOTE = r"""\\{0,7}["']"""
_EXAMPLE = r"(?i:\$\{?[A-Z_]+\}?|\{+\w*\}+|%s|\*+|x+|\.\.\.|pass(?:word)?)"

URL_PASSWORDS = (
    # A port and a comma, as in a row of a table, aren't the start of a password.
    rf"""://[^\s/:"<>\[]{{0,256}}+:(?!\d{{1,5}}[,;?|)']|{_EXAMPLE}@)(?P<secret>[^\s/"<>]{{1,2048}})@""",
    # Database drivers take a slash in a password, as base64 has them. In a web address it begins the path.
    r"""(?<!https?|wss?|file)://[\w.%-]{0,256}+:(?!\d*/)(?P<secret>[\w+=]++/[\w+=/]{0,256}+)@""",
    r""":\\/\\/[^\s/:"<>\[]{0,256}+:(?P<secret>[^\s/"<>]{1,2048})@""",
    r"%3[Aa]%2[Ff]%2[Ff](?:(?!%3[Aa]|%2[Ff])[\w.~%+-]){0,256}+%3[Aa](?P<secret>(?:(?!%2[Ff])[\w.~%+-]){1,2048})%40",
    rf"""[?&](?:password|passwd|pwd)=(?!{_EXAMPLE}(?![^\s&"']))(?P<secret>[^\s&#"'<>\\]++)""",
)

_PRIVATE_KEY = (
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:[^-]++|-(?!----))*+-----END [A-Z0-9 ]{1,50}-----|(?:(?:\s|\\+[rn])++[A-Za-z0-9+/=]{16,}+)++)"
)
"""In place of the library's, which misses a key that was cut short, and searches to the end from every heading."""
_MORE_SHAPES = (r"hf_[A-Za-z0-9]{34,}", r"gsk_[A-Za-z0-9]{48,}", r"sk-or-v1-[0-9a-f]{64}", r"xai-[A-Za-z0-9]{64,}")
_AUTHORIZATION = (
    r"""(?:[Bb]earer(?: |%20)(?=[\w.~+/-]{0,64}\d)"""
    r"""|[Aa]uthorization[\\"']{0,3}: ?[\\"']{0,3}(?:Bearer|Basic|[Tt]oken) )"""
    r"(?P<secret>[\w.~+/-]{12,}+=*+)"
)


@cache
def shapes() -> tuple[str, ...]:
    """Tokens that are known by their look. LangSmith's list comes with LangGraph, and follows the model providers."""
    from langsmith.anonymizer import DEFAULT_SECRET_RULES, SECRET_PLACEHOLDER

    # Its other rules go by a nearby word, and would mask `next_page_token: …` or `password = input()`.
    theirs = [rule["pattern"].pattern for rule in DEFAULT_SECRET_RULES if rule["replace"] == SECRET_PLACEHOLDER]
    tokens = "|".join(shape.removeprefix(r"\b") for shape in (*theirs, *_MORE_SHAPES) if "PRIVATE KEY" not in shape)
    # A long run of base64 that is no JWT is tried once, not again from each of its dashes.
    return rf"{_STARTS}(?:{tokens}|eyJ[\w-]{{256,}}+(*SKIP)(*FAIL))", _PRIVATE_KEY, _AUTHORIZATION


def for_value(value: str) -> str:
    """The value as it is, URL-encoded, or escaped for JSON or by repr, once or twice."""
    spelled = list(map(_spellings, well_formed(value)))
    pattern = "".join(spelled)
    if value.isdecimal():  # not as a part of a longer number
        return rf"{_STARTS}(?<!\d\.){pattern}(?!\.?\d)"
    if regex.fullmatch(r"[\w./+=-]{24,}", value):  # the limit on a result's length may have cut it short
        head = max(len(value) // 3, 16)
        return rf"{''.join(spelled[:head])}(?:{''.join(spelled[head:])}|[\w/+=-]*+)"
    return pattern if len(value) >= 8 else rf"{_STARTS}{pattern}(?![A-Za-z0-9])"


def in_base64(value: str) -> Iterator[str]:
    """The characters that the value alone decides, for each of the three places in a group at which it can begin."""
    if len(data := well_formed(value).encode()) >= SHORTEST_ENCODED:
        for before, first in enumerate((0, 2, 3)):
            yield b64encode(bytes(before) + data)[first : (before + len(data)) * 4 // 3].decode()


def for_variable(name: str, value: str) -> str:
    """A value that is an ordinary word gives itself away only beside its name."""
    return rf"""{regex.escape(name)}[\\"']{{0,3}} ?[=:] ?[\\"']{{0,3}}(?P<secret>{regex.escape(value)})(?!\w)"""


def for_keys(keys: Iterable[str]) -> str:
    """The values of these keys in JSON, in JSON within a JSON string, or in a printed dict. A cut may end them."""
    string = rf"(?P<quote>{_QUOTE})(?P<secret>(?:(?!(?P=quote))(?:\\.|[^\\]))*+)"
    nested = r"""(?P<nested>[\[{](?:[^\[\]{}"\\]++|\\.|"(?:[^"\\]++|\\.)*+"?|(?&nested))*+[\]}]?)"""
    names = "|".join(map(regex.escape, keys))
    return rf"""(?s)["'](?i:{names}){_QUOTE}\s*+:\s*+(?:{string}|(?P<json>-?\d[\d.eE+-]*+|{nested}))"""


def _spellings(character: str) -> str:
    if character.isascii() and character.isalnum():
        return character
    percent = "".join(f"%(?:25)?{byte:02x}" for byte in character.encode())
    units = character.encode("utf-16-be").hex(" ", 2).split()
    escaped = "".join(rf"\\{{1,2}}u{unit}" for unit in units)
    other = {"\n": r"|\\{1,2}n", "\r": r"|\\{1,2}r", "\t": r"|\\{1,2}t", " ": r"|\+"}.get(character, "")
    slashes = r"\\{0,3}" if character in "\"'/\\" else ""
    return rf"(?:(?i:{percent}|{escaped})|{slashes}{regex.escape(character)}{other})"
