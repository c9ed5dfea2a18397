"""A history's shortlist: its own items and their neighbours, each with its features.

A feature is a sum over the history's events, each weighted by how many baskets ago it was.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from phgr.evaluation import Histories
from phgr.evidence.tables import RELATIONS, Tables
from phgr.world import World

GRAPH_EVENTS = 50  # the last events of a history, whose neighbours are listed
# The weight of a basket against that of the next one. 0 counts the last basket alone.
_GRAPH_DECAYS = (0.0, 0.6, 0.93)
_REPEAT_DECAYS = (0.0, 0.5, 0.8, 0.95, 0.99, 1.0)
# An item of a small basket adds more to a metric, so these decays weigh events by that too.
_SMALL_BASKET_DECAYS = (0.8, 0.95, 0.99)

GRAPH_FEATURES = len(_GRAPH_DECAYS) * len(RELATIONS)
REPEAT_FEATURES = len(_SMALL_BASKET_DECAYS) + len(_REPEAT_DECAYS)
HISTORY_FEATURES = 3

_LAST = 2**31 - 1  # what padding is sorted as


class Events(NamedTuple):
    """Whole histories, newest event first.

    Attributes:
        items: `[histories, length]`, padded with -1.
        lags: For each event, the number of later baskets. Padding has the oldest event's.
    """

    items: Tensor
    lags: Tensor

    @classmethod
    def of(cls, histories: Histories, chunk: np.ndarray, world: World) -> "Events":
        starts, ends = histories.starts[chunk, None], histories.ends[chunk, None]
        wanted = ends - 1 - np.arange((ends - starts).max())
        positions = np.maximum(wanted, starts)
        opens = positions > starts
        if histories.tied is not None:
            opens &= ~histories.tied[positions]
        items = np.where(wanted < starts, -1, histories.events[positions])
        both = world.upload(np.stack([items, opens.cumsum(1) - opens]))
        return cls(both[0], both[1])


class Shortlist(NamedTuple):
    """Some items for each history, with no item twice in a row.

    Attributes:
        items: `[histories, width]`, padded with -1.
        graph: `[histories, width, GRAPH_FEATURES]`: each relation's strength, by each decay.
        repeats: `[histories, width, REPEAT_FEATURES]`: the item's own events, by each decay.
        history: `[histories, HISTORY_FEATURES]`: logarithms of its number of baskets, of their
            mean size, and of its events per distinct item.
    """

    items: Tensor
    graph: Tensor
    repeats: Tensor
    history: Tensor

    @property
    def seen(self) -> Tensor:
        """Which of the items are in the history."""
        return self.repeats[..., -1] > 0

    def find(self, items: Tensor) -> tuple["Shortlist", Tensor]:
        """These `[histories, n]` items with their features, and which of them are listed here.

        The rows must be in rising order, as `shortlist` gives them.
        """
        places = torch.searchsorted(_padding_last(self.items), items.contiguous())
        row = torch.arange(len(items), device=items.device)[:, None]
        at = row, places.clamp_(max=self.items.shape[1] - 1)
        listed = (self.items[at] == items) & (items >= 0)
        graph, repeats = (x[at] * listed[..., None] for x in (self.graph, self.repeats))
        return Shortlist(items, graph, repeats, self.history), listed


def graph_terms(events: Events, tables: Tables) -> tuple[Tensor, Tensor]:
    """The recent events' neighbours, and what each event adds to their `Shortlist.graph`.

    The first is `[histories, recent events, neighbours]`, padded with -1.
    """
    recent, lags = events.items[:, :GRAPH_EVENTS], events.lags[:, :GRAPH_EVENTS]
    weights = _decayed(_GRAPH_DECAYS, lags)
    weights[..., 1:].mul_(lags[..., None] > 0)  # the last basket has the first decay to itself
    # Over a flat last axis, the product runs several times faster than as an outer product.
    strengths = torch.cat([rows_of(tables.strengths, recent).float()] * len(_GRAPH_DECAYS), -1)
    terms = strengths.mul_(weights.repeat_interleave(len(RELATIONS), -1)[:, :, None])
    neighbours = rows_of(tables.neighbours, recent).masked_fill_(recent[..., None] < 0, -1)
    return neighbours.long(), terms


def shortlist(events: Events, tables: Tables) -> Shortlist:
    """Each history's shortlist, in rising order."""
    (count, length), device = events.items.shape, events.items.device
    neighbours, terms = graph_terms(events, tables)
    ordered, order = _padding_last(torch.cat([events.items, neighbours.flatten(1)], 1)).sort(1)
    slots = (ordered.diff(dim=1, prepend=ordered[:, :1]) > 0).cumsum(1)
    # Reading the width that is needed would make a GPU wait. On a CPU it saves most of the work.
    width = int(slots[:, -1].max()) + 1 if device.type == "cpu" else slots.shape[1]
    items = slots.new_full((count, width), _LAST).scatter_(1, slots, ordered)
    items.masked_fill_(items == _LAST, -1)
    slots += width * torch.arange(count, device=device)[:, None]
    slots = torch.empty_like(slots).scatter_(1, order, slots)

    def total(values: Tensor, first: int) -> Tensor:
        at = slots[:, first : first + values.shape[1]].flatten()
        sums = values.new_zeros(items.numel(), values.shape[-1])
        return sums.index_add_(0, at, values.flatten(0, 1)).view(count, width, -1)

    real = events.items >= 0
    sizes = torch.zeros_like(events.lags).scatter_add_(1, events.lags, real.long())
    worth = sizes.gather(1, events.lags).clamp(max=10)[..., None] ** (-2 / 3)  # about NDCG@10's
    own = _decayed(_SMALL_BASKET_DECAYS + _REPEAT_DECAYS, events.lags).mul_(real[..., None])
    own[..., : len(_SMALL_BASKET_DECAYS)].mul_(worth)
    repeats = total(own, 0)
    counts, baskets = repeats[..., -1], events.lags[:, -1] + 1
    size, distinct = counts.sum(1), (counts > 0).sum(1)
    shape = torch.stack([baskets, size / baskets, size / distinct], 1).log()
    return Shortlist(items, total(terms.flatten(1, 2), length), repeats, shape)


def rows_of(table: Tensor, items: Tensor) -> Tensor:
    """`table[items]`, but several times faster on a CPU. Padding gets the first row."""
    return table.index_select(0, items.flatten().clamp(min=0)).unflatten(0, items.shape)


def _padding_last(items: Tensor) -> Tensor:
    return items.masked_fill(items < 0, _LAST)


def _decayed(decays: tuple[float, ...], lags: Tensor) -> Tensor:
    weights = _constants(decays, lags.device) ** lags[..., None]
    return F.threshold(weights, 1e-12, 0.0)  # subnormal numbers are slow on a CPU


@cache
def _constants(values: tuple[float, ...], device: torch.device) -> Tensor:
    return torch.tensor(values, dtype=torch.float32, device=device)
