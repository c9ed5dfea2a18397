// The walk that all catalogue ops share: one thread's queries against its items, tile by tile.
//
// A tile of items is packed once, and meets every block of queries. Their dot products stay in the
// cache, where each op runs its own epilogue over them. Where many pairs are close, a block may be
// *separated*: it then holds ‖x − y‖² for the points in the ball, summed from their differences.
#pragma once

#include <vector>

#include "block.h"
#include "division.h"
#include "points.h"
#include "product.h"
#include "quantised.h"

#include "../generated/tiles.h"

constexpr int TILE_QUERIES = 96, TILE_ITEMS = 256;
constexpr int FIELDS = sizeof(Radial<float>) / sizeof(float);
enum { FACTOR, NORM2 };  // the fields that stand for constants in a separated block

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
        curvature_gradient_(curvature_gradient),
        staged_u_(p.u.dtype, p.u.row_stride, p.u.step, p.d, task.queries.size()),
        staged_v_(p.v.dtype, p.v.row_stride, p.v.step, p.d, most_items),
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
    const T coarseness = use_quantised ? quantised_.error(items) : INFINITY;
    is_quantised_ = coarseness < COARSEST;
    product_error = T(p.product_error) + (is_quantised_ ? coarseness : 0);
    v = is_quantised_ ? staged_v_.reserve(rows_of(p.v), first, p.v.count - items.end)
                      : staged_v_.stage(rows_of(p.v), first, count, p.v.count - items.end);
    rows_packed_ = has_points_ = false;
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
    for (int j = 0; j < width; j += V::size) {
      const auto terms = item_terms(j);
      least = math::min(least, terms.norm2), most = math::max(most, terms.excess);
    }
    least_norm2_ = math::least(least);
    any_cut_ = sum_lanes(most) > 0;
  }

  // Lets blocks be separated, for an op that would recompute all their close pairs.
  template <class Kind>
  void allow_separating() {
    may_separate_ = Kind::uses_distance && !Kind::per_query;
  }

  template <class OnBlock>
  void for_each_block(OnBlock on_block) {
    for_each_unfilled_block([&] { fill_block(), on_block(); });
  }
  template <class OnBlock>
  void for_each_unfilled_block(OnBlock on_block) {
    for (int64_t first = task.queries.begin; first < task.queries.end; first += TILE_QUERIES)
      queries = {first, std::min(first + TILE_QUERIES, task.queries.end)}, on_block();
  }

  // Works out the block's dot products, or its separations. The choice rests on the data alone, so
  // a backward pass makes the same one as its forward pass.
  void fill_block() {
    separated = stays_separated_ && !known_products && !saved_products;
    if (!separated) {
      fill_products();
      if (!may_separate_ || close_share() <= MANY_CLOSE) return;
      separated = true;
    }
    fill_separations();
    stays_separated_ = close_share() > MANY_CLOSE / 2;
  }

  // The block's part of a matrix that has a row for each of the task's queries.
  Matrix<T> of_block(Matrix<T> all) const {
    return {all[queries.begin - task.queries.begin], all.stride};
  }
  Matrix<T> u() const { return of_block(u_); }
  const T* row_of(int64_t query) const { return u_[query - task.queries.begin]; }
  T* dots_of(int64_t query) const { return dots[query - queries.begin]; }

  // Where the tile starts for query i, in a contiguous [G, B, N] matrix.
  T* in_matrix(T* all, int64_t i) const {
    return all + (task.group * p.u.count + i) * p.v.count + items.begin;
  }

  // The terms that go with the block's numbers in the epilogue.
  template <class S = V>
  HK_INLINE Radial<S> query(int64_t i) const {
    auto terms = query_terms<S>(i);
    if (separated)
      terms.factor = splat<S>(SEPARATED_QUERY_FACTOR),
      terms.norm2 = splat<S>(SEPARATED_QUERY_NORM2);
    return terms;
  }
  template <class S = V>
  HK_INLINE Radial<S> item(int64_t column) const {
    const T* first = radial_[0] + column + separated * (FIELDS * TILE_ITEMS);
    return make_radial([&](int field) HK_LAMBDA { return S::load(first + field * TILE_ITEMS); });
  }

  // The rows' own terms.
  template <class S = V>
  HK_INLINE Radial<S> query_terms(int64_t i) const {
    return make_radial([&](int field) HK_LAMBDA { return S::all(query_field(field, i)); });
  }
  template <class S = V>
  HK_INLINE Radial<S> item_terms(int64_t column) const {
    return make_radial([&](int field) HK_LAMBDA { return S::load(radial_[field] + column); });
  }

  bool is_fast(int64_t i) const {
    const auto own = make_radial([&](int field) { return query_field(field, i); });
    if (prologues_.per_query) return !(own.excess > 0);  // `Polar.general`
    if (any_cut_ || own.excess > 0 || c < T(FAST_FROM_WITH_LOG1P)) return false;
    if (separated) return !curvature_gradient_;
    const T from = T(curvature_gradient_ ? FAST_FROM : FAST_FROM_WITH_LOG1P);
    return !(c * (own.norm2 + least_norm2_) < from);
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
    const Span excluded = exclusions.among(i, items);
    const bool skips = skip && holds(skip[i]);
    if (!skips && !excluded.size()) return bias;
    std::copy_n(bias, width, skipping_);
    if (skips) skipping_[skip[i] - items.begin] = -INFINITY;
    for (int64_t n = excluded.begin; n < excluded.end; ++n)
      skipping_[exclusions.items[n] - items.begin] = -INFINITY;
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
    for (size_t n = 0; is_quantised_ && n < queued.size(); ++n) staged_v_.fill(queued[n].column);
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
        block.in[Rescore::row_in::u][lane] = row_of(pair.query);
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
  Exclusions exclusions{extras(p).excluded, extras(p).starts};
  // [G, B, N] dot products to read in place of computing them, and to write.
  T *known_products = nullptr, *saved_products = nullptr;
  // Whether the tiles to come may take rough products from the 8-bit copy. It needs known terms.
  bool use_quantised = false;
  T product_error;               // of the current tile, relative to ‖u‖‖v‖
  bool separated = false;        // of the current block
  Points<T> u_points, v_points;  // of the task and of the tile, once a block is separated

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

  void fill_products() {
    if (known_products) {
      for (int64_t i = queries.begin; i < queries.end; ++i)
        std::fill(std::copy_n(in_matrix(known_products, i), items.size(), dots_of(i)),
                  dots_of(i) + width, T(0));
      return;
    }
    if (is_quantised_) return fill_rough_products();
    if (!rows_packed_) pack(row_panels_, v), rows_packed_ = true;
    sum_pairs(Term::product, u(), v, row_panels_);
    for (int64_t i = queries.begin; saved_products && i < queries.end; ++i)
      std::copy_n(dots_of(i), items.size(), in_matrix(saved_products, i));
  }

  void fill_rough_products() {
    if constexpr (std::is_same_v<T, float>)
      for (int64_t i = queries.begin; i < queries.end; ++i) {
        prefetch_terms(upcoming_);
        quantised_.multiply(dots_of(i), row_of(i), items, std::exchange(upcoming_, Span{}));
        std::fill(dots_of(i) + items.size(), dots_of(i) + width, T(0));
      }
  }

  void fill_separations() {
    using S = Vec<T>;
    if (!u_points.exist()) {
      u_points = Points<T>(task.queries.size(), p.d), v_points = Points<T>(most_items, p.d);
      u_points.load(u_, u_radial_[FACTOR], task.queries.size());
      std::fill_n(radial_[FIELDS + FACTOR], TILE_ITEMS, T(SEPARATED_ITEM_FACTOR));
      std::fill_n(radial_[FIELDS + NORM2], TILE_ITEMS, T(SEPARATED_ITEM_NORM2));
    }
    if (!has_points_) {
      v_points.load(v, radial_[FACTOR], items.size());
      pack(point_panels_, v_points.matrix());
      for (int field = NORM2 + 1; field < FIELDS; ++field)
        std::copy_n(radial_[field], width, radial_[FIELDS + field]);
      has_points_ = true;
    }
    sum_pairs(Term::squared_difference, of_block(u_points.matrix()), v_points.matrix(),
              point_panels_);
    for (int64_t i = queries.begin; i < queries.end; ++i) {
      const auto own = query_terms<S>(i);
      if (!is_rounded(own).bits()) continue;
      T* row = dots_of(i);
      for (int j = 0; j < width; j += S::size)
        trusted_separation(S::load(row + j), own, item_terms<S>(j)).store(row + j);
    }
  }

  // The share of the block's pairs that are close, from a sample of all its rows and columns.
  double close_share() const {
    using S = Vec<T>;
    const int count = int(items.size());
    int close = 0, sampled = 0, j = 0;
    int64_t i = queries.begin;
    for (int64_t n = std::max<int64_t>(queries.size(), width / S::size); n > 0; --n) {
      const S number = S::load(dots_of(i) + j);
      const auto own = query_terms<S>(i), other = item_terms<S>(j);
      const int lanes = std::min(S::size, count - j);
      const auto found = separated ? is_small(number, own, other) : is_close(number, own, other);
      close += __builtin_popcountll(found.bits() << (64 - lanes)), sampled += lanes;
      i = i + 1 < queries.end ? i + 1 : queries.begin, j = j + S::size < count ? j + S::size : 0;
    }
    const double share = double(close) / sampled;
    return share * double(queries.size() * count) < FEW_CLOSE ? 0 : share;
  }

  void pack(Scratch<T>& panels, Matrix<T> rows) {
    if (few_queries()) return;
    if (!panels) panels = Scratch<T>(most_items * p.d + 1);
    pack_panels<T>(panels, rows, items.size(), width, p.d);
  }

  // Fills the block from its queries, and from the items as rows or as panels.
  void sum_pairs(Term term, Matrix<T> own, Matrix<T> rows, const T* panels) {
    constexpr int lanes = LANES<T>;
    if (few_queries()) {
      for (int64_t i = 0; i < queries.size(); ++i)
        for (int64_t j = 0; j < width; j += lanes) {
          prefetch(prologues_.v.needed ? lanes / 2 : lanes);
          sum_with_rows<T>(term, own[i], {rows[j], rows.stride}, items.size() - j, p.d)
              .store(dots[i] + j);
        }
      return;
    }
    for (int j = 0; j < width; j += PANEL<T>)
      for (int64_t i = 0; i < queries.size(); i += MOST_ROWS) {
        prefetch(MOST_ROWS * PANEL<T> / task.queries.size() + 1);  // a longer burst stalls the core
        sum_with_panel<T>(term, {dots[i] + j, dots.stride}, {own[i], own.stride}, panels + j * p.d,
                          std::min(MOST_ROWS, queries.size() - i), p.d);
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
    prefetch_terms({first, end});
    upcoming_.begin = end;
  }
  HK_INLINE void prefetch_terms(Span rows) const {
    constexpr int line = 64 / sizeof(T);
    for (int64_t row = round_up(rows.begin, line); row < rows.end; row += line)
      for (int field = 0; p.v.radial && field < FIELDS; ++field)
        __builtin_prefetch(fields_of(p.v, row)[field], 0, 2);
  }

  // Fewer close pairs than this in a block cost less to recompute than its separations do.
  static constexpr int FEW_CLOSE = 48;
  static constexpr T COARSEST = 1.0 / 16;  // a filter is of no use on rougher products
  Span upcoming_{};
  const Quantised quantised_{extras(p).quantised, p.d};
  const hk_cpu_problem& prologues_;
  const bool curvature_gradient_;
  StagedRows<T> staged_u_, staged_v_;
  Scratch<T> row_panels_, point_panels_, buffer_, own_u_radial_;
  Matrix<T> u_;
  Output<T> u_radial_;  // of the task's queries
  // The tile's terms, then those that the epilogue of a separated block sees.
  alignas(64) T radial_[2 * FIELDS][TILE_ITEMS], skipping_[TILE_ITEMS];
  T least_norm2_;
  bool any_cut_, is_quantised_, rows_packed_, has_points_;
  bool may_separate_ = false, stays_separated_ = false;

 public:
  const Output<T> dots;  // of the current block with the current tile
};
