"""Matrix products on tensor cores, as exact as asked for.

A factor is split into bfloat16 parts, each of which holds the next 8 bits. Products of parts are
exact in float32, and bfloat16 has the range of float32, so nothing needs scaling.
"""

import triton.language as tl

from hypkern.backends.triton.language import Block, Blocks, cast, device, dot


@device
def split(x: Block, most: tl.constexpr) -> Blocks:
    """Up to `most` parts of x, the largest first. With 0, x is a factor as it is."""
    if most == 0 or x.dtype == tl.bfloat16:
        parts: Blocks = (x,)
    else:
        rest, parts = cast(x, tl.float32), ()
        for i in tl.static_range(1, most):
            if i < 2 or x.dtype == tl.float32:
                # Cut by its bits, as a conversion runs at a quarter of the rate. Three parts hold
                # all bits even if truncated; of two, the first is rounded.
                bits = rest.to(tl.int32, bitcast=True) + (0x8000 if most == 2 else 0)
                part = (bits & -0x10000).to(tl.float32, bitcast=True)
                parts += ((bits >> 16).to(tl.int16).to(tl.bfloat16, bitcast=True),)
                rest -= part
        parts += (cast(rest, tl.bfloat16),)
    return parts


@device
def multiply(a: Blocks, b: Blocks, most: tl.constexpr, dtype: tl.constexpr) -> Block:
    """a @ b from parts, leaving out the terms below the last of `most` parts.

    Tensor cores truncate as they add. So the small terms go first, and each product starts from
    zero rather than from a running sum.
    """
    found = tl.full((a[0].shape[0], b[0].shape[1]), 0, dtype)
    for order in tl.static_range(2, -1, -1):
        for i in tl.static_range(len(a)):
            if (order < most or order == 0) and i <= order and order - i < len(b):
                found = dot(a[i], b[order - i], found)
    return found
