"""The kernels that add up weighted terms for each owner: the softmax, and the gradients.

The pair formulas are symmetric, so one kernel gives the gradient of the queries and, with the
sides swapped, that of the items. Each slot of results has one writer at a time.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import triton
import triton.language as tl

from hypkern.backends.triton import marks as lists
from hypkern.backends.triton.columns import At
from hypkern.backends.triton.generated import tiles as pairs
from hypkern.backends.triton.language import (
    INFINITY,
    Block,
    Blocks,
    anywhere,
    device,
    fast_exp,
    length,
)
from hypkern.backends.triton.marks import Marks
from hypkern.backends.triton.product import multiply, split
from hypkern.backends.triton.scores import matrix_row, tile_of
from hypkern.backends.triton.sweep import (
    Owners,
    Plan,
    Problem,
    Tile,
    Window,
    along,
    bias_at,
    enter,
    sweep,
)
from hypkern.formulas.catalogue.radial import Radial

# An owner's sums: eight gradients, Σ exp(logit − top), Σ logit, and then `top` itself.
FIELDS = (*Radial._fields, "c", "scale", "bias", "mass", "total", "top")
_GRADIENTS, _MASS, _TOTAL, _TOP = map(tl.constexpr, (8, 8, 9, 10))


@dataclass(frozen=True)
class SumsPlan(Plan):
    """`weights` is "dense", "softmax", or "online" for exp(logit − top) with a running top."""

    weights: str
    places: tuple[int, ...]  # of each of the `FIELDS` in the results, or −1 if it is not wanted
    pulls: bool  # whether any gradient is wanted
    row_parts: int  # of the factors of the product that gives the rows' gradient
    largest: float  # finite number
    biased: bool


class Weights(NamedTuple):
    """A matrix as in `scores.matrix_row`, or the fields of `problem.Softmax`. Any may be None."""

    dense: Any
    lse: Any
    share: Any
    uniform: Any
    skip: Any


class Sums(NamedTuple):
    fields: Any  # [wanted fields, slots]
    rows: Any  # [slots, d], or None


@device
def _slots(window: Window) -> Block:
    return length(window.groups) * length(window.spans) * length(window.all_owners)


@device
def _field(
    sums: Sums, i: tl.constexpr, owners: Owners, window: Window, plan: tl.constexpr
) -> Block:
    return sums.fields + plan.places[i] * _slots(window) + owners.slot


@device
def _queries(weights: Weights, query: Block, plan: tl.constexpr) -> Blocks:
    """lse, share, uniform and skip, with a stand-in for each that is absent."""
    zero = tl.full(query.shape, 0, plan.dtype)
    return (
        zero if weights.lse is None else tl.load(weights.lse + query),
        zero if weights.share is None else tl.load(weights.share + query),
        zero if weights.uniform is None else tl.load(weights.uniform + query),
        zero.to(tl.int32) - 1 if weights.skip is None else tl.load(weights.skip + query),
    )


@device
def _tile_queries(weights: Weights, tile: Tile, plan: tl.constexpr) -> Blocks:
    """The same for a tile of queries. Those past the end get no weight."""
    vectors = (
        weights.lse,
        weights.share,
        weights.lse if weights.uniform is None else weights.uniform,
        weights.lse if weights.skip is None else weights.skip,
    )
    lse, share, uniform, skip = along(vectors, tile.first, tile.remaining, plan)
    return tl.where(tile.present, lse, INFINITY), share, tl.where(tile.present, uniform, 0), skip


@device
def _without(left_out: Block, weights: Weights, skip: Block, item: Block, bias: Block) -> Block:
    if weights.skip is not None:
        left_out |= skip == item.to(skip.dtype)
    return tl.where(left_out, -INFINITY, bias)


@device
def _softmax(weights: Weights, queries: Blocks, logit: Block, bias: Block) -> Block:
    """`logit` and `bias` are −inf for the pairs that are left out."""
    weight = queries[1] * fast_exp(logit - queries[0])
    if weights.uniform is not None:
        weight += tl.where(bias == -INFINITY, 0, queries[2])
    return weight


@device
def _raised(top: Block, logit: Block, plan: tl.constexpr) -> Block:
    """The new top. It stays finite under an infinite bias, so that it can be subtracted."""
    top = tl.maximum(top, logit)
    return tl.minimum(top, tl.full((), plan.largest, plan.dtype)) if plan.biased else top


@device
def _add(
    fields: Blocks,
    fade: Block,
    found: Blocks,
    weight: Block,
    counted: Block,
    plan: tl.constexpr,
) -> Blocks:
    """Add a tile's terms to the sums. `found` is as `logit_backward` gives it, less the product."""
    added: Blocks = ()
    for i in tl.static_range(_TOP):
        value = fields[i]
        if plan.places[i] >= 0:
            if i < _GRADIENTS:
                terms = tl.broadcast_to(found[i if i < 5 else i + 5], weight.shape)
            else:
                terms = weight if i == _MASS else counted
            if plan.weights == "online" and i != _TOTAL:
                value *= fade
            value += tl.sum(terms, 1, keep_dims=True)
        added += (value,)
    return added


