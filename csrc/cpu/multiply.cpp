// A whole matrix product on the register tiles. It suits a tall matrix times a small one, where a
// BLAS that is not tuned for the processor at hand reaches half their rate.
#include "parallel.h"
#include "product.h"

namespace {

constexpr int64_t BLOCK_ROWS = 96, BLOCK_DEPTH = 256;

template <class T>
Strided<T> factor(const hk_matrix& x) {
  return {(const T*)x.data, x.row_stride, x.step};
}

// A block of `a`: where it lies, or widened into `buffer` along the axis that is contiguous.
template <class T>
Strided<T> block_of(const hk_matrix& a, Span rows, Span depths, T* buffer) {
  const void* first = advance(a.data, a.dtype, rows.begin * a.row_stride + depths.begin * a.step);
  if (a.dtype == DTYPE<T>) return {(const T*)first, a.row_stride, a.step};
  const bool by_rows = a.step <= a.row_stride;
  const int64_t runs = (by_rows ? rows : depths).size(), n = (by_rows ? depths : rows).size();
  const int64_t apart = by_rows ? a.row_stride : a.step, step = by_rows ? a.step : a.row_stride;
  const int64_t stride = n + LANES<T>;  // no power of two, which would share cache sets
  for (int64_t run = 0; run < runs; ++run)
    read_row(buffer + run * stride, advance(first, a.dtype, run * apart), a.dtype, step, n);
  return {buffer, by_rows ? stride : 1, by_rows ? 1 : stride};
}

// out[rows, :] = a[rows, depths] · b[depths, :]
template <class T>
void multiply_part(Output<T> out, const hk_matrix& a, Strided<T> b, Span rows, Span depths,
                   int64_t columns) {
  const int64_t most = std::min(BLOCK_DEPTH, depths.size()), padded = round_up(columns, LANES<T>);
  const Scratch<T> panels(round_up(columns, PANEL<T>) * most), ragged(BLOCK_ROWS * PANEL<T>);
  const Scratch<T> widened(a.dtype == DTYPE<T> ? 0 : (BLOCK_ROWS + LANES<T>)*(most + LANES<T>));
  StagedRows<T> transposed(DTYPE<T>, b.step, b.row_stride, most, b.step == 1 ? 0 : columns);
  for (int64_t k = depths.begin; k < depths.end; k += BLOCK_DEPTH) {
    const int64_t depth = std::min(BLOCK_DEPTH, depths.end - k);
    const T* right = b.data + k * b.row_stride;
    if (b.step == 1) {
      for (int64_t i = 0; i < depth; ++i)
        for (int64_t j = 0; j < columns; j += LANES<T>)
          Vec<T>::load(right + i * b.row_stride + j, columns - j)
              .store(panels + j / PANEL<T> * PANEL<T> * depth + i * PANEL<T> + j % PANEL<T>);
    } else {
      if (depth < most) transposed = StagedRows<T>(DTYPE<T>, b.step, b.row_stride, depth, columns);
      pack_panels<T>(panels, transposed.stage(right, 0, columns), columns, padded, depth);
    }
    const bool add = k > depths.begin;
    for (int64_t i = rows.begin; i < rows.end; i += BLOCK_ROWS) {
      const int64_t height = std::min(BLOCK_ROWS, rows.end - i);
      const Strided<T> left = block_of<T>(a, {i, i + height}, {k, k + depth}, widened);
      for (int64_t j = 0; j < columns; j += PANEL<T>) {
        const int64_t width = std::min<int64_t>(PANEL<T>, columns - j);
        const Matrix<T> panel{panels + j * depth, PANEL<T>};
        if (width % LANES<T> == 0) {
          multiply<T>({out[i] + j, out.stride}, left, panel, height, depth, width, add);
          continue;
        }
        multiply<T>({ragged, PANEL<T>}, left, panel, height, depth, round_up(width, LANES<T>),
                    false);
        for (int64_t row = 0; row < height; ++row)
          for (int64_t n = 0; n < width; n += LANES<T>) {
            T* to = out[i + row] + j + n;
            const auto found = Vec<T>::load(ragged + row * PANEL<T> + n);
            (add ? found + Vec<T>::load(to, width - n) : found).store(to, width - n);
          }
      }
    }
  }
}

}  // namespace

const char* hk_multiply(const hk_product* p) {
  return entry_point(p->is_double, [&](auto real) {
    using T = decltype(real);
    const int64_t size = p->rows * p->columns;
    const bool by_rows = p->rows >= p->depth || p->rows >= 512;
    const int64_t threads = thread_count(p->queue, double(size) * p->depth, 1 << 19);
    const int64_t parts = std::min(threads, by_rows ? p->rows : p->depth);
    const Scratch<T> partial(by_rows ? 0 : (parts - 1) * size);
    T* out = (T*)p->out;
    for_each_part(parts, [&](int64_t part) {
      const Span rows = by_rows ? piece(p->rows, 1, part, parts) : Span{0, p->rows};
      const Span depths = by_rows ? Span{0, p->depth} : piece(p->depth, 1, part, parts);
      T* to = by_rows || !part ? out : partial + (part - 1) * size;
      multiply_part<T>({to, p->columns}, p->a, factor<T>(p->b), rows, depths, p->columns);
    });
    for (int64_t part = 1; !by_rows && part < parts; ++part)
      for (int64_t i = 0; i < size; ++i) out[i] += partial[(part - 1) * size + i];
  });
}
