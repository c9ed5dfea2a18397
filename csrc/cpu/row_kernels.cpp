// The generated row kernels, by name and by number. They are compiled in generated/rows_*.cpp.
#define HK_ROW_PART -1
#include "../generated/rows.h"
#include "block.h"

namespace kernels {
#define HK_DECLARE(name) struct name;
HK_ROW_KERNELS(HK_DECLARE)
}  // namespace kernels

template <class Kernel, class T>
void run_row_kernel(Block<T>& block);

template <class T>
RowKernel<T> row_kernel(int64_t number) {
#define HK_ADDRESS(name) run_row_kernel<kernels::name, T>,
  static constexpr RowKernel<T> table[] = {HK_ROW_KERNELS(HK_ADDRESS)};
  return table[number];
}

template RowKernel<float> row_kernel(int64_t);
template RowKernel<double> row_kernel(int64_t);

int64_t hk_kernel(const char* wanted) {
#define HK_NAME(name) #name,
  int64_t number = 0;
  for (const char* name : {HK_ROW_KERNELS(HK_NAME)}) {
    if (!strcmp(name, wanted)) return number;
    ++number;
  }
  return -1;
}
