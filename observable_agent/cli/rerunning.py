"""`replay` and `fork` with a command: the watched program runs again."""

import os
from contextlib import nullcontext
from typing import NoReturn

import typer

from observable_agent.cli import asking
from observable_agent.cli.watching import report, say, start
from observable_agent.config import Settings
from observable_agent.errors import UsageError
from observable_agent.log import runfile
from observable_agent.log.fork import Edit
from observable_agent.log.ignoring import Ignoring
from observable_agent.log.secrets import Secrets
from observable_agent.relay.child import exit_as
from observable_agent.relay.fork_sorter import ForkSorter
from observable_agent.relay.replayer import Replayer
from observable_agent.runtime.rerunning import (
    addresses_of,
    fork_entrance,
    forker_for,
    load_group,
    replayer_for,
    replaying,
)
from observable_agent.runtime.results import live_names
from observable_agent.runtime.run import Run
from observable_agent.runtime.setup import Setup
from observable_agent.runtime.transfer import stored
from observable_agent.runtime.watching import Watching
from observable_agent.store import new_id, open_store
from observable_agent.views.wording import count
from observable_agent.web.beside import page_beside

GRACE_SECONDS = 3
"""For a program to end by itself once it has been refused a reply."""
_AGAIN = "The program will be sent these calls, and will do their work again:"


def replay_program(
    reference: str, command: list[str], settings: Settings, ignoring: Ignoring, live: list[str]
) -> NoReturn:
    """Exits 1 at a difference, and otherwise as the program did."""
    group = _watched_group(reference, settings)
    replayer = replayer_for(group, Secrets.of(settings), ignoring, live)
    if live:
        names = ", ".join(sorted(live_names(live, (name for run in group for name in run.calls.offered))))
        say(f"The program still runs all its tools, but only the results of {names} are compared.")
    asking.may_run(replayer.calls, _AGAIN)
    say(f"Replaying a recording of {count(len(group), 'run')}. No model is asked.")
    with replaying(replayer, command) as variables:
        status = _run(command, variables, replayer)
    for what, times in replayer.unanswered.most_common():
        say(f"Not in any recording, so refused: {count(times, 'request')} ({what})")
    if divergence := replayer.finish():
        say(f"\n{divergence}")
        raise typer.Exit(1)
    ended = f" The program then ended with status {status}." * bool(status)
    say(f"The replay matches the recording: {count(len(replayer.recorded), 'request')}.{ended}")
    exit_as(status)


def fork_program(
    reference: str, edit: Edit, command: list[str], upstreams: list[str], setup: Setup, model: str | None
) -> NoReturn:
    """Exits 1 if the program never came to the step, and otherwise as it did."""
    if os.path.isdir(reference):  # noqa: PTH112
        raise UsageError(f"{reference} is a folder. Name the run file in it that is to be forked.")
    if runfile.named(reference):  # it may be the export of a stored run, whose row says where it went
        row = stored(open_store(setup.settings.database_url), reference, Secrets.of(setup.settings))
        reference = reference if row.imported else row.id
    group = _watched_group(reference, setup.settings)
    forker = forker_for(group, edit, setup, model)
    watching = Watching(fork_entrance(group[0], forker, command, upstreams), say)
    asking.may_run(forker.calls, f"{_AGAIN[:-1]}, and then whatever the live model asks for:")
    sorter = ForkSorter(watching.group, new_id, forker, addresses_of(group, watching.entrance))
    watching.forward(forker.intercept)
    settings = watching.record(sorter, mask=setup.settings.mask, mask_keys=setup.settings.mask_keys)
    with watching.entrance.lent(), page_beside(settings, watching.group, say) if settings else nullcontext() as link:
        page = f" The live page is at {link}" * bool(link)
        say(f"Forking run {group[0].id[:8]}: the live model takes over at step {forker.fork.next_asked}.{page}")
        status = _run(command, watching.entrance.variables, forker.replayer)
        watching.stop(status)
        report(watching)
    if divergence := forker.replayer.divergence:
        say(f"\n{divergence}\nFork from that step, or from one before it.")
        raise typer.Exit(1)
    if not forker.turning:
        say(f"The program ended before it asked for step {forker.fork.next_asked}, so no model saw the edit.")
        raise typer.Exit(1)
    if sorter.forked:
        say(f"To compare: observable-agent diff {group[0].id[:8]} {sorter.forked[:8]}")
    exit_as(status)


def _watched_group(reference: str, settings: Settings) -> list[Run]:
    group = load_group(reference, settings)
    if not all(getattr(run.events[0], "watched", False) for run in group):
        raise UsageError("Our own agent made this run, so there is no program to run again. Leave out the command.")
    for run in group:
        if run.warning:
            say(run.warning)
    return group


def _run(command: list[str], variables: dict[str, str], replayer: Replayer) -> int:
    child = start(command, variables)
    replayer.on_divergence = lambda: child.end(GRACE_SECONDS)
    return child.wait()
