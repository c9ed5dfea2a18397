"""The items that each query leaves out, as one list of entries. Nothing is read on the host."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from hypkern.backends.tiling import Tile

_GROWTH = 4  # from one group of `padded_groups` to the next


class Exclusions(NamedTuple):
    """At least one entry, sorted by query and then by item. All tensors are contiguous int64."""

    queries: Tensor  # [E]
    items: Tensor  # [E]; they may repeat, and −1 names no item
    starts: Tensor  # [B + 1]: where each query's entries start
    width: int | None  # the number of entries of each query, if it is known to be one number

    @classmethod
    def from_padded(cls, lists: Tensor) -> "Exclusions":
        """From [B, M] indices."""
        count, width = lists.shape
        steps = torch.arange(count + 1, device=lists.device)
        queries = steps[:-1, None].expand(count, width).contiguous().flatten()
        return cls(queries, lists.sort(1).values.flatten(), steps * width, width)

    @classmethod
    def from_csr(cls, items: Tensor, starts: Tensor, all_items: int) -> "Exclusions":
        """From the columns, which must be in range, and the row starts of a CSR matrix."""
        keys = (owners(starts, len(items)) * all_items + items).sort().values
        queries, steps = keys // all_items, torch.arange(len(starts), device=items.device)
        return cls(queries, keys - queries * all_items, torch.searchsorted(queries, steps), None)

    def distinct(self) -> Tensor:
        """[E]: whether an entry is the first to name its item for its query."""
        new = (self.items.diff() != 0) | (self.queries.diff() != 0)
        return pad(new, (1, 0), value=True) & (self.items >= 0)

    def count_where(self, mask: Tensor) -> Tensor:
        """[B]: how many of each query's entries the [E] mask picks."""
        return pad(mask.cumsum(0), (1, 0))[self.starts].diff()

    def contain(self, items: Tensor, all_items: int) -> Tensor:
        """[B, M]: whether each query leaves out these items of its own."""
        keys = self.queries * (all_items + 1) + self.items
        wanted = torch.arange(len(items), device=items.device)[:, None] * (all_items + 1) + items
        return keys[torch.searchsorted(keys, wanted).clamp(max=len(keys) - 1)] == wanted

    def mask(self, tile: Tile) -> Tensor:
        """Which of the tile's pairs are left out."""
        rows, columns = tile.queries, tile.items
        height, width = rows.stop - rows.start, columns.stop - columns.start
        own = slice(rows.start * self.width, rows.stop * self.width) if self.width else slice(None)
        row, column = self.queries[own] - rows.start, self.items[own] - columns.start
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        found = row.new_zeros(height * width + 1, dtype=torch.bool)  # the last is for the others
        found.index_fill_(0, torch.where(inside, row * width + column, height * width), True)
        return found[:-1].view(height, width)

    def padded_groups(self, all_items: int) -> Iterator[tuple[Tensor, Tensor]]:
        """Groups of queries, each with its sorted lists padded with −1.

        The n-th longest list has at most E/n entries. That bounds each group's width with no
        length read, and its size by a few times E.
        """
        ends = self.distinct().cumsum(0)
        items = pad(self.items, (1, 0)).scatter_(0, ends, self.items)  # from 1, with no repeats
        starts = pad(ends, (1, 0))[self.starts]
        order, first = starts.diff().argsort(descending=True, stable=True), 0
        while first < len(order):
            queries = order[first : _GROWTH * (first + 1)]
            width = max(min(len(self.items) // (first + 1), all_items), 1)
            places = starts[queries + 1, None] + torch.arange(1 - width, 1, device=items.device)
            lists = items[places.clamp(min=0)].masked_fill_(places <= starts[queries, None], -1)
            yield queries, lists
            first += len(queries)


def owners(starts: Tensor, entries: int) -> Tensor:
    """The row of each entry of a CSR matrix."""
    places = torch.arange(entries, device=starts.device)
    return torch.searchsorted(starts[1:-1].long().contiguous(), places, right=True)
