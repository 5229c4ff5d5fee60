import json
import random
from decimal import Decimal

import pytest

from observable_agent.checks.records import fields, name_words


def read(text):
    return {it.path: it.value for it in fields(text)}


ORDERS = {"[0].id": "A-1", "[0].total": Decimal("12.5"), "[1].id": "B-2", "[1].total": 7}


@pytest.mark.parametrize(
    "text",
    [
        '[{"id": "A-1", "total": 12.5}, {"id": "B-2", "total": 7}]',
        'Found these:\n```json\n[{"id":"A-1","total":12.5},\n {"id":"B-2","total":7}]\n```\nThat is all [1].',
        '{"id": "A-1", "total": 12.5}\n{"id": "B-2", "total": 7}',
        "[{'id': 'A-1', 'total': Decimal('12.50')}, {'id': 'B-2', 'total': np.int64(7)}]",
        '[{"id": "A-1", "total": 12.5}, {"id": "B-2", "total": 7}, {"i\n[cut: 900 more characters]',
        "id,total\nA-1,12.5\nB-2,7\n",
        'Orders of May\r\n\r\nid;total\r\n"A-1";12.5\r\n;\r\nB-2;7',
        "id, total\nA-1, 12.5\nB-2, 7",
        "id\ttotal\nA-1\t12.5\nB-2\t7",
        "| id | total |\n|:--|--:|\n| A-1 | 12.5 |\n| B-2 | 7 |",
        " id  | total\n-----+------\n A-1 |  12.5\n B-2 |     7\n(2 rows)",
        "id   total\n---  -----\nA-1   12.5\nB-2      7",
    ],
)
def test_the_same_records_are_read_from_every_usual_form(text):
    assert read(text) == ORDERS


def test_a_data_frame_keeps_its_index():
    assert read("      sold  kept\n2030  3120    14\n2031  3475     9") == {
        "[0]": 2030,
        "[0].sold": 3120,
        "[0].kept": 14,
        "[1]": 2031,
        "[1].sold": 3475,
        "[1].kept": 9,
    }


def test_a_cell_may_fill_its_column():
    assert read("host  state    cpu\nw1    degraded 91") == {"[0].host": "w1", "[0].state": "degraded", "[0].cpu": 91}


def test_labelled_lines_are_records():
    assert read("id: A-1\ntotal: 12.5\n\nid: B-2\ntotal: 7") == ORDERS


def test_a_value_has_its_type_and_its_span():
    text = r'{"a": {"ok": false, "tags": ["x\n\u00e9", 3], "none": [], "zip": "007"}, "b": null}'
    assert [(it.path, it.name, it.value, text[it.start : it.end]) for it in fields(text)] == [
        ("a.ok", "ok", False, "false"),
        ("a.tags[0]", "tags", "x\né", r"x\n\u00e9"),
        ("a.tags[1]", "tags", 3, "3"),
        ("a.none", "none", None, "[]"),
        ("a.zip", "zip", "007", "007"),
        ("b", "b", None, "null"),
    ]


def test_a_quoted_cell_may_hold_the_separator():
    assert read('name,note\n"Lee, A.","said ""no"""') == {"[0].name": "Lee, A.", "[0].note": 'said "no"'}


@pytest.mark.parametrize(
    "text",
    [
        "It rained [1], and then [2, 3] it stopped {or so they say}.",
        "First of all, boil the water\nAfter that, add the rice",
        "1,234 people came\n5,678 stayed away",
        "It was late.  We left.\nIt was dark.  We ran.",
        "[" * 5000,
    ],
)
def test_prose_has_no_fields(text):
    assert fields(text) == []


def test_names_are_read_as_words():
    assert {name_words(it) for it in ("total_cents", "totalCents", "Total (cents)", "TOTAL-CENTS")} == {
        ("total", "cents")
    }


def test_any_value_is_read_back_whole_and_any_cut_of_it_is_read_safely():
    chance = random.Random(0)

    def value(depth):
        if depth and chance.random() < 0.6:
            items = [value(depth - 1) for _ in range(chance.randint(1, 3))]
            return items if chance.random() < 0.5 else {f"k{at}": item for at, item in enumerate(items)}
        return chance.choice([None, True, -3, 10**20, "".join(chance.choices("a'\"\\\n,:{]é😀 ", k=6))])

    def leaves(it, keys=()):
        if not isinstance(it, dict | list):
            return [(keys, it)]
        pairs = it.items() if isinstance(it, dict) else enumerate(it)
        return [leaf for key, item in pairs for leaf in leaves(item, (*keys, key))]

    for _ in range(200):
        data = {"top": value(4)}
        for text in (json.dumps(data), json.dumps(data, indent=2, ensure_ascii=False), repr(data)):
            assert [(it.keys, it.value) for it in fields(text)] == leaves(data), text
            spans = [at for it in fields(text[: chance.randrange(len(text))]) for at in (it.start, it.end)]
            assert spans == sorted(spans)


def test_an_escaped_emoji_in_a_key_gives_a_path_that_can_be_stored():
    found = fields(r'{"votes": {"\ud83d\udc4d": 1234, "cut \ud83d": 5}}')
    assert [field.path for field in found] == ["votes.👍", "votes.cut \ufffd"]
