"""The kernel that merges a row's slots of partial sums, and turns them into its results."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hypkern.backends.triton import packing as packs
from hypkern.backends.triton.columns import RowBlock
from hypkern.backends.triton.generated import packed as formulas
from hypkern.backends.triton.language import (
    INFINITY,
    LN_2,
    Block,
    Blocks,
    device,
    log,
)
from hypkern.backends.triton.packing import Packed, Table
from hypkern.backends.triton.sums import (
    DEFERRED_FIELDS,
    MASS,
    TERMS,
    TILE_FIELDS,
    TOP,
    TOTAL,
    WRITTEN,
    Slots,
    group_scalars,
    slot_count,
)
from hypkern.backends.triton.tile import Window
from hypkern.formulas.catalogue.packed import GradientTerms


class Results(NamedTuple):
    """Contiguous results for all rows of the problem. Any may be None.

    After online weights, the gradients are those of each row's lse.
    """

    rows_per_group: Any
    lse: Any = None
    total: Any = None
    rows: Any = None
    bias: Any = None
    c: Any = None  # each row's part of the gradient
    scale: Any = None


@device
def _field(slots: Slots, i: tl.constexpr, slot: Block, window: Window) -> Block:
    return tl.load(slots.fields + i * slot_count(window) + slot)


@device
def _highest_top(slots: Slots, first: Block, top: Block, window: Window) -> Block:
    for split in tl.range(0, window.splits.to(tl.int32), loop_unroll_factor=4):
        top = tl.maximum(top, _field(slots, TOP, first + split * window.padded_rows, window))
    return top


@device
def _rescale(slots: Slots, slot: Block, top: Block, window: Window, job: tl.constexpr) -> Block:
    return tl.exp2(_field(slots, TOP, slot, window) - top) if job.weights == "online" else 1.0


@device
def _merged_fields(
    slots: Slots, first: Block, top: Block, window: Window, count: tl.constexpr, job: tl.constexpr
) -> Blocks:
    """The sums of a row's slots, relative to `top`."""
    sums: Blocks = ()
    for _ in tl.static_range(count):
        sums += (tl.full(top.shape, 0, top.dtype),)
    for split in range(0, window.splits.to(tl.int32)):
        slot = first + split * window.padded_rows
        rescale = _rescale(slots, slot, top, window, job)
        added: Blocks = ()
        for i in tl.static_range(count):
            value = _field(slots, i, slot, window)
            added += (sums[i] + (value if i == TOTAL else rescale * value),)
        sums = added
    return sums


@device
def _merged_features(
    slots: Slots,
    first: Block,
    top: Block,
    feature: Block,
    window: Window,
    are_deferred: tl.constexpr,
    job: tl.constexpr,
    padded_d: tl.constexpr,
) -> Block:
    sums = tl.full((first.shape[0], feature.shape[1]), 0, top.dtype)
    # Few queries have many splits, whose loads should overlap. Items have one or two.
    for split in tl.range(
        0, window.splits.to(tl.int32), loop_unroll_factor=1 if job.swapped else 4
    ):
        slot = first + split * window.padded_rows
        mask = feature < padded_d
        if are_deferred:
            mask &= _field(slots, WRITTEN, slot, window) != 0
        values = tl.load(slots.features + slot * padded_d + feature, mask, 0.0)
        sums += _rescale(slots, slot, top, window, job) * values
    return sums


