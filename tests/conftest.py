import pytest
from hypothesis import HealthCheck, Phase, settings

import caffelike
from caffelike import engines
from caffelike.engines import threads

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=40,
    phases=[Phase.explicit, Phase.generate],  # shrinking would compile a kernel for each attempt
    report_multiple_bugs=False,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--engines", default="numpy,cpu", help="the engines to test, comma-separated")


def pytest_generate_tests(metafunc):
    if "engine" in metafunc.fixturenames:
        metafunc.parametrize("engine", metafunc.config.getoption("engines").split(","))


@pytest.fixture(autouse=True)
def fresh_process_state(monkeypatch):
    monkeypatch.setattr(engines, "_default", None)
    monkeypatch.setattr(threads, "_chosen", None)
    caffelike.set_random_seed(0)
