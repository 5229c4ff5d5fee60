"""Results go to standard output, and progress to standard error."""

import functools
import json
import os
import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, TextIO

from observable_agent.views.plain import plain as plain

if TYPE_CHECKING:
    from rich.console import Console

    from observable_agent.log.events import Event


def console(file: TextIO) -> "Console":
    from rich.console import Console

    return Console(file=file, highlight=False, markup=False, emoji=False)


@functools.cache
def results_apart() -> TextIO:
    """From now on, whatever a user's tool, its C library or its child process prints goes to standard error."""
    sys.stdout.flush()
    results = os.fdopen(os.dup(1), "w", encoding=sys.stdout.encoding, errors="replace")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return results


def one_stream() -> bool:
    """Whether results and progress go to the same terminal, file or pipe, where a result needn't be said again."""
    try:
        results, progress = os.fstat(results_apart().fileno()), os.fstat(sys.stderr.fileno())
    except OSError:
        return False
    if not results.st_ino:  # Windows numbers neither pipes nor consoles, so they would all be one
        return results_apart().isatty() and sys.stderr.isatty()
    return os.path.samestat(results, progress)


def print_result(text: str) -> None:
    print(plain(text), file=results_apart(), flush=True)


def say(message: str) -> None:
    print(plain(message), file=sys.stderr)


def print_json(value: Any, *, indent: int | None = 2) -> None:
    # Escaping everything but ASCII keeps terminal controls out, whatever the terminal's encoding.
    print_result(json.dumps(value, indent=indent))


def print_timeline(events: Iterable["Event"], outcome: str, file: TextIO, *, full: bool = False) -> None:
    from observable_agent.views.terminal import Transcript

    transcript = Transcript(console(file), full=full)
    for event in events:
        transcript.show(event)
    transcript.end(outcome)
