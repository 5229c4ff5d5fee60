import pytest

from tests.checks.runs import calc, checked, page, statuses


def test_a_result_names_its_inputs_and_assumptions():
    (receipt,) = checked("360,000", page("48 seats"), calc("125*48*60", 360000), task="125 rows")
    assert (receipt.status, receipt.source.text, receipt.assumptions) == ("computed", "360000", ("60",))
    assert receipt.note == "computed in step 2 from 125 and 48, assuming 60"


def test_a_miscopied_result_shows_the_real_one():
    (receipt,) = checked("18,907,750", calc("48213*3921", 189077507), task="48213 times 3921")
    assert (receipt.status, receipt.nearest.text) == ("not_found", "189077507")


def test_an_input_that_was_never_observed_is_named():
    (receipt,) = checked("51", calc("151 - 100", 51))
    assert (receipt.status, receipt.unobserved) == ("not_found", ("151",))
    assert receipt.note == "computed in step 1, but 151 was never observed"


@pytest.mark.parametrize(("task", "status"), [("Start at 5000.", "computed"), ("Guess.", "not_found")])
def test_provenance_passes_through_any_number_of_calls(task, status):
    (receipt,) = checked("6500", *(calc(f"{n}+1", n + 1) for n in range(5000, 6500)), task=task)
    assert (receipt.status, receipt.unobserved) == (status, () if status == "computed" else ("5000",))


def test_results_cannot_vouch_for_each_other():
    found = statuses("151, 51", calc("151-100", 51), calc("51+100", 151))
    assert found == [("151", "not_found"), ("51", "not_found")]


@pytest.mark.parametrize(
    ("task", "expression", "result"),
    [
        ("1234 twice", "1,234*2", "2468"),
        ("15% of 80?", "15% of 80", "12"),
        ("Three at $5", "$5*3", "15"),
        ("80 plus 20%", "80*1.2", "96"),
        ("80 less 20 percent", "80*0.8", "64"),
        ("20% of 80", "80*20/100", "16"),
        ("Half of 90", "90/2", "45"),
        ("Three dozen eggs and 5", "3*12+5", "41"),
        ("Three quarters of 88", "88*3/4", "66"),
        ("A third of 99", "99/3", "33"),
        ("3 of every 4, of 88", "3/4*88", "66"),
        ("Triple 17", "17*3", "51"),
        ("2.1 million, 9 times", "2.1*9", "18.9"),
        ("Mean of 11, 15 and 19", "(11+15+19)/3", "15"),
        ("Larger of 125 and 480, plus 9", "max(125,480)+9", "489"),
        ("22 over 9", "round(22/9, 3)", "2.444"),
        ("From 1939 to 45", "1939-45", "1894"),
        ("6 miles in km", "6*1.609", "9.654"),
        ("From 9 am to 5 pm", "17-9", "8"),
        ("13 July 1930 to 2022", "2022-1930", "92"),
    ],
)
def test_inputs_are_known_in_the_forms_that_sums_use(task, expression, result):
    assert statuses(result, calc(expression, result), task=task) == [(result, "computed")]


@pytest.mark.parametrize(("answer", "result"), [("33.33", "33.333333"), ("12.5%", "0.125"), ("51 fewer", "-51")])
def test_a_result_may_be_restated(answer, result):
    assert checked(answer, calc("17/19", result), task="17 and 19")[0].status == "computed"


def test_constants_and_restated_inputs_are_not_flagged_in_the_answer():
    found = checked("3 × 60 × 1.2 = 216", calc("3*60*1.2", 216), task="3 hours and 20% more")
    assert [receipt.note for receipt in found] == [
        "given in the task",
        "an everyday constant, assumed in step 1",
        "given in the task, as 20%",
        "computed in step 1 from 3 and 1.2, assuming 60",
    ]


TASK = "She has 16 eggs, eats three, bakes with four, and sells the rest at $2, or 25% off, in 20 minutes."


