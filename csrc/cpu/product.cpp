#include "product.h"

namespace {

// The three things that a register tile can add up, each given a number of `a`, a vector of `b` and
// one of `own`.
struct Products {
  static constexpr bool has_own = false;
  template <class V>
  static HK_INLINE V term(V a, V b, V) {
    return a * b;
  }
};
struct SquaredDifferences {
  static constexpr bool has_own = false;
  template <class V>
  static HK_INLINE V term(V a, V b, V) {
    const V difference = a - b;
    return difference * difference;
  }
};
struct WeightedDifferences {
  static constexpr bool has_own = true;
  template <class V>
  static HK_INLINE V term(V a, V b, V own) {
    return a * (own - b);
  }
};

template <class Sum, class T, int Rows, int Vectors>
HK_INLINE void register_tile(Output<T> out, Strided<T> a, Matrix<T> own, Matrix<T> b, int64_t depth,
                             bool add) {
  using V = Vec<T, Vectors>;
  V sums[Rows] = {}, held[Rows] = {};
  if (Sum::has_own) HK_UNROLL for (int i = 0; i < Rows; ++i) held[i] = V::load(own[i]);
  const T *left = a.data, *right = b.data;
  _Pragma("GCC unroll 2") for (int64_t k = depth; k > 0; --k, left += a.step, right += b.stride) {
    const V factor = V::load(right);
    HK_UNROLL for (int i = 0; i < Rows; ++i) sums[i] =
        sums[i] + Sum::term(V::all(left[i * a.row_stride]), factor, held[i]);
  }
  if (add)
    HK_UNROLL for (int i = 0; i < Rows; ++i) sums[i].add_to(out[i]);
  else
    HK_UNROLL for (int i = 0; i < Rows; ++i) sums[i].store(out[i]);
}

// A strip of columns, in tiles of Rows rows and then of fewer.
template <class Sum, class T, int Rows, int Vectors>
void strip(Output<T> out, Strided<T> a, Matrix<T> own, Matrix<T> b, int64_t rows, int64_t depth,
           bool add) {
  for (; rows >= Rows; rows -= Rows) {
    register_tile<Sum, T, Rows, Vectors>(out, a, own, b, depth, add);
    out.data += Rows * out.stride, a.data += Rows * a.row_stride, own.data += Rows * own.stride;
  }
  if constexpr (Rows > 1)
    if (rows) strip<Sum, T, Rows == 6 ? 4 : Rows / 2, Vectors>(out, a, own, b, rows, depth, add);
}

template <class Sum, class T, int Vectors = PANEL_VECTORS>
void strip_of(int vectors, Output<T> out, Strided<T> a, Matrix<T> own, Matrix<T> b, int64_t rows,
              int64_t depth, bool add) {
  constexpr int plain = Vectors == PANEL_VECTORS ? 6 : 8;
  constexpr int with_own = std::min(8, 3 * PANEL_VECTORS / Vectors);  // two registers for each sum
  if (vectors == Vectors)
    strip<Sum, T, Sum::has_own ? with_own : plain, Vectors>(out, a, own, b, rows, depth, add);
  else if constexpr (Vectors > 1)
    strip_of<Sum, T, Vectors - 1>(vectors, out, a, own, b, rows, depth, add);
}

// Strips of nearly equal width, as a narrow one is short of sums to work on.
template <class Sum, class T>
void all_strips(Output<T> out, Strided<T> a, Matrix<T> own, Matrix<T> b, int64_t rows,
                int64_t depth, int64_t columns, bool add) {
  int64_t left = columns / LANES<T>, first = 0;
  for (int64_t strips = (left + PANEL_VECTORS - 1) / PANEL_VECTORS; strips > 0; --strips) {
    const int vectors = int((left + strips - 1) / strips);
    strip_of<Sum, T>(vectors, {out.data + first, out.stride}, a, {own.data + first, own.stride},
                     {b.data + first, b.stride}, rows, depth, add);
    left -= vectors, first += vectors * LANES<T>;
  }
}

constexpr int64_t MOST_RUNS = 16;  // in one sum; a longer row is cut in two

template <class Sum, class T>
void in_runs(Output<T> out, Matrix<T> rows, const T* panel, int64_t count, int64_t d) {
  if (d <= MOST_RUNS * LONGEST_RUN) {
    for (int64_t k = 0; k < d || k == 0; k += LONGEST_RUN)
      strip<Sum, T, 6, PANEL_VECTORS>(out, {rows.data + k, rows.stride, 1}, {},
                                      {panel + k * PANEL<T>, PANEL<T>}, count,
                                      std::min(LONGEST_RUN, d - k), k > 0);
    return;
  }
  const int64_t half = round_up(d / 2, LONGEST_RUN);
  alignas(64) T rest[MOST_ROWS][PANEL<T>];
  in_runs<Sum, T>(out, rows, panel, count, half);
  in_runs<Sum, T>({rest[0], PANEL<T>}, {rows.data + half, rows.stride}, panel + half * PANEL<T>,
                  count, d - half);
  for (int64_t i = 0; i < count; ++i) Vec<T, PANEL_VECTORS>::load(rest[i]).add_to(out[i]);
}

template <class Sum, class T>
Vec<T> along_rows(const T* own, Matrix<T> rows, int64_t count, int64_t d) {
  using S = Vec<T>;
  if (d > LONGEST_RUN / 2 * S::size) {
    const int64_t half = round_up(d / 2, S::size);
    return along_rows<Sum>(own, rows, count, half) +
           along_rows<Sum, T>(own + half, {rows.data + half, rows.stride}, count, d - half);
  }
  S sums[S::size] = {};
  const auto add = [&](int64_t k, auto... width) HK_LAMBDA {
    const S left = S::load(own + k, width...);
    HK_UNROLL for (int n = 0; n < S::size; ++n) if (n < count) sums[n] =
        sums[n] + Sum::term(left, S::load(rows[n] + k, width...), S{});
  };
  for (int64_t k = 0; k + S::size <= d; k += S::size) add(k);
  if (d % S::size) add(d - d % S::size, d % S::size);
  return sum_each(sums);
}

}  // namespace

