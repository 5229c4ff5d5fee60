"""An attribute that is worked out when it is first read."""

from collections.abc import Callable
from typing import Any, Generic, TypeVar

_Value = TypeVar("_Value")


class lazy(Generic[_Value]):
    """Before Python 3.12, cached_property has one lock for all instances, so a long check would hold up the others."""

    def __init__(self, work: Callable[[Any], _Value]) -> None:
        self._work = work

    def __get__(self, instance: object, owner: type | None = None) -> _Value:
        if instance is None:  # as when the class is inspected
            raise AttributeError(self._work.__name__)
        value = vars(instance)[self._work.__name__] = self._work(instance)
        return value
