"""Histories packed end to end, with no padding, and the graphs over their events."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from phgr.data.log import offsets_of
from phgr.models.graph import Hop
from phgr.models.noise import Noise


def count_up(lengths: np.ndarray) -> np.ndarray:
    """0, 1, ..., n - 1 for each n of `lengths`, end to end."""
    offsets = offsets_of(lengths)
    return np.arange(offsets[-1]) - np.repeat(offsets[:-1], lengths)


def slices(starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The indices of the slices that have these starts and lengths, end to end."""
    return np.repeat(starts, lengths) + count_up(lengths)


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
    """Histories end to end. Each event stands for the prefix that ends with it.

    Attributes:
        events: The item indices.
        lengths: Each history's number of events, at least 1.
        noise: Present in training only.
        first_event: How many of the step's events are on lower ranks.
        first_pair: Likewise for `causal` edges.
        hops: In training, the events' sampled surroundings in the global graph.
    """

    events: np.ndarray
    lengths: np.ndarray
    device: torch.device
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
    def positions(self) -> np.ndarray:
        """Each event's place in its history, from 0."""
        return count_up(self.lengths)

    @cached_property
    def last(self) -> Tensor:
        """Each history's last event."""
        return self.tensor(np.cumsum(self.lengths) - 1)

    @cached_property
    def causal(self) -> Edges:
        """Each event hears from itself and from the earlier events of its history."""
        return Edges(*self._pairs, self)

    @cached_property
    def transitions(self) -> Transitions:
        """The local graph of every prefix."""
        target, source = self._pairs
        same = self.events[target] == self.events[source]
        now, visit = target[same], source[same]
        left, entered = visit < now, self.positions[visit] > 0
        itself = np.arange(len(self))

        # A transition leaves the event at `start`. Its item's out-degree at `target` is the number
        # of visits to that item from the history's beginning up to, but not at, `target`.
        target = np.concatenate([now[entered], now[left]])
        start = np.concatenate([visit[entered] - 1, visit[left]])
        keys = self.events.astype(np.int64) * len(self)
        visits = np.sort(keys + itself)
        bounds = keys[start] + np.stack([target - self.positions[target], target])
        degree = np.diff(np.searchsorted(visits, bounds), axis=0)[0]

        target = np.concatenate([itself, target])
        source = np.concatenate([itself, visit[entered] - 1, visit[left] + 1])
        kind = np.repeat(np.arange(3), [len(self), entered.sum(), left.sum()])
        weight = 1 / np.concatenate([np.ones(len(self)), degree])
        order = np.argsort(target, kind="stable")
        return Transitions(
            Edges(target[order], source[order], self),
            self.tensor(kind[order]),
            torch.as_tensor(weight[order], dtype=torch.float32, device=self.device),
        )

    @cached_property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        target = np.repeat(np.arange(len(self)), self.positions + 1)
        return target, target - count_up(self.positions + 1)
