"""A key goes where it would have gone without us, or nowhere."""

import os
import sys

import pytest
from aiohttp import web

from observable_agent import Agent
from observable_agent.errors import UsageError
from observable_agent.relay import upstreams
from observable_agent.relay.code import code_of
from observable_agent.relay.entrance import Entrance
from observable_agent.relay.upstreams import UnsureError
from observable_agent.web.watching import watch
from observable_agent.wire.proxies import proxy_for
from tests.relay.talking import ask, converse, send, user
from tests.support import provider as scripted
from tests.support.provider import TASK

GATEWAY, OTHER = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"
OPENAI = upstreams.PROVIDERS["OPENAI_BASE_URL"]
OWN = {"OPENAI_API_KEY": "gateway-key"}
FALLBACKS = [
    'os.getenv("OPENAI_BASE_URL", "%s")',
    "os.environ.setdefault(\n    'OPENAI_BASE_URL',\n    '%s')",
    'os.environ.get("OPENAI_BASE_URL") or "%s"',
    "process.env.OPENAI_BASE_URL ?? `%s`",
]
FALLBACK = f'os.getenv("OPENAI_BASE_URL", "{GATEWAY}")'


@pytest.fixture
def leads(tmp_path, monkeypatch):
    """Where a request with this key would be sent. Nothing is sent."""
    (tmp_path / "work/app").mkdir(parents=True)
    (tmp_path / "work/app/agent.py").touch()
    monkeypatch.chdir(tmp_path / "work")

    def leads(key, files=(), environ=(), command=("python", "app/agent.py"), named=(), variable="OPENAI_BASE_URL"):
        for name, text in dict(files).items():
            (tmp_path / "work" / name).write_bytes(text.encode())
        routes = upstreams.routes(dict(environ), upstreams.env_files(command), named, code_of(command))
        return next(route for route in routes if route.variable == variable).upstream_for([key]).url

    return leads


def env(url=GATEWAY, key="gateway-key"):
    return f"OPENAI_BASE_URL={url}\nOPENAI_API_KEY={key}\n"


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({"environ": OWN}, OPENAI),
        ({"environ": OWN | {"OPENAI_BASE_URL": ""}}, OPENAI),
        ({"files": {"app/agent.py": "OpenAI(api_key='gateway-key')"}}, OPENAI),
        ({}, UnsureError),
        ({"files": {"app/agent.py": "import llm", "app/llm.py": "KEY = 'gateway-key'"}}, UnsureError),
        *(
            ({"environ": OWN, "files": {"app/agent.py": line, f"app/{name}": FALLBACK}}, expected)
            for line, name, expected in (
                ("from llm import client", "llm.py", UnsureError),
                ("import os, llm", "llm.py", UnsureError),
                ("from . import llm", "llm.py", UnsureError),
                ("from app.llm import client", "llm.py", UnsureError),
                ("const llm = require('./llm')", "llm.js", UnsureError),
                ("import os", "llm.py", OPENAI),
            )
        ),
        ({"environ": {"DEEPSEEK_API_KEY": "gateway-key"}}, UnsureError),
        *(({"environ": OWN, "files": {"app/agent.py": line % GATEWAY}}, UnsureError) for line in FALLBACKS),
        ({"environ": OWN, "command": ["python", "-c", FALLBACKS[0] % GATEWAY]}, UnsureError),
        ({"environ": OWN, "files": {"app/agent.py": FALLBACKS[0] % OPENAI}}, OPENAI),
        ({"environ": OWN, "files": {"app/agent.py": f"# OPENAI_BASE_URL={GATEWAY} python agent.py"}}, OPENAI),
        ({"environ": OWN, "files": {".env.production": f"OPENAI_BASE_URL={GATEWAY}"}}, UnsureError),
        ({"environ": {"OPENAI_BASE_URL": OTHER}, "files": {".env": env()}}, OTHER),
        ({"environ": {"OPENAI_BASE_URL": OTHER}, "named": [GATEWAY]}, GATEWAY),
        ({"named": [f"OLLAMA_HOST={GATEWAY}"], "variable": "OLLAMA_HOST"}, GATEWAY),
        ({"named": ["MINE"], "environ": {"MINE": GATEWAY}, "variable": "MINE"}, GATEWAY),
        ({"environ": {"OPENAI_API_BASE": GATEWAY}, "variable": "OPENAI_API_BASE"}, GATEWAY),
        ({"environ": {"AZURE_OPENAI_ENDPOINT": GATEWAY, "AZURE_OPENAI_API_KEY": "gateway-key"}}, UnsureError),
        ({"files": {".env": env()}}, GATEWAY),
        ({"files": {"../.env": env()}}, GATEWAY),
        ({"files": {"app/.env": env()}}, GATEWAY),
        ({"files": {"app/.env": env()}, "command": ["python", "-m", "app.agent"]}, GATEWAY),
        ({"files": {"app/.env": env()}, "command": ["adk", "run", "app"]}, GATEWAY),
        ({"files": {".env.local": env()}}, GATEWAY),
        ({"files": {"prod.env": env()}, "command": ["node", "--env-file=prod.env", "x" * 5000]}, GATEWAY),
        ({"files": {".env": f'\ufeff# A note\r\nexport OPENAI_BASE_URL = "{GATEWAY}" # ours\r\n'}}, GATEWAY),
        ({"files": {".env": "AT=127.0.0.1:1\nOPENAI_BASE_URL=http://${AT}/v1"}}, GATEWAY),
        ({"files": {".env": f"OPENAI_BASE_URL={GATEWAY}"}, "environ": {"OPENAI_API_KEY": "gateway-key"}}, GATEWAY),
        ({"files": {"app/.env": env(OTHER, "other-key"), ".env": env()}}, GATEWAY),
        ({"files": {"app/.env": env(OTHER, "a-key"), ".env": env(key="b-key")}}, UnsureError),
        ({"files": {".env": env(key="stale")}, "environ": {"OPENAI_API_KEY": "gateway-key"}}, UnsureError),
        ({"files": {".env.production": env()}}, UnsureError),
        ({"files": {"app/.env": env()}, "command": ["npm", "start"]}, UnsureError),
        ({"environ": OWN, "files": {".env.example": env()}}, OPENAI),
        ({"environ": OWN, "files": {".env.production": env(key="another")}}, OPENAI),
    ],
)
def test_where_a_key_goes(leads, given, expected):
    if expected is UnsureError:
        with pytest.raises(UnsureError, match="OPENAI_BASE_URL"):
            leads("gateway-key", **given)
    else:
        assert leads("gateway-key", **given) == expected


