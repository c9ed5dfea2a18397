"""Weighted midpoints: ½ ⊗ (Σ w λₓ x / Σ w (λₓ − 1)).

That is the weighted sum of the points on the hyperboloid, scaled back onto it. The scale is a
difference of squares, which cancels by a factor of λ². Float64 sums have digits enough for narrower
points. For float64 points the scale is taken from their spread about a first estimate.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import as_tensor, no_autocast
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Op, Plan, like_argument
from hypkern.dispatch.route import apply
from hypkern.formulas.core.primitives import dot
from hypkern.formulas.core.rim import MARGINS, clamp_inside, measure_point, valid_curvature
from hypkern.formulas.core.special import safe_sqrt
from hypkern.formulas.lorentz.conversions import sum_to_ball, to_hyperboloid
from hypkern.rowwise.weighted_sum import Edges, Matrix

_WIDE = torch.float64


def _nonzero(x: Tensor) -> Tensor:
    return torch.where(x == 0, 1.0, x)


def _by_spread(x: Tensor, summation: Matrix | Edges, c: Tensor, margin: Tensor) -> Tensor:
    mass = 2 / measure_point(x, c, margin).gap
    sums = summation.plain_sums(torch.cat([mass * x, mass, torch.ones_like(mass)], -1))
    total, total_mass, weight = sums.split([x.shape[-1], 1, 1], -1)
    anchor = (total / _nonzero(total_mass)).detach()
    first, second = summation.moments(x, mass, anchor).split([x.shape[-1], 1], -1)
    mean = anchor + first / _nonzero(total_mass)

    # The sum's length on the hyperboloid is √(weight² + spread), with the sign of its height.
    spread = c * (total_mass * second - dot(first, first))
    length = safe_sqrt(weight * weight + spread)
    length = torch.where(total_mass < weight, -length, length)
    alike = length * weight > 0
    excess = torch.where(alike, spread / torch.where(alike, length + weight, 1.0), length - weight)
    return mean / _nonzero(1 + excess / _nonzero(total_mass))


def _parts(
    args: Sequence[Any], checked: bool = True
) -> tuple[Tensor, Any, Matrix | Edges, torch.dtype]:
    """The points, the curvature, the weights and the result's dtype."""
    x, c, weights, *graph = args
    summation = Edges(weights, *graph) if graph else Matrix(weights)
    if isinstance(summation, Edges) and checked:
        summation = summation.checked(x.shape[0])
    c = c.to(x.device) if isinstance(c, Tensor) else c
    return x, c, summation, torch.promote_types(x.dtype, weights.dtype)


def _columns(table: Tensor) -> tuple[Tensor, Tensor]:
    """The space parts and the heights of points on the hyperboloid."""
    return table[..., :-1], table[..., -1:]


class Midpoint(Op):
    """Takes x, c and the fields of a `Matrix` or of `Edges`. Its callers check them.

    `forward` serves points that are narrower than float64.
    """

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        x, _, weights, *graph = args
        shape, d = graph[-1:] or Matrix(weights).shape(x), x.shape[-1]
        dtype = torch.promote_types(x.dtype, weights.dtype)
        return [((*shape, d), dtype), ((*x.shape[:-1], d + 1), _WIDE), ((*shape, d + 1), _WIDE)]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        x, c, summation, dtype = _parts(args, checked=not torch.compiler.is_compiling())
        points = x.to(torch.float32 if x.is_mps else _WIDE)  # MPS has no float64
        c = valid_curvature(as_tensor(c, points))
        with no_autocast(x.device):
            found = _by_spread(points, summation, c, as_tensor(MARGINS[x.dtype], points))
        return [clamp_inside(found, c, as_tensor(MARGINS[dtype], points)).to(dtype)]

    def forward(self, plan: Plan, *args: Any) -> Sequence[Tensor]:
        (x, c, summation, dtype), backend = _parts(args), plan.backend
        table = backend.empty((*x.shape[:-1], x.shape[-1] + 1), _WIDE, x.device)
        space, height = _columns(table)
        operands = (space.copy_(x), c, MARGINS[x.dtype], space, height[..., 0])
        backend.launch(to_hyperboloid.forward, operands, x.shape[:-1])
        sums = summation.sums(backend, table)
        shape = sums.shape[:-1]
        out = backend.empty((*shape, x.shape[-1]), dtype, x.device)
        backend.launch(sum_to_ball.forward, (*_columns(sums), c, MARGINS[dtype], out), shape)
        return [out, table, sums]

    def backward(self, plan: Plan, call: Backward, *args: Any) -> Sequence[Tensor | None]:
        (x, c, summation, dtype), backend = _parts(args), plan.backend
        (grad,), (table, sums), (needs_x, needs_c, needs_weights, *_) = call
        c_of_sums, c_of_table = (
            each.new_empty((*each.shape[:-1], 1)) if needs_c else None for each in (sums, table)
        )
        grad_x, grad_c, grad_sums = None, None, backend.empty(sums.shape, _WIDE, x.device)
        operands: Sequence[Any]
        operands = (*_columns(sums), c, MARGINS[dtype], grad, *_columns(grad_sums), c_of_sums)
        backend.launch(sum_to_ball.backward, operands, sums.shape[:-1])
        needs = (needs_x or needs_c, needs_weights)
        grad_table, grad_weights = summation.backward(backend, table, grad_sums, needs)
        if grad_table is not None:
            grad_x = backend.empty(x.shape, x.dtype, x.device) if needs_x else None
            wide = backend.empty(x.shape, _WIDE, x.device).copy_(x)
            incoming = grad_table[..., :-1], grad_table[..., -1]
            operands = (wide, c, MARGINS[x.dtype], *incoming, grad_x, c_of_table)
            backend.launch(to_hyperboloid.backward, operands, x.shape[:-1])
        if c_of_table is not None and c_of_sums is not None:
            # The two nearly cancel, so they are added before they are rounded.
            total = c_of_table.sum_to_size(c.shape) + c_of_sums.sum_to_size(c.shape)
            grad_c = like_argument(total, args[1])
        return grad_x, grad_c, grad_weights


