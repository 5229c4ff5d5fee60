"""The history and batches."""

import pytest
from playwright.sync_api import expect

from tests.support.chat import Fail, Say
from tests.support.product import cli
from tests.web.page.site import answer, ended, press


def test_the_history_searches_and_filters(site, page):
    site.finished("Quokka one", Say("There are 7,531."))
    site.finished("Quokka two", Fail(401))
    page.goto(f"{site.url}/#history")
    titles = page.locator("#history .title")
    page.get_by_role("searchbox").fill("quokka")
    expect(titles).to_have_text(["Quokka two", "Quokka one"])
    page.get_by_label("Outcome").select_option("failed")
    expect(titles).to_have_text(["Quokka two"])
    page.get_by_label("No source found").check()
    expect(page.get_by_text("Nothing matches")).to_be_visible()
    page.get_by_label("Outcome").select_option("")
    titles.click()
    expect(answer(page)).to_have_text("There are 7,531.")


def test_a_run_is_exported_deleted_and_imported_even_if_cut(site, page, tmp_path):
    page.goto(site.finished("Travelling", Say("Back again.")))
    expect(page.locator(".task .about")).not_to_contain_text("imported")
    press(page, "Export")
    with page.expect_download() as download:
        press(page, "Run file (.jsonl)")
    data = download.value.path().read_bytes()
    press(page, "Delete")
    press(page, "Delete it")
    expect(page.get_by_role("heading", name="History")).to_be_visible()
    expect(page.locator("#history").get_by_text("Travelling")).to_have_count(0)

    def bring(content):
        page.goto(f"{site.url}/#history")
        with page.expect_file_chooser() as chooser:
            press(page, "Import a file")
        chooser.value.set_files({"name": "run.jsonl", "mimeType": "text/plain", "buffer": content})

    bring(b"not a run")
    expect(page.locator("#problem")).to_contain_text("Line 1")
    bring(data)
    expect(answer(page)).to_have_text("Back again.")
    expect(page.locator(".task .about")).to_contain_text("imported")
    bring(data[:-20])
    expect(page.locator("#warning")).to_contain_text("cut short")
    ended(page, "interrupted")


@pytest.mark.slow
def test_a_batch_shows_its_table_opens_a_row_and_is_compared(site, page, tmp_path):
    (tmp_path / "sums.csv").write_text("task,expected\nSix times seven?,42\n<b>Five times nine?</b>,45\n")
    for said in ("45", "42"):
        site.chat.script = [Say(f"It is {said}.")]
        assert cli("batch", tmp_path / "sums.csv", "--fresh", env=site.env).returncode == 0
    page.goto(f"{site.url}/#batches")
    page.get_by_role("link", name="sums.csv").first.click()
    expect(page.locator(".overview")).to_contain_text("50.0%")
    page.get_by_label("Rows to show").select_option("Wrong")
    expect(page.locator("tbody tr")).to_contain_text(["<b>Five times nine?</b>"])
    with page.expect_download() as download:
        press(page, "Download CSV")
    assert "Six times seven?" in download.value.path().read_text()

    page.get_by_role("link", name="It is 42.").click()
    expect(answer(page)).to_have_text("It is 42.")
