"""Log-sum-exp and cross-entropy over the whole catalogue, without the matrix of scores."""

import math
import numbers
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.ordering import without
from hypkern.backends.problem import Gradients, Problem, SoftmaxSums, SoftmaxWeights, Spec
from hypkern.backends.torch import plain
from hypkern.catalogue.op import (
    CatalogueOp,
    check_problem,
    check_problem_numbers,
    grouped,
    needs_of,
    ungrouped,
    unswept_saved,
    weighted_gradients,
    zero_gradients,
)
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Plan


def _empty_sums(backend: Backend, problem: Problem, softmax_backward: bool) -> SoftmaxSums:
    """The sums of a problem with no queries or no items."""
    zeros = problem.new_empty(problem.shape[1]).zero_()
    return SoftmaxSums(zeros - math.inf, zeros, unswept_saved(backend, problem, softmax_backward))


def _softmax_weights(
    lse: Tensor, factor: Tensor, uniform: Tensor | None, skip: Tensor | None
) -> SoftmaxWeights:
    return SoftmaxWeights(lse.masked_fill(lse == -math.inf, 0), factor.contiguous(), uniform, skip)


def _plain_lse(logits: Tensor, skip: Tensor | None) -> Tensor:
    logits = without(logits, None if skip is None else skip.reshape(-1, 1))
    # A row with no items left gives −inf with a gradient of 0, where torch's would be NaN.
    empty = (logits == -math.inf).all(1)
    return logits.masked_fill(empty[:, None], 0).logsumexp(1).masked_fill(empty, -math.inf)


def _checked_skip(problem: Problem, skip: Tensor | None) -> Tensor | None:
    return None if skip is None else checks.in_range("skip", skip.flatten(), problem.v.shape[0], -1)


class LogSumExp(CatalogueOp):
    """`needs_grad` says whether a backward pass may follow."""

    def check(self, problem: Problem, skip: Tensor | None, needs_grad: bool) -> None:
        check_problem(problem)
        if skip is not None:
            checks.indices("skip", skip, problem.u, listed=False)

    def specs(
        self, backend: Backend, problem: Problem, skip: Tensor | None, needs_grad: bool
    ) -> list[Spec]:
        shape, saved = problem.u.shape[:-1], backend.saved_specs(grouped(problem), needs_grad)
        return [(shape, problem.dtype), ((math.prod(shape),), problem.dtype), *saved]

    def plain(self, problem: Problem, skip: Tensor | None, needs_grad: bool) -> Sequence[Tensor]:
        return [_plain_lse(plain.logits(grouped(problem))[0], skip).reshape(problem.u.shape[:-1])]

    def forward(
        self, plan: Plan, problem: Problem, skip: Tensor | None, needs_grad: bool
    ) -> Sequence[Tensor]:
        shape, skip = problem.u.shape[:-1], _checked_skip(problem, skip)
        problem = grouped(problem)
        if 0 in problem.shape:
            lse, _, saved = _empty_sums(plan.backend, problem, needs_grad)
        else:
            lse, _, saved = plan.backend.softmax_sums(problem, skip, False, needs_grad)
        return [lse.view(shape).clone(), lse, *saved]

    def backward(
        self, plan: Plan, call: Backward, problem: Problem, skip: Tensor | None, needs_grad: bool
    ) -> Gradients:
        lse, *saved = call.saved
        weights = _softmax_weights(lse, call.grads[0].flatten(), None, _checked_skip(problem, skip))
        found = weighted_gradients(plan.backend, grouped(problem), saved, weights, needs_of(call))
        return ungrouped(found, problem)


class LossOptions(NamedTuple):
    """The arguments of a cross-entropy that follow its `Problem`."""

    target: Tensor
    ignore_index: int
    reduction: str
    smoothing: float | None  # None for no label smoothing
    needs_grad: bool  # whether a backward pass may follow

    @property
    def softmax_backward(self) -> bool:
        return self.needs_grad and self.smoothing is None


