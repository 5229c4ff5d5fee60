"""When a model's name came to mean the model that it means now, as far as anyone says."""

from contextlib import suppress

from observable_agent.config import Settings, provider
from observable_agent.models import is_local

LISTING_SECONDS = 5


def dated(spec: str, settings: Settings) -> float:
    """A Unix time, or 0. Only a person's own files and servers are asked, since there a name is anyone's to reuse."""
    if is_local(spec):
        from observable_agent.models.local.source import source_of

        source = source_of(spec, settings)
        return 0 if source.repository else source.file.stat().st_mtime
    if provider(spec) not in ("ollama", "compatible"):
        return 0
    import httpx2

    from observable_agent.models.hosted.destination import destination
    from observable_agent.wire.proxies import proxy_for

    to = destination(spec, settings)
    url = f"{to.address}/models"
    with (
        suppress(httpx2.HTTPError, ValueError, LookupError, TypeError),
        httpx2.Client(transport=httpx2.HTTPTransport(proxy=proxy_for(url)), timeout=LISTING_SECONDS) as client,
    ):
        listed = client.get(url, headers=to.headers).json()["data"]
        # A server with one model answers to any name.
        ours = (one for one in listed if len(listed) == 1 or one["id"] in (to.name, f"{to.name}:latest"))
        return max(float(one["created"]) for one in ours)
    return 0
