"""A program is answered from its recording. The provider is scripted, and hears nothing of a replay."""

import json
import os
import uuid
from contextlib import contextmanager, suppress
from hashlib import md5
from unittest import mock

import pytest

from observable_agent.config import load_settings
from observable_agent.log.secrets import Secrets
from observable_agent.relay.replayer import Replayer
from observable_agent.runtime.rerunning import load_group, replaying, save_group
from tests.relay.agents import FORMATS, Agent, recorded
from tests.relay.talking import ask, converse, reply_to, result, send, system, user
from tests.support.provider import ANSWER, RESULT, TASK, Turn, look_up_then_answer


@contextmanager
def replayed(runs, ignore=None):
    replayer = Replayer([run.events for run in runs], Secrets.of(), ignore)
    with mock.patch.dict(os.environ):
        for name in [name for name in os.environ if name.endswith("_API_KEY")]:
            del os.environ[name]
        with replaying(replayer) as variables, suppress(KeyError):  # as a program trips over a refusal
            os.environ.update(variables)
            yield replayer
    replayer.finish()


@pytest.mark.parametrize("format", FORMATS)
def test_a_program_gets_the_recorded_bytes_with_no_key_and_no_provider(provider, format):
    first, again = Agent(format), Agent(format)
    runs = recorded(first.run)
    with replayed(runs) as replayer:
        assert again.run() == ANSWER
    assert (replayer.divergence, len(provider.heard)) == (None, 2)
    assert again.responses == first.responses
    assert [call.tool for call in replayer.calls] == ["population"]


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    ("change", "step", "what", "added"),
    [
        ({"instructions": "Be brief."}, 1, "the instructions differ", "+Be brief."),
        ({"description": "Guess."}, 1, "the tools differ", '+    "description": "Guess.",'),
        ({"task": "And Marrow?"}, 1, "a message differs", "+And Marrow?"),
        ({"tool": lambda town: "Nobody."}, 2, "a tool's result differs", "+Nobody."),
        ({"settings": {"temperature": 2}}, 1, "the request's settings differ", '+  "temperature": 2'),
    ],
)
def test_the_first_difference_is_shown(provider, format, change, step, what, added):
    with replayed(recorded(Agent(format).run)) as replayer:
        Agent(format, **change).run()
    assert f"at step {step}: {what}" in str(replayer.divergence)
    assert next(line for line in str(replayer.divergence).splitlines()[4:] if line[0] == "+").startswith(added)


def test_conversations_are_answered_in_any_order_even_if_they_began_alike(provider):
    def program(order):
        opened = {name: reply_to([user(name[0])]) for name in order}
        return {name: reply_to([user(name[0]), one, result(one, RESULT)]) for name, one in reversed(opened.items())}

    runs = recorded(lambda: program(["a1", "a2", "b"]))
    with replayed(runs) as replayer:
        assert [reply["content"] for reply in program(["b", "a2", "a1"]).values()] == [ANSWER] * 3
    assert replayer.divergence is None


@pytest.mark.parametrize("format", ["chat", "responses chain", "anthropic stream", "gemini"])
def test_the_same_task_with_other_results_may_come_in_another_order(provider, format):
    def program(*users):
        return [Agent(format, tool=lambda town, name=name: f"48,210, for {name}").run() for name in users]

    runs = recorded(lambda: program("Ann", "Bob"))
    with replayed(runs) as swapped:
        assert program("Bob", "Ann") == [ANSWER] * 2
    with replayed(runs) as changed:
        program("Bob", "Bob")
    assert (swapped.divergence, "-48,210, for Ann" in str(changed.divergence)) == (None, True)


def test_a_request_that_names_the_reply_to_another_task_is_a_difference(provider):
    def program(named):
        replies = [send("POST", "/responses", json={"input": task}).json()["id"] for task in ("Ann", "Ann", "Bob")]
        send("POST", "/responses", json={"input": "Go on.", "previous_response_id": replies[named]})

    provider.script = lambda _: Turn(ANSWER)
    runs = recorded(lambda: program(0))
    with replayed(runs) as twin:
        program(1)
    with replayed(runs) as other:
        program(2)
    assert (twin.divergence, other.divergence.step) == (None, 2)


def test_ids_of_the_programs_own_are_no_difference_but_results_that_changed_places_are(provider):
    provider.script = lambda heard: Turn(ANSWER) if b'"tool"' in heard.data else Turn(calls=[("a", {}), ("b", {})])

    def program(texts, order, *, rename):
        session = {"user": uuid.uuid4().hex, "metadata": {"at": os.urandom(4).hex()}, "trace": str(uuid.uuid4())}
        reply = reply_to([user(TASK)], **session)
        for call in reply["tool_calls"] if rename else ():
            call["id"] = uuid.uuid4().hex
        reply_to([user(TASK), reply, *(result(reply, texts[index], index) for index in order)], **session)

    for rename, order in ((True, (0, 1)), (False, (1, 0))):
        runs = recorded(lambda: program("xy", (0, 1), rename=rename))  # noqa: B023
        with replayed(runs) as same:
            program("xy", order, rename=rename)
        with replayed(runs) as swapped:
            program("yx", (1, 0), rename=rename)
        assert (same.divergence, swapped.divergence.step) == (None, 2)


