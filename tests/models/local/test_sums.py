import pytest
from hypothesis import given
from hypothesis import strategies as st

from observable_agent.models.local.sums import hard_sum_at_end, sum_at_end, sums_in
from tests.models.local.asking import summed


@pytest.mark.parametrize(
    ("thought", "expression"),
    [
        ("So there are 125 × 48", "125 * 48"),
        ("Total: ($1,200.50 + 3) / 2", "(1200.50 + 3) / 2"),
        ("cost = 3 x 4", "3 * 4"),
        ("That is 20% of 30 + 5", "20% of 30 + 5"),
        ("It is sqrt(4 + 5)", "sqrt(4 + 5)"),
        ("Distance = 3 hours * 60 miles per hour", "3 * 60"),
        ("Pay = 8 hours x $12.50/hour", "8 * 12.50"),
        ("It takes 1 hour + 30 minutes", None),
        ("Rent = 12 months * $500", "12 * 500"),
        ("Each gets 120 apples / 4", "120 / 4"),
        ("Day 2 is 3 * 4", "3 * 4"),
        ("Price = 80 - 25% of 80", "80 - 25% of 80"),
        ("Price = 80 * (1 - 25%)", "80 * (1 - 25%)"),
        ("That makes 2 million * 3", None),
        ("That makes 2 trillion * 3", None),
        ("That makes 3 dozens * 2", None),
        ("Area = 2 pi * 5", None),
        ("Share = 2 thirds * 90", None),
        ("Share = 50 * 10 per cent", None),
        ("Time = 1 hour 30 minutes * 2", None),
        ("Time = 2 hours and 30 minutes * 4", None),
        ("It is negative 5 degrees * 2", None),
        ("Slots = 2 hours / 15 minutes", None),
        ("Coins = $5 / 25 cents", None),
        ("Share = 15 / 60 x 100%", None),
        ("Price = $80 - 25%", None),
        ("Gap = 20%-5%", None),
        ("That is half of 30 + 5", None),
        ("We need x + 2 * 3", None),
        ("We have 5 apples + 3 * 2", None),
        ("It is 2 1/2 + 1", None),
        ("It falls to -3 + 5", None),
        ("Cups = 6 / 1/2", None),
        ("She has 12", None),
    ],
)
def test_only_a_whole_sum_of_numbers_is_recovered(thought, expression):
    assert sum_at_end(thought) == expression


@given(st.text("0123456789 +-*/().,$%xa:", max_size=60))
def test_a_recovered_sum_holds_only_the_models_own_digits(thought):
    digits = "".join(filter(str.isdigit, sum_at_end(thought) or ""))
    assert "".join(filter(str.isdigit, thought)).endswith(digits)


@pytest.mark.parametrize(
    ("thought", "found"),
    [
        (r"So \[ 3 \times \$4.50 = \$13.50 \]", [("3 * 4.50", "$13.50")]),
        (r"Each gets \( \frac{120}{4} = 30 \)", [("(120/4)", "30")]),
        ("Change = 20 - (13.5 + 2.5) = 20 - 16 = 4 dollars", [("20 - 16", "4")]),
        ("**Pay**: 8 hours x $12.50/hour = **$100**", [("8 * 12.50", "$100")]),
        ("It is √2 ≈ 1.41, and 5! = 120.", [("√2", "1.41"), ("5!", "120")]),
        ("Gap: 3 - 5 = -2", [("3 - 5", "-2")]),
        ("So 2 * 3 = x, and sin(30) = 0.5", []),
    ],
)
def test_sums_are_found_with_the_models_results_however_it_sets_them(thought, found):
    assert [(one.expression, one.result.text) for one in sums_in(thought)] == found


@given(st.text(r"0123456789 +*/().$\{}=≈frac", max_size=60))
def test_a_thought_can_be_cut_at_the_equals_sign_of_each_sum(thought):
    assert all(thought[one.equals_end - 1] in "=≈" for one in sums_in(thought))


@pytest.mark.parametrize("thought", ["So 48,213 * 977 =", r"\[ 1234 \times 56 =", "It is √2345 =", "2^40 =", "1.5^2 ="])
def test_a_hard_sum_is_left_to_the_calculator(thought):
    assert hard_sum_at_end(thought)


@pytest.mark.parametrize(
    "thought",
    ["So 125 * 48 =", "So 40,000 * 1.3 =", "So 1234 + 34567 =", "So 1234 * 567 = 9, x =", "3^2 + 12^2 =", "√144 ="],
)
def test_an_easy_sum_does_not_stop_the_thought(thought):
    assert not hard_sum_at_end(thought)


@pytest.mark.parametrize(
    "thought",
    [
        "2 years * $50/month = $1,200",
        "30 minutes * 60 miles per hour = 30 miles",
        "8 * 25 cents = $2.00",
        "3 * 20 minutes = 1 hour",
        "100 - 20 = 4x",
        "19 / 5 = 3 remainder 4",
        "Day 1 - 3 * 4 = 12",
        "Weeks 1-4 = $400",
        "2/5 = 40 apples",
        "sin 30 * 2 = 1",
    ],
)
def test_what_only_looks_like_a_wrong_sum_is_left_alone(thought):
    assert sums_in(thought) == []


@pytest.mark.parametrize(
    ("thought", "exact", "agreed"),
    [
        ("8.3 - 3.9 = 4.4 million", "4.4", True),
        ("2 * 3000000 = 6 million", "6000000", True),
        ("2/5 = 40%", "0.4", True),
        ("10 / 3 = 3.33", "3.3333333", True),
        ("100 / 3 ≈ 33", "33.333333", True),
        ("3 hours * 60 miles per hour = 180 miles", "180", True),
        ("2 hours/day * 7 days/week = 14 hours/week", "14", True),
        ("8 hours * $12/hour = $90", "96", False),
        ("12 hours * $15 = $170", "180", False),
        ("75 / 2 = 37", "37.5", False),
        ("7 / 5 = 40%", "1.4", False),
    ],
)
def test_a_result_agrees_if_it_is_the_calculators_as_people_round_it(thought, exact, agreed):
    [written] = sums_in(thought)
    [exchange] = summed(thought, (written.expression, f"{written.expression} = {exact}")).exchanges
    assert (written.differs_from(exchange) is None) == agreed
