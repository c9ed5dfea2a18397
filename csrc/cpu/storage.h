// Scratch memory, and rows of any dtype and stride as contiguous rows of the arithmetic's type.
#pragma once

#include <algorithm>
#include <memory>

#include "../hypkern.h"
#include "simd.h"

constexpr int64_t round_up(int64_t n, int64_t step) { return (n + step - 1) / step * step; }

// Uninitialised, and aligned to a cache line by hand: an aligned `new` is slow for a small problem.
template <class T>
class Scratch {
 public:
  explicit Scratch(int64_t count = 0)
      : bytes_(count ? new char[count * sizeof(T) + 63] : nullptr) {}
  static Scratch zeros(int64_t count) {
    Scratch made(count);
    std::fill_n((T*)made, count, T(0));
    return made;
  }
  operator T*() const { return (T*)((uintptr_t(bytes_.get()) + 63) / 64 * 64); }

 private:
  std::unique_ptr<char[]> bytes_;
};

template <class T>
constexpr int64_t DTYPE = sizeof(T) == 4 ? HK_FLOAT32 : HK_FLOAT64;
constexpr int64_t size_of(int64_t dtype) { return dtype == HK_FLOAT64 ? 8 : dtype ? 2 : 4; }

inline const void* advance(const void* data, int64_t dtype, int64_t elements) {
  return (const char*)data + elements * size_of(dtype);
}

// Convert n elements that lie `step` apart. Writing rounds to nearest.
template <class T>
void read_row(T* to, const void* from, int64_t dtype, int64_t step, int64_t n);
template <class T>
void write_row(void* to, const T* from, int64_t dtype, int64_t step, int64_t n);

// Rows that the product can read: contiguous, and readable up to a whole number of vectors.
template <class T>
struct Matrix {
  const T* data;
  int64_t stride;
  const T* operator[](int64_t row) const { return data + row * stride; }
};

// Some rows of a tensor as a Matrix: where they lie if they already are one, or else a copy that is
// padded with zeros.
template <class T>
class StagedRows {
 public:
  StagedRows(int64_t dtype, int64_t row_stride, int64_t step, int64_t d, int64_t most_rows)
      : dtype_(dtype),
        row_stride_(row_stride),
        step_(step),
        d_(d),
        padded_(round_up(d, LANES<T>)),
        native_(dtype == DTYPE<T> && step == 1),
        copy_(Scratch<T>::zeros(native_ && d == padded_ ? 0 : most_rows * padded_)) {}

  // The `following` rows of the tensor may serve as padding, for a caller that ignores its values.
  Matrix<T> stage(const void* data, int64_t first, int64_t count, int64_t following = 0) {
    const Matrix<T> rows = reserve(data, first, following);
    for (int64_t i = 0; copied_ && i < count; ++i) fill(i);
    return rows;
  }

  // As `stage`, but a row may be read only after `fill`.
  Matrix<T> reserve(const void* data, int64_t first, int64_t following) {
    const void* rows = advance(data, dtype_, first * row_stride_);
    copied_ = native_ && following * row_stride_ >= padded_ - d_ ? nullptr : rows;
    return copied_ ? Matrix<T>{copy_, padded_} : Matrix<T>{(const T*)rows, row_stride_};
  }
  void fill(int64_t i) {
    if (!copied_) return;
    const void* row = advance(copied_, dtype_, i * row_stride_);
    T* to = copy_ + i * padded_;
    if (!native_) return read_row(to, row, dtype_, step_, d_);
    for (int64_t k = 0; k < d_; k += LANES<T>)
      Vec<T>::load((const T*)row + k, d_ - k).store(to + k);
  }

 private:
  int64_t dtype_, row_stride_, step_, d_, padded_;
  bool native_;
  Scratch<T> copy_;
  const void* copied_ = nullptr;  // the first of the rows, unless they are read where they lie
};
