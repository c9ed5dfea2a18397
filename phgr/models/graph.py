"""The global graph of users and items, and bounded samples of it."""

from typing import NamedTuple

import numpy as np

from phgr.data.ranges import offsets_of
from phgr.data.split import Split
from phgr.models.noise import Noise

# Beyond the first hop a sample branches two ways at each user and item, which keeps L layers at
# 4^(L - 1) times the cost of one.
_DEEP_BRANCHING = (2, 2)


class Hop(NamedTuple):
    """Some users of each of M items, as some of those users' items.

    Attributes:
        items: `[M, users, items]`.
        reached: `[M]`, false for an item with no user to hear from; its `items` mean nothing.
    """

    items: np.ndarray
    reached: np.ndarray


class Graph:
    """One edge for each training event, so that a draw follows the edges' weights."""

    def __init__(self, split: Split) -> None:
        log = split.log
        self._events, self._starts, self._lengths = log.events, log.offsets, split.train_lengths
        self._users = log.n_users
        self._edges = log.events[split.train_mask()].astype(np.int64) * log.n_users
        self._edges += np.repeat(np.arange(log.n_users, dtype=np.int32), self._lengths)
        self._edges.sort()
        self._item_starts = offsets_of(split.train_popularity())

    def sample(
        self,
        items: np.ndarray,
        without: np.ndarray | None,
        branching: tuple[int, int],
        depth: int,
        noise: Noise,
        first: int,
    ) -> list[Hop]:
        """`depth` hops out from each item, nearest first.

        Args:
            without: For each item, a user who is taken out of the graph at every hop. An example
                thus learns nothing of its own later events, not even that an edge is missing.
            branching: The number of users an item, and of items a user, in the first hop.
            first: The row of `items[0]` in the noise.
        """
        hops = []
        items = items.astype(np.int64)
        for level in range(depth):
            users, per_user = _DEEP_BRANCHING if level else branching
            start = self._item_starts[items]
            degree = self._item_starts[items + 1] - start
            gap_start, gap = start, np.zeros_like(start)
            if without is not None:
                own = items * self._users + without.reshape(-1, *[1] * (items.ndim - 1))
                gap_start = np.searchsorted(self._edges, own)
                gap = np.searchsorted(self._edges, own + 1) - gap_start
            reached = degree > gap

            edge = start[..., None] + _evenly(np.maximum(degree - gap, 1), users, noise, first)
            edge += (edge >= gap_start[..., None]) * gap[..., None]
            user = self._edges[edge * reached[..., None]] % self._users
            event = self._starts[user][..., None]
            event = event + _evenly(self._lengths[user], per_user, noise, first)
            items = self._events[event].astype(np.int64) * reached[..., None, None]
            hops.append(Hop(items.reshape(-1, users, per_user), reached.ravel()))
        return hops


def _evenly(sizes: np.ndarray, count: int, noise: Noise, first: int) -> np.ndarray:
    """`count` evenly spaced picks below each size, from a random start: no needless repeats."""
    shift = noise.below(sizes, first)
    return (np.arange(count) * sizes[..., None] + shift[..., None]) // count
