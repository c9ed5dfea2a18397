"""Histories packed end to end, with no padding, and the graphs over their events."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from phgr.data.ranges import count_up, offsets_of, owners, slices
from phgr.models.graph import Hop
from phgr.models.noise import Noise


class Edges:
    """Edges between a batch's events, along which `target` hears from `source`.

    Every attention in phgr runs over such a list, so its cost is the number of pairs that matter.
    """

    def __init__(self, target: np.ndarray, source: np.ndarray, batch: "Batch") -> None:
        """`target` must be sorted."""
        self.events = len(batch)
        self.target, self.source = batch.tensor(target), batch.tensor(source)
        self._offsets = batch.tensor(np.searchsorted(target, np.arange(self.events)))

    def ends(self, at_target: Tensor, at_source: Tensor) -> tuple[Tensor, Tensor]:
        """Each edge's row of the first tensor at its target, and of the second at its source."""
        return at_target.index_select(0, self.target), at_source.index_select(0, self.source)

    def softmax(self, logits: Tensor) -> Tensor:
        """`[edges, heads]` weights that sum to 1 over each target's edges."""
        zeros = logits.new_zeros(self.events, logits.shape[1])
        target = self.target[:, None].expand_as(logits)
        top = zeros.scatter_reduce(0, target, logits.detach(), "amax", include_self=False)
        weights = (logits - top.gather(0, target)).exp()
        return weights / zeros.scatter_add(0, target, weights).gather(0, target)

    def sum(self, weights: Tensor, values: Tensor) -> Tensor:
        """Each event's weighted sum of its sources' values, each head over its own columns."""
        heads = zip(weights.unbind(1), values.chunk(weights.shape[1], 1), strict=True)
        sums = [
            F.embedding_bag(self.source, part, self._offsets, mode="sum", per_sample_weights=weight)
            for weight, part in heads
        ]
        return torch.cat(sums, 1)


@dataclass(frozen=True)
class Transitions:
    """The local graph: each event's neighbours in the transitions up to that event.

    A transition leads from each item of a basket to each item of the next.

    Attributes:
        edges: From the event itself, and from the neighbours of every visit so far to its item.
        kind: For each edge, `SELF`, `INCOMING` or `OUTGOING`.
        weight: One over the out-degree of the transition's start. Every occurrence of a
            transition is an edge of its own, so together they weigh count over out-degree.
    """

    SELF, INCOMING, OUTGOING = range(3)

    edges: Edges
    kind: Tensor
    weight: Tensor