@triton.jit
def merge_kernel(
    rows: Packed,
    table: Table,
    centres: Block,
    window: Window,
    first_group: Block,
    of_tiles: Slots,
    of_deferred: Slots,
    out: Results,
    prologue_backward: tl.constexpr,
    job: tl.constexpr,
    packing: tl.constexpr,
) -> None:
    """`of_deferred` is None for a score with no close pairs."""
    blocking: tl.constexpr = packing.blocking
    blocks = tl.cdiv(window.rows.to(tl.int32), blocking.block_m)
    local_group = (tl.program_id(0) // blocks).to(tl.int64)
    local = tl.program_id(0) % blocks * blocking.block_m + tl.arange(0, blocking.block_m)[:, None]
    live, local = local < window.rows, tl.minimum(local, window.rows.to(tl.int32) - 1)
    group, row = first_group + local_group, window.first_row + local
    first, place = (
        local_group * window.splits * window.padded_rows + local,
        group * out.rows_per_group + row,
    )

    top = tl.full((blocking.block_m, 1), -INFINITY, blocking.dtype)
    if job.weights == "online":
        top = _highest_top(of_tiles, first, top, window)
        if of_deferred is not None:
            top = _highest_top(of_deferred, first, top, window)
    sums = _merged_fields(of_tiles, first, top, window, TILE_FIELDS, job)
    if of_deferred is None:
        zero = tl.full((blocking.block_m, 1), 0, blocking.dtype)
        more = (zero, zero, zero, zero, zero, zero, zero, zero, zero, zero)
    else:
        more = _merged_fields(of_deferred, first, top, window, DEFERRED_FIELDS - 1, job)
    mass, norm = sums[MASS] + more[MASS], 1.0
    if job.weights == "online":
        scalars = group_scalars(rows, local_group, window.padded_rows)
        offset = packs.load_scalars(scalars, packs.place_of(local)).offset
        tl.store(out.lse + place, (top + offset) * LN_2 + log(mass), live)
        norm = 1 / tl.where(mass == 0, 1, mass)
    if out.total is not None:
        tl.store(out.total + place, (sums[TOTAL] + more[TOTAL]) * LN_2, live)
    if out.bias is not None:
        tl.store(out.bias + place, mass, live)

    summary, radial = packs.load_summary(rows.scalars), packs.load_radial(table, group, row)
    terms = GradientTerms(
        sums[TERMS],
        sums[TERMS + 1],
        sums[TERMS + 2],
        sums[TERMS + 3],
        sums[TERMS + 4],
        sums[TERMS + 5],
        mass,
    )
    units = formulas.units_of(summary.c, summary.scale)
    found = formulas.row_gradients(packing.kind, terms, sums[MASS], radial, units)
    if out.scale is not None:
        tl.store(out.scale + place, norm * (found.scale + more[TERMS + 6]), live)
    if job.point:
        # The gradient of the row as an operand goes to its first slot, where the prologue reads it.
        pointers = packs.row_pointers(table, group, row)
        incoming = of_tiles.features + first * packing.padded_d
        by_factor = tl.full((blocking.block_m, blocking.block_k), 0, blocking.dtype)
        for start in range(0, blocking.d, blocking.block_k):
            feature = start + tl.arange(0, blocking.block_k)[None, :]
            values = packs.load_features(table, pointers, live, start, blocking.block_k, blocking)
            point = radial.factor * values
            if centres is not None:
                point -= packs.load_centre(centres, group, start, blocking.block_k, packing)
            by_point = found.of_point * point + found.of_columns * _merged_features(
                of_tiles, first, top, feature, window, False, job, packing.padded_d
            )
            by_factor += tl.where(feature < blocking.d, by_point * values, 0)
            by_row = radial.factor * by_point
            if of_deferred is not None:
                by_row += _merged_features(
                    of_deferred, first, top, feature, window, True, job, packing.padded_d
                )
            tl.debug_barrier()
            tl.store(incoming + feature, norm * by_row, live & (feature < blocking.d))
        tl.debug_barrier()
        by_radial = (
            norm * (more[TERMS] + tl.sum(by_factor, 1, keep_dims=True)),
            norm * more[TERMS + 1],
            norm * (more[TERMS + 2] + found.inv_gap),
            norm * (more[TERMS + 3] + found.radius2),
            norm * (more[TERMS + 4] + found.excess),
        )
        by_c = prologue_backward(
            ((pointers, table.step), (incoming, 1)),
            packs.prologue_scalars(summary.c, packing) + by_radial,
            (None if out.rows is None else (out.rows + place * blocking.d, 1),),
            RowBlock(live, (row,), live),
            blocking,
        )[0]
        if out.c is not None:
            if job.c:
                by_c += norm * (found.c + more[TERMS + 5])
            tl.store(out.c + place, by_c, live)
