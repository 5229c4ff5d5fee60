"""Forks of a watched run, without its program. The provider is scripted."""

import json
import os

import pytest
from aiohttp import web

from observable_agent import Agent as Ours
from observable_agent.config import load_settings
from observable_agent.errors import UsageError
from observable_agent.log.sent import attempts
from observable_agent.runtime.seen import seen
from observable_agent.store import open_store
from observable_agent.wire.history import SKIP_SIGNATURE
from tests.relay.agents import FORMATS, Agent, asked, recorded
from tests.relay.conftest import provider  # noqa: F401
from tests.relay.talking import reply_to, send, system, user
from tests.support.provider import ANSWER, KEY, RESULT, TASK, Turn, look_up_then_answer
from tests.support.provider import provider as another_provider

pytestmark = pytest.mark.usefixtures("provider")
MARROW = {"town": "Marrow"}


@pytest.fixture
def model(request):
    return request.getfixturevalue("provider")


def watched(format="chat", **options):
    [run] = recorded(Agent(format, **options).run)
    return run


def turns(*replies):
    due = iter(replies)
    return lambda _: next(due)


@pytest.mark.parametrize("format", FORMATS)
def test_the_model_is_sent_the_original_request_with_only_the_edit(model, format):
    run = watched(format, settings={"top_p": 0.5})
    first, second = model.heard
    model.script = lambda _: Turn("Seven.")
    for step, edit, like, old, new in (
        (2, {}, second, "", ""),
        (1, {"observation": "It has 7."}, second, RESULT, "It has 7."),
        (1, {"instructions": "Guess."}, first, "Answer from the register.", "Guess."),
    ):
        fork = Ours().fork(run, step, **edit)
        sent = model.heard[-1]
        assert sent.body == json.loads(like.data.decode().replace(old, new))
        assert (sent.target, fork.answer, fork.summary["group"]) == (like.target, "Seven.", None)
        names = ("authorization", "x-api-key", "x-goog-api-key", "anthropic-version")
        assert [sent.headers.get(name) for name in names] == [like.headers.get(name) for name in names]
        assert list(attempts(fork.events))[-1].body == sent.body
        assert not list(attempts(fork.events))[-1].sent.instructions  # that would say that the program changed them
        assert seen(fork.events, len(fork.steps), load_settings()).exact
        assert not any(KEY in event.model_dump_json() for event in fork.events)


@pytest.mark.parametrize("format", FORMATS)
def test_a_known_call_gets_its_recorded_result_and_another_waits_for_a_person(model, format):
    run = watched(format)
    model.script = turns(Turn(calls=[("population", {"town": "Quillhaven"}), ("population", MARROW)]), Turn("Both."))
    waiting = Ours().fork(run, 1, say="And Marrow?")
    assert (waiting.outcome, [call.arguments for call in waiting.waiting]) == ("waiting", [MARROW])
    with pytest.raises(UsageError, match="Give its result"):
        Ours().approve(waiting)
    fork = Ours().approve(waiting, result="Marrow has 12.")
    history = asked(model.heard[-1]).history
    assert [(entry.kind, entry.text) for entry in history if entry.kind in ("user", "result")] == [
        ("user", TASK),
        ("user", "And Marrow?"),
        ("result", RESULT),
        ("result", "Marrow has 12."),
    ]
    assert (fork.answer, [call.origin for call in fork.steps[0].calls]) == ("Both.", ["recorded", "edited"])


@pytest.mark.parametrize("format", FORMATS)
def test_other_arguments_run_on_a_loaded_tool_of_the_same_name(model, format):
    def population(town: str) -> str:
        """Ours."""
        return f"{town} has 12."

    run = watched(format)
    model.script = lambda _: Turn("Twelve.")
    assert Ours().fork(run, 1, arguments=MARROW).outcome == "waiting"
    assert Ours(tools=[population]).fork(run, 1, arguments=MARROW).answer == "Twelve."
    sent = asked(model.heard[-1])
    assert [entry.text for entry in sent.history if entry.text] == [TASK, json.dumps(MARROW), "Marrow has 12."]
    assert (sent.continues, sent.tools[0].description) == (None, "Look a town up.")
    assert (SKIP_SIGNATURE.encode() in model.heard[-1].data) == ("gemini" in format)


def test_a_loaded_tool_that_the_original_used_waits_for_approval(model):
    ledger = []

    def population(town: str) -> str:
        """It acts."""
        ledger.append(town)
        return "12"

    run, ours = watched(), Ours(tools=[population])
    model.script = turns(Turn(calls=[("population", MARROW)]), Turn("Twelve."))
    waiting = ours.fork(run, 1)
    assert (waiting.outcome, ledger) == ("waiting", [])
    assert (ours.approve(waiting).answer, ledger) == ("Twelve.", ["Marrow"])


def test_a_fork_of_a_fork_leaves_a_later_edit_behind(model):
    run = watched()
    later = Ours().fork(run, 2, say="In words.", instructions="Spell it.")
    Ours().fork(later, 1, observation="48,210 or so.")
    assert model.heard[-1].body == json.loads(model.heard[1].data.decode().replace(RESULT, "48,210 or so."))


