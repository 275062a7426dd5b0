"""The CPU that code is compiled for."""

from __future__ import annotations

import os
import platform

from llvmlite import binding

from caffelike.diagnostics import EngineError

binding.initialize_native_target()
binding.initialize_native_asmprinter()

CPU_NAME: str = binding.get_host_cpu_name()
IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
IS_ARM = platform.machine().lower() in ("aarch64", "arm64")


def _features() -> str:
    try:
        return str(binding.get_host_cpu_features().flatten())
    except RuntimeError:  # LLVM cannot tell on some systems; the CPU's name implies the rest
        return ""


FEATURES = _features()


def _lanes() -> int:
    flags = FEATURES.split(",")
    stated = os.environ.get("CAFFELIKE_LANES")
    if stated not in (None, "4", "8", "16"):
        raise EngineError(f"CAFFELIKE_LANES must be 4, 8 or 16, not `{stated}`")
    return int(stated or (16 if "+avx512f" in flags else 8 if "+avx" in flags else 4))


LANES = _lanes()
"""Floats in a vector."""

HAS_MASKED_STORES = "+avx512f" in FEATURES.split(",")
"""Quick ones, that is: many CPUs with only AVX2 crawl at theirs."""

LINE_FLOATS = 16
"""Floats in a cache line."""

CACHE_FLOATS = 128 * 1024
"""Half of a typical core's second-level cache."""

TILE_ROWS = {1: 8, 2: 8, 3: 8, 4: 6} if LANES == 16 or not IS_X86 else {1: 8, 2: 6}
"""For each width in vectors, the rows of a product's tile that fit in the registers."""

STENCIL_PIXELS = 4
"""The pixels of a stencil's tile."""


def blocks(count: int, size: int) -> int:
    return -(-count // size)


def round_up(count: int, multiple: int = LANES) -> int:
    return blocks(count, multiple) * multiple
