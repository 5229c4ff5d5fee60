"""The page, beside a watched program. It is loaded only if someone opens its link, so until then it costs nothing."""

import asyncio
import secrets
import select
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

from pydantic import SecretStr

from observable_agent.config import Settings
from observable_agent.errors import AgentError
from observable_agent.relay.background import Background
from observable_agent.relay.entrance import listen

LINGER_SECONDS = 1.5
"""For an open page to be sent the end of its run."""


@contextmanager
def page_beside(settings: Settings, group: str, say: Callable[[str], None]) -> Iterator[str]:
    """Gives the link to the group's runs."""
    # Not the token that lasts: a tab goes on asking this port after we have left it, when anyone may listen there.
    token = settings.owner_token or SecretStr(secrets.token_hex(24))
    settings = settings.model_copy(update={"public": False, "owner_token": token})
    fragment = urlencode({"group": group, "token": token.get_secret_value()})
    with listen() as listener:
        opened = threading.Event()
        background = Background("page", lambda: _serve(settings, listener, opened, say))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/#{fragment}"
        finally:
            if opened.is_set():
                time.sleep(LINGER_SECONDS)
            background.stop()


async def _serve(
    settings: Settings, listener: socket.socket, opened: threading.Event, say: Callable[[str], None]
) -> None:
    await _visited(listener)
    opened.set()
    from observable_agent.runtime.setup import Setup
    from observable_agent.web.server import serving

    try:
        async with serving(Setup(settings), listener, warm=False):
            await asyncio.Future()
    except AgentError as error:
        listener.close()
        say(f"The live page can't start. {error}")


async def _visited(listener: socket.socket) -> None:
    while not select.select([listener], [], [], 0)[0]:  # on Windows, an event loop cannot watch a socket
        await asyncio.sleep(0.1)
