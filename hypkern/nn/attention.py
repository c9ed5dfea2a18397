"""Attention scored in the ball, over blocks of queries."""

import math
from typing import Any

import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from hypkern.catalogue.functions import Coords, poincare_score
from hypkern.dispatch import checks
from hypkern.torch_private import forward_mode_is_active, functorch_is_active

# Up to this many keys, keeping the weights takes little more memory than the rest of a layer.
_KEPT_UP_TO = 512
_FEWEST_QUERIES = 128  # in a block; fewer would not repay reading the keys
_CPU_PAIRS, _GPU_PAIRS = 1 << 20, 1 << 25  # in a block; a CPU wants it to stay in its cache


def _softmax(scores: Tensor) -> Tensor:
    """Over the last axis. On a CPU, torch's is slow along a row that fills no vector."""
    if scores.is_cpu and not torch.compiler.is_compiling() and scores.shape[-1] < 16:
        return scores.movedim(-1, 0).softmax(0).movedim(0, -1).contiguous()
    return scores.softmax(-1)


def _attend(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    dropout_p: float,
    first: int | None,
    **scoring: Any,
) -> Tensor:
    """One block. In causal attention, `first` is the position of its first query."""
    scores = poincare_score(query, key, **scoring)
    if first is not None:
        future = torch.full(scores.shape[-2:], -math.inf, dtype=scores.dtype, device=scores.device)
        scores += future.triu_(first + 1)
    if mask is None:
        weights = _softmax(scores)
    else:
        scores = torch.where(mask, scores, -math.inf) if mask.dtype == torch.bool else scores + mask
        no_keys = (scores == -math.inf).all(-1, keepdim=True)
        weights = _softmax(scores.masked_fill(no_keys, 0)).masked_fill(no_keys, 0)
    return torch.nn.functional.dropout(weights, dropout_p).to(value.dtype) @ value


def _part(x: Any, queries: slice, keys: slice) -> Any:
    """What a block needs of an argument that broadcasts to the scores."""
    if not isinstance(x, Tensor):
        return x
    if x.ndim > 0 and x.shape[-1] > 1:
        x = x[..., keys]
    return x[..., queries, :] if x.ndim > 1 and x.shape[-2] > 1 else x


def _check_lengths(query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None) -> None:
    """A block's slices would hide these faults."""
    wanted = (query.shape[-2], key.shape[-2])
    if value.shape[-2] != wanted[1]:
        raise ValueError(
            f"value must have a row for each row of key {tuple(key.shape)}, "
            f"got shape {tuple(value.shape)}"
        )
    sizes = () if mask is None else zip(mask.shape[::-1], wanted[::-1], strict=False)
    if mask is not None and any(own != 1 and own != size for own, size in sizes):
        raise ValueError(
            f"attn_mask must broadcast to [..., {wanted[0]}, {wanted[1]}], "
            f"got shape {tuple(mask.shape)}"
        )


def poincare_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: Tensor | float | None = None,
    c: Tensor | float = 1.0,
    score: str = "inner",
    coords: Coords = "tangent",
) -> Tensor:
    """`scaled_dot_product_attention`, with a hyperbolic score for the dot product.

    It gives `[..., T, e]`. A query with no key to attend to gets zeros. Long sequences go in blocks
    of queries that the backward pass computes again, so memory is linear in their length.

    Args:
        query: `[..., T, d]`.
        key: `[..., S, d]`.
        value: Ordinary vectors `[..., S, e]`.
        attn_mask: Broadcasts to `[..., T, S]`. A boolean one is true where a query may attend, and
            a float one is added to the scores.
        dropout_p: The probability of dropping an attention weight.
        is_causal: Let a query attend only to the keys up to its own position. A block of queries
            then skips the keys that come after it.
        scale: By default 1/(4√d), so that the two functions agree at c = 0 for the default score.
        c: As in `hypkern.poincare_score`.
        score: As in `hypkern.poincare_score`.
        coords: As in `hypkern.poincare_score`, for `query` and `key`.

    Examples:
        >>> x = torch.randn(2, 5, 8)
        >>> hypkern.nn.functional.poincare_attention(x, x, x, is_causal=True).shape
        torch.Size([2, 5, 8])
    """
    checks.floats("query", query, axes=2)
    checks.floats("key", key, query.device, axes=2)
    checks.floats("value", value, query.device, axes=2)
    checks.mask("attn_mask", attn_mask)
    _check_lengths(query, key, value, attn_mask)
    scale = 0.25 / math.sqrt(max(query.shape[-1], 1)) if scale is None else scale
    scoring: dict[str, Any] = {"scale": scale, "score": score, "coords": coords}
    count, keys = query.shape[-2], key.shape[-2]
    step = count
    # Transforms take the plain form of the scores, which no block would make cheap.
    if keys > _KEPT_UP_TO and not (functorch_is_active() or forward_mode_is_active()):
        batch = math.prod(checks.broadcast(("query", "key"), (query, key), (2, 2)))
        pairs = _CPU_PAIRS if query.is_cpu else _GPU_PAIRS
        step = max(pairs // max(batch * keys, 1), _FEWEST_QUERIES)
    if step >= count:
        first = 0 if is_causal else None
        return _attend(query, key, value, attn_mask, dropout_p, first, c=c, **scoring)

    if isinstance(c, Tensor) and c.ndim > 1 and c.shape[-2] not in (1, count):
        raise ValueError(f"c must have a value for each of {count} queries, got {tuple(c.shape)}")
    blocks = []
    for start, block in zip(range(0, count, step), query.split(step, -2), strict=True):
        own, seen = slice(start, start + step), slice(start + step if is_causal else None)
        inputs = block, key[..., seen, :], value[..., seen, :], _part(attn_mask, own, seen)
        blocks.append(
            checkpoint(
                _attend,
                *inputs,
                dropout_p,
                start if is_causal else None,
                c=_part(c, own, slice(None)),
                **scoring,
                use_reentrant=False,
                preserve_rng_state=dropout_p > 0,
            )
        )
    return torch.cat(blocks, -2)
