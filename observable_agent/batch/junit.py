"""The report as JUnit XML, for CI to show: a test for each row, and for each condition of a gate."""

import re
from collections.abc import Callable
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from observable_agent.batch.schemas import Report, Row, Ruling
from observable_agent.batch.trials import by_row, telling
from observable_agent.log.secrets import Secrets
from observable_agent.views.plain import one_line, plain

TEXT_CHARS = 4000


def to_junit(report: Report, verdict: Ruling | None, secrets: Secrets) -> bytes:
    """Masked as any export is."""
    outward = secrets.outward()

    def safe(text: str) -> str:
        """Masked before it is cut, or half a key would pass. XML has no way to write the last two characters."""
        return re.sub("[\ufffe\uffff]", "\ufffd", plain(outward.mask(text)))[:TEXT_CHARS]

    name = safe(report.name)
    root = Element("testsuites")
    suite = SubElement(root, "testsuite", name=name, time=f"{report.totals.seconds:.3f}")
    facts = {"batch": report.id, "model": report.model, "prompt": report.made_with and report.made_with.prompt.label}
    properties = SubElement(suite, "properties")
    properties.extend(Element("property", name=key, value=safe(value)) for key, value in facts.items() if value)
    suite.extend([_case(name, trials, safe) for trials in by_row(report.rows)])
    for condition in verdict.conditions if verdict else ():
        case = SubElement(suite, "testcase", classname=f"{name}.gate", name=condition.name, time="0")
        if not condition.met:
            SubElement(case, "failure", message=safe(condition.message), type="gate")
    for attribute, path in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        for element in (root, suite):
            element.set(attribute, str(len(suite.findall(path))))
    indent(root)
    document: bytes = tostring(root, "utf-8", xml_declaration=True)
    return document + b"\n"


def _case(file: str, trials: list[Row], safe: Callable[[str], str]) -> Element:
    row = telling(trials)
    name = f"{one_line(safe(row.id or f'row {row.row}'), 60)}: {one_line(safe(row.task), 100)}"
    case = Element("testcase", classname=file, name=name, time=f"{sum(one.seconds for one in trials):.3f}")
    if row.passed:
        return case
    wrong = row.done and not row.error and row.unmet
    why = (
        f"Unmet: {'; '.join(row.unmet)}" if wrong else row.error.message if row.error else f"The row is {row.outcome}."
    )
    if len(trials) > 1:
        why = f"Passed {sum(one.passed for one in trials)} of {len(trials)} trials. {why}"
    details = {
        "Task": "\nThen: ".join([row.task, *row.follow_ups]),
        "Answer": row.answer,
        "Calls": ", ".join(row.called),
        "See it": row.run_id and f"observable-agent show {row.run_id}",
    }
    problem = SubElement(
        case, "failure" if wrong else "error", message=safe(why), type="wrong" if wrong else row.outcome
    )
    problem.text = "\n".join([safe(why), *(f"{label}: {safe(text)}" for label, text in details.items() if text)])
    return case
