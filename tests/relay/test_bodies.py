"""What is remembered of earlier requests never changes how a later one is read."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from observable_agent.relay import bodies
from observable_agent.relay.bodies import Bodies
from observable_agent.wire.asked import LAYOUTS, read_request

MESSAGES = st.sampled_from(
    ['{"a": 1}', '{"a":1}', '{"a": 1.0}', '{"a": 12}', "{}", '{"a": "é\\ud83d😀"}', '{"a": "}, {"}', '{"input": [{}]}']
)
ODD = st.sampled_from(["1", '"{"', "[{}]", "{", "", '{"a": 1} {}', '{"a": "\ud83d"}', "\f{}"])
FRAMES = st.sampled_from(
    [
        '{"input": [@]}',
        '{"model": "é", "input"\n:\t[ @\r\n], "tools": [{}]}',
        '{"tools": [{"input": [@]}], "input": [{"b": 2}]}',
        '{"input": [@], "input": [{"b": 2}]}',
        '{"input": 7, "other": 1, "input": [@]}',
        '{"a\\"input": [@], "input": "Hello"}',
        '{"inp\\u0075t": [@]}',
        '[{"input": [@]}]',
        '{"input": [@',
        '{"input": [,@]}',
        '{"input": [@]} {}',
    ]
)
BODIES = st.builds(
    lambda frame, start, end, comma, coding: frame.replace("@", comma.join(start + end)).encode(
        coding, "surrogatepass"
    ),
    FRAMES,
    st.lists(st.just('{"a": 1}'), max_size=2),
    st.lists(MESSAGES, max_size=3) | st.lists(MESSAGES | ODD, max_size=2),
    st.sampled_from([",", " ,\n"]),
    st.sampled_from(["utf-8", "utf-8", "utf-8-sig", "utf-16"]),
)


def outcome(parse, *arguments):
    try:
        return json.dumps(parse(*arguments))
    except ValueError:
        return None


@given(st.lists(BODIES, max_size=8))
def test_each_body_is_read_or_refused_as_it_would_be_alone(requests):
    reader = Bodies()
    for data in requests:
        assert outcome(reader.parsed, data, "input") == outcome(json.loads, data)


def history(reader, *texts):
    data = json.dumps({"time": len(texts), "messages": [{"content": text} for text in texts]}).encode()
    return reader.parsed(data, "messages")["messages"]


def shared(one, other):
    return [a is b for a, b in zip(one, other, strict=False)]


def test_conversations_side_by_side_each_reuse_their_own_messages_up_to_an_edit():
    reader = Bodies()
    one, other = history(reader, *"sab"), history(reader, *"sxy")
    assert shared(one, history(reader, *"sabc")) == [True, True, True]
    edited = history(reader, *"sxYz")
    assert shared(other, edited) == [True, True, False]
    assert [message["content"] for message in (*other, *edited)] == [*"sxysxYz"]


@pytest.mark.parametrize(("limit", "value"), [("REMEMBERED", 2), ("REMEMBERED_BYTES", 100)])
def test_only_the_latest_histories_are_remembered_and_each_once(monkeypatch, limit, value):
    monkeypatch.setattr(bodies, limit, value)
    reader = Bodies()
    first, second = history(reader, "a"), history(reader, "b")
    for _ in range(3):
        assert shared(second, history(reader, "b")) == [True]
    assert shared(first, history(reader, "a")) == [True]
    history(reader, "c")
    assert shared(second, history(reader, "b")) == [False]


def test_a_shared_message_is_read_by_each_format_and_place_for_itself():
    def read(format, *messages):
        entries = read_request(format, "", {LAYOUTS[format].history: [*messages]}).history
        return [(entry.kind, entry.text, entry.at) for entry in entries]

    plain = {"role": "tool", "content": "Hello", "parts": [{"text": "Goodbye"}]}
    [kept] = Bodies().parsed(json.dumps({"input": [plain]}).encode(), "input")["input"]
    for format in LAYOUTS:
        assert read(format, kept, kept) == read(format, plain, plain)
