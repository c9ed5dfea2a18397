// Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit.
#define HK_ROW_PART 6
#include "../cpu/row_kernels.h"

HK_ROW_KERNELS_6(HK_COMPILE_ROW_KERNEL)
