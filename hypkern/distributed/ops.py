"""The sharded ops, each built from the single-process ones."""

from typing import Any

import torch
import torch.distributed as dist
import torch.nn.functional as F
from torch import Tensor

import hypkern
from hypkern.backends.problem import Problem
from hypkern.catalogue.exclude import as_arguments
from hypkern.catalogue.loss import SMOOTHING_SUMS, SumOptions, plain_lse
from hypkern.catalogue.op import as_lists
from hypkern.catalogue.target_loss import REDUCTIONS, TargetLoss, check_smoothing
from hypkern.dispatch import checks
from hypkern.dispatch.route import apply, needs_grad
from hypkern.distributed.collectives import Exchange, Group, SumGradients, SumValues
from hypkern.distributed.layout import Entries, Layout, curvatures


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
    layout = Layout(v, index.numel(), group, index=index)
    wanted, place = index.long().unique(return_inverse=True)
    asked = torch.searchsorted(wanted, wanted.new_tensor(layout.starts)).diff()
    served = torch.empty_like(asked)
    dist.all_to_all_single(served, asked, group=group)
    asks, serves = asked.tolist(), served.tolist()

    mine = Exchange.apply(wanted, asks, serves, group) - layout.start
    rows = F.embedding(mine, v, sparse=True) if sparse_grad else v.index_select(0, mine)
    rows = Exchange.apply(rows, serves, asks, group)
    return rows.index_select(0, place.flatten()).view(*index.shape, *v.shape[1:])