@pytest.mark.parametrize("format", FORMATS)
def test_generated_ids_in_a_prompt_or_result_are_no_difference(provider, format):
    def program(figure="48,210"):
        instructions = f"Session {uuid.uuid4()}, request req_{os.urandom(8).hex()}1."
        result = json.dumps({"trace": f"pyd_ai_{uuid.uuid4().hex}", "people": figure})
        Agent(format, instructions=instructions, tool=lambda town: result).run()

    runs = recorded(program)
    with replayed(runs) as same:
        program()
    with replayed(runs) as changed:
        program("48,211")
    assert (same.divergence, changed.divergence.step) == (None, 2)


def test_an_id_that_is_data_is_a_difference(provider):
    one, two, new = (str(uuid.uuid4()) for _ in range(3))

    def divergence(was, now):
        runs = recorded(Agent("chat", task=was).run)
        with replayed(runs) as replayer:
            Agent("chat", task=now).run()
        return str(replayer.divergence)

    assert f"+{two}" in divergence(f"From {one} to {two}", f"From {two} to {one}")
    assert "a message differs" in divergence("Order order_12345678", "Order order_12345679")
    assert "a message differs" in divergence(*(f"Sum {md5(text).hexdigest()}" for text in (b"a", b"b")))
    provider.script = lambda heard: Turn(ANSWER) if b"48,210" in heard.data else Turn(calls=[("a", {"town": one})])
    assert f"-{one}\n+{new}" in divergence(f"Refund {one}", f"Refund {new}")


def test_stopping_short_and_going_on_are_differences(provider):
    runs = recorded(Agent("chat").run)
    with replayed(runs) as short:
        Agent("chat", steps=1).run()
    with replayed(runs) as long:
        Agent("chat").run()
        assert ask([user("One more.")]).status_code == 400
    assert f"without sending this request (run {runs[0].id[:8]})" in str(short.divergence)
    assert "+One more." in str(long.divergence)


def test_a_failure_that_a_retry_got_past_is_skipped_and_a_final_one_is_served_as_often_as_asked(provider):
    from aiohttp import web

    def script(heard):
        fails = len(provider.heard) == 1 or b"doomed" in heard.data
        return web.json_response({"error": {"message": "Busy."}}, status=503) if fails else Turn(ANSWER)

    provider.script = script
    runs = recorded(lambda: [ask([user(text)]) for text in (TASK, TASK, "doomed")])
    with replayed(runs) as replayer:
        assert [ask([user(text)]).status_code for text in (TASK, "doomed", "doomed")] == [200, 503, 503]
        assert send("POST", "/embeddings", json={}).status_code == 400
    assert (replayer.divergence, dict(replayer.unanswered)) == (None, {"POST /embeddings": 1})


def test_exported_files_replay_as_a_group_and_a_masked_secret_is_no_difference(provider, tmp_path):
    def program(pin, more=""):
        return [converse(task, lambda _: RESULT, system(f"Use pin-{pin}.\nBe kind.{more}")) for task in (TASK, "Two")]

    save_group(recorded(lambda: program(1234)), tmp_path / "kept", mask=[r"pin-\d+"])
    (tmp_path / "kept/other.jsonl").write_text('{"not": "a run"}\n')
    files = sorted((tmp_path / "kept").glob("*.jsonl"))
    assert not any("1234" in json.loads(file.open().readline()).get("instructions", "") for file in files)
    group = load_group(files[0], load_settings())
    with replayed(group) as same:
        program(9876)
    with replayed(group) as changed:
        program(9876, " Be quick.")
    assert (len(group), same.divergence) == (2, None)
    assert "+Be kind. Be quick." in str(changed.divergence)
    assert "9876" not in str(changed.divergence)


def test_a_call_with_a_masked_argument_is_never_handed_over(provider, tmp_path):
    save_group(recorded(Agent("chat").run), tmp_path / "kept", mask=["Quillhaven"])
    towns = []
    with replayed(load_group(tmp_path / "kept", load_settings())) as replayer:
        Agent("chat", tool=towns.append).run()
    assert (towns, replayer.calls) == ([], [])
    assert "the call to population holds [masked]" in str(replayer.divergence)


def test_what_is_ignored_is_left_out_on_both_sides(provider):
    provider.script = look_up_then_answer
    runs = recorded(Agent("chat", settings={"seed": 1}).run)
    with replayed(runs, lambda body: body | {"seed": 0}) as replayer:
        assert Agent("chat", settings={"seed": 2}).run() == ANSWER
    assert replayer.divergence is None
