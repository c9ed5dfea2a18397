"""The item table, whole or sharded across ranks, and the scores of user vectors against it."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

import hypkern
import hypkern.distributed
from phgr.config import Config
from phgr.models.layers import INIT_STD


class Items(nn.Module):
    """Everything that has one row an item.

    Attributes:
        vectors: Tangent vectors at the origin; an item's point is exp₀ of its vector.
        bias: Added to each item's score, if the model has one.
        context: What the global graph tells each item, once `Model.freeze` has worked it out.
        own: The items that this rank holds.
    """

    context: Tensor | None

    def __init__(self, config: Config, n_items: int) -> None:
        super().__init__()
        self.n_items, self.own, self.sharded = n_items, range(n_items), False
        self.vectors = nn.Parameter(torch.empty(n_items, config.dim).normal_(std=INIT_STD))
        biased = config.item_bias or config.model == "popularity"
        self.bias = nn.Parameter(torch.zeros(n_items)) if biased else None
        self.register_buffer("context", None)
        self.sparse = config.sampled_negatives > 0
        self.geometry: dict[str, Any] = {"c": config.c, "coords": "tangent"}
        self.scoring: dict[str, Any] = self.geometry | {
            "scale": config.scale,
            "score": config.score,
        }

    def shard(self) -> None:
        """Keep only this rank's rows. From now on every method is a collective."""
        self.own, self.sharded = hypkern.distributed.shard_range(self.n_items), True
        for parameter in self.parameters():
            parameter.data = parameter.data[self.own.start : self.own.stop].clone()

    def forward(self, index: Tensor) -> Tensor:
        """The vectors of these items. The gradient is sparse, so it takes no pass of the table."""
        if self.sharded:
            return hypkern.distributed.gather_rows(self.vectors, index, sparse_grad=True)
        return F.embedding(index, self.vectors, sparse=True)

    def pick(self, table: Tensor, index: Tensor) -> Tensor:
        """The rows of `bias` or `context` for a list of items."""
        if self.sharded:
            return hypkern.distributed.gather_rows(table, index)
        return table.index_select(0, index)

    def mean(self, index: Tensor) -> Tensor:
        """The mean vector over the last axis of `index`."""
        if self.sharded:
            return self(index).mean(-2)
        means = F.embedding_bag(index.flatten(0, -2), self.vectors, sparse=self.sparse)
        return means.unflatten(0, index.shape[:-1])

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
        """Each target's place in the whole catalogue."""
        return self._ops.poincare_rank(
            users, self.vectors, target, exclude=exclude, bias=self.bias, **self.scoring
        )

    @property
    def _ops(self) -> Any:
        return hypkern.distributed if self.sharded else hypkern
