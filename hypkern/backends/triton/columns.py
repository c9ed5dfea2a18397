"""How a generated row function moves along a block of rows, one chunk of columns at a time.

An operand is a tuple: a pointer, the step between columns, and a stride for each coordinate.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import torch
import triton.language as tl

from hypkern.backends.triton.arguments import DTYPES, power_of_two
from hypkern.backends.triton.language import INTERPRETED, Block, Blocks, cast, device


@dataclass(frozen=True)
class Blocking:
    """What a row function is compiled for."""

    dtype: Any  # of the arithmetic
    d: int
    block_m: int  # rows
    block_k: int  # columns in a chunk
    halvings: int  # of a chunk's width, down to one column
    adds: bool  # whether row results are added to what is there
    ordered: bool = True  # whether sums must have the same bits in every kernel


def blocking_for(d: int, dtype: torch.dtype, elements: int, adds: bool = False) -> Blocking:
    """Chunks of `elements`. The order of summation depends on d alone.

    Every thread of a row repeats the row's scalar work, so a row is kept to few threads: a chunk
    is a quarter of it, but fills two memory sectors and does not outgrow a warp.
    """
    whole = power_of_two(d)
    width = min(whole, 1024 if INTERPRETED else min(max(whole // 4, 16), 128))
    height = min(max(elements // width, 1), 128)
    return Blocking(DTYPES[dtype], d, height, width, width.bit_length() - 1, adds)


class RowBlock(NamedTuple):
    """A block of rows. Each block in here is a column, with one entry for each row."""

    live: Block
    coordinates: Blocks
    keep: Block  # the factor on what is there, if results are added


@device
def locate(operand: Blocks, at: RowBlock) -> Block:
    pointers = operand[0] + tl.full(at.live.shape, 0, tl.int64)
    for axis in tl.static_range(len(operand) - 2):
        pointers += at.coordinates[axis] * operand[2 + axis]
    return pointers


@device
def _chunk(operand: Blocks, at: RowBlock, start: Block, blocking: tl.constexpr) -> Blocks:
    columns = start + tl.arange(0, blocking.block_k)[None, :]
    return locate(operand, at) + columns.to(tl.int64) * operand[1], at.live & (columns < blocking.d)


@device
def read(operand: Blocks, at: RowBlock, start: Block, blocking: tl.constexpr) -> Block:
    pointers, mask = _chunk(operand, at, start, blocking)
    return cast(tl.load(pointers, mask, 0.0), blocking.dtype)


@device
def write(
    operand: Blocks, at: RowBlock, start: Block, value: Block, blocking: tl.constexpr
) -> None:
    if operand is not None:
        pointers, mask = _chunk(operand, at, start, blocking)
        if blocking.adds:
            value += at.keep * tl.load(pointers, mask, 0.0)
        tl.store(pointers, cast(value, pointers.dtype.element_ty), mask)


@device
def unpadded(value: Block, start: Block, blocking: tl.constexpr) -> Block:
    if blocking.d % blocking.block_k:
        value = tl.where(start + tl.arange(0, blocking.block_k)[None, :] < blocking.d, value, 0)
    return value


@device
def total(terms: Block, blocking: tl.constexpr) -> Block:
    """Each row's sum, by adding neighbours.

    One `tl.sum` would add in an order that follows the layout which the compiler picks, and so
    differs between kernels. A sum of two has only one order. But the reshapes leave a layout that
    the compiler can spread to the rows, which made the larger kernels spill kilobytes.
    """
    if blocking.ordered:
        for level in tl.static_range(1, blocking.halvings + 1):
            terms = tl.sum(tl.reshape(terms, (blocking.block_m, blocking.block_k >> level, 2)), 2)
    else:
        terms = tl.sum(terms, 1, keep_dims=True)
    return terms
