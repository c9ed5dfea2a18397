// Compiles the part of the generated row kernels that HK_ROW_PART names.
#pragma once

#include "block.h"

#include "../generated/rows.h"

template <class Kernel, class T>
void run_row_kernel(Block<T>& block) {
  Kernel::run(block);
}

#define HK_COMPILE_ROW_KERNEL(name)                           \
  template void run_row_kernel<kernels::name>(Block<float>&); \
  template void run_row_kernel<kernels::name>(Block<double>&);
