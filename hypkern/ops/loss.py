"""Log-sum-exp and cross-entropy over the whole catalogue, streamed."""

import math
import numbers
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Needs, Normaliser, Pairs, Softmax
from hypkern.ops import checks
from hypkern.ops.op import Op, Spec
from hypkern.ops.score import add_gradients_at, logits_at
from hypkern.ops.scoring import Scoring, pairs_of, plain_logits, pull_back, radials_of, split


def _memo_spec(backend: Backend, scoring: Scoring, wanted: bool) -> Spec:
    width = backend.memo_width(scoring.u.shape[-1]) if wanted else 0
    return (math.prod(scoring.u.shape[:-1]), width), scoring.dtype


def _normaliser(
    backend: Backend, pairs: Pairs, skip: Tensor | None, total: bool, memo: Spec
) -> tuple[Tensor, Tensor | None, Tensor]:
    """`Backend.softmax` for any problem, with a memo that matches its spec."""
    like, (shape, _) = pairs.u.radial, memo
    if 0 in pairs.shape:
        found = Normaliser(like.new_full(shape[:1], -math.inf), like.new_zeros(shape[:1]), None)
    else:
        found = backend.softmax(pairs, skip, total, shape[1] > 0)
    return found.lse, found.total, like.new_empty(shape) if found.memo is None else found.memo


def _softmax(
    lse: Tensor, share: Tensor, uniform: Tensor | None, skip: Tensor | None, memo: Tensor
) -> Softmax:
    finite = lse.masked_fill(lse == -math.inf, 0)
    return Softmax(finite, share.contiguous(), uniform, skip, memo if memo.numel() else None)


def _plain_lse(logits: Tensor, skip: Tensor | None) -> Tensor:
    if skip is not None:
        items = torch.arange(logits.shape[1], device=logits.device)
        logits = logits.masked_fill(items == skip[:, None], -math.inf)
    # A row with no items left gives −inf with a gradient of 0, where torch's would be NaN.
    empty = (logits == -math.inf).all(1)
    return logits.masked_fill(empty[:, None], 0).logsumexp(1).masked_fill(empty, -math.inf)


class LogSumExp(Op):
    """The last argument says whether a backward pass may follow."""

    def check(self, *args: Any) -> None:
        scoring, skip, _ = split(args)
        scoring.check()
        if skip is not None:
            checks.indices("skip", skip, scoring.u, listed=False)

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        scoring, _, learning = split(args)
        shape, memo = scoring.u.shape[:-1], _memo_spec(backend, scoring, learning)
        return [(shape, scoring.dtype), (memo[0][:1], scoring.dtype), memo, *scoring.radial_specs()]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        scoring, skip, _ = split(args)
        found = _plain_lse(plain_logits(scoring)[0], None if skip is None else skip.flatten())
        return [found.reshape(scoring.u.shape[:-1])]

    def _skipped(self, scoring: Scoring, skip: Tensor | None) -> Tensor | None:
        return None if skip is None else checks.in_range("skip", skip.flatten(), len(scoring.v), -1)

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        scoring, skip, learning = split(args)
        pairs, spec = pairs_of(backend, scoring), _memo_spec(backend, scoring, learning)
        lse, _, memo = _normaliser(backend, pairs, self._skipped(scoring, skip), False, spec)
        return [lse.view(scoring.u.shape[:-1]).clone(), lse, memo, *radials_of(pairs, scoring)]

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        (scoring, skip, _), (lse, memo, *radials) = split(args), saved
        weights = _softmax(lse, grads[0].flatten(), None, self._skipped(scoring, skip), memo)
        pairs = pairs_of(backend, scoring, radials)
        return pull_back(backend, pairs, weights, Needs(*needs[:5])).for_arguments(args)


