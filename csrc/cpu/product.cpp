#include "product.h"

namespace {

template <class T, int Rows, int Vectors>
HK_INLINE void register_tile(Output<T> out, Strided<T> a, Matrix<T> b, int64_t depth, bool add) {
  using V = Vec<T, Vectors>;
  V sums[Rows] = {};
  const T *left = a.data, *right = b.data;
  _Pragma("GCC unroll 2") for (int64_t k = depth; k > 0; --k, left += a.step, right += b.stride) {
    const V factor = V::load(right);
    HK_UNROLL for (int i = 0; i < Rows; ++i) sums[i] =
        sums[i] + V::all(left[i * a.row_stride]) * factor;
  }
  if (add)
    HK_UNROLL for (int i = 0; i < Rows; ++i) sums[i].add_to(out[i]);
  else
    HK_UNROLL for (int i = 0; i < Rows; ++i) sums[i].store(out[i]);
}

// A strip of columns, in tiles of Rows rows and then of fewer.
template <class T, int Rows, int Vectors>
void strip(Output<T> out, Strided<T> a, Matrix<T> b, int64_t rows, int64_t depth, bool add) {
  for (; rows >= Rows; rows -= Rows, out.data += Rows * out.stride, a.data += Rows * a.row_stride)
    register_tile<T, Rows, Vectors>(out, a, b, depth, add);
  if constexpr (Rows > 1)
    if (rows) strip<T, Rows == 6 ? 4 : Rows / 2, Vectors>(out, a, b, rows, depth, add);
}

template <class T, int Vectors = PANEL_VECTORS>
void strip_of(int vectors, Output<T> out, Strided<T> a, Matrix<T> b, int64_t rows, int64_t depth,
              bool add) {
  if (vectors == Vectors)
    strip<T, Vectors == PANEL_VECTORS ? 6 : 8, Vectors>(out, a, b, rows, depth, add);
  else if constexpr (Vectors > 1)
    strip_of<T, Vectors - 1>(vectors, out, a, b, rows, depth, add);
}

}  // namespace

template <class T>
void multiply(Output<T> out, Strided<T> a, Matrix<T> b, int64_t rows, int64_t depth,
              int64_t columns, bool add) {
  // Strips of nearly equal width, as a narrow one is short of sums to work on.
  int64_t left = columns / LANES<T>, first = 0;
  for (int64_t strips = (left + PANEL_VECTORS - 1) / PANEL_VECTORS; strips > 0; --strips) {
    const int vectors = int((left + strips - 1) / strips);
    strip_of<T>(vectors, {out.data + first, out.stride}, a, {b.data + first, b.stride}, rows, depth,
                add);
    left -= vectors, first += vectors * LANES<T>;
  }
}

template <class T>
void pack_panels(T* panels, Matrix<T> rows, int64_t count, int64_t width, int64_t d) {
  constexpr int W = LANES<T>;
  for (int64_t first = 0; first < width; first += W) {
    T* to = panels + first / PANEL<T> * PANEL<T> * d + first % PANEL<T>;
    for (int64_t k = 0; k < d; k += W) {
      Vec<T> square[W];
      HK_UNROLL for (int i = 0; i < W; ++i) square[i] =
          first + i < count ? Vec<T>::load(rows[first + i] + k) : Vec<T>{};
      transpose(square);
      HK_UNROLL for (int i = 0; i < W; ++i) if (k + i < d) square[i].store(to + (k + i) * PANEL<T>);
    }
  }
}

template void multiply(Output<float>, Strided<float>, Matrix<float>, int64_t, int64_t, int64_t,
                       bool);
template void multiply(Output<double>, Strided<double>, Matrix<double>, int64_t, int64_t, int64_t,
                       bool);
template void pack_panels(float*, Matrix<float>, int64_t, int64_t, int64_t);
template void pack_panels(double*, Matrix<double>, int64_t, int64_t, int64_t);
