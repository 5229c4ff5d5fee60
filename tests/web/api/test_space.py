"""The `space` extra: gradio_client, and app.py."""

import json
import os
import sys
import threading
from contextlib import closing
from importlib import import_module

import httpx2
import pytest

from observable_agent.web import space
from tests.support import needs
from tests.support.chat import Say, calc
from tests.support.product import AS_OWNER, address_of, background
from tests.web.hosting import hosted

needs.module("gradio", "space")

# As the real package does on ZeroGPU, which it needs: it reports the GPU functions when Gradio is first launched.
SPACES = """
import gradio

functions, launch = [], gradio.Blocks.launch

def GPU(function):
    functions.append(function)
    return function

def reporting(*arguments, **options):
    print("GPU functions at launch:", len(functions), flush=True)
    return launch(*arguments, **options)

gradio.Blocks.launch = reporting
"""


def connect(server, headers=AS_OWNER):
    from gradio_client import Client

    return closing(Client(server.url, verbose=False, analytics_enabled=False, headers=headers))


@pytest.mark.slow
def test_gradio_client_runs_a_task(private):
    private.chat.script = [calc("125*48"), Say("6000")]
    with connect(private) as client:
        summary = client.predict("125 rows of 48?", api_name="/run")
        assert (summary["answer"], summary["receipts"][0]["status"]) == ("6000", "computed")
        with pytest.raises(ValueError, match="The task is empty"):
            client.predict("", api_name="/run")


def test_gradio_takes_nothing_for_a_file(private, tmp_path):
    file = {"path": str(tmp_path / "own.txt"), "meta": {"_type": "gradio.FileData"}}
    for bad in ({"data": [file]}, {"data": []}, {"fn_index": 9}):
        body = {"data": ["Hello"], "fn_index": 0, "session_hash": "s"} | bad
        # The first request waits for Gradio to load.
        reply = httpx2.post(f"{private.url}/gradio_api/queue/join", json=body, headers=AS_OWNER, timeout=120)
        assert reply.status_code == 400
    private.chat.script = [Say(calls=[("broken", file), ("broken", {"path": "a.txt"})]), Say("Done.")]
    with connect(private) as client:
        calls = client.predict("Read it", api_name="/run")["steps"][0]["calls"]
    assert [json.loads(call["arguments"]) for call in calls] == [file, {"path": "a.txt"}]


@pytest.mark.parametrize("headers", [{}, {"Authorization": "Bearer " + "c" * 30}], ids=["no token", "a token"])
def test_gradio_client_is_capped_like_any_visitor(public, headers):
    public.chat.script = [Say("Yes.")]
    with connect(public, headers) as client:
        assert [client.predict("Hello", api_name="/run")["answer"] for _ in range(3)] == ["Yes."] * 3
        with pytest.raises(ValueError, match="You have used your 3 runs"):
            client.predict("Hello", api_name="/run")


def test_only_the_needed_gradio_routes_exist_and_other_pages_cannot_use_them(private, tmp_path):
    for path in (f"gradio_api/file={tmp_path}", f"gradio_api/proxy={private.url}", "monitoring", "manifest.json"):
        assert httpx2.get(f"{private.url}/{path}", headers=AS_OWNER).status_code == 404
    assert httpx2.post(f"{private.url}/gradio_api/upload", files={"files": b"x"}, headers=AS_OWNER).status_code == 404
    body = {"data": ["Hello"], "fn_index": 0, "session_hash": "s"}
    forged = httpx2.post(
        f"{private.url}/gradio_api/queue/join", json=body, headers=AS_OWNER | {"Origin": "http://localhost:9"}
    )
    assert forged.status_code == 403
    assert "default-src 'self'" in httpx2.get(private.url).headers["content-security-policy"]


def test_the_first_client_hears_from_the_server_while_gradio_loads(tmp_path, monkeypatch):
    heard = threading.Event()
    monkeypatch.setattr(space, "SILENCE_SECONDS", 0.01)
    monkeypatch.setattr(space, "import_module", lambda name: heard.wait(30) and import_module(name))
    with (
        hosted(tmp_path) as server,
        httpx2.stream("GET", f"{server.url}/config", headers=AS_OWNER, timeout=60) as reply,
    ):
        pieces = reply.iter_bytes()
        assert next(pieces).isspace()
        heard.set()
        assert json.loads(b"".join(pieces))["dependencies"][0]["api_name"] == "run"


def test_without_the_extra_the_client_and_the_log_are_told_what_to_install(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(space, "find_spec", lambda name: None)
    with hosted(tmp_path) as server:
        assert "'space' extra" in httpx2.get(f"{server.url}/config", headers=AS_OWNER).json()["detail"]
    assert "'space' extra" in caplog.text


@pytest.mark.slow
def test_app_py_reports_to_zero_gpu_and_then_serves_the_page_and_the_client(chat, tmp_path):
    chat.script = [Say("Yes.")]
    (tmp_path / "spaces.py").write_text(SPACES)
    env = {"SPACE_ID": "someone/space", "SPACES_ZERO_GPU": "true", "GRADIO_SERVER_PORT": "0"}
    env["PYTHONPATH"] = os.pathsep.join([str(tmp_path), os.environ["PYTHONPATH"]])
    with background("--host", "127.0.0.1", command=[sys.executable, needs.ROOT / "app.py"], env=env) as server:
        server.url = address_of(server)
        assert "GPU functions at launch: 1" in server.output and "(public," in server.output
        assert "Watch an agent work" in httpx2.get(server.url).text
        with connect(server, {}) as client:
            assert client.predict("Hello", api_name="/run")["answer"] == "Yes."
        server.process.terminate()
        assert server.process.wait(30) == 0 and "Traceback" not in server.output


@pytest.mark.slow
def test_gradio_client_gets_a_waiting_run_back(tmp_path):
    with hosted(tmp_path, ask=["calculator"]) as server, connect(server) as client:
        server.chat.script = [calc("125*48")]
        summary = client.predict("Go", api_name="/run")
    assert (summary["outcome"], summary["steps"][0]["calls"][0]["wait"]["reason"]) == ("waiting", "asked")
