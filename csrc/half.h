// The half-precision formats as bit patterns, for any compiler, and the choice of a dtype's type.
#pragma once

#include <string.h>

#include <type_traits>

#include "hypkern.h"

#ifdef __CUDACC__
#define HK_PORTABLE __host__ __device__ inline
#else
#define HK_PORTABLE inline
#endif

struct BFloat16 {
  uint16_t bits;
};
struct Float16 {
  uint16_t bits;
};

template <class To, class From>
HK_PORTABLE To same_bits(From x) {
  To result;
  memcpy(&result, &x, sizeof result);
  return result;
}

HK_PORTABLE float widen(float x) { return x; }
HK_PORTABLE double widen(double x) { return x; }
HK_PORTABLE float widen(BFloat16 x) { return same_bits<float>(uint32_t(x.bits) << 16); }
HK_PORTABLE float widen(Float16 x) {
  const uint32_t size = x.bits & 0x7fff, sign = uint32_t(x.bits & 0x8000) << 16;
  const uint32_t subnormal = same_bits<uint32_t>(float(int(size)) * 0x1p-24f);
  const uint32_t normal = (size << 13) + ((size >= 0x7c00 ? 224u : 112u) << 23);
  return same_bits<float>(sign | (size < 0x400 ? subnormal : normal));
}

// Rounds to nearest, ties to even.
template <class Stored, class T>
HK_PORTABLE Stored narrow(T x) {
  if constexpr (sizeof(Stored) > 2) {
    return Stored(x);
  } else {
    const uint32_t bits = same_bits<uint32_t>(float(x)), size = bits & 0x7fffffff;
    const bool is_nan = size > 0x7f800000;
    if constexpr (std::is_same_v<Stored, BFloat16>) {
      return {uint16_t(is_nan ? 0x7fc0 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16)};
    } else {
      // Adding ½ rounds a number below 2⁻¹⁴ to a multiple of 2⁻²⁴, which lands in the low bits.
      const uint32_t subnormal = same_bits<uint32_t>(same_bits<float>(size) + 0.5f) - 0x3f000000;
      const uint32_t normal = (size - (112u << 23) + 0xfff + (size >> 13 & 1)) >> 13;
      const uint32_t finite = size < 0x38800000 ? subnormal : size < 0x47800000 ? normal : 0x7c00;
      return {uint16_t((is_nan ? 0x7e00 : finite) | (bits >> 16 & 0x8000))};
    }
  }
}

// Calls `use` with a value of the type that `dtype` names.
template <class Use>
HK_PORTABLE void with_dtype(int64_t dtype, Use use) {
  if (dtype == HK_FLOAT32)
    use(float());
  else if (dtype == HK_BFLOAT16)
    use(BFloat16());
  else if (dtype == HK_FLOAT16)
    use(Float16());
  else
    use(double());
}
