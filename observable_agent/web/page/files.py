"""The index and the static files.

The index is ours, not Gradio's, whose tags name other hosts and whose inline scripts a strict policy would refuse.
"""

import re
from importlib.resources import files
from pathlib import Path
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from starlette.staticfiles import StaticFiles

from observable_agent.views import html
from observable_agent.views.html.templating import environment

TEMPLATES = environment(Path(__file__).parent / "templates")
STATIC = Path(__file__).parent / "static"
POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-eval'; "  # Gradio compiles its HTML component's template
    "style-src 'self' 'unsafe-inline'; img-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'none'"
)


def mount(app: FastAPI, gradio_config: dict[str, Any]) -> None:
    theirs = (files("gradio") / "templates/frontend/index.html").read_text("utf-8")
    page = TEMPLATES.get_template("index.html").render(
        config=gradio_config,
        assets=re.findall(r'"\./(assets/[^"]+)"', theirs),
        modules=sorted(path.name for path in STATIC.glob("*.js")),
    )

    async def index(request: Request) -> Response:
        # A Space is shown in a frame. A private server has no login, so no other page may frame it.
        framing = "" if request.app.state.service.settings.public else "; frame-ancestors 'none'"
        headers = {"Content-Security-Policy": POLICY + framing, "Referrer-Policy": "no-referrer"}
        return HTMLResponse(page, headers=headers | {"Cache-Control": "no-cache"})

    app.router.add_route("/", index, include_in_schema=False)
    # Outside /ui/, whose requests count against a visitor's rate.
    app.mount("/static/page", _Revalidated(directory=STATIC))
    app.mount("/static/timeline", _Revalidated(directory=html.STATIC))


class _Revalidated(StaticFiles):
    """Or a browser would keep last release's scripts for a while."""

    def file_response(self, *args: Any, **options: Any) -> Response:
        response = super().file_response(*args, **options)
        response.headers["Cache-Control"] = "no-cache"
        return response
