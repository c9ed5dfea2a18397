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
from hypkern.ops.prologue import grouped_of, pairs_of, plain_logits, radials_of
from hypkern.ops.score import add_gradients_at, logits_at
from hypkern.ops.scoring import Scoring, split
from hypkern.ops.totals import pull_back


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
        pairs = pairs_of(backend, scoring, prologues=("kept", "kept"))
        spec = _memo_spec(backend, scoring, learning)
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
    """The arguments of a cross-entropy, with the ignored rows made harmless.

    `checked` is for the kernels: it fails for a target that is out of range.
    """

    def __init__(self, args: Sequence[Any], checked: bool = True) -> None:
        scoring, target, ignore_index, self.reduction, self.smoothing, self.learning = split(args)
        self.scoring, self.shape, self.target = scoring, target.shape, target.flatten().long()
        self.ignored: Tensor | None = None
        items = scoring.v.shape[0]
        if checked and target.is_cpu and target.numel():
            # The usual batch ignores no row, and for a small one the masks cost more than the sums.
            least, most = map(int, target.aminmax())
            if least >= 0 and most < items and not least <= ignore_index <= most:
                self.target = self.target.contiguous()
                return
        self.ignored = self.target == ignore_index
        self.target = self.blanked(self.target)
        if checked:
            self.target = checks.in_range("target", self.target, items)
        # Padding may hold anything, even NaN, and no result depends on it.
        u = scoring.u.masked_fill(self.ignored.view(*self.shape, 1), 0)
        self.scoring = scoring._replace(u=u)

    def blanked(self, per_row: Tensor) -> Tensor:
        return per_row if self.ignored is None else per_row.masked_fill(self.ignored, 0)

    def counted(self) -> Tensor | int:
        """The number of rows that are not ignored."""
        return self.target.numel() if self.ignored is None else (~self.ignored).sum()

    def remaining(self) -> Tensor | int:
        """The number of items that label smoothing spreads over."""
        bias, dtype = self.scoring.bias, self.scoring.dtype
        return len(self.scoring.v) if bias is None else (bias != -math.inf).sum().to(dtype)

    def loss(self, odds: Tensor, logit: Tensor, total: Tensor | None) -> Tensor:
        """The loss from the log odds against the target, its logit, and the other logits' sum.

        With the target kept apart, a tiny loss is as accurate as a large one.
        """
        losses = torch.logaddexp(odds, torch.zeros_like(odds))
        if total is not None:
            spread = logit - (total + logit) / self.remaining()
            losses = losses + self.smoothing * spread.masked_fill(logit == -math.inf, 0)
        losses = self.blanked(losses)
        if self.reduction == "none":
            return losses.view(self.shape).clone()
        return losses.sum() if self.reduction == "sum" else losses.sum() / self.counted()

    def row_weights(self, grad: Tensor) -> Tensor:
        """The gradient of each row's loss."""
        if self.reduction == "mean":
            grad = grad / self.counted()
        return self.blanked(grad.flatten().expand(self.target.shape))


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
        batch = _Batch(args, checked=False)
        logits = plain_logits(batch.scoring)[0]
        logit = logits.gather(1, batch.target[:, None])[:, 0]
        total = None
        if batch.smoothing:
            total = logits.masked_fill(logits == -math.inf, 0).sum(1) - logit
        # Held finite, as the second derivative of `logaddexp` is NaN at −inf.
        others = _plain_lse(logits, batch.target).clamp(min=-1e30)
        return [batch.loss(others - logit, logit, total)]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        batch = _Batch(args)
        scoring, target, smooth = batch.scoring, batch.target, bool(batch.smoothing)
        pairs = pairs_of(backend, scoring, prologues=("kept", "kept"))
        logit = logits_at(backend, grouped_of(pairs), target[:, None])[:, 0]
        spec = _memo_spec(backend, scoring, batch.learning and not smooth)
        others, total, memo = _normaliser(backend, pairs, target, smooth, spec)
        odds = others - logit
        loss = batch.loss(odds, logit, total if smooth else None)
        return [loss, others, odds, memo, *radials_of(pairs, scoring)]

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        batch, (others, odds, memo, *radials) = _Batch(args), saved
        target, weight = batch.target, batch.row_weights(grads[0])
        share = batch.blanked(weight * odds.sigmoid())
        on_target, uniform = -share, None
        if batch.smoothing:
            uniform = weight * -batch.smoothing / batch.remaining()
            on_target = on_target + weight * batch.smoothing + uniform
        pairs = pairs_of(backend, batch.scoring, radials)
        weights = _softmax(others, share, uniform, target, memo)
        totals = pull_back(backend, pairs, weights, Needs(*needs[:5]))
        add_gradients_at(backend, grouped_of(pairs), target[:, None], on_target[:, None], totals)
        return totals.for_arguments(args)


LOGSUMEXP, CROSS_ENTROPY = LogSumExp("logsumexp"), CrossEntropy("cross_entropy")
