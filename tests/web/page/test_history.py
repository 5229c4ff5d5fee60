"""The history and the statistics, on a server of their own whose runs are put straight into its store."""

import json
import threading
import time

import pytest
from playwright.sync_api import expect
from sqlalchemy import delete

from observable_agent.log import runfile
from observable_agent.runtime.history import digest
from observable_agent.store import open_store
from observable_agent.store.tables import runs
from tests.support.chat import Say
from tests.support.logs import ending, fork, run, step
from tests.web.page.conftest import open_site
from tests.web.page.site import answer, held, press, submit


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with open_site(tmp_path_factory.mktemp("history")) as site:
        yield site


@pytest.fixture
def store(site):
    store = open_store(site.env["OBSERVABLE_AGENT_DATABASE_URL"])
    with store.database.write() as connection:
        connection.execute(delete(runs))
    return store


def titles(page):
    return page.locator("#history .title")


def test_a_search_reaches_observations_and_shows_the_words_as_text(site, store, page):
    store.create(run("a", step(1, text="Far. " * 900 + "<b>Zürich</b> lies on a lake."), task="How deep is Baikal?"))
    store.create(run("b", step(1)))
    page.goto(f"{site.url}/#history")
    page.get_by_role("searchbox").fill("zurich Baikal?")
    expect(page.locator("#history mark")).to_have_text(["Baikal", "Zürich"])
    expect(titles(page)).to_have_text(["How deep is Baikal?"])
    expect(page.locator(".match")).to_contain_text("observation, step 1")
    expect(page.locator(".match")).to_contain_text("<b>Zürich</b> lies on a lake.")


def test_a_line_shows_its_answer_and_kind_and_forks_stand_under_their_run(site, store, page):
    store.create(root := run("root", step(1), answer="First.", watched=True), share="link")
    store.create(run("between", answer="Unrelated."), imported=True)
    store.create(edited := fork("edited", root, ending(2, "Second."), step=1, observation="Changed."))
    store.create(fork("later", edited, ending(3, "Third."), step=3, say="Why okapis?"))
    page.goto(f"{site.url}/#history")
    expect(page.locator("#history .gist")).to_have_text(["First.", "Second.", "Third.", "Unrelated."])
    expect(page.locator(".forks .forks .title")).to_have_text("Why okapis?")
    kinds = ["watched", "shared", "fork", "edited", "watched", "follow-up", "edited", "watched", "imported"]
    expect(page.locator("#history .badge:not(.unfound)")).to_have_text(kinds)
    page.get_by_role("searchbox").fill("okapis")
    expect(page.locator("#history .context .gist")).to_have_text(["First.", "Second."])
    page.get_by_role("searchbox").fill("first")
    page.get_by_role("link", name="1 fork or follow-up").click()
    expect(page.locator("#history .gist")).to_have_text(["First.", "Second.", "Third."])


def test_a_file_imported_twice_is_one_run_with_its_own_date(site, store, new_page):
    page = new_page(locale="en-US", timezone_id="UTC")
    data = runfile.dumps(event.model_copy(update={"time": 1_600_000_000}) for event in run("from elsewhere"))
    for _ in range(2):
        page.goto(f"{site.url}/#history")
        with page.expect_file_chooser() as chooser:
            press(page, "Import a file")
        chooser.value.set_files({"name": "run.jsonl", "mimeType": "text/plain", "buffer": data.encode()})
        expect(answer(page)).to_have_text("Done.")
    expect(page.locator(".task .about")).to_contain_text("2020-09-13 12:26 UTC")
    page.goto(f"{site.url}/#history")
    expect(page.locator("#history .entry")).to_contain_text(["Sep 13, 2020"])
    expect(titles(page)).to_have_count(1)


