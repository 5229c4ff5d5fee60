"""Reading a finished run: receipts, marks, the export, notebooks, and markup that stays text."""

import pytest
from playwright.sync_api import expect

from observable_agent.views.html import notebook
from tests.support.chat import Say, calc
from tests.web.page import logs
from tests.web.page.site import answer, ended, lookup, press

MARKUP = (
    '<img src="http://127.0.0.1:9/a.png" onerror="window.ran=1"><script>window.ran=1</script></div></textarea>'
    " ![picture](http://127.0.0.1:9/b.png) [link](javascript:window.ran=1) {{ 7*7 }} ${window.ran=1}"
)


def exported(page, folder):
    press(page, "Export")
    with page.expect_download() as download:
        press(page, "Page (.html)")
    download.value.save_as(folder / "run.html")
    return (folder / "run.html").as_uri()


@pytest.fixture(scope="module")
def zembla(site):
    answer = Say("It has **48,213** people, or maybe 84,213.")
    return site.finished("How many live in Zembla?", lookup("Zembla land"), lookup("Zembla", "I'll try again."), answer)


@pytest.mark.parametrize("where", ["page", "export"])
def test_a_figure_shows_its_receipt_and_leads_to_the_words(zembla, new_page, tmp_path, where):
    page = new_page(has_touch=True)
    page.goto(zembla)
    if where == "export":
        page.goto(exported(page, tmp_path))
    found, unfound, card = page.locator(".figure.quoted"), page.locator(".figure.not_found"), page.locator(".card")
    unfound.hover()
    expect(card).to_contain_text("nearest: 48,213")
    page.keyboard.press("Escape")
    expect(card).to_have_count(0)

    found.tap()
    expect(card).to_contain_text("found in step 2")
    card.get_by_role("button", name="Show in step 2").tap()
    expect(page.locator(".seen mark")).to_have_text("48,213")
    expect(page.locator(".seen mark")).to_be_in_viewport()

    press(page, "Fold steps")
    unfound.focus()
    expect(card).to_contain_text("84,213")
    page.keyboard.press("Enter")
    expect(page.locator(".seen mark")).to_be_in_viewport()


def test_a_revision_shows_the_change_and_links_to_the_weak_result(zembla, page):
    page.goto(zembla)
    expect(page.locator(".mark.revision del")).to_have_text("land")
    press(page, "See step 1")
    expect(page.locator(".observation.empty .seen")).to_be_focused()


def test_a_long_run_opens_folded_to_a_line_a_step(site, page):
    page.goto(site.finished("Count", *(calc(f"{n}+1") for n in range(12)), Say("Done."), max_steps=20))
    expect(page.locator(".step")).to_have_count(13)
    expect(page.locator(".step[open]")).to_have_count(2)
    expect(page.locator(".step > summary").nth(6)).to_contain_text("6+1 → 7")
    press(page, "Unfold steps")
    expect(page.locator(".step[open]")).to_have_count(13)


@pytest.mark.slow
def test_markup_stays_text_everywhere_and_no_other_host_is_asked(site, new_page, tmp_path):
    page, asked = new_page(bypass_csp=True), []  # the escaping must hold with no policy behind it
    page.on("request", lambda request: asked.append(request.url))

    def is_text(*selectors):
        for selector in selectors:
            expect(page.locator(selector).first).to_contain_text('<img src="http://127.0.0.1:9/a.png"')
        expect(page.locator("#oa :is(img, script, [href^=javascript])")).to_have_count(0)
        assert page.evaluate("window.ran") is None

    site.start(page, MARKUP, lookup(f"echo {MARKUP}", MARKUP), Say(f"$5 for kids and $12 for adults. {MARKUP}"))
    timeline = (".task h1", ".thought", ".call", ".seen", ".end .markdown")
    ended(page)
    is_text(*timeline)
    expect(answer(page)).to_contain_text("$5 for kids and $12 for adults")
    export = exported(page, tmp_path)
    page.get_by_role("button", name="What the model saw").last.click()
    is_text("#seen")
    page.goto(f"{site.url}/#history")
    is_text("#history .entry")
    assert [url for url in asked if not url.removeprefix("blob:").startswith(site.url)] == []
    asked.clear()
    page.goto(export)
    is_text(*timeline)
    assert asked == [export]


def test_runs_in_a_notebook_leave_it_and_each_other_alone(page):
    cells = [notebook(logs.answered(f"{word} it is 6000.")) for word in ("First", "Second")]
    page.set_content(f'<h1 id="own">Notebook</h1>{"".join(cells)}')
    assert page.evaluate("document.styleSheets.length + document.scripts.length") == 0
    first, second = (frame.content_frame for frame in page.locator("iframe").all())
    second.locator(".figure").focus()
    page.keyboard.press("Enter")
    expect(second.locator(".seen mark")).to_have_text("6000")
    expect(answer(first)).to_have_text("First it is 6000.")
    expect(first.locator(".seen mark")).to_have_count(0)


def test_a_figure_said_twice_is_listed_once_and_both_open_their_receipt(site, new_page):
    page = new_page()
    page.goto(site.finished("How many?", lookup("Zembla"), Say("It has 48,213 people. Yes, 48,213 live there.")))
    page.locator(".receipts summary").click()
    expect(page.locator(".receipts li:visible")).to_contain_text(["48,213 (2 times) found in step 1"])
    expect(page.locator(".receipts li:visible")).to_have_count(1)
    page.locator(".figure").last.hover()
    expect(page.locator(".card")).to_contain_text("found in step 1")
