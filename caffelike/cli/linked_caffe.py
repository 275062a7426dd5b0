"""What a linked `build/tools/caffe` runs. That file outlives releases, so this name stays."""

from __future__ import annotations

import re
import sys

from caffelike.cli.app import main
from caffelike.cli.output import echo
from caffelike.diagnostics import Diagnostic
from caffelike.engines.cuda.device import NoGpuError, device_count

_RUN_ANYWHERE = ("train", "test", "time")


def without_absent_gpus(args: list[str]) -> list[str]:
    """A project's scripts have `-gpu` written in, so it is a wish, like `solver_mode: GPU`."""
    for place, arg in enumerate(args):
        if (flag := re.fullmatch(r"--?gpu(?:=(.*))?", arg)) and args[0] in _RUN_ANYWHERE:
            end = place + 1 + (flag[1] is None)
            try:
                device_count()
            except NoGpuError as error:
                _warn(" ".join(args[place:end]), error)
                return without_absent_gpus(args[:place] + args[end:])
    return args


def _warn(flag: str, error: NoGpuError) -> None:
    message = f"`{flag}` is left out, and this runs on the CPU: {error.diagnostics[0].message}"
    hint = None
    if (count := flag.count(",") + 1) > 1:
        hint = f"for as many samples in a step as on {count} GPUs, multiply `iter_size` by {count}"
    echo(str(Diagnostic("warning", "no-gpu", message, hint=hint)), err=True)


if __name__ == "__main__":
    main(without_absent_gpus(sys.argv[1:]))
