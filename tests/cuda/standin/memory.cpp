// libcuda: device memory, which is host memory under an address that the host cannot use.
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <map>

#include "driver.h"

namespace standin {

constexpr uintptr_t DEVICE_BIT = 1ull << 54;  // far above all that a process has mapped
constexpr size_t ALIGNMENT = 256, GUARD = 1 << 20;

struct Allocation {
  size_t bytes;
  int device;
};
static std::map<uintptr_t, Allocation> allocations;
static std::map<int, size_t> bytes_in_use;

static size_t round_up(size_t bytes, size_t unit) { return (bytes + unit - 1) / unit * unit; }
static size_t in_pages(size_t bytes) { return round_up(bytes, getpagesize()); }
static size_t slack(size_t bytes) { return in_pages(bytes) - round_up(bytes, ALIGNMENT); }

void* allocate_guarded(size_t bytes) {
  void* memory;
  if (is_under_sanitizer()) {  // whose own guards are exact
    if (posix_memalign(&memory, ALIGNMENT, bytes)) return nullptr;
  } else {
    size_t total = in_pages(bytes) + 2 * GUARD;
    void* mapping = mmap(nullptr, total, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED) return nullptr;
    char* usable = static_cast<char*>(mapping) + GUARD;
    if (mprotect(usable, in_pages(bytes), PROT_READ | PROT_WRITE)) return nullptr;
    memory = usable + slack(bytes);
  }
  return memset(memory, 0xff, bytes);
}

void free_guarded(void* memory, size_t bytes) {
  if (is_under_sanitizer()) return free(memory);
  munmap(static_cast<char*>(memory) - slack(bytes) - GUARD, in_pages(bytes) + 2 * GUARD);
}

void* host_address(const void* device_address, size_t bytes) {
  uintptr_t address = reinterpret_cast<uintptr_t>(device_address);
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin()) return nullptr;
  auto [start, allocation] = *--after;
  bool fits = allocation.device == current_device() && address + bytes <= start + allocation.bytes;
  return fits ? reinterpret_cast<void*>(address ^ DEVICE_BIT) : nullptr;
}

}  // namespace standin

using namespace standin;

static size_t capacity() { return setting("STANDIN_MEMORY_MIB", 8192) << 20; }

static void* on_host(CUdeviceptr address, size_t bytes) {
  return host_address(reinterpret_cast<void*>(address), bytes);
}

static CUresult copy(void* target, const void* source, size_t bytes) {
  if (bytes && !(target && source)) return CUDA_ERROR_INVALID_VALUE;
  memmove(target, source, bytes);
  return CUDA_SUCCESS;
}

template <class T>
static CUresult fill(CUdeviceptr address, T value, size_t count) {
  T* target = static_cast<T*>(on_host(address, count * sizeof(T)));
  if (count && !target) return CUDA_ERROR_INVALID_VALUE;
  for (size_t i = 0; i < count; ++i) target[i] = value;
  return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice) {
  *bytes = capacity();
  return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  NEEDS_CONTEXT;
  *total = capacity();
  *free = *total - bytes_in_use[current_device()];
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
  NEEDS_CONTEXT;
  if (!bytes) return CUDA_ERROR_INVALID_VALUE;
  size_t& in_use = bytes_in_use[current_device()];
  void* memory = in_use + bytes <= capacity() ? allocate_guarded(bytes) : nullptr;
  if (!memory) return CUDA_ERROR_OUT_OF_MEMORY;
  in_use += bytes;
  *address = reinterpret_cast<uintptr_t>(memory) ^ DEVICE_BIT;
  allocations[*address] = {bytes, current_device()};
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr address) {
  NEEDS_CONTEXT;
  auto found = allocations.extract(address);
  if (!found) return CUDA_ERROR_INVALID_VALUE;
  bytes_in_use[found.mapped().device] -= found.mapped().bytes;
  free_guarded(reinterpret_cast<void*>(address ^ DEVICE_BIT), found.mapped().bytes);
  return CUDA_SUCCESS;
}

CUresult cuMemcpyHtoD(CUdeviceptr target, const void* source, size_t bytes) {
  NEEDS_CONTEXT;
  return copy(on_host(target, bytes), source, bytes);
}

CUresult cuMemcpyDtoH(void* target, CUdeviceptr source, size_t bytes) {
  NEEDS_CONTEXT;
  return copy(target, on_host(source, bytes), bytes);
}

CUresult cuMemcpyDtoD(CUdeviceptr target, CUdeviceptr source, size_t bytes) {
  NEEDS_CONTEXT;
  return copy(on_host(target, bytes), on_host(source, bytes), bytes);
}

CUresult cuMemsetD8(CUdeviceptr address, unsigned char value, size_t count) {
  NEEDS_CONTEXT;
  return fill(address, value, count);
}

CUresult cuMemsetD32(CUdeviceptr address, unsigned value, size_t count) {
  NEEDS_CONTEXT;
  return fill(address, value, count);
}
