"""Centroids, and attention, which ends in one.

A centroid is a weighted sum of points, scaled back onto the hyperboloid. The scale is a difference
of squares, which cancels by the square of the points' heights h = √c x₀.
"""

import math
from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from hypkern.backends.base import Backend
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import as_tensor, no_autocast
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Op, Plan
from hypkern.dispatch.route import apply, is_plain_eager
from hypkern.formulas.core.primitives import dot
from hypkern.formulas.core.rim import valid_curvature
from hypkern.formulas.core.row_formula import compute_dtype
from hypkern.formulas.lorentz.layers import sum_to_hyperboloid
from hypkern.lorentz.rows import heights
from hypkern.rowwise.midpoint import weighted_mean
from hypkern.rowwise.op import RowwiseOp
from hypkern.rowwise.weighted_sum import Matrix

_NORMALISE = RowwiseOp(sum_to_hyperboloid)
_SUMMED_BELOW = 2.0**12  # the height up to which float64 sums leave all of float32's digits
_WIDTH_MULTIPLE = 8  # of the rows that torch's fused attention kernels take on a GPU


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


def _joined(rows: Tensor, *columns: Tensor, width: int = 0) -> Tensor:
    """The rows, then the columns `[..., 1]`, then zeros up to `width`."""
    leading = columns[0].shape[:-1]
    zeros = rows.new_zeros(()).expand(*leading, max(width - rows.shape[-1] - len(columns), 0))
    return torch.cat([rows.expand(*leading, -1), *columns, zeros], -1)


def _normalised(sums: Tensor, d: int, c: Tensor | float) -> Tensor:
    """The centroids, from the weighted sums of x, h and 1/h side by side."""
    space, height, inverse, _ = sums.split([d, 1, 1, sums.shape[-1] - d - 2], -1)
    return apply(_NORMALISE, space, height, inverse, c)


def _klein(x: Tensor, height: Tensor, c: Tensor) -> Tensor:
    """x/h. Far out it comes from the direction, so that points along one axis agree exactly."""
    far = height > 2
    norm2, safe_c = torch.where(far, dot(x, x), 1.0), torch.where(far, c, 1.0)
    return x / norm2.sqrt() / torch.where(far, (safe_c + 1 / norm2).sqrt(), height)


def _by_spread(x: Tensor, height: Tensor, weights: Tensor, c: Tensor) -> Tensor:
    """The centroids at any radius, with no cancellation.

    The points (√c x/h, 1/h) lie on a sphere. With the masses w h, a sum's squared length is
    (Σ w)² plus (Σ w h)² times their variance, which is taken about the heaviest of them.
    """
    sums = weights @ _joined(x, height, torch.ones_like(height))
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

    length2 = (weight / mass).square() + c * variance(_klein(x, height, c)) + variance(1 / height)
    return total / mass / torch.where(length2 <= 0, 1.0, length2).sqrt()


