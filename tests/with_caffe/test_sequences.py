"""The plain memory that tests/plan compares with is that of the Caffe in CAFFELIKE_REAL_CAFFE."""

import os
import subprocess
from pathlib import Path

import numpy as np

from tests.plan import sequences
from tests.plan.test_sequences import assert_as_on_plain_memory

SEEDS = 100


def test_random_scripts_see_the_same_in_caffe():
    python = Path(os.environ["CAFFELIKE_REAL_CAFFE"], "bin", "python")
    command = [python, sequences.__file__, "seen.npz", str(SEEDS)]
    subprocess.run(command, check=True, env={"GLOG_minloglevel": "2"})
    with np.load("seen.npz") as seen:
        for seed in range(SEEDS):
            arrays = [seen[key] for key in seen if key.startswith(f"{seed}/")]
            assert_as_on_plain_memory(arrays, seed)
