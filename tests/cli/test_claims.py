"""An answer with no figure in it, which its source contradicts, as each command shows it."""

import csv
import json
import sys
from unittest.mock import patch

import pytest
from typer.testing import CliRunner

from observable_agent.cli import app, output
from tests.support.chat import Say

TOOLS = '''
def policy() -> str:
    """The shop's rules."""
    return "The customer pays for returns. Gift cards cannot be returned."
'''


def command(*arguments):
    with patch.object(output, "results_apart", lambda: sys.stdout):  # it would move the tests' own descriptors
        return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def answering(chat, tmp_path):
    (tmp_path / "rules.py").write_text(TOOLS)

    def options(answer):
        chat.script = [Say(calls=[("policy", {})]), Say(answer)]
        return "--tools", tmp_path / "rules.py"

    return options


def test_strict_and_the_history_count_an_unsupported_sentence_and_no_doubtful_one(answering):
    doubted = command("run", "Doubted", "--strict", *answering("Returns earn store credit."))
    assert (doubted.exit_code, "doubtful: no source found for" in doubted.stderr) == (0, True)

    done = command("run", "Free?", "--strict", *answering("Return shipping is free."))
    assert (done.exit_code, done.stdout) == (1, "Return shipping is free.\n")
    assert "unsupported: no source found" in done.stderr
    assert "step 1: “The customer pays for returns.”" in done.stderr

    [claim] = json.loads(command("show", "last", "--json").stdout)["claims"]
    assert (claim["status"], claim["source"]["text"]) == ("unsupported", "The customer pays for returns.")
    assert [entry["task"] for entry in json.loads(command("list", "--unfound", "--json").stdout)] == ["Free?"]
    assert json.loads(command("list", "--mark", "unsupported", "--json").stdout) == []


def test_a_long_answer_lists_only_what_to_distrust_unless_shown_in_full(answering):
    done = command("run", "Go", *answering("You pay for returns. " * 4 + "Gift cards can be returned."))
    assert "Sentences: 1 with no source found, 4 with a source." in done.stderr
    assert "rests on" not in done.stderr
    assert "“You pay for returns.” (4 times)  supported: rests on" in command("show", "last", "--full").stdout


def test_a_batch_counts_unsupported_sentences(answering, tmp_path):
    (tmp_path / "tasks.csv").write_text("task\nFree?\n")
    options = answering("Return shipping is free. Gift cards can be returned.")
    done = command("batch", tmp_path / "tasks.csv", "-o", tmp_path / "out.csv", *options)
    assert "2 sentences with no source found" in done.stdout
    [row] = csv.DictReader((tmp_path / "out.csv").read_text(encoding="utf-8-sig").splitlines())
    assert (row["unfound"], row["unsupported_claims"]) == ("0", "2")
