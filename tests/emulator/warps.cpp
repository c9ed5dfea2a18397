// Runs a grid one warp at a time, with a fibre for each lane.
//
// A lane runs alone until it shuffles or votes, which is the loosest schedule that a GPU allows.
// This file is built without the sanitizers, which cannot follow its jumps between stacks.
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

#include <mutex>

#include "cuda_runtime.h"

dim3 blockIdx, threadIdx;

// Set it to run warps and lanes from last to first. A result that changes then has a race.
extern "C" {
int emulator_runs_backwards = 0;
}

namespace {

constexpr int WARP = 32, RETURNED = -1;
constexpr size_t STACK_BYTES = 1 << 20;

// swapcontext makes a system call each time, so it only starts the fibres.
using Jump = void* [5];
Jump scheduler, lanes[WARP];
int waits_at[WARP], meetings;
uint64_t brought[2]
                [WARP];  // a lane may reach the next meeting before the others have left this one
void (*thread_body)(void*);
void* thread_context;

[[noreturn]] __attribute__((noipa)) void resume(Jump to) { __builtin_longjmp(to, 1); }

__attribute__((noipa)) void hand_over(Jump from, Jump to) {
  if (!__builtin_setjmp(from)) resume(to);
}

[[noreturn]] void fail(const char* problem, int line) {
  fprintf(stderr, "emulator: %s (line %d, block %u)\n", problem, line, blockIdx.x);
  _Exit(1);
}

void fibre(int lane) {
  for (;;) {
    waits_at[lane] = RETURNED;
    hand_over(lanes[lane], scheduler);
    thread_body(thread_context);
  }
}

__attribute__((noipa)) void start_fibre(int lane) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {malloc(STACK_BYTES), 0, STACK_BYTES};
  makecontext(&context, (void (*)())fibre, 1, lane);
  if (!__builtin_setjmp(scheduler)) setcontext(&context);
}

int64_t in_order(int64_t n, int64_t count) { return emulator_runs_backwards ? count - 1 - n : n; }

void run_warp(unsigned first_thread) {
  do {
    for (int n = 0; n < WARP; ++n) {
      const int lane = int(in_order(n, WARP));
      threadIdx.x = first_thread + lane;
      hand_over(scheduler, lanes[lane]);
    }
    for (const int line : waits_at)
      if (line != waits_at[0]) fail("the lanes of a warp diverge", std::max(line, waits_at[0]));
    ++meetings;
  } while (waits_at[0] != RETURNED);
}

}  // namespace

const uint64_t* emulator::meet(unsigned mask, uint64_t value, int line) {
  if (mask != ~0u) fail("only whole warps can meet", line);
  const int lane = threadIdx.x % WARP;
  uint64_t* values = brought[meetings &= 1];
  values[lane] = value, waits_at[lane] = line;
  hand_over(lanes[lane], scheduler);
  return values;
}

unsigned emulator::ballot(unsigned mask, bool vote, int line) {
  const uint64_t* votes = meet(mask, vote, line);
  unsigned word = 0;
  for (int lane = 0; lane < WARP; ++lane) word |= unsigned(votes[lane]) << lane;
  return word;
}

float emulator::disturbed(double exact, double bound) {
  uint64_t bits;
  memcpy(&bits, &exact, sizeof bits);
  const double share = double(int64_t(bits * 0x9e3779b97f4a7c15)) * 0x1p-63;
  return float(isfinite(exact) ? exact + share * bound : exact);
}

cudaError_t emulator::run(void (*thread)(void*), void* context, dim3 grid, dim3 block,
                          cudaStream_t stream) {
  if (stream) return cudaErrorInvalidResourceHandle;
  if (grid.x == 0 || grid.x > INT32_MAX || block.x == 0 || block.x > 1024 || block.x % WARP)
    return cudaErrorInvalidConfiguration;
  static std::mutex one_grid;
  const std::lock_guard<std::mutex> lock(one_grid);
  if (!thread_body)
    for (int lane = 0; lane < WARP; ++lane) start_fibre(lane);
  thread_body = thread, thread_context = context;
  const int64_t warps = int64_t(grid.x) * (block.x / WARP);
  for (int64_t n = 0; n < warps; ++n) {
    const int64_t first_thread = in_order(n, warps) * WARP;
    blockIdx.x = unsigned(first_thread / block.x);
    run_warp(unsigned(first_thread % block.x));
  }
  return cudaSuccess;
}
