"""The kernels that write every logit."""

import triton
import triton.language as tl

from hypkern.backends.triton import marks as lists
from hypkern.backends.triton.generated import tiles as pairs
from hypkern.backends.triton.language import Block, Blocks, anywhere, device, length
from hypkern.backends.triton.marks import Marks
from hypkern.backends.triton.sweep import Owners, Problem, Tile, Window, enter, sweep


@device
def matrix_row(matrix: Blocks, owners: Owners) -> Block:
    """A matrix is a pointer, and strides for the group, the owner and the other row."""
    return matrix[0] + owners.group * matrix[1] + owners.row * matrix[2]


@device
def tile_of(matrix: Blocks, tile: Tile, owners: Owners, plan: tl.constexpr) -> Blocks:
    """The pointers to a tile of a matrix, and their mask."""
    place = tl.arange(0, plan.width)[None, :]
    remaining = tile.remaining // matrix[4] * matrix[4]  # a known multiple allows wide accesses
    pointers = matrix_row(matrix, owners) + (tile.first + place) * matrix[3]
    return pointers, owners.live & (place < remaining)


@device
def _write_tile(
    used: Block,
    given: Blocks,
    tile: Tile,
    owners: Owners,
    window: Window,
    general: tl.constexpr,
    plan: tl.constexpr,
) -> Block:
    u, v = owners.radial, tile.radial
    logits = pairs.logit(tile.product, u, v, owners.c, owners.scale, tile.bias, general, plan)
    pointers, mask = tile_of(given[1], tile, owners, plan)
    tl.store(pointers, logits, mask)
    if plan.uses_distance:
        words = lists.pack(pairs.is_close(tile.product, u, v, plan), plan)
        used = lists.record(given[0], used, words, tile, owners, window, plan)
    return used


@triton.jit
def scores_kernel(
    problem: Problem, window: Window, marks: Marks, out: Blocks, plan: tl.constexpr
) -> None:
    problem = problem
    out = out
    owners = enter(problem, window, plan)
    used = tl.full((plan.height, 1), 0, tl.int32)
    used = sweep(_write_tile, used, (marks, out), owners, problem, window, plan)
    lists.finish(marks, used, owners)


@triton.jit
def close_scores_kernel(
    problem: Problem,
    window: Window,
    marks: Marks,
    out: Blocks,
    packed_kind: Block,
    forward: tl.constexpr,
    plan: tl.constexpr,
    walk: tl.constexpr,
) -> None:
    problem = problem
    owners, kind = lists.list_owners(problem, window, plan, walk), length(packed_kind)
    cursor = lists.open_lists(marks, owners, owners.live)
    while anywhere(lists.pending(cursor)):
        cursor, item, live = lists.take(marks, cursor, owners, window)
        logit = lists.exact_logit(forward, kind, item, live, owners, problem, plan, walk)
        tl.store(matrix_row(out, owners) + item * out[3], logit, live)
