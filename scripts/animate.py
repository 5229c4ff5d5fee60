"""Makes the README's picture from the real page, in Chromium: python -m scripts.animate

It plays one of the shipped recordings faster than it happened, then points at the flagged sentence.
"""

import io
import os
import re
import secrets
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import Page, sync_playwright

RECORDING = "watched"
TARGET = Path(__file__).parents[1] / "docs" / "page.gif"
MAX_BYTES = 2_000_000
NOWHERE = "http://127.0.0.1:9"
PLAYED_MS, SHOWN_MS = 350, 110
"""Each frame is this much further into the recording, and stays up this long."""


def film(page: Page, url: str) -> list[tuple[Image.Image, int]]:
    def frame(milliseconds: int) -> tuple[Image.Image, int]:
        return Image.open(io.BytesIO(page.screenshot())).convert("RGB"), milliseconds

    page.clock.install()
    page.goto(url)
    page.locator(f"a[href*='recording={RECORDING}']").wait_for()
    page.clock.pause_at(page.evaluate("Date.now()") / 1000 + 60)
    page.locator(f"a[href*='recording={RECORDING}']").dispatch_event("click")
    page.locator("#player").wait_for()
    frames = []
    while page.locator("#pause").inner_text() != "Play again":
        page.clock.run_for(PLAYED_MS)
        frames.append(frame(SHOWN_MS))
    page.clock.run_for(1000)
    frames.append(frame(1500))
    page.locator(".claim:not(.supported)").first.hover()
    page.clock.run_for(1000)
    return [*frames, frame(4000)]


def main() -> None:
    with TemporaryDirectory() as folder:
        # A recording needs no model, so the server is given one that is never asked.
        command = [sys.executable, "-m", "observable_agent", "serve", "--port", "0", "--model", "compatible:none"]
        env = os.environ | {"OBSERVABLE_AGENT_DATABASE_URL": f"sqlite:///{folder}/runs.db"}
        env["OBSERVABLE_AGENT_OWNER_TOKEN"] = secrets.token_hex()  # the printed address carries it
        with subprocess.Popen([*command, "--base-url", NOWHERE], env=env, stderr=subprocess.PIPE, text=True) as server:
            try:
                url = next(found[0] for line in server.stderr or () if (found := re.search(r"http://\S+", line)))
                with sync_playwright() as playwright:
                    only_loopback = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]
                    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=only_loopback)
                    frames = film(
                        browser.new_page(viewport={"width": 860, "height": 720}, reduced_motion="reduce"), url
                    )
            finally:
                server.terminate()
    images = [image.quantize(128, Image.Quantize.FASTOCTREE) for image, _ in frames]
    images[0].save(TARGET, save_all=True, append_images=images[1:], duration=[ms for _, ms in frames], loop=0)
    size = TARGET.stat().st_size
    print(f"{TARGET.name}: {len(frames)} frames, {size:,} bytes")
    sys.exit(size > MAX_BYTES)


if __name__ == "__main__":
    main()
