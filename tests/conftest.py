import pytest
from hypothesis import HealthCheck, settings

import caffelike
from caffelike import engines

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--engines", default="numpy", help="the engines to test, comma-separated")


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", metafunc.config.getoption("engines").split(","))


@pytest.fixture(autouse=True)
def fresh_process_state(monkeypatch):
    monkeypatch.setattr(engines, "_default", None)
    monkeypatch.setattr(engines.threads, "_chosen", None)
    caffelike.set_random_seed(0)
