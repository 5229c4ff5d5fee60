"""What an answer may rest on: the task, and what tools brought from outside."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import localcontext

from observable_agent.checks.lazy import lazy
from observable_agent.checks.receipts.calls import Calculation, calculation, leaves
from observable_agent.checks.receipts.dates import Day, Time, dates, stamped
from observable_agent.checks.receipts.echo import Repeated, echoes
from observable_agent.checks.receipts.passage import Passage, Sighting, blank, material, readable
from observable_agent.checks.receipts.receipt import ARITHMETIC
from observable_agent.checks.receipts.urls import address, urls
from observable_agent.checks.receipts.words import WordIndex
from observable_agent.checks.records import fields
from observable_agent.checks.records.index import Cell, Records
from observable_agent.log.events import INFORMATIVE
from observable_agent.log.state import CallState, State

__all__ = ["Evidence", "Passage", "Sighting", "blank"]


class Evidence:
    """Each index is built when a figure first needs it."""

    def __init__(self, state: State) -> None:
        self.instructions = _written(state.instructions, "the instructions")
        answered, task = Repeated(), state.started.task
        for reply in state.started.earlier_replies:
            answered.add(reply)
        self.asked = [Passage(task, blank(task, answered.within(task)), "the task")]
        self.asked += (_written(text, "the conversation before the task") for text in state.started.earlier)
        self.observed: list[Passage] = []
        self.calculations: dict[int, list[Passage]] = {}
        """By step. Those of our calculator aren't among the observed, since they only repeat the model's sum."""
        for step in state.steps:
            for lines in filter(None, (sent.instructions for sent in step.sent)):  # as when a program retrieves pages
                self.asked.append(_written(lines, f"the instructions of step {step.number}"))
            for said in filter(None, (message.say for message in step.said)):
                where = f"the message before step {step.number}"
                self.asked.append(Passage(said, blank(said, answered.within(said)), where))
            if step.reply and not step.calls:
                answered.add(step.reply.text)
            for index, call in enumerate(step.calls):
                if call.call.edited:
                    typed = " ; ".join(map(str, call.call.arguments.values()))
                    self.asked.append(Passage(typed, typed, f"the arguments of step {step.number}", edited=True))
                if call.decided and call.decided.reason:
                    self.asked.append(_written(call.decided.reason, f"the refusal in step {step.number}"))
                if passage := _observation(step.number, index, call):
                    if passage.calculation:
                        self.calculations.setdefault(step.number, []).append(passage)
                    if not (call.spec and call.spec.is_calculator):
                        self.observed.append(passage)
        self.passages = [*self.observed, *self.asked, self.instructions]
        self.records = Records([it.fields for it in self.observed], [it.tool for it in self.observed])
        self._sources = {passage: index for index, passage in enumerate(self.observed)}

    def sighting(self, cell: Cell) -> Sighting:
        return Sighting(self.observed[cell.source], cell.field.start, cell.field.end)

    def cell(self, sighting: Sighting) -> Cell | None:
        """The field that it stands in, unless that is prose."""
        field, source = sighting.field, self._sources.get(sighting.passage)
        return Cell(source, field) if field and source is not None and not field.is_prose else None

    @lazy
    def words(self) -> WordIndex:
        return WordIndex([passage.text for passage in self.passages])

    @lazy
    def dates(self) -> dict[Day | Time, list[Sighting]]:
        """A whole date also stands for its day without the year and for its month, and a time for its minute."""
        found: dict[Day | Time, list[Sighting]] = {}
        for reading, sighting in self.dates_as_written:
            yearless = reading._replace(year=0) if isinstance(reading, Day) else reading
            for key in dict.fromkeys((reading, type(reading)(reading[0], reading[1], 0), yearless)):
                found.setdefault(key, []).append(sighting)
        return found

    @lazy
    def dates_as_written(self) -> list[tuple[Day | Time, Sighting]]:
        found = []
        for passage in self.passages:
            for date in dates(passage.text):
                sighting = Sighting(passage, date.start, date.end)
                # A record's clock has 24 hours, so its 9:30 is in the morning.
                found += [(it, sighting) for it in (date.by_the_clock if self.cell(sighting) else date.readings)]
            for field in passage.fields:
                found += [(it, Sighting(passage, field.start, field.end)) for it in stamped(field.value)]
        return found

    @lazy
    def urls(self) -> dict[str, Sighting]:
        found: dict[str, Sighting] = {}
        for url, sighting in self._urls():
            found.setdefault(address(url), sighting)
        return found

    def _urls(self) -> Iterator[tuple[str, Sighting]]:
        for passage in self.observed:
            if url := passage.url:
                at = passage.original.find(url)
                yield url, Sighting(passage, at, at + len(url)) if at >= 0 else Sighting(passage, 0, 0)
        for passage in self.passages:
            for start, end in urls(passage.text.replace("\1", " ")):
                yield passage.text[start:end], Sighting(passage, start, end)


def _written(text: str, where: str) -> Passage:
    return Passage(text, text, where)


def _observation(step: int, index: int, one: CallState) -> Passage | None:
    call, result = one.call, one.result
    if result is None or result.outcome not in INFORMATIVE:
        return None
    text, edited = result.text, one.edited
    passage = Passage(text, text, f"step {step}", (step, index), edited, result.url, call.tool)
    if one.spec and one.spec.is_calculator:
        inputs = " ; ".join(value for _, value in leaves(call.arguments))
        return replace(passage, text=blank(text, [(0, text.rfind("=") + 1)]), calculation=Calculation(inputs, True))
    text = material(result)
    found = fields(text)
    text = readable(text, found)
    if result.origin == "edited":
        return replace(passage, text=text, fields=found)
    with localcontext(ARITHMETIC):
        worked = None if result.url else calculation(call.arguments, text, one.spec.parameters if one.spec else {})
    text = blank(text, echoes(call, text, from_a_page=bool(result.url), found=None if worked else found))
    found = [field for field in found if text[field.start : field.end].strip("\1") or field.start == field.end]
    return replace(passage, text=text, fields=found, calculation=worked)
