import re
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from observable_agent import config
from observable_agent.config import Settings
from observable_agent.log.events import Call, ToolSpec
from observable_agent.models.local import LocalModel, calls
from observable_agent.models.local.choices import names
from observable_agent.models.local.prompt import SEEN, prompt_for
from observable_agent.tools.reading.excerpts import framed
from observable_agent.wire.request import Exchange, ModelTurn, UserTurn
from tests.models.local.asking import CALCULATOR, HALL, SEARCH, WEB_GET, WIKIPEDIA, ask, summed, tool

SUM = Exchange(Call(id="1", tool="calculator", arguments={"expression": "125 * 48"}), "125 * 48 = 6000")
STEP = ModelTurn("Rows times seats.", "prompted", exchanges=(SUM,))


def test_each_step_only_adds_to_the_prompt_so_that_nothing_is_read_twice():
    first = prompt_for(ask(HALL, tools=[CALCULATOR]))
    last = prompt_for(ask(HALL, STEP, tools=[CALCULATOR], final=True))
    assert last.messages == first.messages
    assert last.written == (
        "Kind of task: maths\n\nRows times seats.\n"
        'Action: calculator("125 * 48")\nObservation: 125 * 48 = 6000\nThought:'
    )


def test_a_follow_up_comes_after_the_steps_and_answer_before_it():
    prompt = prompt_for(ask(HALL, STEP, ModelTurn(text="6000."), UserTurn("Half?"), UserTurn("Quick."), tools=[SEARCH]))
    own = prompt.messages[prompt.shared :]
    assert [message["role"] for message in own] == ["user", "assistant", "user"]
    assert own[1]["content"].endswith("= 6000\nAnswer: 6000.")
    assert (own[2]["content"], prompt.written) == ("Half?\n\nQuick.", "Tool needed:")


def test_beside_a_users_tool_an_earlier_reply_begins_with_the_tool_that_it_called():
    found = ModelTurn(exchanges=(Exchange(Call(id="1", tool="search", arguments={"query": "x"}), "Found.", "ok"),))
    turns = found, ModelTurn(text="So."), UserTurn("Thanks"), ModelTurn(text="Welcome."), UserTurn("Bye")
    prompt = prompt_for(ask("Find x", *turns, tools=[SEARCH]))
    assert [message["content"] for message in prompt.messages[prompt.shared + 1 :: 2]] == [
        'Tool needed: search\nAction: search("x")\nObservation: Found.\nAnswer: So.',
        "Tool needed: none\nAnswer: Welcome.",
    ]


def test_all_that_comes_before_the_task_is_shared_between_runs():
    one, other = (prompt_for(ask(task, tools=[CALCULATOR])) for task in (HALL, "hello"))
    assert one.messages[: one.shared] == other.messages[: other.shared]
    assert one.messages[one.shared :] == [{"role": "user", "content": HALL}]


def test_the_opening_for_the_built_in_tools_is_short_because_a_newcomer_waits_for_it():
    prompt = prompt_for(ask(HALL, tools=[CALCULATOR, WIKIPEDIA, WEB_GET], instructions=config.INSTRUCTIONS))
    assert sum(len(message["content"]) for message in prompt.messages[: prompt.shared]) < 750


def working(*turns):
    return prompt_for(ask(HALL, *turns, tools=[CALCULATOR])).written.removeprefix("Kind of task: maths\n\n")


RIGHT = "Seats = 125 x 48 = 6,000 seats.\nA seventh is 6,000 / 7 ≈ 857.1"
SEVENTH = ("6000 / 7", "6000 / 7 = 857.142857142857")


@pytest.mark.parametrize("notice", ["", f"\n\n{config.LAST_STEP}"])
def test_a_thought_whose_sums_the_calculator_agrees_with_stays_as_it_is(notice):
    turn = summed(RIGHT, ("125 * 48", "125 * 48 = 6000"), (SEVENTH[0], SEVENTH[1] + notice))
    assert working(turn) == f"{RIGHT}\n"


def test_a_thought_carries_on_from_its_first_wrong_sum_with_the_calculators_result():
    slip = "Seats = 125 x 48 = 6,100 seats.\nHalf is 6,100 / 2 = 3,050"
    first = summed(slip, ("125 * 48", "125 * 48 = 6000"), ("6100 / 2", "6100 / 2 = 3050"))
    second = summed("Half is 6,000 / 2 =", ("6000 / 2", "6000 / 2 = 3000"))
    assert working(first, second) == "Seats = 125 x 48 = 6000\n\nHalf is 6,000 / 2 = 3000\n\n"


@pytest.mark.parametrize(
    ("expression", "observation", "outcome", "shown"),
    [
        ("125 * 48", "17", "ok", "17\n\n"),
        ("125 * 48", "6000, less a row", "ok", "6000, less a row\n\n"),
        ("125 * 48", "Infinity", "ok", "Infinity\n\n"),
        ("125 * 48", "1e9999999", "ok", "1e9999999\n\n"),
        ("125 * 50", "6250", "ok", '6000\nAction: calculator("125 * 50")\nObservation: 6250\nThought:'),
        ("125 * 48", "ERROR: off", "error", '6000\nAction: calculator("125 * 48")\nObservation: ERROR: off\nThought:'),
    ],
)
def test_an_edited_or_failed_sum_is_shown_as_it_happened(expression, observation, outcome, shown):
    turn = summed("Seats = 125 * 48 = 6000", (expression, observation), outcome=outcome)
    assert working(turn) == f"Seats = 125 * 48 = {shown}"


