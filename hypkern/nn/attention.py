"""Attention scored in the ball, over blocks of queries."""

import math
from typing import Any

from torch import Tensor

from hypkern.catalogue.attention import attention_weights, check_arguments, in_blocks
from hypkern.catalogue.functions import Coords, poincare_score


def _attend(query: Tensor, key: Tensor, value: Tensor, *masking: Any, **scoring: Any) -> Tensor:
    weights = attention_weights(poincare_score(query, key, **scoring), *masking)
    return weights.to(value.dtype) @ value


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
    check_arguments(query, key, value, attn_mask, dropout_p)
    scale = 0.25 / math.sqrt(max(query.shape[-1], 1)) if scale is None else scale
    scoring = {"c": c, "scale": scale, "score": score, "coords": coords}
    return in_blocks(_attend, (query, key, value), attn_mask, dropout_p, is_causal, scoring)
