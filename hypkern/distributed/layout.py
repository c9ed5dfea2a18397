"""Which rank has which items and queries, and how the queries' arguments reach the shards."""

from itertools import accumulate
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch import Tensor

from hypkern.catalogue.exclude import check_csr
from hypkern.catalogue.op import as_lists
from hypkern.dispatch import checks
from hypkern.distributed.collectives import Exchange, Group


class Entries(NamedTuple):
    """The pairs that `exclude` leaves out, sorted and with no repeats."""

    pairs: Tensor  # [E, 2]: a query and an item
    sparse_width: int  # the columns of the CSR matrix that they came as, or −1

    @classmethod
    def of(cls, exclude: Tensor | None, u: Tensor) -> "Entries":
        if exclude is None:
            return cls(torch.empty(0, 2, dtype=torch.int64, device=u.device), -1)
        if isinstance(exclude, Tensor) and exclude.layout != torch.strided:
            width = exclude.shape[-1]
            check_csr(exclude, u, width)
            items = exclude.col_indices().long()
            queries = torch.repeat_interleave(exclude.crow_indices().long().diff())
        else:
            checks.indices("exclude", exclude, u, listed=True)
            lists, width = as_lists(exclude).long(), -1
            queries, items = (lists != -1).nonzero()[:, 0], lists[lists != -1]
        by_item = items.argsort()
        order = by_item[queries[by_item].argsort(stable=True)]
        pairs = torch.stack([queries, items], 1)[order]
        repeated = (pairs[1:] == pairs[:-1]).all(1)
        return cls(torch.cat([pairs[:1], pairs[1:][~repeated]]), width)

    @property
    def queries(self) -> Tensor:
        return self.pairs[:, 0]

    @property
    def items(self) -> Tensor:
        return self.pairs[:, 1]

    def where(self, mask: Tensor) -> "Entries":
        return self._replace(pairs=self.pairs[mask])

    def renumbered(self, kept: Tensor) -> "Entries":
        """Those of the queries that the mask keeps, which are numbered anew."""
        own = self.where(kept[self.queries])
        return self._replace(pairs=torch.stack([kept.cumsum(0)[own.queries] - 1, own.items], 1))

    def as_exclude(self, queries: int, items: int) -> Tensor | None:
        """The keyword again, in the form that it came in."""
        if not len(self.pairs):
            return None
        device, columns = self.pairs.device, self.items.contiguous()
        steps = torch.arange(queries + 1, device=device)
        starts = torch.searchsorted(self.queries.contiguous(), steps)
        if self.sparse_width >= 0:
            arrays = starts, columns, torch.ones_like(columns, dtype=torch.bool)
            return torch.sparse_csr_tensor(*arrays, (queries, items), check_invariants=False)
        lists = torch.full((queries, int(starts.diff().max())), -1, device=device)
        lists[self.queries, torch.arange(len(columns), device=device) - starts[self.queries]] = (
            columns
        )
        return lists


class Layout:
    """How many items and queries each rank has. An index out of range raises on every rank.

    `columns` is this rank's number of targets per query, and the attribute is the largest.
    """

    def __init__(
        self,
        v: Tensor,
        batch: int,
        group: Group,
        index: Tensor | None = None,
        entries: Entries | None = None,
        columns: int = 0,
    ) -> None:
        self.group, self.batch, self.entries = group, batch, entries
        listed = (0, -1) if entries is None else (len(entries.pairs), entries.sparse_width)
        ends = (*_min_max(index), *_min_max(None if entries is None else entries.items))
        found = gather_numbers([len(v), batch, columns, *listed, *ends], v.device, group)
        sizes, self.batches, all_columns, self.entry_counts, self.sparse_widths, *ranges = found
        self.columns = max(all_columns)
        self.starts = [0, *accumulate(sizes)]
        self.start, self.size, items = self.starts[dist.get_rank(group)], len(v), self.starts[-1]
        for name, (lows, highs) in (("index", ranges[:2]), ("exclude", ranges[2:])):
            if min(lows) < 0 or max(highs) >= items:
                bad = min(lows) if min(lows) < 0 else max(highs)
                raise IndexError(f"{name} {bad} is out of range for {items} items")
        for width in set(self.sparse_widths) - {-1, items}:
            raise ValueError(
                f"a sparse exclude must have a column for all {items} items, not {width}"
            )

    def spread(self, x: Tensor, counts: list[int] | None = None) -> Tensor:
        """Every rank's rows of `x`, in rank order: one for each query, or else `counts` of them."""
        ranks = len(self.batches)
        everyone = counts or self.batches
        return Exchange.apply(torch.cat([x] * ranks), [len(x)] * ranks, everyone, self.group)

    def collect(self, x: Tensor) -> Tensor:
        """From this shard's answers for all queries, `[ranks, batch, ...]` for this rank's own."""
        ranks = len(self.batches)
        answers = Exchange.apply(x, self.batches, [self.batch] * ranks, self.group)
        return answers.view(ranks, self.batch, *x.shape[1:])

    def local(self, index: Tensor) -> Tensor:
        """Global indices as rows of this shard, and -1 where they lie elsewhere."""
        index = index.long() - self.start
        return torch.where((index >= 0) & (index < self.size), index, -1)

    def spread_entries(self) -> Entries:
        """Every rank's exclusions in this shard, numbered as its rows and as `spread` queries."""
        assert self.entries is not None
        pairs = self.entries.pairs
        if any(self.entry_counts):
            first = sum(self.batches[: dist.get_rank(self.group)])
            pairs = self.spread(pairs + pairs.new_tensor([first, 0]), self.entry_counts)
        items = self.local(pairs[:, 1])
        found = Entries(torch.stack([pairs[:, 0], items], 1), max(self.sparse_widths))
        return found.where(items >= 0)

    def as_exclude(self, entries: Entries) -> Tensor | None:
        """Some of `spread_entries` as the keyword of a single-process op."""
        return entries.as_exclude(sum(self.batches), self.size)


def gather_numbers(numbers: list[int], device: torch.device, group: Group) -> list[list[int]]:
    """For each of this rank's numbers, that of every rank."""
    mine = torch.tensor(numbers, device=device)
    everyone = [torch.empty_like(mine) for _ in range(dist.get_world_size(group))]
    dist.all_gather(everyone, mine, group=group)
    return torch.stack(everyone, 1).tolist()


def curvatures(u: Tensor, options: dict[str, Any], group: Group) -> Tensor | None:
    """This rank's [B, 1] curvatures, if the ranks give each query its own. All must call it.

    One value in the shape of a batch of one query is that query's own.
    """
    c = options.get("c")
    if not isinstance(c, Tensor) or not c.ndim or options.get("coords") != "tangent":
        return None
    shape = (*u.shape[:-1], 1)
    many, fitting = gather_numbers(
        [c.numel() != 1, c.ndim > 1 and c.shape == shape], u.device, group
    )
    return as_lists(c.expand(shape)) if any(many) or all(fitting) else None


def _min_max(index: Tensor | None) -> tuple[int, int]:
    if index is None or not index.numel():
        return 0, -1
    if index.is_floating_point():
        raise TypeError(f"item indices must be integers, not {index.dtype}")
    return int(index.min()), int(index.max())
