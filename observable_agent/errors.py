"""Errors that a person can act on. Each message says what happened and what to do next."""


class AgentError(Exception):
    """Something that the user can mend; shown as its message, never as a stack trace."""


class UsageError(AgentError):
    """The request itself is wrong: an empty task, an unknown model, a step that doesn't exist."""


class NotFoundError(UsageError):
    """There is no such run or batch."""


class ConflictError(UsageError):
    """The run is in a state that doesn't allow this."""


class StoreError(AgentError):
    """The database can't be read or written."""


def missing_extra(feature: str, extra: str) -> UsageError:
    return UsageError(f"{feature} needs the '{extra}' extra: in the project's folder, run pip install '.[{extra}]'.")