def test_a_variable_that_would_outrank_the_gateways_is_left_unset():
    variables = [route.variable for route in upstreams.routes({"OPENAI_API_BASE": GATEWAY}, {})]
    assert variables == ["ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL", "OPENAI_API_BASE"]


def test_another_services_key_never_goes_to_the_provider_by_default(leads):
    with pytest.raises(UnsureError, match="another service"):
        leads("sk-or-v1-abc")
    assert leads("sk-proj-abc") == OPENAI
    assert leads("sk-or-v1-abc", named=[GATEWAY]) == GATEWAY


@pytest.mark.parametrize(
    ("key", "passes"),
    [
        ("sk-Qm7xT2-vLp9RkZ_c4HwNaA", False),
        ("sk-3f9a1c7be04d48a2b6c5d17e90f2a8b4", False),
        ("7c1e42ab-90d3-4f6e-8a15-b2d90c3e7f41", False),
        ("sk-proj-Qm7xT2vLp9RkZc4HwNaA", True),
        ("sk-test-0123456789abcdef", True),
        ("the-proxy-puts-the-real-key-in", True),
    ],
)
def test_a_key_that_someone_else_issued_never_goes_to_the_provider_by_default(leads, key, passes):
    """The program's own address may be in a vault, where we can't see it."""
    for given in ({"environ": {"OPENAI_API_KEY": key}}, {"files": {"app/agent.py": f"OpenAI(api_key='{key}')"}}):
        if passes:
            assert leads(key, **given) == OPENAI
        else:
            with pytest.raises(UnsureError, match="Set OPENAI_BASE_URL"):
                leads(key, **given)
    assert leads(key, environ={"OPENAI_API_KEY": key, "OPENAI_BASE_URL": OPENAI}) == OPENAI


@pytest.mark.parametrize(
    ("command", "follows"),
    [
        ([], False),
        (["python", "-c", "import openai"], False),
        (["python", "-c", "from dotenv import load_dotenv"], True),
        (["node", "--env-file=.env", "agent.js"], True),
    ],
)
def test_a_file_that_may_never_be_loaded_does_not_get_the_providers_key(monkeypatch, tmp_path, command, follows):
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={GATEWAY}")
    with monkeypatch.context() as elsewhere:
        elsewhere.setattr(sys, "platform", "darwin")
        entrance = Entrance(command)
    entrance.listener.close()
    route = entrance.routes["OPENAI_BASE_URL"]
    assert route.upstream_for(["gateway-key"], entrance.is_loaded).url == GATEWAY
    if follows:
        assert route.upstream_for(["sk-proj-abc"], entrance.is_loaded).url == GATEWAY
    else:
        with pytest.raises(UnsureError):
            route.upstream_for(["sk-proj-abc"], entrance.is_loaded)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux says whether a file has been opened")
