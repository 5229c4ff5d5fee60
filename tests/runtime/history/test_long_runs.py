from observable_agent.checks import findings
from observable_agent.config import load_settings
from observable_agent.runtime.history import Query, entries
from observable_agent.runtime.history.indexing import index
from observable_agent.runtime.run import load_run
from observable_agent.store import open_store
from observable_agent.store.kept import IS_LONG, LONG_CHARS
from tests.support.logs import run, step


def test_a_long_run_is_told_from_a_short_one_and_its_checks_are_kept(store):
    store.create(run("short", step(1)))
    store.create(run("long", step(1, text="\n" * LONG_CHARS + "It weighs\0 48,213 kg."), answer="It weighs 48,231 kg."))
    assert [row.id for row in store.find(IS_LONG, limit=2)] == ["long"]
    assert {entry.id: entry.unfound for entry in entries(store, Query())} == {"long": True, "short": False}
    before = findings.findings(store.state("long"))
    findings._slot.cache_clear()
    assert findings.is_known(state := store.state("long")) and findings.findings(state) == before


def test_a_short_run_is_shown_with_its_kept_checks_unless_the_rules_have_changed(monkeypatch):
    store = open_store((settings := load_settings()).database_url)
    store.create(run("short", step(1, text='{"weight": 48213}'), answer="It weighs 48,231 kg. It is blue."))
    index(store, state := store.state("short"))
    before = findings.checked(state)
    findings._slot.cache_clear()
    monkeypatch.setattr(findings, "checked", lambda _: findings.Checked([], []))
    shown = load_run("short", settings)
    assert (shown.claims, shown.receipts) == (before.claims, before.receipts) and before.receipts
    monkeypatch.setattr(findings, "rules", lambda: "others")
    assert load_run("short", settings).receipts == []
