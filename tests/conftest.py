from hypothesis import HealthCheck, settings

from tests.support.fixtures import broker, group  # noqa: F401
from tests.support.installed import installed  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    # Left to the end, the release would compile on one core while the others idle.
    items.sort(key=lambda item: item.path.name != "test_upgrade.py")
