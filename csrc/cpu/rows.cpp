// Feeds the rows of a call to its kernel, a block at a time.
#include "../operand.h"
#include "columns.h"
#include "parallel.h"
#include "storage.h"

namespace {

template <class T>
class RowLoop {
  using Scalar = typename Block<T>::Scalar;
  static constexpr int W = Block<T>::ROWS;

 public:
  RowLoop(const hk_row_layout& layout, const hk_row_call& call)
      : layout_(layout),
        call_(call),
        row_inputs_(operands_),
        scalar_inputs_(row_inputs_ + layout.row_inputs),
        row_outputs_(scalar_inputs_ + layout.scalar_inputs),
        scalar_outputs_(row_outputs_ + layout.row_outputs) {
    const int64_t count = scalar_outputs_ - operands_ + layout.scalar_outputs;
    for (int i = 0; i < count; ++i) operands_[i] = resolve(layout, call, i);
    block_.d = layout.d;
    block_.writes = false;
    block_.across = layout.d > 0 && layout.d <= Block<T>::WIDEST_ACROSS && LANES<T> > 4;
    bool staged = block_.across;
    for (int i = 0; i < layout.row_inputs; ++i) staged |= !in_place(row_inputs_[i]);
    for (int i = 0; i < layout.row_outputs; ++i) {
      block_.writes |= row_outputs_[i].form != HK_ABSENT;
      staged |= !in_place(row_outputs_[i]);
    }
    const int64_t places = layout.row_inputs + layout.row_outputs + block_.across;
    if (staged) scratch_ = Scratch<T>(places * W * layout.d + 1);
    if (block_.across) {
      std::fill_n(staging(0), places * W * layout.d, T(0));
      for (int i = 0; i < layout.row_inputs; ++i) spread(block_.in[i], staging(i), LANES<T>);
      for (int i = 0; i < layout.row_outputs; ++i)
        spread(block_.out[i], staging(layout.row_inputs + i), LANES<T>);
    }
    for (int i = 0; i < layout.scalar_inputs; ++i)
      Scalar::all(T(scalar_inputs_[i].value)).store(block_.scalars[i]);
  }

  void run(Span rows) {
    const RowKernel<T> kernel = row_kernel<T>(layout_.kernel);
    const int64_t* size = call_.size;
    // A block's rows should stay in the first-level cache from one pass to the next.
    const int64_t row_bytes = (layout_.row_inputs + layout_.row_outputs) * layout_.d * sizeof(T);
    const int height = row_bytes * W > (28 << 10) ? W / 2 : W;
    if (rows.size() * row_bytes > (4 << 20) && !call_.index && !block_.across)
      block_.ahead = std::clamp<int64_t>(height * layout_.d, 512, 2048);
    Place next{rows.begin / size[2] / size[1], rows.begin / size[2] % size[1],
               rows.begin % size[2]};
    for (first_ = rows.begin; first_ < rows.end; first_ += height) {
      count_ = block_.count = int(std::min<int64_t>(height, rows.end - first_));
      even_ = next.at[2] + count_ <= size[2];
      places_[0] = next;
      if (even_)
        next.at[2] += count_ - 1, step(next);
      else
        for (int row = 0; row < count_; ++row) places_[row] = next, step(next);
      block_.across ? read_across() : read_rows();
      read_scalars();
      if (call_.index) prefetch_gathered(std::min<int64_t>(height, rows.end - first_ - count_));
      kernel(block_);
      block_.across ? write_across() : write_rows();
      write_scalars();
    }
  }

 private:
  struct Place {
    int64_t at[3];
  };

  void step(Place& place) const {
    if (++place.at[2] < call_.size[2]) return;
    place.at[2] = 0;
    if (++place.at[1] == call_.size[1]) place.at[1] = 0, ++place.at[0];
  }

  static bool in_place(const Operand& x) {
    return x.form != HK_ABSENT && x.dtype == DTYPE<T> && x.step == 1;
  }

  // Whether the block's rows of x lie stride[2] apart.
  bool even(const Operand& x) const { return even_ && x.form == HK_STRIDED; }

