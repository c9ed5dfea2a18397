"""What a backend has no fused kernel for, by blocks of its scores and dense-weight gradients."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import torch
from torch import Tensor

from hypkern.backends.exclusions import Exclusions
from hypkern.backends.ordering import best, listed_in, reaches
from hypkern.backends.problem import Gradients, NeedsGrad, Problem, SoftmaxSums, SoftmaxWeights
from hypkern.backends.tiling import Tile, tiles

if TYPE_CHECKING:
    from hypkern.backends.base import Backend

BLOCK_PAIRS = 1 << 22
_EXACT_PAIRS = 1 << 21  # each of these also takes a few int64 indices


def zero_gradients(backend: "Backend", problem: Problem, needs: NeedsGrad) -> Gradients:
    u, v = problem.u, problem.v
    shapes = (u.shape, v.shape, u.shape[:2] if problem.per_query else (), (), v.shape[:2])
    return Gradients._make(
        backend.empty(shape, problem.dtype, u.device).zero_() if need else None
        for shape, need in zip(shapes, needs, strict=True)
    )


def gradient_places(tile: Tile, per_query: bool) -> tuple[tuple[slice, ...], ...]:
    """The index of a tile's part in each field of `Gradients`."""
    on_u, on_v = (tile.groups, tile.queries), (tile.groups, tile.items)
    return on_u, on_v, on_u if per_query else (), (), on_v


def add_gradients(totals: Gradients, tile: Tile, found: Gradients) -> None:
    """Add the gradients of a tile's part of a problem to those of the whole."""
    places = gradient_places(tile, totals.c is not None and totals.c.ndim > 0)
    for total, place, part in zip(totals, places, found, strict=True):
        if total is not None and part is not None:
            total[place].add_(part)


def new_block(backend: "Backend", problem: Problem) -> Tensor:
    """An uninitialised number for each pair."""
    return backend.empty(problem.shape, problem.dtype, problem.u.device)


def left_out(
    tile: Tile, part: Problem, skip: Tensor | None, exclusions: Exclusions | None = None
) -> Tensor:
    """The mask of the pairs that a softmax does not sum over. It broadcasts to the tile."""
    mask = torch.zeros((), dtype=torch.bool, device=part.u.device)
    if part.bias is not None:
        mask = part.bias == -math.inf
    if skip is not None:
        mask = mask | listed_in(tile, skip[:, None])
    return mask if exclusions is None else mask | exclusions.mask(tile)


def weigh(tile: Tile, logits: Tensor, weights: SoftmaxWeights, mask: Tensor) -> Tensor:
    """Replace the tile's logits by their weights, which are 0 under `mask`."""
    column = tile.queries, None
    logits.sub_(weights.lse[column]).exp_().mul_(weights.factor[column])
    if weights.uniform is not None:
        logits += weights.uniform[column]
    return logits.masked_fill_(mask, 0)


class RunningSums:
    """`SoftmaxSums` that grow tile by tile."""

    def __init__(self, problem: Problem, with_total: bool) -> None:
        # Tiles merge in double precision where the device has it: there may be thousands.
        self.dtype, wide = problem.dtype, problem.dtype if problem.u.is_mps else torch.float64
        self.lse = problem.u.new_full(problem.u.shape[1:2], -math.inf, dtype=wide)
        self.total = torch.zeros_like(self.lse) if with_total else None

    def add_lse(self, queries: slice, lse: Tensor) -> None:
        self.lse[queries] = torch.logaddexp(self.lse[queries], lse.to(self.lse.dtype))

    def add(self, queries: slice, logits: Tensor, mask: Tensor) -> None:
        """Add the [B, N] logits that are not under `mask`."""
        self.add_lse(queries, torch.where(mask, logits - math.inf, logits).logsumexp(1))
        if self.total is not None:
            self.total[queries] += logits.masked_fill(mask, 0).sum(1)

    def result(self, saved: list[Tensor]) -> SoftmaxSums:
        total = None if self.total is None else self.total.to(self.dtype)
        return SoftmaxSums(self.lse.to(self.dtype), total, saved)


def softmax_sums(
    backend: "Backend",
    problem: Problem,
    skip: Tensor | None,
    with_total: bool,
    exclusions: Exclusions | None = None,
) -> SoftmaxSums:
    """`Backend.softmax_sums`, with nothing saved."""
    sums = RunningSums(problem, with_total)
    for tile in tiles(problem, BLOCK_PAIRS):
        part = problem.part(*tile)
        logits = new_block(backend, part)
        backend.scores(part, logits)
        sums.add(tile.queries, logits[0], left_out(tile, part, skip, exclusions))
    return sums.result([])


def softmax_gradients(
    backend: "Backend",
    problem: Problem,
    weights: SoftmaxWeights,
    needs: NeedsGrad,
    exclusions: Exclusions | None = None,
) -> Gradients:
    """`Backend.gradients`, with nothing saved."""
    totals = zero_gradients(backend, problem, needs)
    for tile in tiles(problem, BLOCK_PAIRS):
        part = problem.part(*tile)
        block = new_block(backend, part)
        saved = backend.scores_for_gradients(part, block)
        weigh(tile, block, weights, left_out(tile, part, weights.skip, exclusions))
        add_gradients(totals, tile, backend.gradients(part, saved, block, needs))
    return totals


def _exact_blocks(backend: "Backend", problem: Problem) -> Iterator[tuple[Tile, Tensor, Tensor]]:
    """Each tile of a problem from `precompute`, with its [B, N] items and their exact logits."""
    for tile in tiles(problem, _EXACT_PAIRS):
        part = problem.part(slice(None), tile.queries, slice(None))
        items = torch.arange(tile.items.start, tile.items.stop, device=problem.u.device)
        items = items.expand(part.shape[1], -1)
        yield tile, items, backend.rescore(part, items)


def topk(
    backend: "Backend", problem: Problem, k: int, exclude: Tensor | None
) -> tuple[Tensor, Tensor]:
    """`Backend.topk` from the exact logits of all pairs."""
    values = problem.new_empty(problem.shape[1], k).fill_(-math.inf)
    indices = torch.full_like(values, -1, dtype=torch.int64)
    for tile, items, logits in _exact_blocks(backend, backend.precompute(problem)):
        own = tile.queries
        if exclude is not None:
            logits.masked_fill_(listed_in(tile, exclude), -math.inf)
        merged = torch.cat([values[own], logits], 1), torch.cat([indices[own], items], 1)
        values[own], indices[own] = best(*merged, k)
    return values, indices


def count(backend: "Backend", problem: Problem, threshold: Tensor) -> Tensor:
    """`Backend.count` from the exact logits of all pairs."""
    counts = torch.zeros_like(threshold, dtype=torch.int64)
    for tile, _, logits in _exact_blocks(backend, problem):
        counts[tile.queries] += reaches(logits, threshold[tile.queries, None]).sum(1)
    return counts


def count_each(backend: "Backend", problem: Problem, thresholds: Tensor) -> Tensor:
    """`Backend.count_each` from the exact logits of all pairs, in one pass."""
    counts = torch.zeros_like(thresholds, dtype=torch.int64)
    for tile, _, logits in _exact_blocks(backend, problem):
        removed = (logits == -math.inf).sum(1, keepdim=True)
        ascending = logits.nan_to_num_(math.inf, math.inf, -math.inf).sort(1).values
        below = torch.searchsorted(ascending, thresholds[tile.queries])
        counts[tile.queries] += logits.shape[1] - torch.maximum(below, removed)
    return counts
