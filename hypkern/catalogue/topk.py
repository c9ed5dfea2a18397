"""The k best items of each query."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.ordering import best
from hypkern.backends.problem import Problem, Spec
from hypkern.catalogue.exclude import as_arguments, checked_exclusions, checked_lists
from hypkern.catalogue.op import CatalogueOp, check_problem_numbers, serving
from hypkern.catalogue.retrieval import check_retrieval, detached, plain_logits
from hypkern.catalogue.score_at import SCORE_AT
from hypkern.dispatch import checks
from hypkern.dispatch.op import Plan
from hypkern.dispatch.route import apply, needs_grad


class TopK(NamedTuple):
    """The best scores of each query, best first, and their items. Both are `[..., k]`."""

    values: Tensor
    indices: Tensor


def _padded(u: Tensor, k: int, values: Tensor, indices: Tensor) -> list[Tensor]:
    """Lists [B, at most k] as [..., k], with the leading shape of the queries."""
    missing = k - values.shape[1]
    if missing:
        values = torch.nn.functional.pad(values, (0, missing), value=-math.inf)
        indices = torch.nn.functional.pad(indices, (0, missing), value=-1)
    if u.ndim == 2:
        return [values, indices]
    # A compiled graph returns these as they are, and autograd must not take them for views.
    return [x.reshape(*u.shape[:-1], k).detach() for x in (values, indices)]


class Select(CatalogueOp):
    """Top-k without gradients."""

    num_outputs, differentiable = 2, False

    def check(
        self, problem: Problem, k: int, exclude: Tensor | None, starts: Tensor | None
    ) -> None:
        check_retrieval(problem, exclude, starts)
        checks.integer("k", k)

    def check_numbers(
        self, problem: Problem, k: int, exclude: Tensor | None, starts: Tensor | None
    ) -> None:
        check_problem_numbers(problem)
        if k < 0:
            raise ValueError(f"k must be at least 0, got {k}")

    def specs(
        self,
        backend: Backend,
        problem: Problem,
        k: int,
        exclude: Tensor | None,
        starts: Tensor | None,
    ) -> list[Spec]:
        shape = (*problem.u.shape[:-1], k)
        return [(shape, problem.dtype), (shape, torch.int64)]

    def plain(
        self, problem: Problem, k: int, exclude: Tensor | None, starts: Tensor | None
    ) -> Sequence[Tensor]:
        _, logits = plain_logits(detached(problem), exclude, starts)
        items = torch.arange(logits.shape[1], device=logits.device).expand_as(logits)
        return _padded(problem.u, k, *best(logits, items, k))

    def forward(
        self, plan: Plan, given: Problem, k: int, exclude: Tensor | None, starts: Tensor | None
    ) -> Sequence[Tensor]:
        problem = detached(given, plan)
        _, queries, items = problem.shape
        lists = checked_lists(exclude, items) if starts is None else None
        ragged = None if starts is None else checked_exclusions(exclude, starts, items)
        if 0 in (queries, items, k):
            none = problem.new_empty(queries, 0)
            return _padded(given.u, k, none, none.long())
        backend, most = serving(plan.backend, problem), min(int(k), items)
        if ragged is not None:
            return _padded(given.u, k, *backend.topk_excluding(problem, most, ragged))
        lists = None if lists is None else lists.sort(1).values
        return _padded(given.u, k, *backend.topk(problem, most, lists))


_SELECT = Select("topk")


def topk(problem: Problem, k: int, exclude: Tensor | None) -> TopK:
    """Top-k with values that have gradients, as torch's do."""
    values, indices = apply(_SELECT, *problem, k, *as_arguments(problem, exclude))
    u, v, c, scale, bias, *_ = problem
    if needs_grad(u, v, c, scale, bias) and v.shape[0]:
        # Padding repeats the best item, as another could bring its NaN into the gradient.
        named = torch.where(indices < 0, indices[..., :1].clamp(min=0), indices)
        again = apply(SCORE_AT, *problem, named, False)
        values = values + torch.where(values.isfinite(), again - again.detach(), 0)
    return TopK(values, indices)
