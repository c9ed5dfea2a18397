"""PHGR, block by block: global graph, local graph, long view, short view, user vector.

Every block is causal, so one pass over a history gives the user vector of each of its prefixes.
Time moves basket by basket; in a log with no tied times, a basket is one event.
"""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from phgr.config import Config
from phgr.models.batch import Batch
from phgr.models.graph import Hop
from phgr.models.items import Items
from phgr.models.layers import NORM_EPS, Block, Combine, LastItemAttention, Linear, Space, norm


class PHGR(nn.Module):
    """The encoder of Guo et al., arXiv 2205.11233. Each ablation is a block left out."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.space = Space(config)
        self.embedded = norm(config.dim)
        self.global_graph = GlobalGraph(config) if config.global_graph else None
        self.local_graph = nn.ModuleList(
            LocalLayer(config) for _ in range(config.graph_layers * config.local_graph)
        )
        self.convolved = norm(config.dim)
        self.long_view = nn.ModuleList(
            Block(config, by_lag=True) for _ in range(config.blocks * config.long_view)
        )
        self.short_view = LastItemAttention(config) if config.short_view else None
        self.user_vector = Combine(config, 2 + config.short_view)

    def forward(self, batch: Batch, items: Items) -> Tensor:
        x = own = batch.drop(self.embedded(items(batch.items)))

        if self.global_graph:
            x = self.space.add(x, batch.drop(self.global_graph.context(batch, items)))

        for layer in self.local_graph:
            x = self.space.add(x, batch.drop(layer(x, batch)))
        # Far from the origin a Möbius sum barely moves a point, so the long view starts nearby.
        x = self.convolved(x)

        for block in self.long_view:
            x = block(x, batch)

        # The last item and the short view go round the graphs: on sparse logs, a direct path from
        # the items' own vectors overfits less.
        short = [self.short_view(own, batch.causal)] if self.short_view else []

        return self.user_vector([own, *short, x])


class GlobalGraph(nn.Module):
    """Items attend to their users, and a user's node is the mean of that user's items.

    Users and items are drawn in proportion to the edges' weights, so a neighbour's expected
    share grows with both its weight and D.
    """

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.space = Space(config)
        self.layers = nn.ModuleList(GlobalLayer(config) for _ in range(config.graph_layers))

    def context(self, batch: Batch, items: Items) -> Tensor:
        """What each event's item hears: from a fresh sample in training, or as it was frozen."""
        if batch.hops:
            return self(batch.items, batch.hops, items)
        assert items.context is not None, "freeze the model before it scores"
        return items.pick(items.context, batch.items)

    def forward(self, centres: Tensor, hops: Sequence[Hop], items: Items, level: int = 0) -> Tensor:
        theirs, reached = hops[level]
        users = F.layer_norm(items.mean(theirs), items.vectors.shape[1:], eps=NORM_EPS)
        if level + 1 < len(hops):
            further = self(theirs.flatten(), hops, items, level + 1)
            users = self.space.add(users, further.unflatten(0, theirs.shape).mean(2))
        return self.layers[level](items(centres), users) * reached[:, None]


class GlobalLayer(nn.Module):
    """Attention by D from `[M, d]` items over their `[M, users, d]` users."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.space = Space(config)
        self.item_norm = norm(config.dim)
        self.query, self.value = Linear(config.dim, config.dim), Linear(config.dim, config.dim)

    def forward(self, item: Tensor, users: Tensor) -> Tensor:
        logits = self.space.attention_to_own(self.query(self.item_norm(item)), users)
        return self.value((logits.softmax(1)[..., None] * users).sum(1))


class LocalLayer(nn.Module):
    """Attention by D and edge weight over an item's neighbours in the history's transitions."""

    def __init__(self, config: Config) -> None:
        super().__init__()
        self.space = Space(config)
        self.query, self.value = Linear(config.dim, config.dim), Linear(config.dim, config.dim)
        self.kind_bias = nn.Parameter(torch.zeros(3))

    def forward(self, x: Tensor, batch: Batch) -> Tensor:
        edges, weight = batch.causal, (batch.transitions * self.kind_bias.exp()).sum(1)
        absent = weight == 0
        logits = self.space.attention(self.query(x), x, edges.index) + (weight + absent).log()
        attention = edges.softmax(logits.masked_fill(absent, -torch.inf)[:, None])
        return self.value(edges.sum(attention, x))
