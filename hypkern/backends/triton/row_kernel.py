"""The kernel that runs any generated row function over a `Layout`."""

import functools
import struct
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from hypkern.backends.base import Launch
from hypkern.backends.layout import AXES, Layout, picker
from hypkern.backends.triton import arguments
from hypkern.backends.triton.columns import RowBlock, blocking_for, locate
from hypkern.backends.triton.generated import rows as generated
from hypkern.backends.triton.gpu import Gpu, Relaunch
from hypkern.backends.triton.language import (
    INTERPRETED,
    Block,
    Blocks,
    cast,
    device,
    number,
    unpacked_size,
)
from hypkern.formulas.catalogue.exact import PAIR, RESCORE
from hypkern.formulas.catalogue.prologue import PROLOGUES

_WARPS = 4
# The kernels whose results the catalogue kernels reproduce, or compare with each other's.
_ORDERED = {op.name for ops in (PROLOGUES, RESCORE, PAIR) for op in ops.values()}


@device
def _scalar(operand: Blocks, at: RowBlock, blocking: tl.constexpr) -> Block:
    """An operand is one value or pointer, the halves of a float64, or a pointer and strides."""
    if len(operand) == 1:
        value = number(operand[0], blocking.dtype)
    elif len(operand) == 2:
        bits = unpacked_size(operand[0]).to(tl.int64) << 32 | unpacked_size(operand[1])
        value = bits.to(tl.float64, bitcast=True)
    else:
        value = cast(tl.load(locate(operand, at), at.live, 0.0), blocking.dtype)
    return value


@triton.jit(do_not_specialize=["count", "middle", "inner"])
def rows_kernel(
    rows: Blocks,
    scalars: Blocks,
    row_outputs: Blocks,
    scalar_outputs: Blocks,
    index: Block,
    count: tl.int64,
    middle: tl.int64,
    inner: tl.int64,
    function: tl.constexpr,
    axes: tl.constexpr,
    blocking: tl.constexpr,
) -> None:
    """The coordinates of a row are its entry in `index`, then its place from the inside out."""
    row = tl.program_id(0).to(tl.int64) * blocking.block_m + tl.arange(0, blocking.block_m)[:, None]
    live = row < count
    gathered = row if index is None else tl.load(index + row, live, 0).to(tl.int64)
    if axes == 1:
        at = RowBlock(live, (gathered, row), live)
    elif axes == 2:
        at = RowBlock(live, (gathered, row % inner, row // inner), live)
    else:
        at = RowBlock(
            live, (gathered, row % inner, row // inner % middle, row // inner // middle), live
        )
    results = function(
        rows, [_scalar(each, at, blocking) for each in scalars], row_outputs, at, blocking
    )
    # Not len(scalar_outputs): Triton 3.6 cannot pass a tuple that holds None to a Python builtin.
    for i in tl.static_range(len(results)):
        if scalar_outputs[i] is not None:
            pointers = locate(scalar_outputs[i], at)
            tl.store(pointers, cast(results[i], pointers.dtype.element_ty), live)


def _number(value: float, dtype: torch.dtype) -> tuple[float, ...]:
    """Triton rounds a float to float32, so a float64 goes as two packed integers."""
    if dtype != torch.float64:
        return (float(value),)
    return tuple(map(arguments.packed_size, struct.unpack(">2I", struct.pack(">d", value))))


def _addressing(layout: Layout, i: int, strides: Sequence[int]) -> tuple[Any, ...]:
    """What follows the pointer in operand i. One scalar input for all rows needs nothing."""
    place, is_row = layout.tensors[i], layout.kernel.slots[i] == "row"
    if not is_row and not any(strides):
        return () if i < len(layout.kernel.inputs) else (tl.constexpr(1),)
    used = strides[:1] if place.gathered else (0, *strides[::-1][: layout.axes])
    return tuple(arguments.stride(each, layout.d if is_row else 1) for each in (place.step, *used))


def bind(gpu: Gpu, layout: Layout) -> Launch:
    kernel, dtype = layout.kernel, layout.dtype
    rows = [place for i, place in layout.tensors.items() if kernel.slots[i] == "row"]
    narrowest = min(dtype.itemsize, *(place.dtype.itemsize for place in rows))
    # Each thread takes 16 bytes of a chunk.
    elements = 1 << 14 if INTERPRETED else 32 * _WARPS * 16 // narrowest
    blocking = replace(blocking_for(layout.d, dtype, elements), ordered=kernel.name in _ORDERED)
    constants = (getattr(generated, kernel.name), layout.axes, blocking)
    groups = [picker(members) for members in kernel.groups().values()]
    compiled: dict[tuple[Any, ...], Relaunch | None] = {}

    @functools.lru_cache(maxsize=1)
    def addressing(*strides: int) -> tuple[list[tuple[Any, ...]], tuple[int, ...]]:
        found = [
            _addressing(layout, i, strides[AXES * n :][:AXES]) for n, i in enumerate(layout.tensors)
        ]
        return found, tuple(arguments.stride_class(each, layout.d) for each in strides)

    def launch(operands: Sequence[Any], shape: Sequence[int], index: Tensor | None) -> None:
        outer, middle, inner, *strides = layout.geometry(operands, shape)
        tails, stride_classes = addressing(*strides)
        packed: list[Any] = [None] * len(operands)
        alignment: list[Any] = [] if index is None else [index.dtype, index.data_ptr() & 15]
        for i, tail in zip(layout.tensors, tails, strict=True):
            packed[i] = (operands[i], *tail)
            alignment.append(operands[i].data_ptr() & 15)
        for i in layout.numbers:
            packed[i] = _number(operands[i], dtype)
        count = outer * middle * inner
        grid = (arguments.covering(count, blocking.block_m), 1, 1)
        rows, scalars, row_outputs, scalar_outputs = [tuple(pick(packed)) for pick in groups]
        # In a loop, Triton 3.6 loses the constants of any operand that follows a tuple's last None.
        row_outputs += (None,)
        args = (rows, scalars, row_outputs, scalar_outputs, index, count, middle, inner, *constants)
        variant = (stride_classes, *alignment)  # what Triton specialises on beyond the layout
        if relaunch := compiled.get(variant):
            relaunch(grid, args)
        else:
            # Without fused multiply-adds, a formula has the same bits in every kernel.
            options = {"num_warps": _WARPS, "enable_fp_fusion": False}
            compiled[variant] = gpu.launch(rows_kernel, grid, args, **options)

    return launch
