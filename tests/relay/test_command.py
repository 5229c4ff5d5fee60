"""`observable-agent watch`, as a process. The programs use only Python's own library, to start quickly."""

import os
import re
import shlex
import signal
import subprocess
import sys

import httpx2
import pytest

from tests.support.product import COMMAND, background, cli, until
from tests.support.provider import ANSWER, TASK, Turn

ASKS = f"""
import json, os, sys, urllib.request
body = json.dumps({{"model": "m", "messages": [{{"role": "user", "content": {TASK!r}}}]}}).encode()
reply = json.load(urllib.request.urlopen(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body))
"""
COUNTS_SIGNALS = """
import signal, sys, time
got = []
signal.signal(int(sys.argv[1]), lambda *_: got.append(1))
print("ready", flush=True)
while not got:
    time.sleep(0.01)
print("signalled", flush=True)
sys.stdin.read()
sys.exit(40 + len(got))
"""


def test_input_output_and_status_are_the_commands_own(provider):
    provider.script = lambda _: Turn(ANSWER)
    program = ASKS + "print(input(), sys.argv[1:]); print('mine', file=sys.stderr); sys.exit(7)"
    done = cli("watch", "--", sys.executable, "-c", program, "--help", "--", "a b", input="typed")
    assert (done.returncode, done.stdout) == (7, "typed ['--help', '--', 'a b']\n")
    assert "mine\n" in done.stderr
    assert re.search(r"live page is at http://127\.0\.0\.1:\d+/#group=", done.stderr)
    assert re.search(rf"(?m)^\w{{8}}  answered +1 step +{re.escape(TASK)} → {ANSWER}$", done.stderr)


def test_with_no_request_it_says_why_and_ends_by_the_commands_signal(provider):
    done = cli("watch", "sh", "-c", "kill -TERM $$")
    assert (done.returncode, done.stdout) == (-signal.SIGTERM, "")
    assert "No request came" in done.stderr


def test_nothing_slow_is_loaded_before_the_command_starts(provider):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], "watch", "./absent"], capture_output=True, text=True
    )
    assert (done.returncode, "Can't run './absent'" in done.stderr) == (127, True)
    assert not re.search(r"\| +(observable_agent.config|sqlalchemy|aiohttp|fastapi)\b", done.stderr)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "send"), [(signal.SIGINT, os.killpg), (signal.SIGINT, os.kill), (signal.SIGTERM, os.kill)]
)
def test_a_signal_reaches_the_command_once(provider, number, send):
    command = ["watch", sys.executable, "-c", COUNTS_SIGNALS, int(number)]
    with background(*command, stdin=subprocess.PIPE, start_new_session=True) as started:
        until(lambda: "ready" in started.output and "Watching" in started.output)
        send(started.process.pid, number)
        until(lambda: "signalled" in started.output)
        link = re.search(r"http://[\d.:]+", started.output)[0]
        assert httpx2.get(link, timeout=60).status_code == 200  # it still serves, and a second signal has had time
        started.process.stdin.close()
        assert started.process.wait(60) == 41
        assert "Traceback" not in started.output


@pytest.mark.slow
def test_with_no_command_it_prints_the_variables_and_waits(provider):
    provider.script = lambda _: Turn(ANSWER)
    with background("watch") as started:
        until(lambda: "Watching" in started.output)
        variables = dict(
            shlex.split(line)[1].split("=", 1) for line in started.output.splitlines() if line.startswith("export")
        )
        assert variables.keys() == {"OPENAI_BASE_URL", "ANTHROPIC_BASE_URL", "GOOGLE_GEMINI_BASE_URL"}
        subprocess.run([sys.executable, "-c", ASKS], env=os.environ | variables, check=True)
        started.process.send_signal(signal.SIGINT)
        assert (started.process.wait(60), ANSWER in started.output) == (0, True)


@pytest.mark.slow
def test_a_disk_that_fills_up_leaves_the_program_running(provider):
    """A limit on the size of files fails the database's writes as a full disk does."""
    provider.script = lambda _: Turn("x" * 400_000)
    program = ASKS * 5 + "print(len(reply['choices'][0]['message']['content']))"
    limited = ["sh", "-c", 'ulimit -f 1000; exec "$@"', "sh", *COMMAND, "watch", sys.executable, "-c", program]
    done = subprocess.run(limited, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout) == (0, "400000\n")
    assert ("Not recorded:" in done.stderr, "Traceback" in done.stderr) == (True, False)
