import json
import re
import shlex
import subprocess
import sys
import tomllib

import pytest
import typer.main
from jsonschema_rs import validator_for
from markdown_it import MarkdownIt

from observable_agent.cli import app
from scripts import reference
from tests.support.chat import Say, calc
from tests.support.needs import ROOT
from tests.support.product import TOKEN, serving

TESTING = ROOT / "docs/testing.md"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def blocks(page, *languages):
    return [
        (t.info, t.content) for t in MarkdownIt().parse(page.read_text()) if t.type == "fence" and t.info in languages
    ]


def test_the_reference_matches_the_code():
    assert {name: (reference.FOLDER / name).read_text() for name in reference.pages()} == reference.pages(), "make docs"


def test_the_published_schema_takes_real_events_and_refuses_broken_ones():
    validator = validator_for(json.loads((reference.FOLDER / "run-file.schema.json").read_text()))
    lines = [json.loads(line) for line in (ROOT / "tests/samples/format-1.jsonl").read_text().splitlines()]
    assert all(map(validator.is_valid, [*lines, {"type": "from_the_future"}]))
    assert not validator.is_valid(lines[0] | {"task": 7})


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings]


def test_every_command_shown_is_one_that_parses():
    commands = typer.main.get_command(app).commands
    text = "\n".join(block for page in PAGES for _, block in blocks(page, "sh")).replace("\\\n", " ")
    lines = re.findall(r"(?:^|[ /])observable-agent ([a-z][^|&>\n]*)", text, re.MULTILINE)
    assert len(lines) > 10
    for line in lines:
        name, *arguments = shlex.split(line, comments=True)
        commands[name].make_context(name, arguments)


@pytest.mark.slow
def test_the_python_examples_run(chat, tmp_path):
    chat.script = [calc("125*48"), Say("6000")]
    examples = [block for page in PAGES if page != TESTING for _, block in blocks(page, "python")]
    tests = re.findall(r"^def (test_\w+)", "\n".join(examples), re.MULTILINE)
    code = "\n".join([*examples, *(f"{name}()" for name in tests)])
    with serving() as server:
        code = code.replace("http://127.0.0.1:7860", server.url).replace("Bearer TOKEN", f"Bearer {TOKEN}")
        done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "answered 6000" in done.stdout


def test_the_spaces_requirements_are_the_projects():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    listed = {line for line in (ROOT / "requirements.txt").read_text().splitlines() if line[:1].isalpha()}
    extras = {one for extra in project["optional-dependencies"].values() for one in extra}
    assert set(project["dependencies"]) <= listed <= set(project["dependencies"]) | extras
