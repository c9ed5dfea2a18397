// Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit.
#define HK_ROW_PART 5
#include "../cpu/row_kernels.h"

HK_ROW_KERNELS_5(HK_COMPILE_ROW_KERNEL)
