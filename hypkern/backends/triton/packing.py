"""Turns a range of the user's rows into the operands of the tile kernels.

`formulas.catalogue.packed` defines a packed row. Rows are packed in tiles of `TILE`, padded with
rows that no query scores. So a tile kernel needs no masks, and knows nothing of the rows' dtype,
strides or coordinates.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import triton
import triton.language as tl

from hypkern.backends.triton.arguments import fixed_types
from hypkern.backends.triton.columns import RowBlock
from hypkern.backends.triton.generated import packed as formulas
from hypkern.backends.triton.language import (
    INFINITY,
    LOG2_E,
    Block,
    Blocks,
    as_mask,
    cast,
    device,
    divide,
    load_pair,
    number,
    store_pair,
)
from hypkern.backends.triton.product import split
from hypkern.formulas.catalogue import packed
from hypkern.formulas.catalogue.packed import PackedRow
from hypkern.formulas.catalogue.radial import Radial

TILE = tl.constexpr(64)
_LENGTH = tl.constexpr(packed.PACKED_LENGTH)
# A tile's scalars: four pairs of fields of `PackedRow`, two of `QueryWeights`, and a `Summary`.
_PAIR = tl.constexpr(2 * TILE.value)
_SUMMARY = tl.constexpr(6 * _PAIR.value)
TILE_SCALARS = tl.constexpr(_SUMMARY.value + 8)


@dataclass(frozen=True)
class Packing:
    """What packing is compiled for."""

    kind: tl.constexpr
    kind_number: int
    uses_distance: bool
    in_ball: bool  # whether each row is its own point
    padded_d: int
    parts: int
    exact: bool  # whether a part holds a row exactly, as it has no centre and a step of 2ⁿ
    prologue: Any  # the generated function, or None if the radial terms are known
    margin: float  # of the rim, for the rows' dtype
    blocking: Any
    source_hash: str  # of the prologue


class Table(NamedTuple):
    """The queries or the items, as the user gave them."""

    rows: Any
    group_stride: Any
    row_stride: Any
    step: Any
    radial: Any  # [5, groups, rows]
    radial_group_stride: Any
    field_stride: Any
    bias: Any
    bias_group_stride: Any  # −1 if there is no bias


@fixed_types
class Range(NamedTuple):
    """The rows first + i · leap, for i < count, in each group from `first_group`."""

    first_group: Any
    first: Any
    leap: Any
    count: Any
    padded: Any  # the count with the padding


@fixed_types
class Packed(NamedTuple):
    parts: Any  # [groups, padded rows, parts, padded d]
    scalars: Any  # [groups, tiles, TILE_SCALARS]


class QueryWeights(NamedTuple):
    """The fields of `SoftmaxWeights` that are packed. Its lse goes into the query's offset."""

    factor: Any
    skip: Any
    on_skipped: Any
    uniform: Any


class Summary(NamedTuple):
    """What holds for a whole tile."""

    max_offset: Any  # +inf if any is NaN
    min_excess: Any
    max_excess: Any
    max_norm2: Any
    c: Any
    scale: Any


@device
def row_pointers(table: Table, group: Block, row: Block) -> Block:
    return table.rows + group * table.group_stride + row * table.row_stride


@device
def load_features(
    table: Table,
    pointers: Block,
    live: Block,
    first: Block,
    width: tl.constexpr,
    blocking: tl.constexpr,
) -> Block:
    feature = first + tl.arange(0, width)[None, :]
    values = tl.load(
        pointers + feature.to(tl.int64) * table.step, live & (feature < blocking.d), 0.0
    )
    return cast(values, blocking.dtype)


@device
def load_radial(table: Table, group: Block, row: Block) -> Radial:
    first, apart = table.radial + group * table.radial_group_stride + row, table.field_stride
    return Radial(
        tl.load(first),
        tl.load(first + apart),
        tl.load(first + 2 * apart),
        tl.load(first + 3 * apart),
        tl.load(first + 4 * apart),
    )


@device
def load_bias(table: Table, group: Block, row: Block) -> Block:
    stride = table.bias_group_stride
    return tl.load(table.bias + group * stride + row, as_mask(stride >= 0), 0.0)


