"""Watching a run as it happens."""

import pytest
from playwright.sync_api import expect

from observable_agent.web.page.examples import EXAMPLES
from tests.support.chat import Fail, Say, calc
from tests.support.product import TOKEN, serving
from tests.web.page.site import answer, ended, held, lookup, press, submit

SELECT = """(element, words) => {
    const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    while (!walker.nextNode().data.includes(words));
    const at = walker.currentNode.data.indexOf(words);
    getSelection().setBaseAndExtent(walker.currentNode, at, walker.currentNode, at + words.length);
}"""
AT_THE_BOTTOM = "() => scrollY > 0 && document.scrollingElement.scrollHeight - scrollY - innerHeight < 2"


def words(count, mark="w"):
    return " ".join(f"{mark}{index:x}" for index in range(count))


def test_an_example_shows_its_thought_as_written_then_the_call_and_the_answer(site, page):
    with held() as hold:
        site.chat.script = [calc("125*48", "Rows times seats.", hold=hold), Say("There are **6000** seats.")]
        page.goto(site.url)
        page.locator("[data-example]").first.click()
        expect(page.get_by_label("Task")).to_have_value(EXAMPLES[0].task)
        press(page, "Run")
        expect(page.locator(".thought")).to_have_text("Rows times seats.")
        expect(page.locator(".activity:visible")).to_have_text("Model is thinking…")
        expect(page.locator(".call")).to_have_count(0)
    expect(answer(page).locator("strong")).to_have_text("6000")
    first, second = page.locator(".step").all()
    for shown in ("raw reasoning", 'calculator(expression="125*48")', "125*48 = 6000", "10 out", "first token"):
        expect(first).to_contain_text(shown)
    expect(second).to_contain_text("The model gave no thought")
    expect(second).not_to_contain_text("There are")
    expect(page.locator("#announcer span")).to_have_text(
        ['Step 1: calls calculator with expression="125*48".', "Step 2: replies.", "The answer is ready."]
    )


def test_the_dot_rests_while_words_come_and_pulses_when_they_stop(site, page):
    dot = page.locator(".activity:visible")
    pulses = "() => document.querySelector('#stage').getAnimations({ subtree: true }).length > 0"
    with held() as hold:
        site.start(page, "Ramble", Say("Done.", words(60), hold=hold, pace=0.05))
        page.wait_for_function(f"() => document.querySelector('#stage .thought') && !({pulses})()")
        expect(dot).to_have_text("Model is thinking…")
        expect(page.locator(".thought")).to_have_text(words(60))
        page.wait_for_function(pulses)


def test_text_that_precedes_a_call_turns_out_to_be_a_prompted_thought(site, page):
    site.start(
        page, "Sum", Say("First I add them.", calls=[("calculator", {"expression": "2+2"})], pace=0.05), Say("4")
    )
    ended(page)
    expect(page.locator(".passage")).to_have_count(1)
    expect(page.locator(".passage")).to_contain_text("prompted")
    expect(page.locator(".thought")).to_have_text("First I add them.")


def test_an_opened_observation_and_a_selection_survive_what_arrives(site, page):
    with held() as hold:
        site.start(page, "Zembla?", lookup("Zembla"), calc("1+1", "Some chosen words here.", hold=hold), Say("Done."))
        page.get_by_text("Show all").click()
        page.locator(".thought", has_text="here.").evaluate(SELECT, "chosen words")
    ended(page)
    expect(page.get_by_text("Show less")).to_be_visible()
    assert page.evaluate("getSelection().toString()") == "chosen words"


@pytest.mark.slow
def test_words_selected_in_a_reply_stay_selected_when_it_becomes_the_answer(site, page):
    site.start(page, "Write", Say(f"A **bold** start. {words(5)} and on " + "x " * 60, pace=0.05))
    reply = page.locator(".prose.text, .end .markdown").filter(has_text="and on")
    reply.evaluate(SELECT, "w1 w2")
    ended(page)
    assert page.evaluate("getSelection().toString()") == "w1 w2"


@pytest.mark.slow
def test_a_reload_mid_thought_misses_and_doubles_nothing(site, page):
    thought, text = words(3000) + " 😀 <b>", f"😀 {words(200, 'x')}\n\nAnd & so <on>: {words(50, 'y')}"
    with held() as hold:
        site.start(page, "Ramble", calc("1+1"), Say(text, thought, hold=hold, pace=0.001))
        expect(page.locator(".thought").nth(1)).to_contain_text("w10")
        page.reload()
        expect(page.locator(".thought").nth(1)).to_have_text(thought)
    ended(page)
    expect(page.locator(".thought")).to_have_text(["I should work that out.", thought])
    expect(answer(page).locator("p")).to_have_text(text.split("\n\n"))


