// A block of rows, one for each lane, as the generated row kernels see it.
//
// A pass walks along one row at a time. The scalar steps between passes serve all rows at once.
#pragma once

#include "../hypkern.h"
#include "vector_math.h"

template <class T> struct Block {
  using Scalar = Vec<T>;
  static constexpr int LANE_COUNT = LANES<T>;

  int64_t d;
  int count;    // of the rows in use
  bool writes;  // whether any row output is wanted; those that are not still need a place
  const T* in[HK_MAX_ROWS][LANE_COUNT];
  T* out[HK_MAX_ROWS][LANE_COUNT];
  alignas(64) T scalars[HK_MAX_SCALARS][LANE_COUNT];
  alignas(64) T results[HK_MAX_SCALARS][LANE_COUNT];

  HK_INLINE Scalar scalar(int i) const { return Scalar::load(scalars[i]); }
  HK_INLINE void result(int i, Scalar value) { value.store(results[i]); }
  HK_INLINE bool any(Mask<T> mask) const { return mask.bits() & ((1u << count) - 1); }

  template <int Sums, class Body, class... Scalars>
  HK_INLINE void sum(Scalar (&totals)[Sums], Body body, Scalars... given) {
    Scalar partial[Sums][LANE_COUNT];
    walk<Sums>(partial, body, given...);
    for (int i = 0; i < Sums; ++i) {
      for (int row = count; row < LANE_COUNT; ++row) partial[i][row] = Scalar{};
      totals[i] = sum_each(partial[i]);
    }
  }

  template <class Body, class... Scalars> HK_INLINE void write(Body body, Scalars... given) {
    if (writes) walk<0>(nullptr, body, given...);
  }

 private:
  // One vector's worth of columns of one row.
  template <bool Tail> struct Columns {
    const Block& block;
    int row;
    int64_t first;
    Scalar* sums;
    Mask<T> mask;
    int width;

    HK_INLINE Scalar load(int i) const {
      const T* from = block.in[i][row] + first;
      return Tail ? Scalar{isa::load_some(from, mask.r[0], width)} : Scalar::load(from);
    }
    HK_INLINE void store(int i, Scalar value) const {
      T* to = block.out[i][row] + first;
      Tail ? isa::store_some(to, value.r[0], mask.r[0], width) : value.store(to);
    }
    HK_INLINE void add(int i, Scalar term) const {
      sums[i] = Tail ? math::where(mask, sums[i] + term, sums[i]) : sums[i] + term;
    }
  };

  template <int Sums, class Body, class... Scalars>
  HK_INLINE void walk(Scalar (*partial)[LANE_COUNT], Body body, Scalars... given) {
    constexpr int GIVEN = sizeof...(given);
    const Scalar by_row[GIVEN + 1] = {given...};
    const int width = d % LANE_COUNT, rows = count;
    const int64_t whole = d - width;
    const Mask<T> mask{isa::first<T>(width)};
    for (int row = 0; row < rows; ++row) {
      Scalar own[GIVEN + 1], sums[Sums + 1] = {};
      HK_UNROLL for (int i = 0; i < GIVEN; ++i) own[i] = Scalar::all(((const T*)&by_row[i])[row]);
      for (int64_t first = 0; first < whole; first += LANE_COUNT) {
        Columns<false> at{*this, row, first, sums, mask, width};
        body(at, own);
      }
      if (width) {
        Columns<true> at{*this, row, whole, sums, mask, width};
        body(at, own);
      }
      HK_UNROLL for (int i = 0; i < Sums; ++i) partial[i][row] = sums[i];
    }
  }
};

template <class T> using RowKernel = void (*)(Block<T>&);

// The kernel that hk_kernel gave this number.
template <class T> RowKernel<T> row_kernel(int64_t number);
