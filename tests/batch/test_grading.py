import pytest
from hypothesis import given
from hypothesis import strategies as st

from observable_agent.batch.grading.answers import is_correct
from observable_agent.batch.report import accuracy


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        ("18", "She makes $18.00."),
        ("18", "**18** dollars"),
        ("18", "Eighteen."),
        ("42", "42. I multiplied 6 by 7."),
        ("18", "She sells 16 - 3 - 4 = 9 eggs.\nSo 9 * 2 = 18."),
        ("18", "The answer is 9 * 2 = 18. That took 3 steps."),
        ("18", r"\boxed{18}"),
        ("18", "It is 18 [2]. See https://example.org/7"),
        ("18", "It is 18, not 20."),
        ("3", "It takes 3 bolts. That is 2 blue and 1 white."),
        ("70000", "The profit is $70,000."),
        ("$1,200", "1200"),
        ("2100000", "About 2.1 million people."),
        ("4.2E+04", "42,000"),
        ("42 km", "It is 42 kilometres long."),
        ("-3", "It comes to −3."),
        ("15%", "0.15"),
        ("0.15", "15 percent"),
        ("0.75", "3/4"),
        ("45365", "It opened on March 14, 2024."),
        ("45365", "45,365"),
        ("0.75", "0.75, or 75%"),
        ("0.3", "0.30000000000000004"),
        ("1972", "He was born on 2 March 1972."),
        ("1972-03-02", "On March 2nd, 1972."),
        ("2024/03/25", "On 25 March 2024."),
        ("25 Mar 2024", "On 2024-03-25."),
        ("22 November", "On November 22, 1963."),
        ("Zürich", "It is in ZURICH."),
        ("The Beatles", "A Beatles song."),
        ("Bath, Maine", "From Bath (Maine)."),
        ("U.S.A.", "the USA"),
        ("Apollo 11", "It was Apollo 11."),
        ("Paris | Lutetia", "Lutetia"),
        ("東京", "首都は東京です。"),
        ("no", "No, they aren't."),
        ("no", "No they are not."),
        ("no", "That is not true."),
        ("TRUE", "Yes."),
        ("B", "I think B is right."),
        ("A", "A good guess would be C. Answer: (A)"),
    ],
)
def test_right(expected, answer):
    assert is_correct(answer, expected)


@pytest.mark.parametrize(
    ("expected", "answer"),
    [
        *(("18", f"It is {longer}.") for longer in ("180", "118", "18.5", "0.18", "18,000", "-18", "18 million")),
        ("18", "Vitamin B18"),
        ("18", "18 * 2 = 36"),
        ("18", "She has 18 eggs. So she makes 36 dollars."),
        ("18", "It could be 18, but the answer is 20."),
        ("18", "It is 20, not 18."),
        ("18", "I first got 18, but it is 20."),
        ("18", "Either 17, 18 or 19."),
        ("18", ""),
        ("3.14", "3.141"),
        ("1000000000000001", "1000000000000002"),
        ("15%", "0.15%"),
        ("2 March 1972", "12 March 1972"),
        ("2 March 1972", "March 1972"),
        ("Apollo 1", "Apollo 11"),
        ("Python 3", "Python 3.11"),
        ("Paris", "A Parisian."),
        ("C++", "It is written in C."),
        ("no", "I don't know; I found no record."),
        ("no", "Yes, and there is no doubt."),
        ("A", "A good guess is C."),
        ("?!", "anything"),
    ],
)
def test_wrong(expected, answer):
    assert not is_correct(answer, expected)


def test_repeating_the_task_is_no_answer():
    task = "He earns $20 a day. How much does he earn in 3 days?"
    assert not is_correct("In 3 days he earns $60.", "3", task)
    assert is_correct("He earns $60 in 3 days.", "60", task)


@given(st.integers(-(10**15), 10**15), st.integers(-(10**15), 10**15))
def test_a_number_matches_itself_alone(number, other):
    assert is_correct(f"It is {number:,}.", str(number))
    assert is_correct(f"It is {other:,}.", str(number)) == (number == other)


@given(st.text(), st.text(min_size=1))
def test_any_text_can_be_graded(answer, expected):
    assert is_correct(answer, expected) in (True, False)


@pytest.mark.parametrize(("correct", "graded", "low", "high"), [(0, 10, 0, 0.2775), (10, 10, 0.7225, 1)])
def test_the_interval_is_wide_even_at_the_ends(correct, graded, low, high):
    found = accuracy(correct, graded)
    assert (found.low, found.high) == pytest.approx((low, high), abs=1e-4)


@pytest.mark.parametrize("answer", ["March 15, 2024", "March 2024", "March 14", "It wasn't on 2024-03-14."])
def test_a_spreadsheets_serial_number_stands_for_its_own_day_only(answer):
    assert not is_correct(answer, "45365")
