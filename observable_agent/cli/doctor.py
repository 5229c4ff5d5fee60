"""The command that checks the set-up."""

import typer

commands = typer.Typer()
