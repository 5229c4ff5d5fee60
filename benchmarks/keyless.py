"""What the keyless model gains from its tools, on GSM8K and HotpotQA, through the Python API.

    python -m benchmarks.keyless run gsm8k --rows 100:200     both arms: with tools, and in free prose with none
    python -m benchmarks.keyless report gsm8k --rows 100:200
    python -m benchmarks.keyless latency

Each run is kept as a run file, so a restart skips what is done, and several processes can share the same rows.
HotpotQA needs OBSERVABLE_AGENT_WIKIPEDIA_API to name a wiki that holds its pages.
"""

import argparse
import json
import math
import os
import re
import string
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import filelock

from observable_agent.agent import Agent
from observable_agent.config import load_settings
from observable_agent.log.events import ModelStarted, TextDelta
from observable_agent.runtime.run import Run

DATA = Path(os.environ.get("SHARED_DIR", Path(__file__).parents[2] / "shared")) / "data"
ARMS = ("tools", "plain")
SHORT_TASKS = (
    "A hall has 125 rows of 48 seats. How many seats is that?",
    "What is 17.5% of 2,340?",
    "A crate holds 36 bottles. How many bottles are in 215 crates?",
)


@dataclass(frozen=True)
class Row:
    number: int
    question: str
    answer: str


def numbers(text: str) -> list[float]:
    found = re.findall(r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d+)?", text.replace("{,}", ",").replace(",\\!", ","))
    return [float(number.replace(",", "")) for number in found]


def ends_on_the_number(row: Row, answer: str) -> bool:
    """The last figure of the last line that has one. "$64 for the 16 glasses" only repeats the question's 16."""
    line = next((found for line in reversed(answer.splitlines()) if (found := numbers(line))), [])
    new = [number for number in line if number not in numbers(row.question)]
    return (new or line)[-1:] == numbers(row.answer)


def contains_the_words(row: Row, answer: str) -> bool:
    """Whole words, after HotpotQA's usual normalising: no case, punctuation or articles."""

    def words(text: str) -> str:
        bare = text.lower().translate(str.maketrans("", "", string.punctuation))
        return f" {' '.join(word for word in bare.split() if word not in ('a', 'an', 'the'))} "

    return words(row.answer) in words(answer)


@dataclass(frozen=True)
class Set:
    tool: str
    is_right: Callable[[Row, str], bool]
    plain_instructions: str


SETS = {
    "gsm8k": Set("calculator", ends_on_the_number, "Work it out briefly, step by step, and end with the answer."),
    "hotpot": Set(
        "wikipedia_search", contains_the_words, "Answer in a sentence or two. If unsure, give your best guess."
    ),
}


def rows_of(name: str, spans: str) -> list[Row]:
    lines = (DATA / f"{name}.jsonl").read_bytes().splitlines()
    rows = [Row(n, row["question"], row["answer"]) for n, row in enumerate(map(json.loads, lines))]
    return [row for span in spans.split(",") for row in rows[slice(*map(int, span.split(":")))]]


def run_rows(agent: Agent, rows: list[Row], folder: Path) -> None:
    def one(row: Row) -> None:
        file = folder / f"{row.number}.jsonl"
        with suppress(filelock.Timeout), filelock.FileLock(file.with_suffix(".lock"), timeout=0):
            if file.exists():
                return
            run = agent.run(row.question)
            if run.error and run.error.kind in ("unavailable", "model_not_found"):
                raise SystemExit(run.error.message)
            run.export(file)
            print(folder.name, row.number, run.outcome, flush=True)

    folder.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(load_settings().concurrency or 1) as pool:
        list(pool.map(one, rows))


def share(flags: list[bool]) -> str:
    """With its 95% Wilson interval."""
    if not flags:
        return "no runs"
    n, p, z = len(flags), sum(flags) / len(flags), 1.96
    middle, spread = p + z * z / (2 * n), z * math.sqrt(p * (1 - p) / n + z * z / (4 * n * n))
    low, high = (abs(middle + sign * spread) / (1 + z * z / n) for sign in (-1, 1))
    return f"{sum(flags)}/{n} = {p:.0%} ({low:.0%} to {high:.0%})"