  int64_t offset(const Operand& x, int row) const {
    if (x.form == HK_GATHERED) return call_.index[first_ + row] * x.stride[0];
    const int64_t* at = places_[even_ ? 0 : row].at;
    return at[0] * x.stride[0] + at[1] * x.stride[1] + (at[2] + (even_ ? row : 0)) * x.stride[2];
  }

  void* address(const Operand& x, int row) const {
    return const_cast<void*>(advance(x.data, x.dtype, offset(x, row)));
  }

  template <class Pointer>
  static void spread(Pointer (&rows)[W], T* first, int64_t stride) {
    for (int row = 0; row < W; ++row) rows[row] = first + row * stride;
  }

  template <class Pointer>
  void point(Pointer (&rows)[W], const Operand& x) const {
    if (even(x)) return spread(rows, (T*)address(x, 0), x.stride[2]);
    T* const data = (T*)x.data;
    const int64_t count = count_, stride = x.stride[0];
    if (x.form == HK_GATHERED) {
      const int64_t* __restrict index = call_.index + first_;
      for (int row = 0; row < count; ++row) rows[row] = data + index[row] * stride;
    } else {
      for (int row = 0; row < count; ++row) rows[row] = data + offset(x, row);
    }
  }

  // Whether the block's rows of x, each n long, can be converted as one long row.
  bool one_run(const Operand& x, int64_t n) const { return even(x) && x.stride[2] == n * x.step; }

  void convert_in(T* to, const Operand& x, int64_t n) const {
    if (one_run(x, n)) return read_row(to, address(x, 0), x.dtype, x.step, count_ * n);
    if (even(x) && x.stride[2] == 1 && x.dtype == DTYPE<T> && n > 1)
      return read_columns(to, (const T*)address(x, 0), x.step, count_, n);
    for (int row = 0; row < count_; ++row)
      read_row(to + row * n, address(x, row), x.dtype, x.step, n);
  }

  void convert_out(const Operand& x, const T* from, int64_t n) const {
    if (one_run(x, n)) return write_row(address(x, 0), from, x.dtype, x.step, count_ * n);
    for (int row = 0; row < count_; ++row)
      write_row(address(x, row), from + row * n, x.dtype, x.step, n);
  }

  T* staging(int operand) const { return scratch_ + operand * W * layout_.d; }

  T* spare() const { return staging(layout_.row_inputs + layout_.row_outputs); }

  // Whether a whole block of x's rows lies in memory as `rearrange` takes it.
  bool whole(const Operand& x) const { return count_ == W && in_place(x) && one_run(x, layout_.d); }

  void read_across() {
    const int64_t d = layout_.d;
    for (int i = 0; i < layout_.row_inputs; ++i) {
      const Operand& x = row_inputs_[i];
      if (even(x) && x.stride[2] == 0) {
        read_row(spare(), address(x, 0), x.dtype, x.step, d);
        for (int k = 0; k < d; ++k) Scalar::all(spare()[k]).store(staging(i) + k * W);
        continue;
      }
      if (x.form == HK_GATHERED && in_place(x)) {
        gather_across(staging(i), x);
        continue;
      }
      if (!whole(x)) convert_in(spare(), x, d);
      rearrange<true>(staging(i), whole(x) ? (T*)address(x, 0) : spare(), d);
    }
  }

  void gather_across(T* __restrict to, const Operand& x) const {
    const T* table = (const T*)x.data;
    const int64_t *index = call_.index + first_, stride = x.stride[0], count = count_;
    for (int64_t k = 0; k < layout_.d; ++k)
      for (int row = 0; row < count; ++row) to[k * W + row] = table[index[row] * stride + k];
  }

  void write_across() {
    for (int i = 0; i < layout_.row_outputs; ++i) {
      const Operand& x = row_outputs_[i];
      if (x.form == HK_ABSENT) continue;
      rearrange<false>(whole(x) ? (T*)address(x, 0) : spare(), block_.out[i][0], layout_.d);
      if (!whole(x)) convert_out(x, spare(), layout_.d);
    }
  }

