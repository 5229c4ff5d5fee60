"""Worked examples, each a task and its reply. A small model follows an example far better than a rule."""

SHORT_SEARCH = (
    "Example: where was the composer of The Planets born?",
    """\
Kind of task: facts
Thought: I need the composer first.
Action: wikipedia_search("The Planets")
Observation: A suite by Gustav Holst.
Thought: The composer is Holst. This doesn't say where he was born, so I need his page.
Action: wikipedia_search("Gustav Holst")
Observation: Born in Cheltenham.
Thought: It says "Born in Cheltenham".
Answer: The composer, Gustav Holst, was born in Cheltenham.""",
)
"""The only one where tasks are sorted by kind. Without it, the model goes on searching for what it has found. Word
problems get none: there the model copies an example's manner, and reasons worse than in its own."""

# Beside a user's tools. With fewer or shorter ones, the model searches for a haiku, and posts a slogan.
# They have no made-up person, and the greeting comes last: the model takes them for the chat so far.
GREETING = ("hi there", "Tool needed: none\nThought: A greeting needs no tool.\nAnswer: Hi! What can I do for you?")
SEARCH = (
    "In which town was the composer of The Planets born?",
    """\
Tool needed: wikipedia_search
Thought: I need the composer first. A search works best with one name alone.
Action: wikipedia_search("The Planets")
Observation: The Planets is an orchestral suite by the English composer Gustav Holst.
Thought: The composer is Gustav Holst. This doesn't say where he was born, so I need his own page.
Action: wikipedia_search("Gustav Holst")
Observation: Gustav Holst (1874–1934) was an English composer, born in Cheltenham.
Thought: It says "born in Cheltenham".
Answer: Gustav Holst, who composed The Planets, was born in Cheltenham.""",
)
WORD_PROBLEM = (
    "I buy 3 notebooks at $4.50 each, and a pen that costs $2 less than a notebook. What is my change from $20?",
    """\
Tool needed: none
Thought: The change is what is paid minus what is spent, so we need the cost of everything.

First, let's find the cost of the notebooks. There are 3, and each costs $4.50.
Cost of the notebooks = number * price = 3 * 4.50 = 13.5

Next, let's find the cost of the pen. It costs $2 less than one notebook, not than all three.
Cost of the pen = 4.50 - 2 = 2.5

Finally, we subtract both from the $20.
Change = 20 - (13.5 + 2.5) = 4

Answer: Your change is $4.""",
)
ERRAND = (
    "Suppose that you had a tool book_seats. Two classes of 28 and 31 are going. Book seats for all but 4 of them.",
    """\
Tool needed: book_seats
Thought: The number of seats isn't given, so I work it out first.
Seats = 28 + 31 - 4 = 55
Action: book_seats({"count": 55})
Observation: Booked.
Thought: That is all that was asked.
Answer: I booked 55 seats.""",
)
"""Its tool is made up, since a call to one of the user's would pass for something that had been done."""
