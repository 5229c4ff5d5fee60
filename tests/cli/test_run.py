import json
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from observable_agent.cli import output
from observable_agent.web.page.recordings import FOLDER
from tests.support.chat import Fail, Say, calc
from tests.support.product import at_terminal, background, cli, cli_json, until

HOSTILE = "\x1b]0;title\x07\x1b[2J\x9b31m [red]text[/red] \u202e"


def test_the_answer_goes_to_standard_output_and_the_timeline_to_standard_error(chat):
    chat.script = [calc("125*", "Rows times seats."), calc("125*48"), Say("6000 seats, or 84,213.")]
    done = cli("run", "-", input="125 rows of 48 seats?")
    assert (done.returncode, done.stdout) == (0, "6000 seats, or 84,213.\n")
    for expected in ("🧠 Rows times seats.", "raw reasoning", "📄 ERROR:", "↻", "= 6000", "84,213  not_found"):
        assert expected in done.stderr
    assert cli("resume", "last", "--strict").returncode == 1
    assert [entry["outcome"] for entry in cli_json("list", "--mark", "revision", "--unfound")] == ["answered"]


def test_a_pipe_gets_the_answer_where_the_system_gives_pipes_no_numbers(monkeypatch):
    reading, writing = os.pipe()
    with os.fdopen(reading), os.fdopen(writing, "w") as pipe, monkeypatch.context() as patch:
        patch.setattr(output, "results_apart", lambda: pipe)
        patch.setattr(os, "fstat", lambda _: os.stat_result([0] * 10))
        assert not output.one_stream()


def test_a_reply_whose_text_holds_its_thought_and_its_call_is_not_said_to_have_no_thought():
    written, answer = cli("show", FOLDER / "watched.jsonl").stdout.split("\nStep 2")
    assert ("Thought: I need" in written, "no thought" in written, "no thought" in answer) == (True, False, True)


def test_the_answer_is_printed_once_and_so_is_a_receipt_that_repeats(chat):
    answer = "There are 6000 seats, so 6000 can sit."
    chat.script = [calc("125*48"), Say(answer)]
    with background("run", "125 rows of 48 seats?") as one_file:
        one_file.process.wait()
        screens = [one_file.output, at_terminal("", "fork", "last", "--step", 2)[1], cli("show", "last").stdout]
    apart = cli("resume", "last")
    assert apart.stdout == f"{answer}\n"
    for screen in (*screens, apart.stderr):
        assert (screen.count("can sit."), screen.count("computed:")) == (1, 1)
        assert "6000 (2 times)  computed:" in screen


def test_json_and_events_stay_clean_when_a_tool_prints(chat, tmp_path):
    (tmp_path / "mine.py").write_text(
        'print("loading")\ndef shout() -> str:\n    "Shouts."\n    print("noise")\n    1 / 0'
    )
    chat.script = [Say(calls=[("shout", {})]), Say("Done.")]
    done = cli("run", "Go", "--tools", tmp_path / "mine.py", "--events", "--json")
    *events, summary = map(json.loads, done.stdout.splitlines())
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert summary == cli_json("show", "last")
    assert summary["steps"][0]["calls"][0]["observation"].startswith("ERROR:")
    cli("export", "last", "-o", tmp_path / "run.html")
    assert "mine.py" in done.stderr
    assert "mine.py" not in (tmp_path / "run.html").read_text() + str(chat.requests)


def test_escape_codes_stay_text_in_every_command(chat):
    chat.script = [calc(HOSTILE, HOSTILE), Say(HOSTILE)]
    for command in (["run", HOSTILE], ["show", "last"], ["list"], ["diff", "last", "last"], ["show", "last", "--json"]):
        done = cli(*command, env={"COLUMNS": "200"})  # so that a list cuts nothing off
        shown = done.stdout + done.stderr
        assert "[red]" in shown
        assert not set(shown) & set("\x1b\x07\x9b\u202e")


@pytest.mark.parametrize(("ending", "outcome"), [(signal.SIGINT, "cancelled"), (signal.SIGKILL, "interrupted")])
@pytest.mark.slow
def test_a_run_that_is_ended_mid_thought_keeps_its_steps_and_resumes(chat, ending, outcome):
    chat.script = [calc("6*7"), Say("Never.", "Halfway", hold=threading.Event())]
    with background("run", "Go") as running:
        until(lambda: "Halfway" in running.output)
        assert "still going" in cli("resume", "last").stderr
        running.process.send_signal(ending)
        assert running.process.wait(30) in (1, -signal.SIGKILL)
        assert "Traceback" not in running.output
    assert cli_json("list")[0]["outcome"] == outcome
    chat.script = [Fail(400), Say("42", "Afresh")]
    summary = cli_json("resume", "last")
    assert (summary["answer"], summary["steps"][1]["thought"], len(chat.requests)) == ("42", "Afresh", 3)


