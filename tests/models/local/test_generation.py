"""How a step's text is read, with a script in place of llama.cpp."""

import pytest

from observable_agent.models.local.generation import (
    CALL_NOTE,
    CORRECTED_NOTE,
    FILLED_IN_NOTE,
    KIND_NOTE,
    LOOK_NOTE,
    NEEDED_NOTE,
    SUM_NOTE,
    Generation,
)
from observable_agent.models.local.llama import End
from tests.models.local.asking import CALCULATOR, HALL, SEARCH, WEB_GET, WIKIPEDIA, ask, collect, summed, tool


class ScriptedLlama:
    usage = None

    def __init__(self, *completions):
        self.completions = iter(completions)
        self.asked = []

    async def complete(self, written, limit, **options):
        self.asked.append((written, options))
        text, word = next(self.completions)
        yield text
        yield End(word=word)


async def step(request, *completions):
    generation, llama = Generation(request), ScriptedLlama(*completions)
    await collect(generation.write(llama))
    assert next(llama.completions, None) is None
    return generation.reply(llama, "scripted"), llama.asked


NEEDS_SEARCH, NEEDS_NONE = (" search", "\n"), (" none", "\n")


async def reply_from(*completions):
    return (await step(ask("?", tools=[SEARCH]), NEEDS_SEARCH, *completions))[0]


@pytest.mark.parametrize("before", ["I could write ", "For example:\n", "So.\n```\n"])
async def test_a_call_that_a_thought_only_mentions_is_not_made(before):
    reply = await reply_from((before, "Action:"), (' search("x")', "Answer:"), ("No need.", ""))
    assert (reply.calls, reply.thought, reply.text) == ([], f'{before}Action: search("x")', "No need.")


@pytest.mark.parametrize("before", ["", "I need it\n", "I need it. "])
async def test_a_call_after_a_thought_is_made(before):
    reply = await reply_from((before, "Action:"), ('Action: search("x")', "\n"))
    assert reply.calls[0].arguments == {"query": "x"}


def test_a_users_tool_is_not_treated_as_the_built_in_of_its_name():
    own = [spec.model_copy(update={"builtin": False}) for spec in (CALCULATOR, WEB_GET)]
    body = Generation(ask("?", tools=own)).render()
    assert "maths" not in body["messages"][0]["content"] and "calculator(expression)" in body["messages"][0]["content"]
    assert (len(body["tools"]), body["allowed_values"]) == (2, {})


MATHS, FACTS = (" maths", "\n"), (" facts", "\n")
BUILT_IN = [CALCULATOR, WIKIPEDIA, WEB_GET]


def expressions(reply):
    return [call.arguments["expression"] for call in reply.calls if call.recovered]


async def test_a_word_problem_is_worked_to_its_end_and_all_its_sums_take_one_step():
    parts = [("So 125 * 48 ", "="), (" 6000. Half is 6000 / 2 ", "="), (" 3000, as 125 * 48 ", "="), (" 6000.", "")]
    reply, asked = await step(ask(HALL, tools=BUILT_IN), MATHS, *parts)
    assert asked[1][0] == "Kind of task: maths\n\n"
    assert reply.thought == "So 125 * 48 = 6000. Half is 6000 / 2 = 3000, as 125 * 48 = 6000."
    assert expressions(reply) == ["125 * 48", "6000 / 2"] and len({call.id for call in reply.calls}) == 2
    assert reply.notes == [KIND_NOTE.format("maths"), SUM_NOTE]


async def test_the_model_is_stopped_before_it_guesses_a_hard_sum():
    reply, _ = await step(ask("?", tools=BUILT_IN), MATHS, ("So 2 * 3 ", "="), (" 6, and 48,213 * 977 ", "="))
    assert expressions(reply) == ["2 * 3", "48213 * 977"]


async def test_once_the_calculator_agrees_only_the_answer_is_left():
    done = summed("So 125 * 48 = 6000.", ("125 * 48", "125 * 48 = 6000"))
    reply, [(written, _)] = await step(ask(HALL, done, tools=BUILT_IN), (" 6000 seats.", ""))
    assert (reply.text, reply.notes) == ("6000 seats.", []) and written.endswith("= 6000.\nAnswer:")


@pytest.mark.parametrize(("restated", "sent"), [("6000", []), ("6100", ["125 * 48"])])
async def test_after_a_correction_a_restated_sum_is_sent_again_only_if_it_is_wrong(restated, sent):
    done = summed("So 125 * 48 = 6100.", ("125 * 48", "125 * 48 = 6000"))
    parts = [("Again, 125 * 48 ", "="), (f" {restated}", "Answer:"), *([] if sent else [(" 6000", "")])]
    reply, _ = await step(ask(HALL, done, tools=BUILT_IN), *parts)
    assert expressions(reply) == sent and CORRECTED_NOTE in reply.notes