class _Batch:
    """The queries and targets of a cross-entropy, with the ignored rows made harmless.

    `checked` is for the kernels: it fails for a target that is out of range.
    """

    def __init__(self, problem: Problem, options: LossOptions, checked: bool = True) -> None:
        self.options, self.target, items = (
            options,
            options.target.flatten().long(),
            problem.v.shape[0],
        )
        self.ignored: Tensor | None = None
        if checked and self._all_valid(items):
            self.target = self.target.contiguous()
        else:
            self.ignored = self.target == options.ignore_index
            self.target = self.zero_ignored(self.target)
            if checked:
                self.target = checks.in_range("target", self.target, items)
            # Padding may hold anything, even NaN, and no result depends on it.
            ignored = self.ignored.view(*options.target.shape, 1)
            problem = problem._replace(u=problem.u.masked_fill(ignored, 0))
        self.problem = grouped(problem)

    def _all_valid(self, items: int) -> bool:
        """The usual batch ignores no row, and for a small one the masks cost more than the sums."""
        if not (self.target.is_cpu and self.target.numel()):
            return False
        least, most = map(int, self.target.aminmax())
        return least >= 0 and most < items and not least <= self.options.ignore_index <= most

    def zero_ignored(self, per_row: Tensor) -> Tensor:
        return per_row if self.ignored is None else per_row.masked_fill(self.ignored, 0)

    def counted_rows(self) -> Tensor | int:
        return self.target.numel() if self.ignored is None else (~self.ignored).sum()

    def smoothed_items(self) -> Tensor | int:
        """The number of items that label smoothing spreads over."""
        bias, dtype = self.problem.bias, self.problem.dtype
        return self.problem.shape[2] if bias is None else (bias != -math.inf).sum().to(dtype)

    def loss(self, log_odds: Tensor, logit: Tensor, total: Tensor | None) -> Tensor:
        """The loss from the log odds against the target, its logit, and the other logits' sum.

        With the target kept apart, a tiny loss is as accurate as a large one.
        """
        losses, reduction = (
            torch.logaddexp(log_odds, torch.zeros_like(log_odds)),
            self.options.reduction,
        )
        if total is not None and self.options.smoothing is not None:
            above_mean = logit - (total + logit) / self.smoothed_items()
            losses = losses + self.options.smoothing * above_mean.masked_fill(logit == -math.inf, 0)
        losses = self.zero_ignored(losses)
        if reduction == "none":
            return losses.view(self.options.target.shape).clone()
        return losses.sum() if reduction == "sum" else losses.sum() / self.counted_rows()

    def row_weights(self, grad: Tensor) -> Tensor:
        """The gradient of each row's loss."""
        if self.options.reduction == "mean":
            grad = grad / self.counted_rows()
        return self.zero_ignored(grad.flatten().expand(self.target.shape))


class CrossEntropy(CatalogueOp):
    def unflatten(self, args: Sequence[Any]) -> Sequence[Any]:
        problem, *options = super().unflatten(args)
        return problem, LossOptions._make(options)

    def check(self, problem: Problem, options: LossOptions) -> None:
        check_problem(problem)
        checks.indices("target", options.target, problem.u, listed=False)
        checks.integer("ignore_index", options.ignore_index)
        checks.one_of("reduction", options.reduction, ("mean", "sum", "none"))
        if problem.v.shape[0] == 0 and options.target.numel():
            raise IndexError(f"target has nothing to name: v has shape {tuple(problem.v.shape)}")

    def check_numbers(self, problem: Problem, options: LossOptions) -> None:
        check_problem_numbers(problem)
        smoothing: Any = options.smoothing
        if smoothing is not None and not (
            isinstance(smoothing, numbers.Real) and 0 <= float(smoothing) <= 1
        ):
            raise ValueError(f"label_smoothing must lie between 0 and 1, got {smoothing!r}")

    def specs(self, backend: Backend, problem: Problem, options: LossOptions) -> list[Spec]:
        shape = options.target.shape
        result = (shape if options.reduction == "none" else (), problem.dtype)
        per_row = ((math.prod(shape),), problem.dtype)
        saved = backend.saved_specs(grouped(problem), options.softmax_backward)
        return [result, per_row, per_row, *saved]

    def plain(self, problem: Problem, options: LossOptions) -> Sequence[Tensor]:
        batch = _Batch(problem, options, checked=False)
        logits = plain.logits(batch.problem)[0]
        logit = logits.gather(1, batch.target[:, None])[:, 0]
        total = None
        if options.smoothing is not None:
            total = logits.masked_fill(logits == -math.inf, 0).sum(1) - logit
        # Kept finite, as the second derivative of `logaddexp` is NaN at −inf.
        others = _plain_lse(logits, batch.target).clamp(min=-1e30)
        return [batch.loss(others - logit, logit, total)]

    def forward(self, plan: Plan, problem: Problem, options: LossOptions) -> Sequence[Tensor]:
        batch, smoothed = _Batch(problem, options), options.smoothing is not None
        backend, problem, softmax_backward = plan.backend, batch.problem, options.softmax_backward
        if 0 in problem.shape:
            logit, sums = problem.new_empty(0), _empty_sums(backend, problem, softmax_backward)
        else:
            logit, sums = backend.target_softmax_sums(
                problem, batch.target, smoothed, softmax_backward
            )
        others, total, saved = sums
        log_odds = others - logit
        return [batch.loss(log_odds, logit, total), others, log_odds, *saved]

    def backward(
        self, plan: Plan, call: Backward, problem: Problem, options: LossOptions
    ) -> Gradients:
        batch, (others, log_odds, *saved) = _Batch(problem, options), call.saved
        backend, needs = plan.backend, needs_of(call)
        if 0 in batch.problem.shape:
            return ungrouped(zero_gradients(backend, batch.problem, needs), problem)
        weight = batch.row_weights(call.grads[0])
        on_others = batch.zero_ignored(weight * log_odds.sigmoid())
        on_target, uniform = -on_others, None
        if options.smoothing is not None:
            uniform = weight * -options.smoothing / batch.smoothed_items()
            on_target = on_target + weight * options.smoothing + uniform
        weights = _softmax_weights(others, on_others, uniform, batch.target)
        found = backend.target_gradients(batch.problem, saved, weights, on_target, needs)
        return ungrouped(found, problem)


LOGSUMEXP, CROSS_ENTROPY = LogSumExp("logsumexp"), CrossEntropy("cross_entropy")
