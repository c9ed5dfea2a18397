// Stands in for CUDA's header, so that a C++ compiler builds csrc/cuda to run on a CPU.
// It has only what those kernels use: there is no shared memory, barrier or float atomic.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#define __device__
#define __global__
#define __grid_constant__
#define __forceinline__ inline
#define __noinline__
#define __launch_bounds__(...)

struct dim3 {
  unsigned x;
  explicit dim3(unsigned size = 0) : x(size) {}
};
extern dim3 blockIdx, threadIdx;

enum cudaError_t { cudaSuccess, cudaErrorInvalidConfiguration, cudaErrorInvalidResourceHandle };
using cudaStream_t = struct Stream*;
struct cudaFuncAttributes {};

namespace emulator {

// Waits until all 32 lanes have come to this line, and gives the value that each of them brought.
const uint64_t* meet(unsigned mask, uint64_t value, int line);
cudaError_t run(void (*thread)(void*), void* context, dim3 grid, dim3 block, cudaStream_t stream);

template <class T>
T shuffle(unsigned mask, T value, int lane, int line) {
  uint64_t bits = 0;
  memcpy(&bits, &value, sizeof value);
  memcpy(&value, meet(mask, bits, line) + (lane & 31), sizeof value);
  return value;
}

unsigned ballot(unsigned mask, bool vote, int line);

// `exact`, moved by up to `bound` in a way that depends on its bits alone.
float disturbed(double exact, double bound);

}  // namespace emulator

#define __shfl_sync(mask, value, lane) emulator::shuffle(mask, value, lane, __LINE__)
#define __shfl_xor_sync(mask, value, bits) __shfl_sync(mask, value, threadIdx.x ^ (bits))
#define __ballot_sync(mask, vote) emulator::ballot(mask, vote, __LINE__)
#define __any_sync(mask, vote) (__ballot_sync(mask, vote) != 0)
#define __syncwarp() emulator::meet(~0u, 0, __LINE__)
#define __ffs __builtin_ffs
#define __popc __builtin_popcount

inline void atomicAdd(unsigned long long* to, unsigned long long value) { *to += value; }

// The approximate instructions are about as wrong as CUDA's manual allows.
inline double rsqrt(double x) { return 1 / sqrt(x); }
inline float rsqrtf(float x) { return emulator::disturbed(rsqrt(x), 0x1p-23 * rsqrt(x)); }
inline float rough_log2(float x) {
  const double exact = log2(double(x));
  return emulator::disturbed(exact, x >= 0.5f && x <= 2 ? 0x1p-22 : 0x1p-23 * fabs(exact));
}
#define __log2f rough_log2

template <class Arguments>
cudaError_t cudaLaunchKernel(void (*kernel)(Arguments), dim3 grid, dim3 block, void** arguments,
                             size_t, cudaStream_t stream) {
  auto thread = [&] { kernel(*static_cast<Arguments*>(arguments[0])); };
  const auto call = [](void* context) { (*static_cast<decltype(thread)*>(context))(); };
  return emulator::run(call, &thread, grid, block, stream);
}

template <class Kernel>
cudaError_t cudaFuncGetAttributes(cudaFuncAttributes*, Kernel) {
  return cudaSuccess;
}

inline const char* cudaGetErrorString(cudaError_t error) {
  return error == cudaErrorInvalidResourceHandle ? "invalid resource handle"
                                                 : "invalid configuration argument";
}
