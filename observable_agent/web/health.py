"""For probes. They need no token and tell nothing, and they pass the same guard as every other request."""

import asyncio
from typing import Literal

from fastapi import APIRouter, HTTPException
from pydantic import BaseModel

from observable_agent.errors import StoreError
from observable_agent.web import schemas
from observable_agent.web.access import TheService

READY_SECONDS = 3
router = APIRouter(prefix="/api/v1", responses={status: {"model": schemas.Problem} for status in (403, 429)})


class Health(BaseModel):
    status: Literal["ok"] = "ok"


@router.get("/health")
async def health() -> Health:
    """The process is alive. If this fails, restart it."""
    return Health()


@router.get("/ready", responses={503: {"model": schemas.Problem}})
async def ready(service: TheService) -> Health:
    """The database answers. Temporal isn't asked, since runs can be stored and read without it."""
    try:
        await asyncio.wait_for(asyncio.to_thread(service.store.find), READY_SECONDS)
    except (StoreError, TimeoutError):
        raise HTTPException(503, "The database can't be used just now.") from None
    return Health()
