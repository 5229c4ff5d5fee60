"""The `observable-agent` command. Commands import what they need when they run, which keeps `--help` quick."""

import io
import sys
from typing import Annotated

import typer

from observable_agent import __version__
from observable_agent.cli import (
    batches,
    cluster,
    doctor,
    garbage,
    history,
    project,
    records,
    running,
    serving,
    trying,
    watching,
)
from observable_agent.cli.leaving import leave_soon
from observable_agent.cli.options import Starting
from observable_agent.cli.quiet import hide_library_warnings
from observable_agent.errors import AgentError, UsageError

_GROUPS = [
    module.commands
    for module in (running, watching, trying, history, records, batches, serving, cluster, project, doctor)
]


def _root(
    context: typer.Context,
    host: serving.Host = None,
    port: serving.Port = serving.DEFAULT_PORT,
    public: serving.Public = False,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A ReAct agent that you can watch, check and rewind. With no command, it serves the page.

    RUN is an id, a unique prefix of one, `last`, or a run file.
    """
    if version:
        print(__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        serving.serve_page(Starting(), host, port, public)
    elif host or public or port != serving.DEFAULT_PORT:
        raise UsageError("Put --host, --port and --public after the command, as in: serve --public.")


def _app(groups: list[typer.Typer]) -> typer.Typer:
    made = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
    made.callback(invoke_without_command=True)(_root)
    for group in groups:
        made.add_typer(group)
    return made


app = _app(_GROUPS)


def _names(group: typer.Typer) -> set[str | None]:
    return {one.name or getattr(one.callback, "__name__", None) for one in group.registered_commands}


def main() -> None:
    garbage.put_off()
    hide_library_warnings()
    try:
        _run()
    except SystemExit as ending:
        leave_soon(ending.code if isinstance(ending.code, int) else int(ending.code is not None))
        raise


def _run() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    # Typer builds the options of every command that it is given.
    named = [group for group in _GROUPS if _names(group) & {*sys.argv[1:2]}]
    try:
        _app(named or _GROUPS)(prog_name="observable-agent")
    except (AgentError, OSError) as error:
        from observable_agent.views.plain import plain

        print(f"Error: {plain(str(error))}", file=sys.stderr)
        sys.exit(2 if isinstance(error, UsageError) else 1)
