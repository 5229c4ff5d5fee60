import csv
import json
import signal
import threading
import time
from collections import Counter

import pytest

from observable_agent.batch import results, running
from observable_agent.batch.report import entries
from observable_agent.batch.report import report as stored_report
from observable_agent.config import load_settings
from observable_agent.errors import UsageError
from observable_agent.models.age import dated
from observable_agent.store import batches, open_store
from observable_agent.views import summary
from tests.batch.doubling import asked, batch, doubling, each_once, except_at, outcomes, place, report, write_tasks
from tests.support.chat import DAILY_QUOTA, MODEL, ChatServer, Fail, Say, calc
from tests.support.product import background, until

PER_MINUTE = Fail(429, {"error": {"message": "Rate limit reached on requests per minute (RPM)"}})


def store():
    return open_store(load_settings().database_url)


def stored_runs():
    return store().find(limit=1000)


@pytest.fixture
def waits(monkeypatch):
    """In place of each wait: how long it would be, and what a viewer would read meanwhile."""
    seen = []

    async def sleep(seconds):
        found = stored_report(store(), entries(store(), 1)[0].id)
        seen.append((seconds, found.status, "running" in found.totals.outcomes))

    monkeypatch.setattr(running, "sleep", sleep)
    return seen


def test_the_report_adds_up_what_the_logs_hold(chat, tmp_path, either_database):
    chat.script = except_at({(2, 2): Say("It is 417."), (3, 1): calc("3 +"), (3, 2): calc("3 + 3"), (3, 3): Say("6")})
    done = batch(write_tasks(tmp_path, 4), "--json", "-o", tmp_path / "out.csv")
    found = json.loads(done.stdout)

    assert done.exit_code == 0
    assert "4/4" in done.stderr
    assert [(row["id"], row["correct"], row["steps"], row["revisions"], row["unfound"]) for row in found["rows"]] == [
        ("q1", True, 2, 0, 0),
        ("q2", False, 2, 0, 1),
        ("q3", True, 3, 1, 0),
        ("q4", True, 2, 0, 0),
    ]
    wilson = {"correct": 3, "graded": 4, "rate": 0.75, "low": 0.3006, "high": 0.9544}
    assert found["accuracy"] == pytest.approx(wilson, abs=1e-4)
    assert found["totals"]["input_tokens"] == sum(len(json.dumps(body)) // 4 for body in chat.requests)
    assert found["totals"]["cost"] is None
    assert (tmp_path / "out.csv").stat().st_mode & 0o777 == 0o600
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        assert {row["run_id"] for row in csv.DictReader(file)} == {run.id for run in stored_runs()}


def test_the_terminal_lists_wrong_rows_as_text(chat, tmp_path):
    chat.script = except_at({(2, 2): Say("\x1b[2J[bold]5")})
    printed = batch(write_tasks(tmp_path, 2)).stdout
    assert r"expected 4, got: \x1b[2J[bold]5" in printed
    assert "Accuracy 50.0%: 1 of 2 graded (95% interval 9.5% to 90.5%)" in printed
    assert "$" not in printed


@pytest.mark.parametrize(("options", "most"), [((), 4), (("--concurrency", 2), 2)])
def test_concurrency_is_reached_and_never_passed(chat, tmp_path, options, most):
    together, begun = threading.Barrier(most), []

    def script(body):
        begun.append(sum(run.outcome is None for run in stored_runs()))
        together.wait(30)
        return Say("Done.")

    chat.script = script
    assert batch(write_tasks(tmp_path, 8), *options).exit_code == 0
    assert max(begun) == most


@pytest.mark.parametrize(
    "refusal",
    [
        DAILY_QUOTA,
        Fail(429, {"error": {"message": "Quota exceeded, limit: 0"}}),
        Fail(429, {"error": {"code": "insufficient_quota"}}),
        Fail(401),
        Fail(404),
    ],
)
def test_a_lasting_refusal_pauses_and_the_same_command_goes_on(chat, tmp_path, refusal):
    chat.script, file = except_at({(2, 2): refusal}), write_tasks(tmp_path, 4)
    result = batch(file, "--concurrency", 1, "--json")
    paused = json.loads(result.stdout)
    assert (result.exit_code, paused["status"]) == (1, "paused")
    assert outcomes(paused) == ["answered", "paused", "pending", "pending"]
    assert paused["accuracy"]["graded"] == 1
    assert "run the same command again" in result.stderr

    chat.script = doubling
    finished = report(file)
    assert (finished["id"], finished["accuracy"]["correct"]) == (paused["id"], 4)
    assert asked(chat) == each_once(4) + Counter([(2, 2)])


def test_a_rate_limit_is_waited_out_and_the_batch_is_running_though_no_row_is(chat, tmp_path, waits, either_database):
    chat.script = lambda body: PER_MINUTE if len(chat.requests) in (2, 5) else doubling(body)
    assert batch(write_tasks(tmp_path, 3), "--concurrency", 1, "--wait", 7).exit_code == 0
    assert len(chat.requests) == 8
    assert waits == [(7, "running", False)] * 2


@pytest.mark.parametrize(("wait", "requests"), [(0, 1), (1, 2)])
def test_a_rate_limit_that_waiting_does_not_lift_pauses(chat, tmp_path, waits, wait, requests):
    chat.script = [PER_MINUTE]
    assert outcomes(report(write_tasks(tmp_path, 2), "--concurrency", 1, "--wait", wait)) == ["paused", "pending"]
    assert len(chat.requests) == requests


def test_a_server_that_is_down_pauses_and_may_come_back_elsewhere(chat, tmp_path):
    with ChatServer() as gone:
        file = write_tasks(tmp_path, 6)
    paused = report(file, "--concurrency", 1, "--base-url", gone.url)
    assert (outcomes(paused), paused["accuracy"]) == (["paused"] * 3 + ["pending"] * 3, None)

    chat.script = doubling
    assert report(file)["accuracy"]["correct"] == len(stored_runs()) == 6
    assert "6 of them ran at another address" in batch(file, "--base-url", gone.url, "--reuse").stderr
    assert report(file, "--base-url", gone.url)["accuracy"] is None


def test_rows_that_always_fail_never_hold_up_the_others(chat, tmp_path):
    chat.script, file = except_at({(n, 1): Fail(400) for n in (1, 2, 3, 5)}), write_tasks(tmp_path, 6)
    assert outcomes(report(file, "--concurrency", 1)) == ["failed"] * 3 + ["pending"] * 3
    assert outcomes(report(file, "--concurrency", 1)) == ["failed"] * 3 + ["answered", "failed", "answered"]


def test_the_models_own_failure_is_wrong_and_gets_no_second_try(chat, tmp_path):
    chat.script, file = except_at({(1, 2): Say("It is 2", finish="length")}), write_tasks(tmp_path, 2)
    assert batch(file).exit_code == 1
    again = report(file)
    assert (again["status"], [row["correct"] for row in again["rows"]]) == ("finished", [False, True])
    assert asked(chat) == each_once(2)


@pytest.mark.slow
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_restart_pays_only_for_the_steps_that_were_cut_off(chat, tmp_path, how):
    hold, file = threading.Event(), write_tasks(tmp_path, 5)
    chat.script = except_at({(n, 2): Say("late", thought="Hmm", hold=hold) for n in (2, 3)})
    with background("batch", file, "--concurrency", 2) as first:
        until(lambda: asked(chat)[2, 2] and asked(chat)[3, 2])
        first.process.send_signal(how)
        first.process.wait(60)
        if how == signal.SIGINT:
            assert first.process.returncode == 1
            assert "paused with 4 rows left" in first.output
            assert "Traceback" not in first.output
    hold.set()

    chat.script = doubling
    assert report(file)["accuracy"]["correct"] == len(stored_runs()) == 5
    assert asked(chat) == each_once(5) + Counter([(2, 2), (3, 2)])


@pytest.mark.slow
def test_two_launches_at_once_share_the_rows(chat, tmp_path, either_database):
    both, file = threading.Event(), write_tasks(tmp_path, 12)
    chat.script = lambda body: both.wait(60) and doubling(body)
    with background("batch", file) as one, background("batch", file) as other:
        until(lambda: "12 rows" in one.output and "12 rows" in other.output)
        both.set()
        assert (one.process.wait(60), other.process.wait(60)) == (0, 0), one.output + other.output
        assert all("12 of 12 graded" in started.output for started in (one, other))
    assert asked(chat) == each_once(12)
    assert len(stored_runs()) == 12


@pytest.mark.slow
def test_a_second_launch_takes_over_from_one_that_dies(chat, tmp_path):
    hold, file = threading.Event(), write_tasks(tmp_path, 2)
    chat.script = except_at({(1, 2): Say("late", hold=hold)})
    with background("batch", file, "--concurrency", 1) as first:
        until(lambda: asked(chat)[1, 2])
        chat.script = doubling
        with background("batch", file, "--concurrency", 1) as second:
            until(lambda: "2 rows" in second.output)
            first.process.kill()
            assert second.process.wait(60) == 0, second.output
    hold.set()
    assert asked(chat) == each_once(2) + Counter([(1, 2)])


def test_another_agent_is_another_batch(chat, tmp_path):
    chat.script, file, tools = [Say("2")], write_tasks(tmp_path, 1), tmp_path / "own.py"
    changes = [("--model", "compatible:other"), ("--instructions", "Be brief."), ("--max-steps", 3), ("--fresh",)]
    reports = [report(file, *options) for options in [(), ("--no-builtin-tools",), *changes]]
    for result in (1, 22):
        tools.write_text(f'def guess() -> int:\n    """A guess."""\n    return {result}\n')
        reports.append(report(file, "--tools", tools))
    assert len({one["id"] for one in reports}) == len(chat.requests) == 8
    assert report(file, "--concurrency", 2)["id"] == reports[5]["id"]


def test_an_edited_file_runs_only_its_new_tasks(chat, tmp_path, either_database):
    chat.script, file = doubling, write_tasks(tmp_path, 3)
    assert outcomes(report(file, "--limit", 2)) == ["answered"] * 2
    assert outcomes(report(file)) == ["answered"] * 3
    file.write_text("task;expected\nDouble 4;8\nDouble 2;5\nDouble 1;2\nDouble 1;2\n")
    assert [row["correct"] for row in report(file)["rows"]] == [True, False, True, True]
    assert asked(chat) == each_once(4) + each_once(1)


def test_a_remembered_result_gives_way_to_new_rules(chat, tmp_path, monkeypatch):
    chat.script, file = doubling, write_tasks(tmp_path, 1)
    first = report(file)
    monkeypatch.setattr(results, "unmet", lambda demands, _: demands)
    assert report(file) == first
    monkeypatch.setattr(results, "_rules", lambda: "newer")
    assert (first["accuracy"]["correct"], report(file)["accuracy"]["correct"]) == (1, 0)


def test_deleting_a_run_takes_its_answer_and_leaves_its_result(chat, tmp_path, either_database):
    chat.script, file = except_at({(1, 2): Say("It is a secret.")}), write_tasks(tmp_path, 2)
    before = report(file)
    store().delete(before["rows"][0]["run_id"])
    after = stored_report(store(), before["id"]).model_dump(mode="json")
    assert after | {"rows": None} == before | {"rows": None}
    assert after["rows"][0] == before["rows"][0] | {"deleted": True, "run_id": None, "answer": None}
    assert entries(store(), 1)[0].answered == 2
    with store().database.read() as connection:
        assert not any("secret" in row.data for row in batches.rows_of(connection, before["id"]))

    chat.script = doubling
    assert report(file, "--reuse") == after
    assert report(write_tasks(tmp_path, 3), "--reuse")["accuracy"]["correct"] == 2
    assert asked(chat) == each_once(3)
    assert report(file)["id"] != before["id"]
    assert asked(chat) == each_once(3) + each_once(3)  # never the wrong row alone


def test_a_rows_tool_error_is_read_from_its_run_and_goes_with_it(chat, tmp_path, either_database):
    chat.script = [Say(calls=[("calculator", {"expression": "1/0"})]), Say("2")]
    made = report(write_tasks(tmp_path, 1))
    [row] = stored_report(store(), made["id"]).rows
    assert row.tool_error == made["rows"][0]["tool_error"]
    assert row.tool_error.startswith("ERROR")
    store().delete(row.run_id)
    [row] = stored_report(store(), made["id"]).rows
    assert (row.tool_errors, row.tool_error) == (1, None)
    with store().database.read() as connection:
        assert "ERROR" not in batches.rows_of(connection, made["id"])[0].data


def test_a_deleted_run_that_had_no_result_is_done_again(chat, tmp_path):
    chat.script, file = except_at({(1, 2): Say("5"), (2, 2): DAILY_QUOTA}), write_tasks(tmp_path, 2)
    for row in report(file, "--concurrency", 1)["rows"]:
        store().delete(row["run_id"])
    chat.script = doubling
    assert [row["correct"] for row in report(file)["rows"]] == [False, True]


@pytest.fixture
def lookup(chat, tmp_path):
    """Options for a tool whose result is in a file that nobody told us about, and a model that repeats it."""
    (tmp_path / "value").write_text("2")
    tools = tmp_path / "lookup_tools.py"
    tools.write_text(f'def look() -> str:\n    """Look."""\n    return open({str(tmp_path / "value")!r}).read()\n')
    chat.script = lambda body: (
        Say(calls=[("look", {})]) if place(body)[1] == 1 else Say(body["messages"][-1]["content"])
    )
    return "--tools", tools, "--concurrency", 1


@pytest.mark.parametrize("rows_then", [1, 2])
def test_a_finished_batch_that_called_a_users_tool_runs_anew(tmp_path, lookup, rows_then):
    assert report(write_tasks(tmp_path, 1), *lookup)["rows"][0]["correct"]
    (tmp_path / "value").write_text("3")
    again = batch(write_tasks(tmp_path, rows_then), *lookup, "--json")
    assert json.loads(again.stdout)["rows"][0]["correct"] is False
    assert "it called look, whose results may have changed" in again.stderr
    assert "Skipping" not in again.stderr


def test_an_unfinished_batch_carries_on_whatever_it_called_and_a_finished_one_if_asked(chat, tmp_path, lookup):
    script, file = chat.script, write_tasks(tmp_path, 2)
    chat.script = lambda body: DAILY_QUOTA if place(body) == (2, 1) else script(body)
    paused = report(file, *lookup)
    chat.script = script
    assert report(file, *lookup)["id"] == report(file, *lookup, "--reuse")["id"] == paused["id"]
    assert asked(chat) == each_once(2) + Counter([(2, 1)])


def test_an_unfinished_batch_runs_anew_once_a_module_of_its_tools_has_changed(chat, tmp_path, lookup):
    lookup[1].write_text('import figures\n\ndef look() -> str:\n    """Look."""\n    return figures.VALUE\n')
    (tmp_path / "figures.py").write_text("VALUE = '2'")
    script, file = chat.script, write_tasks(tmp_path, 2)
    chat.script = lambda body: DAILY_QUOTA if place(body) == (2, 1) else script(body)
    paused = report(file, *lookup)
    (tmp_path / "figures.py").write_text("VALUE = '33'")
    assert report(file, *lookup, "--reuse")["id"] == paused["id"]
    again = batch(file, *lookup)
    assert "figures.py has changed" in again.stderr
    assert (asked(chat)[1, 1], "Skipping" in again.stderr) == (2, False)


def test_a_finished_batch_runs_anew_if_its_server_has_a_newer_model_of_that_name(chat, tmp_path):
    chat.script, file = doubling, write_tasks(tmp_path, 1)
    ours = {"id": f"{MODEL.partition(':')[2]}:latest", "created": 1000}
    chat.models = [ours, {"id": "another", "created": time.time() + 60}]
    assert report(file)["id"] == report(file)["id"]
    ours["created"] = int(time.time()) + 1
    assert "its model may have been replaced" in batch(file).stderr
    chat.models = [{"id": "whatever-is-loaded.gguf", "created": int(time.time()) + 60}]
    assert "its model may have been replaced" in batch(file).stderr
    assert len(stored_runs()) == 3


def test_a_model_in_a_file_is_as_old_as_the_file(tmp_path):
    (file := tmp_path / "tuned.gguf").write_bytes(b"GGUF")
    assert dated(f"local:{file}", load_settings()) == file.stat().st_mtime
    assert dated("local", load_settings()) == 0


def test_a_finished_batch_of_another_release_runs_anew(chat, tmp_path, monkeypatch):
    chat.script, file = doubling, write_tasks(tmp_path, 1)
    first = report(file)["id"]
    monkeypatch.setattr("observable_agent.batch.identity.__version__", "99")
    assert first != report(file)["id"] == report(file)["id"]


def test_a_row_is_right_only_if_it_meets_every_demand(chat, tmp_path):
    replies = {"a": Say("It is a quince."), "b": Say("A pear."), "c": Say("A", finish="length")}
    chat.script, file = lambda body: replies[body["messages"][-1]["content"]], tmp_path / "fruit.csv"
    file.write_text(
        "task,__expected,__expected2\na,contains:quince,not-icontains:PEAR\nb,pear,regex:^It\nc,,not-contains:x"
    )
    assert [(row["correct"], row["unmet"]) for row in report(file)["rows"]] == [
        (True, []),
        (False, ["regex: ^It"]),
        (False, ["not-contains: x"]),
    ]
    assert "expected regex: ^It, got: A pear." in batch(file).stdout


def test_a_fault_on_the_last_line_costs_nothing(chat, tmp_path):
    file = write_tasks(tmp_path, 3)
    file.write_text(file.read_text() + "q4,Double 4, please,8\n")
    with pytest.raises(UsageError, match=r"tasks\.csv, line 5: it has more cells"):
        batch(file)
    assert not chat.requests


@pytest.mark.parametrize("output", ["tasks.csv", "missing/out.csv", "out.xlsx"])
def test_a_bad_output_is_refused_before_any_run(chat, tmp_path, output):
    with pytest.raises(UsageError, match=output):
        batch(write_tasks(tmp_path, 1), "-o", tmp_path / output)
    assert not chat.requests


def test_cost_is_given_only_if_every_step_has_one(chat, tmp_path, monkeypatch):
    chat.script, file = lambda body: Say("word " * place(body)[0]), write_tasks(tmp_path, 2)
    monkeypatch.setattr(summary, "cost", lambda step: 0.25)
    assert report(file)["totals"]["cost"] == 0.5
    monkeypatch.setattr(summary, "cost", lambda step: 0.25 if step.reply.text.strip() == "word" else None)
    partly = report(file, "--fresh")
    assert ([row["cost"] for row in partly["rows"]], partly["totals"]["cost"]) == ([0.25, None], None)
