"""Centroids on the hyperboloid.

A centroid is a weighted sum of points, scaled back onto the hyperboloid. The scale is a difference
of squares, which cancels by the square of the points' heights h = √c x₀.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import as_tensor, no_autocast
from hypkern.dispatch.op import Backward, Op, Plan
from hypkern.dispatch.route import apply
from hypkern.formulas.core.primitives import dot
from hypkern.formulas.core.rim import valid_curvature
from hypkern.lorentz.precision import SPARE_IN_FLOAT64, may_read, widest_dtype
from hypkern.lorentz.tables import HEIGHT, INVERSE, points_of, table_of
from hypkern.rowwise.midpoint import weighted_mean
from hypkern.rowwise.weighted_sum import Matrix


class _WideSums(Op):
    """`weights @ table` for a float64 table, with no float64 copy of a matrix of weights."""

    def specs(self, backend: Backend, table: Tensor, weights: Tensor) -> list[Spec]:
        return [((*Matrix(weights).shape(table), table.shape[-1]), table.dtype)]

    def plain(self, table: Tensor, weights: Tensor) -> Sequence[Tensor]:
        return [Matrix(weights).plain_sums(table)]

    def forward(self, plan: Plan, table: Tensor, weights: Tensor) -> Sequence[Tensor]:
        return [Matrix(weights).sums(plan.backend, table)]

    def backward(
        self, plan: Plan, call: Backward, table: Tensor, weights: Tensor
    ) -> Sequence[Tensor | None]:
        (grad,), (needs_table, needs_weights) = call.grads, call.needs
        return Matrix(weights).backward(plan.backend, table, grad, (needs_table, needs_weights))


_WIDE_SUMS = _WideSums("wide_sums")


def klein(x: Tensor, height: Tensor, c: Tensor) -> Tensor:
    """x/h. Far out it comes from the direction, so that points along one axis agree exactly."""
    far = height > 2
    norm2, safe_c = torch.where(far, dot(x, x), 1.0), torch.where(far, c, 1.0)
    return x / norm2.sqrt() / torch.where(far, (safe_c + 1 / norm2).sqrt(), height)


def by_spread(x: Tensor, weights: Tensor, c: Tensor) -> Tensor:
    """The centroids at any radius, with no cancellation.

    The points (√c x/h, 1/h) lie on a sphere. With the masses w h, a sum's squared length is
    (Σ w)² plus (Σ w h)² times their variance, which is taken about the heaviest of them.
    """
    table = table_of(x, c, HEIGHT, x.dtype)
    x, height = table.split([x.shape[-1], 1], -1)
    sums = weights @ torch.nn.functional.pad(table, (0, 1), value=1.0)
    total, mass, weight = sums.split([x.shape[-1], 1, 1], -1)
    if not x.shape[-2]:
        return total
    mass = torch.where(mass == 0, 1.0, mass)
    heaviest = (weights * height.mT).abs().argmax(-1, keepdim=True)
    is_heaviest = heaviest == torch.arange(x.shape[-2], device=x.device)
    others = Matrix(torch.where(is_heaviest, 0.0, weights))

    def variance(points: Tensor) -> Tensor:
        index = heaviest.expand(*heaviest.shape[:-1], points.shape[-1])
        anchor = points.expand(*heaviest.shape[:-2], -1, -1).gather(-2, index)
        moments = others.moments(points, height, anchor) / mass
        first, second = moments.split([points.shape[-1], 1], -1)
        # Points that coincide have no variance. Far out, the rounding of `first` would give one.
        coincide = (second == 0) & (mass.abs() > 16 * weight.abs())
        return second - torch.where(coincide, 0.0, dot(first, first))

    length2 = (weight / mass).square() + c * variance(klein(x, height, c)) + variance(1 / height)
    return total / mass / torch.where(length2 <= 0, 1.0, length2).sqrt()


def _centroid(x: Tensor, summation: Matrix, c: Tensor | float) -> Tensor:
    dtype = torch.promote_types(x.dtype, summation.weights.dtype)
    weights, wide = summation.weights, widest_dtype(x)
    c = c.to(x.device, wide) if isinstance(c, Tensor) else c  # its gradient's parts nearly cancel
    if may_read(x) and dtype != torch.float64:
        table = table_of(x, c, HEIGHT + INVERSE, wide)
        if not table.numel() or table.detach()[..., -2].max().item() < SPARE_IN_FLOAT64**0.5:
            return points_of(apply(_WIDE_SUMS, table, weights), c).to(dtype)
    with no_autocast(x.device):
        x = x.to(wide)
        return by_spread(x, weights.to(wide), valid_curvature(as_tensor(c, x))).to(dtype)


def centroid(x: Tensor, weights: Tensor | None = None, *, c: Tensor | float = 1.0) -> Tensor:
    """The Lorentzian centroid S / √(−c⟨S, S⟩), where S is the weighted sum of the full points.

    It is the point that `hypkern.weighted_midpoint` gives in the ball.

    Args:
        x: Points, `[..., N, d]`.
        weights: `[..., M, N]` or `[N]`; by default all 1. They need not sum to 1, and weights that
            are all zero give the origin.
        c: As in `dist`, and the same for the points of one centroid.

    Returns:
        Points with the shape of `weights @ x`: `[..., M, d]` or `[..., d]`.

    Examples:
        >>> hypkern.lorentz.centroid(torch.tensor([[2.0, 2.0], [2.0, -2.0]]))
        tensor([0.8944, 0.0000])
    """
    return weighted_mean(_centroid, x, weights, c)
