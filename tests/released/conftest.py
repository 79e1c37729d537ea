import pytest

from tests.released.naming import name_as_released


@pytest.fixture
def named_as_released(name, monkeypatch):
    name_as_released(monkeypatch, is_first=name.startswith("792d756") or name.endswith("/upgraded"))
