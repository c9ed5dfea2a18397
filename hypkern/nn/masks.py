"""The masks of the attention layers, which follow `nn.MultiheadAttention`."""

import math

import torch
from torch import Tensor

from hypkern.dispatch import checks


def additive_mask(
    query: Tensor, num_heads: int, attn_mask: Tensor | None, key_padding_mask: Tensor | None
) -> Tensor | None:
    """Both masks as one that is added to the scores `[..., heads, T, S]`."""
    checks.mask("key_padding_mask", key_padding_mask)
    checks.mask("attn_mask", attn_mask)
    if (
        attn_mask is not None
        and attn_mask.ndim == query.ndim == 3
        and len(attn_mask) == len(query) * num_heads
    ):
        attn_mask = attn_mask.unflatten(0, (len(query), num_heads))
    padding = None if key_padding_mask is None else key_padding_mask[..., None, None, :]
    mask = None
    for given in (attn_mask, padding):
        if given is not None:
            added = torch.where(given, -math.inf, 0.0) if given.dtype == torch.bool else given
            mask = added if mask is None else mask + added
    return mask
