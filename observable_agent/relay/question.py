"""A request to a model, read, and without its key."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode, urlsplit

from observable_agent.relay.bodies import Bodies
from observable_agent.relay.codings import decoded
from observable_agent.relay.keys import holder_of
from observable_agent.relay.traffic import Inbound
from observable_agent.wire.asked import LAYOUTS, Asked, read_request
from observable_agent.wire.endpoints import FormatName, format_at

STORED_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
_PARAMETERS = ("alt", "api-version", "beta")
"""With the headers, all that is stored beside the body. Any other may hold a key."""
_SPECS = {"api.openai.com": "openai", "openrouter.ai": "openrouter"}


@dataclass(frozen=True)
class Question:
    format: FormatName
    body: dict[str, Any]
    asked: Asked
    envelope: dict[str, Any]
    """The fields of `Sent` that say how the request travelled."""
    address: str | None
    time: float

    @property
    def model(self) -> str:
        """As a spec of ours, by which its price is found."""
        usual = {"chat": "compatible", "responses": "openai"}.get(self.format, self.format)
        return f"{_SPECS.get(urlsplit(self.address or '').hostname or '', usual)}:{self.asked.model}"


def read_question(
    inbound: Inbound,
    address: str | None = None,
    settings: Mapping[str, str] | None = None,
    bodies: Bodies | None = None,
) -> Question:
    """`settings` are the program's variables. Raises a built-in error if it isn't a request that we can read."""
    format = format_at(inbound.path)
    if format is None or inbound.body is None:
        raise ValueError("not a request to a model")
    data = decoded(inbound.body, inbound.header("content-encoding"))
    body = bodies.parsed(data, LAYOUTS[format].history) if bodies else json.loads(data)
    query = urlencode([(name, value) for name, value in inbound.query if name in _PARAMETERS])
    envelope = {
        "format": format,
        "variable": inbound.variable,
        "path": f"{inbound.path}?{query}" if query else inbound.path,
        "headers": {name: value for name in STORED_HEADERS if (value := inbound.header(name))},
        "key_in": next(iter(inbound.keys), None),
        "key_variable": holder_of(inbound.keys.values(), inbound.variable, settings or {}),
    }
    return Question(format, body, read_request(format, inbound.path, body), envelope, address, inbound.time)
