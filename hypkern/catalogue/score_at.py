"""The scores of chosen pairs: each query against its own few items, by the exact formula."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.chosen_pairs import add_gradients_at, logits_at, pair_inputs
from hypkern.backends.problem import Gradients, NeedsGrad, Problem, Spec
from hypkern.backends.score_blocks import zero_gradients
from hypkern.backends.torch.plain import evaluate
from hypkern.catalogue.op import (
    CatalogueOp,
    as_lists,
    check_problem,
    grouped,
    needs_of,
    shaped_as,
    ungrouped,
)
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Plan
from hypkern.formulas.catalogue.exact import PAIR


def _gradients_of_used_rows(
    backend: Backend, problem: Problem, index: Tensor, weights: Tensor, needs: NeedsGrad
) -> Gradients:
    """The gradients of Σ weights · `logits_at`, with wide sums only for the items that it names."""
    used, index = index.unique(return_inverse=True)
    bias = None if problem.bias is None else problem.bias[:, used]
    part = problem._replace(v=problem.v[:, used], bias=bias)
    totals = zero_gradients(backend, part, needs)
    add_gradients_at(backend, part, index, weights, totals)

    def scattered(grad: Tensor | None, like: Any) -> Tensor | None:
        if grad is None:
            return None
        whole = backend.empty(like.shape, like.dtype, like.device).zero_()
        return whole.index_copy_(1, used, grad.to(like.dtype))

    return totals._replace(
        v=scattered(totals.v, problem.v), bias=scattered(totals.bias, problem.bias)
    )


class ScoreAt(CatalogueOp):
    """With `sparse`, the table's gradient is a sparse tensor."""

    def check(self, problem: Problem, index: Tensor, sparse: bool) -> None:
        check_problem(problem)
        checks.indices("index", index, problem.u, listed=True)

    def specs(self, backend: Backend, problem: Problem, index: Tensor, sparse: bool) -> list[Spec]:
        return [(index.shape, problem.dtype)]

    def plain(self, problem: Problem, index: Tensor, sparse: bool) -> Sequence[Tensor]:
        problem, items = grouped(problem), as_lists(index).long()
        embed = torch.nn.functional.embedding  # which refuses an index that is out of range
        bias = None if problem.bias is None else embed(items, problem.bias.mT)
        inputs = pair_inputs(problem, problem.u[0, :, None], embed(items, problem.v[0]), bias)
        return [evaluate(PAIR[problem.coords], inputs)[0].reshape(index.shape)]

    def forward(
        self, plan: Plan, problem: Problem, index: Tensor, sparse: bool
    ) -> Sequence[Tensor]:
        items = checks.in_range("index", as_lists(index), problem.v.shape[0])
        return [shaped_as(logits_at(plan.backend, grouped(problem), items), index.shape)]

    def backward(
        self, plan: Plan, call: Backward, given: Problem, index: Tensor, sparse: bool
    ) -> Gradients:
        backend, problem, v, needs = plan.backend, grouped(given), given.v, needs_of(call)
        items = checks.in_range("index", as_lists(index), v.shape[0])
        weights, sparse = as_lists(call.grads[0]), sparse and needs.v
        needs = needs._replace(v=needs.v and not sparse)
        if needs.v and v.is_cpu and v.dtype != problem.dtype and 4 * items.numel() < v.shape[0]:
            return ungrouped(
                _gradients_of_used_rows(backend, problem, items, weights, needs), given
            )
        totals = zero_gradients(backend, problem, needs)
        rows = v.new_empty((*items.shape, v.shape[1])) if sparse else None
        add_gradients_at(backend, problem, items, weights, totals, rows)
        found = ungrouped(totals, given)
        if rows is None:
            return found
        grad_v = torch.sparse_coo_tensor(
            items.view(1, -1).clone(), rows.flatten(0, 1), v.shape, check_invariants=False
        )
        return found._replace(v=grad_v)


SCORE_AT = ScoreAt("score_at")
