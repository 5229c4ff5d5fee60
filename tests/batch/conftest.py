import pytest


@pytest.fixture(params=["sqlite", "postgresql"])
def either_database(request, monkeypatch):
    if request.param == "postgresql":
        monkeypatch.setenv("OBSERVABLE_AGENT_DATABASE_URL", request.getfixturevalue("postgres").new_database())
