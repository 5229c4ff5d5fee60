import gc
import os
import runpy
import signal

import pytest
from hypothesis import settings

from tests.support.chat import ChatServer
from tests.support.needs import OUTSIDE_ENV, ROOT
from tests.support.postgres import Postgres

GUARD = ROOT / "tests/support/loopback"
NOWHERE = "http://127.0.0.1:9"

runpy.run_path(str(GUARD / "sitecustomize.py"))
# A shell that runs the tests in the background ignores Ctrl-C, and the processes that they start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)
for name in list(os.environ):
    if name.startswith(("OBSERVABLE_AGENT_", "OTEL_", "SPACE_")) or name.upper().endswith(("_API_KEY", "_PROXY")):
        del os.environ[name]
os.environ.update(
    PYTHONPATH=os.pathsep.join([str(GUARD), str(ROOT)]),
    OBSERVABLE_AGENT_WIKIPEDIA_API=f"{NOWHERE}/w/api.php",
    OBSERVABLE_AGENT_RETRY_WAIT="0.01",
    HF_ENDPOINT=NOWHERE,
    HF_HUB_DISABLE_TELEMETRY="1",
    GRADIO_ANALYTICS_ENABLED="False",
    LANGSMITH_TRACING="false",
)

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    monkeypatch.setenv("OBSERVABLE_AGENT_DATABASE_URL", f"sqlite:///{tmp_path / 'runs.db'}")
    monkeypatch.setenv("OBSERVABLE_AGENT_CACHE_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))  # where a server keeps its token


@pytest.fixture
def chat(monkeypatch):
    """A scripted model server, which the settings point at. Set its `script`."""
    with ChatServer() as server:
        for name, value in server.env.items():
            monkeypatch.setenv(name, value)
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.hookimpl(optionalhook=True)
def pytest_configure_node(node):
    """A worker starts with the environment already confined, and so couldn't download the small model."""
    node.workerinput["outside_env"] = OUTSIDE_ENV


def pytest_configure(config):
    if hasattr(config, "workerinput"):
        OUTSIDE_ENV.clear()
        OUTSIDE_ENV.update(config.workerinput["outside_env"])


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """The small model has to be downloaded and run."""
    for item in items:
        if "small_file" in item.fixturenames:
            item.add_marker("slow")


def pytest_collection_finish():
    """Walking every library and test again in each full collection would take much of the suite's time."""
    gc.freeze()
    gc.set_threshold(20_000)
