"""The global graph of users and items, and bounded samples of it. All of it is on the device."""

from typing import NamedTuple

import torch
from torch import Tensor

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

    items: Tensor
    reached: Tensor


class Graph:
    """One edge for each training event, so that a draw follows the edges' weights.

    User `u`'s training events are `events[offsets[u]:offsets[u + 1]]`.
    """

    def __init__(self, events: Tensor, offsets: Tensor, n_items: int) -> None:
        self._events, self._starts, self._lengths = events, offsets, offsets.diff()
        self._users = len(self._lengths)
        users = torch.repeat_interleave(self._lengths, output_size=len(events))
        self._edges = users.add_(events.long(), alpha=self._users).sort().values
        firsts = torch.arange(n_items + 1, device=events.device) * self._users
        self._item_starts = torch.searchsorted(self._edges, firsts)

    def sample(
        self,
        items: Tensor,
        without: Tensor | None,
        branching: tuple[int, int],
        depth: int,
        noise: Noise,
        ids: Tensor,
    ) -> list[Hop]:
        """`depth` hops out from each item, nearest first.

        Args:
            without: For each item, a user who is taken out of the graph at every hop. An example
                thus learns nothing of its own later events, not even that an edge is missing.
            branching: The number of users an item, and of items a user, in the first hop.
            ids: What names each item's draws to `noise`.
        """
        hops = []
        for level in range(depth):
            users, per_user = _DEEP_BRANCHING if level else branching
            start = self._item_starts[items]
            degree = self._item_starts[items + 1] - start
            gap_start, gap = start, torch.zeros_like(start)
            if without is not None:
                own = items * self._users + without.view(-1, *[1] * (items.ndim - 1))
                gap_start = torch.searchsorted(self._edges, own)
                gap = torch.searchsorted(self._edges, own, right=True) - gap_start
            reached = degree > gap

            edge = start[..., None] + _evenly((degree - gap).clamp(min=1), users, noise, ids)
            edge = edge + (edge >= gap_start[..., None]) * gap[..., None]
            user = self._edges[edge * reached[..., None]] % self._users
            event = self._starts[user][..., None]
            event = event + _evenly(self._lengths[user], per_user, noise, ids)
            items = self._events[event].long() * reached[..., None, None]
            hops.append(Hop(items.view(-1, users, per_user), reached.flatten()))
        return hops


def _evenly(sizes: Tensor, count: int, noise: Noise, ids: Tensor) -> Tensor:
    """`count` evenly spaced picks below each size, from a random start: no needless repeats."""
    picks, shift = torch.arange(count, device=sizes.device), noise.below(sizes, ids)
    return (picks * sizes[..., None] + shift[..., None]) // count
