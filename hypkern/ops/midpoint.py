"""Weighted midpoints: ½ ⊗ (Σ w λₓ x / Σ w (λₓ − 1)).

That is the weighted sum of the points on the hyperboloid, scaled back onto it. The scale is a
difference of squares, which cancels by a factor of λ². Float64 sums have digits enough for narrower
points. For float64 points the scale is taken from their spread about a first estimate.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from hypkern.backends.base import Backend
from hypkern.backends.dense import no_autocast, number
from hypkern.formulas.kernel import KERNELS
from hypkern.formulas.lorentz import centre, lift
from hypkern.formulas.primitives import dot
from hypkern.formulas.rim import MARGINS, admit, settle, valid_curvature
from hypkern.formulas.special import root
from hypkern.ops import checks
from hypkern.ops.dispatch import apply
from hypkern.ops.mixing import Edges, Matrix
from hypkern.ops.op import Op, Spec, like_argument
from hypkern.ops.rows import Curvature

_WIDE = torch.float64


def _nonzero(x: Tensor) -> Tensor:
    return torch.where(x == 0, 1.0, x)


def _by_spread(x: Tensor, mix: Matrix | Edges, c: Tensor, margin: Tensor) -> Tensor:
    mass = 2 / admit(x, c, margin).gap
    sums = mix.plain_sums(torch.cat([mass * x, mass, torch.ones_like(mass)], -1))
    total, total_mass, weight = sums.split([x.shape[-1], 1, 1], -1)
    anchor = (total / _nonzero(total_mass)).detach()
    first, second = mix.moments(x, mass, anchor).split([x.shape[-1], 1], -1)
    mean = anchor + first / _nonzero(total_mass)

    # The sum's length on the hyperboloid is √(weight² + spread), with the sign of its height.
    spread = c * (total_mass * second - dot(first, first))
    length = root(weight * weight + spread)
    length = torch.where(total_mass < weight, -length, length)
    alike = length * weight > 0
    excess = torch.where(alike, spread / torch.where(alike, length + weight, 1.0), length - weight)
    return mean / _nonzero(1 + excess / _nonzero(total_mass))


def _parts(
    args: Sequence[Any], checked: bool = True
) -> tuple[Tensor, Any, Matrix | Edges, torch.dtype]:
    """The points, the curvature, the weights and the result's dtype."""
    x, c, weights, *graph = args
    mix = Edges(weights, *graph) if graph else Matrix(weights)
    if isinstance(mix, Edges) and checked:
        mix = mix.checked(len(x))
    c = c.to(x.device) if isinstance(c, Tensor) else c
    return x, c, mix, torch.promote_types(x.dtype, weights.dtype)


def _columns(table: Tensor) -> tuple[Tensor, Tensor]:
    """The space parts and the heights of points on the hyperboloid."""
    return table[..., :-1], table[..., -1:]


class Midpoint(Op):
    """Takes x, c and the fields of a `Matrix` or of `Edges`. `forward` is for narrow dtypes."""

    def check(self, *args: Any) -> None:
        """The callers have checked."""

    def specs(self, backend: Backend, *args: Any) -> list[Spec]:
        x, _, weights, *graph = args
        shape, d = graph[-1:] or Matrix(weights).shape(x), x.shape[-1]
        dtype = torch.promote_types(x.dtype, weights.dtype)
        return [((*shape, d), dtype), ((*x.shape[:-1], d + 1), _WIDE), ((*shape, d + 1), _WIDE)]

    def plain(self, *args: Any) -> Sequence[Tensor]:
        x, c, mix, dtype = _parts(args, checked=not torch.compiler.is_compiling())
        points = x.to(torch.float32 if x.is_mps else _WIDE)  # MPS has no float64
        c = valid_curvature(number(c, points))
        with no_autocast(x.device):
            found = _by_spread(points, mix, c, number(MARGINS[x.dtype], points))
        return [settle(found, c, number(MARGINS[dtype], points)).to(dtype)]

    def forward(self, backend: Backend, *args: Any) -> Sequence[Tensor]:
        x, c, mix, dtype = _parts(args)
        table = backend.empty((*x.shape[:-1], x.shape[-1] + 1), _WIDE, x.device)
        space, height = _columns(table)
        operands = (space.copy_(x), c, MARGINS[x.dtype], space, height[..., 0])
        backend.launch(KERNELS[lift.name, False], operands, x.shape[:-1])
        sums = mix.sums(backend, table)
        shape = sums.shape[:-1]
        out = backend.empty((*shape, x.shape[-1]), dtype, x.device)
        backend.launch(
            KERNELS[centre.name, False], (*_columns(sums), c, MARGINS[dtype], out), shape
        )
        return [out, table, sums]

    def backward(
        self,
        backend: Backend,
        args: Sequence[Any],
        saved: Sequence[Tensor],
        grads: Sequence[Tensor],
        needs: Sequence[bool],
    ) -> Sequence[Tensor | None]:
        (x, c, mix, dtype), (table, sums) = _parts(args), saved
        found: list[Tensor | None] = [None] * len(args)
        c_late, c_early = (
            each.new_empty((*each.shape[:-1], 1)) if needs[1] else None for each in (sums, table)
        )
        for_sums = backend.empty(sums.shape, _WIDE, x.device)
        operands: Sequence[Any]
        operands = (*_columns(sums), c, MARGINS[dtype], grads[0], *_columns(for_sums), c_late)
        backend.launch(KERNELS[centre.name, True], operands, sums.shape[:-1])
        for_table, found[2] = mix.pull_back(backend, table, for_sums, (any(needs[:2]), needs[2]))
        if for_table is not None:
            found[0] = backend.empty(x.shape, x.dtype, x.device) if needs[0] else None
            wide = backend.empty(x.shape, _WIDE, x.device).copy_(x)
            incoming = for_table[..., :-1], for_table[..., -1]
            operands = (wide, c, MARGINS[x.dtype], *incoming, found[0], c_early)
            backend.launch(KERNELS[lift.name, True], operands, x.shape[:-1])
        if c_early is not None and c_late is not None:
            # The two nearly cancel, so they are added before they are rounded.
            total = c_early.sum_to_size(c.shape) + c_late.sum_to_size(c.shape)
            found[1] = like_argument(total, args[1])
        return found


_MIDPOINT = Midpoint("midpoint")


def _midpoint(x: Tensor, mix: Matrix | Edges, c: Curvature) -> Tensor:
    if isinstance(c, Tensor) and c.ndim:
        x = x.expand(*checks.broadcast(("x", "c"), (x, c), (1, 1)), x.shape[-1])
    if x.is_mps or _WIDE in (x.dtype, mix.weights.dtype):
        return _MIDPOINT.plain(x, c, *mix)[0]
    return apply(_MIDPOINT, x, c, *mix)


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
        return _midpoint(x, Matrix(weights[None]), c).squeeze(-2)
    return _midpoint(x, Matrix(weights), c)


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
    checks.integers("edge_index", edge_index, x.device)
    if edge_index.ndim != 2 or len(edge_index) != 2:
        raise ValueError(f"edge_index must have shape [2, E], got {tuple(edge_index.shape)}")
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
    return _midpoint(x, Edges(weights, edge_index[0], edge_index[1], size), c)
