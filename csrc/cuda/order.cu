// Top-k and rank. The matrix form with its error bound sorts out most pairs, and the exact formula
// decides the rest.
#include "tile.h"

namespace {

template <class T>
struct Filter {
  Tile<T> tile;
  const T* thresholds;
  unsigned long long* counts;  // null for top-k
};

// Marks the pairs that may reach their query's threshold. For rank it counts those that surely do,
// and leaves them unmarked; for top-k a marked pair's product makes way for a bound on its logit.
template <class Kind, class T>
HK_KERNEL filter_kernel(HK_ARGUMENTS Filter<T> job) {
  if (warp_number() >= job.tile.patches()) return;
  const Patch<T> patch(job.tile);
  const T product_error = T(job.tile.problem.product_error);
  int won = 0;  // by the query with this lane's number
  patch.for_queries([&](int n, const Radial<T>& own, const T* products) HK_LAMBDA {
    const T threshold = job.thresholds[patch.query(n)];
    HK_UNROLL for (int e = 0; e < QUAD; ++e) {
      const Radial<T>& other = patch.item[e];
      const T logit =
          Kind::general::logit(products[e], own, other, patch.c, patch.scale, patch.bias[e]);
      const T error_bound = Kind::general::error_bound(products[e], own, other, patch.c,
                                                       patch.scale, patch.bias[e], product_error);
      const bool open =
          patch.inside[e] && !(logit + error_bound < threshold) && logit != T(-INFINITY);
      const bool surely_above = open && job.counts && logit - error_bound > threshold;
      const int winners = __popc(__ballot_sync(ALL_LANES, surely_above));
      if (lane_number() == n) won += winners;
      if (open && !job.counts)
        job.tile.products_of(patch.query(n))[patch.column(e)] = logit + error_bound;
      patch.mark(n, e, open && !surely_above);
    }
  });
  if (won) atomicAdd(job.counts + patch.query(lane_number()), (unsigned long long)won);
}

template <class T>
HK_KERNEL count_kernel(HK_ARGUMENTS Filter<T> job) {
  const QueryPart<T> own(job.tile);
  if (own.query >= job.tile.queries()) return;
  const Team team(job.tile.team_bits);
  const T threshold = job.thresholds[own.query];
  unsigned long long won = 0;
  own.for_marked_words([&](int64_t first, uint32_t word) HK_LAMBDA {
    deal(word, team, [&](int bit, bool active) HK_LAMBDA {
      const T logit = exact_logit(job.tile, {0, own.query, first + bit});
      won += active && team.lane == 0 && !(logit < threshold) && logit != T(-INFINITY);
    });
  });
  if (won) atomicAdd(job.counts + own.query, won);
}

// The k best items that one warp has met so far, with the worst of them first. One lane keeps it.
template <class T>
struct Heap {
  T* values;
  int64_t* items;
  int64_t k;

  // Whether an item is listed before the one in `slot`: NaN, then the higher value, then the lower
  // index.
  HK_INLINE bool beats(T value, int64_t item, int64_t slot) const {
    const T other = values[slot];
    if (value > other || value < other) return value > other;
    return (value != value) == (other != other) ? item < items[slot] : value != value;
  }

  HK_INLINE void offer(T value, int64_t item) const {
    if (!beats(value, item, 0)) return;
    int64_t hole = 0;
    for (int64_t child = 1; child < k; child = 2 * hole + 1) {
      if (child + 1 < k && beats(values[child], items[child], child + 1)) ++child;
      if (!beats(value, item, child)) break;
      values[hole] = values[child], items[hole] = items[child], hole = child;
    }
    values[hole] = value, items[hole] = item;
  }
};

HK_INLINE bool is_among(const int64_t* sorted, int64_t count, int64_t item) {
  int64_t low = 0;
  for (int64_t high = count; low < high;) {
    const int64_t middle = (low + high) / 2;
    if (sorted[middle] < item)
      low = middle + 1;
    else
      high = middle;
  }
  return low < count && sorted[low] == item;
}

template <class T>
struct Selection {
  Tile<T> tile;
  Heap<T> heaps;  // one after another, for each part of each query
  const int64_t* exclude;
  int64_t excluded;
};

template <class T>
HK_KERNEL topk_kernel(HK_ARGUMENTS Selection<T> job) {
  const Tile<T>& tile = job.tile;
  const QueryPart<T> own(tile);
  if (own.query >= tile.queries()) return;
  const Team team(tile.team_bits);
  const int64_t k = job.heaps.k;
  const Heap<T> heap{job.heaps.values + warp_number() * k, job.heaps.items + warp_number() * k, k};
  const int64_t* exclude = job.exclude + own.query * job.excluded;
  const auto worst = [&]() HK_LAMBDA {
    return __shfl_sync(ALL_LANES, lane_number() == 0 ? heap.values[0] : T(0), 0);
  };
  T threshold = worst();
  own.for_marked_words([&](int64_t first, uint32_t word) HK_LAMBDA {
    // The threshold may have risen since the pairs were marked.
    const int64_t column = first + lane_number();
    const bool open = (word >> lane_number() & 1) &&
                      !(tile.products_of(own.query)[column] < threshold) &&
                      !is_among(exclude, job.excluded, tile.first_item + column);
    deal(__ballot_sync(ALL_LANES, open), team, [&](int bit, bool active) HK_LAMBDA {
      const T logit = exact_logit(tile, {0, own.query, first + bit});
      uint32_t left = __ballot_sync(ALL_LANES, active && team.lane == 0 && !(logit < threshold));
      HK_KEEP_LOOP for (; left; left &= left - 1) {
        const T value = __shfl_sync(ALL_LANES, logit, __ffs(left) - 1);
        const int64_t item = tile.first_item + first + __shfl_sync(ALL_LANES, bit, __ffs(left) - 1);
        if (lane_number() == 0) heap.offer(value, item);
      }
      threshold = worst();
    });
  });
}

const char* filter(const hk_problem* p, const void* thresholds, int64_t* counts) {
  return with_formulas(p, [&](auto real, auto kind) {
    using T = decltype(real);
    const Filter<T> job{Tile<T>(p), (const T*)thresholds, (unsigned long long*)counts};
    const char* failure =
        launch(filter_kernel<decltype(kind), T>, job.tile.patches(), p->queue, job);
    if (failure || !counts) return failure;
    return launch(count_kernel<T>, job.tile.queries() * job.tile.parts, p->queue, job);
  });
}

}  // namespace

const char* hk_count(const hk_problem* p, const void* threshold, int64_t* counts) {
  return filter(p, threshold, counts);
}

const char* hk_topk(const hk_problem* p, int64_t k, const int64_t* exclude, int64_t excluded,
                    void* values, int64_t* indices) {
  if (const char* failure = filter(p, ((const hk_tile*)p)->thresholds, nullptr)) return failure;
  return with_precision(p->is_double, [&](auto real) {
    using T = decltype(real);
    const Selection<T> job{Tile<T>(p), {(T*)values, indices, k}, exclude, excluded};
    return launch(topk_kernel<T>, job.tile.queries() * job.tile.parts, p->queue, job);
  });
}
