// The gradients of Σ weight · logit over one tile. One warp writes each sum, so there are no
// atomics.
#include "tile.h"

namespace {

// A query sums for its fields, c and scale; an item for its fields and its bias.
constexpr int QUERY_SUMS = FIELDS + 2, ITEM_SUMS = FIELDS + 1;

template <class T>
struct Backward {
  Tile<T> tile;
  hk_weights weights;
  hk_gradients out;

  HK_INLINE T& query_sum(int64_t patch, int which, int64_t query) const {
    return ((T*)out.u_radial)[(patch * QUERY_SUMS + which) * tile.queries() + query];
  }
  HK_INLINE T& item_sum(int64_t patch, int which, int64_t item) const {
    return ((T*)out.v_radial)[(patch * ITEM_SUMS + which) * tile.items() + item];
  }
  HK_INLINE T dense_weight(Pair pair) const {
    const int64_t* stride = weights.stride;
    return ((const T*)weights
                .dense)[pair.group * stride[0] + pair.row * stride[1] + pair.column * stride[2]];
  }
};

// One query's softmax weights.
template <class T>
struct SoftmaxRow {
  T lse = 0, factor = 0, uniform = 0;
  int64_t skip = -1;

  HK_INLINE SoftmaxRow(const Backward<T>& job, int64_t row) {
    const hk_weights& given = job.weights;
    if (given.dense) return;
    lse = ((const T*)given.lse)[row], factor = ((const T*)given.factor)[row];
    if (given.uniform) uniform = ((const T*)given.uniform)[row];
    if (given.skip) skip = given.skip[row] - job.tile.first_item;
  }
  HK_INLINE T weight(int64_t column, T logit, T bias) const {
    return column == skip || bias == T(-INFINITY) ? T(0)
                                                  : factor * math::exp(logit - lse) + uniform;
  }
};

// Replaces the products by their gradients, and leaves each patch's sums for the scalars.
template <class Kind, class T>
HK_KERNEL backward_kernel(HK_ARGUMENTS Backward<T> job) {
  const Tile<T>& tile = job.tile;
  if (warp_number() >= tile.patches()) return;
  const Patch<T> patch(tile);
  T item_sums[QUAD][ITEM_SUMS] = {};
  uint32_t item_marks[QUAD] = {};
  patch.for_queries([&](int n, const Radial<T>& own, const T* products) HK_LAMBDA {
    const SoftmaxRow<T> softmax(job, patch.row(n));
    T sums[QUERY_SUMS] = {}, weights[QUAD] = {};
    HK_UNROLL for (int e = 0; e < QUAD; ++e) if (job.weights.dense && patch.inside[e]) weights[e] =
        job.dense_weight({patch.group, patch.row(n), patch.column(e)});
    HK_UNROLL for (int e = 0; e < QUAD; ++e) {
      const Radial<T>& other = patch.item[e];
      const T logit =
          Kind::general::logit(products[e], own, other, patch.c, patch.scale, patch.bias[e]);
      const bool close = Kind::uses_distance && is_close(products[e], own, other);
      const T given =
          job.weights.dense ? weights[e] : softmax.weight(patch.column(e), logit, patch.bias[e]);
      const T weight = close || !patch.inside[e] ? T(0) : given;
      const auto found = Kind::general::logit_backward(products[e], own, other, patch.c,
                                                       patch.scale, patch.bias[e], weight);
      if (patch.inside[e]) tile.products_of(patch.query(n))[patch.column(e)] = found.product;
      const auto u = same_bits<Fields<T>>(found.u), v = same_bits<Fields<T>>(found.v);
      HK_UNROLL for (int f = 0; f < FIELDS; ++f) sums[f] += u.at[f], item_sums[e][f] += v.at[f];
      sums[FIELDS] += found.c, sums[FIELDS + 1] += found.scale, item_sums[e][FIELDS] += found.bias;
      if (Kind::uses_distance) patch.mark(n, e, close), item_marks[e] |= uint32_t(close) << n;
    }
    T kept = 0;
    HK_UNROLL for (int f = 0; f < QUERY_SUMS; ++f) {
      const T sum = sum_lanes(sums[f]);
      if (lane_number() == f) kept = sum;
    }
    if (lane_number() < QUERY_SUMS)
      job.query_sum(patch.across, lane_number(), patch.query(n)) = kept;
  });
  HK_UNROLL for (int e = 0; e < QUAD; ++e) {
    if (!patch.inside[e]) continue;
    const int64_t item = patch.group * tile.problem.v.count + patch.column(e);
    HK_UNROLL for (int f = 0; f < ITEM_SUMS; ++f) job.item_sum(patch.down, f, item) =
        item_sums[e][f];
    if (Kind::uses_distance) tile.marks_of_item(item)[patch.down] = item_marks[e];
  }
}

// The backward pass of each team's close pair, of which only the side that the warp owns is kept.
template <class T>
struct CloseGradients : PairInputs<T, CloseGradients<T>, true> {
  bool for_item, active;
  T weight;
  T* row;   // the gradient of the warp's query or item, or null
  T* sums;  // this lane's share of that row's sums

