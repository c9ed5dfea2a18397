// A tile of dot products, and the two ways in which warps walk over it.
//
// An epilogue takes a patch of the tile, and marks the pairs that it cannot decide in a matrix of
// bits. A second kernel follows the marks with the exact formula. So the first needs few registers,
// and the host never has to learn how many such pairs there are.
#pragma once

#include "team.h"

#include "../generated/tiles.h"
#include "../generated/rows.h"

constexpr int FIELDS = sizeof(Radial<float>) / sizeof(float);
constexpr int PATCH_QUERIES = WARP, PATCH_ITEMS = QUAD * WARP;  // native/cuda.py has them too

template <class T>
struct Fields {
  T at[FIELDS];
};

// Queries are numbered through all groups of the tile, and so are items.
template <class T>
struct Tile : hk_tile {
  int team_bits;

  explicit Tile(const hk_problem* p) : hk_tile(*(const hk_tile*)p), team_bits(::team_bits(p->d)) {}

  HK_PORTABLE int64_t queries() const { return problem.groups * problem.u.count; }
  HK_PORTABLE int64_t items() const { return problem.groups * problem.v.count; }
  HK_PORTABLE int64_t patches_down() const { return pieces(problem.u.count, PATCH_QUERIES); }
  HK_PORTABLE int64_t patches_across() const { return pieces(problem.v.count, PATCH_ITEMS); }
  HK_PORTABLE int64_t patches() const { return problem.groups * patches_down() * patches_across(); }
  HK_PORTABLE int64_t words_a_query() const { return pieces(problem.v.count, WARP); }

  HK_INLINE T* products_of(int64_t query) const { return (T*)product + query * problem.v.count; }
  HK_INLINE uint32_t* marks_of_query(int64_t query) const {
    return marks + query * words_a_query();
  }
  HK_INLINE uint32_t* marks_of_item(int64_t item) const {
    return marks_of_query(queries()) + item * patches_down();
  }

  HK_INLINE T c() const { return number(problem.c); }
  HK_INLINE T scale() const { return number(problem.scale); }
  HK_INLINE T bias(int64_t group, int64_t j) const {
    return problem.bias ? ((const T*)problem.bias)[group * problem.bias_stride + j] : T(0);
  }
  static HK_INLINE T field(const hk_side& side, int64_t group, int64_t row, int which) {
    return (
        (const T*)side.radial)[which * side.field_stride + group * side.radial_group_stride + row];
  }
  static HK_INLINE Radial<T> radial(const hk_side& side, int64_t group, int64_t row) {
    Fields<T> found;
    HK_UNROLL for (int f = 0; f < FIELDS; ++f) found.at[f] = field(side, group, row, f);
    return same_bits<Radial<T>>(found);
  }

 private:
  static HK_INLINE T number(const hk_number& x) { return x.data ? *(const T*)x.data : T(x.value); }
};

// Calls use(real, kind) with the type of the arithmetic and the struct of the score's formulas.
template <class Use>
const char* with_formulas(const hk_problem* p, Use use) {
  return with_precision(p->is_double, [&](auto real) -> const char* {
#define HK_CASE(number, Kind) \
  if (p->kind == number) return use(real, Kind());
    HK_SCORE_KINDS(HK_CASE)
#undef HK_CASE
    return "an unknown kind of score";
  });
}

// One warp's share of a tile. Each lane keeps the scalars of four items, a warp's width apart.
template <class T>
struct Patch {
  const Tile<T>& tile;
  const int64_t across, down, group;
  const T c, scale;
  Radial<T> item[QUAD];
  T bias[QUAD];
  bool inside[QUAD];  // a lane past the last item repeats it

  HK_INLINE explicit Patch(const Tile<T>& given)
      : tile(given),
        across(warp_number() % tile.patches_across()),
        down(warp_number() / tile.patches_across() % tile.patches_down()),
        group(warp_number() / tile.patches_across() / tile.patches_down()),
        c(tile.c()),
        scale(tile.scale()) {
    HK_UNROLL for (int e = 0; e < QUAD; ++e) {
      const int64_t j = smaller(column(e), tile.problem.v.count - 1);
      item[e] = tile.radial(tile.problem.v, group, j), bias[e] = tile.bias(group, j),
      inside[e] = j == column(e);
    }
  }

  HK_INLINE int64_t column(int e) const { return across * PATCH_ITEMS + e * WARP + lane_number(); }
  HK_INLINE int64_t row(int n) const { return down * PATCH_QUERIES + n; }
  HK_INLINE int64_t query(int n) const { return group * tile.problem.u.count + row(n); }
  HK_INLINE int height() const {
    return int(smaller(tile.problem.u.count - row(0), PATCH_QUERIES));
  }

  // Calls use(n, radial, products) for each query. The next one's products are already on their
  // way.
  template <class Use>
  HK_INLINE void for_queries(Use use) const {
    Quad<T> next = products(0);
    HK_KEEP_LOOP for (int n = 0, end = height(); n < end; ++n) {
      const Quad<T> current = next;
      if (n + 1 < end) next = products(n + 1);
      use(n, tile.radial(tile.problem.u, group, row(n)), current.at);
    }
  }

