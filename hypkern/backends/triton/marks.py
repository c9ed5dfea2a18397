"""Pairs that a sweep leaves to the exact formula: the close ones, and the contenders for a list.

Each owner has a list for each span. An entry is 32 bits, one for each of 32 neighbouring pairs,
below the number of that word in the window. Only words with a mark are written, and a list has
room for all. A second kernel gives each list to a few threads, which take its marks one by one. So
no two threads add to the same result, and the order of every sum is fixed.
"""

from typing import Any, NamedTuple

import triton.language as tl

from hypkern.backends.triton.columns import At
from hypkern.backends.triton.generated.tiles import rescore_scalars
from hypkern.backends.triton.language import Block, Blocks, device, length
from hypkern.backends.triton.sweep import (
    Owners,
    Problem,
    Tile,
    Window,
    bias_at,
    owners_at,
    radial_at,
    row_at,
)


class Marks(NamedTuple):
    entries: Any  # int64 [lists, capacity]
    lengths: Any  # int32 [lists]


class Cursor(NamedTuple):
    """Where each of a block of lists is being read, from its end."""

    left: Block
    entry: Block  # with the marks that were taken cleared


@device
def pack(marked: Block, plan: tl.constexpr) -> Block:
    """[height, width/32] words."""
    bits = tl.where(marked, 1 << (tl.arange(0, plan.width) % 32)[None, :], 0)
    return tl.sum(tl.reshape(bits, (plan.height, plan.width // 32, 32)), 2)


@device
def unpack(words: Block, plan: tl.constexpr) -> Block:
    spread = tl.broadcast_to(words[:, :, None], (plan.height, plan.width // 32, 32))
    bits = 1 << (tl.arange(0, plan.width) % 32)[None, :]
    return tl.reshape(spread, (plan.height, plan.width)) & bits != 0


@device
def only(column: Block, plan: tl.constexpr) -> Block:
    """Words that mark one column of the tile in each row, or none if it lies outside."""
    chosen = column >> 5 == tl.arange(0, plan.width // 32)[None, :]
    return tl.where(chosen, 1 << (column & 31).to(tl.int32), 0)


@device
def unpadded(tile: Tile, plan: tl.constexpr) -> Block:
    """Words that mark the columns before the window's end."""
    present = tile.remaining - 32 * tl.arange(0, plan.width // 32)[None, :]
    return tl.where(present < 32, (1 << tl.minimum(tl.maximum(present, 0), 31)) - 1, -1)


@device
def append(
    marks: Marks,
    used: Block,
    words: Block,
    tile: Tile,
    owners: Owners,
    window: Window,
    plan: tl.constexpr,
) -> Block:
    """Add the words that hold a mark to lists of the lengths `used`, and give the new lengths."""
    words = tl.where(owners.live, words & unpadded(tile, plan), 0)
    lists = marks.entries + owners.list_number * length(window.capacity)
    for i in tl.static_range(plan.width // 32):
        chosen = tl.where(tl.arange(0, plan.width // 32)[None, :] == i, words, 0)
        word = tl.sum(chosen, 1, keep_dims=True)
        entry = tl.cast(tile.start // 32 + i, tl.int64) << 32 | word.to(tl.uint32).to(tl.int64)
        tl.store(lists + used, entry, (word != 0) & (tl.program_id(1) == 0))
        used += (word != 0).to(tl.int32)
    return used


@device
def record(
    marks: Marks,
    used: Block,
    words: Block,
    tile: Tile,
    owners: Owners,
    window: Window,
    plan: tl.constexpr,
) -> Block:
    """`append` for marks that most tiles have none of."""
    if tl.max(tl.max(words.to(tl.uint32), 1), 0) > 0:
        used = append(marks, used, words, tile, owners, window, plan)
    return used


@device
def finish(marks: Marks, used: Block, owners: Owners) -> None:
    tl.store(marks.lengths + owners.list_number, used, owners.live & (tl.program_id(1) == 0))


@device
def list_owners(problem: Problem, window: Window, plan: tl.constexpr, walk: tl.constexpr) -> Owners:
    """The owners of this program's block of lists."""
    number = tl.program_id(0).to(tl.int64) * walk.height + tl.arange(0, walk.height)[:, None]
    spans, count = length(window.spans), length(window.owners)
    group = number // spans // count
    return owners_at(problem, window, group, number % spans, number // spans % count, plan)


@device
def open_lists(marks: Marks, owners: Owners, live: Block) -> Cursor:
    left = tl.load(marks.lengths + owners.list_number, live, 0)
    return Cursor(left, tl.full(left.shape, 0, tl.int64))


@device
def pending(cursor: Cursor) -> Block:
    return (cursor.left > 0) | (cursor.entry.to(tl.int32) != 0)


@device
def take(marks: Marks, cursor: Cursor, owners: Owners, window: Window) -> Blocks:
    """The next cursor, the other row of each list's next pair, and which lists had one."""
    fetch = (cursor.entry.to(tl.int32) == 0) & (cursor.left > 0)
    left = cursor.left - fetch.to(tl.int32)
    place = owners.list_number * length(window.capacity) + left
    entry = tl.where(fetch, tl.load(marks.entries + place, fetch, 0), cursor.entry)
    live = entry.to(tl.int32) != 0
    lowest = tl.where(live, entry & -entry, 0)
    bit = (lowest.to(tl.float32).to(tl.int32, bitcast=True) >> 23) - 127
    other = length(window.first_other) + tl.where(live, (entry >> 32) * 32 + bit, 0)
    return Cursor(left, entry - lowest), other, live


@device
def rescore(
    function: tl.constexpr,
    extra: Blocks,
    outputs: Blocks,
    at: At,
    other: Block,
    owners: Owners,
    problem: Problem,
    plan: tl.constexpr,
    walk: tl.constexpr,
) -> Blocks:
    """Run a function of `formulas.exact` on one pair of each list. `extra` starts with the kind."""
    u, v = owners.radial, radial_at(problem.other, owners.group, other, plan)
    bias = bias_at(problem, owners.group, owners.row if plan.swapped else other, plan)
    return function(
        (
            (row_at(problem.own, owners.group, owners.row), problem.own.step),
            (row_at(problem.other, owners.group, other), problem.other.step),
        ),
        rescore_scalars(u, v, owners.c, owners.scale, bias, extra[0]) + extra[1:],
        outputs,
        at,
        walk,
    )


@device
def exact_logit(
    function: tl.constexpr,
    kind: Block,
    other: Block,
    live: Block,
    owners: Owners,
    problem: Problem,
    plan: tl.constexpr,
    walk: tl.constexpr,
) -> Block:
    extra, at = (kind.to(plan.dtype),), At(live, (other,), live)
    return rescore(function, extra, (None,), at, other, owners, problem, plan, walk)[0]
