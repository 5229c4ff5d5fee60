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


def due_date(title: str) -> str:
    """When a borrowed book is due back."""
    return f"{title} is due on 19 May."


def hall_fee(room: str) -> str:
    """What an hour costs in one of the library's rooms."""
    return "$35 an hour"


def charge_fine(member: str, dollars: float) -> str:
    """Charge a fine to a member's account."""
    return "Charged."


def notify(member: str, message: str) -> str:
    """Send a message to a member."""
    return "Delivered."


READS, ACTS = (due_date, hall_fee), (charge_fine, notify)
ERRANDS = (
    Errand("When must Middlemarch come back?", "due_date", "19"),
    Errand("dune due when", "due_date", "19"),
    Errand("How much is the reading room?", "hall_fee", "35"),
    Errand("Fine member M-204 $3.60.", "charge_fine", "3.6"),
    Errand("Let M-77 know that their reservation has arrived.", "notify", "arrived"),
    Errand("Word a friendly reminder about overdue books and send it to M-15.", "notify", "M-15"),
    Errand("Look up when Persuasion is due, and tell M-310.", "due_date notify", "19"),
    Errand("M-88 lost a $40 book. Charge that plus a 10% fee.", "charge_fine", "44"),
    Errand("M-52 is 12 days late, at $0.75 a day. Charge it.", "charge_fine", "9"),
    Errand("The outing costs $420, shared by 6. Tell M-9 their share.", "notify", "70"),
    Errand("What will 3 hours in the garden room come to?", "hall_fee", "105"),
    Errand("How many hours in the attic can we get for $280?", "hall_fee", "8"),
    Errand("Good evening, how is it going?"),
    Errand("What are you able to do?"),
    Errand("Write a four-line poem about overdue books.", text="\n"),
    Errand("Think up a name for our reading club."),
    Errand("What is 'library' in French?", text="iblioth"),
    Errand("Correct this: them books is mine.", text="are"),
    Errand("There are 14 shelves of 45 books. How many books is that?", text="630"),
    Errand("What is 12% of 850?", text="102"),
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
