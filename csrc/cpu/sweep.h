// The walk that all catalogue ops share: one thread's queries against its items, tile by tile.
//
// A tile of items is packed once, and meets every block of queries. Their dot products stay in the
// cache, where each op runs its own epilogue over them.
#pragma once

#include <vector>

#include "block.h"
#include "division.h"
#include "product.h"

#include "../generated/tiles.h"

constexpr int TILE_QUERIES = 96, TILE_ITEMS = 256;
constexpr int FIELDS = sizeof(Radial<float>) / sizeof(float);

// The vectors that epilogues work on. A tile's width is a multiple of theirs.
template <class T>
using Lanes = Vec<T, 4>;
template <class T>
constexpr int TILE_VECTORS = TILE_ITEMS / Lanes<T>::size;

template <class Make>
HK_INLINE auto make_radial(Make field) {
  return Radial<decltype(field(0))>{field(0), field(1), field(2), field(3), field(4)};
}
template <class S, class Use>
HK_INLINE void for_fields(const Radial<S>& x, Use use) {
  use(0, x.factor), use(1, x.norm2), use(2, x.inv_gap), use(3, x.radius2), use(4, x.excess);
}

inline const hk_cpu_problem& extras(const hk_problem& p) { return (const hk_cpu_problem&)p; }

// Calls use(kind) with the struct that holds the formulas of this kind of score.
template <class Use>
void with_kind(const hk_problem& p, Use use) {
#define HK_CASE(number, Kind) \
  if (p.kind == number && Kind::per_query == bool(extras(p).per_query)) return use(Kind());
  HK_SCORE_KINDS(HK_CASE)
  HK_PER_QUERY_KINDS(HK_CASE)
#undef HK_CASE
}

// Each query's sorted list of items to leave out: of one width, or else between `starts`.
struct Exclusions {
  const int64_t *items, *starts;
  int64_t width = 0;

  // The positions of those of a query's exclusions that name one of `range`.
  Span among(int64_t query, Span range) const {
    if (!items) return {};
    const int64_t *first = items + (starts ? starts[query] : query * width),
                  *end = starts ? items + starts[query + 1] : first + width;
    first = std::lower_bound(first, end, range.begin);
    if (first == end || *first >= range.end) return {};
    return {first - items, std::lower_bound(first, end, range.end) - items};
  }
};

// A pair of the current tile that needs the exact formula.
template <class T>
struct Pair {
  int64_t query;
  int column;
  T bias, value = 0;  // `value` is its exact logit, once it is rescored
  bool is_target = false;
  Pair(int64_t i, int j, T offset) : query(i), column(j), bias(offset) {}
};

template <class T>
class Sweep {
 public:
  using V = Lanes<T>;

  Sweep(const hk_problem& problem, Task given, bool curvature_gradient = false)
      : p(problem),
        task(given),
        c(number(p.c)),
        scale(number(p.scale)),
        most_items(std::min<int64_t>(TILE_ITEMS, round_up(task.items.size(), V::size))),
        prologues_(extras(problem)),
        fast_from_(curvature_gradient ? FAST_FROM : FAST_FROM_WITH_LOG1P),
        staged_u_(p.u.dtype, p.u.row_stride, p.u.step, p.d, task.queries.size()),
        staged_v_(p.v.dtype, p.v.row_stride, p.v.step, p.d, most_items),
        panels_(few_queries() ? 0 : most_items * p.d + 1),
        buffer_(std::min<int64_t>(TILE_QUERIES, task.queries.size()) * (most_items + LANES<T>)),
        // The stride is no power of two, so that a column does not fall into one cache set.
        dots{buffer_, most_items + LANES<T>} {
    const int64_t first = task.queries.begin, count = task.queries.size();
    u_ = staged_u_.stage(rows_of(p.u), first, count);
    // Of the tasks that share some rows, the first writes their scalars out.
    const bool shared = prologues_.u.needed && task.items.begin > 0;
    if (shared) own_u_radial_ = Scratch<T>(FIELDS * count);
    u_radial_ = shared ? Output<T>{own_u_radial_, count} : fields_of(p.u, first);
    if (prologues_.u.needed) prologue(prologues_.u, u_, count, u_radial_);
  }

  // Calls on_block() for every block of queries, for every tile in order.
  template <class OnBlock>
  void run(OnBlock on_block) {
    for (int64_t first = task.items.begin; first < task.items.end; first += TILE_ITEMS)
      load_tile(first, first + TILE_ITEMS), for_each_block(on_block);
  }

