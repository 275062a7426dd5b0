// In pooling, a forward thread computes one output and a backward thread gathers for one input.
#include "window.cuh"

// argmax may be null.
extern "C" __global__ void max_pool(const float* x, float* y, int* argmax, Image xs, Image ys,
                                    Image argmaxs, Window window, int accumulate) {
  if (thread_number() >= ys.count) return;
  Cell at = ys.cell(thread_number());
  const float* plane = x + xs.plane(at.image, at.channel);
  float best = 0;
  int winner = -1;
  each_input(window, xs, at, [&](Tap tap) {
    if (!tap.is_inside) return;
    float value = plane[tap.offset];
    if (winner < 0 || value > best || value != value) {
      best = value;
      winner = tap.cell_number;
    }
  });
  put(y + ys.offset(at), best, accumulate);
  if (argmax) argmax[argmaxs.offset(at)] = winner;
}

extern "C" __global__ void max_pool_backward(const float* dy, const int* argmax, float* dx,
                                             Image xs, Image ys, Image argmaxs, Window window,
                                             int accumulate) {
  if (thread_number() >= xs.count) return;
  Cell at = xs.cell(thread_number());
  int own_number = 0;
#pragma unroll
  for (int axis = 0; axis < SPACE; ++axis) {
    own_number = own_number * xs.size[axis].value + at.position[axis];
  }
  float total = 0;
  each_output(window, ys, at, [&](int, const Cell& output) {
    if (argmax[argmaxs.offset(output)] == own_number) total += dy[ys.offset(output)];
  });
  put(dx + xs.offset(at), total, accumulate);
}

// How many cells of an output's window lie inside the padded input; at least 1.
__device__ inline float window_size(const Window& window, const Image& xs, const Cell& output) {
  int cells = 1;
#pragma unroll
  for (int axis = 0; axis < SPACE; ++axis) {
    int padded = int(xs.size[axis].value) + 2 * window.pad[axis];
    int room = padded - output.position[axis] * int(window.stride[axis].value);
    cells *= max(1, min(room, window.kernel[axis]));
  }
  return cells;
}

extern "C" __global__ void average_pool(const float* x, float* y, Image xs, Image ys, Window window,
                                        int accumulate) {
  if (thread_number() >= ys.count) return;
  Cell at = ys.cell(thread_number());
  const float* plane = x + xs.plane(at.image, at.channel);
  float total = 0;
  each_input(window, xs, at, [&](Tap tap) {
    if (tap.is_inside) total += plane[tap.offset];
  });
  put(y + ys.offset(at), total / window_size(window, xs, at), accumulate);
}

extern "C" __global__ void average_pool_backward(const float* dy, float* dx, Image xs, Image ys,
                                                 Window window, int accumulate) {
  if (thread_number() >= xs.count) return;
  Cell at = xs.cell(thread_number());
  float total = 0;
  each_output(window, ys, at, [&](int, const Cell& output) {
    total += dy[ys.offset(output)] / window_size(window, xs, output);
  });
  put(dx + xs.offset(at), total, accumulate);
}
