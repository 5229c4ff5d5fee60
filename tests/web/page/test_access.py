"""Everyone can use the page: axe-core, a narrow screen, the keyboard, and reduced motion."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support import needs
from tests.support.chat import Fail, Say, calc
from tests.web.page.site import answer, ended, held, lookup, press

AUDIT = """async () => (await axe.run("#oa", { resultTypes: ["violations"] })).violations
    .filter(({ impact }) => ["serious", "critical"].includes(impact))
    .map(({ id, nodes }) => `${id}: ${nodes[0].html}`)"""


@pytest.fixture(scope="module")
def axe():
    path = Path(needs.OUTSIDE_ENV.get("AXE_JS", needs.ROOT / ".tools/node_modules/axe-core/axe.min.js"))
    return path.read_text() if path.exists() else needs.missing("axe-core isn't installed: see docs/contributing.md")


@pytest.mark.parametrize(("scheme", "width"), [("light", 1280), ("dark", 360)])
@pytest.mark.slow
def test_every_view_fits_and_axe_finds_nothing_serious(site, new_page, axe, scheme, width):
    page = new_page(color_scheme=scheme, viewport={"width": width, "height": 800})

    def audit(ready):
        expect(page.locator(ready).first).to_be_visible()
        page.evaluate(axe)
        assert page.evaluate(AUDIT) == []
        assert page.evaluate("document.scrollingElement.scrollWidth <= innerWidth")

    text = f"48,213 or 84,213: [see](https://example.org/{'x' * 90})\n\n|a|b|\n|-|-|\n|1|2|\n\n```\n{'y' * 200}\n```"
    failed = site.finished("Failing", lookup("crash"), Fail(503))
    link = site.finished("Zembla?", lookup("Zembla land"), lookup("Zembla", "I'll try again."), Say(text))
    page.goto(site.url)
    audit("#recent")
    page.goto(link)
    page.locator(".figure").first.focus()
    audit(".card")
    for button, dialog in (("Fork from step 2", "#fork"), ("What the model saw", "#seen"), ("Compare", "#compare a")):
        page.get_by_role("button", name=button).first.click()
        audit(dialog)
        page.keyboard.press("Escape")
    for address, ready in (
        (failed, ".trouble"),
        (f"{link}&compare={failed.rpartition('=')[2]}", ".comparison"),
        (f"{link}&play=1", "#player"),
        (f"{site.url}/#history", "#history .entry"),
        (f"{site.url}/#history&search=hills&tool=lookup", "#history mark"),
        (f"{site.url}/#stats", "#stats td a"),
        (f"{site.url}/#batches", "#batches h1"),
    ):
        page.goto(address)
        audit(ready)
    page = new_page(owner=False, color_scheme=scheme, viewport={"width": width, "height": 800})
    page.goto(site.url)
    audit("#locked")


@pytest.mark.parametrize(
    ("scheme", "query", "dark"), [("light", "", 0), ("dark", "", 1), ("light", "?__theme=dark", 1)]
)
def test_the_colours_follow_the_system_or_the_hubs_theme(site, new_page, scheme, query, dark):
    page = new_page(color_scheme=scheme)
    page.goto(f"{site.url}/{query}")
    for part in ("html", "#oa"):
        expect(page.locator(part)).to_have_css("background-color", "rgb(21, 22, 25)" if dark else "rgb(251, 251, 249)")


def test_a_run_is_started_and_checked_with_the_keyboard_alone(site, page):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    site.chat.script = [calc("125*48"), Say("It is 6000.")]
    page.goto(site.url)
    expect(page.get_by_label("Task")).to_be_visible()
    tab_to("#task")
    page.keyboard.type("125 rows of 48?\n")
    ended(page)
    tab_to(".figure")
    page.keyboard.press("Enter")
    expect(page.locator(".seen:focus mark")).to_have_text("6000")


@pytest.mark.parametrize(("motion", "moving"), [("no-preference", 1), ("reduce", 0)])
def test_nothing_moves_for_a_reader_who_asks_for_that(site, new_page, motion, moving):
    page = new_page(reduced_motion=motion)
    with held() as hold:
        site.start(page, "Wait", Say("Done.", "Slowly", hold=hold))
        expect(page.locator(".thought")).to_have_text("Slowly")
        expect(page.locator("[data-flowing]")).to_have_count(0)
        assert page.locator("#oa").evaluate("root => root.getAnimations({ subtree: true }).length") == moving
        press(page, "Stop")
        ended(page, "cancelled")
    expect(answer(page)).to_have_count(0)
