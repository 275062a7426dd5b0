"""How a training step scales with threads and batch size, and beside a busy process."""

from __future__ import annotations

import subprocess
import sys
import time
from collections.abc import Callable

from benchmarks.processes import Setup, best_in_turns, training_step


def mean_seconds(step: Callable[[], None]) -> float:
    start, steps = time.perf_counter(), 0
    while (elapsed := time.perf_counter() - start) < 3:
        step()
        steps += 1
    return elapsed / steps


def main(setup: Setup) -> None:
    for name in ("caffenet", "resnet50"):
        steps = [training_step(setup.net(name), threads) for threads in (1, 2)]
        one, two = best_in_turns(steps, rounds=20)  # a burst of these nets is a single step
        print(f"{name}: two threads are {one / two:.2f}x one")
    for name, batch in (("lenet", 64), ("cifar10_full", 100), ("caffenet", 16), ("resnet50", 4)):
        steps = [training_step(setup.net(name, size)) for size in (batch, 10 * batch)]
        small, large = best_in_turns(steps, rounds=3)
        print(f"{name}: batch {10 * batch} takes {large / small:.1f}x the time of batch {batch}")
    for name in ("lenet", "cifar10_full", "resnet50"):
        step = training_step(setup.net(name))
        alone = mean_seconds(step)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
            try:
                crowded = mean_seconds(step)
            finally:
                rival.kill()
        print(f"{name}: a step takes {crowded / alone:.2f}x as long beside a busy process")
