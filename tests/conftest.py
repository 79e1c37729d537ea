from hypothesis import HealthCheck, settings

from tests.support.fixtures import broker, group  # noqa: F401

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
