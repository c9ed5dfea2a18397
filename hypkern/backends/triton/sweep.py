"""The loop that all catalogue kernels share: a block of owner rows against the other side.

The owners are the queries, or the items when their gradient is wanted. One launch covers a window
of the pairs. The window's tiles are dealt out in turn to several spans, and a program takes one
block of owners through one span.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import triton.language as tl

from hypkern.backends.triton.language import INFINITY, Block, Blocks, device, length, number
from hypkern.backends.triton.product import multiply, split
from hypkern.formulas.catalogue import epilogue
from hypkern.formulas.catalogue.radial import Radial

FAST_FROM = tl.constexpr(epilogue.FAST_FROM)


@dataclass(frozen=True)
class Plan:
    """What a catalogue kernel is compiled for."""

    kind: str
    uses_distance: bool
    has_filter: bool
    dtype: Any  # of the arithmetic
    d: int
    height: int
    width: int
    depth: int
    parts: int  # of the factors of the rows' product
    swapped: bool  # whether the owners are the items
    in_ball: bool  # whether each row is its own point, with a factor of 1 and no excess
    pairing: int  # 2 if the other side's scalars can be loaded two at a time, else 1
    branching: bool  # whether `along` may choose its loads by a branch


class Table(NamedTuple):
    """The rows of one side, and their `Radial` scalars."""

    rows: Any
    group_stride: Any
    row_stride: Any
    step: Any
    radial: Any
    radial_group_stride: Any  # a packed length
    field_stride: Any  # a packed length


class Problem(NamedTuple):
    """A kernel first assigns this to itself, which turns its constant strides into values.

    Inside a loop, Triton 3.6 loses the constants of a tuple that lies within another.
    """

    own: Table
    other: Table
    c: Any
    scale: Any
    bias: Any
    bias_group_stride: Any  # a packed length


class Window(NamedTuple):
    """Packed lengths. A window holds fewer than 2³⁰ rows of either side."""

    first_owner: Any
    owners: Any
    first_other: Any
    others: Any
    spans: Any
    capacity: Any  # of a list of marks
    groups: Any
    all_owners: Any


class Owners(NamedTuple):
    """A program's rows, as columns. Those past the end repeat the last, and are not `live`."""

    group: Block
    span: Block
    row: Block
    live: Block
    slot: Block  # of their results, in [groups, spans, all owners]
    list_number: Block  # of their marks, in [groups, owners, spans]
    radial: Radial
    bias: Block  # 0 for queries
    c: Block
    scale: Block


class Tile(NamedTuple):
    """Scalars of the other side are rows. Those past the end repeat the last."""

    start: Block  # within the window
    remaining: Block  # rows from `start` to the window's end
    first: Block  # the number of its first row
    present: Block  # which rows lie before the end
    rows: Block  # [width, depth]: the columns of the other side that this program has
    product: Block
    radial: Radial
    bias: Block


