"""The Gradio app: one HTML component for the page, and /run for gradio_client."""

import asyncio
import secrets
from contextlib import aclosing
from dataclasses import replace
from typing import Any

import gradio as gr
from fastapi import FastAPI
from gradio.events import api
from starlette.routing import Mount

from observable_agent.config import provider
from observable_agent.errors import AgentError, StoreError
from observable_agent.service import Service
from observable_agent.store.caps import Visitor
from observable_agent.views.summary import summarise
from observable_agent.web.access import identify
from observable_agent.web.page.examples import EXAMPLES
from observable_agent.web.page.feed import DATABASE_TROUBLE
from observable_agent.web.page.files import TEMPLATES
from observable_agent.web.page.recordings import recordings

ROUTES = {
    "/config": "GET",
    "/theme.css": "GET",
    "/assets/{path:path}": "GET",
    "/gradio_api/info": "GET",
    "/gradio_api/queue/join": "POST",
    "/gradio_api/queue/data": "GET",
    "/gradio_api/heartbeat/{session}": "GET",
}
"""All that the page and gradio_client use. Gradio's other routes, for files, uploads and proxying, stay unreachable."""
_START = "import(new URL('static/page/main.js', document.baseURI)).then((page) => page.start())"


def mount(app: FastAPI, service: Service) -> dict[str, Any]:
    """Returns the configuration that Gradio's front end starts from."""
    blocks = _blocks(service)
    theme = gr.themes.Base(font=["system-ui"], font_mono=["monospace"])
    gr.mount_gradio_app(
        app, blocks, "/", theme=theme, footer_links=[], run_history=False, ssr_mode=False, pwa=False, mcp_server=False
    )
    everything = app.router.routes.pop()
    assert isinstance(everything, Mount)
    for path, method in ROUTES.items():
        app.router.add_route(path, everything.app, [method], include_in_schema=False)  # type: ignore[arg-type]
    return dict(blocks.config) | {"space_id": None}  # or the front end would ask the hub about the Space


def _blocks(service: Service) -> gr.Blocks:
    async def run(task: str, request: gr.Request) -> dict[str, Any]:
        """Run a task to its end, and return its summary."""
        try:
            return await _run(service, task, _visitor(service, request))
        except AgentError as error:
            private = isinstance(error, StoreError) and service.settings.public
            raise gr.Error(DATABASE_TROUBLE if private else str(error), print_exception=False) from None

    settings = service.settings
    shell = TEMPLATES.get_template("shell.html").render(
        settings=settings, provider=provider(settings.model_spec), examples=EXAMPLES, recordings=recordings()
    )
    blocks = gr.Blocks(title="Observable Agent", analytics_enabled=False, fill_width=True)
    with blocks:
        gr.HTML(shell, js_on_load=_START, apply_default_css=False)
        api(run, api_name="run", concurrency_limit=None)
    return blocks


def _visitor(service: Service, request: gr.Request) -> Visitor | None:
    assert request.request
    token = request.request.headers.get("authorization", "").partition(" ")[2]
    if caller := identify(request.request, token, service.settings):
        return caller.visitor
    # With no token, an address is one visitor, so that the cap holds. No token can name that visitor.
    stranger = identify(request.request, secrets.token_hex(), service.settings)
    assert stranger and stranger.visitor
    return replace(stranger.visitor, id=f"at {stranger.visitor.address[:24]}")


async def _run(service: Service, task: object, visitor: Visitor | None) -> dict[str, Any]:
    if not isinstance(task, str):
        raise AgentError("The task must be text.")
    run_id = await service.start(task, visitor=visitor)
    async with aclosing(service.store.follow(run_id)) as events:
        async for _ in events:
            pass
    summary = await asyncio.to_thread(lambda: summarise(service.store.state(run_id)))
    return summary.model_dump(mode="json")
