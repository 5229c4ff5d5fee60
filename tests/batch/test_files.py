import csv
import io
import json
import re
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from observable_agent.batch import reading
from observable_agent.batch.columns import Columns
from observable_agent.batch.export import to_csv
from observable_agent.batch.grading.answers import is_correct
from observable_agent.batch.reading import FileLayout, load, loads
from observable_agent.batch.schemas import Report, Row
from observable_agent.errors import UsageError
from observable_agent.log.secrets import Secrets
from tests.support.needs import shared

CLEAN = [("Café, or tea?", "1234.5"), ("Why?", None)]


def read(content, suffix=".csv", **layout):
    data = content.encode() if isinstance(content, str) else content
    return [(task.task, task.expected) for task in loads(data, suffix, FileLayout(**layout))]


def exported(*rows):
    return to_csv(Report.model_construct(rows=rows), Secrets.of())


@pytest.mark.parametrize(
    ("suffix", "content"),
    [
        (".csv", 'task,expected\n"Café, or tea?",1234.5\nWhy?'),
        (".CSV", '\ufeff Question , ANSWER ,\r\n "Café, or tea?", 1234.5 ,\r\n,,\r\n\r\nWhy?,,\r\n'),
        (".csv", "sep=;\nQuestions\n;\nExpected answer (optional);Prompt\n1.234,5;Café, or tea?\n;Why?\n"),
        (".csv", 'task,expected\r"Café, or tea?",1234.5\rtask,expected\rWhy?,\r'),
        (".csv", 'input,answer,expected\n"Café, or tea?",7,1234.5\nWhy?,8,\n'),
        (".txt", "task\texpected\r\nCafé, or tea?\t1234,5\r\nWhy?\t\r\n".encode("utf-16")),
        (".csv", '```csv\ntask,expected\n"Café,\xa0or tea?",1234.5\nWhy?\0,\nTotal,1234.5\n```\n'),
        (".csv", 'id,task,expected\n1,"Café, or tea?",1234.5\n2,Why?,\nTotal,,1234.5\n'),
        (".jsonl", '// mine\n{"task": "Café, or tea?", "answer": "1234.5"},\n# yours\n{"task": "Why?"}'),
        (".txt", "\nCafe\u0301, or tea?\t1234.5\n\n  Why?  \n"),
        (".jsonl", '{"Question": "Café, or tea?", "answer": 1234.5}\n\n{"task": "Why?", "answer": null}'),
        (".jsonl", '{"question": "Café, or tea?", "answer": "Working.\\n#### 1234.5"}\n{"task": "Why?"}'),
        ("", json.dumps([{"task": task, "expected": expected} for task, expected in CLEAN], indent=2)),
    ],
)
def test_however_it_was_saved_the_rows_are_the_same(suffix, content):
    assert read(content, suffix) == CLEAN


@pytest.mark.parametrize(
    ("suffix", "content", "message"),
    [
        (".csv", "", "no tasks"),
        (".csv", "task,answer\n", "no tasks"),
        (".csv", "What is 2+2?,4\n", "no header names the task.*--format lines"),
        (".csv", "task,question\nsums,2+2\n", "line 1: both 'task' and 'question'.*--task-column"),
        (".csv", 'task,answer\n"a\nb",1\nc, d,2\n', "line 4: it has more cells"),
        (".csv", 'task,answer\na,1\n"b,2\nc,3\n', "line 3: a quoted cell"),
        (".csv", "task,answer\n,1\n", "line 2: it has an expected answer but no task"),
        (".csv", "task;answer\na;1\nb;1.234\n", "line 3: .*'1.234'.*--decimal"),
        (".csv", "task,answer\na,01/02/2024\n", "line 2: .*YYYY-MM-DD"),
        (".csv", "task,answer\na,01/02/2024 0:00\n", "line 2: .*YYYY-MM-DD"),
        (".csv", "task,answer\na,14-Mar-24\n", "line 2: .*YYYY-MM-DD"),
        (".csv", "task,answer\na,#REF!\n", "line 2: .*spreadsheet's error"),
        (".csv", "task\nCafé\n".encode("cp1252"), "line 2: .*--encoding"),
        (".xlsx", b"PK\x03\x04...", "Save the tasks as CSV"),
        (".txt", "a\n" + "b" * 100_001, "line 2: .*100,000 characters"),
        (".txt", "a\tb\tc", "line 1: .*Add a header"),
        (".jsonl", '{"task": "a"}\n{"task": "b"\n{"task": "c"}', "line 2: this isn't valid JSON"),
        (".jsonl", '{"task": "a"}\n{"frage": "b"}', "line 2: .*--task-column with one of: 'frage'"),
        (".jsonl", '{"task": {"text": "a"}}', "line 1: the task isn't text"),
        (".jsonl", '["a", "b"]', "line 1: this isn't a JSON object"),
        (".jsonl", '{"task":' + "[" * 100_000, "line 1: .*nested too deeply"),
    ],
    ids=lambda value: value[:30],
)
def test_a_fault_or_an_ambiguity_is_named_with_its_line(suffix, content, message):
    with pytest.raises(UsageError, match=message):
        read(content, suffix)


