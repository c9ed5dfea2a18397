// Decides pairs by the cheapest of three tests that is sure of them: the lines of
// formulas/catalogue/filter.py, the matrix form with its error bound, and the exact formula.
#pragma once

#include "sweep.h"

// Compares the current block's pairs with each query's threshold, and queues the undecided ones.
// With Counting it counts the sure winners; without, they are queued too.
//
// The range of the `item_term`s is cut into as many bands as a register has lanes. A query has a
// line for each band, which an item picks with one shuffle; a single line would be loose.
template <class T, class Kind, bool Counting>
class Filter {
  using S = Vec<T>;
  struct Lines {
    Line<S> above, below;
    T threshold = NAN;  // that they were drawn for
  };

 public:
  explicit Filter(Sweep<T>& sweep)
      : sweep_(sweep),
        c_(S::all(sweep.c)),
        scale_(S::all(sweep.scale)),
        lines_(sweep.task.queries.size()) {}

  void measure_tile() {
    product_error_ = S::all(sweep_.product_error);
    if constexpr (Kind::has_filter) {
      S lowest = S::all(low_), highest = S::all(high_);
      for (int j = 0; j < sweep_.width; j += S::size) {
        const S term =
            Kind::item_term(sweep_.template item_terms<S>(j), scale_, S::load(sweep_.bias + j));
        const auto counts = math::abs(term) < S::all(INFINITY);
        lowest = math::where(counts, math::min(lowest, term), lowest);
        highest = math::where(counts, math::max(highest, term), highest);
        term.store(rise_ + j);
      }
      if (((lowest < S::all(low_)) | (S::all(high_) < highest)).bits())
        widen_bands(math::least(lowest), math::greatest(highest));
      for (int j = 0; j < sweep_.width; j += S::size) {
        const S term = S::load(rise_ + j), band = (term - S::all(low_)) * S::all(inv_band_);
        const S place = math::min(S::all(S::size - 1), math::max(S{}, band));
        bands_[j / S::size] = __builtin_convertvector(place.r[0], Integers<T>);
        // Rounding may put an item just below its band, where a slope that overflowed would sink
        // it.
        const S rise = term - in_band(starts_, j);
        math::where((S::all(-INFINITY) < rise) & (rise < S{}), S{}, rise).store(rise_ + j);
      }
    }
  }

  // The number of sure winners for query i.
  int64_t run(int64_t i, T threshold) {
    auto [won, vectors, pairs] = apply_lines(i, threshold);
    // For a few scattered pairs the exact formula, which gathers them, is the cheaper one.
    if (pairs > 2 * vectors) won += estimate(i, S::all(threshold), vectors);
    for (int n = 0; n < vectors; ++n)
      sweep_.queue(i, listed_[n], undecided_[listed_[n] / S::size], sweep_.bias);
    return won;
  }

