"""The kernels of top-k and rank. Products only sort pairs out; the exact formula decides."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import triton
import triton.language as tl

from hypkern.backends.triton import marks as lists
from hypkern.backends.triton.generated import tiles as pairs
from hypkern.backends.triton.language import (
    INFINITY,
    Block,
    Blocks,
    anywhere,
    device,
    length,
    number,
)
from hypkern.backends.triton.marks import Marks
from hypkern.backends.triton.sweep import (
    Owners,
    Plan,
    Problem,
    Tile,
    Window,
    bias_at,
    enter,
    owners_at,
    survey,
    sweep,
)
from hypkern.formulas.catalogue.filter import Line
from hypkern.formulas.catalogue.radial import Radial

_BLOCK = tl.constexpr(32)  # entries of a top-k list, or of `exclude`, that are read at once


@dataclass(frozen=True)
class ScreenPlan(Plan):
    counts: bool  # whether sure winners are counted, rather than marked


class Screen(NamedTuple):
    """What is fixed while a block of queries passes through its span."""

    threshold: Block
    slack: Block
    lowest: Block  # of the span's lifts
    above: Line
    below: Line
    crowd: Block  # marked words in a tile, beyond which its logits cost less than rescoring


class Best(NamedTuple):
    """Each query's top-k list, sorted, and the items that it must not hold."""

    logits: Any
    items: Any
    k: Any  # a packed length
    exclude: Any
    excluded: Any  # a packed length


@device
def _bounds(
    tile: Tile, owners: Owners, slack: Block, general: tl.constexpr, plan: tl.constexpr
) -> Blocks:
    u, v, c, scale = owners.radial, tile.radial, owners.c, owners.scale
    logit = pairs.logit(tile.product, u, v, c, scale, tile.bias, general, plan)
    return logit, pairs.error_bound(tile.product, u, v, c, scale, tile.bias, slack, general, plan)


@device
def _raise_floors(
    floors: Block,
    slack: Block,
    tile: Tile,
    owners: Owners,
    window: Window,
    general: tl.constexpr,
    plan: tl.constexpr,
) -> Block:
    logit, error_bound = _bounds(tile, owners, slack, general, plan)
    return tl.where((logit - error_bound > floors) & tile.present, logit - error_bound, floors)


@triton.jit
def seed_kernel(
    problem: Problem, window: Window, out: Block, slack: Block, plan: tl.constexpr
) -> None:
    """Writes [B, spans, width] logits, each of which a different item surely reaches."""
    problem = problem
    owners = enter(problem, window, plan)
    floors = tl.full((plan.height, plan.width), -INFINITY, plan.dtype)
    floors = sweep(_raise_floors, floors, number(slack, plan.dtype), owners, problem, window, plan)
    first = (owners.row * length(window.spans) + owners.span) * plan.width
    tl.store(out + first + tl.arange(0, plan.width)[None, :], floors, owners.live)


@device
def _fold_lifts(
    state: Blocks,
    radial: Radial,
    column: Block,
    owners: Owners,
    problem: Problem,
    plan: tl.constexpr,
) -> Blocks:
    lift = pairs.item_term(radial, owners.scale, bias_at(problem, owners.group, column, plan), plan)
    lowest = tl.where((lift > -INFINITY) & (lift < state[0]), lift, state[0])
    return lowest, tl.where(lift > state[1], lift, state[1])


@device
def _level(tile: Tile, u: Radial, line: Line, rise: Block, widening: Block) -> Block:
    """What `screen.loses` and `screen.wins` compare with a line's start.

    The terms are regrouped by query and by item, which leaves four instructions a pair of seven.
    """
    v = tile.radial
    norms = tl.fma(widening * u.norm2, v.inv_gap, widening * v.norm2 * v.inv_gap)
    return (norms - (2 * u.factor) * ((v.inv_gap * v.factor) * tile.product)) - line.slope * rise


@device
def _sorted_out(lost: Block, won: Block, tile: Tile, plan: tl.constexpr) -> Blocks:
    """The undecided pairs, and each query's number of sure winners."""
    wins = tl.full((plan.height, 1), 0, tl.int32)
    if plan.counts:
        wins = tl.sum((won & tile.present).to(tl.int32), 1, keep_dims=True)
        lost |= won
    return ~lost, wins


