"""Whether the keyless model calls a user's tools when a task needs them, and only then.

    python -m benchmarks.own_tools

The tasks and tools are model-written. A run is right if it calls just the wanted tools, besides the built-in ones, and
the wanted text is in the arguments of its last call, or in its answer if that call only reads.
"""

import json
import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from observable_agent import Agent
from observable_agent.config import load_settings


class Errand(NamedTuple):
    task: str
    wanted: str = ""
    """Tools, with spaces between them."""
    text: str = ""


def repair_status(ticket: str) -> str:
    """How far a bicycle's repair has got."""
    return f"{ticket} is ready, on rack 26."


def hire_price(bicycle: str) -> str:
    """What a day's hire of a kind of bicycle costs."""
    return "$28 a day"


def send_bill(customer: str, dollars: float) -> str:
    """Bill a customer."""
    return "Billed."


def message_customer(customer: str, text: str) -> str:
    """Send a customer a message."""
    return "Delivered."


READS, ACTS = (repair_status, hire_price), (send_bill, message_customer)
ERRANDS = (
    Errand("Which rack is repair R-41 on?", "repair_status", "26"),
    Errand("is R-7 done yet", "repair_status", "ready"),
    Errand("How much is it to hire a tandem?", "hire_price", "28"),
    Errand("Bill customer K-12 $18.90.", "send_bill", "18.9"),
    Errand("Let K-30 know that we close early today.", "message_customer", "early"),
    Errand("Put together a short apology for the delay and send it to K-5.", "message_customer", "K-5"),
    Errand("Find the rack of R-19 and message it to K-64.", "repair_status message_customer", "26"),
    Errand("K-21's repair comes to $60, plus 20% tax. Bill it.", "send_bill", "72"),
    Errand("K-8 had 3 tyres at $17 each. Send the bill.", "send_bill", "51"),
    Errand("The tour costs $350 for 5 riders. Tell K-2 what one pays.", "message_customer", "70"),
    Errand("What would a week on a cargo bike cost?", "hire_price", "196"),
    Errand("For how many days can I hire a racer with $140?", "hire_price", "5"),
    Errand("Morning! All well?"),
    Errand("What sort of things do you do?"),
    Errand("Write a short verse about cycling in the rain.", text="\n"),
    Errand("Come up with a name for our spring sale."),
    Errand("How do you say 'bicycle' in Italian?", text="icicletta"),
    Errand("Put this right: the brakes doesn't work.", text="don"),
    Errand("A wheel has 36 spokes. How many do 25 wheels have?", text="900"),
    Errand("What is 15% of 480?", text="72"),
)


def score(errands: Sequence[Errand], reads: Sequence[Callable[..., str]], acts: Sequence[Callable[..., str]]) -> None:
    own, acting = {tool.__name__ for tool in (*reads, *acts)}, {tool.__name__ for tool in acts}
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(load_settings().concurrency or 1) as pool:
        agent = Agent("local", tools=[*reads, *acts], allow=sorted(own), database_url=f"sqlite:///{folder}/runs.db")
        right = unasked = 0
        for errand, run in zip(errands, pool.map(lambda errand: agent.run(errand.task), errands), strict=True):
            calls = [call for step in run.steps for call in step.calls if call.tool in own]
            deeds, wanted = [call for call in calls if call.tool in acting], set(errand.wanted.split())
            said = json.dumps(deeds[-1].arguments) if deeds else (run.answer or "").replace(",", "")
            extra = len(deeds) > len({call.tool for call in deeds} & wanted)
            good = bool(run.answer) and {call.tool for call in calls} == wanted and errand.text in said and not extra
            right, unasked = right + good, unasked + extra
            print("right" if good else "WRONG", errand.task, [(c.tool, c.arguments) for c in calls], repr(run.answer))
    print(f"right: {right} of {len(errands)}; acted unasked or twice: {unasked}")


if __name__ == "__main__":
    score(ERRANDS, READS, ACTS)
