"""Text that is safe to print in a terminal."""

import re

from observable_agent.log.text import clipped, well_formed

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def plain(text: str) -> str:
    """Control characters become visible, so no text can move the cursor, recolour or reorder the screen."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], well_formed(text).replace("\r\n", "\n"))


def one_line(text: str, width: int = 200) -> str:
    text = plain(" ".join(text.split()))
    return clipped(text, width)
