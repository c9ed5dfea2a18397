// What every kernel needs: the primitives of the generated formulas, warp sums, and the launch.
//
// The library is built without contraction into multiply-adds. A formula then gives the same bits
// in every kernel that it is inlined into, which ties in top-k and rank rely on.
#pragma once

#include <cuda_runtime.h>
#include <math.h>

#include "../half.h"

#define HK_INLINE __device__ __forceinline__
#define HK_OUTLINE static __device__ __noinline__
#ifndef HK_LAMBDA
#define HK_LAMBDA __attribute__((always_inline))
#endif
#define HK_UNROLL _Pragma("unroll")
#define HK_KEEP_LOOP _Pragma("unroll 1")
#define HK_KERNEL __global__ void __launch_bounds__(BLOCK)
#define HK_ARGUMENTS const __grid_constant__

constexpr int WARP = 32, BLOCK = 4 * WARP;
constexpr unsigned ALL_LANES = 0xffffffff;

template <class S>
constexpr bool is_double = sizeof(S) == 8;
template <class S>
HK_INLINE S splat(double x) {
  return S(x);
}
template <class S>
HK_INLINE S by_precision(double single, double wide) {
  return S(is_double<S> ? wide : single);
}

namespace math {

template <class S>
HK_INLINE S where(bool condition, S a, S b) {
  return condition ? a : b;
}

HK_INLINE float abs(float x) { return fabsf(x); }
HK_INLINE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
HK_INLINE float sqrt(float x) { return sqrtf(x); }
HK_INLINE float exp(float x) { return expf(x); }
HK_INLINE float log(float x) { return logf(x); }
HK_INLINE float log1p(float x) { return log1pf(x); }
HK_INLINE float fast_rsqrt(float x) { return rsqrtf(x); }
HK_INLINE float fast_log2p1(float x) { return __log2f(1 + x); }

HK_INLINE double abs(double x) { return fabs(x); }
HK_INLINE double multiply_add(double a, double b, double c) { return fma(a, b, c); }
HK_INLINE double sqrt(double x) { return ::sqrt(x); }
HK_OUTLINE double exp(double x) { return ::exp(x); }
HK_OUTLINE double log(double x) { return ::log(x); }
HK_OUTLINE double log1p(double x) { return ::log1p(x); }
HK_INLINE double fast_rsqrt(double x) { return rsqrt(x); }
HK_INLINE double fast_log2p1(double x) { return log1p(x) * 1.4426950408889634; }

}  // namespace math

template <class S, class... Rest>
HK_INLINE S horner(S x, double lowest, Rest... rest) {
  if constexpr (sizeof...(rest) == 0)
    return S(lowest);
  else
    return math::multiply_add(horner(x, rest...), x, S(lowest));
}

HK_PORTABLE int64_t pieces(int64_t count, int64_t size) { return (count + size - 1) / size; }
HK_PORTABLE int64_t smaller(int64_t a, int64_t b) { return a < b ? a : b; }

HK_INLINE int lane_number() { return threadIdx.x % WARP; }
HK_INLINE int64_t warp_number() {
  return int64_t(blockIdx.x) * (BLOCK / WARP) + threadIdx.x / WARP;
}

// The sum over lanes whose numbers differ in the bits from `nearest` up to, but without, `end`.
// All of them get the same bits.
template <class T>
HK_INLINE T sum_lanes(T x, int nearest = 1, int end = WARP) {
  for (int offset = nearest; offset < end; offset *= 2) x += __shfl_xor_sync(ALL_LANES, x, offset);
  return x;
}

// Queues `warps` warps of `kernel`, and gives null or the reason why it could not.
template <class Arguments>
const char* launch(void (*kernel)(Arguments), int64_t warps, int64_t stream,
                   const Arguments& arguments) {
  static_assert(sizeof arguments <= 4096, "more than older drivers can pass to a kernel");
  const int64_t blocks = pieces(warps, BLOCK / WARP);
  if (blocks > INT32_MAX) return "too many rows for one launch";
  void* pointers[] = {const_cast<Arguments*>(&arguments)};
  const cudaError_t error = cudaLaunchKernel(kernel, dim3(unsigned(blocks)), dim3(BLOCK), pointers,
                                             0, cudaStream_t(stream));
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}

// Calls `use` with a value of the type of the arithmetic.
template <class Use>
const char* with_precision(int64_t wide, Use use) {
  return wide ? use(double()) : use(float());
}
