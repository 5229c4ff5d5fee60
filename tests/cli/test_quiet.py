from tests.support.chat import Say
from tests.support.product import cli

TOOLS = """
import importlib, sys, warnings
from contextlib import suppress
from typing import Annotated

import pydantic

# Each as it is reached when its library's own filter has been lost.
sys.modules["socks"] = None
with suppress(ImportError):
    importlib.import_module("urllib3.contrib.socks")
pydantic.TypeAdapter(Annotated[int, pydantic.Field(alias="limit")])
warnings.warn("The ledger is nearly full.")

def note() -> str:
    "Writes a note."
    return "noted"
"""


def test_warnings_that_libraries_mean_to_hide_stay_hidden_and_a_users_own_are_shown(chat, tmp_path):
    (tmp_path / "mine.py").write_text(TOOLS)
    chat.script = [Say("Done.")]
    done = cli("run", "Go", "--tools", tmp_path / "mine.py", env={"PYTHONUNBUFFERED": "1"})  # a new interpreter
    [shown] = [line for line in done.stderr.splitlines() if "Warning: " in line]
    assert shown.endswith("The ledger is nearly full.")
