"""The kernel that runs any generated row function over a `Layout`."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import triton
import triton.language as tl
from torch import Tensor

from hypkern.backends.base import Runner
from hypkern.backends.layout import AXES, Layout, Placement
from hypkern.backends.triton import arguments
from hypkern.backends.triton.columns import At, locate, walk_for
from hypkern.backends.triton.generated import rows as generated
from hypkern.backends.triton.gpu import Gpu, Relaunch
from hypkern.backends.triton.language import INTERPRETED, Block, Blocks, cast, device, number
from hypkern.formulas.exact import PAIR, RESCORE
from hypkern.formulas.radial import PROLOGUES

_WARPS = 4
# The kernels whose results the catalogue kernels reproduce, or compare with each other's.
_ORDERED = {op.name for ops in (PROLOGUES, RESCORE, PAIR) for op in ops.values()}


@device
def _scalar(operand: Blocks, at: At, walk: tl.constexpr) -> Block:
    if len(operand) == 1:
        value = number(operand[0], walk.dtype)
    else:
        value = cast(tl.load(locate(operand, at), at.live, 0.0), walk.dtype)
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
    walk: tl.constexpr,
) -> None:
    """The coordinates of a row are its entry in `index`, then its place from the inside out."""
    row = tl.program_id(0).to(tl.int64) * walk.height + tl.arange(0, walk.height)[:, None]
    live = row < count
    gathered = row if index is None else tl.load(index + row, live, 0).to(tl.int64)
    if axes == 1:
        at = At(live, (gathered, row), live)
    elif axes == 2:
        at = At(live, (gathered, row % inner, row // inner), live)
    else:
        at = At(live, (gathered, row % inner, row // inner % middle, row // inner // middle), live)
    results = function(rows, [_scalar(each, at, walk) for each in scalars], row_outputs, at, walk)
    # Not len(scalar_outputs): Triton 3.6 cannot pass a tuple that holds None to a Python builtin.
    for i in tl.static_range(len(results)):
        if scalar_outputs[i] is not None:
            pointers = locate(scalar_outputs[i], at)
            tl.store(pointers, cast(results[i], pointers.dtype.element_ty), live)


def _geometry(place: Placement, is_row: bool, axes: int, d: int) -> tuple[Any, ...]:
    """What follows the pointer in an operand. One scalar for all rows needs nothing."""
    if not is_row and not any(place.strides):
        return ()
    strides = place.strides[:1] if place.gathered else (0, *place.strides[::-1][:axes])
    return tuple(arguments.stride(each, d if is_row else 1) for each in (place.step, *strides))


def bind(gpu: Gpu, layout: Layout) -> Runner:
    kernel, (_, middle, inner) = layout.kernel, layout.sizes
    count, axes = math.prod(layout.sizes), max(AXES - layout.sizes.count(1), 1)
    # The operands in the kernel's four groups, and where the tensors among them belong.
    groups: list[list[Any]] = [[], [], [], []]
    tensors = []
    narrowest = layout.dtype.itemsize
    for i, (slot, place) in enumerate(
        zip(kernel.inputs + kernel.outputs, layout.operands, strict=True)
    ):
        is_output, is_row = i >= len(kernel.inputs), slot == "row"
        group = 2 * is_output + (not is_row)
        if isinstance(place, Placement):
            geometry = _geometry(place, is_row, axes, layout.d)
            if is_output and not geometry:
                geometry = (tl.constexpr(1),)
            tensors.append((i, group, len(groups[group]), geometry))
            narrowest = min(narrowest, place.dtype.itemsize) if is_row else narrowest
        constant = isinstance(place, float)
        groups[group].append((arguments.number(place, layout.dtype),) if constant else None)  # type: ignore[arg-type]
    # Inside a loop, Triton 3.6 loses the constants of any operand that follows a tuple's last None.
    groups[2].append(None)

    # Each thread takes 16 bytes of a chunk.
    elements = 1 << 14 if INTERPRETED else 32 * _WARPS * 16 // narrowest
    walk = replace(walk_for(layout.d, layout.dtype, elements), ordered=kernel.name in _ORDERED)
    grid = (arguments.covering(count, walk.height), 1, 1)
    fixed = (count, middle, inner, getattr(generated, kernel.name), axes, walk)
    known: dict[tuple[Any, ...], Relaunch | None] = {}

    def run(operands: Sequence[Any], index: Tensor | None) -> None:
        filled = [list(group) for group in groups]
        alignment: list[Any] = [] if index is None else [index.dtype, index.data_ptr() & 15]
        for i, group, position, geometry in tensors:
            filled[group][position] = (operands[i], *geometry)
            alignment.append(operands[i].data_ptr() & 15)
        args, key = (*map(tuple, filled), index, *fixed), tuple(alignment)
        if relaunch := known.get(key):
            relaunch(args)
        else:
            # Without fused multiply-adds, a formula has the same bits in every kernel.
            known[key] = gpu.launch(
                rows_kernel, grid, args, num_warps=_WARPS, enable_fp_fusion=False
            )

    return run
