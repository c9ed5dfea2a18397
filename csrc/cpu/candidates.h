// For each query, the items that may be among its k best, judged by bounds on their logits.
#pragma once

#include <vector>

#include "best.h"
#include "sweep.h"

template <class T>
class Candidates {
  using V = Lanes<T>;
  struct State {
    int64_t size = 0, taken = 0;
    T threshold = -INFINITY;
    bool open = true;
  };

 public:
  Candidates(Span queries, int64_t k)
      : first_(queries.begin),
        k_(k),
        stride_(round_up(2 * k + TILE_ITEMS, V::size) + V::size + LANES<T>),
        states_(queries.size()),
        least_(queries.size() * stride_),
        most_(queries.size() * stride_),
        items_(queries.size() * stride_) {}

  // Whether the query has a list. It loses it if too many of its items are nearly tied.
  bool has(int64_t query) const { return !states_.empty() && states_[query - first_].open; }
  void drop(int64_t query) { states_[query - first_].open = false; }

  // A logit that k of the query's items surely reach.
  T threshold(int64_t query) const { return states_[query - first_].threshold; }

  // Adds the items `item` + j for the bits j of `lanes`, whose logits lie within these bounds.
  HK_INLINE void add(int64_t query, int64_t item, uint64_t lanes, const T* least, const T* most) {
    State& state = states_[query - first_];
    int64_t at = (query - first_) * stride_ + state.size;
    state.size += __builtin_popcountll(lanes);
    for (; lanes; lanes &= lanes - 1, ++at) {
      const int j = __builtin_ctzll(lanes);
      least_[at] = least[j], most_[at] = most[j], items_[at] = uint32_t(item + j);
    }
  }

  // To be called after each tile.
  void make_room(int64_t query) {
    State& state = states_[query - first_];
    if (state.size < 2 * k_) return;
    prune(query);
    state.open = state.size < 2 * k_ - k_ / 4;
  }

  // Raises the threshold, and removes the items that cannot reach it. The rest keep their order.
  void prune(int64_t query) {
    State& state = states_[query - first_];
    const int64_t start = (query - first_) * stride_;
    T *least = least_ + start, *most = most_ + start;
    uint32_t* items = items_ + start;
    const T threshold = state.threshold = reached_by_k(least, state.size, state.threshold);
    int64_t kept = 0;
    for (int64_t n = 0, size = state.size; n < size; ++n) {
      const T upper = most[n];
      least[kept] = least[n], most[kept] = upper, items[kept] = items[n];
      kept += !(upper < threshold);
    }
    state.size = kept;
  }

  // Calls use(item) for the query's items in this tile. Tiles come in the order of the additions.
  template <class Use>
  void take(int64_t query, Span tile, Use use) {
    State& state = states_[query - first_];
    const uint32_t* items = items_ + (query - first_) * stride_;
    int64_t n = state.taken;
    for (; n < state.size && items[n] >= tile.begin && items[n] < tile.end; ++n) use(items[n]);
    state.taken = n;
  }

 private:
  // A number that k of the values reach, and hardly more, or else `known`. It bisects the bits, so
  // outliers cost no more steps.
  T reached_by_k(T* values, int64_t count, T known) const {
    std::fill_n(values + count, V::size, T(NAN));
    auto low = Ordered<T>::bits(known), high = Ordered<T>::bits(INFINITY);
    while (high - low > 1) {
      const auto middle = low + (high - low) / 2;
      const V trial = V::all(Ordered<T>::value(middle));
      int64_t reaching = 0;
      for (int64_t n = 0; n < count; n += V::size)
        reaching += __builtin_popcountll((trial <= V::load(values + n)).bits());
      (reaching >= k_ ? low : high) = middle;
      if (reaching >= k_ && reaching <= k_ + k_ / 128) break;
    }
    return Ordered<T>::value(low);
  }

  int64_t first_, k_, stride_;
  std::vector<State> states_;
  Scratch<T> least_, most_;
  Scratch<uint32_t> items_;
};
