import threading
from pathlib import Path

import pytest

from tests.cluster.machines import Cluster
from tests.support.chat import ChatServer, Say, calc
from tests.support.postgres import Postgres


@pytest.fixture(scope="package")
def machines(tmp_path_factory):
    folder, tools = tmp_path_factory.mktemp("cluster"), Path(__file__).with_name("ledger.py")
    with Postgres() as postgres, ChatServer() as chat, Cluster(folder, postgres, chat, tools) as cluster:
        yield cluster


@pytest.fixture
def cluster(machines):
    machines.mend()
    machines.chat.requests.clear()
    machines.chat.script = [calc("6*7"), Say("It is 42.")]
    return machines


@pytest.fixture
def hold(cluster):
    """Makes the model stop halfway through its second step, until this is set."""
    event = threading.Event()
    cluster.chat.script = [calc("6*7"), Say("It is 42.", thought="Nearly there.", hold=event)]
    yield event
    event.set()
