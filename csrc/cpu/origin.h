// Queries at the origin, such as padding. For some kinds of score their logits are the biases, and
// the ties among those would otherwise all go to the exact formula.
#pragma once

#include "sweep.h"

template <class T, class Kind>
class Origin {
  using V = Lanes<T>;

 public:
  explicit Origin(const Sweep<T>& sweep) : sweep_(sweep), holds_(sweep.task.queries.size()) {
    const Span queries = sweep.task.queries;
    for (int64_t i = queries.begin; Kind::zero_at_origin && i < queries.end; ++i) {
      const T* row = sweep.row_of(i);
      if (!std::all_of(row, row + sweep.p.d, [](T x) { return x == 0; })) continue;
      bool valid = true;  // a bad curvature shows in the terms
      for_fields(sweep.template query_terms<Vec<T>>(i),
                 [&](int, Vec<T> term) { valid &= std::isfinite(term.r[0][0]); });
      holds_[i - queries.begin] = valid;
    }
  }

  bool holds(int64_t query) const { return holds_[query - sweep_.task.queries.begin]; }

  // The exact logits of such a query with the current tile. NaN leaves one to the exact formula.
  const T* logits() {
    if (std::exchange(tile_, sweep_.items.begin) != sweep_.items.begin)
      for (int j = 0; j < sweep_.width; j += V::size)
        origin_logit(sweep_.item_terms(j), V::all(sweep_.scale), V::load(sweep_.bias + j))
            .store(logits_ + j);
    return logits_;
  }

 private:
  const Sweep<T>& sweep_;
  std::vector<char> holds_;
  int64_t tile_ = -1;  // the first item of the one that `logits_` is for
  alignas(64) T logits_[TILE_ITEMS];
};
