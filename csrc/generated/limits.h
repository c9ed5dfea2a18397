// Generated from hypkern/formulas by `python -m hypkern.codegen`. Do not edit.
#pragma once

enum { HK_MAX_ROWS = 4, HK_MAX_SCALARS = 15, HK_MAX_OPERANDS = 32 };
