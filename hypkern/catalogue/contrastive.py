"""The contrastive loss: a softmax along the rows and one along the columns of the same scores.

Both read each block of scores, so its matrix product is not repeated for the second. A batch that
fits one block keeps it for the backward pass; a larger one computes its blocks again there.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Gradients, Problem, Spec
from hypkern.backends.score_blocks import RunningSums, add_gradients, new_block, zero_gradients
from hypkern.backends.tiling import Tile, tiles
from hypkern.catalogue.loss import plain_lse
from hypkern.catalogue.op import (
    CatalogueOp,
    check_problem,
    check_problem_numbers,
    grouped,
    needs_of,
    serving,
    ungrouped,
)
from hypkern.catalogue.score import dense_logits
from hypkern.catalogue.target_loss import REDUCTIONS, TargetLoss, check_smoothing
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Plan
from hypkern.formulas.catalogue.softmax import exp_both_ways, weights_both_ways

BLOCK_PAIRS = 1 << 24
_CACHED_PAIRS = 1 << 18  # that a CPU keeps in its cache from one pass over them to the next


class ContrastiveOptions(NamedTuple):
    """The arguments of a contrastive loss that follow its `Problem`."""

    reduction: str
    smoothing: float
    smoothed: bool  # whether that is not 0; a compiled graph knows this, but not the float
    needs_grad: bool  # whether a backward pass may follow

    def keeps_block(self, count: int) -> bool:
        return self.needs_grad and 0 < count * count <= BLOCK_PAIRS

    def last_step(self, others: Tensor, logit: Tensor, total: Tensor | None) -> TargetLoss:
        """From the [2, B] sums of both directions, and the [B] logits of the matched pairs."""
        count = logit.shape[0]
        share = 0.5 / max(count, 1) if self.reduction == "mean" else 0.5
        totals = 0.0 if total is None else total.unsqueeze(-1)
        smoothing = 1.0 * self.smoothing
        return TargetLoss(others[..., None], logit[:, None], totals, share, smoothing, 1.0 * count)

    def reduced(self, losses: Tensor) -> Tensor:
        if self.reduction == "none":
            return losses.sum(0)
        return losses.mean() if self.reduction == "mean" and not losses.numel() else losses.sum()


def _matched(tile: Tile, block: Tensor) -> tuple[Tensor, slice]:
    """The matched pairs in a [B, N] block, and their places in the batch."""
    diagonal = block.diagonal(tile.queries.start - tile.items.start)
    first = max(tile.queries.start, tile.items.start)
    return diagonal, slice(first, first + len(diagonal))


def _add_both_ways(
    backend: Backend, sums: Sequence[RunningSums], tile: Tile, block: Tensor
) -> None:
    """Add a [B, N] block, whose matched pairs it sets to −inf, to the sums of both directions."""
    matched, sides = _matched(tile, block)[0], (tile.queries, tile.items)
    for each, own, axis in zip(sums, sides, (1, 0), strict=True):
        if each.total is not None:
            matched.zero_()
            each.total[own] += block.sum(axis)
    matched.fill_(-math.inf)
    step = max(_CACHED_PAIRS // block.shape[1], 64) if backend.runs_on_host else len(block)
    of_queries, of_items = [], []
    for rows in block.split(step):
        tops = [rows.amax(axis).nan_to_num_(0, 0, 0) for axis in (1, 0)]
        over_items, by_pair = backend.over_block(exp_both_ways.forward, rows, [tops[1]], [tops[0]])
        of_queries.append(over_items.log_().add_(tops[0]))
        of_items.append(by_pair.sum(0).log_().add_(tops[1]))
    whole = len(of_items) == 1
    sums[0].add_lse(tile.queries, of_queries[0] if whole else torch.cat(of_queries))
    sums[1].add_lse(tile.items, of_items[0] if whole else torch.stack(of_items).logsumexp(0))


class Contrastive(CatalogueOp):
    options = ContrastiveOptions

    def check(self, problem: Problem, options: ContrastiveOptions) -> None:
        check_problem(problem)
        if problem.u.shape != problem.v.shape:
            raise ValueError(
                "u and v must both have shape [B, d], "
                f"got {tuple(problem.u.shape)} and {tuple(problem.v.shape)}"
            )
        checks.one_of("reduction", options.reduction, REDUCTIONS)

    def check_numbers(self, problem: Problem, options: ContrastiveOptions) -> None:
        check_problem_numbers(problem)
        check_smoothing(options.smoothing)

    def specs(self, backend: Backend, given: Problem, options: ContrastiveOptions) -> list[Spec]:
        problem, count = grouped(given), given.u.shape[0]
        shapes = [(count,) if options.reduction == "none" else (), (2, count), (count,), (2, count)]
        specs: list[Spec] = [(shape, problem.dtype) for shape in shapes]
        if options.keeps_block(count):
            specs.append((problem.shape, problem.dtype))
            specs += serving(backend, problem).specs_for_gradients(problem)
        return specs

    def plain(self, problem: Problem, options: ContrastiveOptions) -> Sequence[Tensor]:
        logits = dense_logits(grouped(problem))
        matched = torch.eye(logits.shape[0], dtype=torch.bool, device=logits.device)
        rivals, summed = logits.masked_fill(matched, -math.inf), logits.masked_fill(matched, 0)
        others = torch.stack([plain_lse(rivals), plain_lse(rivals.t())])
        total = torch.stack([summed.sum(1), summed.sum(0)])
        return [options.reduced(options.last_step(others, logits.diagonal(), total).plain())]

    def forward(self, plan: Plan, given: Problem, options: ContrastiveOptions) -> Sequence[Tensor]:
        problem, count = grouped(given), given.u.shape[0]
        backend, logit, kept = serving(plan.backend, problem), problem.new_empty(count), []
        sums = [RunningSums(problem, options.smoothed) for _ in range(2)]
        for tile in tiles(problem, BLOCK_PAIRS) if count else ():
            part = problem.part(*tile)
            block = new_block(backend, part)
            if options.keeps_block(count):
                kept = [block, *backend.scores_for_gradients(part, block)]
            else:
                backend.scores(part, block)
            matched, places = _matched(tile, block[0])
            logit[places] = matched
            _add_both_ways(backend, sums, tile, block[0])
        (of_u, total_u, _), (of_v, total_v, _) = (each.result([]) for each in sums)
        total = None if total_u is None or total_v is None else torch.stack([total_u, total_v])
        others = torch.stack([of_u, of_v])
        losses, lse = options.last_step(others, logit, total).forward(backend)
        return [options.reduced(losses), others, logit, lse, *kept]

    def backward(
        self, plan: Plan, call: Backward, given: Problem, options: ContrastiveOptions
    ) -> Gradients:
        problem, needs, (others, logit, lse, *kept) = grouped(given), needs_of(call), call.saved
        backend = serving(plan.backend, problem)
        step = options.last_step(others, logit, None)
        factor, on_target, uniform = step.backward(backend, call.grads[0], smoothed=True)
        assert uniform is not None
        softmaxes, on_target = torch.stack([lse, factor, uniform], 1), on_target.sum(0)

        def gradients(tile: Tile, part: Problem, block: Tensor, saved: list[Tensor]) -> Gradients:
            of_u, of_v = softmaxes[0, :, tile.queries], softmaxes[1, :, tile.items]
            kernel = weights_both_ways.forward
            (weights,) = backend.over_block(kernel, block[0], of_v.unbind(), of_u.unbind())
            matched, places = _matched(tile, weights)
            matched.copy_(on_target[places])
            return backend.gradients(part, saved, weights[None], needs)

        if kept:
            whole = next(tiles(problem, BLOCK_PAIRS))
            return ungrouped(gradients(whole, problem, kept[0], kept[1:]), given)
        totals = zero_gradients(backend, problem, needs)
        for tile in tiles(problem, BLOCK_PAIRS) if len(logit) else ():
            part = problem.part(*tile)
            block = new_block(backend, part)
            saved = backend.scores_for_gradients(part, block)
            add_gradients(totals, tile, gradients(tile, part, block, saved))
        return ungrouped(totals, given)


CONTRASTIVE = Contrastive("contrastive_loss")
