"""Small rules about text that every layer needs."""

import codecs
from collections.abc import Iterable

from w3lib.encoding import read_bom

CUT = "\n[Cut at "
"""Begins the note that ends a result which was too long."""


def decoded(data: bytes, *, whole: bool = True) -> str:
    """UTF-8, or what a byte-order mark says. Unless it is `whole`, a character that a cut has split is left off."""
    return codecs.getincrementaldecoder(read_bom(data)[0] or "utf-8")().decode(data, whole).removeprefix("\ufeff")


def several(given: Iterable[str]) -> list[str]:
    """Where a list is asked for, one text is a list of one, and not of its letters."""
    return [given] if isinstance(given, str) else list(given)


def clipped(text: str, width: int) -> str:
    """The ellipsis counts towards the width."""
    return text if len(text) <= width else f"{text[: width - 1]}…"


def well_formed(text: str) -> str:
    """Joins the halves of surrogate pairs, and puts U+FFFD in place of a half that stands alone.

    JSON can spell such a half, and Python makes one of each undecodable byte in an argument or a file's name. UTF-8
    can't hold it.
    """
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
