// The C interface of the CPU and CUDA libraries. hypkern/backends/native/abi.py packs these
// structs, so every field is eight bytes wide. Strides count elements. Each entry point returns
// null, or a message that says what failed.
#pragma once

#include <stdint.h>

#define HK_API extern "C" __attribute__((visibility("default")))

enum hk_dtype { HK_FLOAT32, HK_FLOAT64, HK_BFLOAT16, HK_FLOAT16 };
enum hk_form { HK_ABSENT, HK_CONSTANT, HK_STRIDED, HK_GATHERED };
enum { HK_MAX_ROWS = 8, HK_MAX_SCALARS = 16, HK_MAX_OPERANDS = 48 };

struct hk_operand {
  int64_t form, dtype;
  int64_t pointer;  // its place in hk_row_call::data
  double value;     // of a constant
  int64_t step, stride[3];
};

// What stays the same between calls. The operands come in the order of the four counts.
struct hk_row_layout {
  int64_t kernel, is_double, d, size[3];
  int64_t row_inputs, scalar_inputs, row_outputs, scalar_outputs;
  hk_operand operands[HK_MAX_OPERANDS];  // only those in use are passed
};

struct hk_row_call {
  int64_t queue;  // the number of threads on a CPU; the stream on a GPU
  const int64_t* index;
  void* data[HK_MAX_OPERANDS];  // only those in use are passed
};

// The rest mirrors hypkern/backends/problem.py. A void* holds the type of the arithmetic unless a
// dtype goes with it.
struct hk_side {
  const void* rows;
  int64_t dtype, count, group_stride, row_stride, step;
  void* radial;
  int64_t field_stride, radial_group_stride;
  // Only on a CPU: the sweep runs the prologue, and fills `radial` unless that is null.
  int64_t pending;
  double margin;
};

struct hk_number {
  const void* data;  // or null, for `value`
  double value;
};

struct hk_pairs {
  int64_t queue, is_double, kind, prologue, rescore, rescore_backward, groups, d;
  hk_side u, v;
  hk_number c, scale;
  const void* bias;
  int64_t bias_stride;
  double slack;
};

// Either `dense` weights, or those of a softmax.
struct hk_weights {
  const void* dense;
  int64_t stride[3];
  const void *lse, *share, *uniform;
  const int64_t* skip;
};

// Contiguous outputs, null where they are not wanted.
struct hk_gradients {
  void *u, *v, *u_radial, *v_radial, *c, *scale, *bias;
};

// The number of a row kernel, or -1 if the library has none of that name.
HK_API int64_t hk_kernel(const char* name);
HK_API const char* hk_rows(const hk_row_layout* layout, const hk_row_call* call);

HK_API const char* hk_scores(const hk_pairs* pairs, void* out);
HK_API const char* hk_softmax(const hk_pairs* pairs, const int64_t* skip, void* lse, void* total);
HK_API const char* hk_pull_back(const hk_pairs* pairs, const hk_weights* weights,
                                const hk_gradients* out);
HK_API const char* hk_topk(const hk_pairs* pairs, int64_t k, const int64_t* exclude,
                           int64_t excluded, void* values, int64_t* indices);
HK_API const char* hk_count(const hk_pairs* pairs, const void* threshold, int64_t* counts);

// The CUDA library has no matrix product, and takes a problem one tile at a time. There, `pairs` is
// the start of an hk_tile, its rows are contiguous and of the type of the arithmetic, a tile with
// several groups holds them whole, and the outputs build up from call to call:
//   hk_scores     the rows of `out` lie all_items apart.
//   hk_softmax    `lse` is [B, parts, 2] doubles: a maximum, and Σ exp(logit − maximum). `total` is
//                 [B, parts] doubles.
//   hk_pull_back  replaces the products by their gradients, and adds those of close pairs to `u`
//   and
//                 `v`. `u_radial` gets [patches across, fields + 2, G, B] partial sums, with c and
//                 scale last, and `v_radial` gets [patches down, fields + 1, G, N], with the bias.
//   hk_topk       `values` and `indices` are [B, parts, k] heaps, which start as −inf and −1.
//   hk_count      adds to `counts`.
struct hk_tile {
  hk_pairs pairs;
  void* product;           // [G, B, N] dot products; they are overwritten
  uint32_t* marks;         // scratch: G · (B · ⌈N / 32⌉ + N · ⌈B / 32⌉) words
  const void* thresholds;  // for hk_topk: [B] logits that k items are known to reach
  int64_t first_item, all_items;
  int64_t parts;  // how many warps share a query
};

// Whether the CUDA library can run on the current device.
HK_API const char* hk_probe();

// Only the CPU library has what follows.

struct hk_matrix {
  const void* data;
  int64_t dtype, row_stride, step;
};

// out[rows, columns] = a[rows, depth] · b[depth, columns], with no size 0. `out` is contiguous.
// Only `a` may have another dtype than the arithmetic.
struct hk_product {
  int64_t queue, is_double, rows, depth, columns;
  hk_matrix a, b;
  void* out;
};

// out[i, :] = Σ weights[e] · table[source[e], :] over the e with target[e] = i, for i below `size`.
// Everything is contiguous, and the indices are in range.
struct hk_edges {
  int64_t queue, count, size, d;
  const double *table, *weights;
  const int64_t *source, *target;
  double* out;
};

HK_API const char* hk_multiply(const hk_product* product);
HK_API const char* hk_sum_over_edges(const hk_edges* edges);
HK_API void hk_prefer_huge_pages(void* data, int64_t bytes);
