"""The ranks of targets among the items, and the count of items that reach a reference row."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.exclusions import Exclusions
from hypkern.backends.ordering import counts_from, reaches
from hypkern.backends.problem import Problem, Spec
from hypkern.backends.torch import plain
from hypkern.catalogue.exclude import as_arguments, checked_exclusions
from hypkern.catalogue.op import CatalogueOp, as_lists, serving
from hypkern.catalogue.retrieval import check_retrieval, detached, plain_logits
from hypkern.dispatch import checks
from hypkern.dispatch.op import Plan
from hypkern.dispatch.route import apply

_GATHERED_AT_ONCE = 1 << 21  # elements of the queries' rows


def _excluded_logits(backend: Backend, problem: Problem, exclusions: Exclusions) -> Tensor:
    """The [E] exact logits of the entries, and −inf for those that name no new item."""
    items = exclusions.items.clamp(min=0)
    if exclusions.width:
        logits = backend.rescore(problem, items.view(-1, exclusions.width)).flatten()
    else:
        step, whole = max(_GATHERED_AT_ONCE // max(problem.u.shape[-1], 8), 1), slice(None)
        chunks = zip(exclusions.queries.split(step), items.split(step), strict=True)
        found = [backend.rescore(problem.part(whole, q, whole), i[:, None]) for q, i in chunks]
        logits = torch.cat(found).flatten()
    return logits.masked_fill_(~exclusions.distinct(), -math.inf)


def _count_among(logits: Tensor, queries: Tensor, thresholds: Tensor) -> Tensor:
    """[B, M]: how many of the [E] logits of each query reach each of its ascending thresholds."""
    count, width = thresholds.shape
    # A binary search for the thresholds that each logit reaches: `searchsorted` has no ragged form.
    flat, place, left = thresholds.flatten(), queries * width, width
    while left > 1:
        place += left // 2 * reaches(logits, flat[place + left // 2])
        left -= left // 2
    place += queries + reaches(logits, flat[place])
    tallies = place.new_zeros(count * (width + 1)).index_add_(0, place, torch.ones_like(place))
    return counts_from(tallies.view(count, width + 1))


def _count(
    backend: Backend, problem: Problem, thresholds: Tensor, exclusions: Exclusions | None
) -> Tensor:
    """[B, M]: how many items that are not excluded reach each of a query's thresholds."""
    if 0 in problem.shape or not thresholds.numel():
        return torch.zeros_like(thresholds, dtype=torch.int64)
    logits = None if exclusions is None else _excluded_logits(backend, problem, exclusions)
    if thresholds.shape[1] == 1:
        counts = backend.count(problem, thresholds[:, 0])
        if exclusions is not None and logits is not None:
            counts = counts - exclusions.count_where(
                reaches(logits, thresholds[exclusions.queries, 0])
            )
        return counts[:, None]
    # Every item that is not removed reaches NaN, as it does −inf.
    ascending, order = thresholds.nan_to_num(-math.inf, math.inf, -math.inf).sort(1)
    counts = backend.count_each(problem, ascending)
    if exclusions is not None and logits is not None:
        counts = counts - _count_among(logits, exclusions.queries, ascending)
    return torch.empty_like(counts).scatter_(1, order, counts)


def _columns(x: Tensor, u: Tensor) -> Tensor:
    """One value or M of them for each row of `u`, as [B, M]."""
    return as_lists(x if x.ndim == u.ndim else x.unsqueeze(-1))


