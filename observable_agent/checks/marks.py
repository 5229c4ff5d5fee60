"""Marks on steps: a change of course after a weak result, or the same call made again. In doubt, there is no mark."""

import json
import re
from collections import ChainMap
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from observable_agent.checks.lazy import lazy
from observable_agent.log.state import CallState, State, Step
from observable_agent.log.text import clipped

_LONGEST_SHOWN = 120
_MOST_READ = 2000
"""Characters of a result, thought or task. What a text is about shows at its start."""
_MOST_COMPARED = 16
"""Results of one step that a call of the next is compared with."""
_WEAK = {"empty": "found nothing", "ambiguous": "was ambiguous", "error": "failed", "refused": "was refused"}
_FILLER = frozenset({"the", "and", "for", "with", "from", "who", "what", "was", "http", "https", "www", "com", "org"})
_LOOKS_UP = "search|look|find|query|wiki|web|fetch|browse"
_CHANGES = r"\b(?:instead|rather|try|retry|rephras\w+|another way|different|(?:more|less) specific|broader)\b"
_MOVES_ON = (
    r"\b(?:mov(?:e|ing) on|meanwhile|the (?:other|second)|the next(?! (?:step|thing|try|attempt|search|query))"
    r"|next,? (?:is |up,? )?the)\b"
)
"""A bare "next" says nothing: it comes before a second try as often as before a second subject."""
_REJECTS = (
    r"(?:(?:not|n't) (?:the|what) (?:\w+ ){0,3}(?:I|we)(?: am|'m| was| are)? (?:looking for|want|need|meant)"
    r"|(?:not|n't) (?:the (?:right|correct)|about the) |wrong (?:page|article|one|person|result|topic|subject)"
    r"|(?:is|was|seems) (?:unrelated|irrelevant|off.topic|about (?:something|someone) else|about a different)"
    r"|(?:is|was|'s) about [^.]{1,60}, not )"
)


@dataclass(frozen=True)
class Mark:
    kind: Literal["revision", "repeat"]
    step: int
    call: int
    cause: tuple[int, int]
    """Step and call of the weak result, or of the first identical call."""
    note: str
    before: str
    """The earlier call's arguments, in short."""
    after: str


def marks(state: State) -> list[Mark]:
    marker = Marker(state)
    return [mark for step in state.steps for mark in marker.of(step)]


