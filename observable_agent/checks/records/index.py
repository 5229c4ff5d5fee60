"""The fields of several results together: which record a text names, and which field it gives a value to."""

import re
from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass
from decimal import Decimal
from operator import ne
from typing import NamedTuple

from observable_agent.checks.lazy import lazy
from observable_agent.checks.records.field import MOST_WORDS, Field, Keys, bare_value, name_words
from observable_agent.checks.records.setting import Setting
from observable_agent.checks.records.vocabulary import cues, stems

_MOST_TRIED = 24
"""Columns for one word, and records for one name, which keeps the cost linear."""
_IDENTIFIES = re.compile(r"(?:^| )(?:id|name|title|sku|code|ref|reference)$|^(?:number|no|year|date|month|day)$")
_DESCRIBES = re.compile(r"status|state|type|kind|currency|error|message")

Column = tuple[str | None, ...]
"""Keys with None for each index: the same field of every record."""
Phrase = tuple[str, ...]


class Cell(NamedTuple):
    source: int
    """Which result."""
    field: Field

    @property
    def column(self) -> Column:
        return tuple(key if isinstance(key, str) else None for key in self.field.keys)

    @property
    def is_label(self) -> bool:
        """It tells its record from the others, and is no amount."""
        return bool(_IDENTIFIES.search(" ".join(name_words(self.field.name))))

    @property
    def is_amount(self) -> bool:
        value = self.field.value
        return not self.is_label and isinstance(bare_value(value) if isinstance(value, str) else value, Decimal)

    @property
    def phrase(self) -> Phrase:
        """A short value, as the words that a sentence would use."""
        value = self.field.value
        words = stems(str(value)) if isinstance(value, str | Decimal) and len(str(value)) < 80 else []
        return tuple(words) if len(words) <= MOST_WORDS else ()


Named = dict[Column, list[Cell]]
"""The cells by which a text names records, such as their ids."""


class Placed(NamedTuple):
    holder: Cell
    rival: Cell | None = None
    """The field that the text speaks of, if that holds something else."""