@dataclass
class Batch:
    """Histories end to end. Each basket stands for the prefix that ends with it.

    The edges treat all the events of a basket alike, so their order means nothing.

    Attributes:
        events: The item indices.
        lengths: Each history's number of events, at least 1.
        tied: Which events are in the basket of the event before. None: each is its own basket.
        noise: Present in training only.
        first_event: How many of the step's events are on lower ranks.
        first_pair: Likewise for `causal` edges.
        hops: In training, the events' sampled surroundings in the global graph.
    """

    events: np.ndarray
    lengths: np.ndarray
    device: torch.device
    tied: np.ndarray | None = None
    noise: Noise | None = None
    dropout: float = 0.0
    first_event: int = 0
    first_pair: int = 0
    hops: Sequence[Hop] = ()

    def __len__(self) -> int:
        return len(self.events)

    def tensor(self, array: np.ndarray) -> Tensor:
        """Indices on the batch's device."""
        return torch.as_tensor(array, dtype=torch.long, device=self.device)

    def drop(self, x: Tensor) -> Tensor:
        """Dropout of one row an event."""
        return self.noise.dropout(x, self.dropout, self.first_event) if self.noise else x

    def drop_pairs(self, x: Tensor) -> Tensor:
        """Dropout of one row a `causal` edge."""
        return self.noise.dropout(x, self.dropout, self.first_pair) if self.noise else x

    @cached_property
    def items(self) -> Tensor:
        return self.tensor(self.events)

    @cached_property
    def basket(self) -> np.ndarray:
        """Each event's basket, numbered through the batch."""
        if self.tied is None:
            return np.arange(len(self))
        return np.cumsum(~self.tied | (count_up(self.lengths) == 0)) - 1

    @cached_property
    def sizes(self) -> np.ndarray:
        """Each basket's number of events."""
        return np.bincount(self.basket)

    @cached_property
    def depths(self) -> np.ndarray:
        """Each history's number of baskets."""
        return self.positions[np.cumsum(self.lengths) - 1] + 1

    @cached_property
    def positions(self) -> np.ndarray:
        """The place of each event's basket in its history, from 0."""
        return self.basket - self.basket[self._history_start]

    @cached_property
    def last(self) -> Tensor:
        """Each history's last basket."""
        return self.tensor(np.cumsum(self.depths) - 1)

    def pool(self, x: Tensor) -> Tensor:
        """From one row an event, the mean row of each basket."""
        if len(self.sizes) == len(self):
            return x
        return F.embedding_bag(self.tensor(np.arange(len(self))), x, self.tensor(self._bounds[:-1]))

    def spread(self, x: Tensor) -> Tensor:
        """From one row a basket, the row of each event."""
        return x if len(self.sizes) == len(self) else x.index_select(0, self.tensor(self.basket))

    @cached_property
    def causal(self) -> Edges:
        """Each event hears from its own basket and from the earlier ones of its history."""
        return Edges(*self._pairs, self)

    @cached_property
    def lags(self) -> Tensor:
        """For each `causal` edge, how many baskets back its source lies."""
        target, source = self._pairs
        return self.tensor(self.basket[target] - self.basket[source])

    @cached_property
    def transitions(self) -> Transitions:
        """The local graph of every prefix."""
        basket, sizes, bounds, itself = self.basket, self.sizes, self._bounds, np.arange(len(self))
        target, source = self._pairs
        same = self.events[target] == self.events[source]
        now, visit = target[same], source[same]
        entered, left = self.positions[visit] > 0, basket[visit] < basket[now]

        # An event's neighbours are the baskets before and after each visit to its item.
        before, after = basket[visit[entered]] - 1, basket[visit[left]] + 1
        incoming, outgoing = (slices(bounds[near], sizes[near]) for near in (before, after))
        target = np.repeat(np.append(now[entered], now[left]), sizes[np.append(before, after)])

        # A transition leaves the event at `start`. Its item's out-degree at `target` counts the
        # events that followed each visit to it, from the history's beginning to `target`'s basket.
        start = np.append(incoming, np.repeat(visit[left], sizes[after]))
        keys = self.events.astype(np.int64) * len(self)
        visits = np.sort(keys + itself)
        followers = offsets_of(np.append(sizes, 0)[basket[visits % max(len(self), 1)] + 1])
        span = keys[start] + np.stack([self._history_start[target], bounds[basket[target]]])
        degree = np.diff(followers[np.searchsorted(visits, span)], axis=0)[0]

        target, source = np.append(itself, target), np.concatenate([itself, incoming, outgoing])
        kind = np.repeat(np.arange(3), [len(self), len(incoming), len(outgoing)])
        weight = 1 / np.append(np.ones(len(self)), degree)
        order = np.argsort(target, kind="stable")
        return Transitions(
            Edges(target[order], source[order], self),
            self.tensor(kind[order]),
            torch.as_tensor(weight[order], dtype=torch.float32, device=self.device),
        )

    @cached_property
    def _bounds(self) -> np.ndarray:
        """Where each basket starts, and then the number of events."""
        return offsets_of(self.sizes)

    @cached_property
    def _history_start(self) -> np.ndarray:
        """For each event, the first event of its history."""
        return np.repeat(offsets_of(self.lengths)[:-1], self.lengths)

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        ends = self._bounds[self.basket + 1]
        counts = ends - self._history_start
        return owners(counts), np.repeat(ends - 1, counts) - count_up(counts)
