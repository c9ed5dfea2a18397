"""Scores of all pairs, and of chosen pairs."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.plain import evaluate
from hypkern.backends.problem import Needs
from hypkern.formulas.exact import PAIR
from hypkern.formulas.kernel import KERNELS
from hypkern.ops import checks
from hypkern.ops.op import Op, Spec
from hypkern.ops.prologue import pairs_of, plain_logits, radials_of
from hypkern.ops.scoring import Scoring, split
from hypkern.ops.totals import Totals, pull_back

# How many elements of per-pair gradients exist at once: a CPU wants them to stay in its cache.
_CHUNK = {"cpu": 1 << 19}
_GPU_CHUNK = 1 << 22


class Score(Op):
    def check(self, *args: Any) -> None:
        Scoring(*args).check(batched=True)

    def _shape(self, scoring: Scoring) -> tuple[int, ...]:
        u, v = scoring.u, scoring.v
        leading = u.shape[:-1] if v.ndim == 2 else (*scoring.batch(), *u.shape[-2:-1])
        return (*leading, v.shape[-2])

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        scoring = Scoring(*args)
        return [(self._shape(scoring), scoring.dtype), *scoring.radial_specs()]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        scoring = Scoring(*args)
        return [plain_logits(scoring).reshape(self._shape(scoring))]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        scoring = Scoring(*args)
        pairs = pairs_of(backend, scoring, prologues=("kept", "kept"))
        out = backend.empty(self._shape(scoring), pairs.dtype, scoring.u.device)
        if out.numel():
            backend.scores(pairs, out)
        return [out, *radials_of(pairs, scoring)]

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        pairs = pairs_of(backend, Scoring(*args), saved)
        weights = grads[0].reshape(pairs.shape)
        return pull_back(backend, pairs, weights, Needs(*needs[:5])).for_arguments(args)


class Cdist(Score):
    """The negative distance at a scale of −1, which only this op may pass."""

    def check(self, *args: Any) -> None:
        super().check(*Scoring(*args)._replace(scale=1.0))


def _pair_inputs(grouped: Scoring, u: Tensor, v: Tensor, bias: Tensor | None) -> list[Any]:
    margins = PAIR[grouped.coords].margins([u, v], grouped.dtype)
    offset = 0.0 if bias is None else bias[..., None]
    return [u, v, grouped.c, grouped.scale, offset, grouped.kind_number, *margins]


def _launch_at(
    backend: Backend, grouped: Scoring, queries: slice, index: Tensor, rest: Sequence[Any]
) -> None:
    """Run the pair kernel on items `index` [b, K]: forward for one operand in `rest`, else back."""
    bias = None if grouped.bias is None else grouped.bias[0]
    inputs = _pair_inputs(grouped, grouped.u[0, queries, None], grouped.v[0], bias)
    kernel = KERNELS[PAIR[grouped.coords].name, len(rest) > 1]
    backend.launch(kernel, (*inputs, *rest), index.shape, index, (1,) if bias is None else (1, 4))


def logits_at(backend: Backend, grouped: Scoring, index: Tensor) -> Tensor:
    """[B, K] logits of the items `index`, which are in range."""
    out = torch.empty(index.shape, dtype=grouped.dtype, device=index.device)
    _launch_at(backend, grouped, slice(None), index, [out])
    return out


def add_gradients_at(
    backend: Backend,
    grouped: Scoring,
    index: Tensor,
    weights: Tensor,
    totals: Totals,
    item_rows: Tensor | None = None,
) -> None:
    """Add the gradients of Σ weights · `logits_at` to `totals`.

    If `item_rows` [B, K, d] is given, each pair's gradient for its item is written there instead.
    """
    (count, width), d = index.shape, grouped.u.shape[-1]
    step = max(_CHUNK.get(index.device.type, _GPU_CHUNK) // max(width * d, 1), 1)
    buffers = [
        None if total is None else weights.new_empty((min(step, count), width, size))
        for total, size in zip(totals, (d, d, 1, 1, 1), strict=True)
    ]
    for start in range(0, count, step):
        queries = slice(start, start + step)
        items = index[queries]
        u, v, c, scale, bias = (None if x is None else x[: len(items)] for x in buffers)
        v = v if item_rows is None else item_rows[queries]
        _launch_at(backend, grouped, queries, items, [weights[queries], u, v, c, scale, bias])
        if totals.u is not None and u is not None:
            totals.u[0, queries] += u.sum(1)
        for total, part in ((totals.c, c), (totals.scale, scale)):
            if total is not None and part is not None:
                total += part.sum()
        for total, part in ((totals.v, v), (totals.bias, bias)):
            if total is not None and part is not None:
                _add_rows(total[0], items.flatten(), part.view(items.numel(), *total.shape[2:]))


def _add_rows(table: Tensor, index: Tensor, rows: Tensor) -> None:
    if table.is_cpu:
        table.index_add_(0, index, rows)
    else:  # On a GPU `index_add_` adds in any order, and this in a fixed one.
        table.index_put_((index,), rows, accumulate=True)


def _through_used_rows(
    backend: Backend, grouped: Scoring, index: Tensor, weights: Tensor, needs: Needs
) -> Totals:
    """The gradients of Σ weights · `logits_at`, with wide sums only for the items that it names."""
    used, index = index.unique(return_inverse=True)
    bias = None if grouped.bias is None else grouped.bias[:, used]
    part = grouped._replace(v=grouped.v[:, used], bias=bias)
    totals = Totals.zeros(backend, part, needs)
    add_gradients_at(backend, part, index, weights, totals)

    def spread(grad: Tensor | None, like: Any) -> Tensor | None:
        if grad is None:
            return None
        whole = backend.empty(like.shape, like.dtype, like.device).zero_()
        return whole.index_copy_(1, used, grad.to(like.dtype))

    return totals._replace(v=spread(totals.v, grouped.v), bias=spread(totals.bias, grouped.bias))


def plain_logits_at(grouped: Scoring, index: Tensor) -> Tensor:
    """`logits_at` in plain PyTorch. The lookup itself refuses an index that is out of range."""
    embed, index = torch.nn.functional.embedding, index.long()
    bias = None if grouped.bias is None else embed(index, grouped.bias.mT)[..., 0]
    inputs = _pair_inputs(grouped, grouped.u[0, :, None], embed(index, grouped.v[0]), bias)
    return evaluate(PAIR[grouped.coords], inputs)[0]


def by_query(index: Tensor) -> Tensor:
    """[..., K] as [B, K]."""
    return index.reshape(math.prod(index.shape[:-1]), index.shape[-1])


class ScoreAt(Op):
    def check(self, *args: Any) -> None:
        scoring, index, _ = split(args)
        scoring.check()
        checks.indices("index", index, scoring.u, listed=True)

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        scoring, index, _ = split(args)
        return [(index.shape, scoring.dtype)]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        scoring, index, _ = split(args)
        return [plain_logits_at(scoring.grouped(), by_query(index)).reshape(index.shape)]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        scoring, index, _ = split(args)
        items = checks.in_range("index", by_query(index), len(scoring.v))
        return [logits_at(backend, scoring.grouped(), items).view(index.shape).detach()]

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        scoring, index, sparse = split(args)
        v, grouped, sparse = scoring.v, scoring.grouped(), sparse and needs[1]
        items = checks.in_range("index", by_query(index), len(v))
        wanted = Needs(*needs[:5])._replace(v=needs[1] and not sparse)
        if wanted.v and v.is_cpu and v.dtype != grouped.dtype and 4 * items.numel() < len(v):
            totals = _through_used_rows(backend, grouped, items, by_query(grads[0]), wanted)
            return totals.for_arguments(args)
        totals = Totals.zeros(backend, grouped, wanted)
        rows = v.new_empty((*items.shape, v.shape[1])) if sparse else None
        add_gradients_at(backend, grouped, items, by_query(grads[0]), totals, rows)
        found = totals.for_arguments(args)
        if rows is not None:
            found[1] = torch.sparse_coo_tensor(
                items.view(1, -1).clone(), rows.flatten(0, 1), v.shape, check_invariants=False
            )
        return found


SCORE, CDIST, SCORE_AT = Score("score"), Cdist("cdist"), ScoreAt("score_at")
