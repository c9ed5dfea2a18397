"""Deferred pairs: those that a tile kernel leaves to the exact formula of a fix-up kernel.

They are the close pairs, and in top-k and rank those that the bounds do not decide. Each row has
`LISTS` lists of them for each split, as four threads share a row of a tensor core's result. List i
takes the columns 8j + 2i and 8j + 2i + 1 of a tile. An entry holds a tile's number above a bit for
each of those 16 columns. Only entries with a bit are written, and a list has room for all.

A fix-up kernel gives whole lists to a *lane*, a few threads that take their pairs one by one. So no
two threads add to the same result, and the order of every sum is fixed.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import triton.language as tl

from hypkern.backends.triton import packing
from hypkern.backends.triton.arguments import fixed_types
from hypkern.backends.triton.columns import RowBlock
from hypkern.backends.triton.generated import packed as formulas
from hypkern.backends.triton.language import (
    INFINITY,
    Block,
    Blocks,
    anywhere,
    device,
    store_in_place,
)
from hypkern.backends.triton.packing import TILE, Packed, Range, Table
from hypkern.backends.triton.tile import Program, Window

LISTS = tl.constexpr(4)
MOST_TILES = 1 << 15  # in a window, so that their numbers fit an entry


@dataclass(frozen=True)
class Exact:
    """What a fix-up kernel is compiled for."""

    kind: tl.constexpr
    kind_number: int
    forward: Any  # the generated functions of `formulas.catalogue.exact.RESCORE`
    backward: Any
    blocking: Any  # its block_m is the number of lanes
    source_hash: str  # of the two functions


@fixed_types
class Lists(NamedTuple):
    entries: Any  # int32 [slots, LISTS, capacity]
    lengths: Any  # int32 [slots, LISTS]
    capacity: Any


@device
def column_bits() -> Block:
    """Each column's bit in its list's entry."""
    column = tl.arange(0, TILE)[None, :]
    return 1 << (column // 8 * 2 + column % 2)


@device
def sum_by_list(values: Block) -> Block:
    """[block_m, LISTS] sums of a tile, which each thread finds in its own registers."""
    return tl.sum(tl.sum(tl.reshape(values, (values.shape[0], 8, LISTS, 2)), 1), 2)


@device
def _list_numbers(program: Program) -> Block:
    return program.slot[:, None] * LISTS + tl.arange(0, LISTS)[None, :]


@device
def no_entries(program: Program) -> Block:
    """The lengths of a block's lists at the start."""
    return tl.full((program.row.shape[0], LISTS), 0, tl.int32)


@device
def append(lists: Lists, lengths: Block, bits: Block, tile: Block, program: Program) -> Block:
    """Add a tile's entries to the lists, and give their new lengths."""
    pointers = lists.entries + _list_numbers(program) * lists.capacity
    store_in_place(pointers + lengths, bits + (tile << 16), bits != 0)
    return lengths + (bits != 0).to(tl.int32)


@device
def append_mask(lists: Lists, lengths: Block, mask: Block, tile: Block, program: Program) -> Block:
    return append(lists, lengths, sum_by_list(tl.where(mask, column_bits(), 0)), tile, program)


@device
def close(lists: Lists, lengths: Block, program: Program) -> None:
    tl.store(lists.lengths + _list_numbers(program), lengths)


class Lanes(NamedTuple):
    """Each field is a column, with an entry for each lane."""

    live: Block
    slot: Block
    group: Block  # of the whole problem
    row: Block  # of the whole problem
    c: Block
    scale: Block


class Cursor(NamedTuple):
    """How far each lane has read. A list is read from its end."""

    list: Block
    last_list: Block  # it moves on while its list lies below this
    stride: Block  # from one list to the next
    left: Block  # entries in the list
    entry: Block  # less the bits that were taken


