"""Layers that score vectors by `poincare_inner`, as tangent vectors at the origin."""

import math
from typing import Any

import torch
from torch import Tensor, nn

from hypkern.catalogue import functions as catalogue
from hypkern.catalogue.functions import Coords
from hypkern.catalogue.topk import TopK
from hypkern.nn.attention import poincare_attention
from hypkern.nn.curvature import Curvature, Curved, value_of
from hypkern.nn.heads import MultiHead
from hypkern.rowwise.basic import project


class PoincareAttention(MultiHead):
    """Multi-head attention scored by `hypkern.poincare_inner`, on vectors `[..., T, embed_dim]`.

    It loads the weights of an `nn.MultiheadAttention`, and at c = 0 gives the same output.

    Args:
        embed_dim: The width of the inputs and of the output.
        num_heads: It must divide `embed_dim`.
        dropout: The probability of dropping an attention weight in training.
        c: A number or a `Curvature`.
        score: Another score in place of that one, as in `hypkern.poincare_score`.

    Examples:
        >>> hypkern.nn.PoincareAttention(8, 2)(torch.randn(3, 5, 8), is_causal=True).shape
        torch.Size([3, 5, 8])
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int = 1,
        dropout: float = 0.0,
        *,
        c: Curvature | float = 1.0,
        score: str = "inner",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(embed_dim, num_heads, dropout, c)
        self.score = score
        placement = {"device": device, "dtype": dtype}
        self.in_proj_weight = nn.Parameter(torch.empty(3 * embed_dim, embed_dim, **placement))
        self.in_proj_bias = nn.Parameter(torch.zeros(3 * embed_dim, **placement))
        self.out_proj = nn.Linear(embed_dim, embed_dim, **placement)
        nn.init.xavier_uniform_(self.in_proj_weight)
        nn.init.zeros_(self.out_proj.bias)

    def forward(
        self,
        query: Tensor,
        key: Tensor | None = None,
        value: Tensor | None = None,
        *,
        key_padding_mask: Tensor | None = None,
        attn_mask: Tensor | None = None,
        is_causal: bool = False,
    ) -> Tensor:
        """Attend from `query` `[..., T, embed_dim]`, giving the same shape.

        As in `nn.MultiheadAttention`, a boolean mask is true where attention is forbidden, and a
        float one is added.

        Args:
            key: `[..., S, embed_dim]`, by default `query`.
            value: `[..., S, embed_dim]`, by default `key`.
            key_padding_mask: `[..., S]`.
            attn_mask: Broadcasts to `[..., heads, T, S]`, or is `[batch · heads, T, S]`.
            is_causal: Let a query attend only to the keys up to its own position.
        """
        mask = self._mask(query, attn_mask, key_padding_mask)
        key = query if key is None else key
        inputs = (query, key, key if value is None else value)
        weights, biases = self.in_proj_weight.chunk(3), self.in_proj_bias.chunk(3)
        q, k, v = (
            self._split(nn.functional.linear(*each))
            for each in zip(inputs, weights, biases, strict=True)
        )
        c, dropout = value_of(self.c), self._dropout_p()
        mixed = poincare_attention(q, k, v, mask, dropout, is_causal, c=c, score=self.score)
        return self.out_proj(self._merge(mixed))


class CatalogueHead(Curved):
    """Scores queries against a table of items, in place of `nn.Linear(dim, num_items)`.

    Assign `head.weight = embedding.weight` to share a table. The scale is learned, and starts where
    the score equals the dot product for short vectors.

    Args:
        dim: The width of the queries `[..., dim]`.
        num_items: The number of items.
        bias: Whether to learn a bias for each item.
        c: A number or a `Curvature`.
        score: As in `hypkern.poincare_score`.
        coords: As in `hypkern.poincare_score`.

    Examples:
        >>> head, u = hypkern.nn.CatalogueHead(8, 100), torch.randn(3, 8)
        >>> head.loss(u, torch.tensor([4, 7, 9])).backward()
        >>> head.topk(u, 10).indices.shape
        torch.Size([3, 10])
    """

    def __init__(
        self,
        dim: int,
        num_items: int,
        bias: bool = True,
        *,
        c: Curvature | float = 1.0,
        score: str = "inner",
        coords: Coords = "tangent",
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(c)
        self.score, self.coords = score, coords
        placement = {"device": device, "dtype": dtype}
        self.weight = nn.Parameter(torch.empty(num_items, dim, **placement))
        self.bias = nn.Parameter(torch.zeros(num_items, **placement)) if bias else None
        self.log_scale = nn.Parameter(torch.tensor(math.log(0.25), **placement))
        nn.init.normal_(self.weight, std=0.1 / math.sqrt(max(dim, 1)))

    def _scoring(self) -> tuple[Tensor, dict[str, Any]]:
        c = value_of(self.c)
        table = project(self.weight, c=c) if self.coords == "ball" else self.weight
        options = {"c": c, "scale": self.log_scale.exp(), "bias": self.bias}
        return table, options | {"score": self.score, "coords": self.coords}

    def forward(self, u: Tensor) -> Tensor:
        """All scores of `u`, `[..., num_items]`. `loss`, `topk` and `rank` never hold them."""
        table, scoring = self._scoring()
        return catalogue.poincare_score(u, table, **scoring)

    def loss(self, u: Tensor, target: Tensor, **options: Any) -> Tensor:
        """`hypkern.poincare_cross_entropy` of `u` and `target` `[...]`, with its `options`."""
        table, scoring = self._scoring()
        return catalogue.poincare_cross_entropy(u, table, target, **options, **scoring)

    def topk(self, u: Tensor, k: int, *, exclude: Tensor | None = None) -> TopK:
        """`hypkern.poincare_topk` of the queries `u`, with its `k` and `exclude`."""
        table, scoring = self._scoring()
        return catalogue.poincare_topk(u, table, k, exclude=exclude, **scoring)

    def rank(self, u: Tensor, target: Tensor, *, exclude: Tensor | None = None) -> Tensor:
        """`hypkern.poincare_rank` of the queries `u`, with its `target` and `exclude`."""
        table, scoring = self._scoring()
        return catalogue.poincare_rank(u, table, target, exclude=exclude, **scoring)

    def extra_repr(self) -> str:
        return f"{self.weight.shape[1]}, {len(self.weight)}, bias={self.bias is not None}"
