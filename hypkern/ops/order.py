"""Top-k and rank. Products only filter; one fixed-order routine decides every comparison."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends import dense
from hypkern.backends.base import Backend
from hypkern.backends.problem import Pairs, Side
from hypkern.backends.tiled import best, reaches
from hypkern.ops import checks
from hypkern.ops.op import Op, Spec
from hypkern.ops.prologue import Prologue, grouped_of, pairs_of, radial
from hypkern.ops.score import by_query
from hypkern.ops.scoring import Scoring, split


def _pairs(backend: Backend | None, scoring: Scoring, queries: Prologue = "now") -> Pairs:
    """The problem, cut off from autograd. The filter needs a positive scale: another gives NaN."""
    scoring = Scoring._make([x.detach() if isinstance(x, Tensor) else x for x in scoring])
    if isinstance(scoring.scale, Tensor):
        scoring = scoring._replace(scale=scoring.scale.where(scoring.scale > 0, math.nan))
    return pairs_of(backend, scoring, prologues=(queries, "dropped"))


def _rescored(backend: Backend, pairs: Pairs, index: Tensor) -> Tensor:
    """[B, M] exact logits of the items `index`, which is contiguous."""
    rows, _, pending = pairs.v
    named = radial(backend, rows[0], grouped_of(pairs), index) if pending else None
    return backend.rescore(pairs, index, named)


def _check_exclude(scoring: Scoring, exclude: Any) -> None:
    scoring.check()
    if exclude is not None:
        checks.indices("exclude", exclude, scoring.u, listed=True)


def _excluded(exclude: Tensor | None, items: int) -> Tensor | None:
    if exclude is None or not exclude.numel():
        return None
    return checks.in_range("exclude", by_query(exclude), items, lowest=-1)


def _plain_logits(pairs: Pairs) -> Tensor:
    """[B, N] logits, all from differences, so that equal items tie."""
    group, query, item = (torch.arange(n, device=pairs.u.rows.device) for n in pairs.shape)
    return dense.exact_logits(pairs, (group, query[:, None], item))


def _without(logits: Tensor, exclude: Tensor | None) -> Tensor:
    if exclude is None:
        return logits
    padded = torch.nn.functional.pad(logits, (1, 0))
    return padded.scatter(1, by_query(exclude).long() + 1, -math.inf)[:, 1:]


class TopK(Op):
    visible, differentiable = 2, False

    def check(self, *args: Any) -> None:
        scoring, k, exclude = split(args)
        _check_exclude(scoring, exclude)
        checks.integer("k", k)
        if k < 0:
            raise ValueError(f"k must be at least 0, got {k}")

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        scoring, k, _ = split(args)
        shape = (*scoring.u.shape[:-1], k)
        return [(shape, scoring.dtype), (shape, torch.int64)]

    def _finish(self, u: Tensor, k: int, values: Tensor, indices: Tensor) -> list[Tensor]:
        missing = k - values.shape[1]
        if missing:
            values = torch.nn.functional.pad(values, (0, missing), value=-math.inf)
            indices = torch.nn.functional.pad(indices, (0, missing), value=-1)
        shape = (*u.shape[:-1], k)
        return [values, indices] if u.ndim == 2 else [values.reshape(shape), indices.reshape(shape)]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        scoring, k, exclude = split(args)
        logits = _without(_plain_logits(_pairs(None, scoring)), exclude)
        items = torch.arange(logits.shape[1], device=logits.device).expand_as(logits)
        return self._finish(scoring.u, k, *best(logits, items, k))

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        scoring, k, exclude = split(args)
        pairs = _pairs(backend, scoring, "kept")
        _, queries, items = pairs.shape
        exclude = _excluded(exclude, items)
        if 0 in (queries, items, k):
            none = pairs.u.radial.new_empty((queries, 0))
            return self._finish(scoring.u, k, none, none.long())
        exclude = None if exclude is None else exclude.sort(1).values
        return self._finish(scoring.u, k, *backend.topk(pairs, min(int(k), items), exclude))


def _count(backend: Backend, pairs: Pairs, threshold: Tensor, exclude: Tensor | None) -> Tensor:
    """How many items outside `exclude` reach each query's threshold."""
    if 0 in pairs.shape:
        return torch.zeros_like(threshold, dtype=torch.int64)
    counts = backend.count(pairs, threshold)
    if exclude is None:
        return counts
    items = exclude.sort(1).values
    distinct = items != torch.nn.functional.pad(items[:, :-1], (1, 0), value=-1)
    counted = reaches(_rescored(backend, pairs, items.clamp(min=0)), threshold[:, None])
    return counts - (counted & distinct).sum(1)


