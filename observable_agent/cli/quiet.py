"""Warnings that libraries mean to hide, but show now and then in a process with threads.

FastAPI builds its routes at the first request, inside `catch_warnings`, which puts back the filters of the whole
process. A filter that another thread sets meanwhile is lost, and so is FastAPI's if another thread does the same.
"""

import warnings

MEANT_TO_BE_HIDDEN = [
    ("urllib3", "SOCKS support in urllib3"),  # by requests, as it is imported
    ("pydantic", "The 'alias' attribute with value"),  # by FastAPI
]


def hide_library_warnings() -> None:
    """Before any thread starts, so that every copy of the filters has these."""
    for library, message in MEANT_TO_BE_HIDDEN:
        warnings.filterwarnings("ignore", message, module=library)
