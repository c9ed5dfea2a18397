"""Where a row kernel's operands lie in memory, with the leading axes merged into three."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from hypkern.formulas.kernel import Kernel, Slot
from hypkern.formulas.rowop import compute_dtype

AXES = 3

# A float is the same for every row; None is an output that is not wanted.
Operand = Tensor | float | None


class Placement(NamedTuple):
    """Row (i, j, k) of a tensor starts at i·strides[0] + j·strides[1] + k·strides[2].

    Row number r of a gathered table starts at index[r]·strides[0] instead.
    """

    dtype: torch.dtype
    strides: tuple[int, ...]
    step: int  # between a row's elements
    gathered: bool


class Layout(NamedTuple):
    kernel: Kernel
    dtype: torch.dtype  # of the arithmetic
    device: torch.device
    d: int
    sizes: tuple[int, ...]
    operands: tuple[Placement | float | None, ...]  # the kernel's inputs, then its outputs


def leading_shape(tensor: Tensor, slot: Slot) -> torch.Size:
    return tensor.shape if slot == "value" else tensor.shape[:-1]


def _broadcast_strides(tensor: Tensor, slot: Slot, rank: int) -> list[int]:
    own = zip(leading_shape(tensor, slot), tensor.stride(), strict=False)
    strides = [stride if size > 1 else 0 for size, stride in own]
    return [0] * (rank - len(strides)) + strides


def describe(
    kernel: Kernel, operands: Sequence[Operand], gathered: Sequence[int], shape: Sequence[int]
) -> Layout | None:
    """The layout of `operands` over the leading `shape`, or None if three axes do not suffice."""
    slots = kernel.inputs + kernel.outputs
    tensors = {i: each for i, each in enumerate(operands) if isinstance(each, Tensor)}
    strided = {
        i: _broadcast_strides(each, slots[i], len(shape))
        for i, each in tensors.items()
        if i not in gathered
    }
    sizes: list[int] = []
    kept: list[int] = []  # the innermost of the original axes in each merged one
    for axis, size in enumerate(shape):
        if size == 1:
            continue
        if kept and all(s[kept[-1]] == s[axis] * size for s in strided.values()):
            sizes[-1], kept[-1] = sizes[-1] * size, axis
        else:
            sizes.append(size)
            kept.append(axis)
    spare = AXES - len(sizes)
    if spare < 0:
        return None

    def place(i: int, tensor: Tensor) -> Placement:
        step = tensor.stride(-1) if slots[i] == "row" and tensor.shape[-1] > 1 else 1
        if i in gathered:
            return Placement(tensor.dtype, (tensor.stride(0), 0, 0), step, True)
        return Placement(tensor.dtype, (*[0] * spare, *(strided[i][a] for a in kept)), step, False)

    first = tensors[kernel.op.rows[0]]
    return Layout(
        kernel,
        compute_dtype(kernel.op.row_dtype(operands)),
        first.device,
        first.shape[-1],
        (*[1] * spare, *sizes),
        tuple(
            place(i, x) if isinstance(x, Tensor) else None if x is None else float(x)
            for i, x in enumerate(operands)
        ),
    )