def test_a_file_that_the_program_has_not_opened_gets_no_key_of_the_environments(provider, monkeypatch, tmp_path):
    monkeypatch.delenv("OPENAI_BASE_URL")
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={GATEWAY}")
    entrance = Entrance(["python", "agent.py"])
    entrance.listener.close()

    def leads(key):
        return entrance.routes["OPENAI_BASE_URL"].upstream_for([key], entrance.is_loaded).url

    assert leads("sk-proj-abc") == OPENAI
    with pytest.raises(UnsureError):
        leads(scripted.KEY)
    (tmp_path / ".env").read_text()
    assert leads("sk-proj-abc") == leads(scripted.KEY) == GATEWAY


def test_a_gateways_own_key_is_not_stored_when_an_error_repeats_it(provider, tmp_path):
    provider.script = lambda heard: web.json_response({"error": f"{heard.target} {heard.headers}"}, status=401)
    with watch() as watched:
        headers = {"Helicone-Auth": "Bearer h3ader-0123456789", "Idempotency-Key": "once-0123456789"}
        send("POST", "/chat/completions?subscription-key=qu3ry-0123456789", headers=headers, json={"messages": []})
    stored = b"".join(file.read_bytes() for file in tmp_path.glob("runs.db*"))
    assert [start in stored for start in (b"h3ader-", b"qu3ry-", b"once-")] == [False, False, True]
    assert watched.runs[0].outcome == "failed"


def test_a_fork_beside_the_relay_goes_where_the_relay_does_and_afterwards_by_the_variables(provider):
    with scripted.provider() as gateway:
        with watch(upstreams={"OPENAI_BASE_URL": f"{gateway.url}/v1"}) as watched:
            converse(TASK, lambda _: scripted.RESULT)
            assert Agent().fork(watched.runs[0], 1, observation="48,210 or so").answer == scripted.ANSWER
        with pytest.raises(UsageError, match=f"Set OPENAI_BASE_URL={gateway.url}"):
            Agent().fork(watched.runs[0], 1, observation="48,210 or so")
    assert (len(gateway.heard), provider.heard, len(watched.runs)) == (3, [], 1)


@pytest.mark.parametrize("option", ["", "localhost:11434", "X=ftp://host", "X=http://", "UNSET"])
def test_an_upstream_that_is_no_address_is_refused(option):
    with pytest.raises(UsageError):
        upstreams.routes({}, {}, [option])


def test_a_gateway_in_a_file_gets_its_key_and_a_doubtful_key_goes_nowhere(provider, monkeypatch, tmp_path, caplog):
    monkeypatch.delenv("OPENAI_BASE_URL")
    monkeypatch.setattr(sys.modules["__main__"], "__file__", str(tmp_path / "agent.py"), raising=False)
    (tmp_path / ".env").write_text(env(f"{provider.url}/team/v1/", "gateway-key-1234"))
    with watch() as watched:
        assert ask([user(TASK)]).status_code == 400
        send("POST", "chat/completions", key="gateway-key-1234", json={"messages": [user(TASK)]})
    assert [(heard.target, heard.headers["authorization"]) for heard in provider.heard] == [
        ("/team/v1/chat/completions", "Bearer gateway-key-1234")
    ]
    assert (len(watched.runs), "isn't from there" in caplog.text) == (1, True)
    assert "OPENAI_BASE_URL" not in os.environ


def test_a_password_in_the_address_is_sent_and_never_stored(provider, tmp_path):
    with watch(upstreams={"MINE": provider.url.replace("//", "//me:hunter-two@")}) as watched:
        send("POST", "/chat/completions", "MINE", json={"messages": [user(TASK)]})
    assert (provider.heard[0].headers["authorization"], len(watched.runs)) == ("Basic bWU6aHVudGVyLXR3bw==", 1)
    assert not any(b"hunter-two" in file.read_bytes() for file in tmp_path.glob("runs.db*"))


@pytest.mark.parametrize("place", ["the environment", ".env"])
def test_we_use_the_programs_proxy_and_the_program_goes_around_it_to_us(provider, monkeypatch, tmp_path, place):
    async def refuse(_):
        return web.Response(status=403)

    with scripted.provider() as proxy:
        proxy.handler = refuse
        variables = {"HTTPS_PROXY": proxy.url, "NO_PROXY": "inner.test"}
        if place == ".env":
            (tmp_path / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        for name, value in variables.items() if place != ".env" else ():
            monkeypatch.setenv(name, value)
        with watch(upstreams={"OPENAI_BASE_URL": "https://127.0.0.2:9/v1"}):
            assert os.environ["NO_PROXY"] == os.environ["no_proxy"] == "inner.test,127.0.0.1"
            assert ask([user(TASK)]).status_code == 502
        [heard] = proxy.heard
        assert (heard.method, heard.headers["host"], "authorization" in heard.headers) == (
            "CONNECT",
            "127.0.0.2:9",
            False,
        )
        assert proxy_for("https://a.inner.test/v1", variables) is None
