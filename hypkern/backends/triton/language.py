"""The primitives of the kernels, and all that differs between a GPU and Triton's interpreter."""

from typing import Any, TypeAlias

import triton
import triton.language as tl
from triton.language.extra import libdevice

INTERPRETED = triton.knobs.runtime.interpret

# Plain aliases, as Triton inspects the annotations of kernels.
Block: TypeAlias = tl.tensor  # noqa: UP040
Blocks: TypeAlias = tl.tuple  # noqa: UP040

INFINITY = tl.constexpr(float("inf"))
NAN = tl.constexpr(float("nan"))
LOG2_E = tl.constexpr(1.4426950408889634)
LN_2 = tl.constexpr(0.6931471805599453)

# Marks a function that only kernels call. The interpreter spends milliseconds on each call of a
# jitted function, so there it stays plain Python.
device = (lambda function: function) if INTERPRETED else triton.jit


def source_hash(*functions: Any) -> str:
    """Triton's disk cache knows a function within a constant by its name alone, so add this."""
    return "" if INTERPRETED else " ".join(each.cache_key for each in functions)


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

    def _fast_log2(x: Block) -> Block:
        return tl.log2(x)

    def _halves(bits: Block) -> Blocks:
        return [x.to(tl.int32).to(tl.float32, bitcast=True) for x in (bits, bits >> 32)]

    def subtract(a: Block, b: Block) -> Block:
        return a - b

    def load_in_place(pointers: Block) -> Block:
        return tl.load(pointers)

    def store_in_place(pointers: Block, values: Block, mask: Block) -> None:
        tl.store(pointers, values, mask)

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
    def _fast_log2(x: Block) -> Block:
        return libdevice.fast_log2f(x)

    @device
    def _halves(bits: Block) -> Blocks:
        return tl.inline_asm_elementwise(
            "mov.b64 {$0, $1}, $2;", "=f,=f,l", [bits], (tl.float32, tl.float32), True, 1
        )

    @device
    def subtract(a: Block, b: Block) -> Block:
        """a − b in float32, which the compiler cannot turn into a negation and a second product."""
        return tl.inline_asm_elementwise(
            "sub.f32 $0, $1, $2;", "=f,f,f", [a, b], tl.float32, True, 1
        )

    @device
    def load_in_place(pointers: Block) -> Block:
        """Load a vector straight into the threads that use it.

        `tl.load` picks its own threads, and the compiler may then pass the values on through shared
        memory in every turn of a loop, at two barriers each.
        """
        dtype: tl.constexpr = pointers.dtype.element_ty
        if dtype.primitive_bitwidth == 64:
            found = tl.inline_asm_elementwise(
                "ld.global.b64 $0, [$1];", "=l,l", [pointers], tl.int64, True, 1
            )
        else:
            found = tl.inline_asm_elementwise(
                "ld.global.b32 $0, [$1];", "=r,l", [pointers], tl.int32, True, 1
            )
        return found.to(dtype, bitcast=True)

    @device
    def store_in_place(pointers: Block, values: Block, mask: Block) -> None:
        """Store int32 values from the threads that hold them, with no barrier."""
        code: tl.constexpr = "@$3 st.global.b32 [$1], $2; mov.b32 $0, 0;"
        tl.inline_asm_elementwise(code, "=r,l,r,b", [pointers, values, mask], tl.int32, False, 1)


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
def log1p(x: Block) -> Block:
    """log(1 + x) with no branch that parts a warp. The ratio undoes the rounding of the sum."""
    whole = 1 + x
    found = log(whole) * tl.where(whole == INFINITY, 1, divide(x, whole - 1))
    return tl.where(whole == 1, x, found)


@device
def fast_log2p1(x: Block) -> Block:
    return log1p(x) * LOG2_E if x.dtype == tl.float64 else _fast_log2(1 + x)


@device
def largest(dtype: tl.constexpr) -> Block:
    """Nearly the largest finite number."""
    return tl.full((), 1.7e308 if dtype == tl.float64 else 3.4e38, dtype)


@device
def load_pair(start: Block, index: Block, in_place: tl.constexpr) -> Blocks:
    """Floats 2 · index and 2 · index + 1 from `start`, in half as many loads for float32."""
    if in_place:
        first, second = load_in_place(start + 2 * index), load_in_place(start + 2 * index + 1)
    elif start.dtype.element_ty == tl.float64:
        first, second = tl.load(start + 2 * index), tl.load(start + 2 * index + 1)
    else:
        first, second = _halves(tl.load(start.to(tl.pointer_type(tl.int64)) + index))
    return first, second


@device
def store_pair(pointers: Block, first: Block, second: Block) -> None:
    """Two columns of floats, side by side."""
    side = tl.arange(0, 2)[None, :]
    tl.store(pointers + side, tl.where(side == 0, first, second))


@device
def as_mask(flag: Block) -> Block:
    """A comparison of scalars, which the interpreter would spread over a block as integers."""
    return tl.where(flag, True, False)


@device
def anywhere(mask: Block) -> Block:
    """Reduced an axis at a time, which keeps the mask in the threads that hold it."""
    return tl.max(tl.max(mask.to(tl.uint32), 1), 0) > 0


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
def unpacked_size(packed: Block) -> Block:
    """The int64 that `arguments.packed_size` packed."""
    return (packed >> 1) & ((1 << 60) - 1)
