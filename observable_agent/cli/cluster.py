"""Commands for many machines."""

import typer

commands = typer.Typer()
