"""The ball as the encoders see it, and the layers that they share.

A point is carried as its logarithm at the origin, so each exp₀ that a log₀ would undo is
cancelled: M ⊗ x is a matrix product, and aggregation through the log and exp maps is a weighted
sum. Möbius addition and the inner product D are computed in the ball.
"""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import hypkern
from phgr.config import Config
from phgr.models.batch import Batch
from phgr.models.edges import Edges

INIT_STD = 0.02
NORM_EPS = 1e-12  # far below the variance of a new item vector


class Space:
    """The geometry of hidden states, or flat space for a Euclidean model.

    Features have unit variance, so a state has norm √d. They are measured in a unit of 1/(2√d),
    which puts such a state at distance 1 from the origin. A change of unit is a change of
    curvature, which is how it is applied.
    """

    def __init__(self, config: Config) -> None:
        self.c = config.c / (4 * config.dim)
        self._attention_c = self.c if config.score == "inner" else 0.0  # P is D in flat space

    def add(self, x: Tensor, y: Tensor) -> Tensor:
        """x ⊕ y."""
        return hypkern.tangent_add(x, y, c=self.c) if self.c else x + y

    def attention(self, query: Tensor, key: Tensor, edge_index: Tensor) -> Tensor:
        """For each edge, D(its target's query, its source's key) / 4√width.

        As c → 0 that is scaled dot-product attention. Rows are `[d]` or `[heads, width]`.
        """
        scores = hypkern.edge_inner(query, key, edge_index, c=self._attention_c)
        return scores / (4 * math.sqrt(query.shape[-1]))

    def attention_to_own(self, query: Tensor, keys: Tensor) -> Tensor:
        """The `[M, K, ...]` logits of `[M, ...]` queries for their own `[M, K, ...]` keys."""
        own = torch.arange(keys.shape[:2].numel(), device=keys.device)
        edge_index = torch.stack([own, own // keys.shape[1]])
        return self.attention(query, keys.flatten(0, 1), edge_index).unflatten(0, keys.shape[:2])


class Linear(nn.Module):
    """W ⊗ x, and then ⊕ b if a space is given for the bias."""

    def __init__(self, inputs: int, outputs: int, bias_in: Space | None = None) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) * INIT_STD)
        self.space = bias_in
        if bias_in:
            self.bias = nn.Parameter(torch.zeros(outputs))

    def forward(self, x: Tensor) -> Tensor:
        y = F.linear(x, self.weight).to(x.dtype)  # autocast lowers the product, not the geometry
        return self.space.add(y, self.bias) if self.space else y


def norm(dim: int) -> nn.LayerNorm:
    """Normalisation in the tangent space. It has no bias, which would be a Euclidean sum."""
    return nn.LayerNorm(dim, eps=NORM_EPS, bias=False)


class Block(nn.Module):
    """Causal self-attention scored by D, then a feed-forward step, each with a residual."""

    def __init__(self, config: Config, *, by_lag: bool) -> None:
        """`by_lag` gives each head a learned logit for how many baskets back a key lies."""
        super().__init__()
        dim, self.heads, self.space = config.dim, config.heads, Space(config)
        self.query, self.key, self.value, self.mix = (Linear(dim, dim) for _ in range(4))
        self.widen, self.narrow = Linear(dim, 4 * dim, self.space), Linear(4 * dim, dim)
        self.attended, self.fed = norm(dim), norm(dim)
        self.lag_bias = None
        if by_lag:
            lags = torch.arange(config.max_length).log1p()
            self.lag_bias = nn.Parameter(-lags[:, None] * torch.linspace(1, 0, self.heads))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        x = self.attended(self.space.add(x, batch.drop(self.mix(self.attend(x, batch)))))
        return self.fed(self.space.add(x, batch.drop(self.narrow(F.gelu(self.widen(x))))))

    def attend(self, x: Tensor, batch: Batch) -> Tensor:
        """The heads' weighted sums of values, side by side."""
        edges = batch.causal
        query, key = (side(x).unflatten(1, (self.heads, -1)) for side in (self.query, self.key))
        logits = self.space.attention(query, key, edges.index)
        if self.lag_bias is not None:
            logits = logits + self.lag_bias.index_select(0, batch.lags)
        return edges.sum(batch.drop_pairs(edges.softmax(logits)), self.value(x))


class LastItemAttention(nn.Module):
    """The last item asks and others answer, with αᵢ from qᵀσ(Wₙ ⊗ xₙ ⊕ Wᵢ ⊗ xᵢ)."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.space = Space(config)
        self.last, self.other = Linear(config.dim, config.dim), Linear(config.dim, config.dim)
        self.q = Linear(config.dim, 1)

    def forward(self, x: Tensor, edges: Edges) -> Tensor:
        both = self.space.add(*edges.ends(self.last(x), self.other(x)))
        return edges.sum(edges.softmax(self.q(both.sigmoid_())), x)


class Combine(nn.Module):
    """W ⊗ [x₁; x₂; ...], where x₁ stands for the last item and x₂ for the whole history.

    W starts near a weighted sum of the parts. The last item leads; but where repeats are allowed
    the history does, so that its own items start with high scores.
    """

    def __init__(self, config: Config, parts: int) -> None:
        super().__init__()
        dim = config.dim
        divisors = [4, 1, 4] if config.repeats == "allow" and parts > 1 else [1, 2, 3]
        self.linear = Linear(parts * dim, dim)
        self.linear.weight.data += torch.cat([torch.eye(dim) / n for n in divisors[:parts]], 1)

    def forward(self, parts: list[Tensor]) -> Tensor:
        return self.linear(torch.cat(parts, 1))
