import pytest
from hypothesis import HealthCheck, settings

from tests.support.fixtures import broker, group  # noqa: F401
from tests.support.installed import installed  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")

SLOW_FOLDERS = {"benchmarks", "deploy"}


@pytest.hookimpl(tryfirst=True)  # Before pytest and xdist read the marks.
def pytest_collection_modifyitems(items):
    for item in items:
        if item.path.parent.name in SLOW_FOLDERS or "browser" in item.fixturenames:
            item.add_marker(pytest.mark.slow)
        elif "broker" in item.fixturenames and not item.get_closest_marker("slow"):
            # So that `make test` starts one broker, and not one for each of its processes.
            item.add_marker(pytest.mark.xdist_group("broker"))
    # Left to the end, a release would compile on one core while the others idle.
    items.sort(key=lambda item: item.path.name != "test_upgrade.py")
