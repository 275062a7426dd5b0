// What the kernels of custom layers include, under the name that it has in Caffe.
#pragma once

// Runs its body for each i below n, however many threads the grid has.
#define CUDA_KERNEL_LOOP(i, n) \
  for (int i = threadIdx.x + blockDim.x * blockIdx.x; i < (n); i += gridDim.x * blockDim.x)
