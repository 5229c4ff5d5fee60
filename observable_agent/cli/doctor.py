"""The command that checks the set-up."""

import typer

from observable_agent.cli import options as opt

commands = typer.Typer()


@commands.command()
@opt.grouped
def doctor(given: opt.ModelOptions) -> None:
    """Say which model will be used and why, and what is wrong. Exits 1 if anything is."""
    from observable_agent.cli.findings import examine
    from observable_agent.views.plain import plain

    levels = set()
    for topic, finding in examine(given.setup().settings):
        print(f"{finding.level:8}{topic:11}{plain(finding.text)}", flush=True)
        levels.add(finding.level)
    raise typer.Exit(1 if "problem" in levels else 0)
