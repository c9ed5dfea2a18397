// An operand of a row kernel, put together from its layout and from one call.
#pragma once

#include "hypkern.h"

struct Operand {
  int64_t form, dtype, step, stride[3];
  void* data;
  double value;  // of a constant
};

// Operand number i, counted through the layout's four groups.
inline Operand resolve(const hk_row_layout& layout, const hk_row_call& call, int64_t i) {
  const hk_operand& x = ((const hk_operand*)(&layout + 1))[i];
  const hk_word* words = (const hk_word*)(&call + 1);
  Operand found{x.form, x.dtype, x.step};
  if (x.form == HK_CONSTANT) found.value = words[x.word].real;
  if (x.form == HK_STRIDED || x.form == HK_GATHERED) {
    found.data = words[x.word].address;
    for (int axis = 0; axis < 3; ++axis) found.stride[axis] = words[x.strides + axis].integer;
  }
  return found;
}
