"""The kernels that add up weighted terms along each row: the softmax, and the gradients.

The formulas are symmetric, so the same kernels give the gradient of the queries and, with the
sides swapped, that of the items. Each row has a slot of partial sums for each split, which later
windows add to. `merge.py` merges the slots. Exponents are in bits.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import triton
import triton.language as tl

from hypkern.backends.triton import deferred, packing
from hypkern.backends.triton import tile as tiles
from hypkern.backends.triton.arguments import fixed_types
from hypkern.backends.triton.deferred import Lists
from hypkern.backends.triton.generated import packed as formulas
from hypkern.backends.triton.language import (
    INFINITY,
    LOG2_E,
    Block,
    Blocks,
    as_mask,
    device,
    largest,
    load_in_place,
)
from hypkern.backends.triton.packing import TILE, TILE_SCALARS, Packed, QueryWeights, Range
from hypkern.backends.triton.product import multiply, scaled_split
from hypkern.backends.triton.scores import Matrix, matrix_tile
from hypkern.backends.triton.tile import Program, Tile, Window

# The fields of a slot. A running `top` of the logits keeps the weights in range, and the fields
# after it are the sums that shrink when it rises: the weights, and then the gradients' terms.
# Those are `GradientTerms` for the tiles, and the gradients of `Radial`, c and scale for the
# deferred pairs. Their slot ends with whether its row of features has been written.
TOTAL, TOP, MASS, TERMS = map(tl.constexpr, range(4))
TILE_FIELDS, WRITTEN, DEFERRED_FIELDS = map(tl.constexpr, (9, 10, 11))


@dataclass(frozen=True)
class Job:
    """Which sums are wanted.

    `weights` is "online" for exp(logit − top), "softmax" for `SoftmaxWeights`, or "dense".
    """

    weights: str
    swapped: bool = False  # whether the rows are the items
    total: bool = False  # Σ logit
    uniform: bool = False  # whether `SoftmaxWeights` has that field
    point: bool = False  # the gradient of the row's point and radial terms
    c: bool = False
    scale: bool = False


@fixed_types
class Slots(NamedTuple):
    fields: Any  # [fields, slots]
    features: Any  # [slots, padded d], if `job.point`


@fixed_types
class Staged(NamedTuple):
    """Rows wider than block_k leave the factors of their second product here."""

    parts: Any  # [blocks, tiles, parts, block_m, TILE]
    scalars: Any  # [blocks, tiles, 2, block_m]


@device
def slot_count(window: Window) -> Block:
    return window.groups * window.splits * window.padded_rows


@device
def load_fields(
    slots: Slots, slot: Block, mask: Block, window: Window, count: tl.constexpr
) -> Blocks:
    """The fields where `mask`, and elsewhere those of an empty slot."""
    found: Blocks = ()
    for i in tl.static_range(count):
        empty = -largest(slots.fields.dtype.element_ty) if i == TOP else 0.0
        found += (tl.load(slots.fields + i * slot_count(window) + slot, mask, empty),)
    return found


@device
def store_fields(slots: Slots, slot: Block, fields: Blocks, window: Window) -> None:
    tl.debug_barrier()  # threads that share a row have all read its old fields
    for i in tl.static_range(len(fields)):
        tl.store(slots.fields + i * slot_count(window) + slot, fields[i])


@device
def raised_top(top: Block, logit: Block) -> Block:
    """The new top. It stays finite under an infinite bias, so that it can be subtracted."""
    return tl.minimum(tl.maximum(top, logit), largest(top.dtype))


@device
def softmax_weight(
    logit: Block,
    is_skipped: Block,
    item_offset: Block,
    queries: QueryWeights,
    job: tl.constexpr,
) -> Block:
    """`logit` is less the query's lse."""
    weight = queries.factor * tl.exp2(logit)
    if job.uniform:
        weight += tl.where(item_offset == -INFINITY, 0, queries.uniform)
    return tl.where(is_skipped, queries.on_skipped, weight)


@device
def _row_weights(program: Program) -> QueryWeights:
    found = packing.load_weights(program.scalars, packing.place_of(program.row), True)
    return QueryWeights(found[0][:, None], found[1][:, None], found[2][:, None], found[3][:, None])


@device
def _column_weights(tile: Tile) -> QueryWeights:
    found = packing.load_weights(tile.scalars, tl.arange(0, TILE))
    return QueryWeights(found[0][None, :], found[1][None, :], found[2][None, :], found[3][None, :])


