"""Weighted midpoints: ½ ⊗ (Σ w λₓ x / Σ w (λₓ − 1)).

That is the weighted sum of the points on the hyperboloid, scaled back onto it. The scale is a
difference of squares, which cancels by a factor of λ². Float64 sums have digits enough for narrower
points. For float64 points the scale is taken from their spread about a first estimate.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from hypkern.backends.dense import no_autocast, number
from hypkern.formulas import lorentz
from hypkern.formulas.primitives import dot
from hypkern.formulas.rim import MARGINS, admit, settle, valid_curvature
from hypkern.formulas.rowop import compute_dtype
from hypkern.formulas.special import root
from hypkern.ops import checks
from hypkern.ops.catalogue import poincare_score
from hypkern.ops.dispatch import apply
from hypkern.ops.edges import EDGE_SUM
from hypkern.ops.product import product
from hypkern.ops.rows import Curvature
from hypkern.ops.rowwise import RowwiseOp

_LIFT = RowwiseOp(lorentz.lift)
_CENTRE = {dtype: RowwiseOp(lorentz.centre, dtype) for dtype in MARGINS}


class _Matrix(NamedTuple):
    """Weights `[..., M, N]`."""

    weights: Tensor

    def sums(self, rows: Tensor, numbers: Tensor) -> tuple[Tensor, Tensor]:
        return product(self.weights, rows), self.weights @ numbers

    def moments(self, x: Tensor, mass: Tensor, anchor: Tensor) -> tuple[Tensor, Tensor]:
        """Σ w · mass · (x − anchor) and Σ w · mass · ‖x − anchor‖²."""
        if self.weights.shape[-2] == 1:
            return self.sums(*_deviations(x, mass, anchor))
        total, weight = self.sums(mass * x, mass)
        # In flat space this score is −4‖x − anchor‖², and it is exact for close pairs.
        squares = poincare_score(anchor, x, c=0.0, score="neg_dist2")
        return total - weight * anchor, (self.weights * squares) @ mass / -4


class _Edges(NamedTuple):
    weights: Tensor
    source: Tensor
    target: Tensor
    size: int

    def sums(self, rows: Tensor, numbers: Tensor) -> tuple[Tensor, ...]:
        both = apply(EDGE_SUM, torch.cat([rows, numbers], -1), *self)
        return both.split([rows.shape[-1], 1], -1)

    def moments(self, x: Tensor, mass: Tensor, anchor: Tensor) -> tuple[Tensor, ...]:
        source, target = self.source.long(), self.target.long()
        found = _deviations(x[source], mass[source], anchor[target])
        return self._replace(source=torch.arange(len(source), device=x.device)).sums(*found)


def _deviations(x: Tensor, mass: Tensor, anchor: Tensor) -> tuple[Tensor, Tensor]:
    difference = x - anchor
    return mass * difference, mass * dot(difference, difference)


def _nonzero(x: Tensor) -> Tensor:
    return torch.where(x == 0, 1.0, x)


def _by_spread(x: Tensor, mix: _Matrix | _Edges, c: Tensor, margins: tuple[float, float]) -> Tensor:
    mass = 2 / admit(x, c, number(margins[0], x)).gap
    total, weight = mix.sums(torch.cat([mass * x, mass], -1), torch.ones_like(mass))
    total_mass = total[..., -1:]
    anchor = (total[..., :-1] / _nonzero(total_mass)).detach()
    first, second = mix.moments(x, mass, anchor)
    mean = anchor + first / _nonzero(total_mass)

    # The sum's length on the hyperboloid is √(weight² + spread), with the sign of its height.
    spread = c * (total_mass * second - dot(first, first))
    length = root(weight * weight + spread)
    length = torch.where(total_mass < weight, -length, length)
    alike = length * weight > 0
    excess = torch.where(alike, spread / torch.where(alike, length + weight, 1.0), length - weight)
    point = mean / _nonzero(1 + excess / _nonzero(total_mass))
    return settle(point, c, number(margins[1], x))


def _midpoint(x: Tensor, mix: _Matrix | _Edges, c: Curvature) -> Tensor:
    dtype = torch.promote_types(x.dtype, mix.weights.dtype)
    wide = compute_dtype(dtype) if x.is_mps else torch.float64  # MPS has no float64
    mix, points = mix._replace(weights=mix.weights.to(wide)), x.to(wide)
    with no_autocast(x.device):
        if wide == compute_dtype(dtype):
            margins = MARGINS[x.dtype], MARGINS[dtype]
            return _by_spread(points, mix, valid_curvature(number(c, points)), margins).to(dtype)
        c = c.to(wide) if isinstance(c, Tensor) else c
        space, height = apply(_LIFT, points, c, MARGINS[x.dtype])
        return apply(_CENTRE[dtype], *mix.sums(space, height[..., None]), c)


def _check_points(x: Tensor, c: Curvature) -> None:
    checks.floats("x", x, axes=2)
    checks.scalar("c", c, x.device, per_row=True)
    checks.curvature(c)
    if isinstance(c, Tensor) and c.ndim > 1 and c.shape[-2] != 1:
        raise ValueError(f"c must be the same for the points of a mean, got shape {tuple(c.shape)}")


def weighted_midpoint(x: Tensor, weights: Tensor | None = None, *, c: Curvature = 1.0) -> Tensor:
    """The midpoints of points `[..., N, d]`, with the shape of `weights @ x`.

    Weights `[..., M, N]` give `[..., M, d]`; weights `[N]`, or none, give `[..., d]`. They need not
    sum to 1, and weights that are all zero give the origin.
    """
    _check_points(x, c)
    if weights is None:
        weights = x.new_ones(x.shape[-2])
    checks.floats("weights", weights, x.device)
    if weights.shape[-1] != x.shape[-2]:
        raise ValueError(
            f"weights must have one column for each point of x {tuple(x.shape)}, "
            f"got shape {tuple(weights.shape)}"
        )
    checks.broadcast(("x", "weights"), (x, weights), (2, 2))
    if weights.ndim == 1:
        return _midpoint(x, _Matrix(weights[None]), c).squeeze(-2)
    return _midpoint(x, _Matrix(weights), c)


def graph_midpoint(
    x: Tensor,
    edge_index: Tensor,
    weights: Tensor | None = None,
    *,
    size: int | None = None,
    c: Curvature = 1.0,
) -> Tensor:
    """For each node, the midpoint of the points `x` `[N, d]` that its incoming edges start at.

    `edge_index` `[2, E]` holds sources, then targets, in any order, and `weights` is `[E]`. There
    are `size` targets, by default N. One with no edge gets the origin.
    """
    _check_points(x, c)
    checks.scalar("c", c, x.device, per_row=False)
    if x.ndim != 2:
        raise ValueError(f"x must have shape [N, d], got {tuple(x.shape)}")
    if not isinstance(edge_index, Tensor) or edge_index.ndim != 2 or len(edge_index) != 2:
        given = getattr(edge_index, "shape", type(edge_index).__name__)
        raise ValueError(f"edge_index must be a tensor of shape [2, E], got {given}")
    checks.indices("edge_index", edge_index, x.new_empty(2, 0), listed=True)
    if weights is None:
        weights = x.new_ones(edge_index.shape[1])
    checks.floats("weights", weights, x.device)
    if weights.shape != edge_index.shape[1:]:
        edges = edge_index.shape[1]
        raise ValueError(f"weights must have shape [{edges}], got {tuple(weights.shape)}")
    size = len(x) if size is None else size
    checks.integer("size", size)
    if size < 0:
        raise ValueError(f"size must be at least 0, got {size}")
    c = c.reshape(()) if isinstance(c, Tensor) else c
    return _midpoint(x, _Edges(weights, edge_index[0], edge_index[1], size), c)
