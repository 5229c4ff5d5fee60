"""Commands about batches."""

import typer

commands = typer.Typer()
