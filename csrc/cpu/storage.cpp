#include "storage.h"

#ifdef __linux__
#include <sys/mman.h>
#endif

#include "../half.h"

namespace {

// The loops with a step of 1 or 0 stand apart so that the compiler vectorises them.
template <class Stored, class T>
void read_as(T* __restrict to, const void* data, int64_t step, int64_t n) {
  const Stored* __restrict from = (const Stored*)data;
  int64_t i = 0;
#ifdef __F16C__
  if constexpr (std::is_same_v<Stored, Float16> && sizeof(T) == 4)
    for (; step == 1 && i + 8 <= n; i += 8)
      _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i*)(from + i))));
#endif
  if (step == 1)
    for (; i < n; ++i) to[i] = T(widen(from[i]));
  else if (step == 0)
    std::fill_n(to, n, n ? T(widen(*from)) : 0);
  else
    for (; i < n; ++i) to[i] = T(widen(from[i * step]));
}

template <class Stored, class T>
void write_as(void* data, const T* __restrict from, int64_t step, int64_t n) {
  Stored* __restrict to = (Stored*)data;
  int64_t i = 0;
#ifdef __F16C__
  if constexpr (std::is_same_v<Stored, Float16> && sizeof(T) == 4)
    for (; step == 1 && i + 8 <= n; i += 8)
      _mm_storeu_si128((__m128i*)(to + i), _mm256_cvtps_ph(_mm256_loadu_ps(from + i), 0));
#endif
  if (step == 1)
    for (; i < n; ++i) to[i] = narrow<Stored>(from[i]);
  else
    for (; i < n; ++i) to[i * step] = narrow<Stored>(from[i]);
}

}  // namespace

template <class T>
void read_row(T* to, const void* from, int64_t dtype, int64_t step, int64_t n) {
  with_dtype(dtype, [&](auto stored) { read_as<decltype(stored)>(to, from, step, n); });
}

template <class T>
void write_row(void* to, const T* from, int64_t dtype, int64_t step, int64_t n) {
  with_dtype(dtype, [&](auto stored) { write_as<decltype(stored)>(to, from, step, n); });
}

template void read_row(float*, const void*, int64_t, int64_t, int64_t);
template void read_row(double*, const void*, int64_t, int64_t, int64_t);
template void write_row(void*, const float*, int64_t, int64_t, int64_t);
template void write_row(void*, const double*, int64_t, int64_t, int64_t);

// Faulting a fresh result in 4 KiB at a time takes longer than computing it.
void hk_prefer_huge_pages(void* data, int64_t bytes) {
#ifdef MADV_HUGEPAGE
  constexpr int64_t page = 2 << 20;
  const int64_t start = round_up((int64_t)data, page), end = ((int64_t)data + bytes) / page * page;
  if (end > start) madvise((void*)start, end - start, MADV_HUGEPAGE);
#endif
}