@device
def _by_logits(
    screen: Screen, tile: Tile, owners: Owners, general: tl.constexpr, plan: tl.constexpr
) -> Blocks:
    logit, error_bound = _bounds(tile, owners, screen.slack, general, plan)
    lost = (logit + error_bound < screen.threshold) | (logit == -INFINITY)
    return _sorted_out(lost, screen.threshold < logit - error_bound, tile, plan)


@device
def _screen_tile(
    state: Blocks,
    given: Blocks,
    tile: Tile,
    owners: Owners,
    window: Window,
    general: tl.constexpr,
    plan: tl.constexpr,
) -> Blocks:
    used, marks, screen, u, v = state[0], given[0], given[1], owners.radial, tile.radial
    if not plan.has_filter:
        undecided, wins = _by_logits(screen, tile, owners, general, plan)
        words = lists.pack(undecided, plan)
        used = lists.record(marks, used, words, tile, owners, window, plan)
    else:
        rise = pairs.item_term(v, owners.scale, tile.bias, plan) - screen.lowest
        lost = _level(tile, u, screen.above, rise, 1 - screen.slack) > screen.above.start
        won = _level(tile, u, screen.below, rise, 1 + screen.slack) < screen.below.start
        if general:
            won &= (u.excess == 0) & (v.excess == 0)  # the tangent knows nothing of cut rows
        undecided, wins = _sorted_out(lost, won, tile, plan)
        words = lists.pack(undecided, plan)
        marked = tl.sum(tl.sum((words != 0).to(tl.int32), 1), 0)
        if marked > 0:
            if marked > screen.crowd:
                left, wins = _by_logits(screen, tile, owners, general, plan)
                words = lists.pack(left, plan)
            used = lists.append(marks, used, words, tile, owners, window, plan)
    return used, state[1] + wins