class _Batch:
    """The arguments of a cross-entropy, with the ignored rows made harmless."""

    def __init__(self, args: Sequence[Any]) -> None:
        scoring, target, ignore_index, self.reduction, self.smoothing, self.learning = split(args)
        self.shape = target.shape
        target = target.flatten().long()
        self.ignored = target == ignore_index
        self.target = target.masked_fill(self.ignored, 0)
        # Padding may hold anything, even NaN, and no result depends on it.
        u = scoring.u.masked_fill(self.ignored.view(*self.shape, 1), 0)
        self.scoring = scoring._replace(u=u)

    def checked_target(self) -> Tensor:
        return checks.in_range("target", self.target, len(self.scoring.v))

    def remaining(self) -> Tensor | int:
        """The number of items that label smoothing spreads over."""
        bias, dtype = self.scoring.bias, self.scoring.dtype
        return len(self.scoring.v) if bias is None else (bias != -math.inf).sum().to(dtype)

    def loss(self, others: Tensor, logit: Tensor, total: Tensor | None) -> Tensor:
        """The loss from the target's logit and the other items' log-sum-exp and sum.

        With the target kept apart, a tiny loss is as accurate as a large one.
        """
        odds = others - logit
        losses = torch.logaddexp(odds, torch.zeros_like(odds))
        if total is not None:
            spread = logit - (total + logit) / self.remaining()
            losses = losses + self.smoothing * spread.masked_fill(logit == -math.inf, 0)
        losses = losses.masked_fill(self.ignored, 0)
        if self.reduction == "none":
            return losses.view(self.shape).clone()
        return losses.sum() if self.reduction == "sum" else losses.sum() / (~self.ignored).sum()

    def row_weights(self, grad: Tensor) -> Tensor:
        """The gradient of each row's loss."""
        if self.reduction == "mean":
            grad = grad / (~self.ignored).sum()
        return torch.where(self.ignored, 0, grad.flatten())


class CrossEntropy(Op):
    """Takes target, ignore_index, reduction, label_smoothing, and whether a backward may follow."""

    def check(self, *args: Any) -> None:
        scoring, target, ignore_index, reduction, smoothing, _ = split(args)
        scoring.check()
        checks.indices("target", target, scoring.u, listed=False)
        checks.integer("ignore_index", ignore_index)
        checks.one_of("reduction", reduction, ("mean", "sum", "none"))
        if not isinstance(smoothing, numbers.Real) or not 0 <= float(smoothing) <= 1:
            raise ValueError(f"label_smoothing must lie between 0 and 1, got {smoothing!r}")
        if len(scoring.v) == 0 and target.numel():
            raise IndexError(f"target has nothing to name: v has shape {tuple(scoring.v.shape)}")

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        scoring, target, _, reduction, smoothing, learning = split(args)
        memo = _memo_spec(backend, scoring, learning and not smoothing)
        per_row = (memo[0][:1], scoring.dtype)
        result = (target.shape if reduction == "none" else (), scoring.dtype)
        return [result, per_row, per_row, memo, *scoring.radial_specs()]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        batch = _Batch(args)
        logits = plain_logits(batch.scoring)[0]
        logit = logits.gather(1, batch.target[:, None])[:, 0]
        total = None
        if batch.smoothing:
            total = logits.masked_fill(logits == -math.inf, 0).sum(1) - logit
        # Held finite, as the second derivative of `logaddexp` is NaN at −inf.
        others = _plain_lse(logits, batch.target).clamp(min=-1e30)
        return [batch.loss(others, logit, total)]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        batch = _Batch(args)
        scoring, target, smooth = batch.scoring, batch.checked_target(), bool(batch.smoothing)
        pairs = pairs_of(backend, scoring)
        logit = logits_at(backend, scoring.grouped(), target[:, None])[:, 0]
        spec = _memo_spec(backend, scoring, batch.learning and not smooth)
        others, total, memo = _normaliser(backend, pairs, target, smooth, spec)
        loss = batch.loss(others, logit, total if smooth else None)
        return [loss, others, others - logit, memo, *radials_of(pairs, scoring)]

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        batch, (others, odds, memo, *radials) = _Batch(args), saved
        target, weight = batch.checked_target(), batch.row_weights(grads[0])
        share = (weight * odds.sigmoid()).masked_fill(batch.ignored, 0)
        on_target, uniform = -share, None
        if batch.smoothing:
            uniform = weight * -batch.smoothing / batch.remaining()
            on_target = on_target + weight * batch.smoothing + uniform
        pairs = pairs_of(backend, batch.scoring, radials)
        weights = _softmax(others, share, uniform, target, memo)
        totals = pull_back(backend, pairs, weights, Needs(*needs[:5]))
        grouped = batch.scoring.grouped()
        add_gradients_at(backend, grouped, target[:, None], on_target[:, None], totals)
        return totals.for_arguments(args)


LOGSUMEXP, CROSS_ENTROPY = LogSumExp("logsumexp"), CrossEntropy("cross_entropy")