@device
def _is_skipped(queries: QueryWeights, first_item: Block, tile: Tile) -> Block:
    return queries.skip - (first_item + tile.number * TILE) == tl.arange(0, TILE)[None, :]


@device
def _added(
    total: Block, rescale: Block, terms: Block, wanted: tl.constexpr, job: tl.constexpr
) -> Block:
    if job.weights == "online":
        total *= rescale
    if wanted:
        total += tl.sum(terms, 1)
    return total


@device
def _add_tile(
    fields: Blocks,
    tile: Tile,
    separation: Block,
    first_item: Block,
    given: Blocks,
    program: Program,
    variant: tl.constexpr,
    job: tl.constexpr,
    config: tl.constexpr,
) -> Blocks:
    """The new fields, the factor that the old ones shrank by, and `GradientTerms.column` in parts.

    `first_item` is that of the window, whose items are its rows or its columns.
    `given` is a tile of dense weights, or the `QueryWeights` of the rows.
    """
    general: tl.constexpr = variant == "general"
    u, v = tiles.down(program.u), tiles.columns_in_branch(tile, config)
    dist, close = tiles.distances(v, separation, program, variant, job.c)
    size = formulas.size(config.kind, tile.product, dist, u, v, program.units)
    logit = size * (formulas.gain(config.kind, u, program.units) * LOG2_E) + v.offset
    total, top, rescale = fields[TOTAL], fields[TOP], tl.full((config.block_m,), 1, config.dtype)
    if job.weights == "online":
        left_out = _is_skipped(given, first_item, tile)
        logit = tl.where(left_out | close if general else left_out, -INFINITY, logit)
        top = raised_top(top, tl.max(logit, 1))
        rescale, weight = tl.exp2(fields[TOP] - top), tl.exp2(logit - top[:, None])
        if job.total:
            total += tl.sum(tl.where(logit == -INFINITY, 0, logit + u.offset), 1)
    else:
        if job.weights == "dense":
            weight = given
        elif job.swapped:
            queries, item = _column_weights(tile), first_item + program.row[:, None]
            weight = softmax_weight(logit + u.offset, item == queries.skip, u.offset, queries, job)
        else:
            is_skipped = _is_skipped(given, first_item, tile)
            weight = softmax_weight(logit + u.offset, is_skipped, v.offset, given, job)
        if general:
            weight = tl.where(close, 0, weight)

    terms = formulas.gradient_terms(config.kind, weight, tile.product, dist, u, v, program.units)
    radial: tl.constexpr = job.point and config.uses_distance
    by_radius2: tl.constexpr = job.point and not config.separable
    wanted: tl.constexpr = (
        radial,
        radial,
        by_radius2,
        radial and general,
        radial and job.c,
        job.scale,
    )
    added: Blocks = (total, top, _added(fields[MASS], rescale, weight, True, job))
    for i in tl.static_range(TILE_FIELDS - TERMS):
        added += (_added(fields[TERMS + i], rescale, terms[i], wanted[i], job),)
    # After the branch, Triton 3.8 would repeat these steps for each product that uses a part.
    return added, rescale, scaled_split(terms.column, config.parts, job.weights != "online")


@device
def _add_product(
    acc: Block, rescale: Block, unscale: Block, left: Blocks, right: Blocks, job: tl.constexpr
) -> Block:
    if job.weights == "online":
        acc *= rescale[:, None]
    return acc + unscale[:, None] * multiply(left, right, acc.dtype)


@device
def _staged_at(staged: Staged, program: Program, number: Block, config: tl.constexpr) -> Blocks:
    """Pointers to a tile's first part and to its first scalars."""
    m: tl.constexpr = config.block_m
    tile, row = program.block * program.tiles + number, tl.arange(0, m)
    parts = staged.parts + tile * (config.parts * m * TILE)
    parts += row[:, None] * TILE + tl.arange(0, TILE)[None, :]
    return parts, staged.scalars + tile * 2 * m + row


@device
def feature_pointers(
    slots: Slots, slot: Block, first: Block, width: tl.constexpr, d: tl.constexpr
) -> Block:
    return slots.features + slot * d + first + tl.arange(0, width)[None, :]


