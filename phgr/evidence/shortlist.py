"""A history's shortlist: its own items and their neighbours, each with its features.

A feature of the graph is a sum over the history's events, each weighted by its age.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from phgr.evidence.events import Events, decayed
from phgr.evidence.repeats import repeat_features
from phgr.evidence.tables import RELATIONS, Tables

GRAPH_EVENTS = 50  # the last events of a history, whose neighbours are listed
# The weight of a basket against that of the next one. 0 counts the last basket alone.
_GRAPH_DECAYS = (0.0, 0.6, 0.93)

GRAPH_FEATURES = len(_GRAPH_DECAYS) * len(RELATIONS)
HISTORY_FEATURES = 3

_LAST = 2**31 - 1  # what padding is sorted as


class Shortlist(NamedTuple):
    """Some items for each history, with no item twice in a row.

    Attributes:
        items: `[histories, width]`, padded with -1.
        graph: `[histories, width, GRAPH_FEATURES]`: each relation's strength, by each decay.
        repeats: `[histories, width, features]`: those of `repeat_features`, and zeros for an item
            that is not in the history. A run that excludes repeats has none.
        seen: `[histories, width]`: whether the item is in the history.
        history: `[histories, features]`: half the logarithms of its number of baskets, of their
            mean size, and of its events per distinct item; then any from `repeat_features`.
    """

    items: Tensor
    graph: Tensor
    repeats: Tensor
    seen: Tensor
    history: Tensor

    def find(self, items: Tensor) -> tuple["Shortlist", Tensor]:
        """These `[histories, n]` items with their features, and which of them are listed here.

        The rows must be in rising order, as `shortlist` gives them.
        """
        places = torch.searchsorted(_padding_last(self.items), items.contiguous())
        row = torch.arange(len(items), device=items.device)[:, None]
        at = row, places.clamp_(max=self.items.shape[1] - 1)
        listed = (self.items[at] == items) & (items >= 0)
        graph, repeats = (x[at] * listed[..., None] for x in (self.graph, self.repeats))
        return Shortlist(items, graph, repeats, self.seen[at] & listed, self.history), listed


def graph_terms(events: Events, tables: Tables) -> tuple[Tensor, Tensor]:
    """The recent events' neighbours, and what each event adds to their `Shortlist.graph`.

    The first is `[histories, recent events, neighbours]`, padded with -1.
    """
    recent, lags = events.items[:, :GRAPH_EVENTS], events.lags[:, :GRAPH_EVENTS]
    weights = decayed(_GRAPH_DECAYS, lags)
    weights[..., 1:].mul_(lags[..., None] > 0)  # the last basket has the first decay to itself
    # Over a flat last axis, the product runs several times faster than as an outer product.
    strengths = torch.cat([rows_of(tables.strengths, recent).float()] * len(_GRAPH_DECAYS), -1)
    terms = strengths.mul_(weights.repeat_interleave(len(RELATIONS), -1)[:, :, None])
    neighbours = rows_of(tables.neighbours, recent).masked_fill_(recent[..., None] < 0, -1)
    return neighbours.long(), terms


def shortlist(events: Events, tables: Tables, repeats: bool) -> Shortlist:
    """Each history's shortlist, in rising order. `repeats` is whether the run allows them."""
    (count, length), device = events.items.shape, events.items.device
    neighbours, terms = graph_terms(events, tables)
    ordered, order = _padding_last(torch.cat([events.items, neighbours.flatten(1)], 1)).sort(1)
    slots = (ordered.diff(dim=1, prepend=ordered[:, :1]) > 0).cumsum(1)
    # Reading the width that is needed would make a GPU wait. On a CPU it saves most of the work.
    width = int(slots[:, -1].max()) + 1 if device.type == "cpu" else slots.shape[1]
    items = slots.new_full((count, width), _LAST).scatter_(1, slots, ordered)
    items.masked_fill_(items == _LAST, -1)
    slots = torch.empty_like(slots).scatter_(1, order, slots)
    own, near = slots[:, :length], slots[:, length:]

    near = (near + width * torch.arange(count, device=device)[:, None]).flatten()
    graph = terms.new_zeros(count * width, GRAPH_FEATURES).index_add_(0, near, terms.flatten(0, 2))
    real = events.items >= 0
    seen = torch.zeros_like(items, dtype=torch.bool).scatter_(1, own, real)
    size, baskets = real.sum(1), events.lags[:, -1] + 1
    history = 0.5 * torch.stack([baskets, size / baskets, size / seen.sum(1)], 1).log()
    repeated = graph.new_empty(count, width, 0)
    if repeats:
        of_events, habits = repeat_features(events)
        repeated = graph.new_zeros(count, width, of_events.shape[-1])
        repeated.scatter_(1, own[..., None].expand_as(of_events), of_events * real[..., None])
        history = torch.cat([history, habits], 1)
    return Shortlist(items, graph.view(count, width, -1), repeated, seen, history)


def rows_of(table: Tensor, items: Tensor) -> Tensor:
    """`table[items]`, but several times faster on a CPU. Padding gets the first row."""
    return table.index_select(0, items.flatten().clamp(min=0)).unflatten(0, items.shape)


def _padding_last(items: Tensor) -> Tensor:
    return items.masked_fill(items < 0, _LAST)