  // `next` is the first item of the tile that will follow.
  void load_tile(int64_t first, int64_t next) {
    upcoming_ = {next, std::min(next + TILE_ITEMS, task.items.end)};
    items = {first, std::min(first + TILE_ITEMS, task.items.end)};
    const int count = int(items.size());
    width = int(round_up(count, V::size));
    v = staged_v_.stage(rows_of(p.v), first, count, p.v.count - items.end);
    if (!few_queries() && !known_products) pack_panels<T>(panels_, v, count, width, p.d);
    if (prologues_.v.needed) prologue(prologues_.v, v, count, {radial_[0], TILE_ITEMS});
    // Padding repeats the last item, so it widens no bound, and is removed by its bias.
    for (int field = 0; field < FIELDS; ++field) {
      if (!prologues_.v.needed)
        std::copy_n(fields_of(p.v, first)[field], count, radial_[field]);
      else if (p.v.radial && task.queries.begin == 0)
        std::copy_n(radial_[field], count, fields_of(p.v, first)[field]);
      std::fill(radial_[field] + count, radial_[field] + width, radial_[field][count - 1]);
    }
    if (p.bias)
      std::copy_n((const T*)p.bias + task.group * p.bias_stride + first, count, bias);
    else
      std::fill_n(bias, count, T(0));
    std::fill(bias + count, bias + width, -INFINITY);
    V least = V::all(INFINITY), most{};
    for (int j = 0; j < width; j += V::size)
      least = math::min(least, item(j).norm2), most = math::max(most, item(j).excess);
    least_norm2_ = math::least(least);
    any_cut_ = sum_lanes(most) > 0;
  }

  template <class OnBlock>
  void for_each_block(OnBlock on_block) {
    for (int64_t first = task.queries.begin; first < task.queries.end; first += TILE_QUERIES) {
      queries = {first, std::min(first + TILE_QUERIES, task.queries.end)};
      if (known_products)
        for (int64_t i = queries.begin; i < queries.end; ++i)
          std::fill(std::copy_n(in_matrix(known_products, i), items.size(), dots_of(i)),
                    dots_of(i) + width, T(0));
      else
        few_queries() ? multiply_rows() : multiply_panels();
      on_block();
    }
  }

  // The rows of the block's queries.
  Matrix<T> u() const { return {u_[queries.begin - task.queries.begin], u_.stride}; }
  T* dots_of(int64_t query) const { return dots[query - queries.begin]; }

  // Where the tile starts for query i, in a contiguous [G, B, N] matrix.
  T* in_matrix(T* all, int64_t i) const {
    return all + (task.group * p.u.count + i) * p.v.count + items.begin;
  }

  template <class S = V>
  HK_INLINE Radial<S> query(int64_t i) const {
    return make_radial([&](int field) HK_LAMBDA { return S::all(query_field(field, i)); });
  }
  template <class S = V>
  HK_INLINE Radial<S> item(int64_t column) const {
    return make_radial([&](int field) HK_LAMBDA { return S::load(radial_[field] + column); });
  }

  bool is_fast(int64_t i) const {
    const auto own = make_radial([&](int field) { return query_field(field, i); });
    if (prologues_.per_query) return !(own.excess > 0);  // `Polar.general`
    return !any_cut_ && !(own.excess > 0) && !(c * (own.norm2 + least_norm2_) < fast_from_);
  }

  // Calls use(variant) with the formulas that are right for this query and tile.
  template <class Kind, class Use>
  HK_INLINE void with_variant(int64_t i, Use use) const {
    if (!Kind::uses_distance || is_fast(i))
      use(typename Kind::fast());
    else if constexpr (Kind::uses_distance)
      use(typename Kind::general());
  }

  // The tile's biases less item `skip[i]` and the excluded ones. They last until the next call.
  const T* bias_for(int64_t i, const int64_t* skip) {
    const Span excluded = Exclusions{prologues_.excluded, prologues_.starts}.among(i, items);
    const bool skips = skip && holds(skip[i]);
    if (!skips && !excluded.size()) return bias;
    std::copy_n(bias, width, skipping_);
    if (skips) skipping_[skip[i] - items.begin] = -INFINITY;
    for (int64_t n = excluded.begin; n < excluded.end; ++n)
      skipping_[prologues_.excluded[n] - items.begin] = -INFINITY;
    return skipping_;
  }

  bool holds(int64_t item) const { return item >= items.begin && item < items.end; }

  // Queues the block's pairs with the items `skip`, if the problem has a place for their values.
  void queue_targets(const int64_t* skip) {
    for (int64_t i = queries.begin; prologues_.targets && i < queries.end; ++i)
      if (const int64_t column = skip[i] - items.begin; holds(skip[i]))
        queued.emplace_back(i, int(column), bias[column]).is_target = true;
  }

