import pytest

from tests.support.postgres import Postgres


@pytest.fixture(scope="package")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("OBSERVABLE_AGENT_DATABASE_URL", request.getfixturevalue("postgres").new_database())
