"""The rank of a target among the items, and the count of items that reach a reference row."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.ordering import reaches, without
from hypkern.backends.problem import Problem, Spec
from hypkern.backends.torch import plain
from hypkern.catalogue.op import CatalogueOp, per_query
from hypkern.catalogue.retrieval import check_retrieval, checked_exclude, detached, plain_logits
from hypkern.dispatch import checks
from hypkern.dispatch.op import Plan


def _count(backend: Backend, problem: Problem, threshold: Tensor, exclude: Tensor | None) -> Tensor:
    """How many items outside `exclude` reach each query's threshold."""
    if 0 in problem.shape:
        return torch.zeros_like(threshold, dtype=torch.int64)
    counts = backend.count(problem, threshold)
    if exclude is None:
        return counts
    items = exclude.sort(1).values
    distinct = items != torch.nn.functional.pad(items[:, :-1], (1, 0), value=-1)
    counted = reaches(backend.rescore(problem, items.clamp(min=0)), threshold[:, None])
    return counts - (counted & distinct).sum(1)


class _Counting(CatalogueOp):
    differentiable = False

    def specs(self, backend: Backend, *args: Any, **kwargs: Any) -> list[Spec]:
        return [(args[0].u.shape[:-1], torch.int64)]


class Rank(_Counting):
    def check(self, problem: Problem, target: Tensor, exclude: Tensor | None) -> None:
        check_retrieval(problem, exclude)
        checks.indices("target", target, problem.u, listed=False)

    def plain(self, problem: Problem, target: Tensor, exclude: Tensor | None) -> Sequence[Tensor]:
        (logits, allowed), own = (
            plain_logits(detached(problem), exclude),
            target.reshape(-1, 1).long(),
        )
        rivals = reaches(without(allowed, own), logits.gather(1, own))
        return [(1 + rivals.sum(1)).reshape(target.shape)]

    def forward(
        self, plan: Plan, problem: Problem, target: Tensor, exclude: Tensor | None
    ) -> Sequence[Tensor]:
        backend, items = plan.backend, problem.v.shape[0]
        problem = backend.precompute(detached(problem))
        own = checks.in_range("target", target.reshape(-1, 1), items)
        threshold = backend.rescore(problem, own)[:, 0]
        exclude = checked_exclude(exclude, items)
        if exclude is not None:
            exclude = exclude.masked_fill(exclude == own, -1)
        # The count includes the target, unless its bias removes it.
        ranks = _count(backend, problem, threshold, exclude) + (threshold == -math.inf)
        return [ranks.view(target.shape)]


def _against(problem: Problem, reference: Tensor, bias: Tensor | None) -> tuple[Problem, Tensor]:
    """The problem whose items are the reference rows, and the [B, 1] index of each query's own."""
    rows, bias = per_query(reference), None if bias is None else bias.flatten()
    own = torch.arange(rows.shape[0], device=rows.device)[:, None]
    return detached(problem._replace(v=rows, bias=bias, v_radial=None, v_packed=None)), own


class Count(_Counting):
    def check(
        self, problem: Problem, reference: Tensor, bias: Tensor | None, exclude: Tensor | None
    ) -> None:
        check_retrieval(problem, exclude)
        u = problem.u
        for name, value, shape in (
            ("reference", reference, u.shape),
            ("reference_bias", bias, u.shape[:-1]),
        ):
            if value is not None or name == "reference":
                checks.floats(name, value, u.device, axes=0)
                if value is not None and value.shape != shape:
                    raise ValueError(
                        f"{name} must have shape {tuple(shape)}, got {tuple(value.shape)}"
                    )
        if reference.dtype != problem.v.dtype:
            raise TypeError(f"reference must be {problem.v.dtype} like v, got {reference.dtype}")

    def plain(
        self, problem: Problem, reference: Tensor, bias: Tensor | None, exclude: Tensor | None
    ) -> Sequence[Tensor]:
        references, own = _against(problem, reference, bias)
        threshold = plain.exact_logits(plain.with_terms(references), own * 0, own, own)
        _, allowed = plain_logits(detached(problem), exclude)
        return [reaches(allowed, threshold).sum(1).reshape(problem.u.shape[:-1])]

    def forward(
        self,
        plan: Plan,
        given: Problem,
        reference: Tensor,
        bias: Tensor | None,
        exclude: Tensor | None,
    ) -> Sequence[Tensor]:
        backend, (references, own) = plan.backend, _against(given, reference, bias)
        threshold = backend.rescore(backend.precompute(references), own)[:, 0]
        problem, exclude = (
            backend.precompute(detached(given)),
            checked_exclude(exclude, given.v.shape[0]),
        )
        return [_count(backend, problem, threshold, exclude).view(given.u.shape[:-1])]


RANK, COUNT = Rank("rank"), Count("count")