@pytest.mark.slow
def test_several_terminals_share_one_new_database(chat):
    chat.script = [calc("1+1", pace=0.02), Say("2")]
    with ThreadPoolExecutor(4) as pool:
        assert [done.returncode for done in pool.map(lambda n: cli("run", f"Task {n}"), range(4))] == [0] * 4
    assert len(cli_json("list")) == 4


@pytest.mark.slow
def test_a_run_travels_forks_replays_and_is_deleted(chat, tmp_path):
    chat.script = [calc("6*7"), Say("42")]
    original, file = cli_json("run", "6 times 7"), tmp_path / "run.jsonl"
    cli("export", "last", "-o", file)
    cli("delete", original["id"][:6])
    assert cli_json("list") == []
    assert cli("import", file).stdout.strip() == original["id"]
    assert cli_json("show", "last") == original
    assert cli_json("fork", "last", "--step", 1, "--arguments", '{"expression": "6*8"}')["edited"]
    assert "at step 1: the calls differ" in cli("diff", file, "last", env={"COLUMNS": "160"}).stdout
    file.write_text(file.read_text().replace("= 42", "= 41"))
    assert cli("replay", file).returncode == 0
    diverged = cli("replay", file, "--live-tools")
    assert (diverged.returncode, diverged.stdout.splitlines()[-2:]) == (1, ["-6*7 = 41", "+6*7 = 42"])


def test_tool_prints_what_the_model_would_see():
    assert cli("tool", "calculator", "-2^10 + 24").stdout.endswith("= -1000\n")
    assert cli("tool", "calculator", "1/0").returncode == 1


@pytest.mark.parametrize(
    ("command", "env", "status", "advice"),
    [
        (["run", " "], {}, 2, "task is empty"),
        (["run", "Go", "--model", "nonsense"], {}, 2, "gemini:"),
        (["run", "Go", "--model", "gemini:x", "--base-url", "http://127.0.0.1:9"], {}, 2, "GEMINI_API_KEY"),
        (["run", "Go", "--model", "compatible:x"], {}, 2, "--base-url"),
        (["run", "Go", "--model", "compatible:x", "--base-url", "http://127.0.0.1:9"], {}, 1, "127.0.0.1:9"),
        (["run", "Go"], {"OBSERVABLE_AGENT_MAX_STEPS": "many"}, 2, "OBSERVABLE_AGENT_MAX_STEPS"),
        (["list"], {"OBSERVABLE_AGENT_DATABASE_URL": "runs.db"}, 2, "sqlite:///FILE"),
        (["show", "last"], {}, 2, "no runs yet"),
        (["import", "nowhere.jsonl"], {}, 2, "Check the path"),
        (["tool", "hammer", "x"], {}, 2, "Choose from"),
        (["fork", "last", "--step", "1", "--arguments", "[1]"], {}, 2, "JSON object"),
        (["serve", "--host", "0.0.0.0"], {}, 2, "--public"),
    ],
)
def test_bad_input_gets_advice_and_no_stack_trace(command, env, status, advice):
    done = cli(*command, env=env)
    assert (done.returncode, done.stdout) == (status, "")
    assert advice in done.stderr
    assert "Traceback" not in done.stderr


def test_a_port_in_use_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "is in use. Choose another with --port" in cli("--port", taken.getsockname()[1]).stderr


def test_a_damaged_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "runs.db").write_text("not a database " * 100)
    done = cli("list")
    assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert "runs.db is damaged" in done.stderr
    assert (tmp_path / "runs.db").read_text() == "not a database " * 100


@pytest.mark.slow
def test_a_disk_that_fills_mid_run_is_named_and_the_run_resumes(chat):
    resource = pytest.importorskip("resource")
    chat.script = [calc("6*7"), Say("word " * 200_000)]
    done = cli("run", "Go", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (600_000, 600_000)))
    assert done.returncode == 1
    assert "Free some space" in done.stderr
    assert "Traceback" not in done.stderr
    chat.script = [Fail(400), Say("42")]
    assert cli_json("resume", "last")["answer"] == "42"
