"""Commands about stored runs taken together."""

import shutil
import sys
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

from observable_agent.cli import options as opt

if TYPE_CHECKING:
    from observable_agent.runtime.history import Entry, Patience, Query
    from observable_agent.store import Store

commands = typer.Typer()


@dataclass(kw_only=True)
class Filters:
    search: Annotated[str, typer.Option(metavar="WORDS", help="Words anywhere in the run, or the start of its id.")] = (
        ""
    )
    outcome: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="answered, limit, cancelled, failed, waiting, running or interrupted."),
    ] = None
    mark: Annotated[str | None, typer.Option(metavar="NAME", help="revision, repeat or unsupported.")] = None
    unfound: Annotated[
        bool, typer.Option("--unfound", help="Only answers with a not_found figure or an unsupported sentence.")
    ] = False
    group: Annotated[str | None, typer.Option(metavar="ID", help="Only the runs of one watched command.")] = None
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only runs with a call to this tool.")] = None
    model: Annotated[str | None, typer.Option(metavar="SPEC", help="Only runs with a step by this model.")] = None
    errors: Annotated[
        bool, typer.Option("--errors", help="Only runs where a call failed: to --tool, --model, or any.")
    ] = False
    slower: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="Only runs where such a call took this long.")
    ] = None
    failed_if: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD[=VALUE]", help="Count a JSON result as an error, as in ok=false. May be repeated."),
    ] = None
    since: Annotated[str | None, typer.Option(metavar="WHEN", help="From a date, or an age such as 12h or 7d.")] = None
    until: Annotated[str | None, typer.Option(metavar="WHEN", help="Before a date, or an age.")] = None

    def query(self) -> "Query":
        from observable_agent.runtime.history import Query

        return Query(**{name: value for name, value in vars(self).items() if value is not None})


@commands.command("list")
@opt.grouped
def list_runs(
    filters: Filters,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=10**9, help="Runs at most.")] = 50,
    as_json: opt.Json = False,
) -> None:
    """List runs, newest first."""
    from observable_agent.cli.output import print_json, say
    from observable_agent.runtime import history

    found = history.entries(the_store(), filters.query(), limit + 1, patience=patience())
    if as_json:
        print_json([entry.model_dump() for entry in found[:limit]])
    else:
        width = max(shutil.get_terminal_size().columns - 52, 60)
        for entry in found[:limit]:
            print(_line(entry, width))
        if not found:
            say("No runs found.")
    if len(found) > limit:
        say(f"These are the newest {limit}. Raise --limit for more.")


@commands.command()
@opt.grouped
def stats(filters: Filters, as_json: opt.Json = False) -> None:
    """Calls, errors, time, tokens and cost of each tool and model, over the runs that the filters leave."""
    import time

    from observable_agent.cli.output import print_json, say
    from observable_agent.cli.statistics import notes, tables
    from observable_agent.runtime.history.statistics import statistics

    found = statistics(the_store(), filters.query(), patience(), time.localtime().tm_gmtoff // 60)
    if as_json:
        print_json(found.model_dump(mode="json"))
    elif found.runs:
        print(tables(found), flush=True)
        say(notes(found))
    else:
        say("No runs found.")


def patience() -> "Patience":
    """Shows how the indexing goes: on one line in a terminal, and otherwise at each tenth."""
    from observable_agent.runtime.history import Patience

    tenths: set[int] = set()

    def report(done: int, total: int) -> None:
        line = f"Indexing runs, which is done once: {done:,} of {total:,}"
        if sys.stderr.isatty():
            print(f"\x1b[K{line}" * (done < total) or "\x1b[K", end="\r", file=sys.stderr, flush=True)
        elif done < total and (tenth := 10 * done // total) not in tenths:
            tenths.add(tenth)
            print(line, file=sys.stderr, flush=True)

    return Patience(report=report)


def _line(entry: "Entry", width: int) -> str:
    from datetime import datetime

    from observable_agent.views.plain import one_line

    flags = "↻" * ("revision" in entry.marks) + "?" * entry.unfound
    kinds = f"[{', '.join(entry.kinds).replace('_', '-')}] " * bool(entry.kinds)
    match = next((it for it in entry.matches if it.where != "task"), None)
    rest = f"→ {entry.answer}" if entry.answer else ""
    if match:  # from just before the word, since the line is short
        rest = f"({match.where}) {' '.join(match.pieces[0].split(' ')[-3:])[-24:]}{''.join(match.pieces[1:])}"
    task = one_line("↳ " * bool(entry.caller) + entry.task, max(width - len(rest), width * 3 // 5))
    rest = one_line(rest, max(width - len(task) - len(kinds), 40 if match else 16))
    when = datetime.fromtimestamp(entry.created)
    return f"{entry.id}  {when:%Y-%m-%d %H:%M}  {entry.outcome:11} {flags:2} {kinds}{task}  {rest}".rstrip()


def the_store() -> "Store":
    from observable_agent.config import load_settings
    from observable_agent.store import open_store

    return open_store(load_settings().database_url)
