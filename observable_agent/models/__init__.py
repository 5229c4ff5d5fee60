"""From a model spec to a model. Making one touches no key, file or network."""

from observable_agent.config import Settings, provider
from observable_agent.models.protocol import Model


def open_model(spec: str, settings: Settings) -> Model:
    """Raises UsageError if the spec is malformed."""
    if is_local(spec):
        from observable_agent.models.local import LocalModel

        return LocalModel(spec, settings)
    from observable_agent.models.hosted import hosted_model

    return hosted_model(spec, settings)


def is_local(spec: str) -> bool:
    return provider(spec) == "local"
