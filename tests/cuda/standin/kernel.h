// Comes before a CUDA source, so that g++ can compile it. It does without the standard library's
// headers unless STANDIN_FULL_MATH is defined, because they would take most of the time.
#pragma once
#include "abi.h"

#ifdef STANDIN_FULL_MATH
#include <math.h>
inline void sincos(float x, float* sine, float* cosine) { sincosf(x, sine, cosine); }
#else
using size_t = decltype(sizeof 0);
extern "C" float expf(float), logf(float), log1pf(float), tanhf(float), sqrtf(float), floorf(float),
    fabsf(float), erff(float), sinf(float), cosf(float), powf(float, float);
#endif

#define __global__
#define __device__
#define __host__
#define __constant__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static

using standin::blockDim, standin::blockIdx, standin::gridDim, standin::threadIdx;
constexpr int warpSize = 32;

inline void __syncthreads() { standin::wait_for_block(); }
inline void __syncwarp(unsigned mask = ~0u) { standin::wait_for_warp(mask); }

template <class T>
T __shfl_sync(unsigned mask, T value, int source) {
  unsigned long long bits = 0;
  __builtin_memcpy(&bits, &value, sizeof value);
  bits = standin::read_from_lane(mask, bits, source % warpSize);
  __builtin_memcpy(&value, &bits, sizeof value);
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int flipped) {
  return __shfl_sync(mask, value, standin::lane() ^ flipped);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, int distance) {
  int lane = standin::lane();
  return __shfl_sync(mask, value, lane + distance < warpSize ? lane + distance : lane);
}

template <class T, class U>
T atomicAdd(T* place, U value) {
  T old = *place;
  *place += value;
  return old;
}

template <class A, class B>
auto max(A a, B b) { return a < b || a != a ? b : a; }
template <class A, class B>
auto min(A a, B b) { return b < a || a != a ? b : a; }
template <class T>
T __ldg(const T* place) { return *place; }

inline float rsqrtf(float x) { return 1 / sqrtf(x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return 1ull * a * b >> 32; }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }

namespace standin {

template <class T>
constexpr bool is_pointer = false;
template <class T>
constexpr bool is_pointer<T*> = true;

template <int...>
struct Positions {};

// The two halves of a Kernel, derived from the function's type.
template <auto function>
struct Entry;

template <class... P, void (*function)(P...)>
struct Entry<function> {
  static constexpr Parameter parameters[] = {{sizeof(P), alignof(P), is_pointer<P>}..., {}};

  static void run(void* const* arguments) {
    call(arguments, Positions<__integer_pack(sizeof...(P))...>());
  }

  template <int... position>
  static void call(void* const* arguments, Positions<position...>) {
    function(*static_cast<P*>(arguments[position])...);
  }
};

}  // namespace standin