  void read_rows() {
    const int64_t d = layout_.d;
    for (int i = 0; i < layout_.row_inputs; ++i) {
      const Operand& x = row_inputs_[i];
      if (in_place(x)) {
        point(block_.in[i], x);
      } else if (even(x) && x.stride[2] == 0) {  // such as the gradient of a sum
        read_row(staging(i), address(x, 0), x.dtype, x.step, d);
        spread(block_.in[i], staging(i), 0);
      } else {
        convert_in(staging(i), x, d);
        spread(block_.in[i], staging(i), d);
      }
    }
    for (int i = 0; i < layout_.row_outputs && block_.writes; ++i) {
      const Operand& x = row_outputs_[i];
      if (in_place(x))
        point(block_.out[i], x);
      else
        spread(block_.out[i], staging(layout_.row_inputs + i), x.form == HK_ABSENT ? 0 : d);
    }
  }

  void read_scalars() {
    for (int i = 0; i < layout_.scalar_inputs; ++i) {
      const Operand& x = scalar_inputs_[i];
      T* to = block_.scalars[i];
      if (x.form == HK_CONSTANT) continue;
      if (x.dtype != DTYPE<T>)
        convert_in(to, x, 1);
      else if (even(x) && x.stride[2] == 0)
        Scalar::all(*(T*)address(x, 0)).store(to);
      else if (one_run(x, 1))
        Scalar::load((T*)address(x, 0), count_).store(to);
      else
        for (int row = 0; row < count_; ++row) to[row] = *(T*)address(x, row);
    }
  }

  // Fetches the starts of the next block's gathered rows; the hardware follows on from there.
  HK_INLINE void prefetch_gathered(int64_t count) const {
    for (const Operand* x = row_inputs_; x != scalar_inputs_; ++x) {
      if (x->form != HK_GATHERED) continue;
      const int64_t size = size_of(x->dtype), stride = x->stride[0] * size;
      const int64_t bytes = std::min<int64_t>(layout_.d * size, 512);
      const int64_t* index = call_.index + first_ + count_;
      const char* table = (const char*)x->data;
      for (int64_t at = 0; at < bytes; at += 64)
        for (int row = 0; row < count; ++row)
          __builtin_prefetch(table + index[row] * stride + at, 0, 2);
    }
  }

  void write_rows() {
    for (int i = 0; i < layout_.row_outputs; ++i) {
      const Operand& x = row_outputs_[i];
      if (x.form != HK_ABSENT && !in_place(x)) convert_out(x, block_.out[i][0], layout_.d);
    }
  }

  void write_scalars() {
    for (int i = 0; i < layout_.scalar_outputs; ++i) {
      const Operand& x = scalar_outputs_[i];
      if (x.form == HK_ABSENT) continue;
      if (in_place(x) && one_run(x, 1))
        Scalar::load(block_.results[i]).store((T*)address(x, 0), count_);
      else
        convert_out(x, block_.results[i], 1);
    }
  }

  const hk_row_layout& layout_;
  const hk_row_call& call_;
  Operand operands_[HK_MAX_OPERANDS];
  const Operand *row_inputs_, *scalar_inputs_, *row_outputs_, *scalar_outputs_;
  Block<T> block_;
  Scratch<T> scratch_;
  Place places_[W];  // of the block's rows; only the first if they are even
  int64_t first_;
  int count_;
  bool even_;
};

}  // namespace

const char* hk_rows(const hk_row_layout* layout, const hk_row_call* call) {
  return entry_point(layout->is_double, [&](auto real) {
    using T = decltype(real);
    const int64_t rows = call->size[0] * call->size[1] * call->size[2];
    const int64_t parts = thread_count(call->queue, double(rows) * (layout->d + 32), 16384);
    for_each_part(parts, [&](int64_t part) {
      RowLoop<T>(*layout, *call).run(piece(rows, Block<T>::ROWS, part, parts));
    });
  });
}
