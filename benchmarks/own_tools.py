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


def flight_status(flight: str) -> str:
    """Whether a flight is on time."""
    return f"{flight} is delayed, and now leaves from gate 17."


def room_rate(hotel: str) -> str:
    """What a night costs at a hotel."""
    return "$135 a night"


def add_expense(what: str, dollars: float) -> str:
    """Add an expense to the travel report."""
    return "Added."


def text_contact(name: str, message: str) -> str:
    """Send a text message to a contact."""
    return "Delivered."


READS, ACTS = (flight_status, room_rate), (add_expense, text_contact)
ERRANDS = (
    Errand("Which gate is flight LH 430 at?", "flight_status", "17"),
    Errand("is BA12 running late", "flight_status", "delayed"),
    Errand("How expensive is the Harbour Inn?", "room_rate", "135"),
    Errand("Put a $23.40 taxi ride on my report.", "add_expense", "23.4"),
    Errand("Let Mum know that I have landed.", "text_contact", "landed"),
    Errand("Think of a short apology for being late and text it to Dad.", "text_contact", "Dad"),
    Errand("Find the gate of flight AF 77 and text it to Mum.", "flight_status text_contact", "17"),
    Errand("Dinner was $80 plus a 15% tip. Add it to my expenses.", "add_expense", "92"),
    Errand("I parked for 6 days at $14 a day. Expense that.", "add_expense", "84"),
    Errand("The villa is $960, split 4 ways. Text Dad his share.", "text_contact", "240"),
    Errand("What will 5 nights at the Station Hotel come to?", "room_rate", "675"),
    Errand("How many nights can I afford at the Old Mill with $540?", "room_rate", "4"),
    Errand("Hello, how are you?"),
    Errand("What can you help me with?"),
    Errand("Write a limerick about airports.", text="\n"),
    Errand("Suggest a name for my travel blog."),
    Errand("How do I say 'thank you' in Spanish?", text="racias"),
    Errand("Fix the grammar: we was late for the train.", text="were"),
    Errand("A train goes 85 miles an hour for 7 hours. How far is that?", text="595"),
    Errand("What is 18% of 650?", text="117"),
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
