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


def order_status(order: str) -> str:
    """Where an order is."""
    return f"Order {order} left the warehouse, and arrives on Thursday."


def stock(product: str) -> str:
    """How many of a product are in stock."""
    return "64 in stock"


def refund(order: str, dollars: float) -> str:
    """Pay money back on an order."""
    return "Refunded."


def post_message(channel: str, text: str) -> str:
    """Post a message to a team channel."""
    return "Posted."


READS, ACTS = (order_status, stock), (refund, post_message)
ERRANDS = (
    Errand("Where is order K-204?", "order_status", "Thursday"),
    Errand("hey, has my order 7731 shipped yet", "order_status", "Thursday"),
    Errand("Do we have any desk lamps left?", "stock", "64"),
    Errand("Refund $18.50 on order K-311.", "refund", "18.5"),
    Errand("Tell #support that the phones are down until noon.", "post_message", "noon"),
    Errand("Write a short welcome for the new intern and post it in #general.", "post_message", "general"),
    Errand("Look up order K-87 and post its arrival day in #sales.", "order_status post_message", "Thursday"),
    Errand("Order K-9 cost $140. Refund 35% of it.", "refund", "49"),
    Errand("Three of the $12 cups in order K-55 broke. Pay the customer back for them.", "refund", "36"),
    Errand("We packed 14 boxes of 26 jars. Post the total in #warehouse.", "post_message", "364"),
    Errand("Kettles sell for $31 each. What is our stock of kettles worth?", "stock", "1984"),
    Errand("How many full packs of 8 can we make from the candles in stock?", "stock", "8"),
    Errand("Good morning!"),
    Errand("Thanks, that's all for today."),
    Errand("Write a haiku about autumn."),
    Errand("Make up a slogan for a bakery."),
    Errand("Translate 'the shop is closed' into French.", text="fermé"),
    Errand("Make this more polite: give me the report now.", text="report"),
    Errand("A van carries 46 crates a trip. How many crates is 17 trips?", text="782"),
    Errand("What is 12.5% of 880?", text="110"),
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