def test_a_call_written_as_text_is_answered_as_text(model):
    act = Turn("Action: population\nAction Input: Quillhaven")
    model.script = turns(act, Turn(ANSWER), act, Turn("Same."))

    def program():
        messages = [system("Wait for the Observation: line."), user(TASK)]
        reply_to([*messages, reply_to(messages, tools=[]), user(f"Observation: {RESULT}")], tools=[])

    [run] = recorded(program)
    assert Ours().fork(run, 1, observation="7").answer == "Same."
    said = [entry.text for entry in asked(model.heard[-1]).history]
    assert said == [TASK, act.text, "Observation: 7", act.text, f"Observation: {RESULT}"]


@pytest.mark.parametrize("format", FORMATS)
def test_a_follow_up_and_another_model(model, format):
    run = watched(format)
    model.script = lambda _: Turn("Yes.")
    assert Ours().follow_up(run, "Sure?").answer == "Yes."
    assert [entry.text for entry in asked(model.heard[-1]).history][-2:] == [ANSWER, "Sure?"]
    Ours().fork(run, 2, model=f"{run.summary['model'].partition(':')[0]}:other")
    assert asked(model.heard[-1]).model == "other"
    with pytest.raises(UsageError, match="its program's own address"):
        Ours().fork(run, 2, model="ollama:qwen3")


def test_a_failed_fork_resumes_but_a_programs_own_run_does_not(model):
    run = watched(steps=1)
    with pytest.raises(UsageError, match="Fork it"):
        Ours().resume(run)
    model.script = lambda _: web.json_response({"error": {"message": f"Bad key {KEY}"}}, status=401)
    failed = Ours().fork(run, 1, observation=RESULT)
    assert (failed.outcome, failed.error.kind, KEY in failed.error.message) == ("failed", "auth", False)
    model.script = look_up_then_answer
    assert Ours().resume(failed).answer == ANSWER
    assert model.heard[-1].body == model.heard[-2].body


def test_a_model_that_loops_on_recorded_results_is_stopped(model):
    run = watched()
    model.script = lambda _: Turn(calls=[("population", {"town": "Quillhaven"})])
    fork = Ours(max_steps=2).fork(run, 1)
    assert (fork.outcome, len(fork.steps)) == ("limit", 4)


@pytest.mark.parametrize(
    ("format", "settings"),
    [
        ("responses", {"tools": [{"type": "mcp", "server_label": "shop", "require_approval": "never"}]}),
        ("anthropic", {"mcp_servers": [{"type": "url", "name": "shop", "url": "http://127.0.0.1:9/mcp"}]}),
        ("gemini", {"tools": [{"mcpServers": [{"name": "shop"}]}]}),
    ],
)
def test_the_provider_is_not_asked_to_call_the_programs_mcp_server_again(model, format, settings):
    model.script = lambda _: Turn("Refunded.")
    run = watched(format, settings=settings)
    with pytest.raises(UsageError, match="MCP server"):
        Ours().fork(run, 1)
    with pytest.raises(UsageError, match="MCP server"):
        Ours().tries(run, 1, times=2)
    assert len(model.heard) == 1


def test_nothing_is_sent_if_the_variable_leads_elsewhere_now(model, monkeypatch):
    run = watched()
    with another_provider() as other:
        monkeypatch.setenv("OPENAI_BASE_URL", f"{other.url}/v1")
        with pytest.raises(UsageError, match=f"Set OPENAI_BASE_URL={model.url}/v1"):
            Ours().fork(run, 2)
    assert (len(model.heard), other.heard, len(open_store(load_settings().database_url).find(limit=9))) == (2, [], 1)


def test_the_key_comes_from_the_variable_that_the_program_used(model, monkeypatch):
    monkeypatch.setenv("GATEWAY_KEY", "gateway-0123456789")
    monkeypatch.setenv("OPENAI_API_KEY", os.environ["GATEWAY_KEY"] + "-no")
    model.script = lambda _: Turn(ANSWER)
    body = {"model": "m", "messages": [user(TASK)]}
    [run] = recorded(lambda: send("POST", "/chat/completions", key=os.environ["GATEWAY_KEY"], json=body))
    Ours().fork(run, 1)
    assert model.heard[-1].headers["authorization"] == "Bearer gateway-0123456789"
    monkeypatch.delenv("GATEWAY_KEY")
    with pytest.raises(UsageError, match="GATEWAY_KEY isn't set"):
        Ours().fork(run, 1)


@pytest.mark.parametrize(
    ("old", "new", "refusal"),
    [
        ('"key_variable":"OPENAI_API_KEY"', '"key_variable":"OTHER_SECRET"', None),
        ('"variable":"OPENAI_BASE_URL"', '"variable":"OTHER_URL"', "the variable 'OTHER_URL'"),
        ('"path":"/chat', '"path":"/../other/chat', "its own path"),
        ('"stream":', '"api_base":', "the field 'api_base'"),
        ('{"function":{"name"', '{"type":"mcp","function":{"name"', "a tool that the provider runs"),
    ],
)
def test_a_file_chooses_neither_the_key_nor_where_it_goes(model, monkeypatch, tmp_path, old, new, refusal):
    monkeypatch.setenv("OTHER_SECRET", "other-0123456789")
    monkeypatch.setenv("OTHER_URL", model.url)
    watched().export(file := tmp_path / "run.jsonl")
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))
    if refusal:
        with pytest.raises(UsageError, match=refusal):
            Ours().fork(file, 1)
        assert len(model.heard) == 2
    else:
        assert Ours().fork(Ours().fork(file, 1), 2).answer == ANSWER
        assert {heard.headers["authorization"] for heard in model.heard} == {f"Bearer {KEY}"}
