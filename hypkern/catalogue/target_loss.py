"""The last step of a cross-entropy, from a softmax's sums to the loss, as one row kernel."""

import numbers
from typing import Any, NamedTuple

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.torch.plain import evaluate
from hypkern.formulas.catalogue.softmax import target_loss

REDUCTIONS = ("mean", "sum", "none")
_REAL = (float, numbers.Real)  # the first is quicker to test for


def is_smoothed(smoothing: Any) -> bool:
    """By an inequality, as a test for equality would fix the float in a compiled graph."""
    return isinstance(smoothing, _REAL) and bool(smoothing > 0)  # type: ignore[operator]


def check_smoothing(smoothing: Any) -> None:
    if not (isinstance(smoothing, _REAL) and 0 <= float(smoothing) <= 1):
        raise ValueError(f"label_smoothing must lie between 0 and 1, got {smoothing!r}")


class TargetLoss(NamedTuple):
    """The arguments of the formula `target_loss`. Its tensors are contiguous and [..., 1]."""

    others: Tensor
    logit: Tensor
    total: Tensor | float  # the gradients do not depend on it
    share: Tensor | float
    smoothing: float
    items: Tensor | float

    def _key(self) -> tuple[Any, ...]:
        """What decides a launch's layout: `logit` is [B, 1], and the rest are like `others`."""
        return self.others, type(self.total) is float, type(self.share) is float, self.items

    def plain(self) -> Tensor:
        return evaluate(target_loss, self)[0]

    def forward(self, backend: Backend) -> tuple[Tensor, Tensor]:
        """Each query's part of the loss, and the `lse` of its `SoftmaxWeights`."""
        shape = self.others.shape[:-1]
        first = self.others.new_empty(*shape)
        found = first, torch.empty_like(first)
        backend.launch(target_loss.forward, (*self, *found), shape, keyed_by=self._key())
        return found

    def backward(
        self, backend: Backend, grad: Tensor, smoothed: bool
    ) -> tuple[Tensor, Tensor, Tensor | None]:
        """The `factor` of those weights, the targets' weights, and `uniform`."""
        like = self.others
        found = torch.empty_like(like), torch.empty_like(like)
        uniform = torch.empty_like(like) if smoothed else None
        operands, key = (*self, grad, 0.0, *found, uniform), (*self._key(), grad, smoothed)
        backend.launch(target_loss.backward, operands, like.shape[:-1], keyed_by=key)
        uniform = None if uniform is None else uniform.squeeze(-1)
        return found[0].squeeze(-1), found[1].squeeze(-1), uniform
