"""The command that watches someone else's agent. Nothing slow is loaded until their program has started."""

import shlex
import signal
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer

from observable_agent.cli import garbage
from observable_agent.cli import options as opt

if TYPE_CHECKING:
    from observable_agent.relay.child import Child
    from observable_agent.relay.entrance import Entrance
    from observable_agent.runtime.watching import Watching

commands = typer.Typer()

TURN_SECONDS = 0.00005
"""How long the recorder may keep the interpreter from the forwarder. Python's own is 5 ms."""
LISTED_RUNS = 200

Command = Annotated[list[str] | None, typer.Argument(metavar="[-- COMMAND...]", show_default=False)]
Upstreams = Annotated[
    list[str] | None,
    typer.Option(
        "--upstream",
        metavar="[VARIABLE=]URL",
        help="Point this variable at the relay too, and send its traffic to URL. OPENAI_BASE_URL unless named. "
        "May be repeated.",
    ),
]


@commands.command(context_settings={"allow_interspersed_args": False})
@opt.grouped
def watch(
    given: opt.Group,
    command: Command = None,
    upstream: Upstreams = None,
    stay: Annotated[bool, typer.Option("--stay", help="Keep the page up after the command, until Ctrl-C.")] = False,
) -> None:
    """Record the agents in a program, with no change to its code. With no command, print the variables and wait."""
    from observable_agent.relay.child import allow_many_files, exit_as
    from observable_agent.relay.entrance import Entrance

    masks = given.masks()
    entrance = Entrance(command or (), upstream or ())
    wait = start(command, entrance.variables).wait if command else _announce(entrance)

    from observable_agent.runtime.watching import Watching

    watching = Watching(entrance, say)
    watching.forward()
    allow_many_files()
    sys.setswitchinterval(TURN_SECONDS)
    settings = watching.record(**masks)

    from observable_agent.web.beside import page_beside

    with entrance.lent(), page_beside(settings, watching.group, say) if settings else nullcontext() as link:
        for note in entrance.notes:
            say(note)
        if link:
            say(f"Watching. The live page is at {link}")
        garbage.loaded()
        status = wait()
        watching.stop(status)
        report(watching)
        if stay and link and command:
            say("The page stays up. Ctrl-C ends it.")
            _until_stopped()()
    exit_as(status or 0)


def start(command: list[str], variables: dict[str, str]) -> "Child":
    """If it can't start, we exit as a shell would."""
    from observable_agent.relay.child import Child

    try:
        return Child(command, variables)
    except OSError as error:
        advice = "Give the command as you would type it, after --."
        print(f"Error: Can't run {command[0]!r}: {error.strerror}. {advice}", file=sys.stderr)
        raise typer.Exit(127 if isinstance(error, FileNotFoundError) else 126) from None


def report(watching: "Watching") -> None:
    from observable_agent.views.plain import one_line

    runs = watching.runs(last=LISTED_RUNS)
    for run in runs:
        steps = f"{len(run.steps)} step{'s' * (len(run.steps) != 1)}"
        result = one_line(run.answer or (run.error.message if run.error else ""), 60)
        task = "↳ " * any(event.type == "run_called" for event in run.events) + one_line(run.task, 50)
        say(f"{run.id[:8]}  {run.outcome:<9}  {steps:<8}  {task}{result and ' → '}{result}")
    if len(runs) == LISTED_RUNS:
        say(f"Those are the latest. For more: observable-agent list --group {watching.group[:8]}")
    if runs:
        say(f"To read a run: observable-agent show {runs[0].id[:8]}, or observable-agent serve --open.")
    for line in watching.omissions():
        say(line)


def say(message: str) -> None:
    """A closed standard error is no reason to end the program's relay."""
    from observable_agent.views.plain import plain

    with suppress(OSError, ValueError):
        print(plain(message), file=sys.stderr, flush=True)


def _announce(entrance: "Entrance") -> Callable[[], None]:
    wait = _until_stopped()
    print("\n".join(f"export {name}={shlex.quote(value)}" for name, value in entrance.variables.items()), flush=True)
    print("Set these where your program runs. Ctrl-C ends the relay.", file=sys.stderr)
    return wait


def _until_stopped() -> Callable[[], None]:
    """From now on a signal only ends the wait, so one that comes early loses nothing."""
    stopped: list[int] = []
    before = {n: signal.signal(n, lambda number, _: stopped.append(number)) for n in (signal.SIGINT, signal.SIGTERM)}

    def wait() -> None:
        while not stopped:
            time.sleep(0.1)
        for number, handler in before.items():
            signal.signal(number, handler)

    return wait
