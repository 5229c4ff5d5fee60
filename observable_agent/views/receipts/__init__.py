"""Receipts: where each figure in the answer came from. A pure function of the log, with no second model."""

import decimal

from observable_agent.state import State
from observable_agent.views.receipts.receipt import Receipt, Source

__all__ = ["Receipt", "Source", "receipts"]


def receipts(state: State) -> list[Receipt]:
    """One for each figure of the answer, in order. They never overlap."""
    if not state.answer:
        return []
    # Imported here because compiling its patterns would slow every command that shows no answer.
    from observable_agent.views.receipts.checker import Checker

    # With no traps, a written 1/0 or 9^9^9 comes to infinity and is passed over.
    with decimal.localcontext(decimal.Context(prec=60, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN, traps=[])):
        found = sorted(Checker(state, state.answer).receipts(), key=lambda receipt: receipt.start)
    kept: list[Receipt] = []
    for receipt in found:
        if not kept or kept[-1].end <= receipt.start:
            kept.append(receipt)
    return kept
