"""Keeps Python's garbage collector off the libraries that a command loads.

They are 300,000 objects that stay to the end. Walking them while they load, and again at exit, is a quarter of a short
command's time.
"""

import atexit
import gc
import io
import sys
from contextlib import suppress

LOADING_OBJECTS = 400_000
"""Before the first collection."""
_USUAL = gc.get_threshold()
_BUFFERED = {io.TextIOWrapper, io.BufferedWriter, io.BufferedRandom}


def put_off() -> None:
    """Until `loaded` is called, or a command that never calls it has made that many objects."""
    gc.set_threshold(LOADING_OBJECTS)
    gc.callbacks.append(lambda _phase, _facts: _as_usual())
    atexit.register(_at_exit)


def loaded() -> None:
    spare()
    _as_usual()


def spare() -> None:
    """What exists now is never walked again, unless a user's tools are among it: those are finalised as usual."""
    if "observable_agent.tools.files" not in sys.modules:
        gc.freeze()


def _at_exit() -> None:
    spare()
    # Any library's cache can keep a tool's module alive, and a file that it has open would then lose its last writes.
    files = [each for each in gc.get_objects() if type(each) in _BUFFERED]
    for file in files:
        with suppress(OSError, ValueError):
            if file.seekable():  # a pipe could keep us waiting
                file.flush()
    if files:
        gc.unfreeze()  # an archive must be closed as well


def _as_usual() -> None:
    if gc.get_threshold()[0] == LOADING_OBJECTS:  # the server sets its own
        gc.set_threshold(*_USUAL)
