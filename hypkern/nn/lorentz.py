"""Layers on the hyperboloid. They take and give space parts, and any optimiser can train them."""

import math
from typing import Any

from torch import Tensor, nn

from hypkern import lorentz
from hypkern.nn.curvature import Curvature, value_of
from hypkern.nn.heads import MultiHead
from hypkern.nn.layers import _Dense


class LorentzLinear(_Dense):
    """A linear map of the full point (x₀, x) gives the new space part; see `lorentz.linear`.

    It loads the weights of an `nn.Linear(1 + in_features, out_features)`. The column of the time
    part starts at 0, so that a new layer keeps the origin in place.

    Args:
        in_features: The width of the space parts that it takes.
        out_features: The width of those that it gives.
        bias: Whether to learn a bias.
        c: A number above 0 or a `Curvature`.

    Examples:
        >>> hypkern.nn.LorentzLinear(8, 4)(torch.zeros(3, 8)).shape
        torch.Size([3, 4])
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        bias: bool = True,
        *,
        c: Curvature | float = 1.0,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(1 + in_features, out_features, bias, c=c, device=device, dtype=dtype)
        if self.c == 0:
            raise ValueError("c must be positive for a time part, got 0")
        self.in_features = in_features

    def _deviation(self) -> float:
        return 1 / math.sqrt(max(self.weight.shape[1] - 1, self.out_features, 1))

    def reset_parameters(self) -> None:
        super().reset_parameters()
        nn.init.zeros_(self.weight[:, 0])

    def forward(self, x: Tensor) -> Tensor:
        return lorentz.linear(x, self.weight, self.bias, c=value_of(self.c))


class LorentzMLR(_Dense):
    """Logits from a point's signed distances to one hyperplane per class; see `lorentz.mlr`.

    Args:
        in_features: The width of the space parts that it takes.
        out_features: The number of classes.
        bias: Whether to learn each plane's distance from the origin.
        c: A number or a `Curvature`.

    Examples:
        >>> hypkern.nn.LorentzMLR(8, 10)(torch.zeros(3, 8)).shape
        torch.Size([3, 10])
    """

    def forward(self, x: Tensor) -> Tensor:
        return lorentz.mlr(x, self.weight, self.bias, c=value_of(self.c))


class LorentzAttention(MultiHead):
    """Multi-head attention on points `[..., T, embed_dim]`; see `lorentz.attention`.

    Queries, keys, values and the output each have a `LorentzLinear`. Each head takes a slice of
    their space parts as a point of its own hyperboloid.

    Args:
        embed_dim: The width of the inputs and of the output.
        num_heads: It must divide `embed_dim`.
        dropout: The probability of dropping an attention weight in training.
        c: A number above 0 or a `Curvature`.
        always_fused: As in `lorentz.attention`.

    Examples:
        >>> hypkern.nn.LorentzAttention(8, 2)(torch.randn(3, 5, 8), is_causal=True).shape
        torch.Size([3, 5, 8])
    """

    def __init__(
        self,
        embed_dim: int,
        num_heads: int = 1,
        dropout: float = 0.0,
        *,
        c: Curvature | float = 1.0,
        always_fused: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__(embed_dim, num_heads, dropout, c)
        self.always_fused = always_fused
        self.q_proj, self.k_proj, self.v_proj, self.out_proj = (
            LorentzLinear(embed_dim, embed_dim, c=c, device=device, dtype=dtype) for _ in range(4)
        )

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
        """Attend from `query`, with the arguments and masks of `PoincareAttention.forward`."""
        mask = self._mask(query, attn_mask, key_padding_mask)
        key = query if key is None else key
        value = key if value is None else value
        q, k, v = map(self._split, (self.q_proj(query), self.k_proj(key), self.v_proj(value)))
        c, dropout = value_of(self.c), self._dropout_p()
        mixed = lorentz.attention(
            q, k, v, mask, dropout, is_causal, c=c, always_fused=self.always_fused
        )
        return self.out_proj(self._merge(mixed))
