// libcuda: running a grid. Blocks run one after another. A block's threads are fibers, each of
// which runs until it ends or must wait, in ascending order or with STANDIN_REVERSE descending.
// A missing barrier gives a wrong result in at least one of the two orders.
#include <setjmp.h>
#include <signal.h>
#include <ucontext.h>

#include <algorithm>
#include <cstdio>
#include <cstring>

#include "driver.h"

namespace standin {

Index threadIdx, blockIdx, blockDim, gridDim;
void* dynamic_shared_memory;

constexpr int WARP = 32, MAX_THREADS = 1024;
constexpr size_t STACK_BYTES = 65 * 1024 + 64;  // no power of two, or stacks would share cache sets

enum class State { ready, at_block_barrier, at_warp_barrier, done };

// Where a fiber stopped. Unlike swapcontext, GCC's own setjmp makes no system call.
using Place = void* [5];

struct Thread {
  Place place;
  bool has_fiber;
  Index index;
  State state;
  unsigned awaited_lanes;
  unsigned long long offered;
};

static Thread threads[MAX_THREADS];
alignas(64) static char stacks[MAX_THREADS][STACK_BYTES];
static int thread_count, running;
static Place scheduler;
static const Kernel* kernel;
static void* const* arguments;
static sigjmp_buf on_failure;

[[gnu::noinline]] static void jump_to(Place place) { __builtin_longjmp(place, 1); }

[[gnu::noinline]] static void stop(State state) {
  threads[running].state = state;
  if (!__builtin_setjmp(threads[running].place)) jump_to(scheduler);
}

// A fiber serves the thread of its number in every block of every launch.
static void serve() {
  for (;;) {
    kernel->run(arguments);
    stop(State::done);
  }
}

[[gnu::noinline]] static void start_fiber() {
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks[running], 0, STACK_BYTES};
  makecontext(&context, serve, 0);
  threads[running].has_fiber = true;
  setcontext(&context);
}

[[gnu::noinline]] static void resume(int number) {
  running = number;
  threadIdx = threads[number].index;
  if (__builtin_setjmp(scheduler)) return;
  threads[running].has_fiber ? jump_to(threads[running].place) : start_fiber();
}

int lane() { return running % WARP; }
void wait_for_block() { stop(State::at_block_barrier); }

void wait_for_warp(unsigned mask) {
  threads[running].awaited_lanes = mask;
  stop(State::at_warp_barrier);
}

unsigned long long read_from_lane(unsigned mask, unsigned long long offered, int source) {
  threads[running].offered = offered;
  wait_for_warp(mask);
  int other = running - lane() + source;
  bool takes_part = mask >> source & 1 && other < thread_count && threads[other].state != State::done;
  unsigned long long value = takes_part ? threads[other].offered : ~0ull;
  wait_for_warp(mask);
  return value;
}

// Frees the threads at a warp barrier, unless one that they await is stuck at the block's.
static bool open_warp_barriers() {
  bool opened = false;
  for (int first = 0; first < thread_count; first += WARP) {
    Thread* warp = threads + first;
    int lanes = std::min(WARP, thread_count - first);
    unsigned stuck = 0;
    for (int i = 0; i < lanes; ++i) stuck |= unsigned(warp[i].state == State::at_block_barrier) << i;
    for (int i = 0; i < lanes; ++i) {
      if (warp[i].state == State::at_warp_barrier && !(warp[i].awaited_lanes & stuck)) {
        warp[i].state = State::ready;
        opened = true;
      }
    }
  }
  return opened;
}

static void run_block(bool reverse) {
  Thread* end = threads + thread_count;
  auto any_is = [=](State state) {
    return std::any_of(threads, end, [=](const Thread& thread) { return thread.state == state; });
  };
  auto wake = [=](State state) {
    for (Thread* thread = threads; thread < end; ++thread) {
      if (thread->state == state) thread->state = State::ready;
    }
  };
  for (Thread* thread = threads; thread < end; ++thread) thread->state = State::ready;
  while (any_is(State::ready)) {
    for (int i = 0; i < thread_count; ++i) {
      int number = reverse ? thread_count - 1 - i : i;
      if (threads[number].state == State::ready) resume(number);
    }
    if (!any_is(State::at_warp_barrier)) {
      wake(State::at_block_barrier);
    } else if (!open_warp_barriers()) {
      siglongjmp(on_failure, CUDA_ERROR_LAUNCH_FAILED);
    }
  }
}

static Index index_of(size_t number, Index size) {
  return {unsigned(number % size.x), unsigned(number / size.x % size.y),
          unsigned(number / size.x / size.y)};
}

static void run_blocks(size_t shared_bytes) {
  bool reverse = setting("STANDIN_REVERSE", 0);
  thread_count = blockDim.x * blockDim.y * blockDim.z;
  for (int i = 0; i < thread_count; ++i) threads[i].index = index_of(i, blockDim);
  size_t blocks = size_t(gridDim.x) * gridDim.y * gridDim.z;
  for (size_t i = 0; i < blocks; ++i) {
    blockIdx = index_of(reverse ? blocks - 1 - i : i, gridDim);
    if (shared_bytes) memset(dynamic_shared_memory, 0xff, shared_bytes);
    run_block(reverse);
  }
}

CUresult run_grid(const Kernel& launched, void* const* its_arguments, size_t shared_bytes) {
  kernel = &launched;
  arguments = its_arguments;
  dynamic_shared_memory = shared_bytes ? allocate_guarded(shared_bytes) : nullptr;
  struct sigaction on_fault = {}, previous;
  on_fault.sa_handler = [](int) { siglongjmp(on_failure, CUDA_ERROR_ILLEGAL_ADDRESS); };
  sigaction(SIGSEGV, &on_fault, &previous);

  int failure = sigsetjmp(on_failure, true);
  if (failure) {
    fprintf(stderr, "stand-in: %s failed in block (%u, %u), thread %d\n", kernel->name, blockIdx.x,
            blockIdx.y, running);
    for (Thread& thread : threads) thread.has_fiber = false;
  } else {
    run_blocks(shared_bytes);
  }

  sigaction(SIGSEGV, &previous, nullptr);
  if (shared_bytes) free_guarded(dynamic_shared_memory, shared_bytes);
  return static_cast<CUresult>(failure);
}

}  // namespace standin
