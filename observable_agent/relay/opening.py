"""Whether a file has been opened since we looked. A program can't have loaded one that nobody has opened."""

import ctypes
import os
import sys
import weakref
from contextlib import suppress
from pathlib import Path

_OPENED_OR_REPLACED = 0x20 | 0x04 | 0x800  # inotify's IN_OPEN, IN_ATTRIB and IN_MOVE_SELF


class Opening:
    """Only Linux tells us. Wherever we can't know, `happened` is None."""

    def __init__(self, path: Path) -> None:
        self._happened: bool | None = None
        if (
            sys.platform == "linux"
            and (events := (libc := ctypes.CDLL(None)).inotify_init1(os.O_NONBLOCK | os.O_CLOEXEC)) >= 0
        ):
            self._events = events
            weakref.finalize(self, os.close, events)
            if libc.inotify_add_watch(events, bytes(path), _OPENED_OR_REPLACED) >= 0:
                self._happened = False

    @property
    def happened(self) -> bool | None:
        if self._happened is False:
            with suppress(BlockingIOError):
                self._happened = bool(os.read(self._events, 4096))
        return self._happened
