"""A tool that must never run twice. Each call leaves a line in the file that LEDGER names."""

import os
import time
from pathlib import Path


def pay(invoice: str, seconds: float = 0) -> str:
    """Pay an invoice."""
    with Path(os.environ["LEDGER"]).open("a") as ledger:
        ledger.write(f"{invoice}\n")
    time.sleep(seconds)
    return f"Paid {invoice}."
