// Vectors of the widest registers that the compiler targets.
//
// Vec<T, N> is N registers. The formulas are long chains of dependent steps, and running N chains
// side by side is what keeps the core busy.
#pragma once

#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#define HK_INLINE inline __attribute__((always_inline))
#define HK_LAMBDA __attribute__((always_inline))
#define HK_UNROLL _Pragma("GCC unroll 32")

#if defined(__AVX512F__)
#define HK_AVX512 1
constexpr int REGISTER_BYTES = 64;
#elif defined(__AVX2__)
constexpr int REGISTER_BYTES = 32;
#else
constexpr int REGISTER_BYTES = 16;
#endif

template <class T>
constexpr int LANES = REGISTER_BYTES / sizeof(T);

template <class T>
struct Registers {
  using Integer = std::conditional_t<sizeof(T) == 4, int32_t, int64_t>;
  typedef T Floats __attribute__((vector_size(REGISTER_BYTES)));
  typedef T Unaligned __attribute__((vector_size(REGISTER_BYTES), aligned(sizeof(T))));
  typedef Integer Integers __attribute__((vector_size(REGISTER_BYTES)));
};
template <class T>
using Floats = typename Registers<T>::Floats;
template <class T>
using Integers = typename Registers<T>::Integers;

// What differs between instruction sets, for one register.
namespace isa {

#ifdef HK_AVX512
template <class T>
using Flags = std::conditional_t<sizeof(T) == 4, __mmask16, __mmask8>;
#define HK_BY_TYPE(name, suffix, ...)               \
  if constexpr (sizeof(T) == 4)                     \
    return _mm512_##name##_ps##suffix(__VA_ARGS__); \
  else                                              \
    return _mm512_##name##_pd##suffix(__VA_ARGS__)

template <class T>
HK_INLINE Flags<T> less(Floats<T> a, Floats<T> b) {
  HK_BY_TYPE(cmp, _mask, a, b, _CMP_LT_OQ);
}
template <class T>
HK_INLINE Flags<T> less_equal(Floats<T> a, Floats<T> b) {
  HK_BY_TYPE(cmp, _mask, a, b, _CMP_LE_OQ);
}
template <class T>
HK_INLINE Floats<T> select(Flags<T> m, Floats<T> a, Floats<T> b) {
  HK_BY_TYPE(mask_blend, , m, b, a);
}
template <class T>
HK_INLINE uint64_t bits(Flags<T> m) {
  return m;
}
template <class T>
HK_INLINE Flags<T> first(int n) {
  return Flags<T>((1u << n) - 1);
}
template <class T>
HK_INLINE Floats<T> load_some(const T* p, Flags<T> m, int) {
  HK_BY_TYPE(maskz_loadu, , m, p);
}
template <class T>
HK_INLINE void store_some(T* p, Floats<T> a, Flags<T> m, int) {
  HK_BY_TYPE(mask_storeu, , p, m, a);
}
#else
template <class T>
using Flags = Integers<T>;

template <class T>
HK_INLINE Flags<T> less(Floats<T> a, Floats<T> b) {
  return a < b;
}
template <class T>
HK_INLINE Flags<T> less_equal(Floats<T> a, Floats<T> b) {
  return a <= b;
}
template <class T>
HK_INLINE Floats<T> select(Flags<T> m, Floats<T> a, Floats<T> b) {
  return m < 0 ? a : b;
}
template <class T>
HK_INLINE uint64_t bits(Flags<T> m) {
#ifdef __AVX2__
  return sizeof(T) == 4 ? _mm256_movemask_ps((__m256)m) : _mm256_movemask_pd((__m256d)m);
#elif defined(__aarch64__)
  if constexpr (sizeof(T) == 4)
    return vaddvq_u32((uint32x4_t)(m & Flags<T>{1, 2, 4, 8}));
  else
    return vaddvq_u64((uint64x2_t)(m & Flags<T>{1, 2}));
#else
  uint64_t found = 0;
  for (int i = 0; i < LANES<T>; ++i) found |= m[i] & (1 << i);
  return found;
#endif
}
template <class T>
HK_INLINE Flags<T> first(int n) {
  Flags<T> lane{};
  for (int i = 0; i < LANES<T>; ++i) lane[i] = i;
  return lane < n;
}
template <class T>
HK_INLINE Floats<T> load_some(const T* p, Flags<T> m, int n) {
#ifdef __AVX2__
  if constexpr (sizeof(T) == 4)
    return _mm256_maskload_ps(p, (__m256i)m);
  else
    return _mm256_maskload_pd(p, (__m256i)m);
#else
  Floats<T> a{};
  for (int i = 0; i < LANES<T>; ++i) a[i] = i < n ? p[i] : 0;
  return a;
#endif
}
// AVX2 has a masked store, but it takes AMD cores longer than this.
template <class T>
HK_INLINE void store_some(T* p, Floats<T> a, Flags<T>, int n) {
  HK_UNROLL for (int i = 0; i < LANES<T>; ++i) if (i < n) p[i] = a[i];
}
#endif

// One register's worth of an index pattern: lanes of b are numbered after those of a.
template <class T, int... Index>
HK_INLINE Floats<T> shuffle(Floats<T> a, Floats<T> b) {
#ifdef __clang__
  return __builtin_shufflevector(a, b, Index...);
#else
  return __builtin_shuffle(a, b, Integers<T>{Index...});
#endif
}

template <class T>
HK_INLINE Floats<T> look_up(Floats<T> table, Integers<T> lanes) {
#ifdef __clang__
  Floats<T> found{};
  for (int i = 0; i < LANES<T>; ++i) found[i] = table[lanes[i] & (LANES<T> - 1)];
  return found;
#else
  return __builtin_shuffle(table, lanes);
#endif
}

}  // namespace isa

