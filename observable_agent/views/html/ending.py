"""What follows the steps: the answer, its claims and receipts, and where the time went."""

from collections import Counter
from operator import attrgetter

from markupsafe import Markup

from observable_agent.checks.findings import findings
from observable_agent.checks.marks import unsupported
from observable_agent.checks.receipts import Source
from observable_agent.log.state import State
from observable_agent.views import summary
from observable_agent.views.html.markdown import markdown
from observable_agent.views.repeats import once_each

MAX_RECEIPTS = 200
"""Shown for one answer, those not found first, and as many claims. The summary holds them all."""
CONTEXT_CHARS = 60


class Ending:
    def __init__(self, state: State) -> None:
        self._state, self.finished = state, state.finished
        found = findings(state)
        every, sentences = found.receipts, found.claims
        self.tally = Counter(receipt.status for receipt in every)
        self.receipts = sorted(every, key=lambda receipt: receipt.status != "not_found")[:MAX_RECEIPTS]
        self.statuses = Counter(claim.status for claim in sentences)
        worst_first = ("unsupported", "doubtful", "supported")
        self.claims = [claim for status in worst_first for claim in sentences if claim.status == status][:MAX_RECEIPTS]
        self.listed = once_each(self.receipts) | once_each(self.claims)
        """The others are hidden in their lists, and still open from their place in the answer."""
        self.warning = summary.UNSUPPORTED if unsupported(state) else None
        self.totals = summary.totals(state)
        self.times = [(step.number, *summary.seconds(step)) for step in state.steps if step.reply]

    def answer(self, prefix: str) -> Markup:
        start = attrgetter("start")
        return markdown(
            self._state.answer or "", sorted(self.receipts, key=start), sorted(self.claims, key=start), prefix
        )

    def excerpt(self, source: Source) -> tuple[str, str, str]:
        """The source's words, with a little of what stands before and after them."""
        result = self._state.steps[source.step - 1].calls[source.call].result
        assert result
        low, high = result.material or (0, len(result.text))
        if not low <= source.start <= source.end <= high or high - low == source.end - source.start:
            low, high = 0, len(result.text)
        start, end = max(low, source.start - CONTEXT_CHARS), min(high, source.end + CONTEXT_CHARS)
        before, after = result.text[start : source.start], result.text[source.end : end]
        if start > low:
            before = f"…{before.split(' ', 1)[-1]}"
        if end < high:
            after = f"{after.rsplit(' ', 1)[0]}…"
        return before, result.text[source.start : source.end], after
