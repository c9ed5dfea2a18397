"""Log-sum-exp and cross-entropy over the whole catalogue, without the matrix of scores."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern.backends import chosen_pairs
from hypkern.backends.base import Backend
from hypkern.backends.exclusions import Exclusions
from hypkern.backends.ordering import listed
from hypkern.backends.problem import Gradients, Problem, SoftmaxSums, SoftmaxWeights, Spec
from hypkern.backends.score_blocks import zero_gradients
from hypkern.catalogue.exclude import check_exclude, checked_exclusions, plain_mask
from hypkern.catalogue.op import (
    CatalogueOp,
    check_problem,
    check_problem_numbers,
    grouped,
    needs_of,
    serving,
    shaped_as,
    ungrouped,
    unswept_saved,
)
from hypkern.catalogue.score import dense_logits
from hypkern.catalogue.target_loss import REDUCTIONS, TargetLoss, check_smoothing
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Plan


def plain_lse(logits: Tensor) -> Tensor:
    """Along the rows. An empty sum gives −inf with a gradient of 0, where torch's would be NaN."""
    empty = (logits == -math.inf).all(1)
    return logits.masked_fill(empty[:, None], 0).logsumexp(1).masked_fill(empty, -math.inf)


def _plain_sums(
    logits: Tensor, skip: Tensor | None, exclude: Tensor | None, starts: Tensor | None, total: bool
) -> list[Tensor]:
    """The [B] log-sum-exps and, with `total`, the sums of the logits and `_smoothed_items`."""
    mask = plain_mask(logits, exclude, starts)
    if skip is not None:
        mask = mask | listed(skip.reshape(-1, 1), logits.shape[1])
    lse = plain_lse(logits.masked_fill(mask, -math.inf))
    if not total:
        return [lse]
    mask = mask | (logits == -math.inf)
    items = (~mask).sum(1) if skip is None else (~mask).sum(1) + (skip.flatten() >= 0)
    return [lse, logits.masked_fill(mask, 0).sum(1), items.to(lse.dtype)]


def _smoothed_items(
    problem: Problem, target: Tensor | None, exclusions: Exclusions | None
) -> Tensor | float:
    """The number of items that label smoothing spreads over, for all queries or [B, 1] for each."""
    live = None if problem.bias is None else problem.bias[0] != -math.inf
    items = float(problem.shape[2]) if live is None else live.sum().to(problem.dtype)
    if exclusions is None:
        return items
    lost = exclusions.distinct()
    if target is not None:
        lost = lost & (exclusions.items != target[exclusions.queries])
    if live is not None:
        lost = lost & live[exclusions.items]
    return items - exclusions.count_where(lost).to(problem.dtype).unsqueeze(1)


def _saved_specs(
    backend: Backend, problem: Problem, exclude: Tensor | None, softmax_backward: bool
) -> list[Spec]:
    """What the backend saves for a grouped problem."""
    if exclude is not None and exclude.numel():
        return []
    return serving(backend, problem).saved_specs(problem, softmax_backward)


def _empty_sums(problem: Problem, specs: list[Spec]) -> SoftmaxSums:
    """The sums of a problem with no queries or no items."""
    zeros = problem.new_empty(problem.shape[1]).zero_()
    return SoftmaxSums(zeros - math.inf, zeros, unswept_saved(problem, specs))


class SumOptions(NamedTuple):
    """The arguments of a log-sum-exp that follow its `Problem`."""

    skip: Tensor | None
    exclude: Tensor | None
    starts: Tensor | None
    needs_grad: bool  # whether a backward pass may follow

    def checked(self, items: int) -> tuple[Tensor | None, Exclusions | None]:
        skip = self.skip
        skip = None if skip is None else checks.in_range("skip", skip.flatten(), items, -1)
        return skip, checked_exclusions(self.exclude, self.starts, items)


