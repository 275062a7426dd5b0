#!/usr/bin/env bash
# Makes .venv-cuda: caffelike with its `cuda` extra, cuDNN and the test tools.
# It needs g++ and nothing of NVIDIA's: the headers and nvcc come as wheels.
set -euo pipefail
cd "$(dirname "$0")/../.."
venv=$PWD/.venv-cuda
if [[ $venv/installed -nt pyproject.toml && $venv/installed -nt tests/cuda/install.sh ]]; then
  exit 0
fi

[[ -x $venv/bin/python ]] || "${PYTHON:-python3}" -m venv "$venv"
install() { "$venv/bin/python" -m pip install -q --disable-pip-version-check --no-compile "$@"; }
install numpy "cuda-toolkit[nvcc,cccl,cudart,curand,profiler,nvrtc,cublas]==13.0.*" nvidia-cudnn-cu13
toolkit=$(echo "$venv"/lib/python*/site-packages/nvidia/cu13)
ln -sfn "$toolkit" "$venv/toolkit"

# pycuda has no wheel, and wants a driver to link against. An empty library of that name will do.
link=$venv/link
mkdir -p "$link"
gcc -shared -xc /dev/null -Wl,-soname,libcuda.so.1 -o "$link/libcuda.so"
ln -sf "$toolkit/lib/libcurand.so.10" "$link/libcurand.so"
flags="${CXXFLAGS:--O0} -g0 -w"  # optimizing takes minutes more, and matters only for timing
PATH=$toolkit/bin:$PATH LIBRARY_PATH=$link CXXFLAGS=$flags CFLAGS=$flags \
  LDFLAGS="-Wl,--no-as-needed -Wl,-rpath,$toolkit/lib" install --no-cache-dir pycuda

install -e ".[cuda,leveldb]" hypothesis pytest pytest-xdist
touch "$venv/installed"