@device
def lanes_by_slot(rows: Packed, window: Window, columns: Range, height: tl.constexpr) -> Lanes:
    """A lane for each row and split. Programs go through them as through the slots."""
    blocks = (window.padded_rows // height).to(tl.int32)
    number, lane = tl.program_id(0), tl.arange(0, height)[:, None]
    row, summary = number % blocks * height + lane, packing.load_summary(rows.scalars)
    return Lanes(
        row < window.rows,
        number.to(tl.int64) * height + lane,
        columns.first_group + number // blocks // window.splits.to(tl.int32),
        window.first_row + tl.where(row < window.rows, row, 0),
        summary.c,
        summary.scale,
    )


@device
def open_slots(lists: Lists, slot: Block, live: Block) -> Cursor:
    """A cursor before the lists of each lane's slot."""
    lengths = tl.load(lists.lengths + slot * LISTS + tl.arange(0, LISTS)[None, :], live, 0)
    total = tl.sum(lengths, 1, keep_dims=True)
    first, zero = (slot * LISTS).to(tl.int32) - 1, tl.full(slot.shape, 0, tl.int32)
    last = tl.where(total > 0, first + LISTS, first)
    return advance(lists, Cursor(first, last, tl.full((), 1, tl.int32), zero, zero))


@device
def open_row(lists: Lists, row: Block, lane: Block, lanes: Block, window: Window) -> Cursor:
    """A cursor for `lanes` lanes, a multiple of `LISTS`, that take one row's lists in turn."""
    per_split, zero = window.padded_rows.to(tl.int32) * LISTS, tl.full(lane.shape, 0, tl.int32)
    stride, first = (
        lanes // LISTS * per_split,
        lane // LISTS * per_split + row * LISTS + lane % LISTS,
    )
    last = zero + window.splits.to(tl.int32) * per_split - stride
    return advance(lists, Cursor(first - stride, last, stride, zero, zero))


@device
def has_pair(cursor: Cursor) -> Block:
    return cursor.entry & 0xFFFF != 0


@device
def advance(lists: Lists, cursor: Cursor) -> Cursor:
    """Move each lane on to its next entry, if it has used up this one."""
    number, left, needs = cursor.list, cursor.left, ~has_pair(cursor)
    moves = needs & (left == 0) & (number < cursor.last_list)
    while anywhere(moves):
        number += tl.where(moves, cursor.stride, 0)
        left = tl.where(moves, tl.load(lists.lengths + number, moves, 0), left)
        moves = needs & (left == 0) & (number < cursor.last_list)
    needs &= left > 0
    left -= needs.to(tl.int32)
    entry = tl.load(lists.entries + number * lists.capacity + left, needs, 0)
    return Cursor(
        number, cursor.last_list, cursor.stride, left, tl.where(needs, entry, cursor.entry)
    )


@device
def take(lists: Lists, cursor: Cursor, columns: Range) -> Blocks:
    """The next cursor, each lane's column within the window, and which lanes have a real one."""
    lowest = cursor.entry & -cursor.entry & 0xFFFF
    bit = (lowest.to(tl.float32).to(tl.int32, bitcast=True) >> 23) - 127
    column = (cursor.entry >> 16) * TILE + (bit >> 1) * 8 + (cursor.list & 3) * 2 + (bit & 1)
    live = (lowest != 0) & (column < columns.count)
    rest = Cursor(cursor.list, cursor.last_list, cursor.stride, cursor.left, cursor.entry - lowest)
    return advance(lists, rest), tl.where(live, column, 0), live


@device
def call_exact(
    function: tl.constexpr,
    incoming: Blocks,
    outputs: Blocks,
    at: RowBlock,
    own: Table,
    other: Table,
    column: Block,
    lanes: Lanes,
    exact: tl.constexpr,
) -> Blocks:
    """Run `exact.forward` or `exact.backward` on a pair for each lane."""
    group, row = lanes.group, lanes.row
    u, v = packing.load_radial(own, group, row), packing.load_radial(other, group, column)
    bias = packing.load_bias(own, group, row) + packing.load_bias(other, group, column)
    blocking: tl.constexpr = exact.blocking
    kind = tl.full((), exact.kind_number, blocking.dtype)
    return function(
        (
            (packing.row_pointers(own, group, row), own.step),
            (packing.row_pointers(other, group, column), other.step),
        ),
        formulas.rescore_scalars(u, v, lanes.c, lanes.scale, bias, kind) + incoming,
        outputs,
        at,
        blocking,
    )


@device
def exact_logit(
    own: Table, other: Table, column: Block, live: Block, lanes: Lanes, exact: tl.constexpr
) -> Block:
    """`column` is a row of `other`."""
    at = RowBlock(live, (column,), live)
    return call_exact(exact.forward, (), (None,), at, own, other, column, lanes, exact)[0]


@device
def is_at_origin(rows: Packed, row: Block, exact: tl.constexpr) -> Block:
    """Such a query ties with every item but for the bias, so its lists are not used."""
    return formulas.at_origin(exact.kind, packing.load_scalars(rows.scalars, packing.place_of(row)))


@device
def origin_logits(items: Table, item: Block, live: Block, lanes: Lanes) -> Block:
    """The exact logits of a query at the origin, and −inf where not `live`."""
    item = tl.where(live, item, 0)
    radial, bias = packing.load_radial(items, 0, item), packing.load_bias(items, 0, item)
    return tl.where(live, formulas.origin_logit(radial, lanes.scale, bias), -INFINITY)
