"""An answer that says a thing twice has two receipts or claims for it, which read alike. One is listed."""

from collections.abc import Iterable
from typing import TypeVar

from observable_agent.checks.claims import Claim
from observable_agent.checks.receipts import Receipt

Finding = TypeVar("Finding", Claim, Receipt)


def once_each(findings: Iterable[Finding]) -> dict[Finding, int]:
    """The first of those that are alike, and how many they are."""
    alike: dict[tuple[str, str, str], list[Finding]] = {}
    for finding in findings:
        alike.setdefault((finding.text, finding.status, finding.note), []).append(finding)
    return {group[0]: len(group) for group in alike.values()}
