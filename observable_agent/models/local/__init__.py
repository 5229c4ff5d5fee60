"""The keyless model: llama.cpp in a child process."""

from observable_agent.models.local.model import LocalModel
from observable_agent.models.local.source import describe

__all__ = ["LocalModel", "describe"]