@pytest.mark.parametrize(
    "answer",
    [
        "16 - 3 - 4 = 9. Then 9 * 2 = 18. So she makes $18.",
        "16 eggs - 3 eggs - 4 eggs = 9 eggs\n9 eggs x $2 per egg = $18",
        "16 (laid) − 3 (eaten) − 4 (baked) = **9**, and 9 eggs × $2/egg = **$18**",
        "(16 - (3 + 4)) × 2 = (16 - 7) × 2 = 9 × 2 = 18",
        "16 - 3 = 13 - 4 = 9 * 2 = 18",
        "Left = 16 - 3 - 4\nLeft = 9",
        "She has 9 eggs (16 - 3 - 4).",
        "16 times 3 is 48, and 48 divided by 4 equals 12.",
        "25% of 16 is 4. Half of 16 is 8. 16 + 25% = 20. 3/16 = 18.75%. 16 / 3 ≈ 5.33.",
        "3 × 20 minutes = 1 hour",
        "2(16 + 3) = 38 and 2**4 = 16 and 16-3=13",
        r"\[ \frac{16 - 4}{3} \times 2^{3} = 32 \text{ eggs} \]",
        r"$16 \times \$2 = \$32$, so $\boxed{32}$",
        "16 (from 3 hens) - 3 (first meal) - 4 (in 20 minutes) = 9",
        "16 on the first day + 3 on the second day = a total of 19",
        "16 t-shirts + 3 t-shirts = 19",
        "16 - 3 = W\n13 = W, and 16 + 3 = n\nn = 19",
        "Subtract 3 from 16 to get 13. Multiplying 13 by 2 gives 26. The sum of 26 and 3 is 29.",
        "Divide 16 by 2 to get 8.",
        "Add 3 to 4 eggs to get 16 cookies.",
        "Then add 3 to 16 * 4 = 64.",
        "3x + 4 = 16, and 16 / 3 = 4 remainder 4",
    ],
)
def test_written_sums_that_hold_are_not_flagged(answer):
    found = checked(answer, task=TASK)
    assert found
    assert [receipt for receipt in found if receipt.status == "not_found"] == []


@pytest.mark.parametrize(
    ("answer", "note"),
    [
        ("12 * 12 = 154", "12 * 12 is 144, not 154"),
        ("12 times 12 is 154", "12 * 12 is 144, not 154"),
        (r"$12 \times 12 = 154$", "12 * 12 is 144, not 154"),
        ("16 (day 1) + 3 (day 2) = 21", "16 + 3 is 19, not 21"),
        ("The sum of 16 and 3 is 21", "nearest: 20 in the task"),
        ("16 - 3 - 4 = 20", "16 - 3 - 4 is 9, not 20"),
        ("(16 + 4) / 3 = 6.5", "(16 + 4) / 3 is 6.666667, not 6.5"),
        ("16 - 3 = 14. 14 * 2 = 28. It is 28", "16 - 3 is 13, not 14"),
        ("151 - 16 = 135", "worked out by the model in the answer, but 151 was never observed"),
    ],
)
def test_a_wrong_sum_shows_the_right_result(answer, note):
    last = checked(answer, task=TASK)[-1]
    assert (last.status, last.note) == ("not_found", note)


@pytest.mark.parametrize("answer", ["16 km/h * 3 h = 48 km", "12 sq. ft. * 4 = 48"])
def test_units_may_be_abbreviated_in_a_sum(answer):
    assert checked(answer, task="16 km/h for 3 hours, and 4 tiles of 12 sq. ft.")[-1].status == "computed"


def test_a_sum_written_in_a_thought_can_feed_the_calculator():
    assert statuses("$18", calc("9*2", 18, thought="16 - 3 - 4 = 9 are left."), task=TASK) == [("$18", "computed")]
    (receipt,) = checked("$22", calc("11*2", 22, thought="16 - 3 - 4 = 11 are left."), task=TASK)
    assert receipt.note == "computed in step 1, but 16 - 3 - 4 is 9, not 11"


def test_the_calculator_comes_before_the_same_sum_in_the_answer():
    assert checked("3 + 4 = 7 eggs", calc("3+4", 7), task=TASK)[-1].note == "computed in step 1 from 3 and 4"


def test_a_conversion_is_checked():
    found = statuses("330 m (1,083 ft), and 52°F (15°C)", page("330 metres, 52 °F"))
    assert found == [("330", "quoted"), ("1,083", "computed"), ("52", "quoted"), ("15", "not_found")]


@pytest.mark.parametrize("answer", ["1/0 = 5", "9^9^9^9 = 5", "0^0 = 5", "(" * 5000 + "1+" * 5000 + "1 = 5"])
def test_an_impossible_sum_is_only_unfound(answer):
    assert checked(answer)[-1].status == "not_found"