def poincare_cross_entropy(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    exclude: Tensor | None = None,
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
        exclude: Global item numbers `[..., M]`, or a CSR matrix with a column for every item.
        ignore_index: A target that marks a query to leave out.
        reduction: `"mean"` and `"sum"` reduce over every rank's queries and give the same number
            everywhere; `"none"` gives this rank's rows.
        label_smoothing: The share of the target that is spread over all ranks' items.
        bias: This shard's biases, `[n]`.
        group: As in `shard_range`.
        **options: The other keywords of `hypkern.poincare_score`.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.distributed.poincare_cross_entropy(u, v, torch.tensor([1]))
        tensor(0.3283)
    """
    checks.one_of("reduction", reduction, REDUCTIONS)
    check_smoothing(label_smoothing)
    _check_target(u, target)
    shape, target = target.shape, target.flatten()
    entries, c = Entries.of(exclude, u), curvatures(u, options, group)
    entries = entries.where(entries.items != target[entries.queries])
    entries, kept = (
        entries.renumbered(target != ignore_index),
        (target != ignore_index).nonzero()[:, 0],
    )
    u, target = as_lists(u).index_select(0, kept), target[kept]
    layout = Layout(v, len(u), group, index=target, entries=entries)
    for name, value in options.items():
        if isinstance(value, Tensor) and (name != "c" or c is None):
            options[name] = SumGradients.apply(value, group)
    c = None if c is None else c.index_select(0, kept)

    rows = gather_rows(v, target, sparse_grad=True, group=group)
    own = torch.arange(len(u), device=u.device)[:, None]
    row_bias = None if bias is None else gather_rows(bias, target, group=group)
    wanted = hypkern.poincare_score_at(u, rows, own, bias=row_bias, **_for_own(options, c))

    queries, options = layout.spread(u), _for_shard(options, c, layout) | {"bias": bias}
    # The target is kept apart, and enters with the very bits that are taken off.
    skip, exclude = layout.local(layout.spread(target)), layout.as_exclude(layout.spread_entries())
    total: Tensor | float = 0.0
    items: Tensor | float = 1.0
    if label_smoothing:
        others, *sums = _smoothing_sums(queries, v, skip, exclude, **options)
        total, items = (layout.collect(x).sum(0)[:, None] for x in sums)
    else:
        others = hypkern.poincare_logsumexp(queries, v, skip=skip, exclude=exclude, **options)
    others = plain_lse(layout.collect(others).t())[:, None]
    losses = TargetLoss(others, wanted, total, 1.0, float(label_smoothing), items).plain()

    if reduction == "none":
        return losses.new_zeros(shape.numel()).index_copy(0, kept, losses).view(shape)
    summed = SumValues.apply(losses.sum(), group)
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
    entries, c = Entries.of(exclude, u), curvatures(u, options, group)
    shape, u = u.shape[:-1], as_lists(u)
    layout = Layout(v, len(u), group, entries=entries)
    exclude, options = layout.as_exclude(layout.spread_entries()), _for_shard(options, c, layout)
    values, indices = hypkern.poincare_topk(layout.spread(u), v, k, exclude=exclude, **options)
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
    `shard_range`. The indices in `target`, `[...]` or `[..., M]`, and in `exclude` are global.

    Examples:
        >>> u, v = torch.tensor([[0.5]]), torch.tensor([[0.0], [0.5], [-0.5]])
        >>> hypkern.distributed.poincare_rank(u, v, torch.tensor([2]))
        tensor([3])
    """
    several = target.ndim == u.ndim
    _check_target(u, target, several)
    entries, c = Entries.of(exclude, u), curvatures(u, options, group)
    u, targets = as_lists(u), as_lists(target if several else target[..., None])
    real = targets != -1 if several else torch.ones_like(targets, dtype=torch.bool)
    width = targets.shape[1]
    layout = Layout(v, len(u), group, index=targets[real], entries=entries, columns=width)
    # Every rank gets the same number of columns, and its padding stands for the first item.
    own = F.pad(targets * real, (0, layout.columns - width))
    rows = gather_rows(v, own, group=group)
    row_bias = None if bias is None else gather_rows(bias, own, group=group)
    counts = hypkern.poincare_count(
        layout.spread(u),
        v,
        layout.spread(rows),
        reference_bias=None if row_bias is None else layout.spread(row_bias),
        exclude=layout.as_exclude(layout.spread_entries()),
        bias=bias,
        **_for_shard(options, c, layout),
    )
    # The count includes the target, unless it is excluded or its bias removes it.
    items, places = layout.starts[-1], torch.arange(own.numel(), device=u.device).view_as(own)
    keys = torch.arange(len(u), device=u.device)[:, None] * items + own
    missed = torch.isin(keys, entries.queries * items + entries.items)
    if row_bias is not None:
        keywords: dict[str, Any] = _for_own(options, c) | {"bias": row_bias.flatten()}
        missed |= hypkern.poincare_score_at(u, as_lists(rows), places, **keywords) == -torch.inf
    ranks = (layout.collect(counts).sum(0) + missed)[:, :width]
    return ranks.masked_fill(~real, -1).view(target.shape)


def _smoothing_sums(
    u: Tensor, v: Tensor, skip: Tensor, exclude: Tensor | None, **options: Any
) -> tuple[Tensor, Tensor, Tensor]:
    """`hypkern.poincare_logsumexp`, the sum of the same scores, and the number of items."""
    defaults: dict[str, Any] = {"c": 1.0, "scale": 1.0, "score": "inner", "coords": "ball"}
    problem = Problem(u, v, **(defaults | options))
    options_of_sum = SumOptions(skip, *as_arguments(problem, exclude), needs_grad(*problem))
    return apply(SMOOTHING_SUMS, *problem, *options_of_sum)


def _for_shard(options: dict[str, Any], c: Tensor | None, layout: Layout) -> dict[str, Any]:
    """The keywords for all ranks' queries, given this rank's own curvatures if it has them."""
    return options if c is None else options | {"c": layout.spread(c)}


def _for_own(options: dict[str, Any], c: Tensor | None) -> dict[str, Any]:
    """The keywords for this rank's queries, flattened."""
    return options if c is None else options | {"c": c}


def _check_target(u: Tensor, target: Tensor, several: bool = False) -> None:
    if target.shape[: target.ndim - several] != u.shape[:-1]:
        raise ValueError(f"target must have shape {list(u.shape[:-1])}, not {list(target.shape)}")
