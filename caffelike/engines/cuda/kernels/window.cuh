// Windows sliding over images with SPACE spatial axes. windows.py packs these structs.
#include "walk.cuh"

struct Cell {
  int image, channel, position[SPACE];
};

// A tensor of shape (N, C, *space).
struct Image {
  unsigned count;
  Divisor channels, size[SPACE];
  int image_stride, channel_stride, stride[SPACE];

  // Element i in row-major order.
  __device__ Cell cell(unsigned i) const {
    Cell found;
#pragma unroll
    for (int axis = SPACE - 1; axis >= 0; --axis) found.position[axis] = size[axis].split(i);
    found.channel = channels.split(i);
    found.image = i;
    return found;
  }

  __device__ int plane(int image, int channel) const {
    return image * image_stride + channel * channel_stride;
  }

  __device__ int offset(const Cell& at) const {
    int total = plane(at.image, at.channel);
#pragma unroll
    for (int axis = 0; axis < SPACE; ++axis) total += at.position[axis] * stride[axis];
    return total;
  }
};

struct Window {
  int taps, kernel[SPACE], pad[SPACE], dilation[SPACE];
  Divisor stride[SPACE];
};

// One tap of a window, and the cell at its other end. Numbers count in row-major order.
struct Tap {
  int number;
  bool is_inside;
  int cell_number, offset;  // within a plane; 0 unless the cell is inside
};

// Calls visit(tap) for each tap of the output `at`, with the input that it lies on.
template <int axis = 0, class Visit>
__device__ __forceinline__ void each_input(const Window& window, const Image& x, const Cell& at,
                                           Visit visit, Tap outer = {0, true, 0, 0}) {
  if constexpr (axis == SPACE) {
    visit(outer);
  } else {
    int size = x.size[axis].value;
    int start = at.position[axis] * int(window.stride[axis].value) - window.pad[axis];
    for (int k = 0; k < window.kernel[axis]; ++k) {
      int i = start + k * window.dilation[axis];
      Tap tap = {outer.number * window.kernel[axis] + k, false, 0, 0};
      if (outer.is_inside && 0 <= i && i < size) {
        tap = {tap.number, true, outer.cell_number * size + i, outer.offset + i * x.stride[axis]};
      }
      each_input<axis + 1>(window, x, at, visit, tap);
    }
  }
}

// Calls visit(number, output) for each output that has a tap on the input `at`.
template <int axis = 0, class Visit>
__device__ __forceinline__ void each_output(const Window& window, const Image& y, Cell at,
                                            Visit visit, int number = 0) {
  if constexpr (axis == SPACE) {
    visit(number, at);
  } else {
    int reach = at.position[axis] + window.pad[axis];
    for (int k = 0; k < window.kernel[axis] && reach >= 0; ++k, reach -= window.dilation[axis]) {
      unsigned position = reach;
      if (window.stride[axis].split(position) == 0 && position < y.size[axis].value) {
        at.position[axis] = position;
        each_output<axis + 1>(window, y, at, visit, number * window.kernel[axis] + k);
      }
    }
  }
}