class LogSumExp(CatalogueOp):
    """With `with_total` it also gives what label smoothing needs: see `TargetLoss`."""

    options = SumOptions

    def __init__(self, name: str, with_total: bool = False) -> None:
        super().__init__(name)
        self.with_total, self.num_outputs = with_total, 3 if with_total else 1

    def check(self, problem: Problem, options: SumOptions) -> None:
        check_problem(problem)
        check_exclude(problem, options.exclude, options.starts)
        if options.skip is not None:
            checks.indices("skip", options.skip, problem.u, listed=False)

    def specs(self, backend: Backend, problem: Problem, options: SumOptions) -> list[Spec]:
        shape, dtype = problem.u.shape[:-1], problem.dtype
        softmax_backward = self._softmax_backward(options)
        saved = _saved_specs(backend, grouped(problem), options.exclude, softmax_backward)
        return [*[(shape, dtype)] * self.num_outputs, ((math.prod(shape),), dtype), *saved]

    def _softmax_backward(self, options: SumOptions) -> bool:
        return options.needs_grad and not self.with_total

    def plain(self, problem: Problem, options: SumOptions) -> Sequence[Tensor]:
        logits, (skip, exclude, starts, _) = dense_logits(grouped(problem)), options
        sums = _plain_sums(logits, skip, exclude, starts, self.with_total)
        return [x.reshape(problem.u.shape[:-1]) for x in sums]

    def forward(self, plan: Plan, given: Problem, options: SumOptions) -> Sequence[Tensor]:
        problem, (skip, exclusions) = grouped(given), options.checked(given.v.shape[0])
        backend, with_total = serving(plan.backend, problem), self.with_total
        softmax_backward = self._softmax_backward(options)
        if 0 in problem.shape:
            specs = _saved_specs(plan.backend, problem, options.exclude, softmax_backward)
            lse, total, saved = _empty_sums(problem, specs)
        elif exclusions is None:
            lse, total, saved = backend.softmax_sums(problem, skip, with_total, softmax_backward)
        else:
            lse, total, saved = backend.softmax_sums_excluding(
                problem, skip, with_total, exclusions
            )
        sums = [lse]
        if with_total and total is not None:
            items = lse.new_zeros(len(lse), 1) + _smoothed_items(problem, skip, exclusions)
            sums += [total, items]
        outputs = [shaped_as(x, given.u.shape[:-1]) for x in sums]
        return [*outputs, lse.masked_fill(lse == -math.inf, 0), *saved]

    def backward(
        self, plan: Plan, call: Backward, given: Problem, options: SumOptions
    ) -> Gradients:
        problem, (skip, exclusions) = grouped(given), options.checked(given.v.shape[0])
        backend, needs, (lse, *saved) = serving(plan.backend, problem), needs_of(call), call.saved
        factor, *uniform = (grad.flatten().contiguous() for grad in call.grads[:2])
        weights = SoftmaxWeights(lse, factor, uniform[0] if uniform else None, skip)
        if 0 in problem.shape:
            found = zero_gradients(backend, problem, needs)
        elif exclusions is None:
            found = backend.gradients(problem, saved, weights, needs)
        else:
            found = backend.gradients_excluding(problem, weights, needs, exclusions)
        return ungrouped(found, given)


class LossOptions(NamedTuple):
    """The arguments of a cross-entropy that follow its `Problem`."""

    target: Tensor
    exclude: Tensor | None
    starts: Tensor | None
    ignore_index: int
    reduction: str
    smoothing: float
    smoothed: bool  # whether that is not 0; a compiled graph knows this, but not the float
    needs_grad: bool  # whether a backward pass may follow

    @property
    def softmax_backward(self) -> bool:
        return self.needs_grad and not self.smoothed


class _Batch(NamedTuple):
    """The targets of a cross-entropy."""

    kept: Tensor | None  # [B, 1]: the queries that are not ignored, unless all are known to be kept
    target: Tensor  # [B], with 0 for the others
    share: Tensor | float  # [B, 1]: the weight of each query's loss in the result

    @classmethod
    def masked(cls, options: LossOptions, dtype: torch.dtype) -> "_Batch":
        target = options.target.flatten().long()
        kept = target != options.ignore_index
        column = kept.unsqueeze(1)
        share = column / kept.sum(dtype=dtype) if options.reduction == "mean" else column.to(dtype)
        return cls(column, target * kept, share)

    @classmethod
    def checked(cls, backend: Backend, problem: Problem, options: LossOptions) -> "_Batch":
        """The same, having failed for a target that is out of range."""
        items, target = problem.v.shape[1], options.target
        if backend.runs_on_host and (count := target.numel()):
            # The usual batch ignores no query, and for a small one the masks cost the most.
            target = target if target.ndim == 1 else target.flatten()
            least, most = checks.extremes(target)
            if least >= 0 and most < items and not least <= options.ignore_index <= most:
                share = 1 / count if options.reduction == "mean" else 1.0
                return cls(None, target.long().contiguous(), share)
        kept, target, shares = cls.masked(options, problem.dtype)
        return cls(kept, checks.in_range("target", target, items), shares)

    def without_padding(self, problem: Problem) -> Problem:
        """An ignored query may hold anything, even NaN, and no result depends on it."""
        if self.kept is None:
            return problem
        c = problem.c
        if isinstance(c, Tensor) and problem.per_query:
            c = c.where(self.kept.t(), 0)
        return problem._replace(u=problem.u.where(self.kept, 0), c=c)


def _reduced(losses: Tensor, options: LossOptions) -> Tensor:
    if options.reduction == "none":
        return losses.view(options.target.shape)
    empty_mean = options.reduction == "mean" and not losses.shape[0]
    return losses.mean() if empty_mean else losses.sum()


