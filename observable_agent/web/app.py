"""Puts the routes, the guard and the page together."""

import asyncio
import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.types import Lifespan

from observable_agent import __version__, errors
from observable_agent.log.text import well_formed
from observable_agent.runtime.service import Service
from observable_agent.store import caps
from observable_agent.store.threads import THREADS
from observable_agent.web import api, batch_api, health, history_api, luck_api
from observable_agent.web.gatekeeper import Gatekeeper
from observable_agent.web.page import files, routes
from observable_agent.web.page.opened import Opened
from observable_agent.web.page.warming import Warming
from observable_agent.web.space import GradioRoutes

logger = logging.getLogger(__name__)

EXPIRY_SECONDS = 600
_STATUS: dict[type[errors.AgentError], int] = {
    errors.NotFoundError: 404,
    errors.ConflictError: 409,
    errors.ForbiddenError: 403,
    errors.UsageError: 400,
    errors.LimitError: 429,
    errors.AgentError: 503,
}


def api_app(lifespan: Lifespan[FastAPI] | None = None) -> FastAPI:
    """The API alone. Swagger's pages are off, since they load from another host."""
    app = FastAPI(
        title="Observable Agent",
        version=__version__,
        openapi_url="/api/v1/openapi.json",
        docs_url=None,
        redoc_url=None,
        lifespan=lifespan,
        telemetry={"tracing": False, "logs": False},  # FastAPI's own would hold URLs, and so share tokens
    )
    app.include_router(history_api.router)
    app.include_router(api.router)
    app.include_router(luck_api.router)
    app.include_router(batch_api.router)
    app.include_router(health.router)
    app.add_exception_handler(errors.AgentError, _explain)
    app.add_exception_handler(RequestValidationError, _explain_invalid)
    return app


def full_app(service: Service, host: str, *, warm: bool) -> FastAPI:
    warming, gradio = Warming(service, warm), GradioRoutes(service)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS, thread_name_prefix="web"))
        tasks = [asyncio.create_task(work) for work in (_expire(service), warming.run(), gradio.run())]
        yield
        for task in tasks:
            task.cancel()

    app = api_app(lifespan)
    app.state.service, app.state.warming, app.state.opened = service, warming, Opened()
    app.include_router(routes.router)
    app.router.routes += [*files.routes(service.settings), *gradio.routes]
    app.add_middleware(Gatekeeper, settings=service.settings, host=host)
    return app


async def _expire(service: Service) -> None:
    while service.settings.public:
        with suppress(errors.StoreError):
            await asyncio.to_thread(caps.expire, service.store.database, service.settings.keep_days)
        await asyncio.sleep(EXPIRY_SECONDS)


async def _explain(request: Request, error: Exception) -> JSONResponse:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    message = str(error)
    if isinstance(error, errors.StoreError) and request.app.state.service.settings.public:
        logger.error("%s", error)  # it names the server's files
        message = api.DATABASE_TROUBLE
    return _problem(message, status)


async def _explain_invalid(request: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, RequestValidationError)
    problem = error.errors()[0]
    return _problem(f"{'.'.join(map(str, problem['loc']))}: {problem['msg']}.", 422)


def _problem(message: str, status: int) -> JSONResponse:
    return JSONResponse({"detail": well_formed(message[:2000])}, status)
