// The generated row kernels, over operands of any dtype and strides.
#include "../operand.h"
#include "team.h"

#include "../generated/rows.h"

namespace {

// In these operands steps and strides count bytes.
struct RowCall {
  int64_t d, count, size[3];
  const int64_t* index;
  int team_bits;
  bool writes;
  Operand row_in[HK_MAX_ROWS], scalar_in[HK_MAX_SCALARS];
  Operand row_out[HK_MAX_ROWS], scalar_out[HK_MAX_SCALARS];
};

static_assert(sizeof(RowCall) <= 4096, "the arguments of a kernel may not be larger");

struct Place {
  int64_t at[3], gathered;
};

HK_OUTLINE Place place_of(const RowCall& call, int64_t row) {
  const int64_t gathered = call.index ? call.index[row] : 0;
  if (call.size[2] == call.count) return {{0, 0, row}, gathered};
  const int64_t outer = row / call.size[2];
  return {{outer / call.size[1], outer % call.size[1], row % call.size[2]}, gathered};
}

HK_INLINE char* address(const Operand& x, const Place& place) {
  const int64_t first = x.form == HK_GATHERED ? place.gathered : place.at[0];
  return (char*)x.data + first * x.stride[0] + place.at[1] * x.stride[1] +
         place.at[2] * x.stride[2];
}

template <class T>
HK_OUTLINE T load_scalar(const Operand& x, Place place) {
  T found;
  const char* from = address(x, place);
  with_dtype(x.dtype,
             [&](auto stored) HK_LAMBDA { found = T(widen(*(const decltype(stored)*)from)); });
  return found;
}

template <class T>
HK_OUTLINE void store_scalar(const Operand& x, Place place, T value) {
  char* to = address(x, place);
  with_dtype(x.dtype, [&](auto stored)
                          HK_LAMBDA { *(decltype(stored)*)to = narrow<decltype(stored)>(value); });
}

template <class T>
struct StridedRows : Passes<T, StridedRows<T>> {
  const RowCall& call;
  Place place;
  bool active;  // a team past the last row repeats it, for the sake of the shuffles, and stores
                // nothing

  HK_INLINE Columns columns(const Operand& x, int64_t column, int count) const {
    return {address(x, place) + column * x.step, x.step, int(x.dtype), count};
  }
  HK_INLINE Quad<T> load(int i, int64_t column, int count) const {
    return load_quad<T>(columns(call.row_in[i], column, count));
  }
  HK_INLINE bool writes() const { return active && call.writes; }
  HK_INLINE void store(int i, int64_t column, int count, Quad<T> values) const {
    if (call.row_out[i].form != HK_ABSENT)
      store_quad(columns(call.row_out[i], column, count), values);
  }
  HK_INLINE T scalar(int i) const {
    const Operand& x = call.scalar_in[i];
    return x.form == HK_CONSTANT ? T(x.value) : load_scalar<T>(x, place);
  }
  HK_INLINE void result(int i, T value) const {
    if (i == 0) __syncwarp();  // a result may overwrite a scalar that other lanes read
    const Operand& x = call.scalar_out[i];
    if (active && this->team.lane == 0 && x.form != HK_ABSENT) store_scalar(x, place, value);
  }
};

template <class Kernel, class T>
HK_KERNEL row_kernel(HK_ARGUMENTS RowCall call) {
  const Team team(call.team_bits);
  const int64_t first = warp_number() * team.count, row = first + team.number;
  if (first >= call.count) return;
  StridedRows<T> rows{
      {team, call.d}, call, place_of(call, smaller(row, call.count - 1)), row < call.count};
  Kernel::run(rows);
}

struct Entry {
  const char* name;
  void (*by_precision[2])(RowCall);
};

#define HK_ENTRY(name) \
  {#name, {row_kernel<kernels::name, float>, row_kernel<kernels::name, double>}},
const Entry TABLE[] = {HK_ROW_KERNELS(HK_ENTRY)};

// Resolves `count` operands from number `next` on, with their steps and strides in bytes.
void take(Operand* to, int64_t& next, int64_t count, const hk_row_layout& layout,
          const hk_row_call& call) {
  for (int64_t i = 0; i < count; ++i) {
    Operand& x = to[i] = resolve(layout, call, next++);
    const int64_t size = x.dtype == HK_FLOAT64 ? 8 : x.dtype == HK_FLOAT32 ? 4 : 2;
    x.step *= size;
    for (int64_t& stride : x.stride) stride *= size;
  }
}

}  // namespace

int64_t hk_kernel(const char* name) {
  for (const Entry& entry : TABLE)
    if (!strcmp(entry.name, name)) return &entry - TABLE;
  return -1;
}

const char* hk_rows(const hk_row_layout* layout, const hk_row_call* given) {
  const int64_t* size = given->size;
  RowCall call{layout->d,
               size[0] * size[1] * size[2],
               {size[0], size[1], size[2]},
               given->index,
               team_bits(layout->d)};
  int64_t next = 0;
  take(call.row_in, next, layout->row_inputs, *layout, *given);
  take(call.scalar_in, next, layout->scalar_inputs, *layout, *given);
  take(call.row_out, next, layout->row_outputs, *layout, *given);
  take(call.scalar_out, next, layout->scalar_outputs, *layout, *given);
  for (const Operand& x : call.row_out) call.writes |= x.form != HK_ABSENT;
  const int64_t warps = pieces(call.count, WARP >> call.team_bits);
  return launch(TABLE[layout->kernel].by_precision[layout->is_double], warps, given->queue, call);
}

const char* hk_probe() {
  cudaFuncAttributes attributes;
  const cudaError_t error = cudaFuncGetAttributes(&attributes, TABLE[0].by_precision[0]);
  return error == cudaSuccess ? nullptr : cudaGetErrorString(error);
}