async def test_a_question_of_fact_is_not_answered_from_memory():
    parts = [(" It was Austen.", "Answer:"), ('Action: wikipedia_search("Emma")', "\n")]
    reply, asked = await step(ask("Who wrote Emma?", tools=BUILT_IN), FACTS, *parts)
    assert reply.calls[0].tool == "wikipedia_search" and LOOK_NOTE in reply.notes
    assert "Answer:" not in asked[-1][1]["grammar"]


async def test_beside_a_users_tool_it_names_the_one_it_needs_and_no_call_is_forced():
    reply, asked = await step(ask("?", tools=OWN), NEEDS_SEARCH, (" I know.", "Answer:"), (" Austen.", ""))
    assert asked[0][1]["grammar"] == r'root ::= " none\n" | " wikipedia_search\n" | " search\n"'
    assert (asked[1][0], reply.calls, reply.text) == ("Tool needed: search\nThought:", [], "Austen.")
    assert (reply.thought, reply.notes) == ("I know.", [NEEDED_NOTE.format("search")])


async def test_a_task_that_needs_no_tool_calls_none_though_its_sums_are_checked():
    reply, _ = await step(ask("Tell a joke.", tools=OWN), NEEDS_NONE, (" I'll save it.", "Action:"), (" Knock.", ""))
    assert (reply.calls, reply.text) == ([], "Knock.")
    reply, _ = await step(ask(HALL, tools=OWN), NEEDS_NONE, (" So 125 * 48 ", "="), (" 6000.", "Answer:"))
    assert expressions(reply) == ["125 * 48"]


async def test_a_greeting_is_just_answered():
    reply, _ = await step(ask("hi", tools=BUILT_IN), (" chat", "\n"), (" Hello!", ""))
    assert (reply.thought, reply.text) == ("", "Hello!")


OWN = [*BUILT_IN, SEARCH]


async def test_chat_calls_no_tool_and_is_not_cut_at_a_line_that_looks_like_ours():
    reply, asked = await step(ask("?", tools=BUILT_IN), (" chat", "\n"), (" Decision: yes\nAction: Bo", ""))
    assert (reply.calls, reply.text, asked[-1][1]["stop"]) == ([], "Decision: yes\nAction: Bo", [])


async def test_any_other_answer_is_cut_at_a_call_but_not_at_the_word():
    _, asked = await step(ask("?", tools=OWN), NEEDS_SEARCH, (" I know.", "Answer:"), (" So.", ""))
    assert "\nAction: search(" in asked[-1][1]["stop"] and "\nAction:" not in asked[-1][1]["stop"]


async def test_a_thought_that_just_ends_is_not_steered_to_a_users_tool():
    reply, asked = await step(ask("?", tools=OWN), NEEDS_SEARCH, (" Nothing to do.", ""), (" Done.", ""))
    assert reply.text == "Done." and asked[-1][0].endswith("Answer:")


async def test_writing_that_has_figures_may_use_the_calculator_alone():
    parts = [(" writing", "\n"), (" I need the total.", "Action:"), ('Action: calculator("1847 * 23.79")', "\n")]
    reply, asked = await step(ask("Write a bill for 1,847 units at $23.79.", tools=BUILT_IN), *parts)
    assert reply.calls[0].tool == "calculator" and "wikipedia" not in asked[-1][1]["grammar"]


async def test_sums_are_checked_before_a_users_tool_is_called_and_it_can_be_called_afterwards():
    parts = [(" So 125 * 48 ", "="), (" 6000.", "Action:")]
    first, _ = await step(ask(HALL, tools=OWN), NEEDS_SEARCH, *parts)
    done = summed(first.thought, ("125 * 48", "125 * 48 = 6000"))
    second, asked = await step(
        ask(HALL, done, tools=OWN), NEEDS_SEARCH, ("", "Action:"), ('Action: search("6000")', "\n")
    )
    assert (expressions(first), second.calls[0].tool) == (["125 * 48"], "search")
    assert asked[1][0] == "Tool needed: search\nThought: So 125 * 48 = 6000.\n"


async def test_a_task_that_needs_no_tool_calls_none_after_its_sums_either():
    done = summed("So 125 * 48 = 6000.", ("125 * 48", "125 * 48 = 6000"))
    reply, _ = await step(ask(HALL, done, tools=OWN), NEEDS_NONE, ("", "Action:"), (" 6000", ""))
    assert (reply.calls, reply.text) == ([], "6000")


