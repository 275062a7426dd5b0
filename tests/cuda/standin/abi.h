// The contract between the stand-in driver and kernels that g++ has compiled.
#pragma once

namespace standin {

struct Index {
  unsigned x, y, z;
};

struct Parameter {
  unsigned size, alignment;
  bool is_pointer;
};

struct Kernel {
  const char* name;
  const Parameter* parameters;  // ended by one of size 0
  void (*run)(void* const* arguments);
};

// They describe the CUDA thread that is running.
extern Index threadIdx, blockIdx, blockDim, gridDim;
extern void* dynamic_shared_memory;
int lane();

void wait_for_block();
void wait_for_warp(unsigned mask);
unsigned long long read_from_lane(unsigned mask, unsigned long long offered, int source);

}  // namespace standin