// Runs statements for each register i. Written out, as loops here triple the time to compile.
#define HK_FOR_REGISTER(n, ...) \
  if constexpr (N > n) {        \
    constexpr int i = n;        \
    __VA_ARGS__;                \
  }
#define HK_FOR_REGISTERS(...)     \
  static_assert(N <= 4);          \
  HK_FOR_REGISTER(0, __VA_ARGS__) \
  HK_FOR_REGISTER(1, __VA_ARGS__) HK_FOR_REGISTER(2, __VA_ARGS__) HK_FOR_REGISTER(3, __VA_ARGS__)
#define HK_EACH(Result, ...)                     \
  Result result;                                 \
  HK_FOR_REGISTERS(result.r[i] = (__VA_ARGS__)); \
  return result

template <class T, int N = 1>
struct Mask {
  isa::Flags<T> r[N];

  friend HK_INLINE Mask operator&(Mask a, Mask b) { HK_EACH(Mask, a.r[i] & b.r[i]); }
  friend HK_INLINE Mask operator|(Mask a, Mask b) { HK_EACH(Mask, a.r[i] | b.r[i]); }
  friend HK_INLINE Mask operator!(Mask a) { HK_EACH(Mask, ~a.r[i]); }

  // Bit i is lane i.
  HK_INLINE uint64_t bits() const {
    uint64_t found = 0;
    HK_FOR_REGISTERS(found |= isa::bits<T>(r[i]) << (i * LANES<T>));
    return found;
  }
};

template <class T, int N = 1>
struct Vec {
  using Element = T;
  using Flags = Mask<T, N>;
  using Unaligned = typename Registers<T>::Unaligned;
  static constexpr int size = N * LANES<T>;
  Floats<T> r[N];

  static HK_INLINE Vec all(T x) { HK_EACH(Vec, x - Floats<T>{}); }
  static HK_INLINE Vec load(const T* p) { HK_EACH(Vec, ((const Unaligned*)p)[i]); }
  HK_INLINE void store(T* p) const { HK_FOR_REGISTERS(((Unaligned*)p)[i] = r[i]); }
  HK_INLINE void add_to(T* p) const { (load(p) + *this).store(p); }

