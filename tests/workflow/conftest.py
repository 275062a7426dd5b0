import numpy as np
import pytest

from caffelike.engines import choice
from tests.workflow.sets import Shell


@pytest.fixture
def shell(capsys):
    return Shell(capsys)


@pytest.fixture
def random():
    return np.random.default_rng(0)


@pytest.fixture(autouse=True)
def without_compiling(fresh_process_state):
    choice.use_cpu("numpy")
