"""A list of edges between events, with the softmax and the weighted sum that attention needs.

Both have their own backward passes. Autograd's would take twice the ops for the softmax, and would
sort the edges again for every sum.
"""

from functools import cached_property
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor


class Edges:
    """Edges between a batch's events, along which `target` gets a message from `source`.

    Every attention in phgr runs over such a list, so its cost is the number of pairs that matter.

    Attributes:
        index: `[2, edges]`: the sources, then the targets, which are sorted.
        offsets: Each event's first incoming edge.
    """

    def __init__(self, source: Tensor, target: Tensor, offsets: Tensor) -> None:
        self.index, self.offsets = torch.stack([source, target]), offsets
        self.source, self.target = source, target
        self._bags: dict[int, _Bags] = {}

    def ends(self, at_target: Tensor, at_source: Tensor) -> tuple[Tensor, Tensor]:
        """Each edge's row of the first tensor at its target, and of the second at its source."""
        return at_target.index_select(0, self.target), at_source.index_select(0, self.source)

    def softmax(self, logits: Tensor) -> Tensor:
        """`[edges, heads]` weights that sum to 1 over each target's edges."""
        # torch scatters much faster along the last axis.
        return _Softmax.apply(logits.T.float().contiguous(), self.target, len(self.offsets)).T

    def sum(self, weights: Tensor, values: Tensor) -> Tensor:
        """Each event's weighted sum of its sources' values, each head over its own columns."""
        heads, (events, width) = weights.shape[1], values.shape
        if heads not in self._bags:
            self._bags[heads] = _Bags(self, heads)
        bags, weights = self._bags[heads], weights.T.flatten()
        values = values.reshape(events * heads, width // heads)
        sums = _bag_sums(values.detach(), bags.rows, bags.offsets, weights)
        if values.requires_grad:
            sums = _WithGradientOfValues.apply(sums, values, weights.detach(), bags)
        return sums.view(heads, events, width // heads).transpose(0, 1).flatten(1)


class _Bags:
    """The edges once for each head, as bags of rows of a `[events * heads, width]` table."""

    def __init__(self, edges: Edges, heads: int) -> None:
        self.rows, self.offsets, self._owners = edges.source, edges.offsets, edges.target
        if heads > 1:
            head = torch.arange(heads, device=self.rows.device)[:, None]
            self.rows = head.add(edges.source, alpha=heads).flatten()
            self.offsets = edges.offsets.add(head, alpha=len(edges.source)).flatten()
            self._owners = edges.target.add(head, alpha=len(edges.offsets)).flatten()

    @cached_property
    def transposed(self) -> tuple[Tensor, Tensor, Tensor]:
        """For each row in turn, the bags that hold it: those, their offsets, and their entries."""
        rows, entries = self.rows.sort(stable=True)
        offsets = torch.searchsorted(rows, torch.arange(len(self.offsets), device=rows.device))
        return self._owners.gather(0, entries), offsets, entries


def _bag_sums(table: Tensor, rows: Tensor, offsets: Tensor, weights: Tensor) -> Tensor:
    return F.embedding_bag(rows, table, offsets, mode="sum", per_sample_weights=weights)


class _WithGradientOfValues(torch.autograd.Function):
    """Gives `sums` as they are, and gives the `values` that were summed their gradient."""

    @staticmethod
    def forward(ctx: Any, sums: Tensor, values: Tensor, weights: Tensor, bags: _Bags) -> Tensor:
        ctx.bags = bags
        ctx.save_for_backward(weights)
        return sums

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        (weights,), (owners, offsets, entries) = ctx.saved_tensors, ctx.bags.transposed
        return grad, _bag_sums(grad, owners, offsets, weights.gather(0, entries)), None, None


class _Softmax(torch.autograd.Function):
    """Of `[heads, edges]` logits, over the edges of each of `events` targets."""

    @staticmethod
    def forward(ctx: Any, logits: Tensor, target: Tensor, events: int) -> Tensor:
        ctx.events, target = events, target.expand_as(logits)
        top = logits.new_full((len(logits), events), -torch.inf)
        top = top.scatter_reduce_(1, target, logits, "amax").gather(1, target)
        weights = (logits - top).exp_()
        weights.div_(_total_at_target(weights, target, events))
        ctx.save_for_backward(weights, target)
        return weights

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor | None, ...]:
        weights, target = ctx.saved_tensors
        shares = weights * grad
        totals = _total_at_target(shares, target, ctx.events)
        return shares.addcmul_(weights, totals, value=-1), None, None


def _total_at_target(x: Tensor, target: Tensor, events: int) -> Tensor:
    return x.new_zeros(len(x), events).scatter_add_(1, target, x).gather(1, target)
