"""`check`: the claims and receipts of any answer against any sources, with no run."""

import json
from collections.abc import Iterable, Mapping

from pydantic import BaseModel
from pydantic_core import to_jsonable_python

from observable_agent.checks.findings import Checked, checked
from observable_agent.log import events as ev
from observable_agent.log.state import State, fold
from observable_agent.log.text import well_formed


def check(answer: str, sources: object, task: str = "") -> Checked:
    """Check an answer against a list of sources, each a text or a JSON value. One text or one dict will do too."""
    return checked(as_run(answer, sources, task))


def as_run(answer: str, sources: object, task: str = "") -> State:
    """A run in which each source is the result of a call of its own."""
    for name, value in (("answer", answer), ("task", task)):
        if not isinstance(value, str):
            raise TypeError(f"The {name} must be a text, not {type(value).__name__}. Call check(answer, sources).")
    many = isinstance(sources, Iterable) and not isinstance(sources, str | bytes | Mapping | BaseModel)
    texts = [_text(it) for it in (sources if isinstance(sources, Iterable) and many else [sources])]
    log: list[ev.Event] = [
        ev.RunStarted(task=well_formed(task), instructions="", model="", tools=[], max_steps=len(texts) + 1)
    ]
    for step, text in enumerate(texts, 1):
        log.append(ev.ModelFinished(step=step, calls=[ev.Call(id=str(step), tool="")]))
        log.append(ev.ToolFinished(step=step, call=0, outcome="ok" if text.strip() else "empty", text=text))
    return fold([*log, ev.RunFinished(outcome="answered", answer=well_formed(answer))])


def _text(source: object) -> str:
    if source is None or isinstance(source, str):
        return well_formed(source or "")
    try:
        return well_formed(json.dumps(source, ensure_ascii=False, default=to_jsonable_python))
    except (TypeError, ValueError, RecursionError) as error:
        raise TypeError(f"A source must be a text or a JSON value, and this {type(source).__name__} isn't.") from error
