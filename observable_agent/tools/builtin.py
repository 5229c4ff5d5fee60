"""The three built-in tools as the model sees them. The words are few because a small model reads them slowly."""

import functools
from typing import Annotated

from pydantic import Field

from observable_agent.config import Settings
from observable_agent.events import Observation
from observable_agent.tools.functions import function_tool, repeatable
from observable_agent.tools.tool import Tool


def builtin_tools(settings: Settings) -> list[Tool]:
    return [function_tool(calculator)]


@repeatable
def calculator(expression: str) -> Observation:
    """Work out arithmetic exactly.

    Args:
        expression: Numbers and operators, such as (2 + 3) * 4^2 or sqrt(2).
    """
    from observable_agent.tools.calculator import calculate

    return calculate(expression)
