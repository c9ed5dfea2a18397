// The C interface of the CPU and CUDA libraries. hypkern/backends/native/structs.py packs
// these structs, so every field is eight bytes wide. Strides count elements. Each entry point
// returns null, or a message that says what failed.
#pragma once

#include <stdint.h>

#include "generated/limits.h"

#define HK_API extern "C" __attribute__((visibility("default")))

enum hk_dtype { HK_FLOAT32, HK_FLOAT64, HK_BFLOAT16, HK_FLOAT16 };
enum hk_form { HK_ABSENT, HK_CONSTANT, HK_STRIDED, HK_GATHERED };

union hk_word {
  int64_t integer;
  double real;
  void* address;
};

struct hk_operand {
  int64_t form, dtype, step;
  int64_t word;     // where its address, or a constant's value, lies among a call's words
  int64_t strides;  // where its three strides start among them
};

// What stays the same between calls. An hk_operand for each operand follows it in memory, in the
// order of the four counts.
struct hk_row_layout {
  int64_t kernel, is_double, d;
  int64_t row_inputs, scalar_inputs, row_outputs, scalar_outputs;
};

// The hk_words that the operands name follow it in memory.
struct hk_row_call {
  int64_t queue;  // the number of threads on a CPU; the stream on a GPU
  const int64_t* index;
  int64_t size[3];
};

// The rest mirrors hypkern/backends/problem.py. A void* holds the type of the arithmetic unless a
// dtype goes with it.
struct hk_side {
  const void* rows;
  int64_t dtype, count, group_stride, row_stride, step;
  void* radial;
  int64_t field_stride, radial_group_stride;
};

struct hk_number {
  const void* data;  // or null, for `value`
  double value;
};

struct hk_problem {
  int64_t queue, is_double, kind, rescore, rescore_backward, groups, d;
  hk_side u, v;
  hk_number c, scale;
  const void* bias;
  int64_t bias_stride;
  double product_error;
};

// Either `dense` weights, or those of a softmax.
struct hk_weights {
  const void* dense;
  int64_t stride[3];
  const void *lse, *factor, *uniform;
  const int64_t* skip;
};

// Contiguous outputs, null where they are not wanted.
struct hk_gradients {
  void *u, *v, *u_radial, *v_radial, *c, *scale, *bias;
};

// A digest of this file and the generated ones. Python refuses a library with another.
HK_API const char* hk_version();

// The number of a row kernel, or -1 if the library has none of that name.
HK_API int64_t hk_kernel(const char* name);
HK_API const char* hk_rows(const hk_row_layout* layout, const hk_row_call* call);

HK_API const char* hk_scores(const hk_problem* problem, void* out);
HK_API const char* hk_softmax(const hk_problem* problem, const int64_t* skip, void* lse,
                              void* total);
HK_API const char* hk_backward(const hk_problem* problem, const hk_weights* weights,
                               const hk_gradients* out);
HK_API const char* hk_topk(const hk_problem* problem, int64_t k, const int64_t* exclude,
                           int64_t excluded, void* values, int64_t* indices);
HK_API const char* hk_count(const hk_problem* problem, const void* threshold, int64_t* counts);

// The CUDA library has no matrix product, and takes a problem one tile at a time. There, `problem`
// is the start of an hk_tile, its rows are contiguous and of the type of the arithmetic, a tile
// with several groups holds them whole, and the outputs build up from call to call:
//   hk_scores     the rows of `out` lie all_items apart.
//   hk_softmax    `lse` is [B, parts, 2] doubles: a maximum, and Σ exp(logit − maximum). `total` is
//                 [B, parts] doubles.
//   hk_backward   replaces the products by their gradients, and adds those of close pairs to `u`
//                 and `v`. `u_radial` gets [patches across, fields + 2, G, B] partial sums, with c
//                 and scale last, and `v_radial` [patches down, fields + 1, G, N], with the bias.
//   hk_topk       `values` and `indices` are [B, parts, k] heaps, which start as −inf and −1.
//   hk_count      adds to `counts`.
struct hk_tile {
  hk_problem problem;
  void* product;           // [G, B, N] dot products; they are overwritten
  uint32_t* marks;         // scratch: G · (B · ⌈N / 32⌉ + N · ⌈B / 32⌉) words
  const void* thresholds;  // for hk_topk: [B] logits that k items are known to reach
  int64_t first_item, all_items;
  int64_t parts;  // how many warps share a query
};

// Whether the CUDA library can run on the current device.
HK_API const char* hk_probe();

// Only the CPU library has what follows.

// GOMP_parallel, omp_get_thread_num and omp_get_num_threads. The first is GNU's, and the OpenMP
// runtimes of LLVM and Intel have it too.
struct hk_openmp {
  void (*parallel)(void (*task)(void*), void* data, unsigned threads, unsigned flags);
  int (*thread)();
  int (*team_size)();
};

HK_API void hk_use_openmp(const hk_openmp* runtime);

// Whether a sweep must work out a side's radial terms. It then fills `radial` unless that is null.
struct hk_prologue {
  int64_t needed;
  double margin;
};

// In the CPU library, `problem` is the start of one of these.
struct hk_cpu_problem {
  hk_problem problem;
  int64_t prologue_kernel;
  hk_prologue u, v;
  // Whether each query has its own curvature. The radial terms are then given, as `Polar` ones.
  int64_t per_query;
  // Query i leaves out the sorted items from excluded[starts[i]] to before excluded[starts[i + 1]],
  // in hk_softmax, hk_backward and hk_topk. Null if there are none.
  const int64_t *excluded, *starts;
  // [G, B, N] dot products, which hk_scores writes and hk_backward reads, or null.
  void* products;
  // [B] values for the skipped items, or null: hk_softmax writes their exact logits, and
  // hk_backward reads their weights.
  void* targets;
  // The 8-bit copy of the items, by which hk_topk may filter, or null.
  const void* quantised;
};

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

// For [B, M] thresholds that ascend along each row, the [B, M + 1] numbers of items that reach
// exactly so many of them. The first column means nothing.
HK_API const char* hk_tally(const hk_problem* problem, const void* thresholds, int64_t m,
                            int64_t* tallies);
HK_API const char* hk_multiply(const hk_product* product);
HK_API const char* hk_sum_over_edges(const hk_edges* edges);
HK_API void hk_prefer_huge_pages(void* data, int64_t bytes);
