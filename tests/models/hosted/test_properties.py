"""Whatever the network, the model or an imported file does to the parsers."""

import asyncio
import json
from dataclasses import replace
from itertools import groupby, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from observable_agent.config import Settings
from observable_agent.models.hosted import hosted_model
from observable_agent.wire.prose import LiveText, split_thought
from tests.models.hosted.server import Response, Server, request, sse, turn_of
from tests.models.hosted.wire import CALLS, chat

WORDS = st.sampled_from(
    ["type", "text", "thinking", "signature", "tool_use", "functionCall", "id", "reasoning", "message", "extra_content"]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=3) | WORDS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)
CUTS = st.lists(st.integers(0, 2500), max_size=25)


def joined(result):
    """Tokens that arrive together are one delta."""
    runs = groupby(result.deltas, lambda delta: delta.channel)
    return replace(result, deltas=[(channel, "".join(delta.text for delta in run)) for channel, run in runs])


@pytest.fixture(scope="module")
def ask():
    with asyncio.Runner() as runner:
        server = runner.run(Server().__aenter__())
        yield lambda answer, spec="compatible:m": runner.run(server.ask(answer, spec))
        runner.run(server.__aexit__())


def cut(whole, cuts):
    edges = [0, *sorted(at % (len(whole) + 1) for at in cuts), len(whole)]
    return [whole[start:end] for start, end in pairwise(edges)]


def events_of(stream):
    return [json.loads(line[6:]) for line in stream.splitlines() if line.startswith(b"data: {")]


def replace_one(value, new, data):
    """The value, with some part of it swapped for another."""
    if isinstance(value, dict | list) and value and data.draw(st.integers(0, 5)):
        key = data.draw(st.sampled_from(list(value) if isinstance(value, dict) else range(len(value))))
        value = value.copy()
        value[key] = replace_one(value[key], new, data)
        return value
    return new


@pytest.mark.parametrize("spec", CALLS)
@given(cuts=CUTS, newline=st.sampled_from(["\n", "\r\n", "\r"]))
def test_any_chunking_gives_the_same_reply(ask, spec, cuts, newline):
    lines = [f"data: {json.dumps(event, ensure_ascii=False)}{newline * 2}" for event in events_of(CALLS[spec])]
    expected = ask(CALLS[spec], spec)
    assert expected.reply
    assert joined(ask(Response(cut("".join(lines).encode(), cuts)), spec)) == joined(expected)


@given(thought=st.text("ab <>/[tk\n"), text=st.text("ab <>/[tk\n"), cuts=CUTS)
def test_tags_split_anywhere_sort_the_text_live_as_at_the_end(thought, text, cuts):
    whole = f"<think>{thought}</think>{text}."
    live = LiveText()
    deltas = [delta for piece in cut(whole, cuts) for delta in live.feed(piece)]
    shown = tuple("".join(d.text for d in deltas if d.channel == channel) for channel in ("thought", "text"))
    assert shown == split_thought(whole) == (thought, f"{text}.")


@given(expression=st.text('2+`{}"\\<é\n'), cuts=CUTS)
def test_a_written_call_split_anywhere_is_recovered_and_never_shown(ask, expression, cuts):
    written = json.dumps({"name": "calculator", "arguments": {"expression": expression}})
    result = ask(chat(*cut(f"Sum.<tool_call>{written}</tool_call>", cuts)))
    assert (result.shown("text"), result.reply.calls[0].arguments) == ("Sum.", {"expression": expression})


@pytest.mark.parametrize("spec", CALLS)
@given(new=JSON, data=st.data())
def test_a_stream_of_the_wrong_shape_is_an_error_or_a_reply_that_can_be_logged(ask, spec, new, data):
    events = events_of(CALLS[spec])
    at = data.draw(st.integers(0, len(events) - 1))
    events[at] = replace_one(events[at], new, data)
    result = ask(sse(*events), spec)
    assert all(isinstance(delta.text, str) for delta in result.deltas)
    assert result.error or json.dumps(hosted_model(spec, Settings()).render(request(turn_of(result.reply))))


@pytest.mark.parametrize("spec", CALLS)
@given(new=JSON, data=st.data())
def test_garbage_in_place_of_opaque_data_still_gives_the_call_and_its_result(ask, spec, new, data):
    turn = turn_of(ask(CALLS[spec], spec).reply)
    turn = replace(turn, opaque=replace_one(turn.opaque, new, data))
    assert json.dumps(hosted_model(spec, Settings()).render(request(turn))).count("2+2") == 3