  // Queues the pairs of query i from column j on that the bits of `lanes` mark.
  void queue(int64_t i, int j, uint64_t lanes, const T* biases) {
    for (; lanes; lanes &= lanes - 1) {
      const int column = j + __builtin_ctzll(lanes);
      if (column < items.size()) queued.emplace_back(i, column, biases[column]);
    }
  }

  // Calls use(column, logits, kept) for each vector of query i, and queues the close pairs, whose
  // logits are not yet right.
  template <class Kind, class Variant, class Use>
  HK_INLINE void for_logits(Variant, int64_t i, const T* biases, Use use) {
    uint64_t close[TILE_VECTORS<T>], any = 0;
    const auto own = query(i);
    const V all_c = V::all(c), all_scale = V::all(scale);
    const T* products = dots_of(i);
    for (int j = 0, end = width; j < end; j += V::size) {
      const V product = V::load(products + j);
      const auto other = item(j);
      if constexpr (Kind::uses_distance && Kind::per_query)
        any |= close[j / V::size] = Kind::is_close(product, own, other).bits();
      else if constexpr (Kind::uses_distance)
        any |= close[j / V::size] = is_close(product, own, other).bits();
      V kept[Variant::KEPT + 1];
      use(j, Variant::logit(product, own, other, all_c, all_scale, V::load(biases + j), kept),
          kept);
    }
    for (int j = 0; any && j < width; j += V::size) queue(i, j, close[j / V::size], biases);
  }

  // Writes the logits of query i to `out`, which may be its dot products.
  template <class Kind>
  void logits(int64_t i, const T* biases, T* out) {
    const int count = out == dots_of(i) ? width : int(items.size());
    with_variant<Kind>(i, [&](auto variant) HK_LAMBDA {
      for_logits<Kind>(variant, i, biases,
                       [=](int j, V found, V*) HK_LAMBDA { found.store(out + j, count - j); });
    });
  }

  // Gives each queued pair its exact logit.
  void rescore() {
    for_queued(
        p.rescore, [](Block<T>&, int, Pair<T>&) {},
        [](Block<T>& block, int lane, Pair<T>& pair) { pair.value = block.results[0][lane]; });
  }

  // Runs a rescoring kernel on the queued pairs, with before(block, lane, pair) and after(…).
  template <class Before, class After>
  void for_queued(int64_t kernel, Before before, After after) {
    using In = Rescore::scalar_in;
    if (queued.empty()) return;
    Block<T> block;
    block.d = p.d, block.writes = true;
    memset(block.scalars, 0, sizeof block.scalars);
    Block<T>::Scalar::all(c).store(block.scalars[In::c]);
    Block<T>::Scalar::all(scale).store(block.scalars[In::scale]);
    Block<T>::Scalar::all(T(p.kind)).store(block.scalars[In::kind]);
    for (size_t first = 0; first < queued.size(); first += Block<T>::ROWS) {
      block.count = int(std::min<size_t>(Block<T>::ROWS, queued.size() - first));
      for (int lane = 0; lane < block.count; ++lane) {
        Pair<T>& pair = queued[first + lane];
        block.in[Rescore::row_in::u][lane] = u_[pair.query - task.queries.begin];
        block.in[Rescore::row_in::v][lane] = v[pair.column];
        for (int field = 0; field < FIELDS; ++field) {
          block.scalars[In::u_factor + field][lane] = query_field(field, pair.query);
          block.scalars[In::v_factor + field][lane] = radial_[field][pair.column];
        }
        block.scalars[In::bias][lane] = pair.bias;
        before(block, lane, pair);
      }
      row_kernel<T>(kernel)(block);
      for (int lane = 0; lane < block.count; ++lane) after(block, lane, queued[first + lane]);
    }
  }

  const hk_problem& p;
  const Task task;
  const T c, scale;
  const int64_t most_items;
  Span queries, items;  // of the current block and tile
  int width;            // of the tile, padded
  Matrix<T> v;          // the tile's rows
  alignas(64) T bias[TILE_ITEMS];
  std::vector<Pair<T>> queued;
  T* known_products = nullptr;  // [G, B, N], if they need not be computed

 private:
  static T number(hk_number x) { return x.data ? *(const T*)x.data : T(x.value); }
  const void* rows_of(const hk_side& x) const {
    return advance(x.rows, x.dtype, task.group * x.group_stride);
  }

