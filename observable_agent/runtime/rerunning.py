"""A watched program runs again: the recording of its group, and the relay that answers from it."""

import os
import re
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from observable_agent.config import Settings
from observable_agent.errors import UsageError
from observable_agent.log import events as ev
from observable_agent.log import runfile
from observable_agent.log.fork import Edit, forked_log
from observable_agent.log.ignoring import Ignoring
from observable_agent.log.secrets import Secrets
from observable_agent.log.sent import attempts
from observable_agent.log.state import fold
from observable_agent.relay import upstreams
from observable_agent.relay.entrance import Entrance
from observable_agent.relay.forking import Forker
from observable_agent.relay.forwarder import forwarding
from observable_agent.relay.ignoring import in_requests
from observable_agent.relay.keys import dummies, key_variables
from observable_agent.relay.reach import check_leads, route_of
from observable_agent.relay.replayer import Replayer
from observable_agent.runtime.options import options_for
from observable_agent.runtime.results import LiveTools
from observable_agent.runtime.run import Run, load_run
from observable_agent.runtime.service import check_text
from observable_agent.runtime.setup import Setup
from observable_agent.runtime.standing_in.terms import model_for
from observable_agent.store import open_store
from observable_agent.store.tables import runs

MAX_RUNS = 100_000
_NOWHERE = "http://127.0.0.1:9"
"""A replay forwards nothing, but a variable needs an address to stand for."""
_ADDRESS_NAME = re.compile(r"\w*(URL|URI|BASE|ENDPOINT|HOST|ADDR|SERVER|GATEWAY)\w*", re.ASCII | re.IGNORECASE)


def load_group(reference: str | Path, settings: Settings) -> list[Run]:
    """The named run first, then the rest of its group. A file's are the files beside it; a folder is all of its own."""
    if os.path.isdir(reference):  # noqa: PTH112 (a long word is no error)
        if not (files := sorted(Path(reference).glob("*.jsonl"))):
            raise UsageError(f"There is no run file (.jsonl) in {reference}. Export a watched run there.")
        return _once([load_run(file, settings) for file in files])
    run = load_run(reference, settings)
    if not (group := _started(run).group):
        return [run]
    if path := runfile.named(reference):
        others = [load_run(file, settings) for file in sorted(path.parent.glob("*.jsonl")) if _group_of(file) == group]
    else:
        store = open_store(settings.database_url)
        imported = bool(run._row and run._row.imported)  # a file may claim any group
        rows = store.find(runs.c.group_id == group, runs.c.imported == imported, limit=MAX_RUNS)
        others = [Run(store.read(row.id, deltas=False), row, settings=settings) for row in reversed(rows)]
    return _once([run, *others])


def save_group(group: Sequence[Run], folder: Path, *, mask: Sequence[str] = (), mask_keys: Sequence[str] = ()) -> None:
    """One masked run file for each run."""
    folder.mkdir(parents=True, exist_ok=True)
    for run in group:
        run.export(folder / f"{re.sub(r'[^0-9a-z]', '_', run.id)}.jsonl", mask=mask, mask_keys=mask_keys)


@contextmanager
def replaying(replayer: Replayer, command: Sequence[str] = ()) -> Iterator[dict[str, str]]:
    """Gives the variables to set for the program. Nothing is forwarded, and nothing is stored."""
    used = {one.attempt.sent.variable for one in replayer.recorded}
    entrance = Entrance(command, upstreams_for(used, command))
    relay = forwarding(entrance, deque(maxlen=0), replayer.intercept)
    try:
        keys = [name for variable in used & entrance.routes.keys() for name in key_variables(variable)]
        yield dummies(keys) | entrance.variables
    finally:
        relay.stop()
        entrance.listener.close()


def replayer_for(group: Sequence[Run], secrets: Secrets, ignoring: Ignoring, live: LiveTools) -> Replayer:
    """A program runs all its tools, whatever we do. If some are named as live, only their results are compared."""
    calls = [one.call for run in group for one in fold(run.events).calls()]
    unread = [call for call in calls if call.tool not in live] if live and live is not True else []
    return Replayer([run.events for run in group], secrets, in_requests(ignoring, unread))


def upstreams_for(variables: set[str], command: Sequence[str]) -> list[str]:
    """With every variable that the recording used. A file may name any, so only those that look like an address's."""
    known = {route.variable: route for route in upstreams.routes(os.environ, upstreams.env_files(command))}
    lacking = variables - known.keys()
    named = [f"{name}={_NOWHERE}" for name in sorted(lacking) if _ADDRESS_NAME.fullmatch(name)]
    unusable = [name for name, route in known.items() if not route.usable]
    return named + [f"{name}={_NOWHERE}" for name in unusable]


def forker_for(group: Sequence[Run], edit: Edit, setup: Setup, model: str | None) -> Forker:
    """Of the group's first run."""
    events, state = group[0].events, fold(group[0].events)
    if edit.say is not None:
        check_text(edit.say, "message")
    spec = model_for(state, model)
    options = options_for(setup, spec, fold(events[:1]), from_file=True)  # only a file puts any in a watched start
    log = forked_log(events, edit, ev.Handover(model=spec, tools=state.tools, options=options))
    fork = next(event for event in reversed(log) if isinstance(event, ev.RunForked))
    replayer = Replayer([run.events for run in group], Secrets.of(setup.settings))
    return Forker(replayer, fork, edit, other_model=spec != state.model)


def fork_entrance(run: Run, forker: Forker, command: Sequence[str], named: Sequence[str]) -> Entrance:
    """The program's variables must lead where they did, unless --upstream says outright where they lead."""
    files, names = upstreams.env_files(command), list(named)
    own = next(one.attempt.sent.variable for one in forker.replayer.recorded if one.attempt.started.run_id == run.id)
    given = {
        route.variable
        for route in upstreams.routes(os.environ, files, named)
        if route.upstreams[0].source == "--upstream"
    }
    for variable in sorted({one.attempt.sent.variable for one in forker.replayer.recorded} - given):
        is_address = address_of(run) or _ADDRESS_NAME.fullmatch(variable)
        route = route_of(variable, files) if is_address else None
        if variable == own:
            check_leads(variable, route, address_of(run))
        names += [variable] * bool(route and not route.default)
    return Entrance(command, names)


def addresses_of(group: Sequence[Run], entrance: Entrance) -> dict[str, str | None]:
    """Where each run went. For one from a file, where it goes on."""

    def today(run: Run) -> str | None:
        first = next(attempts(run.events), None)
        route = entrance.routes.get(first.sent.variable) if first else None
        return route.upstreams[0].address if route else None

    return {run.id: address_of(run) or today(run) for run in group}


def address_of(run: Run) -> str | None:
    """Where its requests went. A file doesn't say."""
    return run._row.base_url if run._row else None


def _started(run: Run) -> ev.RunStarted:
    started = run.events[0]
    assert isinstance(started, ev.RunStarted)
    return started


def _group_of(file: Path) -> str | None:
    """Other files of JSON lines may lie there too, and may be large."""
    with suppress(OSError, UsageError), file.open("rb") as lines:
        return _started(Run(runfile.loads(lines.readline(10**7)).events)).group
    return None


def _once(group: list[Run]) -> list[Run]:
    """A run may have been exported or imported twice. Its copies begin and end at the same instants."""
    found: dict[object, Run] = {}
    for run in group:
        found.setdefault((run.events[0].time, run.events[-1].time, run.task), run)
    return list(found.values())
