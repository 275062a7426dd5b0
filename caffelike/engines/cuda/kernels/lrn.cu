// Local response normalization across channels. AXES is the room for axes.
#include "walk.cuh"

struct Lrn {
  int channels, before, after;
  float weight, beta, k;  // weight is alpha / size
};

// The first of the offsets that a walk gives is the channel; the others follow the parameters.
constexpr int CHANNEL = 0;

// k + weight * the sum of squares around *x.
__device__ inline float scale_at(const float* x, int stride, int channel, const Lrn& lrn) {
  float squares = 0;
  int last = min(lrn.after, lrn.channels - 1 - channel);
  for (int d = -min(lrn.before, channel); d <= last; ++d) squares += x[d * stride] * x[d * stride];
  return lrn.k + lrn.weight * squares;
}

extern "C" __global__ void lrn_forward(const float* x, float* y, Walk<AXES, 3> elements, Lrn lrn,
                                       int x_stride, int accumulate) {
  if (thread_number() >= elements.count) return;
  int at[3] = {};
  elements.advance(thread_number(), at);
  float scale = scale_at(x + at[1], x_stride, at[CHANNEL], lrn);
  put(y + at[2], x[at[1]] * powf(scale, -lrn.beta), accumulate);
}

// The gradient through each output's numerator, and what that output pulls on its whole window.
extern "C" __global__ void lrn_own_terms(const float* x, const float* dy, float* dx, float* pull,
                                         Walk<AXES, 5> elements, Lrn lrn, int x_stride,
                                         int accumulate) {
  if (thread_number() >= elements.count) return;
  int at[5] = {};
  elements.advance(thread_number(), at);
  float scale = scale_at(x + at[1], x_stride, at[CHANNEL], lrn);
  float direct = dy[at[2]] * powf(scale, -lrn.beta);
  put(dx + at[3], direct, accumulate);
  pull[at[4]] = direct * x[at[1]] / scale;
}

extern "C" __global__ void lrn_add_pulls(const float* x, const float* pull, float* dx,
                                         Walk<AXES, 4> elements, Lrn lrn, int pull_stride) {
  if (thread_number() >= elements.count) return;
  int at[4] = {};
  elements.advance(thread_number(), at);
  float total = 0;
  int last = min(lrn.before, lrn.channels - 1 - at[CHANNEL]);
  for (int d = -min(lrn.after, at[CHANNEL]); d <= last; ++d) total += pull[at[2] + d * pull_stride];
  dx[at[3]] -= 2 * lrn.weight * lrn.beta * x[at[1]] * total;
}