@dataclass(eq=False)
class Records:
    results: Sequence[Sequence[Field]]
    titles: Sequence[str] = ()
    """What each result is of, such as its tool's name."""

    @lazy
    def cells(self) -> dict[tuple[int, Keys], Cell]:
        return {(source, it.keys): Cell(source, it) for source, found in enumerate(self.results) for it in found}

    @lazy
    def columns(self) -> dict[Column, list[Cell]]:
        found: dict[Column, list[Cell]] = defaultdict(list)
        for cell in self.cells.values():
            found[cell.column].append(cell)
        return found

    def title(self, source: int) -> frozenset[str]:
        return cues(self.titles[source]) if self.titles else frozenset()

    def cues(self, cell: Cell) -> frozenset[str]:
        return self.title(cell.source).union(*(cues(key) for key in cell.field.keys if isinstance(key, str)))

    def beside(self, cell: Cell, name: str) -> Cell | None:
        """The field of that name in the cell's record, or in the closest one around it."""
        keys = cell.field.keys
        return next(
            filter(None, (self.cells.get((cell.source, (*keys[:n], name))) for n in range(len(keys))[::-1])), None
        )

    @lazy
    def _names(self) -> dict[Phrase, list[Cell]]:
        """A record goes by its id and its name, and by its first text with digits and its first without."""
        found: dict[Phrase, list[Cell]] = defaultdict(list)
        opened: set[tuple[Column, bool]] = set()
        for column, cells in self.columns.items():
            name, value = " ".join(name_words(column[-1] or "")), cells[0].field.value
            kind = column[:-1], any(map(str.isdigit, str(value)[:80]))
            is_first = isinstance(value, str) and kind not in opened and not cells[0].is_amount
            if name and not _DESCRIBES.search(name) and (is_first or cells[0].is_label):
                opened.add(kind)
                for cell in cells:
                    # An id of 2 or a name of "A" would be met everywhere.
                    if len("".join(phrase := cell.phrase)) > 2 or len(phrase) > 1:
                        found[phrase].append(cell)
        return found

    @lazy
    def _openers(self) -> set[str]:
        return {word for phrase in self._names for word in phrase[:1]}

    def named(self, *texts: str) -> Named:
        """By the first of the texts that names any."""
        found: Named = defaultdict(list)
        for text in texts if self._names else ():
            for phrase in phrases(text, self._openers):
                for cell in self._names.get(phrase, ())[:_MOST_TRIED]:
                    found[cell.column].append(cell)
            if found:
                break
        return found

    def instead(self, cell: Cell, named: Named, words: set[str]) -> Cell | None:
        """If the cell is of another record than those named, the same field of one of those."""
        keys = cell.field.keys
        for column, names in named.items():
            depth = len(column) - 1
            own = self.cells.get((cell.source, (*keys[:depth], column[-1] or "")))
            if not own or own.column != column or own is cell or any(own.phrase == name.phrase for name in names):
                continue
            if {word for word in own.phrase if not word.isdigit()}.difference(*(it.phrase for it in names)) & words:
                continue  # "the kettle" for "Blue kettle"
            for name in names:
                if rival := self.cells.get((name.source, (*name.field.keys[:depth], *keys[depth:]))):
                    return rival
        return None

    def place(self, holders: Sequence[Cell], setting: Setting, alike: Callable[[Cell], bool]) -> Placed:
        """Of the cells that hold a value, the one that is meant. `alike` tells the cells that could have held it."""
        named = self.named(*setting.subjects())
        wrong = []
        for holder in sorted(holders, key=lambda cell: -len(self.cues(cell) & setting.words)):
            rival = self.instead(holder, named, setting.words) or self._other_field(holder, setting, alike)
            if not rival:
                return Placed(holder)
            wrong.append(Placed(holder, rival))
        return next((it for it in wrong if it.rival not in holders), Placed(wrong[0].holder))

    def meant(self, setting: Setting, alike: Callable[[Cell], bool]) -> Cell | None:
        """The field that a value is given to, whatever that holds."""
        named = self.named(*setting.subjects())
        found = [self.instead(cells[0], named, setting.words) or cells[0] for cells in self._labelled(setting)]
        found = [cell for cell in found if alike(cell) and cues(cell.field.name) & setting.label]
        return max(found, key=lambda cell: len(self.cues(cell) & setting.words), default=None)

    def _other_field(self, holder: Cell, setting: Setting, alike: Callable[[Cell], bool]) -> Cell | None:
        ours = self.cues(holder)
        for cells in self._labelled(setting):
            # The holder's own record has it, or else there is only one to mean.
            indexes = iter(key for key in holder.field.keys if isinstance(key, int))
            keys = tuple(next(indexes, -1) if key is None else key for key in cells[0].column)
            rival = self.cells.get((holder.source, keys)) or (cells[0] if len(cells) == 1 else None)
            if not rival or not alike(rival):
                continue
            theirs = self.cues(rival)
            akin = len(keys) == len(holder.field.keys) and sum(map(ne, keys, holder.field.keys)) == 1
            excuses = ours - theirs if akin else (ours - theirs) | cues(holder.field.name)
            is_named = (theirs - ours) & setting.label and cues(rival.field.name) - ours <= setting.words
            if is_named and not excuses & setting.words:
                return rival
        return None

    def _labelled(self, setting: Setting) -> Iterator[list[Cell]]:
        return (cells for word in sorted(setting.label) for cells in self._by_cue.get(word, ())[:_MOST_TRIED])

    @lazy
    def _by_cue(self) -> dict[str, list[list[Cell]]]:
        found: dict[str, list[list[Cell]]] = defaultdict(list)
        for cells in self.columns.values():
            for word in self.cues(cells[0]):
                found[word].append(cells)
        return found


def phrases(text: str, openers: Container[str]) -> Iterator[Phrase]:
    """The runs of its words that begin with one of the openers."""
    words = stems(text)
    starts = (at for at, word in enumerate(words) if word in openers)
    return (tuple(words[at : at + n]) for at in starts for n in range(1, min(MOST_WORDS, len(words) - at) + 1))
