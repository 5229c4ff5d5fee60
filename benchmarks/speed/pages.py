"""The tool of the long runs. Each result is 20 kB of made-up prose, and no two are alike."""

import random
from functools import cache
from itertools import accumulate

from benchmarks.speed import tool

PAGE_CHARS = 20_000
_COMMONEST = "the of and in to a was is for on as by with that at from it his an were are which not or but"
_RARER = 30_000


def look_up(item: int) -> str:
    """Look up an item in the ledger.

    Args:
        item: The item's number.
    """
    return _page(item)


@cache
def _page(item: int) -> str:
    """Words are as common as Zipf's law has them. As in an encyclopedia, some are names and some are figures."""
    chance, (words, weights) = random.Random(item), _vocabulary()
    text = tool.look_up(item)
    while len(text) < PAGE_CHARS:
        said = chance.choices(words, cum_weights=weights, k=chance.randint(8, 30))
        said[chance.randrange(1, len(said) - 1)] += ","
        for at in (0, *chance.sample(range(len(said)), 2)):
            said[at] = said[at].capitalize()
        if chance.random() < 0.6:
            figure = chance.choice(
                [f"{chance.randint(1700, 2020)}", f"{chance.randrange(10 ** chance.randint(1, 6)):,}"]
            )
            said.insert(chance.randrange(1, len(said)), figure)
        text += chance.choice(" " * 4 + "\n") + " ".join(said) + "."
    return text[:PAGE_CHARS]


@cache
def _vocabulary() -> tuple[list[str], list[float]]:
    chance = random.Random(0)
    syllables = [first + vowel + last for first in "bcdfghlmnprstvw" for vowel in "aeiou" for last in ("", *"lnrst")]
    words = [*_COMMONEST.split(), *("".join(chance.choices(syllables, k=chance.randint(1, 3))) for _ in range(_RARER))]
    return words, list(accumulate(1 / (rank + 2) for rank in range(len(words))))
