"""What is kept of a long run is never stale or another's, and nobody waits for its checks."""

import json
import secrets
import threading

import pytest

from observable_agent.checks import findings
from observable_agent.log import runfile
from observable_agent.store import open_store
from observable_agent.store.kept import LONG_CHARS
from tests.support.chat import Say
from tests.support.logs import run, step
from tests.web.api.conftest import Client, site

NAME = "Quentin Zabriskie"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with site(tmp_path_factory.mktemp("long"), export_mask=[NAME]) as server:
        server.store = open_store(server.env["OBSERVABLE_AGENT_DATABASE_URL"])
        yield server


def long_run(run_id=None):
    steps = step(1, text=f"The crate of {NAME} weighs 48,213 kg."), step(2, text="\n" * LONG_CHARS + "The end.")
    return run(run_id or secrets.token_hex(8), *steps, answer="The crate weighs 48,213 kg.")


def bring(server, text):
    return server.owner.post("/runs/import", content=text).raise_for_status().json()["id"]


def feed(server, run_id):
    return f"{server.url}/ui/runs/{run_id}/feed"


@pytest.fixture
def checking(monkeypatch):
    """Checks wait until this is set."""
    free, real = threading.Event(), findings.checked
    monkeypatch.setattr(findings, "checked", lambda state: free.wait(30) and real(state))
    yield free
    free.set()


def test_a_long_run_shows_its_answer_and_is_listed_before_it_is_checked(server, checking):
    server.store.create(log := long_run())
    with server.owner.stream("GET", feed(server, log[0].run_id)) as response:
        frames = (json.loads(line[5:]) for line in response.iter_lines() if line.startswith("data:"))
        first = next(frames)["put"]
        assert "The crate weighs 48,213 kg." in first and "Checking the answer" in first
        listed = server.owner.get("/runs")
        assert listed.json()[0]["id"] == log[0].run_id and listed.headers["Runs-Unindexed"] == "1"
        checking.set()
        assert any("1 quoted" in frame.get("put", "") for frame in frames)


@pytest.mark.parametrize("how", ["imported", "opened"])
def test_its_checks_outlast_the_process(server, monkeypatch, how):
    log = long_run(run_id := secrets.token_hex(8))
    if how == "imported":
        bring(server, runfile.dumps(log))
    else:
        server.store.create(log)
        server.owner.get(feed(server, run_id))
    before = server.owner.get(f"/runs/{run_id}").json()
    findings._slot.cache_clear()
    monkeypatch.delattr(findings, "checked")
    assert server.owner.get(f"/runs/{run_id}").json() == before
    assert [receipt["status"] for receipt in before["receipts"]] == ["quoted"]


def test_what_was_kept_for_its_owner_never_reaches_a_share_link(server):
    run_id = bring(server, runfile.dumps(long_run()))
    share = {"share": server.owner.post(f"/runs/{run_id}/share").json()["share"]}
    with Client(server) as guest:
        for route in [feed(server, run_id), f"/runs/{run_id}"] * 2:
            assert NAME in server.owner.get(route).text
            shown = guest.get(route, params=share).text
            assert "[masked]" in shown and "Zabriskie" not in shown


def test_a_run_that_takes_the_id_of_a_deleted_one_shows_as_itself(server):
    file = runfile.dumps(long_run(run_id := secrets.token_hex(8)))
    for text, tally in ((file, "1 quoted"), (file.replace("kie weighs 48,213", "kie weighs 48,231"), "1 not found")):
        assert bring(server, text) == run_id
        first, second = (server.owner.get(feed(server, run_id)).text for _ in range(2))
        assert tally in first and second == first
        server.owner.delete(f"/runs/{run_id}")
        assert server.owner.get(feed(server, run_id)).status_code == 404


def test_a_request_of_many_chunks_reaches_the_model_whole(server):
    text = "é" * 300_000
    run_id = bring(server, runfile.dumps(run(secrets.token_hex(8), step(1, text=text))))
    server.chat.script = [Say("Yes.")]
    asked = server.owner.post(f"/runs/{run_id}/follow-up", json={"task": "Sure?"}).raise_for_status().json()["id"]
    assert server.owner.finished(asked)["answer"] == "Yes."
    assert text in json.dumps(server.chat.requests[-1], ensure_ascii=False)