@triton.jit
def screen_kernel(
    problem: Problem,
    window: Window,
    marks: Marks,
    thresholds: Block,
    counts: Block,
    slack: Block,
    plan: tl.constexpr,
) -> None:
    """Marks the pairs that may reach their query's threshold. `counts` has one entry a slot."""
    problem = problem
    owners = enter(problem, window, plan)
    u, c, scale = owners.radial, owners.c, owners.scale
    threshold = tl.load(thresholds + owners.row)
    if not plan.has_filter:
        lowest, above, below = c, (c, c), (c, c)  # it has no lines
    else:
        far = tl.full((16 * plan.width,), INFINITY, plan.dtype)
        lows, highs = survey(_fold_lifts, (far, -far), owners, problem, window, plan)
        lowest, highest = tl.min(lows), tl.max(highs)
        above = pairs.chord(u, c, scale, threshold, lowest, highest, plan)
        below = pairs.tangent_line(u, c, scale, threshold, lowest, highest, plan)
    screen = Screen(
        threshold,
        number(slack, plan.dtype),
        lowest,
        Line(above[0], above[1]),
        Line(below[0], below[1]),
        tl.where(length(window.owners) < 16, 0, plan.height * plan.width // 256).to(tl.int32),
    )
    zero = tl.full((plan.height, 1), 0, tl.int32)
    used, wins = sweep(_screen_tile, (zero, zero), (marks, screen), owners, problem, window, plan)
    lists.finish(marks, used, owners)
    if plan.counts:
        before = tl.load(counts + owners.slot, owners.live, 0)
        tl.store(counts + owners.slot, before + wins, owners.live)


@triton.jit
def count_kernel(
    problem: Problem,
    window: Window,
    marks: Marks,
    thresholds: Block,
    counts: Block,
    packed_kind: Block,
    forward: tl.constexpr,
    plan: tl.constexpr,
    walk: tl.constexpr,
) -> None:
    """Adds the marked pairs that do reach the threshold."""
    problem = problem
    owners, kind = lists.list_owners(problem, window, plan, walk), length(packed_kind)
    cursor = lists.open_lists(marks, owners, owners.live)
    threshold = tl.load(thresholds + owners.row)
    found = tl.load(counts + owners.slot, owners.live, 0)
    while anywhere(lists.pending(cursor)):
        cursor, item, live = lists.take(marks, cursor, owners, window)
        logit = lists.exact_logit(forward, kind, item, live, owners, problem, plan, walk)
        found += (live & ~(logit < threshold) & ~(logit == -INFINITY)).to(tl.int64)
    tl.store(counts + owners.slot, found, owners.live)


@device
def _precedes(logit: Block, item: Block, other_logit: Block, other_item: Block) -> Block:
    """The order of a list: NaN, then the higher logit, then the lower item."""
    is_nan, other_is_nan = ~(logit == logit), ~(other_logit == other_logit)
    tied = (logit == other_logit) | (is_nan & other_is_nan)
    return (logit > other_logit) | (is_nan & ~other_is_nan) | (tied & (item < other_item))


@device
def _allowed(best: Best, query: Block, item: Block, live: Block) -> Block:
    if best.exclude is not None:
        count = length(best.excluded)
        for start in range(0, count, _BLOCK):
            place = start + tl.arange(0, _BLOCK)[None, :]
            names = tl.load(best.exclude + query * count + place, place < count, -1)
            live &= tl.max((names == item).to(tl.int32), 1, keep_dims=True) == 0
    return live


@device
def _insert(best: Best, query: Block, logit: Block, item: Block, live: Block) -> None:
    """Merge a column of new entries into the query's list, whose entries move back to make room."""
    k = length(best.k)
    logits, items = best.logits + query * k, best.items + query * k
    ahead = _precedes(tl.trans(logit), tl.trans(item), logit, item) & tl.trans(live)
    rank = tl.sum(ahead.to(tl.int32), 1, keep_dims=True)
    for done in range(0, k, _BLOCK):
        place = k - done - _BLOCK + tl.arange(0, _BLOCK)[None, :]
        old_logit = tl.load(logits + place, place >= 0, 0.0)
        old_item = tl.load(items + place, place >= 0, 0)
        passes = _precedes(logit, item, old_logit, old_item) & live
        rank += tl.sum((~passes & (place >= 0)).to(tl.int32), 1, keep_dims=True)
        moved = place + tl.sum(passes.to(tl.int32), 0, keep_dims=True)
        tl.debug_barrier()  # the block is read before any of it is overwritten
        tl.store(logits + moved, old_logit, (place >= 0) & (moved > place) & (moved < k))
        tl.store(items + moved, old_item, (place >= 0) & (moved > place) & (moved < k))
    tl.store(logits + rank, logit, live & (rank < k))
    tl.store(items + rank, item, live & (rank < k))
    tl.debug_barrier()


@triton.jit
def select_kernel(
    problem: Problem,
    window: Window,
    marks: Marks,
    thresholds: Block,
    best: Best,
    packed_kind: Block,
    forward: tl.constexpr,
    plan: tl.constexpr,
    walk: tl.constexpr,
) -> None:
    """Takes one query's marked pairs into its list, and raises its threshold."""
    problem = problem
    local, spans, kind = tl.program_id(0), length(window.spans), length(packed_kind)
    query = length(window.first_owner) + local
    last = (query + 1) * length(best.k) - 1
    lasts = tl.broadcast_to(last, (walk.height, 1))
    for first in range(0, spans, walk.height):
        span = first + tl.arange(0, walk.height)[:, None]
        owners = owners_at(problem, window, tl.full((), 0, tl.int64), span, local, plan)
        cursor = lists.open_lists(marks, owners, span < spans)
        while anywhere(lists.pending(cursor)):
            cursor, item, live = lists.take(marks, cursor, owners, window)
            logit = lists.exact_logit(forward, kind, item, live, owners, problem, plan, walk)
            # An empty place holds −inf and −1, which no pair with a logit of −inf precedes.
            live &= _precedes(
                logit, item, tl.load(best.logits + lasts), tl.load(best.items + lasts)
            )
            if anywhere(live):
                _insert(best, query, logit, item, _allowed(best, query, item, live))
    worst = tl.load(best.logits + last)
    tl.store(thresholds + query, worst, worst > tl.load(thresholds + query))
