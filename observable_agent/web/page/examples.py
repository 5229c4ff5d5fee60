"""The tasks that the first screen offers."""

from typing import NamedTuple


class Example(NamedTuple):
    task: str
    caption: str


EXAMPLES = (
    Example("A hall has 125 rows of 48 seats. How many seats is that?", "One sum, no network"),
    Example("What is 17.5% of 2,340?", "One sum, no network"),
    Example(
        "A bike costs $1,280. It is reduced by 15%, and delivery adds $37. What is the total?",
        "Several sums, no network",
    ),
    Example(
        "Which country won the 2018 FIFA World Cup, and how many years before that did it first win?",
        "Several steps, with Wikipedia",
    ),
    Example("Look up Mercury. In which year was the singer born?", "An ambiguous name, with Wikipedia"),
)
