"""NVIDIA's own NVRTC compiles every kernel, for the oldest and a recent architecture."""

import re

import pytest

from caffelike.engines import create_engine
from caffelike.engines.cache import cache_folder
from caffelike.engines.checkup import errors_of
from caffelike.engines.cuda.compiler import KERNELS, Nvrtc
from tests.cuda.support import real_library


@pytest.mark.parametrize("capability", [(7, 5), (9, 0)])
def test_every_kernel_compiles(capability):
    list(errors_of(create_engine("cuda", cudnn=False)))
    # The cache keeps the source of all that earlier tests have compiled, too.
    sources = [path.read_text() for path in cache_folder("cuda").glob("*.cu")]
    nvrtc = Nvrtc(real_library("libnvrtc.so.13"))
    for source in sources:
        assert nvrtc.compile(source, capability).startswith(b"\x7fELF")
    for path in KERNELS.glob("*.cu"):
        heading = path.read_text().partition("\n")[0]
        assert any(heading in source for source in sources), f"nothing compiled {path.name}"


def test_no_kernel_uses_atomics():
    for path in KERNELS.iterdir():
        assert not re.search(r"\batomic[A-Z]", path.read_text()), path.name
