"""The tutorial, on LangChain itself. The model is scripted."""

import os
import re
import shlex
import subprocess
import sys

import pytest

from tests.docs.test_docs import blocks
from tests.relay.conftest import provider  # noqa: F401
from tests.relay.frameworks import QUIET, interpreter
from tests.support.needs import ROOT
from tests.support.provider import Turn

WITH_PLUGIN = {"PYTEST_PLUGINS": "observable_agent.testing.plugin", "CI": "", "BUILD_NUMBER": "", "TF_BUILD": ""}
"""As on a person's machine, even if the checkout was installed before it had the entry point."""


def shopkeeper(heard):
    """It multiplies whatever the tools tell it."""
    figures = [int(re.search(r"\d+", m["content"])[0]) for m in heard.body["messages"] if m["role"] == "tool"]
    if len(figures) < 2:
        return Turn(calls=[(["units_sold", "price"][len(figures)], {"product": "kettle"})])
    return Turn(f"The revenue is ${figures[0] * figures[1]:,}.")


@pytest.mark.slow
def test_the_tutorial_goes_as_it_says(provider, tmp_path):  # noqa: F811
    def shell(script):
        env = os.environ | QUIET | WITH_PLUGIN | {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
        return subprocess.run(["sh", "-ec", f"exec 2>&1\n{script}"], env=env, stdout=subprocess.PIPE, text=True)

    provider.script, script = shopkeeper, ""
    for name, command in (
        ("python", [interpreter("agent.py")]),
        ("pytest", [sys.executable, "-m", "pytest"]),
        ("observable-agent", [sys.executable, "-m", "observable_agent"]),
    ):
        (tmp_path / name).write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
        (tmp_path / name).chmod(0o755)
    for language, block in blocks(ROOT / "docs/tutorial.md", "py", "sh", "diff"):
        if language == "py":
            (tmp_path / block.split()[1]).write_text(block)
        elif language == "diff":
            wrong, right = (line[1:] for line in block.splitlines())
            (tmp_path / "mended.py").write_text((tmp_path / "agent.py").read_text().replace(wrong, right))
            script += "cp agent.py faulty.py; cp mended.py agent.py\n"
        else:
            script += block
    done = shell(script)
    assert done.returncode == 0, done.stdout
    story = r"\$1,995.*57 sold.*\$595.*Diverges.*-57 sold\n\+17 sold\nIt differs.*\$595.*Recorded.*1 passed.*1 passed"
    assert re.search(story, done.stdout, re.DOTALL), done.stdout
    assert len(provider.heard) == 3 + 2 + 2 + 3  # the watched run, each fork's steps, and the test's first run
    relapse = shell(f"cp faulty.py agent.py\n{block}")
    assert relapse.returncode == 1
    assert "-17 sold\n+57 sold" in relapse.stdout