template <class T>
void multiply(Output<T> out, Strided<T> a, Matrix<T> b, int64_t rows, int64_t depth,
              int64_t columns, bool add) {
  all_strips<Products, T>(out, a, {b.data, 0}, b, rows, depth, columns, add);
}

template <class T>
void weigh_differences(Output<T> out, Strided<T> a, Matrix<T> own, Matrix<T> b, int64_t rows,
                       int64_t depth, int64_t columns, bool add) {
  all_strips<WeightedDifferences>(out, a, own, b, rows, depth, columns, add);
}

template <class T>
void sum_with_panel(Term term, Output<T> out, Matrix<T> rows, const T* panel, int64_t count,
                    int64_t d) {
  term == Term::product ? in_runs<Products>(out, rows, panel, count, d)
                        : in_runs<SquaredDifferences>(out, rows, panel, count, d);
}

template <class T>
Vec<T> sum_with_rows(Term term, const T* own, Matrix<T> rows, int64_t count, int64_t d) {
  return term == Term::product ? along_rows<Products>(own, rows, count, d)
                               : along_rows<SquaredDifferences>(own, rows, count, d);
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

#define HK_COMPILE(T)                                                                            \
  template void multiply(Output<T>, Strided<T>, Matrix<T>, int64_t, int64_t, int64_t, bool);     \
  template void weigh_differences(Output<T>, Strided<T>, Matrix<T>, Matrix<T>, int64_t, int64_t, \
                                  int64_t, bool);                                                \
  template void pack_panels(T*, Matrix<T>, int64_t, int64_t, int64_t);                           \
  template void sum_with_panel(Term, Output<T>, Matrix<T>, const T*, int64_t, int64_t);          \
  template Vec<T> sum_with_rows(Term, const T*, Matrix<T>, int64_t, int64_t);
HK_COMPILE(float)
HK_COMPILE(double)
