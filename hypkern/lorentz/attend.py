"""Attention on the hyperboloid.

Its scores and its centroid both subtract products of heights h = √c x₀, so matrix products lose
about h² roundings. They serve where the dtype can spare those. Elsewhere the scores come from
differences of points, and the centroid from their spread.
"""

import math
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from hypkern.backends.torch.plain import as_tensor, no_autocast
from hypkern.catalogue.attention import attention_weights, check_arguments, in_blocks
from hypkern.dispatch import checks
from hypkern.formulas.core.rim import valid_curvature
from hypkern.formulas.core.row_formula import compute_dtype
from hypkern.lorentz.centroids import by_spread, flat_scores, on_sphere
from hypkern.lorentz.precision import SPARE_IN_FLOAT64, may_read, widest_dtype
from hypkern.lorentz.tables import DEPTH, HEIGHT, INVERSE, Number, points_of, table_of

# The roundings that may be lost in the points' own dtype. Storing a point of height 16 moves it by
# 16 of them, and 16² is within the 32 times that which the other ops are allowed.
_SPARE = 256.0
_WIDTH_MULTIPLE = 8  # of the rows that torch's fused attention kernels take on a GPU
_PAIR_COST = 8  # the memory of `_by_differences`, as `in_blocks` counts it

Sequences = tuple[Tensor, Tensor, Tensor]


def _tables(points: Sequences, c: Number, scale: Number, dtype: torch.dtype) -> Sequences:
    """The operands of torch's attention, all of one width. A tensor `scale` goes into the first.

    A softmax ignores what all of a query's scores share, so q₀ k₀ may be q₀ (k₀ − 1/√c). That is
    h_q (h_k − 1)/c, which keeps its digits as c goes to 0.
    """
    query, key, value = points
    d, e, multiple = query.shape[-1], value.shape[-1], 1 if query.is_cpu else _WIDTH_MULTIPLE
    width = -(-max(d + 1, e + 2) // multiple) * multiple
    q = table_of(query, c, HEIGHT, dtype, width - d - 1)
    k = table_of(key, c, DEPTH, dtype, width - d - 1)
    v = table_of(value, c, HEIGHT + INVERSE, dtype, width - e - 2)
    return q * scale.to(dtype) if isinstance(scale, Tensor) else q, k, v


def _lost_roundings(tables: Sequences, d: int, e: int, scale: float) -> float:
    """About how many the matrix products of `_tables` would lose; infinite if any row is NaN."""
    q, k, v = (
        torch.linalg.vector_norm(x.detach()[..., column], math.inf).item() if x.numel() else 0.0
        for x, column in zip(tables, (d, d, e), strict=True)
    )
    in_scores, in_centroid = abs(scale) * q * k, v * v
    # Under a sharp softmax the gradients meet both losses. Float64 has room for that.
    in_gradients = min(in_scores * in_centroid / 4, 2 * _SPARE)
    return math.inf if math.isnan(q * k * v) else max(in_scores, in_centroid, in_gradients)


def _fused(
    tables: Sequences, mask: Tensor | None, p: float, is_causal: bool, scale: float
) -> Tensor:
    """torch's attention on `[batch, heads, T, width]`, the only shape its fused kernels take."""
    q, k, v = tables
    given = {"query": q, "key": k, "value": v}
    if mask is not None:
        mask = torch.atleast_2d(mask if mask.dtype == torch.bool else mask.to(q.dtype))
        if is_causal:  # torch takes only one of the two
            seen = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool, device=q.device).tril()
            mask = mask & seen if mask.dtype == torch.bool else torch.where(seen, mask, -math.inf)
        given["attn_mask"] = mask
    leading = checks.broadcast(list(given), list(given.values()), [2] * len(given))
    padded = [*leading, *[1] * (2 - len(leading))]

    def in_four_axes(x: Tensor) -> Tensor:
        x = x if list(x.shape[:-2]) == leading else x.expand(*leading, -1, -1)
        return x.reshape(math.prod(padded[:-1]), padded[-1], *x.shape[-2:])

    if mask is not None and mask.ndim > 2:
        mask = mask[(None,) * (4 - mask.ndim)] if len(leading) == 2 else in_four_axes(mask)
    q, k, v = map(in_four_axes, tables)
    sums = scaled_dot_product_attention(q, k, v, mask, p, is_causal and mask is None, scale=scale)
    return sums.reshape(*leading, *sums.shape[-2:])


