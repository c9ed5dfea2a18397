"""The kernels that write every logit."""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hypkern.backends.triton import deferred
from hypkern.backends.triton import tile as tiles
from hypkern.backends.triton.deferred import Lists
from hypkern.backends.triton.generated import packed as formulas
from hypkern.backends.triton.language import Block, Blocks, anywhere, device
from hypkern.backends.triton.packing import TILE, Packed, Range, Table
from hypkern.backends.triton.tile import Program, Tile, Window


class Matrix(NamedTuple):
    """A value for each pair of the whole problem."""

    start: Any
    group_stride: Any
    row_stride: Any
    column_stride: Any
    multiple: Any  # a constant that divides the number of columns


@device
def matrix_rows(matrix: Matrix, group: Block, row: Block) -> Block:
    return matrix.start + group * matrix.group_stride + row * matrix.row_stride


@device
def matrix_tile(
    matrix: Matrix, program: Program, window: Window, columns: Range, number: Block
) -> Blocks:
    """The pointers to a tile of a matrix, and their mask."""
    rows = matrix_rows(matrix, columns.first_group + program.group, window.first_row + program.row)
    # Known multiples let the compiler widen the accesses.
    first, place = (columns.first // TILE + number) * TILE, tl.arange(0, TILE)[None, :]
    left = (columns.count.to(tl.int32) - number * TILE) // matrix.multiple * matrix.multiple
    pointers = rows[:, None] + place * matrix.column_stride + first * matrix.column_stride
    return pointers, program.live[:, None] & (place < left)


@device
def _logits(
    tile: Tile, separation: Block, program: Program, variant: tl.constexpr, config: tl.constexpr
) -> Blocks:
    u, v = tiles.down(program.u), tiles.columns_in_branch(tile, config)
    dist, close = tiles.distances(v, separation, program, variant, False)
    size = formulas.size(config.kind, tile.product, dist, u, v, program.units)
    return size * formulas.gain(config.kind, u, program.units) + v.offset + u.offset, close


@triton.jit
def scores_kernel(
    rows: Packed,
    source: Blocks,
    centres: Block,
    window: Window,
    columns: Range,
    lists: Lists,
    out: Matrix,
    config: tl.constexpr,
) -> None:
    program = tiles.enter(rows, window, columns, config)
    parts, lengths = tiles.load_rows(program, config), deferred.no_entries(program)
    for number in range(program.split, program.tiles, program.splits):
        tile = tiles.load_tile(parts, source, centres, columns, program, number, config)
        separation, _, needs = tiles.separations(tile, program, config)
        if config.uses_distance and needs == tiles.GENERAL:
            logits, close = _logits(tile, separation, program, "general", config)
            lengths = deferred.append_mask(lists, lengths, close, number, program)
        elif config.variant != "closed" and needs == tiles.SERIES:
            logits = _logits(tile, separation, program, config.variant, config)[0]
        else:
            logits = _logits(tile, separation, program, "closed", config)[0]
        pointers, mask = matrix_tile(out, program, window, columns, number)
        tl.store(pointers, logits, mask)
    deferred.close(lists, lengths, program)


@triton.jit
def scores_fixup_kernel(
    rows: Packed,
    own: Table,
    other: Table,
    window: Window,
    columns: Range,
    lists: Lists,
    out: Matrix,
    exact: tl.constexpr,
) -> None:
    """Overwrites the logits of the close pairs."""
    lanes = deferred.lanes_by_slot(rows, window, columns, exact.blocking.block_m)
    cursor = deferred.open_slots(lists, lanes.slot, lanes.live)
    while anywhere(deferred.has_pair(cursor)):
        cursor, column, live = deferred.take(lists, cursor, columns)
        item = columns.first + column
        logit = deferred.exact_logit(own, other, item, live, lanes, exact)
        tl.store(matrix_rows(out, lanes.group, lanes.row) + item * out.column_stride, logit, live)
