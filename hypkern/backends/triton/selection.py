"""The kernels that keep each query's best k of the pairs that top-k deferred.

Exact logits are appended to an unsorted buffer of *candidates*. A full buffer is cut back to its
best k, found by bisection on the logits' bits, so a candidate costs the same for any k.
"""

from typing import Any, NamedTuple

import triton
import triton.language as tl

from hypkern.backends.triton import deferred, packing
from hypkern.backends.triton.arguments import fixed_types
from hypkern.backends.triton.compare import Thresholds
from hypkern.backends.triton.deferred import Lanes, Lists
from hypkern.backends.triton.language import INFINITY, Block, Blocks, anywhere, device
from hypkern.backends.triton.packing import Packed, Range, Table
from hypkern.backends.triton.tile import Window

BLOCK = tl.constexpr(128)  # candidates that are read at once
_LAST_ITEM = tl.constexpr((1 << 63) - 1)


@fixed_types
class Candidates(NamedTuple):
    """Each query has `shares` buffers, one for each of its programs. Empty places hold −inf."""

    logits: Any  # [queries, shares, capacity]
    items: Any
    counts: Any  # int32 [queries, shares]
    shares: Any
    capacity: Any
    k: Any


class Excluded(NamedTuple):
    """Each query's sorted items, with any padding of −1 in front."""

    items: Any  # [queries, count]
    count: Any


@device
def _keys(logits: Block) -> Block:
    """Integers in the order of the logits, with NaN as the highest."""
    width: tl.constexpr = logits.dtype.primitive_bitwidth
    highest: tl.constexpr = (1 << width - 1) - 1
    bits = tl.where(logits == 0, 0, logits).to(tl.int64 if width == 64 else tl.int32, bitcast=True)
    return tl.where(logits == logits, bits ^ (bits >> width - 1 & highest), highest)


@device
def _reaches(keys: Block, items: Block, key: Block, item: Block) -> Block:
    """The order of a result: the higher key, then the lower item."""
    return (keys > key) | ((keys == key) & (items <= item))


@device
def _load_block(logits: Block, items: Block, start: Block, count: Block) -> Blocks:
    place = start + tl.arange(0, BLOCK)
    return tl.load(logits + place, place < count, -INFINITY), tl.load(
        items + place, place < count, 0
    )


@device
def _count_reaching(logits: Block, items: Block, count: Block, key: Block, item: Block) -> Block:
    """With an `item` of None, ties all count."""
    found = tl.full((BLOCK,), 0, tl.int32)
    for start in range(0, count, BLOCK):
        values, names = _load_block(logits, items, start, count)
        keys = _keys(values)
        found += (keys >= key if item is None else _reaches(keys, names, key, item)).to(tl.int32)
    return tl.sum(found)


@device
def _keep_reaching(logits: Block, items: Block, count: Block, key: Block, item: Block) -> Block:
    """Move the candidates that reach (key, item) to the front, empty the rest, and count them."""
    kept = tl.full((), 0, tl.int32)
    for start in range(0, count, BLOCK):
        values, names = _load_block(logits, items, start, count)
        keeps = _reaches(_keys(values), names, key, item) & ~(values == -INFINITY)
        if tl.max((~(values == -INFINITY)).to(tl.uint32)) > 0:
            place = start + tl.arange(0, BLOCK)
            tl.debug_barrier()  # the block is read, then emptied, then filled
            tl.store(logits + place, -INFINITY, place < count)
            tl.debug_barrier()
            place = kept + tl.cumsum(keeps.to(tl.int32), 0) - 1
            tl.store(logits + place, values, keeps)
            tl.store(items + place, names, keeps)
            kept += tl.sum(keeps.to(tl.int32))
    tl.debug_barrier()
    return kept


@device
def _keep_best(logits: Block, items: Block, count: Block, k: Block) -> Blocks:
    """Cut more than k candidates back to k. Gives a key and an item that just those reach."""
    one = _keys(tl.full((), 0, logits.dtype.element_ty)) + 1
    bit, reaching = tl.full((), one.dtype.primitive_bitwidth - 1, one.dtype), count
    key = one << bit  # the lowest integer
    while (bit >= 0) & (reaching > k):
        higher = key ^ one << bit
        found = _count_reaching(logits, items, count, higher, None)
        key, reaching = tl.where(found >= k, higher, key), tl.where(found >= k, found, reaching)
        bit -= 1
    item = tl.full((), _LAST_ITEM, tl.int64)
    if reaching > k:  # the k-th logit has ties, of which the lowest items stay
        item = tl.full((), (1 << 40) - 1, tl.int64)
        for place in range(39, -1, -1):
            lower = item ^ tl.full((), 1, tl.int64) << place
            item = tl.where(_count_reaching(logits, items, count, key, lower) >= k, lower, item)
    _keep_reaching(logits, items, count, key, item)
    return key, item


