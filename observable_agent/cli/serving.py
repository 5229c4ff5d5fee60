"""The command that serves the page."""

from typing import Annotated

import typer

from observable_agent.cli import options as opt

commands = typer.Typer()

DEFAULT_PORT = 7860
Host = Annotated[str | None, typer.Option(metavar="ADDRESS", help="127.0.0.1 unless set. Others need --public.")]
Port = Annotated[int, typer.Option(metavar="N", min=0, max=65535, help="0 takes any free port.")]
Public = Annotated[bool, typer.Option("--public", help="Serve strangers: each sees only their own runs, within caps.")]


@commands.command()
def serve(
    host: Host = None,
    port: Port = DEFAULT_PORT,
    public: Public = False,
    browser: Annotated[bool, typer.Option("--open", help="Open the page in a browser.")] = False,
    model: opt.Model = None,
    base_url: opt.BaseUrl = None,
    max_steps: opt.MaxSteps = None,
    tools: opt.Tools = None,
    mcp: opt.Mcp = None,
    no_builtins: opt.NoBuiltins = False,
    instructions: opt.Instructions = None,
) -> None:
    """Serve the page and the HTTP API."""
    from observable_agent.web import server

    settings = {"model": model, "base_url": base_url, "max_steps": max_steps, "public": public or None}
    server.serve(opt.make_setup(tools, mcp, no_builtins, instructions, **settings), host, port, browser=browser)