  // The first n lanes, for any n; the others are read as 0.
  static HK_INLINE Vec load(const T* p, int64_t n) {
    HK_EACH(Vec, isa::load_some(p + i * LANES<T>, isa::first<T>(share(n, i)), share(n, i)));
  }
  HK_INLINE void store(T* p, int64_t n) const {
    if (n >= size) return store(p);
    HK_FOR_REGISTERS(
        isa::store_some(p + i * LANES<T>, r[i], isa::first<T>(share(n, i)), share(n, i)));
  }
  static HK_INLINE int share(int64_t n, int i) {
    n -= i * LANES<T>;
    return n < 0 ? 0 : n > LANES<T> ? LANES<T> : int(n);
  }

  friend HK_INLINE Vec operator+(Vec a, Vec b) { HK_EACH(Vec, a.r[i] + b.r[i]); }
  friend HK_INLINE Vec operator-(Vec a, Vec b) { HK_EACH(Vec, a.r[i] - b.r[i]); }
  friend HK_INLINE Vec operator*(Vec a, Vec b) { HK_EACH(Vec, a.r[i] * b.r[i]); }
  friend HK_INLINE Vec operator/(Vec a, Vec b) { HK_EACH(Vec, a.r[i] / b.r[i]); }
  friend HK_INLINE Vec operator-(Vec a) { HK_EACH(Vec, -a.r[i]); }
  friend HK_INLINE Flags operator<(Vec a, Vec b) { HK_EACH(Flags, isa::less<T>(a.r[i], b.r[i])); }
  friend HK_INLINE Flags operator<=(Vec a, Vec b) {
    HK_EACH(Flags, isa::less_equal<T>(a.r[i], b.r[i]));
  }
};

// Swaps the off-diagonal blocks of Step lanes between two registers.
template <class T, int Step, int... I>
HK_INLINE void exchange(Floats<T>& a, Floats<T>& b, std::integer_sequence<int, I...>) {
  const auto low = isa::shuffle<T, (I & Step ? LANES<T> + I - Step : I)...>(a, b);
  b = isa::shuffle<T, (I & Step ? LANES<T> + I : I + Step)...>(a, b);
  a = low;
}
template <class T>
using EachLane = std::make_integer_sequence<int, LANES<T>>;

// Transposes a square of registers.
template <class T, int Step = 1>
HK_INLINE void transpose(Vec<T> (&rows)[LANES<T>]) {
  HK_UNROLL for (int i = 0; i < LANES<T>; ++i) if (!(i & Step))
      exchange<T, Step>(rows[i].r[0], rows[i + Step].r[0], EachLane<T>{});
  if constexpr (2 * Step < LANES<T>) transpose<T, 2 * Step>(rows);
}

// Lane i of the result is the sum of rows[i], taken in the same order for every i.
template <class T, int Count = LANES<T>>
HK_INLINE Vec<T> sum_each(const Vec<T>* rows) {
  if constexpr (Count == 1) {
    return rows[0];
  } else {
    auto a = sum_each<T, Count / 2>(rows), b = sum_each<T, Count / 2>(rows + Count / 2);
    exchange<T, Count / 2>(a.r[0], b.r[0], EachLane<T>{});
    return a + b;
  }
}

// Combines all lanes of a vector.
template <int Step = 1, class T, int N, class Combine>
HK_INLINE T fold(Vec<T, N> x, Combine combine) {
  Vec<T> a{x.r[0]};
  HK_UNROLL for (int i = 1; i < N; ++i) a = combine(a, Vec<T>{x.r[i]});
  if constexpr (Step == LANES<T>) {
    return a.r[0][0];
  } else {
    Vec<T> b = a;
    exchange<T, Step>(a.r[0], b.r[0], EachLane<T>{});
    return fold<2 * Step>(combine(a, b), combine);
  }
}
template <class T, int N>
HK_INLINE T sum_lanes(Vec<T, N> x) {
  return fold(x, [](auto a, auto b) HK_LAMBDA { return a + b; });
}
