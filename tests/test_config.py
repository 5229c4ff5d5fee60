import pytest

from observable_agent.config import Settings, load_settings
from observable_agent.errors import UsageError


def test_a_variable_is_read_in_any_letter_case_and_an_empty_one_is_unset(monkeypatch):
    monkeypatch.setenv("observable_agent_max_steps", "3")
    monkeypatch.setenv("OBSERVABLE_AGENT_TEMPERATURE", "")
    monkeypatch.setenv("OBSERVABLE_AGENT_LOG_JSON", "yes")
    monkeypatch.setenv("OBSERVABLE_AGENT_NO_SUCH_SETTING", "1")
    for settings in (Settings(), load_settings()):
        assert (settings.max_steps, settings.temperature, settings.log_json) == (3, None, True)
    assert Settings(max_steps=5).max_steps == 5


def test_a_name_that_is_no_setting_is_refused():
    with pytest.raises(UsageError, match="max_step"):
        load_settings(max_step=3)