def test_options_settle_what_is_ambiguous():
    assert read("task;answer\na;1.234", decimal="comma") == [("a", "1234")]
    assert read("task;answer\na;1.234", decimal="point") == [("a", "1.234")]
    assert read("task\nCafé".encode("cp1252"), encoding="cp1252") == [("Café", None)]
    assert read("What, then?", format="lines") == [("What, then?", None)]
    assert read("task,Frage,Lösung\nx,a,b", columns=Columns("frage", "Lösung")) == [("a", "b")]
    for suffix, content in ((".csv", "task,answer\na,b"), (".jsonl", '{"task": "a"}')):
        with pytest.raises(UsageError, match="'typo'"):
            read(content, suffix, columns=Columns(expected="typo"))


def test_other_numbers_show_which_mark_is_decimal():
    assert read("task;answer\na;1.234\nb;0,5") == [("a", "1234"), ("b", "0.5")]
    assert read("task;answer\na;1.234\nb;0.5") == [("a", "1.234"), ("b", "0.5")]


def test_other_dates_show_which_part_is_the_day():
    assert read("task,answer\na,01/02/2024\nb,25/12/1999") == [("a", "2024-02-01"), ("b", "1999-12-25")]
    assert read("task,answer\na,1/2/2024\nb,12/25/1999") == [("a", "2024-01-02"), ("b", "1999-12-25")]


@pytest.mark.parametrize(
    "cell",
    [
        "3/14/2024 0:00",
        "3/14/2024 12:00:00 AM",
        "14.03.2024 00:00:00",
        "14-Mar-2024 00:00",
        "2024-03-14 00:00",
        "2024-03-14T00:00:00.000Z",
        "2024-03-14 00:00:00+00:00",
        "Thursday, March 14, 2024",
        "Thursday 14 March 2024",
        "45365.0",
        "20240314",
        "14.03.24",
        "14. 3. 2024",
        "14/Mar/2024",
        "Mar-14-2024",
    ],
)
def test_a_date_as_programs_export_it_is_met_by_its_day_alone(cell):
    [(_, expected)] = read(f'task,answer\nWhen?,"{cell}"')
    assert is_correct("On 14 March 2024.", expected) and is_correct(cell, expected)
    assert not is_correct("On 15 March 2024.", expected)


@pytest.mark.parametrize("cell", ["2024-03-14 09:30", "3/14/2024 12:00 PM", "Thursday", "0:00"])
def test_a_time_or_a_weekday_that_says_something_stays(cell):
    assert read(f"task,answer\nWhen?,{cell}") == [("When?", cell)]


def test_an_accountants_negatives_are_negative():
    assert read("task,answer\na,(3.50)\nb,3-") == [("a", "-3.50"), ("b", "-3")]


def test_a_list_keeps_its_commas_and_its_first_line():
    assert read("Question, what is 1,000 + 1?\nTask", ".txt") == [
        ("Question, what is 1,000 + 1?", None),
        ("Task", None),
    ]
    assert read("task\nOne, two; three") == [("One, two; three", None)]


def test_json_answers_keep_their_digits():
    content = '{"task": "a", "answer": 0}\n{"task": "b", "answer": false}\n{"task": "c", "answers": ["x", 1.50]}'
    assert read(content, ".jsonl") == [("a", "0"), ("b", "false"), ("c", "x | 1.50")]


