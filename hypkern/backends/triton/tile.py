"""What the tile kernels share: a block of rows meets the other side, a tile of columns at a time.

The *rows* are the queries, or the items when their gradient is wanted, and the *columns* are the
other side. One launch covers a *window* of the pairs. Its tiles are dealt out in turn to several
*splits*, and a program takes one block of rows through one split.

A value for each row or column is kept as a vector, and gets its second axis where it is used: in a
tensor core's layout, Triton 3.6 gives a [block_m, 1] block a register for every pair.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import triton.language as tl

from hypkern.backends.triton import packing
from hypkern.backends.triton.arguments import fixed_types
from hypkern.backends.triton.generated import packed as formulas
from hypkern.backends.triton.language import INFINITY, Block, Blocks, device
from hypkern.backends.triton.packing import TILE, TILE_SCALARS, Packed, Range, Summary, Table
from hypkern.backends.triton.product import multiply
from hypkern.formulas.catalogue.packed import PackedRow, Units

# What a tile needs of the formulas' variants. `Config.variant` names the series.
CLOSED, SERIES, GENERAL = map(tl.constexpr, range(3))


@dataclass(frozen=True)
class Config:
    """What a tile kernel is compiled for."""

    kind: tl.constexpr  # its name; Triton passes no bare string on to a function
    uses_distance: bool
    separable: bool  # whether its `coefficients` have a power
    variant: tl.constexpr  # of the formulas, for the tiles that do not need the general one
    dtype: Any  # of the arithmetic
    padded_d: int
    parts: int
    block_m: int
    block_k: int
    close_share: float
    error: float  # of a product, relative to the lengths of its rows
    packing: Any  # None, unless the kernel packs the columns itself as it reads them


@fixed_types
class Window(NamedTuple):
    """Programs go through the blocks of rows, then the splits, then the groups."""

    groups: Any
    rows: Any
    padded_rows: Any
    splits: Any
    first_row: Any


class Program(NamedTuple):
    group: Block  # within the window
    block: Block  # of rows, counted through all groups
    split: Block
    splits: Block
    tiles: Block  # of the window
    row: Block  # within the window
    live: Block
    slot: Block  # of the rows' partial results, in [groups, splits, padded rows]
    parts: Block  # pointers to the packed rows
    scalars: Block  # a pointer to those of the group's rows
    u: PackedRow
    c: Block
    units: Units
    close_below: Block
    series_below: Block
    general_below: Block


class Tile(NamedTuple):
    number: Block
    product: Block
    v: PackedRow
    summary: Summary
    scalars: Block  # a pointer to the tile's


@device
def down(x: PackedRow) -> PackedRow:
    """The scalars of rows, ready to broadcast over a tile."""
    found = [each[:, None] for each in x]
    return PackedRow(found[0], found[1], found[2], found[3], found[4], found[5], found[6], found[7])


@device
def across(x: PackedRow) -> PackedRow:
    """The scalars of columns, ready to broadcast over a tile."""
    found = [tl.reshape(each, (TILE,))[None, :] for each in x]
    return PackedRow(found[0], found[1], found[2], found[3], found[4], found[5], found[6], found[7])


@device
def enter(rows: Packed, window: Window, columns: Range, config: tl.constexpr) -> Program:
    """This program's rows. Neighbouring programs share their tiles through the L2 cache."""
    blocks = tl.cdiv(window.rows.to(tl.int32), config.block_m)
    number, splits = tl.program_id(0), window.splits.to(tl.int32)
    group, split = (number // blocks // splits).to(tl.int64), number // blocks % splits
    row = number % blocks * config.block_m + tl.arange(0, config.block_m)
    live, first = row < window.rows.to(tl.int32), group * window.padded_rows
    first_scalars = rows.scalars + first // TILE * TILE_SCALARS
    summary = packing.load_summary(first_scalars)
    u, units = (
        packing.load_scalars(first_scalars, packing.place_of(row), True),
        formulas.units_of(summary.c, summary.scale),
    )
    share = tl.full((), config.close_share, config.dtype)
    return Program(
        group,
        group * blocks + number % blocks,
        split,
        splits,
        (columns.padded // TILE).to(tl.int32),
        row,
        live,
        (group * splits + split) * window.padded_rows + row,
        rows.parts + (first + row[:, None]) * (config.parts * config.padded_d),
        first_scalars,
        u,
        summary.c,
        units,
        formulas.close_below(u, share),
        tl.where(live, formulas.series_below(config.variant, u, units), -INFINITY),
        tl.where(live, formulas.general_below(config.variant, u, share, units), -INFINITY),
    )


@device
def load_parts(pointers: Block, first: Block, width: tl.constexpr, config: tl.constexpr) -> Blocks:
    """The features from `first` of packed rows."""
    pointers += first + tl.arange(0, width)[None, :]
    found: Blocks = (tl.load(pointers),)
    if config.parts == 2:
        found += (tl.load(pointers + config.padded_d),)
    return found


@device
def load_rows(program: Program, config: tl.constexpr) -> Blocks:
    """The packed rows. Unless they are wider than block_k, they stay on chip for all tiles."""
    return load_parts(program.parts, 0, config.block_k, config)


@device
def column_parts(
    columns: Packed, group: Block, tiles: Block, number: Block, config: tl.constexpr
) -> Block:
    """Pointers to the packed rows of a tile of columns."""
    size: tl.constexpr = config.parts * config.padded_d
    first = columns.parts + (group * tiles + number) * (TILE * size)
    return first + tl.arange(0, TILE)[:, None] * size


@device
def _times_transposed(a: Blocks, b: Blocks, config: tl.constexpr) -> Block:
    return multiply(a, [tl.trans(part) for part in b], config.dtype)


@device
def packed_tile(
    rows: Blocks,
    columns: Packed,
    program: Program,
    number: Block,
    second_product: tl.constexpr,
    config: tl.constexpr,
) -> Blocks:
    """A `Tile` from packed columns, and their parts unless they are wider than block_k."""
    pointers = column_parts(columns, program.group, program.tiles, number, config)
    scalars = columns.scalars + (program.group * program.tiles + number) * TILE_SCALARS
    # The branch is always taken. Triton would otherwise put these small loads, which feed a second
    # product, into its pipeline through shared memory, at twice their cost.
    if not second_product or program.splits > 0:
        v, summary = (
            packing.load_scalars(scalars, tl.arange(0, TILE)),
            packing.load_summary(scalars),
        )
    else:
        zero = tl.full((TILE,), 0, config.dtype)
        v = PackedRow(zero, zero, zero, zero, zero, zero, zero, zero)
        summary = Summary(program.c, program.c, program.c, program.c, program.c, program.c)
    if config.padded_d == config.block_k:
        parts = load_parts(pointers, 0, config.block_k, config)
        product = _times_transposed(rows, parts, config)
    else:
        parts, product = rows, tl.full((config.block_m, TILE), 0, config.dtype)
        for first in range(0, config.padded_d, config.block_k):
            left = load_parts(program.parts, first, config.block_k, config)
            right = load_parts(pointers, first, config.block_k, config)
            product += _times_transposed(left, right, config)
    return Tile(number, product, across(v), summary, scalars), parts


@device
def _unpacked_tile(
    rows: Blocks,
    table: Table,
    centres: Block,
    columns: Range,
    program: Program,
    number: Block,
    config: tl.constexpr,
) -> Tile:
    """A `Tile` straight from the user's rows. With few queries, a packed copy would not pay."""
    group, position = (
        columns.first_group + program.group,
        tl.arange(0, TILE)[:, None] + number * TILE,
    )
    live = position < columns.count
    how: tl.constexpr = config.packing
    row = columns.first + tl.where(live, position, 0) * columns.leap
    measured, v = packing.measure(
        table, centres, group, row, live, program.c, program.units.scale, how
    )
    product = tl.full((config.block_m, TILE), 0, config.dtype)
    for first in range(0, config.padded_d, config.block_k):
        left = rows
        if config.padded_d > config.block_k:
            left = load_parts(program.parts, first, config.block_k, config)
        right = packing.pack_features(table, measured, centres, group, first, config.block_k, how)
        product += _times_transposed(left, right, config)
    return Tile(
        number,
        product,
        across(v),
        packing.summarise(v, v.offset, live, program.c, program.units.scale),
        program.scalars,
    )


@device
def load_tile(
    rows: Blocks,
    source: Blocks,
    centres: Block,
    columns: Range,
    program: Program,
    number: Block,
    config: tl.constexpr,
) -> Tile:
    """The columns are packed already, or else `config.packing` says how to pack them."""
    if config.packing is None:
        tile = packed_tile(rows, source, program, number, False, config)[0]
    else:
        tile = _unpacked_tile(rows, source, centres, columns, program, number, config)
    return tile


@device
def separations(tile: Tile, program: Program, config: tl.constexpr) -> Blocks:
    """The tile's `formulas.separation`, each row's least, and the variant that the tile needs.

    This is the one test in a tile that all threads of a block take together.
    """
    separation = formulas.separation(tile.product, down(program.u), tile.v)
    least = tl.min(separation, 1)
    needs = tl.full(least.shape, CLOSED, tl.int32)
    if config.variant != "closed":
        needs = tl.where(least < program.series_below, SERIES, needs)
    needs = tl.max(tl.where(least < program.general_below, GENERAL, needs).to(tl.uint32), 0)
    return separation, least, tl.where(tile.summary.max_excess > 0, GENERAL, needs)


@device
def columns_in_branch(tile: Tile, config: tl.constexpr) -> PackedRow:
    """`tile.v`, for use within a variant's branch.

    Loaded again there, most of its fields take no registers during the first product, and those
    that only the general variant reads cost the others nothing.
    """
    v = tile.v
    if config.packing is None:
        x = across(packing.load_scalars(tile.scalars, tl.arange(0, TILE)))
        v = PackedRow(v.step, v.norm2, x[2], x[3], x[4], x[5], x[6], x[7])
    return v


@device
def distances(
    v: PackedRow,
    separation: Block,
    program: Program,
    variant: tl.constexpr,
    needs_grad_c: tl.constexpr,
) -> Blocks:
    """The tile's `formulas.distance`, and which pairs are close."""
    least, u = program.close_below[:, None], down(program.u)
    dist = formulas.distance(variant, needs_grad_c, separation, least, u, v, program.units)
    return dist, separation < least