@triton.jit
def sums_kernel(
    rows: Packed,
    source: Packed,
    window: Window,
    columns: Range,
    lists: Lists,
    dense: Matrix,
    slots: Slots,
    staged: Staged,
    job: tl.constexpr,
    config: tl.constexpr,
) -> None:
    """Adds a window's pairs that are not close to the slots. `dense` and `staged` may be None."""
    program, resumed = tiles.enter(rows, window, columns, config), as_mask(columns.first > 0)
    parts, lengths = tiles.load_rows(program, config), deferred.no_entries(program)
    fused: tl.constexpr = job.point and config.padded_d == config.block_k
    zero = tl.full((config.block_m,), 0, config.dtype)
    top = zero - largest(config.dtype)
    first_item = (window.first_row if job.swapped else columns.first).to(tl.int32)
    if job.weights == "online" and resumed:
        top = load_in_place(slots.fields + TOP * slot_count(window) + program.slot)
    fields = (zero, top, zero, zero, zero, zero, zero, zero, zero)
    acc, own = tl.full((config.block_m, config.block_k), 0, config.dtype), _row_weights(program)
    for number in range(program.split, program.tiles, program.splits):
        tile, column_parts = tiles.packed_tile(parts, source, program, number, job.point, config)
        separation, _, needs = tiles.separations(tile, program, config)
        given = own
        if job.weights == "dense":
            pointers, mask = matrix_tile(dense, program, window, columns, number)
            given = tl.load(pointers, mask, 0.0)
        if config.uses_distance and needs == tiles.GENERAL:
            close = separation < program.close_below[:, None]
            lengths = deferred.append_mask(lists, lengths, close, number, program)
            fields, rescale, weights = _add_tile(
                fields, tile, separation, first_item, given, program, "general", job, config
            )
        elif config.variant != "closed" and needs == tiles.SERIES:
            fields, rescale, weights = _add_tile(
                fields, tile, separation, first_item, given, program, config.variant, job, config
            )
        else:
            fields, rescale, weights = _add_tile(
                fields, tile, separation, first_item, given, program, "closed", job, config
            )
        if job.point:
            left, unscale = weights
            if fused:
                acc = _add_product(acc, rescale, unscale, left, column_parts, job)
            else:
                to_parts, to_scalars = _staged_at(staged, program, number, config)
                for i in tl.static_range(len(left)):
                    tl.store(to_parts + i * config.block_m * TILE, left[i])
                tl.store(to_scalars, unscale)
                if job.weights == "online":
                    tl.store(to_scalars + config.block_m, rescale)
    deferred.close(lists, lengths, program)

    before = load_fields(slots, program.slot, resumed, window, TILE_FIELDS)
    shrink = tl.exp2(top - fields[TOP])
    added: Blocks = ()
    for i in tl.static_range(TILE_FIELDS):
        if i == TOP:
            added += (fields[i],)
        else:
            added += (fields[i] + (before[i] if i == TOTAL else shrink * before[i]),)
    if fused:
        features = feature_pointers(
            slots, program.slot[:, None], 0, config.block_k, config.padded_d
        )
        acc += shrink[:, None] * tl.load(features, resumed, 0.0)
    store_fields(slots, program.slot, added, window)
    if fused:
        tl.store(features, acc)


@triton.jit
def staged_product_kernel(
    rows: Packed,
    source: Packed,
    window: Window,
    columns: Range,
    slots: Slots,
    staged: Staged,
    job: tl.constexpr,
    config: tl.constexpr,
) -> None:
    """The second product of wide rows. Axis 1 of the grid takes block_k features at a time."""
    width: tl.constexpr = config.block_k
    program, first = tiles.enter(rows, window, columns, config), tl.program_id(1) * width
    features = feature_pointers(slots, program.slot[:, None], first, width, config.padded_d)
    acc = tl.load(features, as_mask(columns.first > 0), 0.0)
    for number in range(program.split, program.tiles, program.splits):
        parts, scalars = _staged_at(staged, program, number, config)
        left: Blocks = (tl.load(parts),)
        if config.parts == 2:
            left += (tl.load(parts + config.block_m * TILE),)
        pointers = tiles.column_parts(source, program.group, program.tiles, number, config)
        right = tiles.load_parts(pointers, first, width, config)
        acc = _add_product(
            acc, tl.load(scalars + config.block_m), tl.load(scalars), left, right, job
        )
    tl.debug_barrier()
    tl.store(features, acc)


@device
def group_scalars(side: Packed, group: Block, padded: Block) -> Block:
    return side.scalars + group * (padded // TILE) * TILE_SCALARS