@pytest.mark.slow
def test_reload_and_back_keep_the_filters_and_the_place_though_runs_come_and_go(site, store, page):
    for n in range(45):
        store.create(run(f"r{n}", task=f"Quokka number {n}."))
    store.create(run("other"))
    page.goto(f"{site.url}/#history")
    page.get_by_role("searchbox").fill("quokka")
    # No load may still be due when a run is deleted: neither the last filter's, nor one for runs not yet indexed.
    with page.expect_response(lambda it: "outcome=answered" in it.url and it.headers["runs-unindexed"] == "0"):
        page.get_by_label("Outcome").select_option("answered")
    expect(titles(page).first).to_have_text("Quokka number 44.")
    assert page.url.endswith("#history&search=quokka&outcome=answered")
    store.delete("r15")  # the last one shown
    press(page, "Show older")
    expect(titles(page)).to_have_count(45)

    line = page.locator("[data-place=r9]")
    line.evaluate("line => line.scrollIntoView({block: 'center'})")
    top = line.bounding_box()["y"]
    line.click()
    expect(answer(page)).to_have_text("Done.")
    store.create(run("new", task="Quokka, new."))
    for come_back in (page.go_back, page.reload):
        come_back()
        expect(line).to_be_in_viewport()
        assert line.bounding_box()["y"] == pytest.approx(top, abs=2)
        expect(page.get_by_role("searchbox")).to_have_value("quokka")
        expect(page.get_by_label("Outcome")).to_have_value("answered")
    page.get_by_role("link", name="History").click()
    expect(page.get_by_role("searchbox")).to_have_value("")


@pytest.mark.slow
def test_each_figure_leads_to_its_runs(site, store, page):
    store.create(run("a", step(1, text="ERROR: down", seconds=0.1), task="Broke"), created=time.time() - 3 * 86_400)
    store.create(run("b", step(1, text=json.dumps({"ok": False}), seconds=0.2), task="Said no"))
    store.create(run("c", step(1, seconds=3), task="Slow", watched=True))
    store.create(run("d", step(1, "<i>refund</i>"), task="Other"))
    page.goto(f"{site.url}/#stats")
    row = page.get_by_role("row").filter(has_text="lookup")
    expect(row.get_by_role("link")).to_have_text(["lookup", "3", "1", "~200 ms", "~3.0 s"])
    expect(page.get_by_text("gap between two requests")).to_be_visible()

    def leads(link, *to):
        link.click()
        expect(titles(page)).to_have_text(to)
        page.go_back()

    leads(row.get_by_role("link", name="3", exact=True), "Slow", "Said no", "Broke")
    leads(row.get_by_role("link", name="3.0 s"), "Slow")
    leads(page.get_by_role("link", name="<i>refund</i>"), "Other")
    leads(page.locator(".days a").first, "Broke")
    page.get_by_label("A result fails if").fill("ok=false")
    row.get_by_role("link", name="2", exact=True).click()
    expect(titles(page)).to_have_text(["Said no", "Broke"])
    page.get_by_role("link", name="fails if ok=false").click()
    expect(titles(page)).to_have_text(["Broke"])


@pytest.mark.slow
def test_the_page_says_while_runs_are_being_indexed_and_then_completes_itself(site, store, page, monkeypatch):
    go, real = threading.Event(), digest.digest
    monkeypatch.setattr(digest, "digest", lambda state: (go.wait(60), real(state))[1])
    store.create(run("a", step(1, text="An okapi.")))
    page.goto(f"{site.url}/#history&search=okapi")
    expect(page.locator("#history .vacant")).to_contain_text("Still indexing 1 run")
    go.set()
    expect(page.locator("#history mark")).to_have_text("okapi")
    expect(page.locator("#history .vacant")).to_be_empty()


@pytest.mark.slow
def test_a_line_follows_its_run_from_the_queue_to_its_answer(public, page):
    with held() as hold:
        public.start(page, "First in line", Say("Done.", "Slowly", hold=hold))
        expect(page.locator(".thought")).to_be_visible()
        submit(page, "Second in line")
        expect(page.locator("#outcome")).to_have_text("queued")
        page.get_by_role("link", name="History").click()
        expect(page.locator("#history .badge")).to_have_text(["queued", "running"])
    expect(page.locator("#history .gist")).to_have_text(["Done.", "Done."])