@device
def _is_excluded(excluded: Excluded, query: Block, item: Block, live: Block) -> Block:
    """By a binary search, so its cost grows with the logarithm of the list's length."""
    names, size = excluded.items + query * excluded.count + item * 0, excluded.count.to(tl.int32)
    while size > 1:
        half = size >> 1
        names += tl.where(tl.load(names + half, live, 0) <= item, half, 0)
        size -= half
    return tl.load(names, live, -1) == item


class Buffer(NamedTuple):
    """One buffer of `Candidates`, and the key and item that a new candidate must reach."""

    logits: Block
    items: Block
    count: Block
    key: Block
    item: Block


@device
def _offer(
    buffer: Buffer, logit: Block, item: Block, query: Block, excluded: Excluded, best: Candidates
) -> Buffer:
    """Append those of a column of at most `BLOCK` pairs that may be among the best."""
    count, key, last_item = buffer.count, buffer.key, buffer.item
    live = _reaches(_keys(logit), item, key, last_item) & ~(logit == -INFINITY)
    if anywhere(live):
        if excluded is not None:
            live &= ~_is_excluded(excluded, query, item, live)
        place = count + tl.cumsum(live.to(tl.int32), 0) - 1
        tl.store(buffer.logits + place, logit, live)
        tl.store(buffer.items + place, item, live)
        count += tl.sum(live.to(tl.int32))
        if count + BLOCK > best.capacity:
            tl.debug_barrier()
            key, last_item = _keep_best(buffer.logits, buffer.items, count, best.k.to(tl.int32))
            count = best.k.to(tl.int32)
    return Buffer(buffer.logits, buffer.items, count, key, last_item)


@device
def _items_at(columns: Range, order: Block, column: Block, live: Block) -> Block:
    return columns.first + (column if order is None else tl.load(order + column, live, 0))


@triton.jit
def select_kernel(
    rows: Packed,
    queries: Table,
    items: Table,
    order: Block,
    window: Window,
    columns: Range,
    lists: Lists,
    thresholds: Thresholds,
    excluded: Excluded,
    best: Candidates,
    exact: tl.constexpr,
) -> None:
    """Takes a share of one query's deferred pairs into its candidates.

    `order` is as in `pack_kernel`. It and `excluded` may be None.
    """
    height: tl.constexpr = exact.blocking.block_m
    shares, lane = best.shares.to(tl.int32), tl.arange(0, height)[:, None]
    local, share = tl.program_id(0) // shares, tl.program_id(0) % shares
    query, summary = window.first_row + local, packing.load_summary(rows.scalars)
    lanes = Lanes(lane >= 0, lane, columns.first_group, query + lane * 0, summary.c, summary.scale)
    number = query * shares + share
    buffer = Buffer(
        best.logits + number * best.capacity,
        best.items + number * best.capacity,
        tl.load(best.counts + number),
        _keys(tl.load(thresholds.start + query * thresholds.stride)),
        tl.full((), _LAST_ITEM, tl.int64),
    )
    if deferred.is_at_origin(rows, local, exact):
        for start in range(share * BLOCK, columns.count.to(tl.int32), shares * BLOCK):
            places = tl.arange(0, BLOCK)[:, None] + start
            names = _items_at(columns, order, places, places < columns.count)
            biases = deferred.origin_logits(items, names, places < columns.count, lanes)
            buffer = _offer(buffer, biases, names, query, excluded, best)
    else:
        # The lanes of all shares take the query's lists in turn.
        cursor = deferred.open_row(lists, local, share * height + lane, shares * height, window)
        while anywhere(deferred.has_pair(cursor)):
            cursor, column, live = deferred.take(lists, cursor, columns)
            item = _items_at(columns, order, column, live)
            logit = deferred.exact_logit(queries, items, item, live, lanes, exact)
            buffer = _offer(buffer, tl.where(live, logit, -INFINITY), item, query, excluded, best)
    tl.debug_barrier()
    tl.store(best.counts + number, buffer.count)


@triton.jit
def finish_kernel(best: Candidates, values: Block, indices: Block, sorts: Block) -> None:
    """Writes one query's best k, padded with −inf and −1. With `sorts` they are in order."""
    query, k = tl.program_id(0).to(tl.int64), best.k.to(tl.int32)
    size = best.shares * best.capacity
    logits, items = best.logits + query * size, best.items + query * size
    lowest = _keys(tl.full((), -INFINITY, logits.dtype.element_ty))
    count = _keep_reaching(logits, items, size.to(tl.int32), lowest, _LAST_ITEM)
    if count > k:
        _keep_best(logits, items, count, k)
        count = k
    for start in range(0, k, 32):
        place = start + tl.arange(0, 32)
        logit = tl.load(logits + place, place < count, -INFINITY)
        item, rank = tl.load(items + place, place < count, -1), place
        if sorts != 0:
            ahead = tl.full((32,), 0, tl.int32)
            for other in range(0, count):
                key = _keys(tl.load(logits + other))
                ahead += (~_reaches(_keys(logit), item, key, tl.load(items + other))).to(tl.int32)
            rank = tl.where(place < count, ahead, place)
        tl.store(values + query * k + rank, logit, place < k)
        tl.store(indices + query * k + rank, item, place < k)
