"""Exact loss, top-k and rank over a catalogue that is sharded across ranks.

Each rank holds a run of the item table's rows, in rank order, and its own queries. Shards and
batches may differ in size, and may be empty. Item indices are global. Queries travel to the
shards and a few numbers per query travel back; the table stays where it is.

Every function but `shard_range` is a collective: all ranks of `group` must call it, and must run
its backward pass if one does. The keywords `c`, `scale`, `bias`, `score` and `coords` are those of
the single-process ops, with `bias` sharded as the table is.
"""

from itertools import accumulate
from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor

import hypkern

__all__ = ["gather_rows", "poincare_cross_entropy", "poincare_rank", "poincare_topk", "shard_range"]

Group = Any  # a torch.distributed.ProcessGroup, which some builds of torch lack; None is the world


def shard_range(n: int, group: Group = None) -> range:
    """This rank's part of `n` rows that are shared out as evenly as possible.

    Args:
        n: The number of rows in the whole table.
        group: The process group; by default, all ranks. The examples here show a group of one.

    Examples:
        >>> hypkern.distributed.shard_range(1000)
        range(0, 1000)
    """
    rank, size = dist.get_rank(group), dist.get_world_size(group)
    return range(n * rank // size, n * (rank + 1) // size)


def gather_rows(
    v: Tensor, index: Tensor, *, sparse_grad: bool = False, group: Group = None
) -> Tensor:
    """`table[index]`, for the table whose shard here is `v`. Gradients go back to the shards.

    Args:
        v: This rank's shard, `[n, d]` or `[n]`.
        index: Global row numbers, of any shape.
        sparse_grad: Give a two-dimensional `v` a sparse gradient.
        group: As in `shard_range`.

    Examples:
        >>> hypkern.distributed.gather_rows(torch.tensor([5.0, 6.0]), torch.tensor([1, 1, 0]))
        tensor([6., 6., 5.])
    """
    layout = _Layout(v, index.numel(), group, index=index)
    wanted, place = index.long().unique(return_inverse=True)
    asked = torch.searchsorted(wanted, wanted.new_tensor(layout.starts)).diff()
    served = torch.empty_like(asked)
    dist.all_to_all_single(served, asked, group=group)
    asks, serves = asked.tolist(), served.tolist()

    mine = _Exchange.apply(wanted, asks, serves, group) - layout.start
    rows = F.embedding(mine, v, sparse=True) if sparse_grad else v.index_select(0, mine)
    rows = _Exchange.apply(rows, serves, asks, group)
    return rows.index_select(0, place.flatten()).view(*index.shape, *v.shape[1:])


def poincare_cross_entropy(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    bias: Tensor | None = None,
    group: Group = None,
    **options: Any,
) -> Tensor:
    """`hypkern.poincare_cross_entropy` of all ranks' queries against all ranks' items.

    After `backward()` on every rank, `u`, `v`, `bias`, `c` and `scale` have the gradients that one
    process would give them. A model that is copied to every rank and produces `u` therefore needs
    its gradients summed over the ranks, not averaged.

    Args:
        u: This rank's queries, `[..., d]`.
        v: This rank's shard, `[n, d]`.
        target: Global item numbers, `[...]`.
        ignore_index: A target that marks a query to leave out.
        reduction: `"mean"` and `"sum"` reduce over every rank's queries and give the same number
            everywhere; `"none"` gives this rank's rows.
        label_smoothing: It takes a second pass over the shard.
        bias: This shard's biases, `[n]`.
        group: As in `shard_range`.
        **options: The other keywords of `hypkern.poincare_score`.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.distributed.poincare_cross_entropy(u, v, torch.tensor([1]))
        tensor(0.3283)
    """
    if reduction not in ("mean", "sum", "none"):
        raise ValueError(f"reduction must be 'mean', 'sum' or 'none', not {reduction!r}")
    if not 0 <= label_smoothing <= 1:
        raise ValueError(f"label_smoothing must lie in [0, 1], not {label_smoothing}")
    shape = _batch_shape(u, target)
    kept = (target.flatten() != ignore_index).nonzero().flatten()
    u, target = _rows(u).index_select(0, kept), target.flatten()[kept]
    layout = _Layout(v, len(u), group, index=target)
    for name, value in options.items():
        if isinstance(value, Tensor):
            options[name] = _SumGradients.apply(value, group)

    rows = gather_rows(v, target, sparse_grad=True, group=group)
    own = torch.arange(len(u), device=u.device)[:, None]
    row_bias = None if bias is None else gather_rows(bias, target, group=group)
    wanted = hypkern.poincare_score_at(u, rows, own, bias=row_bias, **options)[:, 0]

    queries, options = layout.spread(u), options | {"bias": bias}
    if label_smoothing:
        shard_lse = hypkern.poincare_logsumexp(queries, v, **options)
        mean = _mean_score(queries, v, shard_lse, layout, options)
        total = layout.collect(shard_lse).logsumexp(0)
        losses = total - torch.lerp(wanted, mean, label_smoothing)
    else:
        # The target enters the sum with the very bits that are taken off, so no loss is negative.
        skip = layout.local(layout.spread(target))
        others = layout.collect(hypkern.poincare_logsumexp(queries, v, skip=skip, **options))
        losses = torch.cat([wanted[None], others]).logsumexp(0) - wanted

    if reduction == "none":
        return losses.new_zeros(shape.numel()).index_copy(0, kept, losses).view(shape)
    summed = _SumValues.apply(losses.sum(), group)
    return summed if reduction == "sum" else summed / sum(layout.batches)


@torch.no_grad()
def poincare_topk(
    u: Tensor,
    v: Tensor,
    k: int,
    *,
    exclude: Tensor | None = None,
    group: Group = None,
    **options: Any,
) -> tuple[Tensor, Tensor]:
    """`hypkern.poincare_topk` of this rank's queries among all ranks' items, without gradients.

    `u` is `[..., d]`, `v` is this rank's shard `[n, d]`, and `group` is as in `shard_range`. The
    `k` indices for each query, and those in `exclude`, are global.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> values, indices = hypkern.distributed.poincare_topk(u, v, 2)
        >>> indices
        tensor([[1, 0]])
    """
    shape, u = u.shape[:-1], _rows(u)
    layout = _Layout(v, len(u), group, exclude=exclude)
    values, indices = hypkern.poincare_topk(
        layout.spread(u), v, k, exclude=layout.spread_exclude(exclude), **options
    )
    indices = torch.where(indices < 0, indices, indices + layout.start)
    values, indices = (layout.collect(x).transpose(0, 1).flatten(1) for x in (values, indices))
    # The shards arrive in index order, so a stable sort breaks ties by the lower index.
    values = values.masked_fill(values.isnan(), torch.nan)  # CUDA sorts a negative NaN lowest
    best = values.argsort(dim=1, descending=True, stable=True)[:, :k]
    return values.gather(1, best).view(*shape, k), indices.gather(1, best).view(*shape, k)


@torch.no_grad()
def poincare_rank(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    exclude: Tensor | None = None,
    bias: Tensor | None = None,
    group: Group = None,
    **options: Any,
) -> Tensor:
    """`hypkern.poincare_rank` of this rank's targets among all ranks' items.

    `u` is `[..., d]`, `v` `[n, d]` and `bias` `[n]` are this rank's shard, and `group` is as in
    `shard_range`. The indices in `target` `[...]` and `exclude` are global.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.distributed.poincare_rank(u, v, torch.tensor([2]))
        tensor([3])
    """
    shape = _batch_shape(u, target)
    u, target = _rows(u), target.flatten()
    layout = _Layout(v, len(u), group, index=target, exclude=exclude)
    reference = layout.spread(gather_rows(v, target, group=group))
    if bias is not None:
        options["reference_bias"] = layout.spread(gather_rows(bias, target, group=group))
    itself = layout.local(layout.spread(target))[:, None]
    left_out = torch.cat([itself, layout.spread_exclude(exclude)], 1)
    ahead = hypkern.poincare_count(
        layout.spread(u), v, reference, exclude=left_out, bias=bias, **options
    )
    return 1 + layout.collect(ahead).sum(0).view(shape)


class _Layout:
    """How many items and queries each rank has. An index out of range raises on every rank."""

    def __init__(
        self,
        v: Tensor,
        batch: int,
        group: Group,
        index: Tensor | None = None,
        exclude: Tensor | None = None,
    ) -> None:
        self.group, self.device, self.batch = group, v.device, batch
        width = 0 if exclude is None else exclude.shape[-1]
        mine = torch.tensor(
            [len(v), batch, width, *_min_max(index), *_min_max(exclude)], device=v.device
        )
        everyone = [torch.empty_like(mine) for _ in range(dist.get_world_size(group))]
        dist.all_gather(everyone, mine, group=group)
        sizes, self.batches, widths, *ends = torch.stack(everyone, 1).tolist()
        self.width = max(widths)
        self.starts = [0, *accumulate(sizes)]
        self.start, self.size = self.starts[dist.get_rank(group)], len(v)
        for name, least, (lows, highs) in (("index", 0, ends[:2]), ("exclude", -1, ends[2:])):
            if min(lows) < least or max(highs) >= self.starts[-1]:
                bad = min(lows) if min(lows) < least else max(highs)
                raise IndexError(f"{name} {bad} is out of range for {self.starts[-1]} items")

    def spread(self, x: Tensor) -> Tensor:
        """Every rank's rows of `x`, in rank order."""
        ranks = len(self.batches)
        return _Exchange.apply(
            torch.cat([x] * ranks), [self.batch] * ranks, self.batches, self.group
        )

    def collect(self, x: Tensor) -> Tensor:
        """From this shard's answers for all queries, `[ranks, batch, ...]` for this rank's own."""
        ranks = len(self.batches)
        answers = _Exchange.apply(x, self.batches, [self.batch] * ranks, self.group)
        return answers.view(ranks, self.batch, *x.shape[1:])

    def local(self, index: Tensor) -> Tensor:
        """Global indices as rows of this shard, and -1 where they lie elsewhere."""
        index = index.long() - self.start
        return torch.where((index >= 0) & (index < self.size), index, -1)

    def spread_exclude(self, exclude: Tensor | None) -> Tensor:
        """Every rank's exclusions, at one width, as rows of this shard."""
        padded = torch.full((self.batch, self.width), -1, device=self.device)
        if exclude is not None:
            padded[:, : exclude.shape[-1]] = _rows(exclude)
        return self.local(self.spread(padded))


def _mean_score(
    queries: Tensor, v: Tensor, shard_lse: Tensor, layout: _Layout, options: dict[str, Any]
) -> Tensor:
    """Each own query's mean score. A fully smoothed loss is the log-sum-exp less that mean."""
    bias = options["bias"]
    count = len(v) if bias is None else int((bias != -torch.inf).sum())
    if count:
        anyone = torch.full_like(
            shard_lse, 0 if bias is None else int(bias.argmax()), dtype=torch.long
        )
        uniform = hypkern.poincare_cross_entropy(
            queries, v, anyone, reduction="none", label_smoothing=1.0, **options
        )
        sums = (shard_lse - uniform) * count
    else:
        sums = shard_lse.masked_fill(torch.tensor(True, device=v.device), 0)  # stays in the graph
    items = _SumValues.apply(torch.tensor(count, device=v.device), layout.group)
    return layout.collect(sums).sum(0) / items


def _rows(x: Tensor) -> Tensor:
    return x.reshape(x.shape[:-1].numel(), x.shape[-1])


def _batch_shape(u: Tensor, target: Tensor) -> torch.Size:
    if target.shape != u.shape[:-1]:
        raise ValueError(f"target must have shape {list(u.shape[:-1])}, not {list(target.shape)}")
    return target.shape


def _min_max(index: Tensor | None) -> tuple[int, int]:
    if index is None or not index.numel():
        return 0, -1
    if index.is_floating_point():
        raise TypeError(f"item indices must be integers, not {index.dtype}")
    return int(index.min()), int(index.max())


class _Exchange(torch.autograd.Function):
    """Send `send[r]` rows to each rank r and receive `receive[r]` rows from it."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, send: list[int], receive: list[int], group: Group) -> Tensor:
        ctx.way_back = receive, send, group
        out = x.new_empty(sum(receive), *x.shape[1:])
        dist.all_to_all_single(out, x.contiguous(), receive, send, group=group)
        return out

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        return _Exchange.apply(grad, *ctx.way_back), None, None, None


class _SumValues(torch.autograd.Function):
    """The sum over the ranks, whose gradient every rank already has."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, group: Group) -> Tensor:
        total = x.clone(memory_format=torch.contiguous_format)
        dist.all_reduce(total, group=group)
        return total

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return grad, None


class _SumGradients(torch.autograd.Function):
    """A value that every rank holds, whose gradient is the sum over the ranks."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, group: Group) -> Tensor:
        ctx.group = group
        return x.view_as(x)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None]:
        return _SumValues.apply(grad, ctx.group), None
