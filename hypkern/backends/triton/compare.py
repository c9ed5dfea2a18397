"""The tile kernels of top-k and rank. They only sort pairs out, and the exact formula decides."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hypkern.backends.triton import deferred
from hypkern.backends.triton import tile as tiles
from hypkern.backends.triton.deferred import Lists
from hypkern.backends.triton.generated import packed as formulas
from hypkern.backends.triton.language import (
    INFINITY,
    Block,
    Blocks,
    anywhere,
    device,
    load_in_place,
)
from hypkern.backends.triton.packing import TILE, Packed, Range, Table
from hypkern.backends.triton.tile import Program, Tile, Window
from hypkern.formulas.catalogue.packed_bounds import Interval


class Thresholds(NamedTuple):
    """A logit for each query of the problem."""

    start: Any
    stride: Any


@device
def _needed(
    thresholds: Thresholds,
    program: Program,
    window: Window,
    in_place: tl.constexpr,
    config: tl.constexpr,
) -> Interval:
    """The bounds of `formulas.logit_interval` that surely miss a threshold, and surely pass it.

    Nothing passes for padding, nor for a query at the origin, which the fix-up kernels take whole.
    """
    query = window.first_row + tl.where(program.live, program.row, 0)
    pointers = thresholds.start + query * thresholds.stride
    threshold = load_in_place(pointers) if in_place else tl.load(pointers)
    needed = threshold - program.u.offset
    margin = formulas.margin(threshold, program.u, program.units)
    left_out = ~program.live | formulas.at_origin(config.kind, program.u)
    return Interval(
        tl.where(left_out, INFINITY, needed - margin), tl.where(left_out, INFINITY, needed + margin)
    )


@device
def _interval(
    tile: Tile,
    separation: Block,
    least: Block,
    program: Program,
    variant: tl.constexpr,
    config: tl.constexpr,
) -> Interval:
    v = tiles.columns_in_branch(tile, config)
    dist, close = tiles.distances(v, separation, program, variant, False)
    least, error = tl.maximum(least, program.close_below), tl.full((), config.error, config.dtype)
    low, high = formulas.logit_interval(
        config.kind,
        tile.product,
        dist,
        least[:, None],
        tile.summary.max_norm2,
        tiles.down(program.u),
        v,
        program.units,
        error,
    )
    if variant == "general":
        low, high = tl.where(close, -INFINITY, low), tl.where(close, INFINITY, high)
    return Interval(low, high)


@triton.jit
def sample_kernel(
    rows: Packed,
    source: Blocks,
    centres: Block,
    window: Window,
    columns: Range,
    out: Block,
    config: tl.constexpr,
) -> None:
    """Writes [queries, splits, TILE] logits, each of which a different item surely reaches."""
    program = tiles.enter(rows, window, columns, config)
    parts = tiles.load_rows(program, config)
    floors = tl.full((config.block_m, TILE), -INFINITY, config.dtype)
    for number in range(program.split, program.tiles, program.splits):
        tile = tiles.load_tile(parts, source, centres, columns, program, number, config)
        separation, least, needs = tiles.separations(tile, program, config)
        if config.uses_distance and needs == tiles.GENERAL:
            found = _interval(tile, separation, least, program, "general", config)
        else:
            found = _interval(tile, separation, least, program, config.variant, config)
        floors = tl.where(found.low > floors, found.low, floors)
    u = tiles.down(program.u)
    floors += u.offset
    floors -= formulas.margin(floors, u, program.units)
    first = ((window.first_row + program.row) * program.splits + program.split) * TILE
    pointers = out + first[:, None] + tl.arange(0, TILE)[None, :]
    tl.store(pointers, tl.where(floors == floors, floors, -INFINITY), program.live[:, None])


@device
def _classified(logits: Interval, needed: Interval, counts_wins: tl.constexpr) -> Block:
    """For each list, the bits of its undecided pairs, below its number of sure winners."""
    codes = tl.where(logits.high < needed.low[:, None], 0, deferred.column_bits())
    if counts_wins:
        codes = tl.where(logits.low > needed.high[:, None], 1 << 16, codes)
    return deferred.sum_by_list(codes)


@triton.jit
def compare_kernel(
    rows: Packed,
    source: Blocks,
    centres: Block,
    window: Window,
    columns: Range,
    lists: Lists,
    thresholds: Thresholds,
    counts: Block,
    config: tl.constexpr,
) -> None:
    """Defers the pairs that may reach their threshold. With `counts`, it counts the sure ones."""
    program = tiles.enter(rows, window, columns, config)
    parts, lengths = tiles.load_rows(program, config), deferred.no_entries(program)
    needed, wins = _needed(thresholds, program, window, True, config), lengths
    for number in range(program.split, program.tiles, program.splits):
        tile = tiles.load_tile(parts, source, centres, columns, program, number, config)
        separation, least, needs = tiles.separations(tile, program, config)
        if config.uses_distance and needs == tiles.GENERAL:
            found = _interval(tile, separation, least, program, "general", config)
            codes = _classified(found, needed, counts is not None)
        else:
            found = _interval(tile, separation, least, program, config.variant, config)
            codes = _classified(found, needed, counts is not None)
        wins += codes >> 16
        lengths = deferred.append(lists, lengths, codes & 0xFFFF, number, program)
    deferred.close(lists, lengths, program)
    if counts is not None:
        pointers = counts + window.first_row + program.row
        tl.atomic_add(pointers, tl.sum(wins, 1).to(tl.int64), program.live, sem="relaxed")


@triton.jit
def filter_kernel(
    rows: Packed,
    source: Packed,
    window: Window,
    columns: Range,
    lists: Lists,
    thresholds: Thresholds,
    config: tl.constexpr,
) -> None:
    """`compare_kernel` for top-k, with one product and no logarithm.

    The columns are sorted by offset. So a row's threshold becomes one limit on the distance for a
    whole tile, and that limit is nearly as tight as one for each pair.
    """
    program = tiles.enter(rows, window, columns, config)
    parts, lengths = tiles.load_rows(program, config), deferred.no_entries(program)
    # Not loaded in place, a row's limits take one thread and not the four that share its pairs.
    needed = _needed(thresholds, program, window, False, config).low
    error = tl.full((), config.error, config.dtype)
    for number in range(program.split, program.tiles, program.splits):
        tile = tiles.packed_tile(parts, source, program, number, False, config)[0]
        summary = tile.summary
        limit = formulas.greatest_separation(
            config.kind,
            needed,
            summary.max_offset,
            summary.min_excess,
            program.u,
            program.units,
            error,
        )
        loses = formulas.surely_loses(
            tile.product, limit[:, None], tiles.down(program.u), tile.v, error
        )
        bits = deferred.sum_by_list(tl.where(loses, 0, deferred.column_bits()))
        lengths = deferred.append(lists, lengths, bits, number, program)
    deferred.close(lists, lengths, program)


@device
def _reaches(logit: Block, threshold: Block) -> Block:
    """As `ordering.reaches`."""
    return ~(logit < threshold) & ~(logit == -INFINITY)


@triton.jit
def count_fixup_kernel(
    rows: Packed,
    queries: Table,
    items: Table,
    window: Window,
    columns: Range,
    lists: Lists,
    thresholds: Thresholds,
    counts: Block,
    exact: tl.constexpr,
) -> None:
    """Counts the deferred pairs that do reach their threshold. Integers add alike in any order."""
    lanes = deferred.lanes_by_slot(rows, window, columns, exact.blocking.block_m)
    at_origin = lanes.live & deferred.is_at_origin(rows, lanes.row - window.first_row, exact)
    cursor = deferred.open_slots(lists, lanes.slot, lanes.live & ~at_origin)
    threshold = tl.load(thresholds.start + lanes.row * thresholds.stride)
    found = tl.full(threshold.shape, 0, tl.int32)
    if anywhere(at_origin):
        splits, width = window.splits.to(tl.int32), columns.count.to(tl.int32)
        split = tl.program_id(0) // (window.padded_rows // exact.blocking.block_m).to(tl.int32)
        for start in range(split * TILE, width, splits * TILE):
            places = tl.arange(0, TILE)[None, :] + start
            logits = deferred.origin_logits(items, columns.first + places, places < width, lanes)
            found += tl.sum(
                (at_origin & _reaches(logits, threshold)).to(tl.int32), 1, keep_dims=True
            )
    while anywhere(deferred.has_pair(cursor)):
        cursor, column, live = deferred.take(lists, cursor, columns)
        logit = deferred.exact_logit(queries, items, columns.first + column, live, lanes, exact)
        found += (live & _reaches(logit, threshold)).to(tl.int32)
    tl.atomic_add(counts + lanes.row, found.to(tl.int64), found > 0, sem="relaxed")
