"""Makes the recordings of the first screen: python -m scripts.record WIKI_API

WIKI_API is the api.php of a MediaWiki that holds scripts/wiki_pages.jsonl. For each recording, the keyless model is
given tasks in turn until a run shows what is wanted. The run is kept exactly as it happened. To make one
afresh, delete its file.
"""

import json
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from tempfile import TemporaryDirectory

from observable_agent import Agent, Run
from observable_agent.web.page.recordings import FOLDER

PAGES = "a few of our own, on a local MediaWiki"


@dataclass(frozen=True)
class Wanted:
    name: str
    shows: str
    happened: Callable[[Run], bool]
    tasks: tuple[str, ...]


def _statuses(run: Run) -> set[str]:
    return {receipt.status for receipt in run.receipts}


def _revised(run: Run) -> bool:
    marks = [mark for step in run.steps for call in step.calls for mark in call.marks]
    return "revision" in marks and "quoted" in _statuses(run) and "not_found" not in _statuses(run)


WANTED = (
    Wanted(
        "revision",
        "A search misses, and the model changes course",
        _revised,
        (
            "Look up Mercury. In which year was the singer born?",
            "What is the atomic number of Mercury?",
            "How many days does Mercury take to go round the Sun?",
        ),
    ),
    Wanted(
        "unfound",
        "The model makes a figure up, and the receipts catch it",
        lambda run: "not_found" in _statuses(run),
        (
            "How many steps does the Eiffel Tower have?",
            "How long is the Golden Gate Bridge, and when did it open?",
            "How deep is Lake Baikal, in metres?",
            "How high is Mount Kilimanjaro, in feet?",
        ),
    ),
    Wanted(
        "steps",
        "A search and a sum, each traced in the answer",
        lambda run: "computed" in _statuses(run) and "not_found" not in _statuses(run) and len(run.steps) > 2,
        (
            "Which country won the 2018 FIFA World Cup, and how many years before that did it first win?",
            "How many goals were scored per match at the 1998 FIFA World Cup?",
        ),
    ),
)


def record(agent: Agent, wanted: Wanted) -> Run:
    for task in wanted.tasks:
        run = agent.run(task)
        print(f"{task}\n  {run.outcome}: {run.answer}", flush=True)
        if run.answer and wanted.happened(run):
            return run
    raise SystemExit(f"No run showed this: {wanted.shows}. Add more tasks.")


def entry(agent: Agent, wanted: Wanted) -> dict[str, str | None]:
    file = FOLDER / f"{wanted.name}.jsonl"
    if not file.exists():
        record(agent, wanted).export(file)
    run = agent.load(file)
    return {
        "file": file.name,
        "title": run.task,
        "shows": wanted.shows,
        "model": run.steps[0].served_by,
        "pages": PAGES,
    }


def main() -> None:
    os.environ["OBSERVABLE_AGENT_WIKIPEDIA_API"] = sys.argv[1]
    with TemporaryDirectory() as folder:
        agent = Agent("local", database_url=f"sqlite:///{folder}/runs.db")
        agent.run("hello")  # so that loading the model is no part of a recording
        index = [entry(agent, wanted) for wanted in WANTED]
    (FOLDER / "index.json").write_text(json.dumps(index, indent=2) + "\n")


if __name__ == "__main__":
    main()
