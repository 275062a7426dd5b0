"""Searches for wrong results of `cpu` and the plan, for longer than a test may.

    python -m tests.plan.fuzz nets|calls FIRST_SEED SECONDS

Set CAFFELIKE_LANES for another vector width.
"""

import faulthandler
import itertools
import logging
import sys
import time
import traceback

from caffelike.engines import create_engine
from caffelike.plan import recording
from tests.plan.lives import Life
from tests.plan.random_calls import faults_of_calls

THREADS = (1, 2, 3, 5, 16)


def faults_of_net(seed, engine):
    """A value that rounds to the other side of a kink does so for one draw of the data only."""
    life = Life(seed)
    return life.faults(engine) and life.faults(engine, data_seed=1)


def search(faults, first, seconds):
    end, failed = time.monotonic() + seconds, 0
    for seed in itertools.count(first):
        print(seed, end="\r", file=sys.stderr, flush=True)
        try:
            found = faults(seed, create_engine("cpu", threads=THREADS[seed % len(THREADS)]))
        except Exception:
            found = [traceback.format_exc(limit=-3)]
        if found:
            failed += 1
            print(f"seed {seed} has {len(found)} faults:", *found[:4], sep="\n  ", flush=True)
        if time.monotonic() > end:
            print(f"{failed} of the seeds from {first} to {seed} failed")
            return failed


if __name__ == "__main__":
    faulthandler.enable()
    logging.disable(logging.WARNING)
    recording._SMALLEST_TO_MERGE = 0
    faults = {"nets": faults_of_net, "calls": faults_of_calls}[sys.argv[1]]
    sys.exit(bool(search(faults, int(sys.argv[2]), float(sys.argv[3]))))