class CrossEntropy(CatalogueOp):
    options = LossOptions

    def check(self, problem: Problem, options: LossOptions) -> None:
        check_problem(problem)
        checks.indices("target", options.target, problem.u, listed=False)
        check_exclude(problem, options.exclude, options.starts)
        checks.integer("ignore_index", options.ignore_index)
        checks.one_of("reduction", options.reduction, REDUCTIONS)
        if problem.v.shape[0] == 0 and options.target.numel():
            raise IndexError(f"target has nothing to name: v has shape {tuple(problem.v.shape)}")

    def check_numbers(self, problem: Problem, options: LossOptions) -> None:
        check_problem_numbers(problem)
        check_smoothing(options.smoothing)

    def specs(self, backend: Backend, problem: Problem, options: LossOptions) -> list[Spec]:
        shape, dtype = options.target.shape, problem.dtype
        result, count = (shape if options.reduction == "none" else (), dtype), math.prod(shape)
        batch = [((count, 1), torch.bool), ((count,), torch.int64), ((count, 1), dtype)]
        saved = _saved_specs(backend, grouped(problem), options.exclude, options.softmax_backward)
        sums = [((count, 1), dtype), ((count, 1), dtype), ((count,), dtype)]
        return [result, *sums, *([] if backend.runs_on_host else batch), *saved]

    def plain(self, problem: Problem, options: LossOptions) -> Sequence[Tensor]:
        batch = _Batch.masked(options, problem.dtype)
        logits, own = dense_logits(batch.without_padding(grouped(problem))), batch.target[:, None]
        sums = _plain_sums(logits, own, options.exclude, options.starts, options.smoothed)
        others, *rest = (x[:, None] for x in sums)
        total, items = rest or (0.0, 1.0)
        step = TargetLoss(
            others, logits.gather(1, own), total, batch.share, options.smoothing, items
        )
        return [_reduced(step.plain(), options)]

    def forward(self, plan: Plan, given: Problem, options: LossOptions) -> Sequence[Tensor]:
        problem, items, smoothed = grouped(given), given.v.shape[0], options.smoothed
        batch = _Batch.checked(plan.backend, problem, options)
        exclusions = checked_exclusions(options.exclude, options.starts, items)
        backend, problem = serving(plan.backend, problem), batch.without_padding(problem)
        target = batch.target
        if 0 in problem.shape:
            specs = _saved_specs(plan.backend, problem, options.exclude, options.softmax_backward)
            logit, sums = problem.new_empty(0), _empty_sums(problem, specs)
        elif exclusions is None:
            logit, sums = backend.target_softmax_sums(
                problem, target, smoothed, options.softmax_backward
            )
        else:
            logit = chosen_pairs.logits_at(backend, problem, target[:, None])[:, 0]
            sums = backend.softmax_sums_excluding(problem, target, smoothed, exclusions)
        others, logit = sums.lse.unsqueeze(1), logit.unsqueeze(1)
        losses, lse = TargetLoss(
            others,
            logit,
            0.0 if sums.total is None else sums.total.unsqueeze(1),
            batch.share,
            float(options.smoothing),
            _smoothed_items(problem, target, exclusions) if options.smoothed else 1.0,
        ).forward(backend)
        each = options.reduction == "none"
        result = shaped_as(losses, options.target.shape) if each else _reduced(losses, options)
        # A launch costs the host more than a saved tensor does.
        kept: Any = () if plan.backend.runs_on_host else batch
        return [result, others, logit, lse, *kept, *sums.saved]

    def backward(
        self, plan: Plan, call: Backward, given: Problem, options: LossOptions
    ) -> Gradients:
        (others, logit, lse, *saved), problem = call.saved, grouped(given)
        if plan.backend.runs_on_host:
            batch = _Batch.checked(plan.backend, problem, options)
        else:
            batch, saved = _Batch._make(saved[:3]), saved[3:]
        problem, target, needs = batch.without_padding(problem), batch.target, needs_of(call)
        backend, grad = serving(plan.backend, problem), call.grads[0]
        if 0 in problem.shape:
            return ungrouped(zero_gradients(backend, problem, needs), given)
        exclusions = checked_exclusions(options.exclude, options.starts, given.v.shape[0])
        factor, on_target, uniform = TargetLoss(
            others,
            logit,
            0.0,
            batch.share,
            float(options.smoothing),
            _smoothed_items(problem, target, exclusions) if options.smoothed else 1.0,
        ).backward(backend, grad.flatten() if grad.ndim > 1 else grad, options.smoothed)
        weights = SoftmaxWeights(lse, factor, uniform, target)
        if exclusions is None:
            found = backend.target_gradients(problem, saved, weights, on_target, needs)
        else:
            found = backend.gradients_excluding(problem, weights, needs, exclusions)
            chosen_pairs.add_gradients_at(
                backend, problem, target[:, None], on_target[:, None], found
            )
        return ungrouped(found, given)


LOGSUMEXP, CROSS_ENTROPY = LogSumExp("logsumexp"), CrossEntropy("cross_entropy")
SMOOTHING_SUMS = LogSumExp("smoothing_sums", with_total=True)
