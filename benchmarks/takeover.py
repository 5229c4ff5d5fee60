"""How soon a run carries on after its worker is lost, and what runs and events cost a cluster.

    python -m benchmarks.takeover [--rounds N] [--only takeover|cost]

Needs PostgreSQL and `temporal`, as tests/cluster does. The model is a scripted server on loopback.
Exits 1 if a takeover took 10 s or more.
"""

import argparse
import os
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy
import psutil
import psycopg

from tests.cluster import ledger
from tests.cluster.machines import PATIENCE, Cluster, Viewer
from tests.support.chat import ChatServer, Say, calc
from tests.support.postgres import Postgres
from tests.support.product import until

TARGET_SECONDS = 10
PARTS = ("workers", "web", "PostgreSQL", "Temporal")
TOKENS_A_SECOND = 50
QUIET_SECONDS = 10


def takeover(cluster: Cluster, number: signal.Signals) -> float:
    """Seconds from the signal until a viewer sees the other worker's run_resumed."""
    cluster.mend()
    hold = threading.Event()
    cluster.chat.script = [Say("Done.", thought="Thinking.", hold=hold)]
    viewer = Viewer(cluster.webs[0].begin("A task"), cluster.webs[1])
    viewer.sees("text_delta")
    worker, began = cluster.holder(viewer.run_id)[0], time.monotonic()
    worker.signal(number)
    viewer.sees("run_resumed")
    seconds = time.monotonic() - began
    worker.kill()
    hold.set()
    assert viewer.ending()["outcome"] == "answered"
    return seconds


@dataclass
class Phase:
    seconds: float
    cpu: numpy.ndarray
    """Milliseconds, for each of the parts."""
    run_seconds: float
    runs: float
    events: float
    stored: float
    wal: float


class Meter:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        server = int((cluster.postgres.folder / "data/postmaster.pid").read_text().split()[0])
        pids = [[one.process.pid for one in part] for part in (cluster.workers, cluster.webs, [cluster.temporal])]
        self._parts = [[psutil.Process(pid) for pid in part] for part in (*pids[:2], [server], pids[2])]

    def memory(self) -> list[float]:
        """Megabytes, for the workers and for the web processes."""
        return [sum(process.memory_info().rss for process in part) / 1e6 for part in self._parts[:2]]

    def measure(self, work: Callable[[], object]) -> Phase:
        began, before, cpu = time.time(), self._totals(), self._cpu()
        work()
        cpu, seconds = self._cpu() - cpu, time.time() - began
        return Phase(seconds, cpu * 1000, *(self._totals() - before))

    def _cpu(self) -> numpy.ndarray:
        def spent(process: psutil.Process) -> float:
            return sum(sum(one.cpu_times()[:4]) for one in (process, *process.children()))

        return numpy.array([sum(map(spent, part)) for part in self._parts])

    def _totals(self) -> numpy.ndarray:
        query = """
            SELECT (SELECT coalesce(sum((data::json->>'time')::float - created), 0)
                    FROM events JOIN runs ON id = run_id WHERE type = 'run_finished'),
                   (SELECT count(*) FROM runs), (SELECT count(*) FROM events),
                   pg_total_relation_size('events'), pg_current_wal_lsn() - '0/0'
        """
        with psycopg.connect(self._cluster.database) as connection:
            return numpy.array(connection.execute(query).fetchone(), dtype=float)


def watched(cluster: Cluster, runs: int, at_once: int) -> None:
    """Each run has one page open on it."""

    def one(number: int) -> None:
        web = cluster.webs[number % 2]
        feed = web.url.replace("/api/v1", f"/ui/runs/{web.begin('What is 6 times 7?')}/feed")
        assert '"ended": "answered"' in web.http.get(feed).text

    with ThreadPoolExecutor(at_once) as pool:
        list(pool.map(one, range(runs)))


def cost(cluster: Cluster) -> None:
    """A run's and an event's figures are all the CPU of their phase over its count, so they are upper bounds."""
    cluster.mend()
    meter, chat, quiet = Meter(cluster), cluster.chat, partial(time.sleep, QUIET_SECONDS)
    chat.script = [calc("6*7"), calc("42*2"), Say("It is 84.")]
    watched(cluster, 8, 4)  # so that everything is loaded
    idle, memory = meter.measure(quiet), meter.memory()
    short = meter.measure(partial(watched, cluster, 60, 20))
    words, pace = "word " * 150, 1 / TOKENS_A_SECOND
    chat.script = [calc("6*7", words, pace=pace), calc("42*2", words, pace=pace), Say(words, pace=pace)]
    streaming = meter.measure(partial(watched, cluster, 32, 16))

    hold, count = threading.Event(), 60
    chat.script = [Say("Done.", hold=hold)]
    chat.requests.clear()
    with ThreadPoolExecutor(1) as background:
        going = background.submit(watched, cluster, count, count)
        until(lambda: len(chat.requests) >= count, PATIENCE)
        time.sleep(2)
        held, grown = meter.measure(quiet), meter.memory()
        hold.set()
        going.result()

    costs = {
        "a second, idle": idle.cpu / idle.seconds,
        "a second of a silent run": (held.cpu / held.seconds - idle.cpu / idle.seconds) / count,
        "a short run": short.cpu / short.runs,
        "an event, streaming": streaming.cpu / streaming.events,
    }
    print(f"{'CPU ms':28}" + "".join(f"{part:>12}" for part in PARTS))
    for name, row in costs.items():
        print(f"{name:28}" + "".join(f"{value:12.2f}" for value in row))
    for name, phase in (("short", short), ("streaming", streaming)):
        print(
            f"{name}: {phase.events / phase.runs:.0f} events a run, {phase.events / phase.run_seconds:.1f} a second; "
            f"{phase.stored / phase.events:.0f} bytes an event with its index, {phase.wal / phase.events:.0f} of WAL"
        )
    for name, before, after in zip(PARTS, memory, grown, strict=False):
        print(f"{name}: {before / 2:.0f} MB a process, and {(after - before) / count:.2f} MB an open run")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--only", choices=["takeover", "cost"])
    options, slowest = parser.parse_args(), 0.0
    with (
        tempfile.TemporaryDirectory() as folder,
        Postgres() as postgres,
        ChatServer() as chat,
        Cluster(Path(folder), postgres, chat, ledger.__file__) as cluster,
    ):
        if options.only != "takeover":
            cost(cluster)
        for number in (signal.SIGKILL, signal.SIGTERM) if options.only != "cost" else ():
            times = [takeover(cluster, number) for _ in range(options.rounds)]
            print(f"takeover after {number.name}: median {statistics.median(times):.1f} s, longest {max(times):.1f} s")
            slowest = max(slowest, *times)
    print(f"load average {os.getloadavg()[1]:.1f} on {os.cpu_count()} cores")
    sys.exit(slowest >= TARGET_SECONDS)


if __name__ == "__main__":
    main()
