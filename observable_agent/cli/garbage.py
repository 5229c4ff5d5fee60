"""Keeps Python's garbage collector off the libraries that a command loads.

They are 300,000 objects that stay to the end. Walking them while they load, and again at exit, is a quarter of a short
command's time.
"""

import atexit
import gc
import sys

LOADING_OBJECTS = 400_000
"""Before the first collection."""
_USUAL = gc.get_threshold()


def put_off() -> None:
    """Until `loaded` is called, or a command that never calls it has made that many objects."""
    gc.set_threshold(LOADING_OBJECTS)
    gc.callbacks.append(lambda _phase, _facts: _as_usual())
    atexit.register(_at_exit)


def loaded() -> None:
    gc.freeze()
    _as_usual()


def _at_exit() -> None:
    """A user's tools may leave a file to flush, and any frozen cache could keep it alive. We close our own."""
    if "observable_agent.tools.files" in sys.modules:
        gc.unfreeze()
    else:
        gc.freeze()


def _as_usual() -> None:
    if gc.get_threshold()[0] == LOADING_OBJECTS:  # the server sets its own
        gc.set_threshold(*_USUAL)
