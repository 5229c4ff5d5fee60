"""What a batch was run with, and how that differs between two."""

import hashlib
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from json import dumps
from pathlib import Path

from observable_agent import __version__, config
from observable_agent.batch.schemas import Aspect, Difference, Makeup, Overview, PromptUsed
from observable_agent.log.secrets import Masker
from observable_agent.runtime.options import options_for
from observable_agent.runtime.service import Service
from observable_agent.runtime.trust import with_imports
from observable_agent.views.plain import one_line


def makeup(service: Service, model: str, repeat: int) -> Makeup:
    setup, masked = service.setup, Masker(service.secrets).data
    text = masked(setup.instructions or config.INSTRUCTIONS)
    name = setup.instructions_file or (one_line(text, 40) if setup.instructions else "built in")
    code: dict[str, str] = {}
    for tools in (Path(path).expanduser().resolve() for path in setup.tools.files):
        code |= {str(file.relative_to(tools.parent)): _digest(file.read_bytes()) for file in with_imports(tools)}
    settings = options_for(setup, model).model_dump(exclude_defaults=True) | {
        "max_steps": setup.settings.max_steps,
        "headers": sorted(setup.settings.headers),
        "ask": setup.policy.ask,
        "allow": setup.policy.allow,
        "repeat": repeat,
        "release": __version__,
    }
    return Makeup(
        prompt=PromptUsed(name=name, digest=_digest(text.encode()), text=text),
        tools={spec.name: _digest(spec.model_dump_json().encode()) for spec in service.tools},
        code=code,
        settings={name: value for name, value in settings.items() if value != []},
    )


def differences(a: Overview, b: Overview) -> list[Difference]:
    found = [
        *_between("time", *({"": _when(one.created)} for one in (a, b))),
        *_between("model", {"": a.model}, {"": b.model}),
    ]
    if not (a.made_with and b.made_with):
        return found
    left, right = a.made_with, b.made_with
    if left.prompt.digest != right.prompt.digest:
        found.append(Difference(what="prompt", name="", a=left.prompt.label, b=right.prompt.label))
    found += _between("tools", left.tools | left.code, right.tools | right.code)
    settings = ({name: dumps(value, sort_keys=True) for name, value in one.settings.items()} for one in (left, right))
    return [*found, *_between("settings", *settings)]


def _between(what: Aspect, a: Mapping[str, str], b: Mapping[str, str]) -> Iterator[Difference]:
    names = (name for name in {**a, **b} if a.get(name) != b.get(name))
    return (Difference(what=what, name=name, a=a.get(name), b=b.get(name)) for name in names)


def _when(created: float) -> str:
    return datetime.fromtimestamp(created, UTC).isoformat(timespec="seconds")


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:8]
