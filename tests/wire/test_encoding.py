"""What is kept from one request to the next changes neither its bytes nor its hash."""

import hashlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from observable_agent.config import Settings
from observable_agent.log.events import Call
from observable_agent.models.hosted import hosted_model
from observable_agent.wire.encoding import CHUNK_BYTES, Digester, Encoded, Settled, digest, settle
from observable_agent.wire.request import Exchange, ModelTurn, Request, UserTurn
from tests.models.hosted import wire

VALUES = st.recursive(
    st.none() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner) | st.dictionaries(st.text(), inner).map(Settled),
    max_leaves=12,
)


@given(st.dictionaries(st.text(), VALUES, max_size=4))
def test_a_body_is_hashed_and_sent_as_plain_json(body):
    assert digest(body) == hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()[:16]
    assert bytes(Encoded(body)) == json.dumps(body, ensure_ascii=False, separators=(",", ":")).encode()


ALIKE = st.sampled_from([{"a": 1, "b": [0.0]}, {"a": True, "b": [0.0]}, {"b": [0.0], "a": 1}, {"a": 1, "b": [-0.0]}])


@given(st.lists(st.lists(ALIKE, max_size=4), max_size=5))
def test_requests_that_share_their_messages_are_still_hashed_and_sent_as_they_came(histories):
    digester, before = Digester(), None
    for text in map(json.dumps, histories):
        body = {"messages": json.loads(text)}
        settle(body["messages"], before)
        before = body["messages"]
        assert json.dumps(before) == text
        assert digester.of(body) == digest({"messages": json.loads(text)})


def test_a_large_body_goes_in_chunks_that_make_up_the_whole():
    encoded = Encoded({"messages": [{"content": f"é{number}" * 5000} for number in range(60)]})
    chunks = list(encoded.chunks())
    assert b"".join(chunks) == bytes(encoded) and len(encoded) == sum(map(len, chunks))
    assert len(chunks) > 2 and max(map(len, chunks)) < 2 * CHUNK_BYTES


@pytest.mark.parametrize("spec", [*wire.CALLS, "compatible:mistral-small"])
def test_a_message_that_joins_a_turn_in_one_request_is_not_left_in_it_for_the_next(spec):
    def turn():
        return ModelTurn(exchanges=(Exchange(Call(id="1", tool="calculator"), "4"),))

    def sent(step):
        request = Request("", (UserTurn("?"), step, UserTurn("Careful.")))
        return bytes(Encoded(hosted_model(spec, Settings()).render(request)))

    shared = turn()
    assert sent(shared) == sent(shared) == sent(turn())
    assert sent(shared).count(b"Careful.") == 1
