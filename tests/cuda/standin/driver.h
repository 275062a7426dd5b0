// What the parts of the stand-in share.
#pragma once
#include <cuda.h>

#include <cstddef>
#include <mutex>

#include "abi.h"

namespace standin {

// One call runs at a time, so all work is finished when its call returns.
extern std::recursive_mutex one_at_a_time;

// The device of this thread's context, or -1.
int current_device();

long setting(const char* variable, long otherwise);
bool is_under_sanitizer();

// Where device memory really is. Null unless all of it lies in one allocation of the current device.
void* host_address(const void* device_address, size_t bytes);

// Memory that is full of NaN and ends where access faults, give or take its alignment.
void* allocate_guarded(size_t bytes);
void free_guarded(void* memory, size_t bytes);

// Runs every thread of a grid, once gridDim and blockDim are set.
CUresult run_grid(const Kernel& kernel, void* const* arguments, size_t shared_bytes);

}  // namespace standin

#define NEEDS_CONTEXT                           \
  std::lock_guard lock(standin::one_at_a_time); \
  if (standin::current_device() < 0) return CUDA_ERROR_INVALID_CONTEXT
