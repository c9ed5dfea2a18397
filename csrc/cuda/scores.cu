// A tile's logits, and their running log-sum-exp.
#include "tile.h"

namespace {

template <class T>
struct Scores {
  Tile<T> tile;
  T* out;  // may be the products themselves
  int64_t stride;
};

template <class Kind, class T>
HK_KERNEL logits_kernel(HK_ARGUMENTS Scores<T> job) {
  if (warp_number() >= job.tile.patches()) return;
  const Patch<T> patch(job.tile);
  patch.for_queries([&](int n, const Radial<T>& own, const T* products) HK_LAMBDA {
    T* out = job.out + patch.query(n) * job.stride;
    HK_UNROLL for (int e = 0; e < QUAD; ++e) {
      const T logit = Kind::general::logit(products[e], own, patch.item[e], patch.c, patch.scale,
                                           patch.bias[e]);
      if (patch.inside[e]) out[patch.column(e)] = logit;
      if (Kind::uses_distance) patch.mark(n, e, is_close(products[e], own, patch.item[e]));
    }
  });
}

template <class T>
HK_KERNEL close_logits_kernel(HK_ARGUMENTS Scores<T> job) {
  const Tile<T>& tile = job.tile;
  const QueryPart<T> own(tile);
  const int64_t query = own.query;
  if (query >= tile.queries()) return;
  const Team team(tile.team_bits);
  const int64_t group = query / tile.problem.u.count, row = query % tile.problem.u.count;
  T* out = job.out + query * job.stride;
  own.for_marked_words([&](int64_t first, uint32_t word) HK_LAMBDA {
    deal(word, team, [&](int bit, bool active) HK_LAMBDA {
      const T logit = exact_logit(tile, {group, row, first + bit});
      if (active && team.lane == 0) out[first + bit] = logit;
    });
  });
}

// Σ exp(logit) is sum · exp(top).
struct Running {
  double top, sum;
};

template <class T>
struct Sums {
  Tile<T> tile;
  const int64_t* skip;
  Running* running;
  double* total;
};

template <class T>
HK_KERNEL softmax_kernel(HK_ARGUMENTS Sums<T> job) {
  constexpr int HELD = 16;  // logits that a lane holds at once
  const Tile<T>& tile = job.tile;
  const QueryPart<T> own(tile);
  if (own.query >= tile.queries()) return;
  const T* logits = tile.products_of(own.query);
  const int64_t items = tile.problem.v.count,
                skip = job.skip ? job.skip[own.query] - tile.first_item : -1;
  const Running before = job.running[warp_number()];
  T top = T(before.top);
  double sum = lane_number() == 0 ? before.sum : 0, total = 0;
  HK_KEEP_LOOP for (int64_t first = own.part * HELD * WARP; first < items;
                    first += tile.parts * HELD * WARP) {
    const int count = int(smaller(items - first, HELD * WARP));
    const int skipped = skip >= first && skip < first + count ? int(skip - first) : -1;
    T held[HELD], highest = top, added = 0;
    HK_UNROLL for (int e = 0, j = lane_number(); e < HELD; ++e, j += WARP) {
      held[e] = j < count ? logits[first + j] : T(-INFINITY);
      if (j == skipped) held[e] -= T(INFINITY);  // a NaN stays
      highest = highest < held[e] ? held[e] : highest;
    }
    if (__any_sync(ALL_LANES, highest > top)) {
      HK_UNROLL for (int offset = 1; offset < WARP; offset *= 2) {
        const T other = __shfl_xor_sync(ALL_LANES, highest, offset);
        highest = highest < other ? other : highest;
      }
      sum *= math::exp(top - highest), top = highest;
    }
    const T shift = math::abs(top) < T(INFINITY) ? top : T(0);
    HK_UNROLL for (int e = 0; e < HELD; ++e) added += math::exp(held[e] - shift);
    sum += added, added = 0;
    if (!job.total) continue;
    HK_UNROLL for (int e = 0, j = lane_number(); e < HELD;
                   ++e, j += WARP) if (j < count && j != skipped &&
                                       tile.bias(0, first + j) != T(-INFINITY)) added += held[e];
    total += added;
  }
  sum = sum_lanes(sum), total = sum_lanes(total);
  if (lane_number() != 0) return;
  job.running[warp_number()] = {top, sum};
  if (job.total) job.total[warp_number()] += total;
}

const char* write_logits(const hk_problem* p, void* out, int64_t stride) {
  return with_formulas(p, [&](auto real, auto kind) {
    using T = decltype(real);
    const Scores<T> job{Tile<T>(p), (T*)out, stride};
    const char* failure =
        launch(logits_kernel<decltype(kind), T>, job.tile.patches(), p->queue, job);
    if (failure || !kind.uses_distance) return failure;
    return launch(close_logits_kernel<T>, job.tile.queries() * job.tile.parts, p->queue, job);
  });
}

}  // namespace

const char* hk_scores(const hk_problem* p, void* out) {
  return write_logits(p, out, ((const hk_tile*)p)->all_items);
}

const char* hk_softmax(const hk_problem* p, const int64_t* skip, void* lse, void* total) {
  if (const char* failure = write_logits(p, ((const hk_tile*)p)->product, p->v.count))
    return failure;
  return with_precision(p->is_double, [&](auto real) {
    using T = decltype(real);
    const Sums<T> job{Tile<T>(p), skip, (Running*)lse, (double*)total};
    return launch(softmax_kernel<T>, job.tile.queries() * job.tile.parts, p->queue, job);
  });
}
