"""The HTTP API for batches."""

from fastapi import APIRouter

from observable_agent.web.api import PROBLEMS

router = APIRouter(prefix="/api/v1/batches", responses=PROBLEMS)