@device
def prologue_scalars(c: Block, packing: tl.constexpr) -> Blocks:
    kind = tl.full((), packing.kind_number, c.dtype)
    return (c, kind, tl.full((), packing.margin, c.dtype)) if packing.margin > 0 else (c, kind)


@device
def run_prologue(
    table: Table, group: Block, row: Block, live: Block, c: Block, packing: tl.constexpr
) -> Radial:
    rows = ((row_pointers(table, group, row), table.step),)
    blocking: tl.constexpr = packing.blocking
    found = packing.prologue(
        rows, prologue_scalars(c, packing), (None,), RowBlock(live, (row,), live), blocking
    )
    return Radial(found[0], found[1], found[2], found[3], found[4])


@device
def load_centre(
    centres: Block, group: Block, first: Block, width: tl.constexpr, packing: tl.constexpr
) -> Block:
    feature = first + tl.arange(0, width)[None, :]
    return tl.load(
        centres + group * packing.blocking.d + feature, feature < packing.blocking.d, 0.0
    )


class Measured(NamedTuple):
    """A block of rows, with a column for each of their scalars."""

    pointers: Block
    live: Block
    factor: Block
    inv_step: Block


@device
def _centred(
    table: Table,
    rows: Measured,
    centres: Block,
    group: Block,
    first: Block,
    width: tl.constexpr,
    packing: tl.constexpr,
) -> Block:
    """Features of x − centre, or of the rows themselves if they are packed exactly."""
    blocking: tl.constexpr = packing.blocking
    values = load_features(table, rows.pointers, rows.live, first, width, blocking)
    if not packing.exact:
        if centres is None:
            values *= rows.factor
        else:
            values = tl.fma(
                values, rows.factor, -load_centre(centres, group, first, width, packing)
            )
    return values


@device
def pack_features(
    table: Table,
    rows: Measured,
    centres: Block,
    group: Block,
    first: Block,
    width: tl.constexpr,
    packing: tl.constexpr,
) -> Blocks:
    values = _centred(table, rows, centres, group, first, width, packing)
    return split(values * rows.inv_step, packing.parts)


@device
def _squared_length(
    table: Table, rows: Measured, centres: Block, group: Block, packing: tl.constexpr
) -> Blocks:
    """The sum of squares of `_centred`, and a bound on its root that does not underflow."""
    blocking: tl.constexpr = packing.blocking
    squares = tl.full((blocking.block_m, blocking.block_k), 0, blocking.dtype)
    largest = squares
    for first in tl.range(0, blocking.d, blocking.block_k, loop_unroll_factor=4):
        values = _centred(table, rows, centres, group, first, blocking.block_k, packing)
        squares = tl.fma(values, values, squares)
        if not packing.uses_distance:  # in a distance such short rows are all close
            largest = tl.maximum(largest, tl.abs(values))
    norm2 = tl.sum(squares, 1, keep_dims=True)
    length = tl.sqrt(tl.maximum(norm2, 1e-30))
    if not packing.uses_distance:
        bound = tl.max(largest, 1, keep_dims=True) * blocking.d**0.5
        length = tl.where(norm2 < 1e-30, tl.where(bound == 0, 0, tl.maximum(bound, 1e-33)), length)
    return norm2, length


