import pytest
from sqlalchemy import inspect

from observable_agent.errors import StoreError
from observable_agent.store import Store, migrations
from tests.support.scripts import answered_log


def add_table(connection):
    connection.exec_driver_sql("CREATE TABLE later (id INTEGER)")


def test_an_upgrade_runs_once_and_keeps_the_runs(store, url, monkeypatch):
    store.create(log := answered_log("a"))
    monkeypatch.setattr(migrations, "UPGRADES", [*migrations.UPGRADES, add_table])
    Store(url)
    assert Store(url).read("a") == log
    assert inspect(store.database.engine).has_table("later")
    monkeypatch.undo()
    with pytest.raises(StoreError, match="later release"):
        Store(url)


def test_a_failed_upgrade_changes_nothing(store, url, monkeypatch):
    monkeypatch.setattr(migrations, "UPGRADES", [*migrations.UPGRADES, add_table, add_table])
    with pytest.raises(StoreError):
        Store(url)
    assert not inspect(store.database.engine).has_table("later")
