"""The catalogue kernels for one curvature per query, built from any backend's own.

The spread ‖û − v̂‖² of a pair is a Euclidean squared distance, which a backend's kernels give at
c = 0, exactly for close pairs too. A row kernel then turns each spread into a logit.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern.backends import radial, score_blocks
from hypkern.backends.base import Backend, Launch
from hypkern.backends.layout import Operand
from hypkern.backends.problem import (
    Gradients,
    NeedsGrad,
    Problem,
    SoftmaxSums,
    SoftmaxWeights,
    Spec,
)
from hypkern.backends.tiling import tiles
from hypkern.formulas.catalogue import polar
from hypkern.formulas.core.row_formula import RowKernel


def _wide(problem: Problem, rows: Tensor) -> Tensor:
    """The narrower side of a float64 problem needs its terms in float64 too."""
    return rows.double() if problem.dtype == torch.float64 else rows


def curvatures(problem: Problem) -> Tensor:
    """[G, B, 1]."""
    assert isinstance(problem.c, Tensor)
    return problem.c.unsqueeze(-1)


def with_terms(backend: Backend, problem: Problem) -> Problem:
    """The problem with the `Polar` terms of both sides."""
    if problem.u_radial is not None:
        return problem

    def terms(rows: Tensor, c: Tensor | float, longest: Tensor | float) -> Tensor:
        out = backend.empty((radial.FIELDS, *rows.shape[:2]), problem.dtype, rows.device)
        operands = (_wide(problem, rows), c, longest, None, *out.unbind())
        backend.launch(polar.polar_terms.forward, operands, rows.shape[:2])
        return out

    of_items = terms(problem.v, 0.0, 0.0)
    longest = polar.Polar(*of_items).length.amax() if of_items.numel() else 0.0
    of_queries = terms(problem.u, curvatures(problem), longest)
    return problem._replace(u_radial=of_queries, v_radial=of_items)


def rescore(backend: Backend, problem: Problem, index: Tensor) -> Tensor:
    """`Backend.rescore`, for a problem from `with_terms`."""
    return radial.rescore(backend, problem._replace(c=0.0), index, polar.RESCORE)


def chain_gradients(
    backend: Backend, problem: Problem, found: radial.PartialGradients, needs: NeedsGrad
) -> Gradients:
    """As `radial.chain_gradients`, for `Polar` terms."""
    grad_c = problem.new_empty(*problem.u.shape[:2], 1) if needs.c else None
    for rows, c, grad_rows, grad_terms, of_c in (
        (problem.u, curvatures(problem), found.u, found.u_radial, grad_c),
        (problem.v, 0.0, found.v, found.v_radial, None),
    ):
        if grad_terms is not None and (grad_rows is not None or of_c is not None):
            zeros = grad_terms.new_zeros(()).expand(rows.shape)
            incoming = (zeros if grad_rows is None else grad_rows, *grad_terms.unbind())
            operands = (_wide(problem, rows), c, 0.0, *incoming, grad_rows, of_c)
            backend.launch(polar.polar_terms.backward, operands, rows.shape[:2])
    per_query = None if grad_c is None else grad_c.squeeze(-1)
    return Gradients(found.u, found.v, per_query, found.scale, found.bias)


class _Block(NamedTuple):
    """The pairs of a problem in polar coordinates."""

    directions: Problem  # whose logits are the spreads
    saved: list[Tensor]  # by its `scores`
    inputs: tuple[Any, ...]  # of `polar.spread_logit`


class PerQueryBackend(Backend):
    """`base`, for problems that are `per_query`. It saves nothing for the backward pass."""

    def __init__(self, base: Backend) -> None:
        self.base, self.name = base, base.name

    def unavailable_reason(self, device: torch.device) -> str | None:
        return self.base.unavailable_reason(device)

    def prepare(
        self,
        kernel: RowKernel,
        operands: Sequence[Operand],
        shape: Sequence[int],
        gathered: Sequence[str] = (),
    ) -> Launch:
        return self.base.prepare(kernel, operands, shape, gathered)

    def precompute(self, problem: Problem) -> Problem:
        return with_terms(self, problem)

    def rescore(self, problem: Problem, index: Tensor) -> Tensor:
        return rescore(self, problem, index)

    def saved_specs(self, problem: Problem, softmax_backward: bool = False) -> list[Spec]:
        return []

    def _block(self, part: Problem) -> _Block:
        sides = []
        for rows in (part.u, part.v):
            found = part.new_empty(*rows.shape), part.new_empty(*rows.shape[:2])
            self.launch(polar.direction.forward, (_wide(part, rows), *found), rows.shape[:2])
            sides.append(found)
        (u, a), (v, b) = sides
        directions = Problem(u, v, 0.0, -0.25, None, "neg_dist2", "ball")
        spread = score_blocks.new_block(self, part)
        saved = self.base.scores(directions, spread)
        bias = 0.0 if part.bias is None else part.bias[:, None, :, None]
        lengths, c = (a[:, :, None, None], b[:, None, :, None]), curvatures(part).unsqueeze(-1)
        inputs = (spread.unsqueeze(-1), *lengths, c, part.scale, bias, float(part.kind.number))
        return _Block(directions, saved, inputs)

    def scores(self, problem: Problem, out: Tensor) -> list[Tensor]:
        out = out.view(problem.shape)
        if not problem.kind.uses_distance:  # then no c changes it, but a negative one gives NaN
            self.base.scores(problem._replace(c=0.0), out)
            out.masked_fill_(~(curvatures(problem) >= 0), math.nan)
            return []
        for tile in tiles(problem, score_blocks.BLOCK_PAIRS):
            part = problem.part(*tile)
            operands = (*self._block(part).inputs, out[tuple(tile)])
            self.launch(polar.spread_logit.forward, operands, part.shape)
        return []

    def _block_gradients(self, part: Problem, weights: Tensor, needs: NeedsGrad) -> Gradients:
        if not part.kind.uses_distance:
            flat = part._replace(c=0.0)
            saved = self.base.scores(flat, score_blocks.new_block(self, part))
            return self.base.gradients(flat, saved, weights, needs._replace(c=False))
        block, rows = self._block(part), needs.u or needs.v
        # Each pair's gradients for the spread, both lengths, c and the scale.
        wanted = (rows, needs.u, needs.v, needs.c, needs.scale)
        by_pair = [part.new_empty(*part.shape, 1) if need else None for need in wanted]
        if any(wanted):
            operands = (*block.inputs, weights, *by_pair, None)
            self.launch(polar.spread_logit.backward, operands, part.shape)
        on_spread, *rest = (None if x is None else x.squeeze(-1) for x in by_pair)
        on_a, on_b, on_c, on_scale = (
            None if x is None else x.sum(axes)
            for x, axes in zip(rest, ([2], [1], [2], [0, 1, 2]), strict=True)
        )
        found = Gradients(None, None, on_c, on_scale, weights.sum(1) if needs.bias else None)
        if on_spread is None:
            return found
        only_rows = NeedsGrad(needs.u, needs.v, False, False, False)
        on_u, on_v, *_ = self.base.gradients(block.directions, block.saved, on_spread, only_rows)
        for x, grad, on_length in ((part.u, on_u, on_a), (part.v, on_v, on_b)):
            if grad is not None:
                operands = (_wide(part, x), grad, on_length, grad)
                self.launch(polar.direction.backward, operands, x.shape[:2])
        return found._replace(u=on_u, v=on_v)

    def gradients(
        self,
        problem: Problem,
        saved: Sequence[Tensor],
        weights: Tensor | SoftmaxWeights,
        needs: NeedsGrad,
    ) -> Gradients:
        if isinstance(weights, SoftmaxWeights):
            return score_blocks.softmax_gradients(self, problem, weights, needs)
        totals = score_blocks.zero_gradients(self, problem, needs)
        for tile in tiles(problem, score_blocks.BLOCK_PAIRS):
            found = self._block_gradients(problem.part(*tile), weights[tuple(tile)], needs)
            score_blocks.add_gradients(totals, tile, found)
        return totals

    def softmax_sums(
        self, problem: Problem, skip: Tensor | None, with_total: bool, softmax_backward: bool
    ) -> SoftmaxSums:
        return score_blocks.softmax_sums(self, problem, skip, with_total)

    def topk(self, problem: Problem, k: int, exclude: Tensor | None) -> tuple[Tensor, Tensor]:
        return score_blocks.topk(self, problem, k, exclude)

    def count(self, problem: Problem, threshold: Tensor) -> Tensor:
        return score_blocks.count(self, problem, threshold)

    def count_each(self, problem: Problem, thresholds: Tensor) -> Tensor:
        return score_blocks.count_each(self, problem, thresholds)
