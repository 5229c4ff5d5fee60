"""A run, as the Python API hands it back."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from observable_agent.checks.claims import Claim
from observable_agent.checks.receipts import Receipt
from observable_agent.config import Settings
from observable_agent.errors import NotFoundError, UsageError
from observable_agent.log import runfile
from observable_agent.log.events import Event
from observable_agent.log.files import write_private
from observable_agent.log.state import fold
from observable_agent.runtime.calls import Calls
from observable_agent.store import RunRow, open_store
from observable_agent.views.summary import (
    CallSummary,
    Error,
    StepSummary,
    Summary,
    began,
    call_summary,
    outcome,
    summarise,
)

if TYPE_CHECKING:
    from observable_agent.runtime.history import Query


class Run:
    """A view of a run's events. In a notebook it displays as its timeline."""

    def __init__(
        self,
        events: list[Event],
        row: RunRow | None = None,
        warning: str | None = None,
        settings: Settings | None = None,
    ) -> None:
        self.events = events
        self.warning = warning
        """Set if the run came from a file that wasn't whole."""
        self._state = fold(events)
        self._row, self._settings = row, settings
        self._running = row is not None and row.status == "running"

    @property
    def id(self) -> str:
        return self._state.id

    @property
    def task(self) -> str:
        return self._state.question

    @property
    def created(self) -> datetime:
        return datetime.fromtimestamp(began(self._state), UTC)

    @property
    def outcome(self) -> str:
        return outcome(self._state, self._running)

    @property
    def answer(self) -> str | None:
        return self._state.answer

    @property
    def error(self) -> Error | None:
        return self._unchecked.error

    @property
    def steps(self) -> list[StepSummary]:
        return self._unchecked.steps

    @property
    def calls(self) -> Calls:
        """Of all its steps. It has assertions for tests."""
        state = self._state
        specs = [
            *state.started.tools,
            *state.tools,
            *(spec for step in state.steps for sent in step.sent for spec in sent.tools or ()),
        ]
        return Calls((call for step in self.steps for call in step.calls), (spec.name for spec in specs))

    @property
    def waiting(self) -> list[CallSummary]:
        """The calls that wait for a decision."""
        from observable_agent.log.decision import waiting_calls

        return [
            call_summary(self._state.steps[one.step - 1], one.call, "waiting", []) for one in waiting_calls(self._state)
        ]

    @property
    def claims(self) -> list[Claim]:
        return self._summary.claims

    @property
    def receipts(self) -> list[Receipt]:
        return self._summary.receipts

    @property
    def summary(self) -> dict[str, Any]:
        """What `--json` prints."""
        return self._summary.model_dump(mode="json")

    def export(
        self, path: str | Path, *, mask: Sequence[str] = (), mask_keys: Sequence[str] = (), tracebacks: bool = False
    ) -> None:
        """Write the run file (.jsonl), or one page that opens offline (.html).

        Secrets are masked, and so are matches of the regular expressions in `mask`, and the values of the JSON keys
        in `mask_keys`. Tools' tracebacks are left out unless asked for.
        """
        from observable_agent.log.secrets import Secrets, for_export

        path = Path(path)
        events = for_export(self.events, Secrets.of(self._settings).outward(mask, mask_keys), tracebacks=tracebacks)
        if path.suffix.lower() == ".jsonl":
            text = runfile.dumps(events)
        elif path.suffix.lower() in (".html", ".htm"):
            from observable_agent.views.html import document

            text = document(events)
        else:
            raise UsageError(f"Can't tell a format from the name {path.name!r}. End it with .jsonl or .html.")
        try:
            write_private(path, text)
        except OSError as error:
            raise UsageError(
                f"Can't write {path}: {error.strerror}. Nothing was changed. Choose another place."
            ) from None

    @cached_property
    def _summary(self) -> Summary:
        return summarise(self._state, self._running)

    @cached_property
    def _unchecked(self) -> Summary:
        """Checking a long run takes seconds."""
        return summarise(self._state, self._running, checks=False)

    def __repr__(self) -> str:
        return f"Run(id={self.id!r}, outcome={self.outcome!r}, answer={self.answer!r})"

    def _repr_html_(self) -> str:
        from observable_agent.views.html import notebook

        return notebook(self.events)


def load_run(reference: str | Path, settings: Settings) -> Run:
    """By id, unique prefix, `last` or run file. A file is only read, and needs no database."""
    if path := runfile.named(reference):
        file = runfile.load(path)
        return Run(file.events, warning=file.warning, settings=settings)
    store = open_store(settings.database_url)
    row = store.resolve(str(reference))
    return Run(store.read(row.id, checks=True), row, settings=settings)


def find_runs(query: "Query", limit: int | None, settings: Settings) -> list[Run]:
    from observable_agent.runtime.history import Patience
    from observable_agent.runtime.history.listing import found

    if limit is not None and limit < 1:
        raise UsageError("limit= must be 1 or more. Leave it out for every run.")
    store, made = open_store(settings.database_url), []
    for row in found(store, query, limit or 10**9, Patience()):
        with suppress(NotFoundError):  # deleted meanwhile
            made.append(Run(store.read(row.id), row, settings=settings))
    return made