def test_the_page_follows_the_run_until_the_reader_scrolls_away(site, page):
    with held() as first, held() as second:
        script = calc("1+1", words(900), hold=first), Say("Done.", words(900, "x"), hold=second)
        site.start(page, "Ramble", *script)
        expect(page.locator(".thought")).to_have_text(words(900))
        page.wait_for_function(AT_THE_BOTTOM)
        page.mouse.wheel(0, -10_000)
        page.wait_for_function("() => scrollY === 0")
        first.set()
        expect(page.locator(".thought").nth(1)).to_have_text(words(900, "x"))
        assert page.evaluate("scrollY") == 0
        press(page, "↓ Latest")
        page.wait_for_function(AT_THE_BOTTOM)
    expect(answer(page)).to_be_in_viewport()


def test_stop_keeps_the_steps_and_resume_and_a_follow_up_carry_on(site, page):
    with held() as hold:
        site.start(page, "Sum", calc("2+2"), Say("Never.", "Half a thought", hold=hold))
        expect(page.get_by_text("Half a thought")).to_be_visible()
        press(page, "Stop")
        expect(page.locator(".trouble")).to_contain_text("Stopped")
        assert page.locator(".trouble").inner_text().count("Stopped") == 1
        expect(page.locator("#announcer span").last).to_have_text("Stopped.")
        expect(page.locator(".passage").last).to_contain_text("unfinished")
    site.chat.script = [Fail(400), Say("It is 4."), Say("Twice that is eight.")]
    press(page, "Resume")
    expect(answer(page)).to_have_text("It is 4.")
    expect(page.locator(".turning")).to_contain_text("Resumed")
    expect(page.get_by_text("Half a thought")).to_have_count(0)

    page.get_by_label("Follow-up question").fill("And twice that?")
    page.keyboard.press("Enter")
    expect(answer(page)).to_have_text("Twice that is eight.")
    expect(page.locator(".earlier")).to_contain_text("It is 4.")
    expect(page.get_by_role("heading", name="And twice that?")).to_be_visible()


def test_retries_and_the_failure_are_shown_and_another_model_can_take_over(site, page):
    site.start(page, "Sum", Fail(503))
    ended(page, "failed")
    expect(page.locator(".step .notice")).to_have_count(2)
    expect(page.get_by_role("timer")).to_have_count(0)
    site.chat.script = [Say("Fine.")]
    press(page, "Use another model")
    page.locator("#switch").get_by_label("Model").fill("compatible:other")
    page.keyboard.press("Enter")
    expect(answer(page)).to_have_text("Fine.")
    assert site.chat.requests[-1]["model"] == "other"


def test_after_a_429_the_page_counts_down_to_resume_and_never_resumes_by_itself(site, page):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "3700s"}]
    link = site.finished("Sum", Fail(429, {"error": {"message": "Slow down", "details": details}}))
    site.chat.script, asked = [Say("Fine.")], len(site.chat.requests)
    page.clock.install(time=0)  # a reader's clock may be wrong
    page.goto(link)
    timer = page.get_by_role("timer")
    expect(timer).to_contain_text("Resume in 1:0")
    page.clock.fast_forward("30:00")
    expect(timer).to_contain_text("Resume in 3")
    page.clock.fast_forward("32:00")
    expect(timer).to_have_text("The wait is over")
    assert len(site.chat.requests) == asked
    press(page, "Resume")
    expect(answer(page)).to_have_text("Fine.")
    expect(timer).to_have_count(0)


def test_bad_input_gets_a_sentence_and_nothing_typed_is_lost(site, page):
    site.start(page, "  ")
    expect(page.locator("#composer .problem")).to_contain_text("The task is empty")
    press(page, "Change")
    page.keyboard.type("gemini:any")
    expect(page.get_by_text("may use your prompts for training")).to_be_visible()
    submit(page, "Keep me")
    expect(page.locator("#composer .problem")).to_contain_text("GEMINI_API_KEY")
    expect(page.get_by_label("Task")).to_have_value("Keep me")
    page.goto(f"{site.url}/#run=nothing")
    expect(page.locator("#problem")).to_contain_text("There is no such run")


@pytest.mark.slow
def test_after_the_server_is_killed_the_open_page_offers_to_resume(page, chat):
    with held() as hold, serving() as server:
        chat.script = [calc("2+2"), Say("Never.", "Half a thought", hold=hold)]
        page.goto(f"{server.url}/#token={TOKEN}")
        submit(page, "Sum")
        expect(page.get_by_text("Half a thought")).to_be_visible()
        server.process.kill()
    expect(page.get_by_text("Reconnecting")).to_be_visible()
    with serving(port=server.url.rpartition(":")[2], env={"OBSERVABLE_AGENT_MODEL": "local"}):
        ended(page, "interrupted")
        expect(page.get_by_role("button", name="Resume", exact=True)).to_be_visible()
        expect(page.locator(".observation")).to_have_count(1)

        # This server's model is the local one, with no hub to fetch it from.
        page.goto(server.url)
        expect(page.get_by_text("This is a small model")).to_be_visible()
        expect(page.locator("#warming.notice")).to_be_visible()
