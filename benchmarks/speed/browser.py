"""A product's page in Chromium, behind a relay that counts the bytes that the server sends."""

import asyncio
import shutil
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass
from pathlib import Path

from playwright.async_api import Locator, Page, async_playwright

from benchmarks.speed.bench import TOKEN

LOOPBACK_ONLY = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
_ADK_STREAMING = "localStorage.setItem('adk-use-sse', 'true')"
_BOXES = {"ours": "#oa:not([inert]) #task", "smolagents": "textarea", "adk": "textarea.chat-input-box"}


class Relay:
    def __init__(self, port: int) -> None:
        self._port = port
        self.sent = 0

    async def connect(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer), suppress(ConnectionError, asyncio.CancelledError):
            from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
            await asyncio.gather(self._copy(reader, to_server, False), self._copy(from_server, writer, True))

    async def _copy(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter, counted: bool) -> None:
        with closing(writer):
            while data := await reader.read(2**18):
                self.sent += len(data) * counted
                writer.write(data)
                await writer.drain()


@dataclass(frozen=True)
class Tab:
    page: Page
    box: Locator
    relay: Relay
    load: float
    """Seconds until a task could be typed, with an empty cache."""

    async def ask(self, task: str) -> None:
        await self.box.fill(task)
        await self.page.evaluate("window.asked = true")
        await self.box.press("Enter")


@asynccontextmanager
async def open_tab(product: str, port: int) -> AsyncIterator[Tab]:
    relay = Relay(port)
    with closing(await asyncio.start_server(relay.connect, "127.0.0.1", 0)) as listener:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=shutil.which("chromium"), args=LOOPBACK_ONLY)
            page = await browser.new_page(viewport={"width": 1280, "height": 900})
            page.set_default_timeout(120_000)
            await page.add_init_script(path=Path(__file__).with_name("probe.js"))
            if product == "adk":
                await page.add_init_script(_ADK_STREAMING)
            box, began = page.locator(_BOXES[product]).first, time.monotonic()
            url = f"http://127.0.0.1:{listener.sockets[0].getsockname()[1]}/"
            await page.goto(f"{url}#token={TOKEN}" if product == "ours" else url, wait_until="commit")
            await box.wait_for()
            yield Tab(page, box, relay, time.monotonic() - began)
