"""Histories packed end to end, and the graphs over their events.

All of it is worked out on the device, in shapes that the host knows beforehand.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from phgr.data.ranges import offsets_of
from phgr.models.edges import Edges
from phgr.models.graph import Hop
from phgr.models.noise import Noise

# The columns of `Batch.transitions`.
SELF, INCOMING, OUTGOING = range(3)

# How many dropout masks are drawn at once: a draw of any size takes twenty ops.
_EVENT_MASKS, _PAIR_MASKS = 7, 2


def unpack(lengths: Tensor, size: int) -> tuple[Tensor, Tensor, Tensor]:
    """Lay runs of these lengths end to end in `size` slots.

    Gives each slot's run, each slot's place in that run, and each run's first slot. Slots that
    are left over get place 0 of the last run.
    """
    ends, slots = lengths.cumsum(0), torch.arange(size, device=lengths.device)
    starts, run = ends - lengths, torch.searchsorted(ends, slots, right=True)
    used, run = run < len(lengths), run.clamp(max=len(lengths) - 1)
    return run, (slots - starts.gather(0, run)) * used, starts


def count_pairs(tied: np.ndarray | None, starts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The number of `Batch.causal` edges in each of these runs of events, which end a basket."""
    if tied is None:
        return lengths * (lengths + 1) // 2
    bounds = np.append(np.flatnonzero(~tied), len(tied))
    basket_ends = offsets_of(np.repeat(bounds[1:], np.diff(bounds)))
    return basket_ends[starts + lengths] - basket_ends[starts] - starts * lengths