  // The `Radial` scalars of a side, from row `first` on.
  Output<T> fields_of(const hk_side& x, int64_t first) const {
    return {(T*)x.radial + task.group * x.radial_group_stride + first, x.field_stride};
  }
  HK_INLINE T query_field(int field, int64_t i) const {
    return u_radial_[field][i - task.queries.begin];
  }

  // Works out the `Radial` scalars of some rows while they are in the cache for the product.
  void prologue(const hk_prologue& x, Matrix<T> rows, int64_t count, Output<T> out) {
    using S = typename Block<T>::Scalar;
    const RowKernel<T> kernel = row_kernel<T>(prologues_.prologue_kernel);
    Block<T> block;
    block.d = p.d, block.writes = false;
    S::all(c).store(block.scalars[Prologue::scalar_in::c]);
    S::all(T(p.kind)).store(block.scalars[Prologue::scalar_in::kind]);
    S::all(T(x.margin)).store(block.scalars[Prologue::scalar_in::margin0]);
    for (int64_t first = 0; first < count; first += S::size) {
      block.count = int(std::min<int64_t>(S::size, count - first));
      for (int lane = 0; lane < block.count; ++lane) block.in[0][lane] = rows[first + lane];
      if (few_queries()) prefetch(S::size / 2);
      kernel(block);
      for (int field = 0; field < FIELDS; ++field)
        S::load(block.results[field]).store(out[field] + first, block.count);
    }
  }

  // So few that packing the items would cost more than it saves.
  bool few_queries() const { return task.queries.size() <= 2; }

  void multiply_panels() {
    for (int j = 0; j < width; j += PANEL<T>)
      for (int64_t i = 0; i < queries.size(); i += PREFETCH_EVERY) {
        prefetch(PREFETCH_EVERY * PANEL<T> / task.queries.size() + 1);
        multiply<T>({dots[i] + j, dots.stride}, {u()[i], u_.stride, 1},
                    {panels_ + j * p.d, PANEL<T>},
                    std::min<int64_t>(PREFETCH_EVERY, queries.size() - i), p.d, PANEL<T>, false);
      }
  }

  void multiply_rows() {
    using S = Vec<T>;
    const int64_t count = items.size(), d = p.d;
    for (int64_t i = 0; i < queries.size(); ++i)
      for (int64_t j = 0; j < width; j += S::size) {
        prefetch(prologues_.v.needed ? S::size / 2 : S::size);
        S sums[S::size] = {};
        const auto add = [&](int64_t k, auto... width) HK_LAMBDA {
          const S own = S::load(u()[i] + k);
          HK_UNROLL for (int n = 0; n < S::size; ++n) if (j + n < count) sums[n] =
              sums[n] + own * S::load(v[j + n] + k, width...);
        };
        for (int64_t k = 0; k + S::size <= d; k += S::size) add(k);
        if (d % S::size) add(d - d % S::size, d % S::size);
        sum_each(sums).store(dots[i] + j);
      }
  }

  // Fetches some rows of the next tile, so that they arrive while this one is multiplied.
  HK_INLINE void prefetch(int64_t rows) {
    if (p.v.step != 1) return;
    const int64_t first = upcoming_.begin, end = std::min(first + rows, upcoming_.end);
    if (first >= end) return;
    const int64_t size = size_of(p.v.dtype), run = p.v.row_stride == p.d ? end - first : 1;
    const char* table = (const char*)rows_of(p.v);
    for (int64_t row = first; row < end; row += run)
      for (int64_t at = 0; at < run * p.d * size; at += 64)
        __builtin_prefetch(table + row * p.v.row_stride * size + at, 0, 2);
    for (int64_t row = round_up(first, 64 / sizeof(T)); row < end; row += 64 / sizeof(T))
      for (int field = 0; p.v.radial && field < FIELDS; ++field)
        __builtin_prefetch(fields_of(p.v, row)[field], 0, 2);
    upcoming_.begin = end;
  }

  static constexpr int PREFETCH_EVERY =
      24;  // queries; a longer burst of prefetches stalls the core
  Span upcoming_{};
  const hk_cpu_problem& prologues_;
  const T fast_from_;
  StagedRows<T> staged_u_, staged_v_;
  Scratch<T> panels_, buffer_, own_u_radial_;
  Matrix<T> u_;
  Output<T> u_radial_;  // of the task's queries
  alignas(64) T radial_[FIELDS][TILE_ITEMS], skipping_[TILE_ITEMS];
  T least_norm2_;
  bool any_cut_;

 public:
  const Output<T> dots;  // of the current block with the current tile
};
