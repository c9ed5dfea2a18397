// Rows as their points in the ball, x = factor · row.
#pragma once

#include "storage.h"

template <class T>
class Points {
  using S = Vec<T>;

 public:
  Points() = default;
  Points(int64_t most_rows, int64_t d)
      : d_(d),
        stride_(round_up(d, S::size)),
        factors_(most_rows),
        points_(most_rows * stride_ + 1) {}

  bool exist() const { return points_; }
  Matrix<T> matrix() const { return {points_, stride_}; }  // padded with zeros

  // The rows must last for as long as `pull_back` is to be called.
  void load(Matrix<T> rows, const T* factors, int64_t count) {
    rows_ = rows;
    std::copy_n(factors, count, (T*)factors_);
    for (int64_t i = 0; i < count; ++i)
      for (int64_t k = 0; k < d_; k += S::size)
        (S::all(factors[i]) * part(i, k)).store(points_ + i * stride_ + k);
  }

  // Given half the gradient of point i, adds that of its row to `to`, unless that is null, and
  // gives that of its factor. Both vectors are padded.
  T pull_back(int64_t i, const T* half, T* to) const {
    S sum{};
    for (int64_t k = 0; k < d_; k += S::size) {
      const S gradient = S::all(2) * S::load(half + k);
      if (to) (S::all(factors_[i]) * gradient).add_to(to + k);
      sum = sum + gradient * part(i, k);
    }
    return sum_lanes(sum);
  }

 private:
  HK_INLINE S part(int64_t i, int64_t k) const {
    return k + S::size <= d_ ? S::load(rows_[i] + k) : S::load(rows_[i] + k, d_ - k);
  }

  int64_t d_ = 0, stride_ = 0;
  Matrix<T> rows_{};
  Scratch<T> factors_, points_;
};
