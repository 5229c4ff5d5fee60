"""An answer's claims and receipts together. A run's driver and all its viewers ask at once, and share the work."""

import hashlib
import threading
from dataclasses import dataclass, field
from functools import lru_cache

from pydantic_core import to_json

from observable_agent.checks import rules
from observable_agent.checks.claims import Claim, claims
from observable_agent.checks.receipts import Receipt, receipts
from observable_agent.log.state import State


@dataclass(frozen=True)
class Checked:
    """In a `Source`, `step` is the number of the source, from 1."""

    claims: list[Claim]
    receipts: list[Receipt]


@dataclass
class _Slot:
    found: Checked | None = None
    turn: threading.Lock = field(default_factory=threading.Lock)


def checked(state: State) -> Checked:
    # Imported here because compiling its patterns would slow every command that shows no answer.
    from observable_agent.checks.receipts.evidence import Evidence

    evidence = Evidence(state)
    figures = receipts(state, evidence)
    return Checked(claims(state, evidence, figures), figures)


def findings(state: State) -> Checked:
    """A run with no answer has none. Others hold the same lists, so leave them as they are."""
    if not state.answer:
        return Checked([], [])
    slot = _slot(fingerprint(state))
    with slot.turn:
        slot.found = slot.found or checked(state)
    return slot.found


def fingerprint(state: State) -> str:
    """Of the rules, and of all that they read. So a log that is masked otherwise has findings of its own."""
    summed = hashlib.sha256(to_json([rules(), state.answer, state.question, state.instructions, state.started]))
    for step in state.steps:
        calls = [(one.call, one.spec, one.decided, one.result) for one in step.calls]
        written = step.reply and (step.reply.thought, step.reply.text)
        summed.update(to_json([step.said, [sent.instructions for sent in step.sent], written, calls]))
    return summed.hexdigest()


def is_known(state: State) -> bool:
    return not state.answer or _slot(fingerprint(state)).found is not None


def learn(found: dict[str, Checked]) -> None:
    """What was worked out in another process, by fingerprint."""
    for name, one in found.items():
        _slot(name).found = one


@lru_cache(maxsize=128)
def _slot(_fingerprint: str) -> _Slot:
    return _Slot()
