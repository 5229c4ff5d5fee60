import subprocess
import sys

import platformdirs
import pytest

from observable_agent.config import Settings
from observable_agent.models.local import LocalModel, engine
from observable_agent.models.local.source import source_of
from tests.models.local.hub import Hub
from tests.support import needs

SMALL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
KEPT = platformdirs.user_cache_path("observable-agent-tests")
FETCH = """
import asyncio, sys
from observable_agent.config import Settings
from observable_agent.models.local import LocalModel

async def main():
    async for _ in LocalModel(sys.argv[1], Settings(cache_dir=sys.argv[2])).prepare():
        pass

asyncio.run(main())
"""


@pytest.fixture(scope="session")
def small_file():
    """SmolLM2-135M-Instruct, fetched by the product itself and kept between test runs."""
    file = source_of(SMALL, Settings(cache_dir=KEPT)).file
    if not file.exists():
        command = [sys.executable, "-c", FETCH, SMALL, str(KEPT)]
        fetched = subprocess.run(command, env=needs.OUTSIDE_ENV, cwd=needs.ROOT, capture_output=True, text=True)
        last = fetched.stderr.strip().rpartition("\n")[2]
        if "isn't cached yet" in last or "doesn't serve" in last:
            needs.missing(f"the small test model can't be fetched: {last}")
        assert fetched.returncode == 0, fetched.stderr
    return file


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    yield Settings(cache_dir=tmp_path_factory.mktemp("cache"), local_threads=1, local_context=2048)
    for each in engine._engines.values():
        each.end()


@pytest.fixture
def model(small_file, settings):
    return LocalModel(f"local:{small_file}", settings)


@pytest.fixture
def hub(monkeypatch):
    with Hub() as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        yield hub
    for each in engine._engines.values():
        each.end()
