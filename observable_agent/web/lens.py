"""A run as one caller may see it. Whatever a share link reaches is read through this."""

from collections.abc import Hashable
from typing import Annotated

from fastapi import Depends

from observable_agent.log.events import Event, ModelFailed, RunFinished
from observable_agent.log.secrets import Masker
from observable_agent.log.secrets.masking import without_traceback
from observable_agent.runtime.service import Service
from observable_agent.store import RunRow
from observable_agent.web.access import Anyone, Caller, ReadableRun, TheService

_OURS = "This server can't use its model just now, which is for its owner to mend. Try again later."
_FOR_VISITORS = dict.fromkeys(("auth", "model_not_found", "bad_request", "quota_zero", "billing"), _OURS) | {
    "rate_minute": "The model's provider is limiting requests. Wait a little, then resume the run.",
    "rate_unknown": "The model's provider is limiting requests. Wait a little, then resume the run.",
    "quota_day": "The model's quota for today is spent, so try again tomorrow.",
    "unavailable": "The model is unavailable. Try again in a little while.",
    "blocked": "The model's provider blocked the request or its reply. Reword the task.",
    "truncated": "The model reached its token limit, so its reply is cut off. Ask for less.",
    "malformed_tool_call": "The model wrote a tool call that can't be read. Try again.",
    "stream_error": "The model broke off its reply. Try again.",
    "empty_reply": "The model gave neither an answer nor a tool call. Try again.",
    "context": "The run no longer fits the model's context. Shorten the task.",
}


def for_visitors(event: Event) -> Event:
    """A failure's advice is about keys, settings and other models, none of which a visitor can change."""
    kind = event.kind if isinstance(event, ModelFailed) else event.reason if isinstance(event, RunFinished) else None
    return event.model_copy(update={"message": _FOR_VISITORS[kind]}) if kind in _FOR_VISITORS else event


class Lens:
    """The owner sees the log as it is, and a visitor their own without tracebacks. A link shows what an export does."""

    def __init__(self, service: Service, row: RunRow, caller: Caller | None) -> None:
        self.row, self.caller = row, caller
        self.own = bool(caller and caller.controls(row))
        self._store = service.store
        self._owner, self._public = bool(caller and caller.is_owner), service.settings.public
        self._masker = None if self.own else Masker(service.secrets.outward())

    def read(self, *, deltas: bool = True) -> list[Event]:
        """The log so far. It blocks."""
        events = list(map(self._fitted, self._store.read(self.row.id, deltas=deltas)))
        return self._masker.log(events, goes_on=True) if self._masker else events

    def key(self) -> Hashable | None:
        """The same only for readers who see the same, of the same long log. None for a short one. It blocks."""
        row, carries = self.row, bool(self.caller and self.caller.carries_on(self.row))
        checksum = self._store.checksum(row.id)
        return checksum and (checksum, row.head, row.imported, self.own, self._owner, carries)

    def next(self, event: Event) -> Event:
        """For each event after those that were read, in order."""
        event = self._fitted(event)
        return self._masker.live(event) if self._masker else event

    def _fitted(self, event: Event) -> Event:
        if self._owner:
            return event
        return without_traceback(for_visitors(event) if self._public else event)


def _lens(row: ReadableRun, service: TheService, caller: Anyone) -> Lens:
    return Lens(service, row, caller)


TheLens = Annotated[Lens, Depends(_lens)]
