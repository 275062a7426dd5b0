"""Builds CUDA source, which NVIDIA's compiler has accepted, into a library that the host can run.

    translate.py nvrtc FOLDER [OPTION...]   FOLDER has kernel.cu and kernel.ptx; adds kernel.cubin
    translate.py nvcc ARGUMENT...           takes nvcc's place for pycuda

The "cubin" only names the library. The stand-in's cuModuleLoadDataEx opens it.
"""

import hashlib
import os
import re
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
# The sanitizer cannot follow fibers from stack to stack, so it watches all but the stack.
SANITIZE = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all", "--param=asan-stack=0"]


def as_cpp(source, ptx):
    source = re.sub(
        r"extern\s+__shared__\s+([\w:<> ]+?)\s+(\w+)\s*\[\s*\];",
        r"\1* \2 = static_cast<\1*>(standin::dynamic_shared_memory);",
        source,
    )
    # pycuda's ReductionKernel counts on a warp running in lockstep.
    source = re.sub(
        r"smem\[tid\] = (REDUCE\(.*\));",
        r"{ out_type total = \1; __syncwarp(); smem[tid] = total; __syncwarp(); }",
        source,
    )
    rows = "".join(
        f'{{"{name}", standin::Entry<{name}>::parameters, standin::Entry<{name}>::run}},\n'
        for name in re.findall(r"\.entry (?!_Z)(\w+)", ptx)
    )
    table = f'[[gnu::visibility("default")]] standin::Kernel kernels[] = {{{rows} {{}}}};'
    return f'#line 1 "kernel.cu"\n{source}\nextern "C" {{ {table} }}\n'


def build(path, options, full_math):
    cpp = as_cpp(path.read_text(), path.with_suffix(".ptx").read_text())
    flags = ["-std=c++17", "-O1", "-w", "-fPIC", "-shared", "-pipe", "-fno-strict-aliasing"]
    flags += ["-fvisibility=hidden", "-fno-gnu-unique", "-include", str(HERE / "kernel.h")]
    flags += ["-DSTANDIN_FULL_MATH"] * full_math
    flags += [*SANITIZE, "-g1"] if os.environ.get("STANDIN_ASAN") else []
    flags += [option for option in options if option.startswith(("-I", "-D"))]
    folder = Path(os.environ["STANDIN_CACHE"])
    library = folder / f"{hashlib.sha256(repr((cpp, flags)).encode()).hexdigest()[:32]}.so"
    partial = library.with_suffix(f".{os.getpid()}")
    driver = Path(os.environ["STANDIN_HOME"], "lib/libcuda.so.1")
    command = ["g++", *flags, "-xc++", "-", "-xnone", driver, "-o", partial]
    subprocess.run(command, input=cpp, text=True, check=True)
    partial.replace(library)
    path.with_suffix(".cubin").write_text(f"stand-in:{library}\0")


def main(tool, *arguments):
    os.environ.pop("LD_PRELOAD", None)  # compilers fail under the sanitizer
    if tool == "nvrtc":
        path = Path(arguments[0], "kernel.cu")
        return build(path, arguments[1:], full_math="#include" in path.read_text())
    nvcc = Path(os.environ["STANDIN_TOOLKIT"], "bin/nvcc")
    status = subprocess.call([nvcc, *("--ptx" if a == "--cubin" else a for a in arguments)])
    if not status and "--cubin" in arguments:
        build(Path(arguments[-1]), arguments[:-1], full_math=True)
    return status


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
