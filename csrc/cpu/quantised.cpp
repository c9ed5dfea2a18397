#include "quantised.h"

#include "vector_math.h"

namespace {

using S = Vec<float>;

HK_INLINE S load_codes(const int8_t* from) {
#if defined(HK_AVX512)
  return {_mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i*)from)))};
#elif defined(__AVX2__)
  return {_mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i*)from)))};
#else
  return {Floats<float>{float(from[0]), float(from[1]), float(from[2]), float(from[3])}};
#endif
}

}  // namespace

float Quantised::error(Span items) const {
  S most{};
  for (int64_t first = items.begin; first < items.end; first += BLOCK)
    for (int j = 0; j < BLOCK; j += S::size)
      most = math::max(most, S::load(steps(first) + BLOCK + j));
  return math::greatest(most);
}

void Quantised::multiply(float* out, const float* u, Span items, Span upcoming) const {
  constexpr int VECTORS = BLOCK / S::size, CHAINS = VECTORS < 8 ? 2 : 1;  // 8 sums keep a core busy
  S of_centre{};
  for (int64_t k = 0; k < d_; k += S::size)
    of_centre = of_centre + S::load(u + k, d_ - k) * S::load(centre_ + k, d_ - k);
  const S offset = S::all(sum_lanes(of_centre));
  for (int64_t n = 0; n < items.size(); n += BLOCK) {
    const int8_t* codes = block(items.begin + n);
    const int8_t* ahead = n < upcoming.size() ? block(upcoming.begin + n) : codes;
    S sums[CHAINS][VECTORS] = {};
    const auto add = [&](int chain, int64_t k) HK_LAMBDA {
      __builtin_prefetch(ahead + k * BLOCK, 0, 2);
      HK_UNROLL for (int j = 0; j < VECTORS; ++j) sums[chain][j] =
          sums[chain][j] + S::all(u[k]) * load_codes(codes + k * BLOCK + j * S::size);
    };
    int64_t k = 0;
    for (; k + 2 <= d_; k += 2) add(0, k), add(CHAINS - 1, k + 1);
    if (k < d_) add(0, k);
    for (k = d_; k < d_ + 8; ++k) __builtin_prefetch(ahead + k * BLOCK, 0, 2);
    HK_UNROLL for (int j = 0; j < VECTORS; ++j) {
      const S sum = CHAINS == 1 ? sums[0][j] : sums[0][j] + sums[CHAINS - 1][j];
      const int64_t column = n + j * S::size;
      (sum * S::load(steps(items.begin + n) + j * S::size) + offset)
          .store(out + column, items.size() - column);
    }
  }
}
