"""What keeps a short command short: what it loads, and that its quick exit loses nothing."""

import re
import shutil

import pytest

from tests.support.chat import Say
from tests.support.product import cli, cli_json

NEVER = {"gradio", "numpy", "fastapi", "uvicorn", "jinja2", "lxml", "huggingface_hub", "xllamacpp"}
THE_LOOPS = {"langgraph", "langchain_core", "aiohttp", "psutil", "observable_agent.tools", "observable_agent.models"}
TOOLS = """
from typing import Optional

class Note:
    def write(self): ...

ledger: Optional[Note] = open(__file__ + ".ledger", "w")  # typing's cache now holds this module

def note() -> str:
    "Writes a note."
    return str(ledger.write("noted"))
"""


@pytest.mark.parametrize(
    ("command", "needed", "unneeded"),
    [
        (["--help"], "typer", THE_LOOPS | {"sqlalchemy", "observable_agent.config", "httpx2"}),
        (["list"], "sqlalchemy", THE_LOOPS | {"rich", "httpx2", "genai_prices", "observable_agent.views.summary"}),
        (["show", "last"], "rich", THE_LOOPS | {"regex", "observable_agent.runtime.history"}),
        pytest.param(["run", "Go"], "langgraph", {"observable_agent.relay"}, marks=pytest.mark.slow),
    ],
)
def test_a_command_loads_only_what_it_needs(chat, command, needed, unneeded):
    chat.script = [Say("42")]
    if command != ["--help"]:
        cli("run", "Go")
    done = cli(*command, env={"PYTHONPROFILEIMPORTTIME": "1"})
    loaded = set(re.findall(r"^import time:.*\| +(\S+)$", done.stderr, re.MULTILINE))
    assert (done.returncode, needed in loaded, loaded & (NEVER | unneeded)) == (0, True, set())


def test_once_a_command_has_ended_the_database_is_one_file(chat, tmp_path):
    chat.script = [Say("42")]
    cli("run", "Go")
    copy = shutil.copy(tmp_path / "runs.db", tmp_path / "copy.db")
    [entry] = cli_json("list", env={"OBSERVABLE_AGENT_DATABASE_URL": f"sqlite:///{copy}"})
    assert entry["answer"] == "42"


def test_a_file_that_a_tool_left_open_is_flushed(chat, tmp_path):
    (tmp_path / "mine.py").write_text(TOOLS)
    chat.script = [Say(calls=[("note", {})]), Say("Done.")]
    cli("run", "Go", "--tools", tmp_path / "mine.py")
    assert (tmp_path / "mine.py.ledger").read_text() == "noted"
