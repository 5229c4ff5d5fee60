"""Receipts: where each figure in the answer came from. A pure function of the log, with no second model."""

from decimal import localcontext
from typing import TYPE_CHECKING

from observable_agent.checks.receipts.receipt import ARITHMETIC, Receipt, Source
from observable_agent.log.state import State

if TYPE_CHECKING:
    from observable_agent.checks.receipts.evidence import Evidence

__all__ = ["Receipt", "Source", "receipts"]


def receipts(state: State, evidence: "Evidence | None" = None) -> list[Receipt]:
    """One for each figure of the answer, in order. They never overlap."""
    if not state.answer:
        return []
    # Imported here because compiling its patterns would slow every command that shows no answer.
    from observable_agent.checks.receipts.checker import Checker

    with localcontext(ARITHMETIC):
        found = sorted(Checker(state, evidence).receipts(), key=lambda receipt: receipt.start)
    kept: list[Receipt] = []
    for receipt in found:
        if not kept or kept[-1].end <= receipt.start:
            kept.append(receipt)
    return kept
