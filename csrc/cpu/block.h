// A block of rows, one for each lane, as the generated row kernels see it.
//
// A pass walks along one row at a time. The scalar steps between passes serve all rows at once.
//
// Rows of a few columns would leave most lanes idle, so they are laid `across`: each column of the
// block is then one Scalar, and a pass takes each of its registers for a row of one vector.
#pragma once

#include <algorithm>

#include "../hypkern.h"
#include "vector_math.h"

template <class T>
struct Block {
  using Scalar = Vec<T, 2>;
  using Chunk = Vec<T>;
  static constexpr int ROWS = Scalar::size, REGISTERS = ROWS / Chunk::size, WIDEST_ACROSS = 4;

  int64_t d;
  // How many elements ahead of each access to prefetch, or 0. Passes and scalar steps take turns,
  // and the hardware's own prefetching stops with every turn.
  int64_t ahead = 0;
  bool across = false;
  int count;    // of the rows in use
  bool writes;  // whether any row output is wanted; those that are not still need a place
  const T* in[HK_MAX_ROWS][ROWS];
  T* out[HK_MAX_ROWS][ROWS];
  alignas(64) T scalars[HK_MAX_SCALARS][ROWS];
  alignas(64) T results[HK_MAX_SCALARS][ROWS];

  HK_INLINE Scalar scalar(int i) const { return Scalar::load(scalars[i]); }
  HK_INLINE void result(int i, Scalar value) { value.store(results[i]); }
  HK_INLINE bool any(typename Scalar::Flags mask) const { return mask.bits() << (64 - count); }

  template <int Sums, class Body, class... Scalars>
  HK_INLINE void sum(Scalar (&totals)[Sums], Body body, Scalars... given) {
    const Scalar by_row[] = {given..., Scalar{}};
    Chunk partial[Sums][ROWS];
    T carried[Sums * ROWS];
    int64_t begin = 0;
    do {
      walk<Sums, sizeof...(given)>(partial, body, by_row, begin, std::min(d, begin + RUN));
      across ? add_across(totals, partial, Sums, d)
             : add_up((T*)totals, carried, partial, Sums, count, begin == 0);
    } while (__builtin_expect((begin += RUN) < d, 0));
  }

  // The largest of 0 and each row's terms. It runs seldom, so a plain loop combines the lanes.
  template <int Sums, class Body, class... Scalars>
  HK_INLINE void maximum(Scalar (&totals)[Sums], Body body, Scalars... given) {
    const Scalar by_row[] = {given..., Scalar{}};
    Chunk partial[Sums][ROWS];
    walk<Sums, sizeof...(given)>(partial, body, by_row, 0, d);
    for (int i = 0; i < Sums; ++i) {
      T found[ROWS] = {};
      const T* lanes = (const T*)partial[i];
      for (int row = 0; row < count; ++row)
        for (int k = 0; k < (across ? d : Chunk::size); ++k)
          found[row] = std::max(found[row], lanes[across ? k * ROWS + row : row * Chunk::size + k]);
      totals[i] = Scalar::load(found);
    }
  }

  template <class Body, class... Scalars>
  HK_INLINE void write(Body body, Scalars... given) {
    const Scalar by_row[] = {given..., Scalar{}};
    if (writes) walk<0, sizeof...(given)>(nullptr, body, by_row, 0, d);
  }

 private:
  // The rounding errors of a running sum can add up, so it starts afresh after this many columns.
  static constexpr int64_t RUN = 64 * Chunk::size;

  // One vector's worth of columns of one row.
  template <bool Tail>
  struct Columns {
    const Block& block;
    int row;
    int64_t first, ahead;
    Chunk* sums;
    Mask<T> mask;
    int width;

    HK_INLINE Chunk load(int i) const {
      const T* from = block.in[i][row] + first;
      if (ahead) __builtin_prefetch(from + ahead);
      return Tail ? Chunk{isa::load_some(from, mask.r[0], width)} : Chunk::load(from);
    }
    HK_INLINE void store(int i, Chunk value) const {
      T* to = block.out[i][row] + first;
      if (ahead) __builtin_prefetch(to + ahead, 1);
      Tail ? isa::store_some(to, value.r[0], mask.r[0], width) : value.store(to);
    }
    HK_INLINE void add(int i, Chunk term) const {
      sums[i] = Tail ? math::where(mask, sums[i] + term, sums[i]) : sums[i] + term;
    }
    HK_INLINE void keep_larger(int i, Chunk term) const {
      sums[i] = math::max(sums[i], Tail ? math::where(mask, term, sums[i]) : term);
    }
  };

  template <int Sums, int Given, class Body>
  HK_INLINE void walk(Chunk (*partial)[ROWS], Body body, const Scalar* by_row, int64_t begin,
                      int64_t end) const {
    const bool together = across;
    const int width = together ? 0 : end % Chunk::size, rows = together ? REGISTERS * d : count;
    const int64_t whole = together ? Chunk::size : end - width, lead = ahead;
    const Mask<T> mask{isa::first<T>(width)};
    for (int row = 0; row < rows; ++row) {
      Chunk own[Given + 1], sums[Sums + 1] = {};
      if (together)
        HK_UNROLL for (int i = 0; i < Given; ++i) own[i] = Chunk{by_row[i].r[row % REGISTERS]};
      else
        HK_UNROLL for (int i = 0; i < Given; ++i) own[i] = Chunk::all(((const T*)&by_row[i])[row]);
      for (int64_t first = begin; first < whole; first += Chunk::size) {
        Columns<false> at{*this, row, first, lead, sums, mask, width};
        body(at, own);
      }
      if (width) {
        Columns<true> at{*this, row, whole, lead, sums, mask, width};
        body(at, own);
      }
      HK_UNROLL for (int i = 0; i < Sums; ++i) partial[i][row] = sums[i];
    }
  }

  // In the order of `sum_each`, so that a row's sums do not depend on how it is laid.
  static __attribute__((noinline)) void add_across(Scalar* totals, Chunk (*partial)[ROWS], int sums,
                                                   int64_t d) {
    for (int i = 0; i < sums; ++i) {
      const auto column = [&](int k) {
        return k < d ? Scalar::load((const T*)partial[i] + k * ROWS) : Scalar{};
      };
      totals[i] = (column(0) + column(1)) + (column(2) + column(3));
    }
  }

  // Adds each row's partial sums of one run to its lane of the totals. What rounding leaves out is
  // `carried` to the next run. All kernels share this one copy.
  static __attribute__((noinline)) void add_up(T* totals, T* carried, Chunk (*partial)[ROWS],
                                               int sums, int count, bool is_first) {
    for (int i = 0; i < sums; ++i)
      for (int first = 0; first < count; first += Chunk::size) {
        for (int row = count; row < first + Chunk::size; ++row) partial[i][row] = Chunk{};
        const int at = i * ROWS + first;
        Chunk total = sum_each(partial[i] + first), left{};
        if (!is_first) {
          const Chunk before = Chunk::load(totals + at), run = total + Chunk::load(carried + at);
          total = before + run;
          left = math::where(math::abs(total) < Chunk::all(INFINITY), run - (total - before), left);
        }
        total.store(totals + at), left.store(carried + at);
      }
  }
};

template <class T>
using RowKernel = void (*)(Block<T>&);

// The kernel that hk_kernel gave this number.
template <class T>
RowKernel<T> row_kernel(int64_t number);
