// libcuda: devices and their primary contexts.
#include <dlfcn.h>

#include <cstdio>
#include <cstdlib>
#include <map>
#include <vector>

#include "driver.h"

namespace standin {

std::recursive_mutex one_at_a_time;
static thread_local std::vector<int> context_stack;

int current_device() { return context_stack.empty() ? -1 : context_stack.back(); }

long setting(const char* variable, long otherwise) {
  const char* text = getenv(variable);
  return text && *text ? atol(text) : otherwise;
}

bool is_under_sanitizer() {
  static bool found = dlsym(RTLD_DEFAULT, "__asan_init");
  return found;
}

}  // namespace standin

using namespace standin;

static int device_count() { return setting("STANDIN_DEVICES", 2); }
static CUcontext context_of(long device) { return reinterpret_cast<CUcontext>(device + 1); }

template <class T, class U>
static CUresult answer(T* place, U value) {
  if (place) *place = value;
  return CUDA_SUCCESS;
}

CUresult cuInit(unsigned) { return device_count() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE; }
CUresult cuDriverGetVersion(int* version) { return answer(version, CUDA_VERSION); }

CUresult cuGetErrorString(CUresult error, const char** text) {
  static const std::map<CUresult, const char*> texts = {
      {CUDA_ERROR_INVALID_VALUE, "invalid argument"},
      {CUDA_ERROR_OUT_OF_MEMORY, "out of memory"},
      {CUDA_ERROR_NO_DEVICE, "no CUDA-capable device is detected"},
      {CUDA_ERROR_INVALID_CONTEXT, "invalid device context"},
      {CUDA_ERROR_INVALID_HANDLE, "invalid resource handle"},
      {CUDA_ERROR_INVALID_IMAGE, "device kernel image is invalid"},
      {CUDA_ERROR_ILLEGAL_ADDRESS, "an illegal memory access was encountered"},
      {CUDA_ERROR_LAUNCH_FAILED, "threads wait for each other forever"},
      {CUDA_ERROR_NOT_SUPPORTED, "the stand-in does not model this"},
  };
  return answer(text, texts.count(error) ? texts.at(error) : "error");
}

CUresult cuDeviceGetCount(int* count) { return answer(count, device_count()); }

CUresult cuDeviceGet(CUdevice* device, int number) {
  return 0 <= number && number < device_count() ? answer(device, number)
                                                : CUDA_ERROR_INVALID_DEVICE;
}

CUresult cuDeviceGetName(char* name, int room, CUdevice) {
  snprintf(name, room, "Stand-in (not a GPU)");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice) {
  static const std::map<CUdevice_attribute, int> values = {
      {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 9},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_MULTIPROCESSOR, 2048},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y, 1024},
      {CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z, 64},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X, 2147483647},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z, 65535},
      {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK, 49152},
      {CU_DEVICE_ATTRIBUTE_MAX_REGISTERS_PER_BLOCK, 65536},
      {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, 2},
      {CU_DEVICE_ATTRIBUTE_WARP_SIZE, 32},
  };
  return answer(value, values.count(attribute) ? values.at(attribute) : 0);
}

CUresult cuDeviceComputeCapability(int* major, int* minor, CUdevice device) {
  cuDeviceGetAttribute(major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device);
  return cuDeviceGetAttribute(minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device);
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return answer(context, context_of(device));
}

CUresult cuDevicePrimaryCtxRelease(CUdevice) { return CUDA_SUCCESS; }

CUresult cuCtxPushCurrent(CUcontext context) {
  context_stack.push_back(reinterpret_cast<long>(context) - 1);
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext* context) {
  NEEDS_CONTEXT;
  answer(context, context_of(current_device()));
  context_stack.pop_back();
  return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext* context) {
  return answer(context, context_of(current_device()));
}

CUresult cuCtxGetDevice(CUdevice* device) {
  NEEDS_CONTEXT;
  return answer(device, current_device());
}

CUresult cuCtxSynchronize() {
  NEEDS_CONTEXT;
  return CUDA_SUCCESS;
}

CUresult cuCtxDetach(CUcontext) { return cuCtxPopCurrent(nullptr); }
