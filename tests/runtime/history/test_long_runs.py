from observable_agent.checks import findings
from observable_agent.runtime.history import Query, entries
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
