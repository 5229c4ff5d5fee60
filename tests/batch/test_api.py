import csv
import io
import json
from types import SimpleNamespace

import pytest
from fastapi.testclient import TestClient

from observable_agent.config import load_settings
from observable_agent.log.events import RunContinued
from observable_agent.log.writing import stamp
from observable_agent.store import batches, open_store
from observable_agent.web.app import api_app
from tests.batch.doubling import except_at, report, write_tasks
from tests.support.chat import DAILY_QUOTA, Say
from tests.support.product import AS_OWNER, TOKEN


def api(**given):
    """The routes, in this process. They only read, so they need no runner."""
    app, settings = api_app(), load_settings(**{"owner_token": TOKEN} | given)
    app.state.service = SimpleNamespace(settings=settings, store=open_store(settings.database_url))
    return TestClient(app, "http://127.0.0.1/api/v1", headers=None if given else AS_OWNER)


def test_two_batches_are_listed_read_and_paired_by_task(chat, tmp_path, either_database):
    chat.script = except_at({(1, 2): Say("No idea.")})
    a = report(write_tasks(tmp_path, 5))
    chat.script = except_at({(2, 2): Say("No idea."), (4, 1): DAILY_QUOTA})
    other = tmp_path / "other.txt"
    other.write_text("".join(f"Double {n}\t{2 * n}\n" for n in (3, 2, 1, 6, 4)))
    b = report(other, "--concurrency", 1)

    with api() as client:
        listed = [(one["id"], one["rows"], one["answered"]) for one in client.get("/batches").json()]
        assert listed == [(b["id"], 5, 4), (a["id"], 5, 5)]
        assert client.get(f"/batches/{a['id']}").json() == a
        diff = client.get(f"/batches/{a['id']}/diff/{b['id']}").json()
    changes = ["better", "worse", "same", "unknown", "only_a", "only_b"]
    assert [pair["change"] for pair in diff["rows"]] == changes
    assert diff["changes"] == dict.fromkeys(changes, 1)
    assert diff["rows"][0]["b"] == b["rows"][2]


def test_a_finished_batch_is_listed_without_its_rows_until_one_of_its_runs_changes(
    chat, tmp_path, either_database, monkeypatch
):
    chat.script = except_at({})
    run_id = report(write_tasks(tmp_path, 2))["rows"][0]["run_id"]
    store = open_store(load_settings().database_url)
    with api() as client:
        [before] = client.get("/batches").json()
        with monkeypatch.context() as patch:
            patch.delattr(batches, "rows_of")
            assert client.get("/batches").json() == [before]
        store.reopen(stamp([RunContinued()], run_id, store.row(run_id).head))
        [after] = client.get("/batches").json()
    assert [(one["status"], one["answered"]) for one in (before, after)] == [("finished", 2), ("running", 1)]


def test_any_text_is_stored_and_exported_as_text(chat, tmp_path, either_database, monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-0123456789")
    chat.script, file = [Say("@SUM(A1)")], tmp_path / "odd\udcff.jsonl"
    file.write_text(json.dumps({"task": "=1+1 é\0\ud800 sk-0123456789", "expected": -5, "id": "+\0x"}))
    batch_id = report(file)["id"]
    with api() as client:
        assert client.get("/batches").status_code == client.get(f"/batches/{batch_id}").status_code == 200
        export = client.get(f"/batches/{batch_id}/export")
    assert export.headers["content-type"] == "text/csv; charset=utf-8"
    assert export.content.startswith(b"\xef\xbb\xbf")
    [row] = csv.DictReader(io.StringIO(export.content.decode("utf-8-sig")))
    assert (row["id"], row["task"]) == (r"'+\x00x", r"'=1+1 é\x00� [masked]")
    assert (row["expected"], row["answer"], row["correct"], row["cost"]) == ("-5", "'@SUM(A1)", "false", "")


def test_an_odd_id_is_not_found(either_database):
    with api() as client:
        for odd in ("nope", "%00", "%ED%A0%80", "%25", "'%20OR%201=1", "é", "a" * 5000):
            for path in (odd, f"{odd}/export", f"{odd}/diff/{odd}"):
                assert client.get(f"/batches/{path}").status_code == 404
        assert client.get("/batches", params={"limit": 10**30}).status_code == 422


@pytest.mark.parametrize(("token", "status"), [("", 401), ("v" * 30, 403), ("o" * 30, 200)])
def test_on_a_public_server_batches_are_the_owners(chat, tmp_path, token, status):
    chat.script = [Say("2")]
    one = report(write_tasks(tmp_path, 1))["id"]
    with api(public=True, owner_token="o" * 30) as client:
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        for path in ("", f"/{one}", f"/{one}/export", f"/{one}/diff/{one}"):
            assert client.get(f"/batches{path}", headers=headers).status_code == status
