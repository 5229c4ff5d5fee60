"""Which stored batch a file and its options mean, so that the same command carries on where it stopped."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection

from observable_agent import __version__, config
from observable_agent.batch.compare import Key, task_keys
from observable_agent.batch.makeup import makeup
from observable_agent.batch.report import report
from observable_agent.batch.schemas import Makeup, Task
from observable_agent.log.secrets import Masker, Secrets
from observable_agent.models.age import dated
from observable_agent.runtime.options import options_for
from observable_agent.runtime.service import Service
from observable_agent.store import batches
from observable_agent.store.batches import Batch, BatchRow
from observable_agent.store.tables import batches as table
from observable_agent.views.plain import plain

_OF_A_TOOL = {"name", "description", "parameters", "repeatable"}


@dataclass(frozen=True)
class Opened:
    batch: Batch
    doubt: str | None = None
    """Why the runs of an earlier batch weren't reused."""


def open_batch(service: Service, name: str, tasks: Sequence[Task], *, reuse: bool | None = None) -> Opened:
    """An edited file is a new batch, which takes over the runs of the tasks that it still has.

    Unless `reuse` says otherwise, an unfinished batch is taken up unless its tools' code has changed, and a finished
    one only if nothing can have.
    """
    model, base_url = service.setup.choose_model(None)
    name, secrets = plain(name), Secrets.of(service.settings)
    tasks = [Task(**{field: Masker(secrets).data(value) for field, value in task}) for task in tasks]
    data = [task.model_dump_json() for task in tasks]
    agent, made_with = _agent(service, model), makeup(service, model, tasks[-1].trial or 1)
    content = f"{agent}:{_digest(data)}"

    def latest(connection: Connection) -> Batch | None:
        same = batches.newest(connection, table.c.fingerprint.startswith(content))
        return same or batches.newest(connection, table.c.fingerprint.startswith(agent), table.c.name == name)

    with service.store.database.read() as connection:
        judged = latest(connection) if reuse is None else None
    doubt = _doubt(service, judged, made_with, base_url) if judged else None  # it may be slow, so it holds no lock
    with service.store.database.write(exclusive=True) as connection:
        batch = None if reuse is False else latest(connection)
        if batch != judged:  # another launch has just made it
            doubt = None
        if doubt or not (batch and batch.fingerprint.startswith(content)):
            rows = _rows(connection, batch) if batch and not doubt else {}
            contents = [_carried(line, rows.get(key)) for line, key in zip(data, task_keys(tasks), strict=True)]
            batch = batches.create(
                connection, name, plain(model), f"{content}:{__version__}", contents, made_with.model_dump_json()
            )
        batches.attend(connection, batch.id)
        return Opened(batch, doubt)


def _doubt(service: Service, batch: Batch, today: Makeup, base_url: str | None) -> str | None:
    """A tool's result can rest on any module, file, server or page. Only the calculator's rests on nothing.

    It is all of the runs or none: to keep just those that called no tool would favour them more with each launch.
    """
    found = report(service.store, batch.id)
    then = found.made_with.code if found.made_with else {}
    if changed := [file for file, digest in then.items() if today.code.get(file, digest) != digest]:
        return _anew(f"{changed[0]} has changed since batch {batch.id} began")
    if found.status != "finished":
        return None
    with service.store.database.read() as connection:
        if batches.is_awaited(connection, batch.id):  # approvals finished it, and this launch comes for the result
            return None
        addresses = {row.run.base_url for row in batches.rows_of(connection, batch.id) if row.run}
    called = {tool for row in found.rows for tool in row.called}
    if unknown := sorted(spec.name for spec in service.tools if spec.name in called and not spec.is_calculator):
        why = f"it called {', '.join(unknown)}, whose results may have changed"
    elif any(row.deleted for row in found.rows):
        why = "some of its runs were deleted"
    elif addresses != {base_url}:
        why = "it ran at another address"
    elif service.settings.headers or (found.made_with and "headers" in found.made_with.settings):
        why = "its headers may have changed"  # a gateway's can choose the model, and their values aren't kept
    elif not batch.fingerprint.endswith(f":{__version__}"):
        why = "another release of Observable Agent ran it"
    elif dated(batch.model, service.settings.model_copy(update={"base_url": base_url})) >= int(batch.created):
        why = "its model may have been replaced since"
    else:
        return None
    return _anew(f"batch {batch.id} is finished, but {why}")


def _anew(why: str) -> str:
    return f"Every row runs anew: {why}. --reuse would keep its results."


def _agent(service: Service, model: str) -> str:
    """All that shapes an answer. The address is left out, so that a batch survives its server's moving.

    So are --ask and --allow: to allow a tool must carry the waiting rows on, and not do the others' calls twice.
    """
    setup = service.setup
    # Stored batches are found by this digest, so a field that is added to it makes paused ones do their calls again.
    tools = sorted(spec.model_dump_json(include=_OF_A_TOOL) for spec in service.tools)
    code = sorted(hashlib.sha256(Path(path).expanduser().read_bytes()).hexdigest() for path in setup.tools.files)
    options = options_for(setup, model).model_dump(exclude_defaults=True)
    always = [model, setup.instructions or config.INSTRUCTIONS, setup.settings.max_steps, tools, code]
    return _digest(always + [json.dumps(options, sort_keys=True)] * bool(options))


def _rows(connection: Connection, batch: Batch) -> dict[Key, BatchRow]:
    rows = batches.rows_of(connection, batch.id)
    return dict(zip(task_keys(Task.model_validate_json(row.data) for row in rows), rows, strict=True))


def _carried(data: str, earlier: BatchRow | None) -> tuple[str, str | None]:
    """A row that is wholly unchanged keeps its remembered result, as well as its run if that is still there."""
    if not earlier:
        return data, None
    unchanged = Task.model_validate_json(earlier.data) == Task.model_validate_json(data)
    return earlier.data if unchanged else data, earlier.run.id if earlier.run else None


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()[:32]
