import json
import signal
import sys
import threading

import httpx2
import pytest
from typer.testing import CliRunner

from observable_agent import Agent
from observable_agent.cli import app
from observable_agent.runtime import traces
from tests.runtime.traces.conftest import attributes
from tests.support.chat import Fail, Say, calc
from tests.support.product import AS_OWNER, background, cli, serving, until

SCRIPT = [calc("1/0"), Say("It is undefined.")]
NOWHERE = {"OTEL_EXPORTER_OTLP_ENDPOINT": "http://127.0.0.1:9"}
ERROR = 2


@pytest.mark.slow
def test_a_short_process_sends_its_trace_and_the_command_sends_the_same_later(chat, receiver):
    chat.script = SCRIPT
    env = receiver.env | {"OTEL_EXPORTER_OTLP_HEADERS": "x-team=blue"}
    assert cli("run", "A private task", env=env).returncode == 0
    root, first, call, second = live = list(until(lambda: receiver.spans))
    assert [span.name for span in (first, call, second)] == [
        "chat scripted",
        "execute_tool calculator",
        "chat scripted",
    ]
    assert {span.parent_span_id for span in live[1:]} == {root.span_id}
    assert [span.status.code == ERROR for span in live] == [False, False, True, False]
    assert attributes(second)["gen_ai.usage.output_tokens"] == 13
    assert (receiver.services, receiver.headers[0]["x-team"]) == ({"observable-agent"}, "blue")
    assert not any(words in receiver.raw for words in (b"private", b"1/0", b"undefined"))
    assert cli("send-traces", "--all", env=env).stdout == "Sent 1 run.\n"
    assert receiver.spans[4:] == live


@pytest.fixture
def sending(receiver, monkeypatch):
    """This process sends its traces there, through an outbox of its own."""
    for name, value in receiver.env.items():
        monkeypatch.setenv(name, value)
    traces._outbox.cache_clear()
    yield receiver
    traces._outbox.cache_clear()


def test_no_content_is_sent_unasked(chat, sending):
    chat.script = SCRIPT
    Agent().run("A private task")
    until(lambda: len(sending.spans) == 4)
    assert not any(words in sending.raw for words in (b"private", b"1/0", b"undefined"))


def test_content_is_sent_on_request_but_masked_and_a_failed_run_is_an_error(chat, sending, monkeypatch):
    chat.script = [Fail(401)]
    monkeypatch.setenv("OBSERVABLE_AGENT_OTEL_CONTENT", "1")
    monkeypatch.setenv("OBSERVABLE_AGENT_EXPORT_MASK", "Ann")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "ours")
    run = Agent().run(f"A private task of Ann, ghp_{'a1' * 18}")
    root, request = live = list(until(lambda: sending.spans))
    assert "A private task of [masked], [masked]" in attributes(root)["gen_ai.input.messages"]
    assert (root.status.code, attributes(request)["error.type"], sending.services) == (ERROR, "auth", {"ours"})
    CliRunner().invoke(app, ["send-traces", run.id], catch_exceptions=False)
    assert sending.spans[2:] == live


@pytest.mark.slow
def test_a_receiver_that_refuses_or_hangs_keeps_no_process_waiting(chat, receiver):
    chat.script = SCRIPT
    receiver.awake.clear()
    for env in (NOWHERE, receiver.env):
        done = cli("run", "A task", env=env | {"OTEL_EXPORTER_OTLP_TIMEOUT": "100000"})
        assert (done.returncode, done.stdout) == (0, "It is undefined.\n")
        assert done.stderr.count("send-traces") == 1


@pytest.mark.slow
def test_the_command_fails_clearly_with_no_receiver(chat):
    chat.script = SCRIPT
    Agent().run("A task")
    assert "Set OTEL_EXPORTER_OTLP_ENDPOINT" in cli("send-traces", "last").stderr
    done = cli("send-traces", "last", env=NOWHERE | {"OTEL_EXPORTER_OTLP_TIMEOUT": "0.5"})
    assert (done.returncode, "The receiver failed after 0 runs" in done.stderr) == (1, True)


@pytest.mark.slow
def test_without_the_extra_the_run_goes_on_and_the_extra_is_named(chat):
    chat.script = SCRIPT
    program = "import sys; sys.modules['opentelemetry.exporter'] = None; from observable_agent.cli import main; main()"
    with background("run", "A task", env=NOWHERE, command=[sys.executable, "-c", program]) as started:
        assert started.process.wait(120) == 0
        assert "'otel' extra" in started.output


@pytest.mark.slow
def test_a_server_sends_stopped_runs_and_ends_cleanly_with_streams_open(chat, receiver):
    chat.script = [Say("Late.", thought="Thinking.", hold=(hold := threading.Event()))]
    env = receiver.env | {"OBSERVABLE_AGENT_LOG_JSON": "1"}
    with (
        serving(env=env) as server,
        httpx2.Client(base_url=f"{server.url}/api/v1", headers=AS_OWNER, timeout=60) as http,
    ):
        assert [http.get(path).json() for path in ("/health", "/ready")] == [{"status": "ok"}] * 2
        assert http.get("/health", headers={"Host": "elsewhere.example"}).status_code == 403
        stopped, going = (http.post("/runs", json={"task": "A private task"}).json()["id"] for _ in range(2))
        until(lambda: len(chat.requests) == 2)
        http.post(f"/runs/{stopped}/stop")
        root, _ = until(lambda: receiver.spans)
        assert attributes(root)["observable_agent.run.outcome"] == "cancelled"
        share = http.post(f"/runs/{going}/share").json()["share"]
        with (
            http.stream("GET", f"/runs/{going}/events", params={"share": share}) as events,
            http.stream("GET", f"{server.url}/ui/runs/{going}/feed") as feed,
        ):
            server.process.send_signal(signal.SIGINT)
            events.read(), feed.read()
        assert server.process.wait(60) == 0
        lines = [json.loads(line) for line in server.output.splitlines()]
    hold.set()
    assert [(line["level"], line.get("run")) for line in lines] == [("info", None), ("info", stopped)], lines
    assert len(receiver.spans) == 2
    assert Agent().load(going).outcome == "interrupted"