@dataclass
class Batch:
    """Histories end to end. Each event stands for the prefix that ends with its basket.

    The edges treat all the events of a basket alike, so their order means nothing.

    A batch may be padded to fixed shapes. It then ends with an empty history, and with at least
    one event beyond the histories' own. Such an event attends only to itself, and the last one
    takes the spare edges, so no real event's row depends on padding.

    Attributes:
        items: `[events]` item indices.
        lengths: `[histories]` numbers of events.
        tied: `[events]`, true in the basket of the event before. None: each is its own basket.
        pairs: The number of `causal` edges: by `count_pairs`, and at least one for each padded
            event.
        longest: No history has more events.
        noise: Present in training only.
        ids: `[events]`: what names each event to `noise`.
        hops: In training, the events' sampled surroundings in the global graph.
    """

    items: Tensor
    lengths: Tensor
    tied: Tensor | None
    pairs: int
    longest: int
    noise: Noise | None = None
    ids: Tensor | None = None
    dropout: float = 0.0
    hops: Sequence[Hop] = ()

    def __post_init__(self) -> None:
        self._masks: dict[tuple[str, int], Iterator[Tensor]] = {}
        self._events = torch.arange(len(self.items), device=self.items.device)
        self._history, place, _ = unpack(self.lengths, len(self.items))
        self._history_start = self._events - place
        if self.tied is None:
            self._basket = self._basket_start = self._events
            self._basket_end = self._events + 1
        else:
            self._basket = basket = (~self.tied | (place == 0)).cumsum(0) - 1
            self._basket_start = torch.searchsorted(basket, basket)
            self._basket_end = torch.searchsorted(basket, basket, right=True)

    def __len__(self) -> int:
        return len(self.items)

    def drop(self, x: Tensor) -> Tensor:
        """Dropout of one row an event."""
        return x if self.ids is None else self._drop(x, "events", self.ids, _EVENT_MASKS)

    def drop_pairs(self, x: Tensor) -> Tensor:
        """Dropout of one row a `causal` edge."""
        return x if self.ids is None else self._drop(x, "pairs", self._pair_ids, _PAIR_MASKS)

    def _drop(self, x: Tensor, rows: str, ids: Tensor, at_once: int) -> Tensor:
        assert self.noise
        width = x.shape[1]
        if (rows, width) not in self._masks:
            self._masks[rows, width] = self.noise.masks(self.dropout, ids, width, at_once)
        return x * next(self._masks[rows, width]).to(x.dtype)

    @cached_property
    def _pair_ids(self) -> Tensor:
        assert self.ids is not None
        first = self.ids * self.longest - self._history_start
        return first.gather(0, self.causal.target) + self.causal.source

    @cached_property
    def positions(self) -> Tensor:
        """The place of each event's basket in its history, from 0."""
        return self._basket - self._basket.gather(0, self._history_start)

    @property
    def last(self) -> Tensor:
        """Each history's last event."""
        return self.lengths.cumsum(0) - 1

    def pool(self, x: Tensor) -> Tensor:
        """Each event's row replaced by the mean row of its basket."""
        if self.tied is None:
            return x
        sums = torch.zeros_like(x).index_add(0, self._basket, self._shares(x))
        return sums.index_select(0, self._basket)

    def recur(self, cell: Callable[[Tensor, Tensor], Tensor], x: Tensor, width: int) -> Tensor:
        """Run `state = cell(input, state)` along each history, from zeros of this `width`.

        It takes one step for the mean row of each basket, and gives each event's state after it.
        """
        # Longest history first: those that reach step t are then among the leading rows, and
        # there are at most events / (t + 1) of them.
        histories, room = len(self.lengths), max(len(self), len(self.lengths))
        running = [min(histories, room // (t + 1)) for t in range(max(self.longest, 1))]
        on_device = (room // torch.arange(1, len(running) + 1, device=x.device)).clamp(0, histories)
        row = self.lengths.argsort(descending=True, stable=True).argsort()
        first_slot = on_device.cumsum(0) - on_device
        slot = first_slot.gather(0, self.positions) + row.gather(0, self._history)
        inputs = x.new_zeros(sum(running), x.shape[1]).index_add(0, slot, self._shares(x))
        states = [x.new_zeros(histories, width)]
        for step in inputs.split(running):
            states.append(cell(step, states[-1][: len(step)]))
        return torch.cat(states[1:]).index_select(0, slot)

    @cached_property
    def causal(self) -> Edges:
        """To each event from its own basket and from the earlier ones of its history."""
        target, place, offsets = unpack(self._basket_end - self._history_start, self.pairs)
        return Edges(self._history_start.gather(0, target) + place, target, offsets)

    @cached_property
    def lags(self) -> Tensor:
        """For each `causal` edge, how many baskets back its source lies."""
        return torch.sub(*self.causal.ends(self._basket, self._basket))

    @cached_property
    def transitions(self) -> Tensor:
        """The local graph of every prefix, as `[edges, 3]` weights of the `causal` edges.

        A transition leads from each item of a basket to each item of the next, and weighs one over
        its start's out-degree in the prefix. An edge is `INCOMING` if its source came just before
        a visit to its target's item, and `OUTGOING` if just after one. Most edges are neither.
        """
        source, target = self.causal.source, self.causal.target
        first, end, last_event = self._basket_start, self._basket_end, len(self) - 1
        # The edge from event e to the same target has the number `base + e`.
        base = (self.causal.offsets - self._history_start).gather(0, target)

        def totals(values: Tensor, at_event: Tensor) -> Tensor:
            return torch.zeros_like(source).scatter_add(0, base + at_event, values.long())

        same = self.items.gather(0, source) == self.items.gather(0, target)
        start = first.gather(0, source)
        visits = totals(same, start)  # by basket, at its first event
        is_followed = self.lags > 0
        is_preceded = self.positions.gather(0, source) > 0
        after = torch.where(is_followed, end.gather(0, source), source)
        before = first.gather(0, start - is_preceded.long())
        incoming = visits.gather(0, base + after) * is_followed
        outgoing = visits.gather(0, base + before) * is_preceded

        # An item's out-degree is summed at the history's first event with that item.
        earliest = self._events.scatter_reduce(0, target, source.where(same, last_event), "amin")
        followers = (end - first).gather(0, after) * is_followed
        at_ends = earliest.gather(0, self.causal.index.flatten()).view(2, len(source))
        degrees = totals(followers, at_ends[0]).clamp(min=1)
        of_source, of_target = degrees.expand(2, -1).gather(1, base + at_ends)
        itself = (source == target).float()
        return torch.stack([itself, incoming / of_source, outgoing / of_target], 1)

    def _shares(self, x: Tensor) -> Tensor:
        """Each event's row over the size of its basket."""
        return x if self.tied is None else x / (self._basket_end - self._basket_start)[:, None]