class Rank(Op):
    differentiable = False

    def check(self, *args: Any) -> None:
        scoring, target, exclude = split(args)
        _check_exclude(scoring, exclude)
        checks.indices("target", target, scoring.u, listed=False)

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        return [(args[0].shape[:-1], torch.int64)]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        scoring, target, exclude = split(args)
        logits, own = _plain_logits(_pairs(None, scoring)), target.reshape(-1, 1).long()
        rivals = reaches(_without(_without(logits, exclude), own), logits.gather(1, own))
        return [(1 + rivals.sum(1)).reshape(target.shape)]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        scoring, target, exclude = split(args)
        pairs, items = _pairs(backend, scoring), len(scoring.v)
        own = checks.in_range("target", target.reshape(-1, 1), items)
        threshold = _rescored(backend, pairs, own)[:, 0]
        exclude = _excluded(exclude, items)
        if exclude is not None:
            exclude = exclude.masked_fill(exclude == own, -1)
        # The count includes the target, unless its bias removes it.
        ranks = _count(backend, pairs, threshold, exclude) + (threshold == -math.inf)
        return [ranks.view(target.shape)]


class Count(Op):
    """Takes reference, reference_bias and exclude."""

    differentiable = False

    def check(self, *args: Any) -> None:
        scoring, reference, bias, exclude = split(args)
        _check_exclude(scoring, exclude)
        u = scoring.u
        for name, value, shape in (
            ("reference", reference, u.shape),
            ("reference_bias", bias, u.shape[:-1]),
        ):
            if value is not None or name == "reference":
                checks.floats(name, value, u.device, axes=0)
                if value.shape != shape:
                    raise ValueError(
                        f"{name} must have shape {tuple(shape)}, got {tuple(value.shape)}"
                    )
        if reference.dtype != scoring.v.dtype:
            raise TypeError(f"reference must be {scoring.v.dtype} like v, got {reference.dtype}")

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        return [(args[0].shape[:-1], torch.int64)]

    def _against_reference(
        self, backend: Backend | None, pairs: Pairs, args: Sequence[Any]
    ) -> Pairs:
        scoring, reference, bias, _ = split(args)
        bias = None if bias is None else bias.detach().flatten()
        grouped = scoring._replace(v=by_query(reference.detach()), c=pairs.c, bias=bias).grouped()
        return pairs._replace(
            v=Side(grouped.v, radial(backend, grouped.v, grouped)), bias=grouped.bias
        )

    def plain(self, *args: Any) -> Sequence[Tensor]:
        pairs = _pairs(None, split(args)[0])
        own = torch.arange(pairs.shape[1], device=args[0].device)[:, None]
        threshold = dense.exact_logits(
            self._against_reference(None, pairs, args), (own * 0, own, own)
        )
        counted = reaches(_without(_plain_logits(pairs), args[-1]), threshold)
        return [counted.sum(1).reshape(args[0].shape[:-1])]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        pairs = _pairs(backend, split(args)[0])
        own = torch.arange(pairs.shape[1], device=args[0].device)[:, None]
        threshold = backend.rescore(self._against_reference(backend, pairs, args), own)[:, 0]
        counts = _count(backend, pairs, threshold, _excluded(args[-1], pairs.shape[2]))
        return [counts.view(args[0].shape[:-1])]


TOPK, RANK, COUNT = TopK("topk"), Rank("rank"), Count("count")
