// The primitives that the generated formulas call, on SIMD vectors. All of them pass NaN on.
#pragma once

#include <limits>

#include "simd.h"

template <class S>
constexpr bool is_double = sizeof(typename S::Element) == 8;
template <class S>
HK_INLINE S splat(double x) {
  return S::all(typename S::Element(x));
}
template <class S>
HK_INLINE S by_precision(double single, double wide) {
  return splat<S>(is_double<S> ? wide : single);
}
template <class S, class... Rest>
HK_INLINE S horner(S x, double lowest, Rest... rest) {
  if constexpr (sizeof...(rest) == 0)
    return splat<S>(lowest);
  else
    return horner(x, rest...) * x + splat<S>(lowest);
}

namespace math {

#define HK_VECTOR                                \
  template <class T, int N, class S = Vec<T, N>> \
  HK_INLINE Vec<T, N>

constexpr double LN2 = 0.6931471805599453;
template <class T>
constexpr int FRACTION_BITS = std::numeric_limits<T>::digits - 1;
template <class T>
constexpr int EXPONENT_BIAS = std::numeric_limits<T>::max_exponent - 1;

HK_VECTOR where(Mask<T, N> m, Vec<T, N> a, Vec<T, N> b) {
  HK_EACH(S, isa::select<T>(m.r[i], a.r[i], b.r[i]));
}

// Each gives `a` if either is NaN.
HK_VECTOR max(Vec<T, N> a, Vec<T, N> b) { HK_EACH(S, b.r[i] > a.r[i] ? b.r[i] : a.r[i]); }
HK_VECTOR min(Vec<T, N> a, Vec<T, N> b) { HK_EACH(S, b.r[i] < a.r[i] ? b.r[i] : a.r[i]); }

template <class T, int N>
HK_INLINE T greatest(Vec<T, N> x) {
  return fold(x, [](auto a, auto b) HK_LAMBDA { return max(a, b); });
}
template <class T, int N>
HK_INLINE T least(Vec<T, N> x) {
  return -greatest(-x);
}

HK_VECTOR abs(Vec<T, N> x) {
  constexpr auto all_but_sign = std::numeric_limits<typename Registers<T>::Integer>::max();
  HK_EACH(S, (Floats<T>)((Integers<T>)x.r[i] & all_but_sign));
}

template <class T>
HK_INLINE Floats<T> register_sqrt(Floats<T> x) {
#if defined(HK_AVX512)
  HK_BY_TYPE(sqrt, , x);
#elif defined(__AVX2__)
  if constexpr (sizeof(T) == 4)
    return _mm256_sqrt_ps(x);
  else
    return _mm256_sqrt_pd(x);
#elif defined(__aarch64__)
  if constexpr (sizeof(T) == 4)
    return (Floats<T>)vsqrtq_f32((float32x4_t)x);
  else
    return (Floats<T>)vsqrtq_f64((float64x2_t)x);
#else
  for (int i = 0; i < LANES<T>; ++i) x[i] = std::sqrt(x[i]);
  return x;
#endif
}
HK_VECTOR sqrt(Vec<T, N> x) { HK_EACH(S, register_sqrt<T>(x.r[i])); }

HK_VECTOR fast_rsqrt(Vec<T, N> x) {
#ifdef HK_AVX512
  if constexpr (sizeof(T) == 4) {  // 14 bits, doubled by a Newton step
    const S y = [&]() HK_LAMBDA { HK_EACH(S, _mm512_rsqrt14_ps(x.r[i])); }();
    return y + (splat<S>(0.5) * y) * (splat<S>(1) - (x * y) * y);
  }
#endif
  return splat<S>(1) / sqrt(x);
}

// log₂(x + offset), for an offset of 0 or 1 that is never rounded into x.
template <int Offset, class T, int N>
HK_INLINE Vec<T, N> log2_offset(Vec<T, N> x) {
  using S = Vec<T, N>;
  using I = Integers<T>;
  const S sum = Offset ? x + splat<S>(1) : x;
  // The power of two that is nearest to the sum, and its exponent.
  const I rounding = (I)splat<Vec<T>>(1).r[0] - (I)splat<Vec<T>>(0.7071067811865476).r[0];
  S power, exponent;
  HK_FOR_REGISTERS(const I biased = ((I)sum.r[i] + rounding) >> FRACTION_BITS<T>;
                   power.r[i] = (Floats<T>)(biased << FRACTION_BITS<T>);
                   exponent.r[i] = __builtin_convertvector(biased - EXPONENT_BIAS<T>, Floats<T>));
  // log(sum / power) = 2 artanh z, with |z| < 0.172.
  const S z = (x + (splat<S>(Offset) - power)) / (sum + power), square = z * z;
  constexpr double k = 2 / LN2;
  const S series = is_double<S> ? horner(square, k, k / 3, k / 5, k / 7, k / 9, k / 11, k / 13,
                                         k / 15, k / 17, k / 19)
                                : horner(square, k, k / 3, k / 5, k / 7, k / 9);
  return z * series + exponent;
}

HK_VECTOR fast_log2p1(Vec<T, N> x) { return log2_offset<1>(x); }

template <int Offset, class T, int N>
HK_INLINE Vec<T, N> log_offset(Vec<T, N> x) {
  using S = Vec<T, N>;
  const S lowest = splat<S>(-Offset), infinite = splat<S>(INFINITY);
  const S found = where(infinite <= x, x, log2_offset<Offset>(x) * splat<S>(LN2));
  return where(x <= lowest, where(x < lowest, splat<S>(NAN), -infinite), found);
}
HK_VECTOR log(Vec<T, N> x) { return log_offset<0>(x); }
HK_VECTOR log1p(Vec<T, N> x) { return log_offset<1>(x); }

// eˣ where it does not overflow; 0 where it would be subnormal.
HK_VECTOR bounded_exp(Vec<T, N> x) {
  // Adding this leaves the nearest integer, with the exponent's bias, in the low bits.
  const S shifter = splat<S>(1.5 * double(int64_t(1) << FRACTION_BITS<T>) + EXPONENT_BIAS<T>);
  const S shifted = x * splat<S>(1 / LN2) + shifter, n = shifted - shifter;
  const S rest = (x - n * by_precision<S>(0.693359375, 0.6931471803691238)) -
                 n * by_precision<S>(-2.1219444005469058e-4, 1.9082149292705877e-10);
  const S series =
      is_double<S>
          ? horner(rest, 1., 1., 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040, 1. / 40320,
                   1. / 362880, 1. / 3628800, 1. / 39916800, 1. / 479001600, 1. / 6227020800)
          : horner(rest, 1., 1., 1. / 2, 1. / 6, 1. / 24, 1. / 120, 1. / 720, 1. / 5040);
  S power;
  HK_FOR_REGISTERS(power.r[i] = (Floats<T>)((Integers<T>)shifted.r[i] << FRACTION_BITS<T>));
  return where(x < by_precision<S>(-87, -708), splat<S>(0), series * power);
}

HK_VECTOR exp(Vec<T, N> x) {
  return where(by_precision<S>(88.3, 709.4) < x, splat<S>(INFINITY), bounded_exp(x));
}

#undef HK_VECTOR

}  // namespace math
