"""Commands about stored runs."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from observable_agent.cli import options as opt
from observable_agent.cli.history import the_store

if TYPE_CHECKING:
    from observable_agent.runtime.run import Run

commands = typer.Typer()

Either = Annotated[str, typer.Argument(metavar="RUN|BATCH", help="A run; or a batch's id, or its --json file.")]


@commands.command()
def show(
    run: opt.Run,
    request: Annotated[int | None, typer.Option(metavar="STEP", help="Print what the model saw at a step.")] = None,
    full: Annotated[bool, typer.Option("--full", help="Don't fold long observations.")] = False,
    as_json: opt.Json = False,
) -> None:
    """Show a run's timeline."""
    from observable_agent.cli import output

    found = _load(run)
    if request is not None:
        from observable_agent.config import load_settings
        from observable_agent.runtime.seen import seen

        saw = seen(found.events, request, load_settings())
        output.say(saw.caption)
        output.print_json(saw.body)
    elif as_json:
        output.print_json(found.summary)
    else:
        output.print_timeline(found.events, found.outcome, sys.stdout, full=full)


@commands.command()
def diff(a: Either, b: Either, as_json: opt.Json = False) -> None:
    """Compare two runs: where they part, then answers, tokens, time and cost. Or two batches, row by row."""
    from observable_agent.cli.batches import diff_batches
    from observable_agent.cli.output import console, print_json
    from observable_agent.log.state import fold
    from observable_agent.views.diff import first_parting
    from observable_agent.views.terminal_diff import diff_table

    if diff_batches(a, b, as_json=as_json):
        return
    runs = [_load(a), _load(b)]
    left, right = (fold(run.events) for run in runs)
    if as_json:
        parting = first_parting(left, right)
        print_json({"divergence": parting and asdict(parting), "runs": [run.summary for run in runs]})
    else:
        console(sys.stdout).print(diff_table(left, right, [run.outcome for run in runs]))


@commands.command()
@opt.grouped
def export(
    run: opt.Run,
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE", help="Ends in .jsonl or .html.")],
    given: opt.Group,
    group: Annotated[
        bool, typer.Option("--group", help="Write every run of a watched command, as run files in the folder FILE.")
    ] = False,
    mask: Annotated[
        list[str] | None, typer.Option(metavar="REGEX", help="Mask what this matches, too. May be repeated.")
    ] = None,
    mask_key: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="Mask this JSON key's values, too. May be repeated.")
    ] = None,
    tracebacks: Annotated[bool, typer.Option("--tracebacks", help="Keep the tools' tracebacks.")] = False,
) -> None:
    """Write a run file, or one page that opens offline. Secrets are masked."""
    from observable_agent.cli.output import say

    if group:
        from observable_agent.config import load_settings
        from observable_agent.runtime.rerunning import load_group, save_group

        save_group(load_group(run, load_settings(given.masks())), output, mask=mask or (), mask_keys=mask_key or ())
    else:
        _load(run, given.masks()).export(output, mask=mask or (), mask_keys=mask_key or (), tracebacks=tracebacks)
    say(f"Wrote {output}.")


@commands.command("import")
@opt.grouped
def import_file(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A .jsonl run file.")], given: opt.Group
) -> None:
    """Add a run file to the history, and print the run's id."""
    from observable_agent.cli.output import say
    from observable_agent.config import load_settings
    from observable_agent.log import runfile
    from observable_agent.log.secrets import Secrets
    from observable_agent.runtime.transfer import import_run

    loaded = runfile.load(file)
    print(import_run(the_store(), loaded, secrets=Secrets.of(load_settings(given.masks()))))
    if loaded.warning:
        say(loaded.warning)


@commands.command()
def delete(
    run: Annotated[str, typer.Argument(metavar="RUN", help="An id, a unique prefix of one, or `last`.")],
) -> None:
    """Delete a run. Its forks stay whole."""
    from observable_agent.cli.output import say

    store = the_store()
    row = store.resolve(run)
    store.delete(row.id)
    say(f"Deleted {row.id}.")


def _load(reference: str, masks: dict[str, Any] | None = None) -> "Run":
    from observable_agent.cli.output import say
    from observable_agent.config import load_settings
    from observable_agent.runtime.run import load_run

    run = load_run(reference, load_settings(masks))
    if run.warning:
        say(run.warning)
    return run
