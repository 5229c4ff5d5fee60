"""The HTTP API for runs taken together: the list, and the statistics."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from fastapi.concurrency import run_in_threadpool

from observable_agent.runtime import history
from observable_agent.runtime.history.listing import place_of
from observable_agent.runtime.history.statistics import Statistics, statistics
from observable_agent.runtime.runner import Queued
from observable_agent.web.access import TheCaller, TheService, run_for
from observable_agent.web.api import PROBLEMS

BEHIND = "Runs-Unindexed"
LINES_SECONDS = 2
"""A list waits no longer for the marks and answers of its lines, and for those of a long run not at all."""
router = APIRouter(prefix="/api/v1", responses=PROBLEMS)
_TIME = "An ISO 8601 date or time, or an age: 30m, 12h, 7d, 2w."


def _query(
    caller: TheCaller,
    search: Annotated[str, Query(max_length=500, description="Words anywhere in the run, or its id's start.")] = "",
    outcome: str | None = None,
    mark: str | None = None,
    unfound: bool = False,
    group: Annotated[str | None, Query(max_length=100, description="Only the runs of one watched command.")] = None,
    tool: Annotated[str | None, Query(description="Only runs with a call to this tool.")] = None,
    model: Annotated[str | None, Query(description="Only runs with a step by this model.")] = None,
    errors: Annotated[bool, Query(description="A call failed: to `tool`, or else `model`, or else any.")] = False,
    slower: Annotated[float | None, Query(description="Such a call took at least so many seconds.")] = None,
    failed_if: Annotated[
        list[str] | None, Query(max_length=20, description="Count a JSON result as an error: `ok=false`, or `error`.")
    ] = None,
    since: Annotated[str | None, Query(description=_TIME)] = None,
    until: Annotated[str | None, Query(description=_TIME)] = None,
    family: Annotated[str | None, Query(description="Only this run, its forks and theirs.")] = None,
) -> history.Query:
    return history.Query(
        search=search,
        outcome=outcome,
        mark=mark,
        unfound=unfound,
        visitor=caller.visitor_id,
        group=group,
        tool=tool,
        model=model,
        errors=errors,
        slower=slower,
        failed_if=failed_if or (),
        since=since,
        until=until,
        family=family,
    )


def _patience(
    wait: Annotated[
        float | None,
        Query(
            ge=0,
            le=600,
            description=f"Seconds to wait for runs that aren't indexed yet. The header {BEHIND} counts those left out.",
        ),
    ] = None,
) -> history.Patience:
    return history.Patience(wait)


TheQuery = Annotated[history.Query, Depends(_query)]
ThePatience = Annotated[history.Patience, Depends(_patience)]


@router.get("/runs")
async def list_runs(
    service: TheService,
    caller: TheCaller,
    query: TheQuery,
    patience: ThePatience,
    response: Response,
    before: Annotated[str | None, Query(description="The cursor, or id, of the last run of the page before.")] = None,
    limit: Annotated[int, Query(ge=1, le=500)] = 50,
    ancestors: Annotated[bool, Query(description="Add the runs that these were forked from, as `context`.")] = False,
) -> list[history.Entry]:
    """List the caller's runs, newest first."""
    place = place_of(before) if before else None
    if before and not place:
        row = await run_in_threadpool(run_for, service, caller, before)
        place = row.created, row.id
    listed = partial(history.entries, before=place, ancestors=ancestors, patience=patience, for_lines=LINES_SECONDS)
    found = await run_in_threadpool(listed, service.store, query, limit)  # not asyncio's few threads, which runs need
    for entry in found:
        if entry.outcome == "running":
            entry.queued = isinstance(await service.runner.waiting(entry.id), Queued)
    response.headers[BEHIND] = str(patience.behind)
    return found


@router.get("/stats")
def read_statistics(
    service: TheService,
    query: TheQuery,
    patience: ThePatience,
    response: Response,
    zone: Annotated[int, Query(gt=-1440, lt=1440, description="Minutes ahead of UTC, for where days end.")] = 0,
) -> Statistics:
    """Calls, errors, time, tokens and cost of each tool and model, over the caller's runs that the filters leave."""
    found = statistics(service.store, query, patience, zone)
    response.headers[BEHIND] = str(patience.behind)
    return found
