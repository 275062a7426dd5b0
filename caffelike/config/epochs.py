"""The solver's settings that may be given in epochs."""

from __future__ import annotations

from types import MappingProxyType

from caffelike.proto import pb

# Each field that counts iterations, and the one that can stand in its place.
IN_EPOCHS = MappingProxyType({
    "max_iter": "epochs",
    "test_interval": "test_interval_epochs",
    "snapshot": "snapshot_epochs",
    "warmup_iter": "warmup_epochs",
    "stepsize": "stepsize_epochs",
    "stepvalue": "stepvalue_epochs",
})  # fmt: skip


def counts_epochs(param: pb.SolverParameter) -> bool:
    return any(getattr(param, name) for name in IN_EPOCHS.values())