def _centroid(x: Tensor, summation: Matrix, c: Tensor | float) -> Tensor:
    dtype = torch.promote_types(x.dtype, summation.weights.dtype)
    x = x.to(torch.float32 if x.is_mps else torch.float64)  # MPS has no float64
    c = as_tensor(c, x) if isinstance(c, Tensor) else c  # the parts of its gradient nearly cancel
    height, weights = heights(x, c)[0], summation.weights
    # Only on a CPU can the heights be read with no wait.
    may_look = x.is_cpu and is_plain_eager() and dtype != torch.float64
    if may_look and bool((height < _SUMMED_BELOW).all()):
        sums = apply(_WIDE_SUMS, _joined(x, height, 1 / height), weights)
        return _normalised(sums, x.shape[-1], c).to(dtype)
    with no_autocast(x.device):
        x = x.expand(*height.shape[:-1], -1)
        return _by_spread(x, height, weights.to(x.dtype), valid_curvature(as_tensor(c, x))).to(
            dtype
        )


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


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    scale: Tensor | float | None = None,
    *,
    c: Tensor | float = 1.0,
) -> Tensor:
    """The softmax of `scale` times the Minkowski products of queries and keys, then the centroid.

    It runs on torch's `scaled_dot_product_attention`, in at least float32. That takes one matrix
    product, so the scores and the result have errors of about c x₀² roundings. Keep float32 points
    within a radius of about 5/√c, or use float64.

    Args:
        query: Points, `[..., T, d]`.
        key: Points, `[..., S, d]`.
        value: Points, `[..., S, e]`.
        attn_mask: Broadcasts to `[..., T, S]`. A boolean mask is true where a query may attend,
            and a float one is added to the scores. A query with no key gets the origin.
        dropout_p: The probability of dropping each attention weight.
        is_causal: Whether query t sees only the keys up to t. It may be combined with a mask.
        scale: By default 1/√d. A tensor, which broadcasts to `[..., T, 1]`, gets a gradient.
        c: As in `dist`; a tensor `[..., 1, 1]` gives each head its own.

    Returns:
        Points, `[..., T, e]`.

    Examples:
        >>> x = torch.tensor([[1.0, 0.0], [0.0, 1.0]])
        >>> hypkern.lorentz.attention(x, x, x, is_causal=True)
        tensor([[1.0000, 0.0000],
                [0.2750, 0.5577]])
    """
    for name, points in {"query": query, "key": key, "value": value}.items():
        checks.floats(name, points, getattr(query, "device", None), axes=2)
    checks.same_width(("query", "key"), (query, key))
    if key.shape[-2] != value.shape[-2]:
        shapes = f"{tuple(key.shape)} and {tuple(value.shape)}"
        raise ValueError(f"key and value must have as many rows, got shapes {shapes}")
    checks.mask("attn_mask", attn_mask)
    if isinstance(c, Tensor) and c.ndim > 1 and c.shape[-2] != 1:
        raise ValueError(f"c must be the same along a sequence, got shape {tuple(c.shape)}")
    dtype = torch.promote_types(torch.promote_types(query.dtype, key.dtype), value.dtype)
    wide, d, e = compute_dtype(dtype), query.shape[-1], value.shape[-1]
    query, key, value = query.to(wide), key.to(wide), value.to(wide)

    # A softmax ignores what all of a query's scores share, so q₀ k₀ may be q₀ (k₀ − 1/√c).
    # That is h_q (h_k − 1)/c, which keeps its digits as c goes to 0.
    width = -(-max(d + 1, e + 2) // _WIDTH_MULTIPLE) * _WIDTH_MULTIPLE
    value_height = heights(value, c)[0]
    q = _joined(query, -heights(query, c)[0], width=width)
    k = _joined(key, heights(key, c)[1], width=width)
    v = _joined(value, value_height, 1 / value_height, width=width)
    if isinstance(scale, Tensor):
        checks.scalar("scale", scale, q.device, per_row=True)
        q, scale = q * scale.to(wide), 1.0
    scale = 1 / math.sqrt(max(d, 1)) if scale is None else scale
    with no_autocast(q.device):
        sums = _attend(q, k, v, attn_mask, dropout_p, is_causal, scale)
    return _normalised(sums, e, c).to(dtype)


def _attend(
    q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, p: float, is_causal: bool, scale: float
) -> Tensor:
    """torch's attention on `[batch, heads, T, width]`, the only shape its fused kernels take."""
    given = {"query": q, "key": k, "value": v}
    if mask is not None:
        mask = torch.atleast_2d(mask if mask.dtype == torch.bool else mask.to(q.dtype))
        if is_causal:  # torch takes only one of the two
            seen = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool, device=q.device).tril()
            mask = mask & seen if mask.dtype == torch.bool else torch.where(seen, mask, -math.inf)
        given["attn_mask"] = mask
    leading = checks.broadcast(list(given), list(given.values()), [2] * len(given))
    padded = [*[1] * (2 - len(leading)), *leading]

    def in_four_axes(x: Tensor) -> Tensor:
        return x.expand(*padded, -1, -1).flatten(0, -4)

    if mask is not None:
        mask = in_four_axes(mask) if len(leading) > 2 else mask[(None,) * (4 - mask.ndim)]
    q, k, v = map(in_four_axes, (q, k, v))
    sums = scaled_dot_product_attention(q, k, v, mask, p, is_causal and mask is None, scale=scale)
    return sums.reshape(*leading, *sums.shape[-2:])