@device
def _add_tile(
    state: Blocks,
    given: Blocks,
    tile: Tile,
    owners: Owners,
    window: Window,
    general: tl.constexpr,
    plan: tl.constexpr,
) -> Blocks:
    used, top, fields, rows = state
    product, u, v, c, scale = tile.product, owners.radial, tile.radial, owners.c, owners.scale
    close = tl.full(product.shape, 0, tl.int1)
    words = tl.full((plan.height, plan.width // 32), 0, tl.int32)
    if plan.uses_distance:
        close = pairs.is_close(product, u, v, plan)
        words = lists.pack(close, plan)
    fade, counted = top, product  # stand-ins, where the weights are not online
    if plan.weights == "dense":
        pointers, mask = tile_of(given[1].dense, tile, owners, plan)
        weight = tl.where(close, 0, tl.load(pointers, mask, 0.0))
    else:
        if plan.swapped:
            queries = _tile_queries(given[1], tile, plan)
            bias = _without(close, given[1], queries[3], owners.row, tile.bias)
        else:
            # Bits stay in a register until the logit's last step, where predicates would not.
            queries = given[3]
            skipped = lists.only(queries[3] - tile.first.to(queries[3].dtype), plan)
            left_out = lists.unpack(words | skipped | ~lists.unpadded(tile, plan), plan)
            bias = tl.where(left_out, -INFINITY, tile.bias)
        logit = pairs.logit(product, u, v, c, scale, bias, general, plan)
        if plan.weights == "online":
            raised = _raised(top, tl.max(logit, 1, keep_dims=True), plan)
            fade, weight, top = fast_exp(top - raised), fast_exp(logit - raised), raised
            counted = tl.where(bias == -INFINITY, 0, logit)
        else:
            weight = _softmax(given[1], queries, logit, bias)
    if plan.pulls:
        found = pairs.logit_backward(product, u, v, c, scale, tile.bias, weight, general, plan)
        fields = _add(fields, fade, found[1:], weight, counted, plan)
        if given[2].rows is not None:
            left, right = split(found[0], plan.row_parts), split(tile.rows, plan.row_parts)
            if plan.weights == "online":
                rows *= fade
            rows += multiply(left, right, plan.row_parts, plan.dtype)
    else:
        fields = _add(fields, fade, fields, weight, counted, plan)
    if plan.uses_distance:
        used = lists.record(given[0], used, words, tile, owners, window, plan)
    return used, top, fields, rows


@device
def _zeros(height: tl.constexpr, plan: tl.constexpr) -> Blocks:
    zero = tl.full((height, 1), 0, plan.dtype)
    return zero, zero, zero, zero, zero, zero, zero, zero, zero, zero


@device
def _stored_top(
    sums: Sums, mask: Block, owners: Owners, window: Window, plan: tl.constexpr
) -> Block:
    top = tl.full(mask.shape, -plan.largest, plan.dtype)
    if plan.weights == "online":
        top = tl.load(_field(sums, _TOP, owners, window, plan), mask, top)
    return top


@device
def _store_fields(
    sums: Sums,
    fields: Blocks,
    top: Block,
    fade: Block,
    resumed: Block,
    live: Block,
    owners: Owners,
    window: Window,
    plan: tl.constexpr,
) -> None:
    """Add the sums to those that are there where `resumed`, which shrink by `fade`."""
    for i in tl.static_range(_TOP):
        if plan.places[i] >= 0:
            pointers = _field(sums, i, owners, window, plan)
            before = tl.load(pointers, resumed & live, 0.0)
            tl.store(pointers, fields[i] + (before if i == _TOTAL else fade * before), live)
    if plan.weights == "online":
        tl.debug_barrier()  # every thread has read the old top
        tl.store(_field(sums, _TOP, owners, window, plan), top, live)


@device
def _share(sums: Sums, window: Window, plan: tl.constexpr) -> Block:
    """Programs that split wide rows each keep all fields, so that none reads another's."""
    return sums.fields + tl.program_id(1) * (plan.places[_TOP] + 1) * _slots(window)


@triton.jit
def sums_kernel(
    problem: Problem, window: Window, marks: Marks, weights: Weights, sums: Sums, plan: tl.constexpr
) -> None:
    """Axis 1 of the grid splits the columns of the rows' gradient."""
    problem = problem
    weights = weights
    owners, own = enter(problem, window, plan), Sums(_share(sums, window, plan), sums.fields)
    resumed = owners.live & (length(window.first_other) > 0)
    before = _stored_top(own, resumed, owners, window, plan)
    used = tl.full((plan.height, 1), 0, tl.int32)
    rows = tl.full((plan.height, plan.depth), 0, plan.dtype)
    used, top, fields, rows = sweep(
        _add_tile,
        (used, before, _zeros(plan.height, plan), rows),
        (marks, weights, sums, () if plan.swapped else _queries(weights, owners.row, plan)),
        owners,
        problem,
        window,
        plan,
    )
    lists.finish(marks, used, owners)
    fade = fast_exp(before - top)
    keeps = owners.live if plan.weights == "online" else owners.live & (tl.program_id(1) == 0)
    _store_fields(own, fields, top, fade, resumed, keeps, owners, window, plan)
    if sums.rows is not None:
        column = tl.program_id(1) * plan.depth + tl.arange(0, plan.depth)[None, :]
        pointers = sums.rows + owners.slot * plan.d + column
        rows += fade * tl.load(pointers, resumed & (column < plan.d), 0.0)
        tl.store(pointers, rows, owners.live & (column < plan.d))


@triton.jit
def close_sums_kernel(
    problem: Problem,
    window: Window,
    marks: Marks,
    weights: Weights,
    sums: Sums,
    backward: tl.constexpr,
    copies: tl.constexpr,
    packed_kind: Block,
    forward: tl.constexpr,
    plan: tl.constexpr,
    walk: tl.constexpr,
) -> None:
    """Adds the close pairs. `copies` is the number of sets of fields, as `_share` has them."""
    problem = problem
    weights = weights
    owners, kind = lists.list_owners(problem, window, plan, walk), length(packed_kind)
    cursor = lists.open_lists(marks, owners, owners.live)
    busy = lists.pending(cursor)
    before = _stored_top(sums, busy, owners, window, plan)
    top, fields = before, _zeros(walk.height, plan)
    while anywhere(lists.pending(cursor)):
        cursor, other, live = lists.take(marks, cursor, owners, window)
        fade = tl.full((walk.height, 1), 1, plan.dtype)
        counted = fade
        if plan.weights == "dense":
            pointers = matrix_row(weights.dense, owners) + other * weights.dense[3]
            weight = tl.load(pointers, live, 0.0)
        else:
            queries = _queries(weights, other if plan.swapped else owners.row, plan)
            item = owners.row if plan.swapped else other
            logit = lists.exact_logit(forward, kind, other, live, owners, problem, plan, walk)
            bias = bias_at(problem, owners.group, item, plan)
            bias = _without(~live, weights, queries[3], item, bias)
            logit = tl.where(bias == -INFINITY, bias, logit)
            if plan.weights == "online":
                raised = _raised(top, logit, plan)
                fade, weight, top = fast_exp(top - raised), fast_exp(logit - raised), raised
                counted = tl.where(bias == -INFINITY, 0, logit)
            else:
                weight = _softmax(weights, queries, logit, bias)
        if plan.pulls:
            found = lists.rescore(
                backward,
                (kind.to(plan.dtype), weight),
                (None if sums.rows is None else (sums.rows + owners.slot * plan.d, 1), None),
                At(live, (other,), fade),
                other,
                owners,
                problem,
                plan,
                walk,
            )
            terms = [tl.where(live, each, 0) for each in found]
            fields = _add(fields, fade, terms, weight, counted, plan)
            tl.debug_barrier()  # the next turn reads the rows that this one wrote
        else:
            fields = _add(fields, fade, fields, weight, counted, plan)
    fade = fast_exp(before - top)
    for copy in range(copies):
        own = Sums(sums.fields + copy * (plan.places[_TOP] + 1) * _slots(window), sums.fields)
        _store_fields(own, fields, top, fade, busy, busy, owners, window, plan)
