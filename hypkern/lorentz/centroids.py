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
from hypkern.catalogue.functions import poincare_score
from hypkern.dispatch.op import Backward, Op, Plan
from hypkern.dispatch.route import apply
from hypkern.formulas.core.primitives import dot
from hypkern.formulas.core.rim import valid_curvature
from hypkern.formulas.lorentz.layers import centroid_of_two
from hypkern.lorentz.precision import SPARE_IN_FLOAT64, may_read, widest_dtype
from hypkern.lorentz.tables import DEPTH, HEIGHT, INVERSE, points_of, table_of
from hypkern.rowwise.midpoint import weighted_mean
from hypkern.rowwise.op import RowwiseOp
from hypkern.rowwise.weighted_sum import Matrix

_OF_TWO = RowwiseOp(centroid_of_two)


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


def on_sphere(x: Tensor, c: Tensor) -> Tensor:
    """x/h, 1, 1/h, h and (1 − h)/c side by side, in c's dtype.

    The points (√c x/h, 1/h) lie on the unit sphere, where differences do not cancel.
    """
    table = table_of(x, c, INVERSE + HEIGHT + DEPTH, c.dtype)
    x, inverse, height, depth = table.split([x.shape[-1], 1, 1, 1], -1)
    # Far out x/h comes from the direction, so that points along one axis agree exactly.
    far = height > 2
    norm2, safe_c = torch.where(far, dot(x, x), 1.0), torch.where(far, c, 1.0)
    points = x / norm2.sqrt() / torch.where(far, (safe_c + 1 / norm2).sqrt(), height)
    return torch.cat([points, torch.ones_like(height), inverse, height, depth], -1)


def flat_scores(a: Tensor, b: Tensor) -> Tensor:
    """−4‖a − b‖² for all pairs of rows, exact for close ones too."""
    if a.shape[-2] == 1:
        return -4 * dot(a - b, a - b).mT
    return poincare_score(a, b, c=0.0, score="neg_dist2")


def by_spread(sphere: Tensor, weights: Tensor, c: Tensor) -> Tensor:
    """The centroids of points from `on_sphere`, at any radius, with no cancellation.

    With the masses w h, a sum's squared length is (Σ w)² plus (Σ w h)² times the variance on the
    sphere, which is taken about the heaviest point.
    """
    d = sphere.shape[-1] - 4
    table, height, _ = sphere.split([d + 2, 1, 1], -1)
    points, _, inverse = table.split([d, 1, 1], -1)
    if not points.shape[-2]:
        return weights @ points
    masses = weights * height.mT
    heaviest = masses.detach().abs().argmax(-1, keepdim=True)
    index = heaviest.expand(*heaviest.shape[:-1], d + 2)
    own = table.expand(*heaviest.shape[:-2], -1, -1).gather(-2, index)
    others = masses.scatter(-1, heaviest, 0.0) @ table
    total, mass, weight = (others + masses.gather(-1, heaviest) * own).split([d, 1, 1], -1)
    other_total, other_mass, other_weight = others.split([d, 1, 1], -1)
    anchor, _, anchor_inverse = own.split([d, 1, 1], -1)
    mass = torch.where(mass == 0, 1.0, mass)

    def variance(moved: Tensor, squares: Tensor) -> Tensor:
        """From the masses' sums of the deviations from the heaviest point, and of their squares."""
        first, second = moved / mass, squares / mass
        # Points that coincide have no variance. Far out, the rounding of `first` would give one.
        coincide = (second == 0) & (mass.abs() > 16 * weight.abs())
        return second - torch.where(coincide, 0.0, dot(first, first))

    across = variance(
        other_total - other_mass * anchor, dot(masses, flat_scores(anchor, points)) / -4
    )
    along = variance(
        other_weight - other_mass * anchor_inverse,
        dot(masses, (anchor_inverse - inverse.mT).square()),
    )
    length2 = (weight / mass).square() + c * across + along
    return total / mass / torch.where(length2 <= 0, 1.0, length2).sqrt()


def _centroid(x: Tensor, summation: Matrix, c: Tensor | float) -> Tensor:
    dtype = torch.promote_types(x.dtype, summation.weights.dtype)
    weights, wide = summation.weights, widest_dtype(x)
    if x.shape[-2] == 2:  # as in a residual connection
        return apply(_OF_TWO, *x.to(dtype).split(1, -2), *weights.split(1, -1), c)
    c = c.to(x.device, wide) if isinstance(c, Tensor) else c  # its gradient's parts nearly cancel
    if may_read(x) and dtype != torch.float64:
        table = table_of(x, c, HEIGHT + INVERSE, wide)
        if not table.numel() or table.detach()[..., -2].max().item() < SPARE_IN_FLOAT64**0.5:
            return points_of(apply(_WIDE_SUMS, table, weights), c).to(dtype)
    with no_autocast(x.device):
        weights = weights.to(wide)
        c = valid_curvature(as_tensor(c, weights))
        return by_spread(on_sphere(x, c), weights, c).to(dtype)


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
