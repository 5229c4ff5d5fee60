"""The relay's address. It is ready before anything slow is loaded: a request that comes early waits in the socket."""

import os
import re
import secrets
import socket
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from observable_agent.relay import upstreams
from observable_agent.relay.code import code_of
from observable_agent.relay.opening import Opening

LENT: list["Entrance"] = []
"""Those whose upstreams a fork in this process may use. Its own variables don't lead there, or lead to the relay."""


class Entrance:
    def __init__(self, command: Sequence[str] = (), named: Sequence[str] = ()) -> None:
        """`command` shows which .env files count, and `named` holds the --upstream options."""
        files, code = upstreams.env_files(command), code_of(command)
        found = upstreams.routes(os.environ, files, named, code)
        self.routes = {route.variable: route for route in found if route.usable}
        self.notes = [note for route in found for note in _notes(route)]
        """What the person may not expect."""
        self.notes += (
            f"{name} is left unset, since another variable names this provider's address. Set it too, if it is read."
            for name in upstreams.PROVIDERS.keys() - {route.variable for route in found}
        )
        self.settings = upstreams.settings(os.environ, files)
        self.token = secrets.token_urlsafe(16)
        self.listener = listen()
        followed = {one.source for route in found for one in route.upstreams} if command else set()
        self._openings = {str(path): Opening(path) for path in files if str(path) in followed}
        self._files = set(map(str, files))
        self._names_a_loader = bool(self._files and re.search(r"dotenv|env[-_]file", "\n".join(code)))

    def is_loaded(self, upstream: upstreams.Upstream) -> bool | None:
        """None for a file of which neither the system nor the program's text tells."""
        if upstream.source not in self._files:
            return True
        opened = self._openings[upstream.source].happened if upstream.source in self._openings else None
        return True if opened is None and self._names_a_loader else opened

    @contextmanager
    def lent(self) -> Iterator[None]:
        LENT.append(self)
        try:
            yield
        finally:
            LENT.remove(self)

    @property
    def origin(self) -> str:
        return f"http://127.0.0.1:{self.listener.getsockname()[1]}"

    def prefix(self, variable: str) -> str:
        return f"/{self.token}/{variable}"

    @property
    def variables(self) -> dict[str, str]:
        """What to set for the program."""
        addresses = {name: self.origin + self.prefix(name) + route.path for name, route in self.routes.items()}
        return addresses | upstreams.around_proxies(self.settings)


def listen() -> socket.socket:
    # asyncio switches Nagle's delay off only on sockets that say they are TCP.
    listener = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    listener.bind(("127.0.0.1", 0))
    listener.listen(socket.SOMAXCONN)
    return listener


def _notes(route: upstreams.Route) -> list[str]:
    if not route.usable:
        return [f"{route.variable} isn't an http:// or https:// address, so it is left as it is, and not watched."]
    return [
        f"{route.variable} leads to {one.address}, as {one.source} says." for one in route.upstreams if route.other_keys
    ]
