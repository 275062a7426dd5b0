// A sweep whose results are all stores.
#include "sweep.cuh"

extern "C" __global__ void map(PARAMETERS, Elements elements, Settings settings) {
  if (thread_number() >= elements.count) return;
  float* const tensor[TENSORS] = {POINTERS};
  int offset[TENSORS] = {};
  elements.advance(thread_number(), offset);
  float out[LANES][RESULTS];
  visit(tensor, offset, elements, settings, out);
}
