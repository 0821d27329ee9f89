import os

import pytest
from hypothesis import HealthCheck, settings

import motor_envs

os.environ["SDL_VIDEODRIVER"] = "dummy"  # no windows on the desktop of whoever runs the tests

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=motor_envs.env_ids())
def env_id(request):
    """Every registered task in turn."""
    return request.param