def report(agent: Agent, data: Set, rows: list[Row], folders: dict[str, Path]) -> None:
    rows = [row for row in rows if all((folder / f"{row.number}.jsonl").exists() for folder in folders.values())]
    runs = {arm: [agent.load(folder / f"{row.number}.jsonl") for row in rows] for arm, folder in folders.items()}
    right = {arm: [data.is_right(r, run.answer or "") for r, run in zip(rows, runs[arm], strict=True)] for arm in runs}
    for arm in runs:
        print(f"right, {arm}: {share(right[arm])}")
    if "plain" in runs and "tools" in runs:
        pairs = list(zip(right["tools"], right["plain"], strict=True))
        print(f"right only with tools: {pairs.count((True, False))}, only without: {pairs.count((False, True))}")
    if "tools" in runs:
        print(f"used {data.tool}: {share([used(run, data.tool) for run in runs['tools']])}")
        for label, wanted in (("right", True), ("wrong", False)):
            group = [run for run, ok in zip(runs["tools"], right["tools"], strict=True) if ok == wanted]
            flagged = [any(receipt.status == "not_found" for receipt in run.receipts) for run in group]
            print(f"{label} answers with a not_found receipt: {share(flagged)}")


def used(run: Run, tool: str) -> bool:
    return any(call.tool == tool and call.outcome != "error" for step in run.steps for call in step.calls)


def first_word(model: str) -> None:
    """From the command's start, with the model downloaded: before it has read anything, and then in a later process."""
    with tempfile.TemporaryDirectory() as folder:
        (Path(folder) / "models").symlink_to(load_settings().cache_dir.expanduser().absolute() / "models")
        own = {"OBSERVABLE_AGENT_CACHE_DIR": folder, "OBSERVABLE_AGENT_DATABASE_URL": f"sqlite:///{folder}/runs.db"}
        command = [sys.executable, "-m", "observable_agent", "run", SHORT_TASKS[0], "--model", model, "--events"]
        for name in ("the very first task", "a later process's task"):
            began = time.time()
            printed = subprocess.run(command, env=os.environ | own, capture_output=True, check=True).stdout
            first = next(it for it in map(json.loads, printed.splitlines()) if it["type"] == "text_delta")
            print(f"first word of {name}: {first['time'] - began:.1f} s; in all {time.time() - began:.0f} s")


def latency(agent: Agent) -> None:
    """From each request to the first text of its reply. The first run also loads the model; the others are warm."""
    for task in SHORT_TASKS:
        run = agent.run(task)
        asked = {event.step: event.time for event in run.events if isinstance(event, ModelStarted)}
        first = {event.step: event.time for event in reversed(run.events) if isinstance(event, TextDelta)}
        waits = ", ".join(f"{first[step] - asked[step]:.1f}" for step in sorted(first))
        print(f"first text of each step: {waits} s; in all {run.events[-1].time - asked[1]:.0f} s; {run.answer}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("command", choices=("run", "report", "latency"))
    parser.add_argument("set", nargs="?", choices=SETS, default="gsm8k")
    parser.add_argument("--rows", default="0:100", help="FIRST:END, counted from 0; or several, with commas")
    parser.add_argument("--arm", choices=ARMS, help="only this one")
    parser.add_argument("--model", default="local")
    parser.add_argument("--out", type=Path, default=Path(tempfile.gettempdir()) / "keyless", help="for the run files")
    given = parser.parse_args()

    given.out.mkdir(parents=True, exist_ok=True)
    data, database = SETS[given.set], f"sqlite:///{given.out / 'runs.db'}"
    agents = {
        "tools": Agent(given.model, database_url=database),
        "plain": Agent(given.model, database_url=database, builtin_tools=False, instructions=data.plain_instructions),
    }
    model = re.sub(r"[^\w.-]", "-", given.model)
    folders = {arm: given.out / model / f"{given.set}-{arm}" for arm in ARMS if given.arm in (None, arm)}
    if given.command == "latency":
        first_word(given.model)
        latency(agents["tools"])
    elif given.command == "report":
        report(agents["tools"], data, rows_of(given.set, given.rows), folders)
    else:
        for arm, folder in folders.items():
            run_rows(agents[arm], rows_of(given.set, given.rows), folder)


if __name__ == "__main__":
    main()
