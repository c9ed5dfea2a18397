"""The primitives of the kernels, and all that differs between a GPU and Triton's interpreter."""

from typing import TypeAlias

import triton
import triton.language as tl
from triton.language.extra import libdevice

INTERPRETED = triton.knobs.runtime.interpret

Block: TypeAlias = tl.tensor
Blocks: TypeAlias = tl.tuple

INFINITY = tl.constexpr(float("inf"))
NAN = tl.constexpr(float("nan"))
LOG2_E = tl.constexpr(1.4426950408889634)

# Marks a function that only kernels call. The interpreter spends milliseconds on each call of a
# jitted function, so there it stays plain Python.
device = (lambda function: function) if INTERPRETED else triton.jit

if INTERPRETED:

    def cast(x: Block, dtype: tl.constexpr) -> Block:
        """The interpreter's own casts to bfloat16 truncate, and those from it lose subnormals."""
        if x.dtype == tl.bfloat16:
            x = (x.to(tl.uint16, bitcast=True).to(tl.uint32) << 16).to(tl.float32, bitcast=True)
        if dtype != tl.bfloat16:
            return x.to(dtype)
        bits = x.to(tl.float32).to(tl.uint32, bitcast=True)
        rounded = tl.where(x == x, (bits + 0x7FFF + ((bits >> 16) & 1)) >> 16, 0x7FC0)
        return rounded.to(tl.uint16).to(tl.bfloat16, bitcast=True)

    def dot(a: Block, b: Block, onto: Block) -> Block:
        return tl.dot(cast(a, onto.dtype), cast(b, onto.dtype), onto, out_dtype=onto.dtype)

    def exp(x: Block) -> Block:
        return tl.exp(x)

    def log(x: Block) -> Block:
        return tl.log(x)

    def log1p(x: Block) -> Block:
        # The ratio undoes the rounding of the sum.
        whole = 1 + x.to(tl.float64)
        found = tl.log(whole) * tl.where(whole == INFINITY, 1, x / (whole - 1))
        return tl.where(whole == 1, x, found.to(x.dtype))

    def _fast_log2(x: Block) -> Block:
        return tl.log2(x)

else:

    @device
    def cast(x: Block, dtype: tl.constexpr) -> Block:
        """Convert, rounding to nearest."""
        return x.to(dtype)

    @device
    def dot(a: Block, b: Block, onto: Block) -> Block:
        """onto + a @ b, for factors in half or double precision."""
        return tl.dot(a, b, onto, input_precision="ieee", out_dtype=onto.dtype)

    @device
    def exp(x: Block) -> Block:
        return libdevice.exp(x)

    @device
    def log(x: Block) -> Block:
        return libdevice.log(x)

    @device
    def log1p(x: Block) -> Block:
        return libdevice.log1p(x)

    @device
    def _fast_log2(x: Block) -> Block:
        return libdevice.fast_log2f(x)


@device
def divide(a: Block, b: Block) -> Block:
    """Correctly rounded, which Triton's `/` is not in float32."""
    return a / b if a.dtype == tl.float64 else tl.div_rn(a, b)


@device
def sqrt(x: Block) -> Block:
    return tl.sqrt(x) if x.dtype == tl.float64 else tl.sqrt_rn(x)


@device
def fast_rsqrt(x: Block) -> Block:
    return 1 / tl.sqrt(x) if x.dtype == tl.float64 else tl.rsqrt(x)


@device
def fast_log2p1(x: Block) -> Block:
    return log1p(x) * LOG2_E if x.dtype == tl.float64 else _fast_log2(1 + x)


@device
def fast_exp(x: Block) -> Block:
    """eˣ with the error that one rounding of x causes."""
    return exp(x) if x.dtype == tl.float64 else tl.exp2(x * LOG2_E)


@device
def anywhere(mask: Block) -> Block:
    """Reduced an axis at a time, which keeps the mask in the threads that hold it."""
    return tl.max(tl.max(mask.to(tl.int32), 1), 0) > 0


@device
def number(given: Block, dtype: tl.constexpr) -> Block:
    """The value behind a pointer, or one that `arguments.number` packed."""
    value = tl.full((), given, dtype) if isinstance(given, float) else given
    if value.dtype.is_ptr():
        value = tl.load(value)
    elif value.dtype.is_int():
        value = value.to(tl.int64).to(tl.float64, bitcast=True)
    return cast(value, dtype)


@device
def length(packed: Block) -> Block:
    """The int64 that `arguments.length` packed."""
    return (packed >> 1) & ((1 << 60) - 1)