class Rank(CatalogueOp):
    differentiable = False

    def check(
        self, problem: Problem, target: Tensor, exclude: Tensor | None, starts: Tensor | None
    ) -> None:
        check_retrieval(problem, exclude, starts)
        several = isinstance(target, Tensor) and target.ndim == problem.u.ndim
        checks.indices("target", target, problem.u, listed=several)

    def specs(self, backend: Backend, problem: Problem, target: Tensor, *_: Any) -> list[Spec]:
        return [(target.shape, torch.int64)]

    def plain(
        self, problem: Problem, target: Tensor, exclude: Tensor | None, starts: Tensor | None
    ) -> Sequence[Tensor]:
        logits, allowed = plain_logits(detached(problem), exclude, starts)
        own = _columns(target, problem.u).long()
        named = own.masked_fill(own == -1, 0) if target.ndim == problem.u.ndim else own
        rivals = reaches(allowed[:, None], logits.gather(1, named)[..., None])
        rivals = rivals & (torch.arange(logits.shape[1], device=own.device) != own[..., None])
        return [(1 + rivals.sum(2)).masked_fill(own < 0, -1).reshape(target.shape)]

    def forward(
        self,
        plan: Plan,
        given: Problem,
        target: Tensor,
        exclude: Tensor | None,
        starts: Tensor | None,
    ) -> Sequence[Tensor]:
        problem, items = detached(given, plan), given.v.shape[0]
        padded = target.ndim == given.u.ndim
        own = checks.in_range("target", _columns(target, given.u), items, lowest=-padded)
        exclusions = checked_exclusions(exclude, starts, items)
        if not (items and own.numel()):
            return [torch.full(target.shape, -1, device=target.device)]
        backend = serving(plan.backend, problem)
        problem = backend.precompute(problem)
        thresholds = backend.rescore(problem, own.clamp(min=0) if padded else own)
        if padded:
            thresholds.masked_fill_(own < 0, math.inf)  # which costs the least to count for
        # The count includes the target, unless its bias removes it or it is excluded.
        missed = thresholds == -math.inf
        if exclusions is not None:
            missed |= exclusions.contain(own, items)
        ranks = _count(backend, problem, thresholds, exclusions) + missed
        return [(ranks.masked_fill_(own < 0, -1) if padded else ranks).view(target.shape)]


def _against(problem: Problem, reference: Tensor, bias: Tensor | None) -> tuple[Problem, Tensor]:
    """The problem whose items are the reference rows, and the [B, M] indices of each query's."""
    rows, bias = as_lists(reference), None if bias is None else bias.flatten()
    own = torch.arange(rows.shape[0], device=rows.device).view(reference.shape[:-1])
    references = problem._replace(v=rows, bias=bias, v_radial=None, v_packed=None)
    return detached(references), _columns(own, problem.u)


class Count(CatalogueOp):
    differentiable = False

    def check(
        self,
        problem: Problem,
        reference: Tensor,
        bias: Tensor | None,
        exclude: Tensor | None,
        starts: Tensor | None,
    ) -> None:
        check_retrieval(problem, exclude, starts)
        u = problem.u
        checks.floats("reference", reference, u.device, axes=0)
        several = reference.shape[-2:-1] if reference.ndim == u.ndim + 1 else ()
        leading = (*u.shape[:-1], *several)
        for name, value, shape in (
            ("reference", reference, (*leading, u.shape[-1])),
            ("reference_bias", bias, leading),
        ):
            if value is not None:
                checks.floats(name, value, u.device, axes=0)
                if value.shape != shape:
                    raise ValueError(f"{name} must have shape {shape}, got {tuple(value.shape)}")
        if reference.dtype != problem.v.dtype:
            raise TypeError(f"reference must be {problem.v.dtype} like v, got {reference.dtype}")

    def specs(self, backend: Backend, problem: Problem, reference: Tensor, *_: Any) -> list[Spec]:
        return [(reference.shape[:-1], torch.int64)]

    def plain(
        self,
        problem: Problem,
        reference: Tensor,
        bias: Tensor | None,
        exclude: Tensor | None,
        starts: Tensor | None,
    ) -> Sequence[Tensor]:
        references, own = _against(problem, reference, bias)
        query = torch.arange(own.shape[0], device=own.device)[:, None]
        thresholds = plain.exact_logits(plain.with_terms(references), query * 0, query, own)
        _, allowed = plain_logits(detached(problem), exclude, starts)
        counts = reaches(allowed[:, None], thresholds[..., None]).sum(2)
        return [counts.reshape(reference.shape[:-1])]

    def forward(
        self,
        plan: Plan,
        given: Problem,
        reference: Tensor,
        bias: Tensor | None,
        exclude: Tensor | None,
        starts: Tensor | None,
    ) -> Sequence[Tensor]:
        references, own = _against(given, reference, bias)
        backend = serving(plan.backend, references)
        thresholds = backend.rescore(backend.precompute(references), own)
        exclusions = checked_exclusions(exclude, starts, given.v.shape[0])
        counts = _count(backend, backend.precompute(detached(given)), thresholds, exclusions)
        return [counts.view(reference.shape[:-1])]


_RANK, COUNT = Rank("rank"), Count("count")


def rank(problem: Problem, target: Tensor, exclude: Tensor | None) -> Tensor:
    return apply(_RANK, *problem, target, *as_arguments(problem, exclude))
