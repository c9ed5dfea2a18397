"""Matrix products on tensor cores, to the accuracy of float32 in three passes.

A factor that is scaled to float16's range is split into two parts of 11 bits. Products of parts
are exact in float32, and that of the two low parts is too small to matter.
"""

import triton.language as tl

from hypkern.backends.triton.language import Block, Blocks, cast, device, dot, subtract


@device
def split(x: Block, parts: tl.constexpr) -> Blocks:
    """One or two float16 parts of x, the high one first. Float64 stays as it is."""
    if x.dtype == tl.float64:
        found: Blocks = (x,)
    else:
        found = (cast(x, tl.float16),)
        if parts == 2:
            found += (cast(x - cast(found[0], tl.float32), tl.float16),)
    return found


@device
def scaled_split(x: Block, parts: tl.constexpr, signed: tl.constexpr) -> Blocks:
    """The parts of a tile after each row is scaled by a power of two, and what undoes that."""
    if x.dtype == tl.float64:
        unscale = tl.full((x.shape[0],), 1, tl.float64)
    else:
        largest = tl.max(tl.abs(x) if signed else x, 1)
        exponent = tl.maximum(largest.to(tl.int32, bitcast=True) & 0x7F800000, 16 << 23) - (
            14 << 23
        )
        unscale = exponent.to(tl.float32, bitcast=True)
        x *= ((254 << 23) - exponent).to(tl.float32, bitcast=True)[:, None]
    if parts == 2:
        # Cutting the high part by its bits costs less than rounding it and converting it back.
        high = (x.to(tl.int32, bitcast=True) & -(1 << 13)).to(tl.float32, bitcast=True)
        found: Blocks = (cast(high, tl.float16), cast(subtract(x, high), tl.float16))
    else:
        found = split(x, 1)
    return found, unscale


@device
def multiply(a: Blocks, b: Blocks, dtype: tl.constexpr) -> Block:
    """a @ b from their parts.

    Tensor cores truncate as they add. So the small terms go first, and each product starts from
    zero rather than from a running sum.
    """
    found = tl.full((a[0].shape[0], b[0].shape[1]), 0, dtype)
    if len(a) == 2:
        found = dot(a[0], b[1], dot(a[1], b[0], found))
    return dot(a[0], b[0], found)
