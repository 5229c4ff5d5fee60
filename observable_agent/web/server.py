"""Serves the page on a port: as the command `serve`, or beside another command's work."""

import asyncio
import errno
import gc
import ipaddress
import logging
import os
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, nullcontext, suppress
from dataclasses import dataclass, field, replace
from urllib.parse import urlencode

from pydantic import SecretStr

from observable_agent.config import FRAME_SECONDS, Settings
from observable_agent.errors import UsageError
from observable_agent.runtime import logging_setup
from observable_agent.runtime.service import Service, open_service
from observable_agent.runtime.setup import Setup
from observable_agent.web import entry

logger = logging.getLogger(__name__)

YOUNG_OBJECTS = 20_000
"""Between collections. At Python's 700, they take a twentieth of a busy server."""
TURN_SECONDS = 0.001
"""How long a thread that checks an answer keeps the interpreter from the streams and the log. Python's own is 5 ms."""


@dataclass(frozen=True)
class ServedPage:
    """A page that is being served."""

    service: Service
    url: str
    token: str | None = field(repr=False)
    """None on a public server, whose address is for everyone."""

    def link(self, **place: str) -> str:
        """An address that lets its reader in, as in `link(run=run_id)`. For a terminal, never for a log."""
        fragment = urlencode(place | ({"token": self.token} if self.token else {}))
        return f"{self.url}/#{fragment}" if fragment else self.url


def serve(setup: Setup, host: str | None, port: int, *, browser: bool = False) -> None:
    settings = setup.settings
    _pinned(setup).choose_model(None)
    host = host or ("0.0.0.0" if "SPACE_ID" in os.environ and settings.public else "127.0.0.1")
    if not (settings.public or _is_loopback(host)):
        raise UsageError(f"A private server is for loopback only, not {host}. Add --public to serve other machines.")
    with bind(host, port) as listener, suppress(KeyboardInterrupt):
        if token := entry.owner_token(settings):
            os.environ[entry.VARIABLE] = token  # so that it is kept out of runs and logs, as any key is
        logging_setup.configure(settings, chatty=False)
        sys.setswitchinterval(TURN_SECONDS)
        asyncio.run(_until_stopped(setup, listener, browser))


@asynccontextmanager
async def serving(setup: Setup, listener: socket.socket, *, warm: bool = True) -> AsyncIterator[ServedPage]:
    """Serves while the block runs, and leaves signals and logging alone. `warm` fetches and loads a local model."""
    from observable_agent.web.app import full_app
    from observable_agent.web.closing import Server

    token, (host, port, *_) = entry.owner_token(setup.settings), listener.getsockname()
    async with open_service(_pinned(setup, owner_token=token and SecretStr(token))) as service:
        server = Server(full_app(service, host, warm=warm))
        listener.listen(server.config.backlog)
        running = asyncio.create_task(server.serve([listener]))
        try:
            url = f"http://{f'[{host}]' if ':' in host else host}:{port}"
            yield ServedPage(service, url, None if setup.settings.public else token)
        finally:
            # uvicorn skips its shutdown if it is told to stop while it starts.
            while not (server.started or running.done()):
                await asyncio.sleep(0.01)
            server.should_exit = True
            await running


async def _until_stopped(setup: Setup, listener: socket.socket, browser: bool) -> None:
    stopped, loop = asyncio.Event(), asyncio.get_running_loop()
    async with serving(setup, listener) as page:
        _on_signals(lambda *_: loop.call_soon_threadsafe(stopped.set))
        _announce(page, setup.settings)
        gc.freeze()  # the libraries are here to stay, and walking them in each full collection would stall every stream
        gc.set_threshold(YOUNG_OBJECTS)
        with entry.browser_at(page.link()) if browser else nullcontext():
            await stopped.wait()
        gc.unfreeze()  # or a file that a user's tool has left open would never be flushed
        _on_signals(signal.SIG_DFL)  # a second one doesn't wait


def _on_signals(handler: Callable[..., object] | signal.Handlers) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, handler)


def _announce(page: ServedPage, settings: Settings) -> None:
    about = f"({'public' if settings.public else 'private'}, {settings.model_spec})"
    if settings.log_json:
        place = entry.VARIABLE if settings.owner_token else entry.token_file()
        hint = f" Its token is in {place}." if page.token else ""
        logger.info("Observable Agent is at %s %s.%s", page.url, about, hint)
    else:
        print(f"Observable Agent is at {page.link()} {about}. Ctrl-C ends it.", file=sys.stderr)


def _pinned(setup: Setup, **more: object) -> Setup:
    """Pinning the model makes it the one that imported runs carry on with, and ties the base URL to its provider."""
    settings = setup.settings
    # Someone is watching a page, so tokens are gathered only for a frame, until the server is busy.
    pinned = {"model": settings.model_spec, "gather_seconds": settings.gather_seconds or FRAME_SECONDS}
    return replace(setup, settings=settings.model_copy(update=pinned | more))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def bind(host: str, port: int) -> socket.socket:
    """Before anything slow is loaded, so that a port in use is reported at once."""
    # asyncio switches Nagle's delay off only on sockets that say they are TCP.
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    if os.name == "posix":
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:
        listener.close()
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise UsageError(f"Port {port} is in use. Choose another with --port.") from None
        raise UsageError(f"Can't listen at {host} port {port} ({error}). Check --host and --port.") from None
    return listener
