"""What only the page needs. These routes are private: they may change in any release."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse
from sqlalchemy import func, select

from observable_agent.batch.schemas import Heading
from observable_agent.models import is_local
from observable_agent.models.local.source import source_of
from observable_agent.runtime.service import Service
from observable_agent.store import batches, caps
from observable_agent.store.tables import runs
from observable_agent.views.html.comparison import comparison
from observable_agent.web.access import OwnRun, ReadableRun, TheCaller, TheService, owner_only, run_for
from observable_agent.web.lens import Lens, TheLens
from observable_agent.web.page.feed import feed, head_of, timeline_for
from observable_agent.web.page.opened import Feed, Opened
from observable_agent.web.page.playback import moments
from observable_agent.web.page.recordings import recording, recordings
from observable_agent.web.page.warming import Warming
from observable_agent.web.sse import EventStream, while_shared

router = APIRouter(prefix="/ui", include_in_schema=False)
NAMED_BATCHES = 200


@router.get("/session")
def read_session(request: Request, service: TheService, caller: TheCaller) -> dict[str, Any]:
    warming: Warming = request.app.state.warming
    message = warming.message
    if warming.state == "failed" and not caller.is_owner:  # the cause may name the server's files
        message = "The model couldn't be loaded. Try again later."
    spec = service.settings.model_spec
    name = source_of(spec, service.settings).name if is_local(spec) else None
    return {
        "owner": caller.is_owner,
        "runs_left": caller.visitor and _runs_left(service, caller.visitor),
        "model": {"spec": spec, "name": name, "state": warming.state, "message": message},
    }


def _runs_left(service: Service, visitor: caps.Visitor) -> int:
    database = service.store.database
    spent = caps.quota_returns(database, service.settings.model_spec)
    return 0 if spent else caps.runs_left(database, visitor, service.settings)


@router.get("/waiting")
def count_waiting(service: TheService, caller: TheCaller) -> int:
    query = select(func.count()).where(runs.c.outcome == "waiting")
    with service.store.database.read() as connection:
        return connection.scalar(query if caller.is_owner else query.where(runs.c.visitor == caller.visitor_id)) or 0


@router.get("/batches")
def name_batches(service: TheService, caller: TheCaller) -> list[Heading]:
    """Without the figures of the API's list, which take reading every row."""
    owner_only(caller, "see batches")
    return [Heading(**vars(batch)) for batch in batches.listed(service.store.database, NAMED_BATCHES)]


@router.get("/runs/{run_id}/head")
def read_head(row: ReadableRun) -> str:
    return head_of(row.head, row.status)


@router.get("/runs/{run_id}/feed")
def follow_run(request: Request, lens: TheLens, service: TheService, once: bool = False) -> EventStream:
    def fresh() -> Feed:
        return feed(service, timeline_for(service, lens, "own" if lens.own else "read"), lens, once=once)

    opened: Opened = request.app.state.opened
    frames = opened.feed(lens, fresh)
    return EventStream(frames if lens.own else while_shared(service, lens.row, frames))


@router.get("/runs/{run_id}/playback")
def play_run(lens: TheLens) -> JSONResponse:
    played = moments(lens.read())
    return JSONResponse({"label": "A stored run, played back.", "moments": played})


@router.get("/recordings/{name}")
def play_recording(name: str, _: TheCaller) -> JSONResponse:
    one = recording(name)
    names = [other.name for other in recordings()]
    # Its sources were on the recorder's machine.
    played = {"moments": moments(one.events(), links=False), "next": dict(pairwise(names)).get(name)}
    return JSONResponse({"label": f"A real run, chosen to be shown. {one.label}", **played})


@router.get("/runs/{run_id}/compare/{other_id}")
def compare_runs(other_id: str, row: OwnRun, service: TheService, caller: TheCaller) -> dict[str, str]:
    rows = row, run_for(service, caller, other_id)
    a, b = (timeline_for(service, Lens(service, one, caller), "none") for one in rows)
    return {"html": str(comparison(replace(a, prefix="a"), replace(b, prefix="b")))}
