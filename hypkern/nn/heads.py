"""What the attention layers share. Their heads and masks follow `nn.MultiheadAttention`."""

import math

import torch
from torch import Tensor

from hypkern.dispatch import checks
from hypkern.nn.curvature import Curvature, Curved


class MultiHead(Curved):
    """A layer that attends with each of `num_heads` slices of its rows."""

    def __init__(
        self, embed_dim: int, num_heads: int, dropout: float, c: Curvature | float
    ) -> None:
        super().__init__(c)
        if num_heads < 1 or embed_dim % num_heads:
            raise ValueError(f"num_heads must divide embed_dim {embed_dim}, got {num_heads}")
        self.embed_dim, self.num_heads, self.dropout = embed_dim, num_heads, dropout

    def _dropout_p(self) -> float:
        return self.dropout if self.training else 0.0

    def _split(self, rows: Tensor) -> Tensor:
        """`[..., T, embed_dim]` as `[..., heads, T, width]`."""
        return rows.unflatten(-1, (self.num_heads, -1)).transpose(-2, -3)

    def _merge(self, heads: Tensor) -> Tensor:
        return heads.transpose(-2, -3).flatten(-2)

    def _mask(
        self, query: Tensor, attn_mask: Tensor | None, key_padding_mask: Tensor | None
    ) -> Tensor | None:
        """Both masks as one that is added to the scores `[..., heads, T, S]`."""
        checks.mask("key_padding_mask", key_padding_mask)
        checks.mask("attn_mask", attn_mask)
        if (
            attn_mask is not None
            and attn_mask.ndim == query.ndim == 3
            and len(attn_mask) == len(query) * self.num_heads
        ):
            attn_mask = attn_mask.unflatten(0, (len(query), self.num_heads))
        padding = None if key_padding_mask is None else key_padding_mask[..., None, None, :]
        mask = None
        for given in (attn_mask, padding):
            if given is not None:
                added = torch.where(given, -math.inf, 0.0) if given.dtype == torch.bool else given
                mask = added if mask is None else mask + added
        return mask
