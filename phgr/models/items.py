"""The item table, whole or sharded across ranks, and the scores of user vectors against it."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import hypkern
import hypkern.distributed
from phgr.config import Config
from phgr.models.layers import INIT_STD
from phgr.models.noise import noise_key

_INIT_ROWS = 4096  # drawn from one seed, so that a rank draws little more than its own


class Items(nn.Module):
    """Everything that has one row an item.

    Attributes:
        vectors: Tangent vectors at the origin; an item's point is exp₀ of its vector.
        bias: Added to each item's score, if the model has one.
        context: What the global graph tells each item, once `Model.freeze` has worked it out.
        own: The items that this rank holds. With `sharded`, every method is a collective.
        reads: While it is a list, each read of unsharded `vectors` adds its index and its result
            here. The gradient stops at that result, so that a read takes no pass of the table.
    """

    context: Tensor | None

    def __init__(self, config: Config, n_items: int, sharded: bool) -> None:
        super().__init__()
        self.n_items, self.sharded = n_items, sharded
        self.own = hypkern.distributed.shard_range(n_items) if sharded else range(n_items)
        self.vectors = nn.Parameter(_first_vectors(config, self.own))
        biased = config.item_bias or config.model == "popularity"
        self.bias = nn.Parameter(torch.zeros(len(self.own))) if biased else None
        self.register_buffer("context", None)
        self.reads: list[tuple[Tensor, Tensor]] | None = None
        self.geometry: dict[str, Any] = {"c": config.c, "coords": "tangent"}
        self.scoring: dict[str, Any] = self.geometry | {
            "scale": config.scale,
            "score": config.score,
        }

    def forward(self, index: Tensor) -> Tensor:
        """The vectors of these items."""
        if self.sharded:
            return hypkern.distributed.gather_rows(self.vectors, index, sparse_grad=True)
        return self.mean(index[..., None])

    def pick(self, table: Tensor, index: Tensor) -> Tensor:
        """The rows of `bias` or `context` for a list of items."""
        if self.sharded:
            return hypkern.distributed.gather_rows(table, index)
        return table.index_select(0, index)

    def mean(self, index: Tensor) -> Tensor:
        """The mean vector over the last axis of `index`."""
        if self.sharded:
            return self(index).mean(-2)
        table = self.vectors if self.reads is None else self.vectors.detach()
        means = F.embedding_bag(index.flatten(0, -2), table, mode="mean")
        means = means.unflatten(0, index.shape[:-1])
        if self.reads is not None:
            self.reads.append((index, means.requires_grad_()))
        return means

    def logits(self, users: Tensor, index: Tensor) -> Tensor:
        """Each user's logit for one item of their own."""
        scores = score_own_rows(users, self(index[:, None]).to(users.dtype), **self.scoring)[:, 0]
        return scores if self.bias is None else scores + self.pick(self.bias, index)

    def cross_entropy(self, users: Tensor, target: Tensor, label_smoothing: float) -> Tensor:
        """Each user's exact loss over the whole catalogue, with products in `users`' dtype."""
        return self._ops.poincare_cross_entropy(
            users,
            self.vectors.to(users.dtype),
            target,
            reduction="none",
            label_smoothing=label_smoothing,
            bias=self.bias,
            **self.scoring,
        )

    def rank(self, users: Tensor, target: Tensor, exclude: Tensor | None) -> Tensor:
        """The places of each user's `[users, M]` targets in the whole catalogue; -1 is padding."""
        return self._ops.poincare_rank(
            users, self.vectors, target, exclude=exclude, bias=self.bias, **self.scoring
        )

    @property
    def _ops(self) -> Any:
        return hypkern.distributed if self.sharded else hypkern


def score_own_rows(queries: Tensor, rows: Tensor, **options: Any) -> Tensor:
    """The scores of `[B, d]` queries against their own `[B, K, d]` rows."""
    index = torch.arange(rows.shape[:2].numel(), device=rows.device).view(rows.shape[:2])
    return hypkern.poincare_score_at(queries, rows.flatten(0, 1), index, **options)


def _first_vectors(config: Config, own: range) -> Tensor:
    """These rows of a Gaussian table, which the seed decides however it is sharded."""
    blocks = range(own.start // _INIT_ROWS, -(-own.stop // _INIT_ROWS))
    vectors = torch.empty(len(own), config.dim)
    for block in blocks:
        generator = torch.Generator().manual_seed(noise_key(config.seed, block, 2))
        rows, first = torch.randn(_INIT_ROWS, config.dim, generator=generator), block * _INIT_ROWS
        start, stop = max(first, own.start), min(first + _INIT_ROWS, own.stop)
        vectors[start - own.start : stop - own.start] = rows[start - first : stop - first]
    return vectors.mul_(INIT_STD)
