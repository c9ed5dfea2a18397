// Moves a block's rows between row-major order and the orders in which columns are contiguous.
#pragma once

#include "block.h"

// Between a whole block of contiguous rows and the same rows laid across.
template <bool ToAcross, class T, int D = Block<T>::WIDEST_ACROSS>
void rearrange(T* __restrict to, const T* __restrict from, int64_t d) {
  if constexpr (D > 1)
    if (d < D) return rearrange<ToAcross, T, D - 1>(to, from, d);
  for (int row = 0; row < Block<T>::ROWS; ++row) HK_UNROLL for (int k = 0; k < D; ++k) {
      const int by_row = row * D + k, across = k * Block<T>::ROWS + row;
      to[ToAcross ? across : by_row] = from[ToAcross ? by_row : across];
    }
}

// Contiguous rows from a column-major matrix whose columns lie `step` apart.
template <class T>
void read_columns(T* to, const T* from, int64_t step, int rows, int64_t d) {
  constexpr int L = LANES<T>;
  for (int64_t k = 0; k < d; k += L)
    for (int first = 0; first < rows; first += L) {
      Vec<T> square[L];
      HK_UNROLL for (int i = 0; i < L; ++i) square[i] =
          k + i < d ? Vec<T>::load(from + (k + i) * step + first, rows - first) : Vec<T>{};
      transpose(square);
      HK_UNROLL for (int i = 0; i < L; ++i) square[i].store(to + (first + i) * d + k, d - k);
    }
}