  HK_INLINE T scalar(int i) const {
    return i == Rescore::scalar_in::grad_result0
               ? weight
               : PairInputs<T, CloseGradients<T>, true>::scalar(i);
  }
  HK_INLINE bool writes() const { return row; }
  HK_INLINE void store(int i, int64_t column, int count, Quad<T> values) const {
    if (i != for_item) return;
    HK_UNROLL for (int e = 0; e < QUAD; ++e) {
      const T sum = sum_lanes(active ? values.at[e] : T(0), this->team.size);
      if (this->team.number == 0 && e < count) row[column + e] += sum;
    }
  }
  HK_INLINE void result(int i, T value) const {
    using Out = Rescore::scalar_out;
    const bool of_item = i == Out::grad_bias || is_field(i, Out::grad_v_factor);
    const int first = of_item ? Out::grad_v_factor : Out::grad_u_factor;
    const int which = is_field(i, first) ? i - first : FIELDS + (i == Out::grad_scale);
    if (active && this->team.lane == 0 && of_item == for_item) sums[which] += value;
  }
};

// A warp for each query, then one for each item, adds the gradients of its close pairs.
template <class Formula, class T>
HK_KERNEL close_backward_kernel(HK_ARGUMENTS Backward<T> job) {
  const Tile<T>& tile = job.tile;
  if (warp_number() >= tile.queries() + tile.items()) return;
  const bool for_item = warp_number() >= tile.queries();
  const int64_t index = warp_number() - (for_item ? tile.queries() : 0);
  const int64_t count = for_item ? tile.problem.v.count : tile.problem.u.count;
  const uint32_t* words = for_item ? tile.marks_of_item(index) : tile.marks_of_query(index);
  T* rows = (T*)(for_item ? job.out.v : job.out.u);
  T sums[QUERY_SUMS] = {};
  bool any = false;
  for_marked_words(
      words, for_item ? tile.patches_down() : tile.words_a_query(), 0, 1,
      [&](int64_t first, uint32_t word) HK_LAMBDA {
        any = true;
        deal(word, Team(tile.team_bits), [&](int bit, bool active) HK_LAMBDA {
          const int64_t group = index / count, own = index % count, other = first + bit;
          const Pair pair{group, for_item ? other : own, for_item ? own : other};
          const T weight = job.weights.dense ? job.dense_weight(pair)
                                             : SoftmaxRow<T>(job, pair.row)
                                                   .weight(pair.column, exact_logit(tile, pair),
                                                           tile.bias(group, pair.column));
          T* row = rows ? rows + index * tile.problem.d : nullptr;
          CloseGradients<T> operands{{tile, pair}, for_item, active, weight, row, sums};
          Formula::run(operands);
        });
      });
  if (!any) return;
  HK_UNROLL for (int f = 0; f < QUERY_SUMS; ++f) {
    const T sum = sum_lanes(sums[f]);
    if (lane_number() != 0) continue;
    if (!for_item)
      job.query_sum(0, f, index) += sum;
    else if (f < ITEM_SUMS)
      job.item_sum(0, f, index) += sum;
  }
}

}  // namespace

const char* hk_backward(const hk_problem* p, const hk_weights* weights, const hk_gradients* out) {
  return with_formulas(p, [&](auto real, auto kind) {
    using T = decltype(real);
    const Backward<T> job{Tile<T>(p), *weights, *out};
    const char* failure =
        launch(backward_kernel<decltype(kind), T>, job.tile.patches(), p->queue, job);
    if (failure || !kind.uses_distance) return failure;
    const auto close = p->rescore == numbers::ball_rescore
                           ? close_backward_kernel<kernels::ball_rescore_backward, T>
                           : close_backward_kernel<kernels::polar_rescore_backward, T>;
    return launch(close, job.tile.queries() + job.tile.items(), p->queue, job);
  });
}