class Marker:
    """A step's marks depend only on its own reply and on what came before, so a live view can ask step by step."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._past = 0
        self._first: dict[tuple[str, str], _Try] = {}
        self._earlier: list[_Try] = []

    def of(self, step: Step) -> list[Mark]:
        """Ask in order: the same step again, or a later one."""
        for past in self._state.steps[self._past : step.number - 1]:
            self._past, self._earlier = past.number, _tries(past)
            for old in self._earlier:
                self._first.setdefault(old.identity, old)
        found, fresh, first = [], [], ChainMap[tuple[str, str], _Try]({}, self._first)
        for new in _tries(step):
            if (old := first.setdefault(new.identity, new)) is not new:
                found.append(_mark("repeat", old, new, f"the same call as in step {old.step.number}"))
            elif not new.call.edited and not step.said:  # a turn that a person made is not the model's
                fresh.append(new)
        found += _revisions(self._earlier, fresh, self._state.started.task)
        return sorted(found, key=lambda mark: mark.call)


def unsupported(state: State) -> bool:
    """An answer was given although every call failed or found nothing. A refusal is no failure."""
    results = [call.result for call in state.calls() if not (call.result and call.result.outcome == "refused")]
    return bool(state.answer and results) and not any(result and result.outcome == "ok" for result in results)


class _Try:
    """One call, and what is worked out about it when first needed."""

    def __init__(self, step: Step, index: int, state: CallState) -> None:
        self.step, self.index, self.call, self.result = step, index, state.call, state.result
        self.looks_up = bool(re.search(_LOOKS_UP, self.call.tool, re.IGNORECASE))
        self._calculates = bool(state.spec and state.spec.is_calculator)

    @property
    def identity(self) -> tuple[str, str]:
        text = self.call.broken or json.dumps(self.call.arguments, sort_keys=True, ensure_ascii=False)
        if self._calculates:
            text = text.replace(" ", "")
        elif "search" in self.call.tool:
            text = re.sub(r' ?" ?', '"', " ".join(text.casefold().split()))
        return self.call.tool, text

    @lazy
    def asked(self) -> str:
        return (self.call.broken or " ".join(map(str, self.call.arguments.values())))[:_MOST_READ]

    @lazy
    def words(self) -> set[str]:
        return _words(self.asked)

    @lazy
    def observed(self) -> set[str]:
        return _words(self.result.text) if self.result else set()

    @lazy
    def thought(self) -> str:
        reply = self.step.reply
        return f"{reply.thought[:_MOST_READ]} {reply.text[:_MOST_READ]}".replace("’", "'") if reply else ""

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.thought, re.IGNORECASE))


def _tries(step: Step) -> list[_Try]:
    return [_Try(step, index, call) for index, call in enumerate(step.calls)]


def _revisions(earlier: list[_Try], fresh: list[_Try], task: str) -> Iterator[Mark]:
    """Each weak result is answered by one call at most: the one most like it."""
    outcomes = {old: old.result.outcome for old in earlier if old.result}
    all_weak = all(outcome in _WEAK for outcome in outcomes.values())
    fresh = fresh[:]
    for old in sorted(outcomes, key=lambda old: outcomes[old] not in _WEAK)[:_MOST_COMPARED]:
        if not fresh:
            return
        new = max(fresh, key=lambda new: len(old.words & new.words)) if len(fresh) > 1 else fresh[0]
        if outcomes[old] in _WEAK and _tries_another_way(old, new, task, alone=all_weak):
            why = _WEAK[outcomes[old]]
        elif outcomes[old] == "ok" and _was_off_the_subject(old, new, alone=len(earlier) == 1):
            why = "was off the subject"
        else:
            continue
        fresh.remove(new)
        yield _mark("revision", old, new, f"step {old.step.number} {why}")


def _tries_another_way(old: _Try, new: _Try, task: str, alone: bool) -> bool:
    """As opposed to going on to the next thing. Unless the failure stood alone, the call must resemble it."""
    dropped, added = old.words - new.words, new.words - old.words
    related = bool(old.words & new.words)
    if new.says(_CHANGES) and (alone or related):
        return True
    if added and added <= old.observed:
        return True  # it took a suggestion
    # "Oslo weather", then "Rome weather", when the task or the plan lists both.
    if dropped and added and _listed_together(dropped, added, f"{task[:_MOST_READ]}. {old.thought}"):
        return False
    if dropped and added and new.says(_MOVES_ON) and not _names(old) & _names(new):
        return False
    return related or (alone and (old.call.tool == new.call.tool or (old.looks_up and new.looks_up)))


def _names(attempt: _Try) -> set[str]:
    return _words(" ".join(word for word in attempt.asked.split() if word[0].isupper())) or attempt.words


def _listed_together(one: set[str], other: set[str], text: str) -> bool:
    for sentence in re.split(r"[.?!]\s", text):
        items = [_words(item) for item in re.split(r",|\b(?:and|or|than|then|versus|vs)\b", sentence)]
        firsts, seconds = ({at for at, item in enumerate(items) if words <= item} for words in (one, other))
        if firsts and seconds - firsts:
            return True
    return False


def _was_off_the_subject(old: _Try, new: _Try, alone: bool) -> bool:
    if not (old.looks_up and new.looks_up and old.result):
        return False
    related = bool(old.words & new.words)
    if (alone or related) and new.says(_REJECTS):
        return True
    if not related or "://" in old.asked or (old.call.tool == new.call.tool and _first(old) == _first(new)):
        return False  # another subject, or reading on in the same page
    # "Creed", then "Creed (band)", when the page said nothing of a band.
    if (sense := re.fullmatch(r"([^()]+)\(([^()]+)\)", new.asked)) and _words(sense[1]) == old.words:
        return not _words(sense[2]) <= old.observed
    names = _names(old)
    has_prose = len(old.observed) >= 5
    return has_prose and 2 * len(names & old.observed) < len(names) < 2 * len(names & new.words)


def _first(attempt: _Try) -> object:
    return next(iter(attempt.call.arguments.values()), None)


def _words(text: str) -> set[str]:
    """Cut to five letters, so that "glacier" is "glaciers"."""
    return {word[:5] for word in re.findall(r"[^\W_]{3,}|\d+", text[:_MOST_READ].casefold()) if word not in _FILLER}


def _mark(kind: Literal["revision", "repeat"], old: _Try, new: _Try, note: str) -> Mark:
    named = old.call.tool != new.call.tool
    before, after = _shown(old, named), _shown(new, named)
    return Mark(kind, new.step.number, new.index, (old.step.number, old.index), note, before, after)


def _shown(attempt: _Try, with_tool: bool) -> str:
    call = attempt.call
    values = [str(value) if at == 0 else f"{name}={value}" for at, (name, value) in enumerate(call.arguments.items())]
    text = " ".join(f"{f'{call.tool}: ' * with_tool}{call.broken or ', '.join(values)}"[:_MOST_READ].split())
    return clipped(text, _LONGEST_SHOWN)
