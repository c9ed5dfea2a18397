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
  const void* radial;
  int64_t field_stride, radial_group_stride;
};

struct hk_number {
  const void* data;  // or null, for `value`
  double value;
};

struct hk_pairs {
  int64_t queue, is_double, kind, rescore, rescore_backward, groups, d;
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
