import os

from tests.conftest import GUARD
from tests.support.needs import OUTSIDE_ENV


def test_what_tests_start_is_confined_but_a_download_is_not_even_in_a_worker():
    assert str(GUARD) in os.environ["PYTHONPATH"]
    assert str(GUARD) not in OUTSIDE_ENV.get("PYTHONPATH", "")
