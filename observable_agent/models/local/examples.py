"""Worked examples for the prompt. A small model follows an example far better than a rule.

Each is shown only if the tool that it uses is there. Every token here is read once for each set of tools.
"""

FOR_TOOL = {
    "calculator": """\
Task: Mia buys 3 notebooks at $4.50 each, and a pen that costs $2 less than a notebook. What is her change from $20?
Thought: First, find the price of the pen. A notebook costs $4.50, and the pen costs $2 less.
Pen = notebook - $2 = 4.50 - 2
Action: calculator("4.50 - 2")
Observation: 4.50 - 2 = 2.5
Thought: Next, find what she spends. She buys 3 notebooks at $4.50 each and 1 pen at $2.50.
Spent = notebooks + pen = 3 * 4.50 + 2.50
Action: calculator("3 * 4.50 + 2.50")
Observation: 3 * 4.50 + 2.50 = 16
Thought: Finally, find her change. She pays with $20 and spends $16.
Change = paid - spent = 20 - 16
Action: calculator("20 - 16")
Observation: 20 - 16 = 4
Thought: The task asks for her change, and I have it.
Answer: Mia's change is $4.""",
    "wikipedia_search": """\
Task: In which town was the composer of The Planets born?
Thought: I need the composer first. A search works best with one name alone, so I will search for The Planets.
Action: wikipedia_search("The Planets")
Observation: The Planets is an orchestral suite by the English composer Gustav Holst.
Thought: The composer is Gustav Holst. This doesn't say where he was born, so I will search for his name.
Action: wikipedia_search("Gustav Holst")
Observation: Gustav Holst (1874–1934) was an English composer, born in Cheltenham.
Thought: This gives his birthplace.
Answer: Gustav Holst, who composed The Planets, was born in Cheltenham.""",
}

WITHOUT_A_TOOL = """\
Task: hi there
Thought: The user is greeting me. That needs no tool, so I can answer now.
Answer: Hi! What can I do for you?"""
