"""Worked examples for the prompt. A small model follows an example far better than a rule.

Each is shown only if the tool that it uses is there. Every token here is read once for each set of tools.
"""

FOR_TOOL = {
    "calculator": """\
Task: Mia buys 3 notebooks at $4.50 each, and a pen that costs $2 less than a notebook. What is her change from $20?
Thought: The change is $20 minus the cost of the notebooks and the pen. First, the pen costs $2 less than $4.50.
Action: calculator("4.50 - 2")
Observation: 4.50 - 2 = 2.5
Thought: The pen costs $2.50. Her total is 3 notebooks at $4.50 each, plus the pen.
Action: calculator("3 * 4.50 + 2.50")
Observation: 3 * 4.50 + 2.50 = 16
Thought: She spends $16. The change is what is left of her $20.
Action: calculator("20 - 16")
Observation: 20 - 16 = 4
Thought: That is her change.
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