  // Queues nothing. Calls use(column, lanes, least, most) for the pairs of query i that may reach
  // the threshold: the bits of `lanes` mark them from `column` on, and the arrays bound their
  // logits.
  template <class Use>
  void bound(int64_t i, T threshold, const T* biases, Use use) {
    const int vectors = apply_lines(i, threshold).vectors;
    if (!vectors) return;
    alignas(64) T least[TILE_ITEMS], most[TILE_ITEMS];
    uint64_t words[TILE_ITEMS / 64] = {};
    sweep_.template with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
      for (int n = 0; n < vectors; ++n) {
        const int j = listed_[n];
        const auto [logit, error_bound] = matrix_form(variant, i, j, biases);
        (logit - error_bound).store(least + j), (logit + error_bound).store(most + j);
        const auto lost = (logit + error_bound < S::all(threshold)) | (logit <= S::all(-INFINITY));
        words[j / 64] |= (undecided_[j / S::size] & ~lost.bits()) << j % 64;
      }
    });
    for (int j = 0, count = int(sweep_.items.size()); j < count; j += 64)
      use(j, words[j / 64] & (~uint64_t(0) >> std::max(j + 64 - count, 0)), least + j, most + j);
  }

  // A score that `count` items of the tile surely reach, for a query that has no threshold yet.
  T seed(int64_t i, int64_t count) {
    const int groups = int(round_up(count + count / 2, S::size));
    if (2 * groups > sweep_.width) return -INFINITY;
    alignas(64) T best[TILE_ITEMS / 2];  // of each group of items
    std::fill_n(best, groups, -INFINITY);
    sweep_.template with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
      for (int j = 0, group = 0; j < sweep_.width;
           j += S::size, group = (group + S::size) % groups) {
        const auto [logit, error_bound] = matrix_form(variant, i, j, sweep_.bias);
        math::max(S::load(best + group), logit - error_bound).store(best + group);
      }
    });
    T found = -INFINITY;
    for (int group = 0; group < groups; ++group) {
      int reaching = 0;
      for (int j = 0; j < groups; j += S::size)
        reaching += __builtin_popcountll((S::all(best[group]) <= S::load(best + j)).bits());
      found = std::max(found, reaching >= count ? best[group] : -INFINITY);
    }
    return found;
  }

 private:
  static constexpr uint32_t ALL = (1u << S::size) - 1;

  struct Outcome {
    int64_t won = 0;
    int vectors = 0, pairs = 0;  // that are undecided
  };

  // Fills `undecided_` and `listed_`.
  HK_INLINE Outcome apply_lines(int64_t i, T threshold) {
    Outcome found;
    if constexpr (Kind::has_filter) {
      uint32_t any = 0;
      const auto own = sweep_.template query_terms<S>(i);
      const T* products = sweep_.dots_of(i);
      const Lines& lines = lines_for(i, threshold);
      const Line<S> above = lines.above;
      const Line<S> below = Counting && sweep_.is_fast(i) ? lines.below : Line<S>{S::all(NAN), S{}};
      const S product_error = product_error_;
      for (int64_t first = 0, end = sweep_.width; first < end; first += Lanes<T>::size)
        HK_UNROLL for (int64_t n = 0; n < Lanes<T>::size / S::size; ++n) {
          const int64_t j = first + n * S::size;
          const S product = S::load(products + j), rise = S::load(rise_ + j);
          const auto other = sweep_.template item_terms<S>(j);
          uint32_t left =
              ALL ^
              surely_below(product, own, other, in_band(above, j), rise, product_error).bits();
          if (Counting) {
            const uint32_t sure =
                surely_above(product, own, other, in_band(below, j), rise, product_error).bits();
            found.won += __builtin_popcount(sure), left &= ~sure;
          }
          any |= undecided_[uint64_t(j) / S::size] = left;
        }
      if (!any) return found;
    } else {
      std::fill_n(undecided_, sweep_.width / S::size, ALL);
    }
    for (int j = 0; j < sweep_.width; j += S::size) {  // listed without a branch
      const uint32_t left = undecided_[j / S::size];
      listed_[found.vectors] = j;
      found.vectors += left != 0, found.pairs += __builtin_popcount(left);
    }
    return found;
  }

  // Every line must then be drawn again, so a side that grows gets room to spare. Top-k goes
  // without while it can: its winners often have the most extreme terms, where a chord is tight.
  void widen_bands(T low, T high) {
    const T spare = Counting || ++widenings_ > 24 ? (high - low) / 64 : 0;
    if (low < low_) low_ = low - spare;
    if (high > high_) high_ = high + spare;
    const T band = (high_ - low_) / S::size;
    for (int n = 0; n < S::size; ++n)
      starts_.r[0][n] = low_ + n * band, ends_.r[0][n] = low_ + (n + 1) * band;
    inv_band_ = band > 0 ? 1 / band : 0;
    for (Lines& lines : lines_) lines.threshold = NAN;
  }

  HK_INLINE S in_band(S table, uint64_t j) const {
    return {isa::look_up<T>(table.r[0], bands_[j / S::size])};
  }
  HK_INLINE Line<S> in_band(Line<S> table, uint64_t j) const {
    return {in_band(table.start, j), in_band(table.slope, j)};
  }

  const Lines& lines_for(int64_t i, T threshold) {
    Lines& lines = lines_[i - sweep_.task.queries.begin];
    if (lines.threshold != threshold) {
      const auto own = sweep_.template query_terms<S>(i);
      lines.threshold = threshold;
      lines.above = Kind::chord(own, c_, scale_, S::all(threshold), starts_, ends_);
      if (Counting)
        lines.below = Kind::tangent_line(own, c_, scale_, S::all(threshold), starts_, ends_);
    }
    return lines;
  }

  // The logits of query i from column j on, and their error bounds.
  template <class Variant>
  HK_INLINE std::pair<S, S> matrix_form(Variant, int64_t i, int j, const T* biases) const {
    const auto own = sweep_.template query_terms<S>(i), other = sweep_.template item_terms<S>(j);
    const S product = S::load(sweep_.dots_of(i) + j), bias = S::load(biases + j);
    return {Variant::logit(product, own, other, c_, scale_, bias),
            Variant::error_bound(product, own, other, c_, scale_, bias, product_error_)};
  }

  // Closes the pairs of the listed vectors that the matrix form decides, and counts the winners.
  int64_t estimate(int64_t i, S threshold, int vectors) {
    int64_t won = 0;
    sweep_.template with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
      for (int n = 0; n < vectors; ++n) {
        const auto [logit, error_bound] = matrix_form(variant, i, listed_[n], sweep_.bias);
        uint32_t& left = undecided_[listed_[n] / S::size];
        left &= ~((logit + error_bound < threshold) | (logit <= S::all(-INFINITY))).bits();
        if (Counting) {
          const uint32_t sure = left & (threshold < logit - error_bound).bits();
          won += __builtin_popcount(sure), left &= ~sure;
        }
      }
    });
    return won;
  }

  Sweep<T>& sweep_;
  const S c_, scale_;
  S product_error_;
  T low_ = INFINITY, high_ = -INFINITY, inv_band_ = 0;  // the bands span all terms so far
  int widenings_ = 0;
  S starts_ = S::all(NAN), ends_ = starts_;
  std::vector<Lines> lines_;
  Integers<T> bands_[TILE_ITEMS / S::size];
  alignas(64) T rise_[TILE_ITEMS];
  uint32_t undecided_[TILE_ITEMS / S::size];  // the undecided pairs of each vector
  int listed_[TILE_ITEMS / S::size + 1];      // the first columns of the vectors that have any
};
