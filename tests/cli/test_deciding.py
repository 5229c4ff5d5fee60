"""Waiting calls in a terminal, and with none."""

import shlex

import pytest

from tests.support.chat import Say
from tests.support.product import at_terminal, cli, cli_json

TOOLS = '''
from pathlib import Path

def refund(amount: int) -> str:
    """Pays money back."""
    with Path(__file__).with_name("ledger").open("a") as ledger:
        ledger.write(f"{amount} ")
    return "Paid."
'''


@pytest.fixture
def shop(tmp_path, chat):
    chat.script = [Say(calls=[("refund", {"amount": 130})]), Say("Done.")]
    (file := tmp_path / "my shop.py").write_text(TOOLS)
    (tmp_path / "ledger").touch()
    return file


def paid(shop):
    return shop.with_name("ledger").read_text().split()


@pytest.mark.slow
def test_with_no_terminal_it_exits_1_and_prints_a_command_that_works_once(shop):
    result = cli("run", "Go", "--tools", shop, "--ask", "refund")
    assert (result.returncode, result.stdout, paid(shop)) == (1, "", [])
    assert "refund(amount=130)" in result.stderr
    assert [entry["outcome"] for entry in cli_json("list", "--outcome", "waiting")] == ["waiting"]
    [command] = [shlex.split(line)[1:] for line in result.stderr.splitlines() if "observable-agent approve" in line]
    assert cli(*command).stdout == "Done.\n"
    again = cli(*command)
    assert (again.returncode, "decided already" in again.stderr, paid(shop)) == (2, True, ["130"])


def test_refuse_gives_the_model_the_reason(shop, chat):
    cli("run", "Go", "--tools", shop, "--ask", "*")
    summary = cli_json("refuse", "last", "--tools", shop, "--reason", "Too much.")
    assert (summary["steps"][0]["calls"][0]["outcome"], paid(shop)) == ("refused", [])
    assert chat.requests[-1]["messages"][-1]["content"].endswith("Too much.")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("typed", "status", "ledger"),
    [("\nwhat\ny\n", 0, ["130"]), ('e 5\ne {"amount": 5}\n', 0, ["5"]), ("u\nn no\n", 0, []), ("l\n", 1, [])],
)
def test_a_terminal_asks(shop, typed, status, ledger):
    code, shown = at_terminal(typed, "run", "Go", "--tools", shop, "--ask", "refund")
    assert (code, paid(shop), "Run refund?" in shown) == (status, ledger, True)


def test_a_fork_pays_nothing_twice(shop):
    cli("run", "Go", "--tools", shop)
    result = cli("fork", "last", "--step", 1, "--tools", shop)
    assert (result.returncode, "(recorded) Paid." in result.stderr, paid(shop)) == (0, True, ["130"])


@pytest.mark.slow
def test_a_replay_asks_once_at_a_terminal_before_tools_act(shop):
    cli("run", "Go", "--tools", shop)
    replay = ("replay", "last", "--live-tools", "--tools", shop)
    code, shown = at_terminal("\n", *replay)
    assert (code, "refund(amount=130)" in shown, paid(shop)) == (2, True, ["130"])
    assert (at_terminal("y\n", *replay)[0], paid(shop)) == (0, ["130", "130"])
