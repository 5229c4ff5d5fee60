"""What some tests need from the machine."""

import importlib.util
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
OUTSIDE_ENV = dict(os.environ)
"""The environment before conftest confined it: for the subprocesses that install a package or download a model."""


def missing(reason):
    """Skip for want of something that .ci/run installs. There, it is a failure."""
    if OUTSIDE_ENV.get("TEST_NO_SKIPS"):
        pytest.fail(reason)
    pytest.skip(reason, allow_module_level=True)


def module(name, extra):
    """For a test file that needs an extra which requirements.txt leaves out."""
    if not importlib.util.find_spec(name):
        missing(f"{name} isn't installed: pip install '.[{extra}]'")


def shared(relative):
    """A file of other people's data, which is kept outside the repository."""
    path = Path(OUTSIDE_ENV.get("SHARED_DIR", ROOT.parent / "shared")) / relative
    if not path.exists():
        pytest.skip(f"outside data not found: set SHARED_DIR to the folder that holds {relative}")
    return path
