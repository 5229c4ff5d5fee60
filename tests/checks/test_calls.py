"""What the result of a user's tool rests on."""

import pytest

from observable_agent.log.events import Observation, ToolSpec
from observable_agent.tools.reading.excerpts import framed
from observable_agent.tools.results import fitted
from tests.checks.runs import call, checked, statuses

WORKED_OUT = [
    ("calculator", {"query": "151 - 100"}, "51", "51"),
    ("calculator", {"query": "what is 151 times 3"}, "The answer is 453.", "453"),
    ("multiply", {"a": 151, "b": 37}, "5587", "5,587"),
    ("f", {"first": 151, "second": 37}, '{"ok": true, "first": 151, "second": 37, "product": 5587}', "5,587"),
    ("add", {"items": [151, 37, 100]}, "288.0", "288"),
    ("root", {"number": 151}, "12.288", "12.29"),
    ("double", {"n": 151}, "302", "302"),
    ("vat", {"net": 151}, '{"gross": 181.2}', "181.2"),
    ("run", {"code": "print(151*37+3)"}, "5590", "5590"),
    ("convert", {"amount": 151, "to": "EUR"}, '{"amount": 151, "rate": 0.92, "result": 138.92}', "138.92"),
    ("loan", {"principal": 151, "years": 3}, '{"monthly": 4.66}', "$4.66"),
]


@pytest.mark.parametrize(("tool", "arguments", "text", "answer"), WORKED_OUT)
def test_a_result_is_only_as_good_as_the_numbers_passed_in(tool, arguments, text, answer):
    (receipt,) = checked(answer, call(tool, arguments, text), task="With 37 and 3.", tools=[])
    assert (receipt.status, receipt.unobserved) == ("not_found", ("151",))
    assert statuses("151", call(tool, arguments, text), tools=[]) == [("151", "not_found")]
    (receipt,) = checked(answer, call(tool, arguments, text), task="With 151, 37 and 3.", tools=[])
    assert receipt.status == ("quoted" if tool in ("convert", "loan", "vat") else "computed")


@pytest.mark.parametrize(
    ("name", "schema", "value", "status"),
    [
        ("f", {"type": "number"}, 451, "not_found"),
        ("reading", {"anyOf": [{"type": "number"}, {"type": "null"}]}, 4.5, "not_found"),
        ("f", {"type": "number"}, 77, "quoted"),
        ("account", {"type": "integer"}, 451, "quoted"),
        ("season", {"type": "number"}, 3, "quoted"),
        ("days", {"type": "number"}, 30, "quoted"),
        ("user_id", {"type": "number"}, 451, "quoted"),
    ],
)
def test_a_parameter_that_takes_fractions_is_a_quantity_whatever_its_name(name, schema, value, status):
    tool = ToolSpec(name="tool", description="", parameters={"properties": {name: schema}})
    assert statuses("232.8", call("tool", {name: value}, "232.8"), task="77?", tools=[tool]) == [("232.8", status)]


def test_an_unsound_result_cannot_feed_another_tool():
    steps = call("multiply", {"a": 151, "b": 37}, "5587"), call("add", {"a": 5587, "b": 37}, "5624")
    assert checked("5624", *steps, task="37")[0].unobserved == ("151",)


@pytest.mark.parametrize(
    ("tool", "arguments", "text"),
    [
        ("calculator", {"product": "kettle"}, "48213"),
        ("balance", {"account": 4471}, "48213"),
        ("get_order", {"order_id": 1042}, '{"id": 1042, "total": 48213}'),
        ("search", {"query": "towns", "page": 3, "limit": 16071}, "48213 towns"),
        ("census", {"city": "Zembla", "year": 1930}, "48213"),
        ("forecast", {"city": "Oslo", "days": 3, "n": 5}, "48213"),
        ("stock", {"size": 10.5}, "48213"),
        ("people", {"lat": 48.85, "lon": 2.35}, "48213"),
        ("search", {"query": "Zembla 1930-1931"}, "It had 48213 people."),
    ],
)
def test_a_look_up_rests_on_nothing_that_was_passed_in(tool, arguments, text):
    assert statuses("48,213", call(tool, arguments, text), tools=[]) == [("48,213", "quoted")]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ('{"ok": true, "refunded": 45.5}', "quoted"),
        ('{"refund_id": "r1", "amount": 45.50}', "quoted"),
        ('{"refunded_amount": 45.5}', "quoted"),
        ("Refunded $45.50 to order 77.", "quoted"),
        ('{"ok": false, "amount": 45.5, "why": "late"}', "not_found"),
        ("Could not refund $45.50.", "not_found"),
        ('{"amount": 45.5}', "not_found"),
    ],
)
def test_an_amount_passed_in_is_a_fact_once_the_tool_confirms_it(text, status):
    assert statuses("$45.50", call("refund", {"order": 77, "amount": 45.5}, text)) == [("$45.50", status)]


def test_the_choices_of_an_ambiguous_result_are_a_source_but_its_frame_is_not():
    choices = framed(["Freddie Mercury (born 1946)"], "https://example.org/m", "[For more, add offset=77.]")
    text = f'NO_RESULTS: "Mercury 1930" is ambiguous.\n{choices.text}'
    seen = fitted(Observation(outcome="ambiguous", text=text, url=choices.url))
    found = statuses("1946, 1930, 77", call("search", {"query": "Mercury 1930"}, **seen.model_dump()))
    assert found == [("1946", "quoted"), ("1930", "not_found"), ("77", "not_found")]
