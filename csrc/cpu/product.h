// A matrix product in register tiles, for blocks that sit in the cache.
#pragma once

#include "storage.h"

#ifdef HK_AVX512
constexpr int PANEL_VECTORS = 4;  // 6 × 4 sums, in 32 registers
#else
constexpr int PANEL_VECTORS = 2;  // 6 × 2 sums, in 16
#endif
template <class T>
constexpr int PANEL = PANEL_VECTORS * LANES<T>;

// The left factor, read one number at a time, so it may have any strides.
template <class T>
struct Strided {
  const T* data;
  int64_t row_stride, step;
};

template <class T>
struct Output {
  T* data;
  int64_t stride;
  T* operator[](int64_t row) const { return data + row * stride; }
};

// out[rows, columns] = a[rows, depth] · b[depth, columns], added to `out` with `add`. `columns` is
// a whole number of vectors. Every element is summed in the same order.
template <class T>
void multiply(Output<T> out, Strided<T> a, Matrix<T> b, int64_t rows, int64_t depth,
              int64_t columns, bool add);

// out[i, :] = Σ a[i, k] · (own[i, :] − b[k, :]) over k, and otherwise as `multiply`.
template <class T>
void weigh_differences(Output<T> out, Strided<T> a, Matrix<T> own, Matrix<T> b, int64_t rows,
                       int64_t depth, int64_t columns, bool add);

// Rows as the right factor of a · rowsᵀ: panels of [d][PANEL], padded with zeros to `width` rows.
template <class T>
void pack_panels(T* panels, Matrix<T> rows, int64_t count, int64_t width, int64_t d);

// What is summed over the columns of a pair of rows: x y, or (x − y)².
enum class Term { product, squared_difference };

// The rounding errors of a running sum can add up, so no lane of a pair's sum takes more terms than
// this before it starts afresh.
constexpr int64_t LONGEST_RUN = 64;
constexpr int64_t MOST_ROWS = 24;

// The [count, PANEL] sums for at most MOST_ROWS rows with those of one panel.
template <class T>
void sum_with_panel(Term term, Output<T> out, Matrix<T> rows, const T* panel, int64_t count,
                    int64_t d);

// The sums for one row with `count` others, at most one for each lane.
template <class T>
Vec<T> sum_with_rows(Term term, const T* own, Matrix<T> rows, int64_t count, int64_t d);
