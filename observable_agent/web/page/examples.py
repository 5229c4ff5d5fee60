"""The tasks that the first screen offers."""

from typing import NamedTuple


class Example(NamedTuple):
    task: str
    caption: str


EXAMPLES = (
    Example("A hall has 125 rows of 48 seats. How many seats is that?", "One sum, no network"),
    Example("A crate holds 36 bottles. How many bottles are in 215 crates?", "One sum, no network"),
    Example("24 people share 9,840 euros equally. How much does each get?", "One sum, no network"),
    Example(
        "Which country won the 2018 FIFA World Cup, and how many years before that did it first win?",
        "Several steps, with Wikipedia",
    ),
    Example("Look up Mercury. In which year was the singer born?", "An ambiguous name, with Wikipedia"),
)
