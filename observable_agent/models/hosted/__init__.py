"""Models behind an HTTP API. The clients load only when a model is made, so `providers` is cheap to import."""

from observable_agent.config import Settings
from observable_agent.models.protocol import Model


def hosted_model(spec: str, settings: Settings) -> Model:
    """Raises UsageError if the spec is malformed. Needs no key."""
    from observable_agent.models.hosted.client import HostedModel

    return HostedModel(spec, settings)
