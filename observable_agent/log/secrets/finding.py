"""Where the secrets stand in a text."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import regex

from observable_agent.config import Settings, load_settings
from observable_agent.errors import UsageError
from observable_agent.log.secrets import patterns, variables
from observable_agent.log.secrets.patterns import MASK
from observable_agent.log.text import several

_DESCRIPTIVE = ("accept", "anthropic-beta", "anthropic-version", "http-referer", "referer", "user-agent", "x-title")
"""These headers hold a product's name or site, which tasks and answers must still be able to mention."""


class Found(NamedTuple):
    start: int
    end: int
    since: int
    until: int
    """From `since` to `until` is all that it was known by, such as the key before a value."""
    mask: str = MASK
    keyed: bool = False


@dataclass(frozen=True, repr=False)
class Secrets:
    rules: tuple[str, ...] = patterns.URL_PASSWORDS
    keys: frozenset[str] = frozenset()
    """JSON keys whose values are secret, in lower case."""
    outward_rules: tuple[str, ...] = ()
    outward_keys: tuple[str, ...] = ()
    encoded: frozenset[str] = frozenset()
    """The known values in base64, as Basic authentication sends them. As rules, they would be slow to compile."""

    @staticmethod
    def of(settings: Settings | None = None) -> "Secrets":
        """What is kept out of the log, and so from the model."""
        environment = tuple(os.environ.items())
        settings = settings or _settings(environment)
        given = (value.get_secret_value() for value in (settings.api_key, settings.owner_token) if value)
        sent = (value.get_secret_value() for name, value in settings.headers.items() if name not in _DESCRIPTIVE)
        addresses = (settings.database_url, settings.base_url or "")
        return _of(
            environment,
            (*given, *sent, *(password for address in addresses for password in variables.passwords_in(address))),
            Secrets((*settings.mask,), frozenset(settings.mask_keys), settings.export_mask, settings.export_mask_keys),
        )

    def knowing(self, *values: str, chosen: bool = False) -> "Secrets":
        """With keys that came another way than by the environment, as in a header."""
        bare = (re.sub(r"(?i)^(?:bearer|basic|token) +", "", value.strip()) for value in values)
        known = [value for value in bare if variables.is_distinctive(value, chosen=chosen)]
        encoded = self.encoded.union(*map(patterns.in_base64, known))
        return replace(self._adding(map(patterns.for_value, known)), encoded=encoded)

    def with_variables(self, environment: Mapping[str, str]) -> "Secrets":
        """With the secrets among more variables, such as those of a .env file."""
        named = list(variables.secret_variables(environment.items()))
        return (
            self.knowing(
                *(value for _, value in named),
                *(part for _, value in named if "," in value and " " not in value for part in value.split(",")),
            )
            .knowing(
                *(value for name, value in named if variables.is_chosen(name)),
                *(password for value in environment.values() for password in variables.passwords_in(value)),
                chosen=True,
            )
            ._adding(patterns.for_variable(name, value) for name, value in named if not variables.is_distinctive(value))
        )

    def with_headers(self, headers: Mapping[str, str]) -> "Secrets":
        return self.knowing(*(value for name, value in headers.items() if name.lower() not in _DESCRIPTIVE))

    def outward(self, mask: Iterable[str] = (), keys: Iterable[str] = ()) -> "Secrets":
        """What is kept out of exports, share links and traces."""
        rules = [*patterns.shapes(), *self.outward_rules, *map(_checked, several(mask))]
        return self._adding(rules, [*self.outward_keys, *several(keys)])

    def mask(self, text: str) -> str:
        return covered(text, merged(text, self.find(text)))

    def find(self, text: str, start: int = 0) -> Iterator[Found]:
        for rule in self._compiled:
            for match in rule.finditer(text, start):
                groups = match.groupdict()
                group = next((name for name in ("secret", "json") if groups.get(name) is not None), 0)
                if match[group]:
                    mask = f'"{MASK}"' if group == "json" else MASK
                    yield Found(*match.span(group), *match.span(), mask, keyed="nested" in groups)
        for form in self.encoded if len(text) - start > patterns.SHORTEST_ENCODED else ():
            end = start
            while (at := text.find(form, end)) >= 0:
                yield Found(at, end := at + len(form), at, end)

    def undecided(self, text: str, start: int = 0) -> int:
        """From here on, what is found may depend on text that is still to come."""
        first = len(text)
        for rule in self._unending:
            if match := rule.search(text, start, partial=True):
                first = min(first, match.start())
        word = text[start:].rpartition(" ")[2]
        for form in self.encoded:
            at = word.find(form[0], -len(form)) if form[0] in word else -1
            while at >= 0 and not form.startswith(word[at:]):
                at = word.find(form[0], at + 1)
            if at >= 0:
                first = min(first, len(text) - len(word) + at)
        return first

    def _adding(self, rules: Iterable[str], keys: Iterable[str] = ()) -> "Secrets":
        more = {key.strip().lower() for key in keys if key.strip()}
        return replace(self, rules=tuple(dict.fromkeys([*self.rules, *rules])), keys=self.keys | more)

    @cached_property
    def _compiled(self) -> list[regex.Pattern[str]]:
        return [*map(_compile, self.rules), *([_compile(patterns.for_keys(sorted(self.keys)))] if self.keys else [])]

    @cached_property
    def _unending(self) -> list[regex.Pattern[str]]:
        """These never match, so a partial match is exactly an attempt that reached the end of the text."""
        return [_compile(rf"(?:{rule.pattern})(*SKIP)(?s:.)(*FAIL)") for rule in self._compiled]


def merged(text: str, found: Iterable[Found]) -> list[Found]:
    """In order, and with no overlaps. A mask that is there already stays one mask."""
    if not (places := list(found)):
        return places
    places += [Found(*match.span(), *match.span()) for match in re.finditer(re.escape(MASK), text)]
    result: list[Found] = []
    for one in sorted(places, key=lambda one: (one.start, -one.end, one.mask != MASK)):
        if result and one.start < result[-1].end:
            result[-1] = result[-1]._replace(end=max(result[-1].end, one.end))
        else:
            result.append(one)
    return result


def covered(text: str, places: Iterable[Found], start: int = 0, end: int | None = None) -> str:
    parts = []
    for one in places:
        parts += [text[start : one.start], one.mask]
        start = one.end
    return "".join([*parts, text[start:end]])


@lru_cache(maxsize=1)
def _settings(environment: tuple[tuple[str, str], ...]) -> Settings:
    return load_settings()


@lru_cache(maxsize=16)
def _of(environment: tuple[tuple[str, str], ...], given: tuple[str, ...], users: Secrets) -> Secrets:
    secrets = Secrets(outward_rules=tuple(map(_checked, users.outward_rules)), outward_keys=users.outward_keys)
    return secrets.with_variables(dict(environment)).knowing(*given)._adding(map(_checked, users.rules), users.keys)


@lru_cache(maxsize=1024)
def _compile(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern)


def _checked(pattern: str) -> str:
    try:
        _compile(pattern)
    except regex.error as error:
        raise UsageError(f"Can't mask {pattern!r}: it isn't a regular expression ({error}). Mend it.") from None
    return pattern
