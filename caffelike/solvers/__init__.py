"""Training: update rules, schedules, snapshots and the loop."""

from caffelike.process.moved import names_of

globals()["__getattr__"] = names_of("caffelike", __name__)  # `SGDSolver` and its kin were here
