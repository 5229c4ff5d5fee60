"""What records say to a sentence that has no figure: "it was delivered", "returns are free", "the refund succeeded"."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from observable_agent.checks.lazy import lazy
from observable_agent.checks.records.field import name_words
from observable_agent.checks.records.index import Cell, Named, Phrase, Records, phrases
from observable_agent.checks.records.setting import COMPARED
from observable_agent.checks.records.vocabulary import bag, cues, stem, stems

_MOST = 24
"""Fields tried for one word, which keeps the cost linear."""
_LONGEST = 1000
"""Characters of a sentence that are read."""
_PART = re.compile(
    r"[;(]|\b(?:but|however|while|whereas|although|though|because|so|which|except|as(?= it))\b"
    r"|\band (?=(?:it|they|you|we|I|is|are|was|has|have|does|do|also|there|the|your|no|can|will|\w+s (?:an?|the))\b)"
    r"|\band (?=[A-Z#][\w-]{1,30}(?: \([^()]{0,60}\))? (?:is|was|has)\b)"
    r"|, (?=(?:it|they|you|we|I|there|the|your|with|making|(?:\w+ ){1,2}(?:is|are))\b)"
)
_DENIAL = re.compile(
    r"(?i)\b(?:no|not(?! only)|never|nothing|without|neither|nor|non|cannot|lacks?|lacking|unable|rather than|out of)\b"
    r"|n['’]t\b"
)
_DENIED_AFTER = re.compile(
    r"""(?:(?!\b(?:is|are|was|were|has|have)\b).){0,60}?\b(?:is|are|was|were)
      (?:n['’]t|[ ](?:not|unavail|disabled|off\b))
    | [\w ]{0,12}[^\w ]+[ ]?(?:no|none|false)\W*\Z""",
    re.VERBOSE | re.IGNORECASE,
)
_NOT_YET = re.compile(
    r"(?i)\b(?:will|would|should|could|may|might|if|once|when|until|unless|whether|before|expected|estimated"
    r"|scheduled|due|feel|to be|to get|being"
    r"|can (?:be|get|have)|try|tried|want|please|unknown|unclear|information"
    r"|specif\w+|mention\w*|listed)\b|['’]ll\b"
)
_YES_OR_NO = {"yes": True, "no": False, "none": False, "true": True, "false": False}
_STATE = re.compile(r"\b(?:status|state|stage|outcome|result|conclusion|availability)$")
_OUTCOME = re.compile(r"(?:is |was )?(?:ok|success|successful|succeeded)")
_WENT_WELL = re.compile(
    r"(?i)\b(?:succe(?:eded|ssful|ssfully)|went through|go through|gone through|all set|(?:is|was|been) (?:now )?"
    r"(?:done|completed?|processed|confirmed|issued|approved))\b"
)
_WENT_WRONG = re.compile(r"(?i)\b(?:failed|unsuccessful|(?:was|been) (?:declined|rejected|denied))\b")
_RIVALS = (
    "pending/processing/queued/waiting/awaiting/preparing, shipped/in transit/on its way/out for delivery,"
    " delivered/arrived, cancelled/canceled, returned, refunded, lost",
    "pending/processing/queued/running/in progress/under review/in review/waitlisted/draft/scheduled/on hold,"
    " succeeded/success/successful/completed/complete/finished/done/passed/approved/accepted/confirmed/merged/ok,"
    " failed/failure/failing/error/declined/rejected/denied, cancelled/canceled",
    "paid/settled, unpaid/overdue/outstanding/past due/pending, refunded, failed/declined, void",
    "open/pending/in progress/unresolved, closed/resolved/fixed/merged/done",
    "active/enabled/valid, inactive/disabled/suspended/locked/paused, expired, cancelled/canceled",
    "in stock/available, out of stock/sold out/unavailable/backordered/discontinued",
    "on time, delayed/late, cancelled/canceled",
    "healthy/online/running/operational, unhealthy/offline/down/stopped/degraded",
)
"""States that exclude one another. Those joined by a slash mean the same."""
_STATES: dict[Phrase, dict[int, int]] = defaultdict(dict)
for _family, _states in enumerate(_RIVALS):
    for _rank, _words in enumerate(_states.split(", ")):
        for _word in _words.split("/"):
            _STATES[name_words(_word)][_family] = _rank
_PASSED_THROUGH = {"delivered": {"shipped"}, "returned": {"shipped", "delivered"}, "refunded": {"paid"}}
_WORDY = re.compile(r"[^\W\d]{3}|[^\W\d]\d")
"""A value that is only digits is a figure, which has its own receipt."""
_FREE = re.compile(
    r"(?i)(?:^\W*|\b(?:the|your|and|that) )(\w+) (?:is|was|are) (?:\w+ly )?free\b"
    r"|\bfree (\w+)|\bno (\w+) (?:fee|charge|cost)"
)
_ON_TERMS = re.compile(r"\b(?:over|above|for|orders)\b")
_AMOUNT = re.compile(r"[$€£]?(\d[\d.,]*)")
_A_CHARGE = re.compile(r"fee|charge|cost|price|cents|^shipping$")
_BUYER_PAYS = re.compile(
    r"\b(?:(?:paid|borne|payable) by|payer|who pays) (?:the )?(?:customer|buyer)$|\b(?:customer|buyer) (?:pays|paid)$"
)
_EVERY_ONE = re.compile(r"(?i)\b(?:both|(?P<all>all))(?: of)?(?: your| the)? [a-z]+s (?:have|are|were)\b")
_FAILED = re.compile(r"(?i)fail|error|declined|rejected|denied")


class Verdict(NamedTuple):
    agrees: bool | None
    """None if the field is null, or if other words of the records may bear the sentence out."""
    cell: Cell

    @property
    def note(self) -> str:
        value = self.cell.field.value
        shown = "empty" if value is None else str(value).lower() if isinstance(value, bool) else str(value)[:80]
        return f"{self.cell.field.path} is {shown}"


def verdict(sentence: str, records: Records) -> Verdict | None:
    """The field that says otherwise if there is one, or else one that the sentence rests on."""
    if not records.cells or sentence.rstrip().endswith("?"):
        return None
    reader, sentence = _reader(records), sentence[:_LONGEST].replace(", however,", "")
    found = [
        it for part in _PART.split(sentence) for it in reader.verdicts(_Scope(part, records.named(part, sentence)))
    ]
    return min(found, key=lambda it: [False, None, True].index(it.agrees), default=None)


@dataclass
class _Scope:
    """As much of a sentence as one "not" can reach."""

    text: str
    named: Named

    @lazy
    def words(self) -> set[str]:
        return bag(self.text)

    @lazy
    def places(self) -> dict[str, tuple[int, int]]:
        """Where each stem first stands, and each two neighbours joined."""
        found: dict[str, tuple[int, int]] = {}
        last = None
        for word in re.finditer(r"[^\W_]+", self.text):
            found.setdefault(stem(word[0].lower()), word.span())
            if last:
                found.setdefault(stem(f"{last[0]}{word[0]}".lower()), (last.start(), word.end()))
            last = word
        return found

    def holds(self, start: int, end: int) -> bool | None:
        """Whether what stands there is affirmed or denied. None if it is only wished, foreseen or wondered about."""
        before = self.text[max(0, start - 120) : start]
        if _NOT_YET.search(before) or _NOT_YET.search(self.text[end : end + 40].partition(", ")[0]):
            return None
        return not (_DENIAL.search(before) or _DENIED_AFTER.match(self.text, end))


class _Statements:
    def __init__(self, records: Records) -> None:
        self._records = records
        self._switches: dict[str, list[tuple[frozenset[str], list[Cell]]]] = defaultdict(list)
        self._values: dict[Phrase, list[Cell]] = defaultdict(list)
        self._by_word: dict[str, list[list[Cell]]] = defaultdict(list)
        self._states: list[Cell] = []
        self._outcomes: list[tuple[Cell, bool]] = []
        openers = [(column[:-1], *name_words(column[-1] or "")[:1]) for column in records.columns]
        shared = {opener for opener, count in Counter(openers).items() if count > 2}
        for (column, cells), opener in zip(records.columns.items(), openers, strict=True):
            words = name_words(cells[0].field.name)
            name = " ".join(words)
            for word in words:
                self._by_word[word].append(cells)
            if _OUTCOME.fullmatch(name):
                self._outcomes += [(it, _truth(it) is True) for it in cells]
            elif name in ("error", "errors") or _STATE.search(name):
                self._states += [it for it in cells if name_words(str(it.field.value)) in _STATES]
                failed = (
                    it for it in cells if it.field.value and (name[0] == "e" or _FAILED.search(str(it.field.value)))
                )
                self._outcomes += [(it, False) for it in failed if len(column) == 1]
            elif column[-1] and all(_truth(it) is not None or it.field.value is None for it in cells):
                # The "Restaurants" of RestaurantsTakeOut and its like is no part of what the field says.
                words = words[opener in shared :]
                for wanted in {cues(" ".join(words)), frozenset({stem("".join(words))})} - {frozenset()}:
                    self._switches[min(wanted)].append((wanted, cells))
            for cell in cells:
                if isinstance(cell.field.value, str) and _WORDY.search("".join(cell.phrase)) and _truth(cell) is None:
                    self._values[cell.phrase].append(cell)

    def verdicts(self, part: _Scope) -> Iterator[Verdict]:
        yield from self._switched(part)
        yield from self._stated(part)
        yield from self._ended(part)
        yield from self._valued(part)
        yield from self._charged(part)
        yield from self._paid(part)

    def _own(self, cells: list[Cell], part: _Scope) -> list[Cell]:
        """Those that aren't of some record other than the one named."""
        if len(cells) > _MOST:
            return list(filter(None, [self._records.instead(cells[0], part.named, part.words)]))
        own = [cell for cell in cells if not self._records.instead(cell, part.named, part.words)]
        # A record may also be named by its key, as in {"lint": {...}, "tests": {...}}.
        return [cell for cell in own if len(cell.column) > 1 and cues(cell.column[-2] or "") & part.words] or own

    def _switched(self, part: _Scope) -> Iterator[Verdict]:
        """Fields that are true or false, by the words of their names."""
        for word in filter(self._switches.__contains__, part.places if self._switches else ()):
            found = [
                (len(wanted), wanted, cells)
                for wanted, cells in self._switches.get(word, ())[:_MOST]
                if wanted <= part.places.keys()
            ]
            verdicts = []
            for _, wanted, cells in found:
                starts, ends = zip(*(part.places[it] for it in wanted), strict=True)
                if max(ends) - min(starts) < 40 and (said := part.holds(max(starts), max(ends))) is not None:
                    for cell in self._own(cells, part):
                        verdicts.append(Verdict(None if (truth := _truth(cell)) is None else truth == said, cell))
            for it in _best(verdicts):
                is_disputed = it.agrees is False and None not in it.cell.column and word in self._opinions
                yield it._replace(agrees=None) if is_disputed else it

    def _stated(self, part: _Scope) -> Iterator[Verdict]:
        """A status, against the state that the sentence gives."""
        words = list(re.finditer(r"[a-z]+", part.text.lower())) if self._states else []
        for at, length in ((at, length) for at in range(len(words)) for length in (3, 2, 1)):
            phrase = tuple(word[0] for word in words[at : at + length])
            if len(phrase) < length or phrase not in _STATES or phrase == ("ok",):
                continue
            if (said := part.holds(words[at].start(), words[at + length - 1].end())) is None:
                continue
            own = self._own(self._states, part)
            judged = {cell: _is_so(phrase, name_words(str(cell.field.value))) for cell in own}
            # Beside "shipped", "pending" says nothing about being paid.
            silent = {cell.column for cell, is_so in judged.items() if is_so is None}
            verdicts = [Verdict(judged[cell] == said, cell) for cell in own if cell.column not in silent]
            every = None if part.named else _EVERY_ONE.match(part.text.lstrip().rpartition(": ")[2])
            of_every_one = every and (every["all"] or len(verdicts) == 2)
            for it in _best([it for it in verdicts if of_every_one and not it.agrees] or verdicts):
                if it.agrees or of_every_one or not (said and self._is_told(phrase, part, it.cell)):
                    yield it

    def _is_told(self, phrase: Phrase, part: _Scope, status: Cell) -> bool:
        """Something else bears the state out: a date in shipped_at, or a refund tool that didn't fail."""
        if any(it.field.value for cells in self._by_word.get(phrase[-1], ())[:_MOST] for it in self._own(cells, part)):
            return True
        outcomes = {cell.source: went_well for cell, went_well in self._outcomes[-_MOST:]}
        if _WENT_WELL.search(part.text) and any(outcomes.values()):
            return True
        others = (source for source in range(len(self._records.results))[-_MOST:] if source != status.source)
        return any(outcomes.get(source, True) and stem(phrase[-1]) in self._records.title(source) for source in others)

    def _ended(self, part: _Scope) -> Iterator[Verdict]:
        """Whether a call worked, against "it succeeded" or "I refunded it"."""
        outcomes = [(cell, ok) for cell, ok in self._outcomes[-_MOST:] if self._own([cell], part)]
        about = [(cell, ok) for cell, ok in outcomes if self._records.title(cell.source) & part.words] or outcomes
        well, wrong = _WENT_WELL.search(part.text), _WENT_WRONG.search(part.text)
        if not (well or wrong):
            titles = {word for cell, _ in about for word in self._records.title(cell.source)}
            well = next(
                (it for it in re.finditer(r"\b(?:[a-z]+ed|sent|paid|made|set)\b", part.text) if stem(it[0]) in titles),
                None,
            )
        if (match := well or wrong) and (said := part.holds(*match.span())) is not None:
            yield from _best([Verdict(ok == (said == bool(well)), cell) for cell, ok in about])

    def _valued(self, part: _Scope) -> Iterator[Verdict]:
        """Short values, which must be those of the record that is named."""
        for phrase in dict.fromkeys(phrases(COMPARED.sub("", part.text), self._openers)):
            if cells := self._values.get(phrase):
                if own := self._own(cells, part):
                    yield Verdict(True, own[0])
                elif (place := part.places.get(phrase[0])) and part.holds(*place) and phrase not in self._state_words:
                    rival = self._records.instead(cells[0], part.named, part.words)
                    yield from [Verdict(False, rival)] if rival else []

    def _charged(self, part: _Scope) -> Iterator[Verdict]:
        """An amount, against "shipping is free"."""
        if (free := _FREE.search(part.text)) and part.holds(*free.span()) and not _ON_TERMS.search(part.text):
            thing = cues(free[free.lastindex or 0])
            charges = (cells for cells in self._charges if cues(cells[0].field.name) - cues("fee charge cost") == thing)
            own = (cell for cells in charges for cell in self._own(cells, part) if thing)
            amounts = ((cell, _AMOUNT.fullmatch(str(cell.field.value))) for cell in own)
            yield from _best([Verdict(not amount[1].strip("0.,"), cell) for cell, amount in amounts if amount])

    def _paid(self, part: _Scope) -> Iterator[Verdict]:
        """Who pays for a thing, against its being free."""
        if (free := re.search(r"(?i)\bfree\b", part.text)) and not _ON_TERMS.search(part.text):
            said = part.holds(*free.span())
            for thing, cell in self._payers if said is not None else ():
                if thing <= part.words and self._own([cell], part):
                    yield Verdict(not said, cell)

    @lazy
    def _payers(self) -> list[tuple[frozenset[str], Cell]]:
        found = []
        for cell in (cell for cells in self._values.values() for cell in cells):
            words = " ".join([*name_words(cell.field.name), *name_words(str(cell.field.value))])
            if (pays := _BUYER_PAYS.search(words)) and (thing := cues(words[: pays.start()])):
                found.append((thing, cell))
        return found[:_MOST]

    @lazy
    def _charges(self) -> list[list[Cell]]:
        return [cells for cells in self._records.columns.values() if _A_CHARGE.search(cells[0].field.name.lower())]

    @lazy
    def _openers(self) -> set[str]:
        return {word for phrase in self._values for word in phrase[:1]}

    @lazy
    def _state_words(self) -> set[Phrase]:
        return {cell.phrase for cell in self._states}

    @lazy
    def _opinions(self) -> set[str]:
        """The words of prose in lists, such as reviews, which may say what a field denies."""
        listed = (cells for column, cells in self._records.columns.items() if None in column)
        return {word for cells in listed for it in cells if it.field.is_prose for word in stems(str(it.field.value))}


@lru_cache(maxsize=4)
def _reader(records: Records) -> _Statements:
    return _Statements(records)


def _is_so(stated: Phrase, actual: Phrase) -> bool | None:
    """None if they aren't states of one kind."""
    same = [rank == _STATES[stated][family] for family, rank in _STATES[actual].items() if family in _STATES[stated]]
    return (any(same) or stated[0] in _PASSED_THROUGH.get(actual[0], ())) if same else None


def _truth(cell: Cell) -> bool | None:
    value = cell.field.value
    return value if isinstance(value, bool) else _YES_OR_NO.get(value.lower()) if isinstance(value, str) else None


def _best(verdicts: list[Verdict]) -> list[Verdict]:
    """Where several fields could be meant, one that agrees is enough."""
    return sorted(verdicts, key=lambda it: [True, None, False].index(it.agrees))[:1]
