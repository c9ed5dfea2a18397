// Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit.
#include "../hypkern.h"

static_assert(sizeof(hk_operand) == 40);
static_assert(sizeof(hk_row_layout) == 56);
static_assert(sizeof(hk_row_call) == 40);
static_assert(sizeof(hk_problem) == 256);
static_assert(sizeof(hk_weights) == 64);
static_assert(sizeof(hk_gradients) == 56);
static_assert(sizeof(hk_cpu_problem) == 344);
static_assert(sizeof(hk_tile) == 304);
static_assert(sizeof(hk_product) == 112);
static_assert(sizeof(hk_edges) == 72);

const char* hk_version() { return "59fcc3d877c6ac86"; }