@device
def measure(
    table: Table,
    centres: Block,
    group: Block,
    row: Block,
    live: Block,
    c: Block,
    scale: Block,
    packing: tl.constexpr,
) -> Blocks:
    """A block of rows as `Measured` and as `PackedRow`. Writes radial terms that were not known."""
    if packing.prologue is None:
        radial = load_radial(table, group, row)
    else:
        radial = run_prologue(table, group, row, live, c, packing)
        pointers = table.radial + group * table.radial_group_stride + row
        for i in tl.static_range(5):
            tl.store(pointers + i * table.field_stride, radial[i], live)
    # Padding is a row at the origin, which a bias of −inf removes and its norm2 keeps far away.
    radial = Radial(
        tl.where(live, radial.factor, 1),
        radial.norm2,
        tl.where(live, radial.inv_gap, 1),
        tl.where(live, radial.radius2, 1),
        tl.where(live, radial.excess, 0),
    )
    bias = tl.where(live, load_bias(table, group, row), -INFINITY)
    rows = Measured(row_pointers(table, group, row), live, radial.factor, radial.factor)
    norm2, length = _squared_length(table, rows, centres, group, packing)
    step = length * (1 / _LENGTH)
    if packing.exact:
        exponent = step.to(tl.int32, bitcast=True) + 0x7FFFFF & 0x7F800000
        inv_step = ((254 << 23) - exponent).to(tl.float32, bitcast=True)
        step, norm2 = exponent.to(tl.float32, bitcast=True) * radial.factor, radial.norm2
    else:
        inv_step = divide(tl.full(step.shape, 1, step.dtype), tl.where(step == 0, 1, step))
    units = formulas.units_of(c, scale)
    step, norm2 = tl.where(live, step, 0), tl.where(live, norm2, 1 / units.kappa)
    scalars = formulas.packed_row(packing.kind, packing.in_ball, radial, bias, step, norm2, units)
    return Measured(rows.pointers, live, radial.factor, inv_step), scalars


@device
def _has(given: Block, bit: tl.constexpr, live: Block) -> Block:
    return tl.where(live, given >> bit & 1, 0) != 0


@device
def _store_weights(
    pointers: Block, weights: QueryWeights, given: Block, row: Block, live: Block
) -> None:
    factor = tl.load(weights.factor + row, _has(given, 0, live), 0.0)
    skip = tl.load(weights.skip + row, _has(given, 1, live), -1)
    on_skipped = tl.load(weights.on_skipped + row, _has(given, 2, live), 0.0)
    uniform = tl.load(weights.uniform + row, _has(given, 3, live), 0.0)
    if factor.dtype == tl.float64:
        skip = skip.to(tl.float64)
    else:
        skip = skip.to(tl.int32).to(tl.float32, bitcast=True)
    store_pair(pointers + 4 * _PAIR, factor, skip)
    store_pair(pointers + 5 * _PAIR, on_skipped, uniform)