def test_nan_is_an_empty_cell_but_infinity_is_an_answer():
    content = '{"task": "a", "answer": NaN}\n{"task": "b", "answer": Infinity}'
    assert read(content, ".jsonl") == [("a", None), ("b", "Infinity")]


def test_limits_are_stated(monkeypatch):
    with pytest.raises(UsageError, match=r"line 50001: .*50,000 tasks"):
        read("a\n" * 50_001, ".txt")
    monkeypatch.setattr(reading, "MAX_BYTES", 10**6)
    with pytest.raises(UsageError, match="limit of 1 MB"):
        read("a" * (10**6 + 1))


@pytest.mark.parametrize("name", ["gsm8k", "hotpot"])
def test_public_sets_are_read_as_they_are(name):
    path = shared(f"data/{name}.jsonl")
    records = [json.loads(line) for line in path.read_bytes().splitlines()]
    found = [(task.id, task.task, task.expected) for task in load(path, FileLayout())]
    assert found == [(one["id"], one["question"].strip().replace("\xa0", " "), one["answer"]) for one in records]


def framed(alphabet):
    return st.text(alphabet, max_size=30).map(lambda text: f"x{text}y")


TRICKY = "ab é東😀,;|\"'\\{}[]=0\0\u2028"
ROWS = st.lists(st.tuples(framed(TRICKY + "\n\t"), st.none() | framed(TRICKY + "\n\t")), min_size=1, max_size=5)
ENCODINGS = st.sampled_from(["utf-8", "utf-8-sig", "utf-16"])
ENDINGS = st.sampled_from(["\n", "\r\n", "\r"])


@given(ROWS, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), ENDINGS, ENCODINGS)
def test_any_table_reads_back(rows, separator, quoting, ending, encoding):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n").writerows([("Task", "Answer"), *rows])
    assert read(text.getvalue().replace("\n", ending).encode(encoding)) == rows


@given(ROWS, st.booleans(), ENDINGS, ENCODINGS)
def test_any_json_lines_read_back(rows, escaped, ending, encoding):
    lines = [json.dumps({"task": task, "expected": expected}, ensure_ascii=escaped) for task, expected in rows]
    assert read(ending.join(lines).encode(encoding), ".jsonl") == rows


@given(st.lists(framed(TRICKY), min_size=1, max_size=5), ENDINGS, ENCODINGS)
def test_any_list_reads_back(tasks, ending, encoding):
    assert read(ending.join(tasks).encode(encoding), ".txt") == [(task, None) for task in tasks]


PIECES = st.sampled_from(['{"task":', "task,answer\n", "task;id\n", "1,5", r"\ud800", *'",;\t\n\r{}[]1a\0'])


@given(st.binary() | st.lists(PIECES).map("".join), st.sampled_from([".csv", ".jsonl", ".txt"]))
def test_anything_gives_tasks_or_a_message(content, suffix):
    with suppress(UsageError):
        assert all(task.strip().encode() for task, _ in read(content, suffix))


@given(st.text('=+-@ \t\r\n;,"a(|1'), st.sampled_from(",;"))
def test_no_exported_cell_is_a_formula_whichever_separator_is_assumed(text, separator):
    data = exported(Row(row=1, task=text, answer=text)).decode("utf-8-sig")
    cells = [cell for row in csv.reader(io.StringIO(data, newline=""), delimiter=separator) for cell in row]
    formula = r"\s*[=@+-](?!\d+\Z)" if separator == "," else r"\s*(?:[=@]|[+-].*[(|])"
    assert not [cell for cell in cells if re.match(formula, cell)]


def test_an_export_is_masked():
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    data = exported(Row(row=1, task=f"Use {token}", answer=f"It is {token}.", demands=[f"contains: {token}"])).decode()
    assert (token in data, data.count("[masked]")) == (False, 3)


def test_an_export_can_be_run_again():
    assert read(exported(Row(row=1, task="-2 + 5?", expected="3", answer="4"))) == [("-2 + 5?", "3")]


def test_utf_16_with_no_mark_is_refused_by_name_and_read_once_named():
    data = "Why?\nHow?".encode("utf-16-le")
    with pytest.raises(UsageError, match="--encoding utf-16-le"):
        read(data, ".txt")
    assert read(data, ".txt", encoding="utf-16-le") == [("Why?", None), ("How?", None)]