@device
def _fields(table: Table, group: Block, multiple: tl.constexpr) -> Blocks:
    first = table.radial + group * (length(table.radial_group_stride) // multiple * multiple)
    apart = length(table.field_stride) // multiple * multiple
    return first, first + apart, first + 2 * apart, first + 3 * apart, first + 4 * apart


@device
def _radial(x: Blocks, plan: tl.constexpr) -> Radial:
    factor = tl.full(x[0].shape, 1, plan.dtype) if plan.in_ball else x[0]
    excess = tl.full(x[0].shape, 0, plan.dtype) if plan.in_ball else x[4]
    return Radial(factor, x[1], x[2], x[3], excess)


@device
def radial_at(table: Table, group: Block, row: Block, plan: tl.constexpr) -> Radial:
    return _radial([tl.load(field + row) for field in _fields(table, group, 1)], plan)


@device
def along(vectors: Blocks, first: Block, remaining: Block, plan: tl.constexpr) -> Blocks:
    """A tile's part of each vector. A full tile needs no arithmetic on its addresses.

    Triton 3.8 can fail to compile a branch whose results are used in two layouts, as they are in
    the kernels that make gradients.
    """
    place = tl.arange(0, plan.width)[None, :]
    if plan.branching and remaining >= plan.width:
        found = [tl.load(vector + first + place) for vector in vectors]
    else:
        found = [tl.load(vector + first + tl.minimum(place, remaining - 1)) for vector in vectors]
    return found


@device
def bias_at(problem: Problem, group: Block, item: Block, plan: tl.constexpr) -> Block:
    if problem.bias is None:
        bias = tl.full(item.shape, 0, plan.dtype)
    else:
        bias = tl.load(problem.bias + group * length(problem.bias_group_stride) + item)
    return bias


@device
def row_at(table: Table, group: Block, row: Block) -> Block:
    return table.rows + group * table.group_stride + row * table.row_stride


@device
def _columns(table: Table, rows: Block, live: Block, first: Block, plan: tl.constexpr) -> Block:
    column = first + tl.arange(0, plan.depth)[None, :]
    return tl.load(rows + column.to(tl.int64) * table.step, live & (column < plan.d), 0.0)


@device
def owners_at(
    problem: Problem, window: Window, group: Block, span: Block, local: Block, plan: tl.constexpr
) -> Owners:
    """`local` numbers the owners within the window."""
    count, spans = length(window.owners), length(window.spans)
    live = (local < count) & (group < length(window.groups))
    group, local = tl.minimum(group, length(window.groups) - 1), tl.minimum(local, count - 1)
    row = length(window.first_owner) + local
    return Owners(
        group,
        span,
        row,
        live,
        (group * spans + span) * length(window.all_owners) + row,
        (group * count + local) * spans + span,
        radial_at(problem.own, group, row, plan),
        bias_at(problem, group, row, plan) if plan.swapped else tl.full((), 0, plan.dtype),
        number(problem.c, plan.dtype),
        number(problem.scale, plan.dtype),
    )


@device
def enter(problem: Problem, window: Window, plan: tl.constexpr) -> Owners:
    """This program's owners. Neighbouring programs share their tiles, through the L2 cache."""
    blocks = (length(window.owners).to(tl.int32) + (plan.height - 1)) // plan.height
    program, spans = tl.program_id(0), length(window.spans).to(tl.int32)
    local = program % blocks * plan.height + tl.arange(0, plan.height)[:, None]
    group = (program // blocks // spans).to(tl.int64)
    return owners_at(problem, window, group, program // blocks % spans, local, plan)


@device
def survey(
    fold: tl.constexpr,
    state: Blocks,
    owners: Owners,
    problem: Problem,
    window: Window,
    plan: tl.constexpr,
) -> Blocks:
    """Fold the scalars of the span's other rows into `state`, 16 tiles at a time."""
    others, leap = length(window.others), length(window.spans) * plan.width
    place = tl.arange(0, 16 * plan.width)
    spread = place // plan.width * leap + place % plan.width
    for start in range(owners.span.to(tl.int64) * plan.width, others, 16 * leap):
        column = length(window.first_other) + tl.minimum(start + spread, others - 1)
        radial = radial_at(problem.other, owners.group, column, plan)
        state = fold(state, radial, column, owners, problem, plan)
    return state


@device
def _innermost(radial: Radial, so_far: Block) -> Block:
    """The least ‖x‖², or −inf if a row was cut. NaN does not count."""
    found = tl.where(radial.excess > 0, -INFINITY, radial.norm2)
    return tl.where(found < so_far, found, so_far)


@device
def _fold_innermost(
    state: Block,
    radial: Radial,
    column: Block,
    owners: Owners,
    problem: Problem,
    plan: tl.constexpr,
) -> Block:
    return _innermost(radial, state)


@device
def _tile(
    start: Block,
    own_parts: Blocks,
    owners: Owners,
    problem: Problem,
    window: Window,
    plan: tl.constexpr,
) -> Tile:
    remaining = length(window.others).to(tl.int32) - start
    first = ((length(window.first_other) + start) >> 5) * 32  # shows the compiler its alignment
    place = tl.arange(0, plan.width)
    pointers = row_at(problem.other, owners.group, first + place[:, None])
    present = place[:, None] < remaining
    vectors = _fields(problem.other, owners.group, plan.pairing)
    if not plan.swapped and problem.bias is not None:
        vectors += (problem.bias + owners.group * length(problem.bias_group_stride),)
    x = along(vectors, first, remaining, plan)
    bias = owners.bias if len(x) == 5 else x[5]
    if plan.d <= plan.depth:
        rows = _columns(problem.other, pointers, present, 0, plan)
        parts = [tl.trans(part) for part in split(rows, plan.parts)]
        product = multiply(own_parts, parts, plan.parts, plan.dtype)
    else:
        own = row_at(problem.own, owners.group, owners.row)
        product = tl.full((plan.height, plan.width), 0, plan.dtype)
        for at in range(0, plan.d, plan.depth):
            left = split(_columns(problem.own, own, owners.live, at, plan), plan.parts)
            right = split(_columns(problem.other, pointers, present, at, plan), plan.parts)
            product += multiply(left, [tl.trans(part) for part in right], plan.parts, plan.dtype)
        rows = _columns(problem.other, pointers, present, tl.program_id(1) * plan.depth, plan)
    radial = _radial(x, plan)
    return Tile(start, remaining, first, place[None, :] < remaining, rows, product, radial, bias)


@device
def _loop(
    step: tl.constexpr,
    state: Blocks,
    given: Blocks,
    owners: Owners,
    problem: Problem,
    window: Window,
    general: tl.constexpr,
    plan: tl.constexpr,
) -> Blocks:
    own = row_at(problem.own, owners.group, owners.row)
    own_parts = split(_columns(problem.own, own, owners.live, 0, plan), plan.parts)
    others, leap = length(window.others).to(tl.int32), length(window.spans).to(tl.int32)
    for start in range(owners.span * plan.width, others, leap * plan.width):
        tile = _tile(start, own_parts, owners, problem, window, plan)
        state = step(state, given, tile, owners, window, general, plan)
    return state


@device
def sweep(
    step: tl.constexpr,
    state: Blocks,
    given: Blocks,
    owners: Owners,
    problem: Problem,
    window: Window,
    plan: tl.constexpr,
) -> Blocks:
    """Pass `state` through `step` for each tile of the span, with the variant that the span needs.

    Each variant has a loop of its own, so that the usual one holds no branch.
    """
    if not plan.uses_distance:
        state = _loop(step, state, given, owners, problem, window, False, plan)
    else:
        other = tl.full((16 * plan.width,), INFINITY, plan.dtype)
        other = survey(_fold_innermost, other, owners, problem, window, plan)
        own = _innermost(owners.radial, tl.full((plan.height, 1), INFINITY, plan.dtype))
        if owners.c * (tl.min(own) + tl.min(other)) >= FAST_FROM:
            state = _loop(step, state, given, owners, problem, window, False, plan)
        else:
            state = _loop(step, state, given, owners, problem, window, True, plan)
    return state
