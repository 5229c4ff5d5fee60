"""The run file: one event to a line, as JSON. Reading one only ever parses it."""

import io
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from observable_agent import config
from observable_agent.errors import UsageError
from observable_agent.log import events as ev
from observable_agent.log.state import fold
from observable_agent.log.text import decoded


@dataclass(frozen=True)
class RunFile:
    events: list[ev.Event]
    warning: str | None = None


def dumps(events: Iterable[ev.Event]) -> str:
    return "".join(f"{event.model_dump_json()}\n" for event in events)


def named(reference: str | Path) -> Path | None:
    """The file, if a person's name for a run is one."""
    path = Path(reference)
    try:
        return path if isinstance(reference, Path) or (reference != "last" and path.is_file()) else None
    except (OSError, ValueError):  # too long or too odd to be a path
        return None


def load(path: Path) -> RunFile:
    try:
        with path.open("rb") as file:
            data = file.read(config.MAX_RUN_FILE_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}. Check the path.") from None
    if len(data) > config.MAX_RUN_FILE_BYTES:
        raise UsageError(f"{path} is over the {config.MAX_RUN_FILE_BYTES // 10**6} MB that a run file may have.")
    return loads(data)


def loads(data: bytes) -> RunFile:
    try:
        text = decoded(data, whole=False)
    except UnicodeError:
        raise UsageError("The run file isn't UTF-8 text. Export it again, or save it as UTF-8.") from None
    lines = [(number, line) for number, line in enumerate(io.StringIO(text, newline=None), 1) if line.strip()]
    if not lines:
        raise UsageError("The run file is empty. Export it again.")
    events: list[ev.Event] = []
    cut = False
    for number, line in lines:
        try:
            events.append(ev.parse(line))
        except ValidationError as error:
            problem = error.errors()[0]
            cut = bool(events) and number == lines[-1][0] and "EOF while parsing" in problem["msg"]
            if not cut:
                cause = ": ".join([*map(str, problem["loc"][1:]), problem["msg"]])
                raise UsageError(
                    f"Line {number} of the run file isn't an event ({cause}). "
                    "A run file has one JSON event on each line, as `export` writes it."
                ) from None
    return _checked(events, cut)


def _checked(events: list[ev.Event], cut: bool) -> RunFile:
    if later := next((event.v for event in events if event.v > ev.FORMAT), None):
        raise UsageError(f"The run file has format {later}, from a later release. Upgrade Observable Agent.")
    if len({event.run_id for event in events}) > 1:
        raise UsageError("The file holds events of more than one run. Give each run a file of its own.")
    by_seq = {event.seq: event for event in events}
    if clash := next((event for event in events if by_seq[event.seq] != event), None):
        raise UsageError(f"The run file has two different events with seq {clash.seq}. Export it again.")
    events = [by_seq[seq] for seq in sorted(by_seq)]
    try:
        state = fold(events)
    except LookupError:
        raise UsageError(
            "The file isn't a whole run: it must begin with run_started, and skip no step or call. Export it again."
        ) from None
    if cut or not state.finished:
        return RunFile(events, f"The file was cut short, or saved mid-run: it opens up to event {state.seq}.")
    if state.seq > len(events):
        return RunFile(events, f"The file lacks {state.seq - len(events)} of its {state.seq} events.")
    return RunFile(events)