def _by_differences(
    query: Tensor, key: Tensor, value: Tensor, *masking: Any, c: Tensor, scale: Number
) -> Tensor:
    """One block, for points from `on_sphere`.

    cosh(√c dist) − 1 is h_q h_k times half the squared distance on the sphere. It differs from −c
    times the Minkowski product by 1.
    """
    sizes = [query.shape[-1] - 4, 2, 1, 1]
    q, _, q_height, q_depth = query.split(sizes, -1)
    k, _, k_height, k_depth = key.split(sizes, -1)
    # h_q h_k (1/h_q − 1/h_k)²/c is c times the square of this, which is finite at c = 0.
    q_root, k_root = q_height.rsqrt(), k_height.rsqrt()
    rise = torch.cat([q_depth * q_root, -q_root], -1) @ torch.cat([k_root, k_depth * k_root], -1).mT
    across = flat_scores(q, k) * k_height.mT * (0.125 * scale * q_height)
    scores = torch.addcmul(across, rise.square(), -0.5 * c * scale)
    return by_spread(value, attention_weights(scores, *masking), c)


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
    always_fused: bool = False,
) -> Tensor:
    """The softmax of `scale` times the Minkowski products of queries and keys, then the centroid.

    It is accurate at any radius. Where the points are near enough to the origin, it runs on torch's
    `scaled_dot_product_attention`. Further out it takes a slower formula, by blocks of queries. It
    also takes that one where it cannot read the points for free: on a GPU, and when it is traced.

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
        always_fused: Run on `scaled_dot_product_attention` wherever the points lie, with an error
            of about c x₀² roundings. Set it on a GPU if √c‖x‖ stays below about 8, as it does
            after a `LayerNorm` of width 64.

    Returns:
        Points, `[..., T, e]`.

    Examples:
        >>> x = torch.tensor([[1.0, 0.0], [0.0, 1.0]])
        >>> hypkern.lorentz.attention(x, x, x, is_causal=True)
        tensor([[1.0000, 0.0000],
                [0.2750, 0.5577]])
    """
    check_arguments(query, key, value, attn_mask, dropout_p)
    checks.same_width(("query", "key"), (query, key))
    checks.scalar("c", c, query.device, per_row=True)
    checks.curvature(c)
    if isinstance(c, Tensor) and c.ndim > 1 and c.shape[-2] != 1:
        raise ValueError(f"c must be the same along a sequence, got shape {tuple(c.shape)}")
    points, d, e = (query, key, value), query.shape[-1], value.shape[-1]
    scale = 1 / math.sqrt(max(d, 1)) if scale is None else scale
    checks.scalar("scale", scale, query.device, per_row=True)
    factor = 1.0 if isinstance(scale, Tensor) else scale
    dtype = torch.promote_types(torch.promote_types(query.dtype, key.dtype), value.dtype)

    with no_autocast(query.device):
        if always_fused or may_read(query):
            tables = _tables(points, c, scale, compute_dtype(dtype))
            lost = 0.0 if always_fused else _lost_roundings(tables, d, e, factor)
            if widens := _SPARE < lost < SPARE_IN_FLOAT64 and dtype != torch.float64:
                c = c.double() if isinstance(c, Tensor) else c  # its gradient's parts nearly cancel
                tables = _tables(points, c, scale, torch.float64)
            if widens or lost <= _SPARE:
                sums = _fused(tables, attn_mask, dropout_p, is_causal, factor)
                return points_of(sums, c, sums.shape[-1] - e - 2).to(dtype)

        like = value.new_empty((), dtype=widest_dtype(value))
        c = valid_curvature(as_tensor(c, like))
        options = {"c": c, "scale": as_tensor(scale, like)}
        points = on_sphere(query, c), on_sphere(key, c), on_sphere(value, c)
        mixed = in_blocks(
            _by_differences, points, attn_mask, dropout_p, is_causal, options, _PAIR_COST
        )
        return mixed.to(dtype)
