// A sweep with reductions, and maybe stores as well.
//
// A team of threads, a power of two, shares each kept element and combines its totals in a fixed
// tree. The team lies along x when the reduced axes are innermost in memory, else along y, so that
// a warp reads neighbours either way. With gridDim.y > 1 each block takes a part of the reduced
// elements, and the outputs are (parts, kept) arrays for a second sweep to finish.
#include "sweep.cuh"

constexpr int MAX_THREADS = 256;

__device__ inline float neutral(int r) { return MAXIMA >> r & 1 ? __uint_as_float(0xff800000) : 0; }

__device__ inline float combine(int r, float a, float b) {
  return MAXIMA >> r & 1 ? maximum(a, b) : a + b;
}

extern "C" __global__ void __launch_bounds__(MAX_THREADS)
    reduce(PARAMETERS, Elements kept, Elements reduced, Settings settings, int team_along_x) {
  float* const tensor[TENSORS] = {POINTERS};
  unsigned team = team_along_x ? blockDim.x : blockDim.y;
  unsigned member = team_along_x ? threadIdx.x : threadIdx.y;
  unsigned element = team_along_x ? blockIdx.x * blockDim.y + threadIdx.y : thread_number();
  bool is_busy = element < kept.count;

  int start[TENSORS] = {};
  if (is_busy) kept.advance(element, start);
  float total[REDUCTIONS];
#pragma unroll
  for (int r = 0; r < REDUCTIONS; ++r) total[r] = neutral(r);

  unsigned first = blockIdx.y * team + member;
  for (unsigned i = first; is_busy && i < reduced.count; i += gridDim.y * team) {
    int offset[TENSORS];
#pragma unroll
    for (int t = 0; t < TENSORS; ++t) offset[t] = start[t];
    reduced.advance(i, offset);
    float out[LANES][RESULTS];
    visit(tensor, offset, reduced, settings, out);
#pragma unroll
    for (int r = 0; r < REDUCTIONS; ++r) {
#pragma unroll
      for (int l = 0; l < LANES; ++l) total[r] = combine(r, total[r], out[l][STORES + r]);
    }
  }

  // In each round the upper half of the team hands its totals to the lower half.
  __shared__ float handed[REDUCTIONS][MAX_THREADS];
  unsigned self = threadIdx.y * blockDim.x + threadIdx.x;
  unsigned spacing = team_along_x ? 1 : blockDim.x;
  for (unsigned half = team / 2; half > 0; half /= 2) {
#pragma unroll
    for (int r = 0; r < REDUCTIONS; ++r) {
      if (half <= member && member < 2 * half) handed[r][self] = total[r];
    }
    __syncthreads();
#pragma unroll
    for (int r = 0; r < REDUCTIONS; ++r) {
      if (member < half) total[r] = combine(r, total[r], handed[r][self + half * spacing]);
    }
  }

  if (!is_busy || member != 0) return;
#pragma unroll
  for (int r = 0; r < REDUCTIONS; ++r) {
    int t = INPUTS + STORES + r;
    float* target = tensor[t] + start[t] + blockIdx.y * kept.count;
    put(target, total[r], settings.accumulating >> (STORES + r) & 1);
  }
}