@pytest.mark.parametrize("slip", ["6,000", "6,100"])
def test_an_edit_reaches_the_model_even_if_it_agrees_or_follows_a_slip(slip):
    turn = summed(RIGHT.replace("6,000 seats", slip), ("125 * 48", "125 * 48 = 6000"), (SEVENTH[0], "857.12"))
    edited = replace(turn, exchanges=(turn.exchanges[0], replace(turn.exchanges[1], edited=True)))
    assert "Observation: 857.12" in working(edited) and "857.12" not in working(turn)


def test_a_long_result_that_comes_again_is_not_read_again():
    page, short = "A novel. " * 40, "A novel."
    turns = [searched(f"Emma {n}", text, "ok") for n, text in enumerate([page, short, page, page, short])]
    named = SEEN.format('from wikipedia_search("Emma 0")')
    written = prompt_for(ask("Who wrote Emma?", *turns, tools=[WIKIPEDIA])).written
    assert re.findall("Observation: (.*)", written) == [page, short, named, SEEN.format("before"), short]


def test_another_models_calls_are_all_shown_but_not_its_raw_reasoning():
    broken = Exchange(Call(id="2", tool="gone", broken="{oops"), "ERROR: no such tool", "error")
    turn = ModelTurn("pages of it", "raw", "Checking.", (SUM, broken), opaque={"signature": "x"})
    written = prompt_for(ask(HALL, turn, tools=[CALCULATOR])).written
    assert written.startswith("Kind of task: maths\n\nChecking.\n") and "pages" not in written
    assert 'calculator("125 * 48")' in written and "Action: gone({oops)\nObservation: ERROR" in written


def test_the_prompt_names_only_tools_that_are_there_and_keeps_the_users_instructions():
    said = str(prompt_for(ask("?", tools=[SEARCH], instructions="Reply in French.")).messages)
    assert "search(query)" in said and "Reply in French." in said
    assert "calculator" not in said and "wikipedia" not in said and "Holst" not in said


def test_the_last_step_offers_no_tools_and_rendering_needs_no_model():
    model = LocalModel("local:absent.gguf", Settings())
    assert [each["name"] for each in model.render(ask(HALL, tools=[CALCULATOR]))["tools"]] == ["calculator"]
    assert model.render(ask(HALL, tools=[CALCULATOR], final=True))["tools"] == []


def test_a_nested_schema_is_spelled_out_even_if_it_refers_to_itself():
    node = {"properties": {"kind": {"enum": ["a"]}, "parts": {"items": {"$ref": "#/$defs/N"}}}, "required": ["kind"]}
    schema = {"properties": {"tree": {"$ref": "#/$defs/N"}, "any": True}, "required": ["tree"], "$defs": {"N": node}}
    assert calls.signature(ToolSpec(name="t", description="Trees.", parameters=schema)) == (
        't({"tree": {"kind": "a", "parts": [any] (optional)}, "any": any (optional)}): Trees.'
    )


@given(st.fixed_dictionaries({"query": st.text()}, optional={"find": st.text(), "offset": st.integers()}))
def test_a_call_reads_back_as_it_was_written(arguments):
    call = Call(id="1", tool="search", arguments=arguments)
    assert calls.read("1", SEARCH, calls.written(call, SEARCH).removeprefix("search(")) == call


@pytest.mark.parametrize(("spec", "text"), [(SEARCH, '"a (b)'), (SEARCH, '"a", find='), (tool("t", n={}), '{"n": ')])
def test_a_call_cut_short_is_broken_not_guessed(spec, text):
    assert calls.read("1", spec, text).broken == text


def searched(query, observation, outcome):
    call = Call(id="1", tool="wikipedia_search", arguments={"query": query})
    return ModelTurn(exchanges=(Exchange(call, observation, outcome),))


def rendered(*turns):
    return LocalModel("local", Settings()).render(ask(*turns, tools=[WEB_GET, WIKIPEDIA]))


def test_web_get_is_limited_to_addresses_that_the_run_has_seen():
    task = "Compare (https://a.example/Mercury_(planet)). with b.example/x, e.g. for 3.5 days, and mail me@c.example"
    body = rendered(task, searched("q", "Its site is http://d.example/Q.", "ok"))
    assert body["allowed_values"] == {
        "web_get": ["https://a.example/Mercury_(planet)", "http://d.example/Q", "https://b.example/x"]
    }


def test_a_page_that_a_search_has_shown_is_not_offered_to_web_get():
    page = framed(["Emma", "A novel, at http://d.example/emma"], "http://wiki.example/Emma", "", cut=False)
    body = rendered("Who wrote Emma?", searched("Emma", page.text, "ok"))
    assert body["allowed_values"] == {"web_get": ["http://d.example/emma"]}


def test_with_no_address_in_sight_web_get_cannot_be_called():
    assert [each["name"] for each in rendered("Who wrote Emma?")["tools"]] == ["wikipedia_search"]


def test_only_after_an_empty_search_is_the_query_limited_to_names_not_yet_tried():
    task = "Was Ada Lovelace older than Alan Turing?"
    assert "wikipedia_search" not in rendered(task, searched("Alan Turing", "A page.", "ok"))["allowed_values"]
    allowed = rendered(task, searched("Alan Turing", "NO_RESULTS:", "empty"))["allowed_values"]["wikipedia_search"]
    assert "Ada Lovelace" in allowed and "Alan Turing" not in allowed


@given(st.text())
def test_every_word_of_a_name_comes_from_the_text(text):
    assert all(word in text for name in names(text) for word in name.split())


def test_a_page_that_lacked_a_word_may_be_searched_again():
    call = Call(id="1", tool="wikipedia_search", arguments={"query": "Alan Turing", "find": "born"})
    missed = ModelTurn(exchanges=(Exchange(call, "NO_RESULTS:", "empty"),))
    assert "wikipedia_search" not in rendered("Where was Alan Turing of London born?", missed)["allowed_values"]