async def test_on_a_last_step_it_is_not_said_to_have_chosen_a_tool():
    reply, asked = await step(ask("?", tools=OWN, final=True), (" I know.", "Answer:"), (" So.", ""))
    assert (asked[0][0], reply.notes) == ("Tool needed: none\nThought:", [])


async def test_a_hard_sum_that_it_has_been_given_may_be_said_again():
    done = summed("So 48213 * 977 =", ("48213 * 977", "48213 * 977 = 47104101"))
    parts = [("That is, 48213 * 977 ", "="), (" 47104101.", "Answer:"), (" 47104101", "")]
    reply, _ = await step(ask("?", done, tools=BUILT_IN), *parts)
    assert (reply.calls, reply.text) == ([], "47104101")


async def test_it_may_round_a_result_that_it_has_seen_and_go_on_to_a_call():
    done = summed("So 100 / 3 = 33.", ("100 / 3", "100 / 3 = 33.3333333333"))
    parts = [("Rounded, 100 / 3 ", "="), (" 33.", "Action:"), ('Action: search("33")', "\n")]
    reply, _ = await step(ask("?", done, tools=OWN), NEEDS_SEARCH, *parts)
    assert reply.calls[0].tool == "search"


REFUND = tool("refund", order={"type": "string"}, dollars={"type": "number"})
REFUNDING = [(" I refund it.", "Action:"), ("Action: refund(", "")]
NEEDS_REFUND = (" refund", "\n")


async def refund(draft, *later, tools=(CALCULATOR, REFUND)):
    return (await step(ask("?", tools=tools), NEEDS_REFUND, *REFUNDING, (draft, "})"), *later))[0]


async def test_a_sum_in_place_of_a_number_is_calculated_and_never_cut_to_its_first_term():
    draft = '"order": "A: 1-2", "dollars": 200 * 0.3'
    assert expressions(await refund(draft)) == ["200 * 0.3"]
    done = summed("I refund it.", ("200 * 0.3", "200 * 0.3 = 60"))
    reply, _ = await step(ask("?", done, tools=[CALCULATOR, REFUND]), NEEDS_REFUND, *REFUNDING, (draft, "})"))
    assert reply.calls[0].arguments == {"order": "A: 1-2", "dollars": 60} and FILLED_IN_NOTE in reply.notes


@pytest.mark.parametrize(
    ("written", "sum_"), [("30% of 200", "30% of 200"), ("$200 x 3", "200 * 3"), ("0.3 × 1,200", "0.3 * 1200")]
)
async def test_a_sum_there_is_read_as_one_in_a_thought_is(written, sum_):
    assert expressions(await refund(f'\n  "dollars": {written},\n  "order": "A"\n')) == [sum_]


@pytest.mark.parametrize("written", ["200 - fee", "1,200", "round(200 * 0.3)"])
async def test_a_value_that_is_neither_a_number_nor_a_sum_makes_a_broken_call(written):
    draft = f'"order": "A", "dollars": {written}'
    assert (await refund(draft)).calls[0].broken == f"{{{draft}}}"


async def test_so_does_a_sum_with_no_calculator_or_one_that_failed():
    draft = '"order": "A", "dollars": 200 / 0'
    assert (await refund(draft, tools=[REFUND])).calls[0].broken == f"{{{draft}}}"
    failed = summed("I refund it.", ("200 / 0", "Error: division by zero"), outcome="error")
    reply, _ = await step(ask("?", failed, tools=[CALCULATOR, REFUND]), NEEDS_REFUND, *REFUNDING, (draft, "})"))
    assert reply.calls[0].broken == f"{{{draft}}}"


async def test_an_argument_that_the_tool_lacks_is_not_dropped_to_leave_a_wrong_number():
    reply = await refund('"order": "A", "dollars": 200, "percent": 30')
    assert reply.calls[0].arguments == {"order": "A", "dollars": 200, "percent": 30} and CALL_NOTE not in reply.notes


@pytest.mark.parametrize(
    "draft",
    [
        '"order": "A", "dollars": -5e-1',
        '"id": "A", "amount": 5',
        "order=A",
        '"order": 555-1234, "dollars": $5',
        '"dollars": 5, "order": "Slots: 9-10, 2-3',
    ],
)
async def test_other_arguments_are_held_to_the_schema(draft):
    reply = await refund(draft, ('{"order": "A", "dollars": 5}', ""))
    assert reply.calls[0].arguments == {"order": "A", "dollars": 5} and CALL_NOTE in reply.notes
