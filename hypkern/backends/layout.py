"""Where a row kernel's operands lie in memory, with their leading axes merged into three."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern.formulas.core.row_formula import RowKernel, Slot, compute_dtype
from hypkern.plan_cache import picker

AXES = 3

# A float is the same for every row; None is an output that is not wanted.
Operand = Tensor | float | None
# Takes a call's operands and leading shape, and gives the sizes of the three merged axes and then
# three strides for each tensor. Row (i, j, k) starts at i·stride₀ + j·stride₁ + k·stride₂, and row
# number r of a gathered table at index[r]·stride₀.
Geometry = Callable[[Sequence[Any], Sequence[int]], Sequence[int]]


class Placement(NamedTuple):
    """How a tensor is read or written."""

    dtype: torch.dtype
    step: int  # between a row's elements
    gathered: bool


class Layout(NamedTuple):
    """All that the launches of one signature share. Operands go by their positions."""

    kernel: RowKernel
    dtype: torch.dtype  # of the arithmetic
    device: torch.device
    d: int
    axes: int  # how many of the merged axes are in use, from the innermost
    tensors: dict[int, Placement]
    numbers: list[int]
    geometry: Geometry


def leading_shape(tensor: Tensor, slot: Slot) -> torch.Size:
    return tensor.shape if slot == "value" else tensor.shape[:-1]


def _own_axes(tensor: Tensor, slot: Slot, rank: int) -> list[int]:
    """For each of `rank` leading axes, the tensor's own axis, or −1 where it is broadcast."""
    own = [axis if size > 1 else -1 for axis, size in enumerate(leading_shape(tensor, slot))]
    return [-1] * (rank - len(own)) + own


def _merge(shape: Sequence[int], strides: Collection[Sequence[int]]) -> list[slice]:
    """The runs of axes that one stride walks in every tensor."""
    runs: list[slice] = []
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        if runs and all(each[runs[-1].stop - 1] == each[axis] * size for each in strides):
            runs[-1] = slice(runs[-1].start, axis + 1)
        else:
            runs.append(slice(axis, axis + 1))
    return runs


def describe(
    kernel: RowKernel, operands: Sequence[Operand], shape: Sequence[int], gathered: Collection[str]
) -> Layout | None:
    """The layout of `operands` over the leading `shape`, or None if three axes do not suffice."""
    tensors = {i: x for i, x in enumerate(operands) if isinstance(x, Tensor)}
    own = {
        i: _own_axes(x, kernel.slots[i], len(shape))
        for i, x in tensors.items()
        if kernel.names[i] not in gathered
    }
    # The 0 that follows a tensor's strides is that of the axis −1.
    runs = _merge(shape, [picker(axes)((*tensors[i].stride(), 0)) for i, axes in own.items()])
    unused = AXES - len(runs)
    if unused < 0:
        return None
    pick_strides = {
        i: picker(
            [-1] * unused + [own[i][run.stop - 1] for run in runs] if i in own else [0, -1, -1]
        )
        for i in tensors
    }
    runs_or_none: list[slice] = [slice(0, 0) for _ in range(unused)] + runs

    def measure(operands: Sequence[Any], shape: Sequence[int]) -> tuple[int, ...]:
        found = [math.prod(shape[run]) for run in runs_or_none]
        for i, pick in pick_strides.items():
            found += pick((*operands[i].stride(), 0))
        return tuple(found)

    latest = shape, measure(operands, shape)

    def geometry(operands: Sequence[Any], shape: Sequence[int]) -> Sequence[int]:
        nonlocal latest
        known_shape, found = latest  # within a signature, the shape decides the strides
        if shape != known_shape:
            if len(runs) > 1:
                found = measure(operands, shape)
            else:  # along a single axis, no stride depends on a size
                found = (1, 1, math.prod(shape), *found[AXES:])
            latest = shape, found
        return found

    def place(i: int, x: Tensor) -> Placement:
        step = x.stride(-1) if kernel.slots[i] == "row" and x.shape[-1] > 1 else 1
        return Placement(x.dtype, step, i not in own)

    first = tensors[kernel.formula.rows[0]]
    return Layout(
        kernel,
        compute_dtype(kernel.formula.row_dtype(operands)),
        first.device,
        first.shape[-1],
        max(len(runs), 1),
        {i: place(i, x) for i, x in tensors.items()},
        [i for i, x in enumerate(operands) if x is not None and i not in tensors],
        geometry,
    )