_MIDPOINT = Midpoint("midpoint")


def _midpoint(x: Tensor, summation: Matrix | Edges, c: Tensor | float) -> Tensor:
    if isinstance(c, Tensor) and c.ndim:
        x = x.expand(*checks.broadcast(("x", "c"), (x, c), (1, 1)), x.shape[-1])
    if x.is_mps or _WIDE in (x.dtype, summation.weights.dtype):
        return _MIDPOINT.plain(x, c, *summation)[0]
    return apply(_MIDPOINT, x, c, *summation)


def _check_points(x: Tensor, c: Tensor | float) -> None:
    checks.floats("x", x, axes=2)
    checks.scalar("c", c, x.device, per_row=True)
    checks.curvature(c)
    if isinstance(c, Tensor) and c.ndim > 1 and c.shape[-2] != 1:
        raise ValueError(f"c must be the same for the points of a mean, got shape {tuple(c.shape)}")


def weighted_mean(
    mean: Callable[[Tensor, Matrix, Tensor | float], Tensor],
    x: Tensor,
    weights: Tensor | None,
    c: Tensor | float,
) -> Tensor:
    """Check the arguments of a mean of points, and call `mean` with the weights as a matrix."""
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
        return mean(x, Matrix(weights[None]), c).squeeze(-2)
    return mean(x, Matrix(weights), c)


def weighted_midpoint(
    x: Tensor, weights: Tensor | None = None, *, c: Tensor | float = 1.0
) -> Tensor:
    """The weighted midpoints of points, with the shape of `weights @ x`. `c` is as in `dist`.

    Args:
        x: Points `[..., N, d]`.
        weights: `[..., M, N]` gives `[..., M, d]`; `[N]`, or none, gives `[..., d]`. They need not
            sum to 1, and weights that are all zero give the origin.

    Examples:
        >>> hypkern.weighted_midpoint(torch.tensor([[0.0, 0.0], [0.8, 0.0]]))
        tensor([0.5000, 0.0000])
    """
    return weighted_mean(_midpoint, x, weights, c)


def graph_midpoint(
    x: Tensor,
    edge_index: Tensor,
    weights: Tensor | None = None,
    *,
    size: int | None = None,
    c: Tensor | float = 1.0,
) -> Tensor:
    """For each node, the midpoint of the points that its incoming edges start at: `[size, d]`.

    Args:
        x: Points `[N, d]`.
        edge_index: `[2, E]`: the sources, then the targets. Edges may come in any order.
        weights: `[E]`, by default all 1.
        size: The number of targets, by default N. One with no edge gets the origin.
        c: As in `dist`, but one value for all rows.

    Examples:
        >>> edges = torch.tensor([[0, 1], [0, 0]])
        >>> hypkern.graph_midpoint(torch.tensor([[0.0], [0.8]]), edges).flatten()
        tensor([0.5000, 0.0000])
    """
    _check_points(x, c)
    checks.scalar("c", c, x.device, per_row=False)
    if x.ndim != 2:
        raise ValueError(f"x must have shape [N, d], got {tuple(x.shape)}")
    checks.edges(edge_index, x.device)
    if weights is None:
        weights = x.new_ones(edge_index.shape[1])
    checks.floats("weights", weights, x.device)
    if weights.shape != edge_index.shape[1:]:
        edges = edge_index.shape[1]
        raise ValueError(f"weights must have shape [{edges}], got {tuple(weights.shape)}")
    size = x.shape[0] if size is None else size
    checks.integer("size", size)
    if size < 0:
        raise ValueError(f"size must be at least 0, got {size}")
    c = c.reshape(()) if isinstance(c, Tensor) else c
    return _midpoint(x, Edges(weights, edge_index[0], edge_index[1], size), c)