  HK_INLINE void mark(int n, int e, bool marked) const {
    const uint32_t word = __ballot_sync(ALL_LANES, marked && inside[e]);
    if (lane_number() == 0 && inside[e]) tile.marks_of_query(query(n))[across * QUAD + e] = word;
  }

 private:
  HK_INLINE Quad<T> products(int n) const {
    Quad<T> found;
    HK_UNROLL for (int e = 0; e < QUAD; ++e) found.at[e] =
        inside[e] ? tile.products_of(query(n))[column(e)] : T(0);
    return found;
  }
};

// Calls use(first, word) for each word with marks, among this warp's share of `count` words.
template <class Use>
HK_INLINE void for_marked_words(const uint32_t* words, int64_t count, int64_t part, int64_t parts,
                                Use use) {
  HK_KEEP_LOOP for (int64_t start = part * WARP; start < count; start += parts * WARP) {
    const uint32_t own = start + lane_number() < count ? words[start + lane_number()] : 0;
    HK_KEEP_LOOP for (uint32_t left = __ballot_sync(ALL_LANES, own != 0); left; left &= left - 1) {
      const int lane = __ffs(left) - 1;
      use((start + lane) * WARP, __shfl_sync(ALL_LANES, own, lane));
    }
  }
}

// Deals the marks of a word to the teams, and calls use(bit, active) for each round. A team that
// is left without one repeats the round's first, as every lane must take part in the shuffles.
template <class Use>
HK_INLINE void deal(uint32_t word, const Team& team, Use use) {
  HK_KEEP_LOOP while (word) {
    uint32_t own = word;
    bool active = false;
    HK_KEEP_LOOP for (int t = 0; t < team.count && word;
                      ++t, word &= word - 1) if (t == team.number) own = word,
                                                                   active = true;
    use(__ffs(own) - 1, active);
  }
}

struct Pair {
  int64_t group, row, column;
};

// Whether operand i is one of the radial terms that start at operand `first`.
HK_INLINE bool is_field(int i, int first) { return first <= i && i < first + FIELDS; }

// The inputs of a rescoring kernel, for one pair of a tile.
template <class T, class Operands, bool InStep>
struct PairInputs : Passes<T, Operands, InStep> {
  const Tile<T>& tile;
  Pair pair;

  HK_INLINE PairInputs(const Tile<T>& given, Pair which)
      : Passes<T, Operands, InStep>{Team(given.team_bits), given.problem.d},
        tile(given),
        pair(which) {}

  HK_INLINE Quad<T> load(int i, int64_t column, int count) const {
    const hk_side& side = i == 0 ? tile.problem.u : tile.problem.v;
    T* row = (T*)side.rows + pair.group * side.group_stride +
             (i == 0 ? pair.row : pair.column) * side.row_stride;
    return load_quad<T>(
        {(char*)(row + column), sizeof(T), is_double<T> ? HK_FLOAT64 : HK_FLOAT32, count});
  }
  HK_INLINE T scalar(int i) const {
    using In = Rescore::scalar_in;
    if (is_field(i, In::u_factor))
      return tile.field(tile.problem.u, pair.group, pair.row, i - In::u_factor);
    if (is_field(i, In::v_factor))
      return tile.field(tile.problem.v, pair.group, pair.column, i - In::v_factor);
    if (i == In::bias) return tile.bias(pair.group, pair.column);
    return i == In::c ? tile.c() : i == In::scale ? tile.scale() : T(tile.problem.kind);
  }
};

template <class T>
struct Rescoring : PairInputs<T, Rescoring<T>, false> {
  using PairInputs<T, Rescoring<T>, false>::PairInputs;
  T logit;
  HK_INLINE void result(int, T value) { logit = value; }
};

// The numbers that hk_kernel gives.
namespace numbers {
#define HK_NUMBER(name) name,
enum { HK_ROW_KERNELS(HK_NUMBER) };
#undef HK_NUMBER
}  // namespace numbers

// The logit of each team's pair, with the bits that the row kernel gives it. The whole warp calls
// it.
template <class T>
HK_OUTLINE T exact_logit(const Tile<T>& tile, Pair pair) {
  Rescoring<T> rows(tile, pair);
  if (tile.problem.rescore == numbers::ball_rescore)
    kernels::ball_rescore::run(rows);
  else
    kernels::polar_rescore::run(rows);
  return rows.logit;
}

// A warp that takes one of the `parts` of one query's items.
template <class T>
struct QueryPart {
  const Tile<T>& tile;
  const int64_t query, part;

  HK_INLINE explicit QueryPart(const Tile<T>& given)
      : tile(given), query(warp_number() / tile.parts), part(warp_number() % tile.parts) {}

  template <class Use>
  HK_INLINE void for_marked_words(Use use) const {
    ::for_marked_words(tile.marks_of_query(query), tile.words_a_query(), part, tile.parts, use);
  }
};