@triton.jit
def pack_kernel(
    table: Table,
    rows: Range,
    order: Block,
    centres: Block,
    c: Block,
    scale: Block,
    out: Packed,
    in_bits: Block,
    weights: QueryWeights,
    lse: Block,
    given: Block,
    packing: tl.constexpr,
) -> None:
    """Packs one tile. `order`, if any, lists the rows of the range in the order to pack them.

    With `in_bits`, offsets are multiplied by log₂ e. `given` has a bit for each field of `weights`
    and then for `lse`; with a bit of 0 that pointer is not read. Its next bit says whether to
    write weights at all.
    """
    blocking: tl.constexpr = packing.blocking
    tile, tiles = tl.program_id(0), (rows.padded // TILE).to(tl.int32)
    group, lane = rows.first_group + tile // tiles, tl.arange(0, TILE)[:, None]
    position = tile % tiles * TILE + lane
    live = position < rows.count
    position = tl.where(live, position, 0) if order is None else tl.load(order + position, live, 0)
    row = rows.first + position * rows.leap
    c, scale = number(c, blocking.dtype), number(scale, blocking.dtype)
    measured, x = measure(table, centres, group, row, live, c, scale, packing)

    width: tl.constexpr = min(max(blocking.block_k, 16), packing.padded_d, 64)
    parts = out.parts + (tile.to(tl.int64) * TILE + lane) * (packing.parts * packing.padded_d)
    for first in tl.range(0, packing.padded_d, width, loop_unroll_factor=4):
        found = pack_features(table, measured, centres, group, first, width, packing)
        for i in tl.static_range(len(found)):
            tl.store(parts + i * packing.padded_d + first + tl.arange(0, width)[None, :], found[i])

    scalars, offset = out.scalars + tile.to(tl.int64) * TILE_SCALARS, x.offset
    if given != 0:
        _store_weights(scalars + 2 * lane, weights, given, row, live)
        shift = tl.load(lse + row, _has(given, 4, live), 0.0)
        offset -= tl.where(shift == -INFINITY, 0, shift)
    offset = tl.where(in_bits != 0, offset * LOG2_E, offset)
    store_pair(scalars + 2 * lane, x.step, x.norm2)
    store_pair(scalars + 2 * lane + _PAIR, x.inv_gap, offset)
    store_pair(scalars + 2 * lane + 2 * _PAIR, x.excess, x.radius2)
    store_pair(scalars + 2 * lane + 3 * _PAIR, x.gap, x.rounded_norm2)
    summary = summarise(x, offset, live, c, scale)
    for i in tl.static_range(len(summary)):
        tl.store(scalars + _SUMMARY + i, summary[i])


@device
def _greatest(column: Block) -> Block:
    return tl.max(tl.max(column, 1), 0)


@device
def summarise(x: PackedRow, offset: Block, live: Block, c: Block, scale: Block) -> Summary:
    return Summary(
        _greatest(tl.where(offset == offset, offset, INFINITY)),
        -_greatest(tl.where(live, -x.excess, -INFINITY)),
        _greatest(x.excess),
        _greatest(tl.where(live, x.norm2, 0)),
        c,
        scale,
    )


@device
def place_of(row: Block) -> Block:
    """Where the scalars of packed rows lie, in pairs from those of the first tile."""
    return row // TILE * (TILE_SCALARS // 2) + row % TILE


@device
def load_scalars(start: Block, place: Block, in_place: tl.constexpr = False) -> PackedRow:
    """The compiler drops the loads of the pairs that a kernel does not use."""
    step, norm2 = load_pair(start, place, in_place)
    inv_gap, offset = load_pair(start + _PAIR, place, in_place)
    excess, radius2 = load_pair(start + 2 * _PAIR, place, in_place)
    gap, rounded_norm2 = load_pair(start + 3 * _PAIR, place, in_place)
    return PackedRow(step, norm2, inv_gap, offset, excess, radius2, gap, rounded_norm2)


@device
def load_weights(start: Block, place: Block, in_place: tl.constexpr = False) -> QueryWeights:
    factor, skip = load_pair(start + 4 * _PAIR, place, in_place)
    on_skipped, uniform = load_pair(start + 5 * _PAIR, place, in_place)
    skip = (
        skip.to(tl.int64).to(tl.int32)
        if skip.dtype == tl.float64
        else skip.to(tl.int32, bitcast=True)
    )
    return QueryWeights(factor, skip, on_skipped, uniform)


@device
def load_summary(scalars: Block) -> Summary:
    at = scalars + _SUMMARY
    return Summary(
        tl.load(at),
        tl.load(at + 1),
        tl.load(at + 2),
        tl.load(at + 3),
        tl.load(at + 4),
        tl.load(at + 5),
    )


@triton.jit
def centre_kernel(
    table: Table, count: Block, c: Block, centres: Block, packing: tl.constexpr
) -> None:
    """A group's centre: the mean point of a sample of its rows if those cluster, and else 0."""
    blocking: tl.constexpr = packing.blocking
    group, lane = tl.program_id(0).to(tl.int64), tl.arange(0, blocking.block_m)[:, None]
    row, live = lane * count // blocking.block_m, lane >= 0
    radial = run_prologue(table, group, row, live, number(c, blocking.dtype), packing)
    live = (radial.norm2 > 0) & (radial.norm2 * radial.inv_gap < INFINITY)
    share = 1 / tl.maximum(tl.sum(live.to(blocking.dtype)), 1)
    pointers, factor = row_pointers(table, group, row), tl.where(live, share * radial.factor, 0)
    squares = tl.full((blocking.block_k,), 0, blocking.dtype)
    for first in range(0, blocking.d, blocking.block_k):
        mean = tl.sum(
            factor * load_features(table, pointers, live, first, blocking.block_k, blocking), 0
        )
        squares += mean * mean
    clusters = 2 * tl.sum(squares) > share * tl.sum(tl.where(live, radial.norm2, 0))
    for first in range(0, blocking.d, blocking.block_k):
        mean = tl.sum(
            factor * load_features(table, pointers, live, first, blocking.block_k, blocking), 0
        )
        feature = first + tl.arange(0, blocking.block_k)
        tl.store(
            centres + group * blocking.d + feature,
            tl.where(clusters, mean, 0),
            feature < blocking.d,
        )
