"""Claims: what each sentence of the answer rests on. A pure function of the log, with no second model."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from observable_agent.checks.claims.claim import Claim, ClaimStatus
from observable_agent.checks.receipts import Receipt
from observable_agent.log.state import State

if TYPE_CHECKING:
    from observable_agent.checks.receipts.evidence import Evidence

__all__ = ["Claim", "ClaimStatus", "claims", "unfound"]


def claims(state: State, evidence: "Evidence | None" = None, figures: list[Receipt] | None = None) -> list[Claim]:
    """One for each sentence, list item and table row of the answer, in order. They never overlap."""
    # Imported here because compiling its patterns would slow every command that shows no answer.
    from observable_agent.checks.claims.reader import ClaimReader
    from observable_agent.checks.claims.weights import fitted

    answer = state.answer or ""
    return [
        Claim(answer[start:end], start, end, *reading.weighed(fitted()), reading.source)
        for start, end, reading in ClaimReader(state, evidence, figures).readings()
    ]


def unfound(figures: Iterable[Receipt], sentences: Iterable[Claim]) -> bool:
    """Whether no source was found for some part of an answer: what --strict fails on, and --unfound lists."""
    return any(it.status == "not_found" for it in figures) or any(it.status == "unsupported" for it in sentences)
