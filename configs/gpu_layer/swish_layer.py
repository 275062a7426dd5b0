"""A Python layer that stays on the GPU: `swish(x @ weights.T)`, by cuBLAS and two kernels."""

import caffe
import caffe.pycuda_util as pu  # before scikit-cuda, which it makes importable
import numpy as np
import scikits.cuda.linalg as linalg
from pycuda import gpuarray
from pycuda.compiler import SourceModule

KERNELS = """
#include <caffe/util/device_alternate.hpp>

__global__ void swish(int count, const float* z, float* y) {
  CUDA_KERNEL_LOOP(i, count) y[i] = z[i] / (1 + expf(-z[i]));
}

__global__ void swish_gradient(int count, const float* z, const float* dy, float* dz) {
  CUDA_KERNEL_LOOP(i, count) {
    float gate = 1 / (1 + expf(-z[i]));
    dz[i] = dy[i] * gate * (1 + z[i] * (1 - gate));
  }
}
"""


class DenseSwish(caffe.Layer):
    """The bottom is (batch, inputs). `param_str` is the number of outputs."""

    def setup(self, bottom, top):
        self.outputs, inputs = int(self.param_str), bottom[0].shape[1]
        self.blobs.add_blob(self.outputs, inputs)
        random = np.random.default_rng(0)
        self.blobs[0].data[...] = random.normal(0, inputs**-0.5, self.blobs[0].shape)
        self.z = None
        with pu.caffe_cuda_context():
            module = SourceModule(KERNELS, include_dirs=pu.caffe_include_dirs)
            self.swish = module.get_function("swish")
            self.swish_gradient = module.get_function("swish_gradient")

    def reshape(self, bottom, top):
        top[0].reshape(bottom[0].shape[0], self.outputs)
        if self.z is None or self.z.shape != top[0].shape:
            with pu.caffe_cuda_context():
                self.z = gpuarray.empty(top[0].shape, np.float32)
                self.dz = gpuarray.empty_like(self.z)

    def forward(self, bottom, top):
        with pu.caffe_cuda_context():
            x, y = bottom[0].data_as_pycuda_gpuarray(), top[0].data_as_pycuda_gpuarray()
            weights = self.blobs[0].data_as_pycuda_gpuarray()
            linalg.dot(x, weights, transb="T", handle=caffe.cublas_handle(), out=self.z)
            self.swish(np.int32(y.size), self.z, y, **pu.block_and_grid(y.size))

    def backward(self, top, propagate_down, bottom):
        with pu.caffe_cuda_context():
            handle, weights = caffe.cublas_handle(), self.blobs[0]
            x, dy = bottom[0].data_as_pycuda_gpuarray(), top[0].diff_as_pycuda_gpuarray()
            launch = pu.block_and_grid(dy.size)
            self.swish_gradient(np.int32(dy.size), self.z, dy, self.dz, **launch)
            linalg.add_dot(self.dz, x, weights.diff_as_pycuda_gpuarray(), "T", handle=handle)
            if propagate_down[0]:
                dx = bottom[0].diff_as_pycuda_gpuarray()
                linalg.dot(self.dz, weights.data_as_pycuda_gpuarray(), handle=handle, out=dx)
