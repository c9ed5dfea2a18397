"""Ops for models that keep their hidden states as tangent vectors at the origin."""

import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding

from hypkern.backends.base import Backend
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import evaluate
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Op, Plan, like_argument
from hypkern.dispatch.route import apply, needs_grad
from hypkern.formulas.ball import tangent as formulas
from hypkern.formulas.catalogue import polar
from hypkern.formulas.catalogue.exact import PAIR
from hypkern.formulas.catalogue.kinds import KINDS
from hypkern.rowwise.op import RowwiseOp

_WIDE = torch.float64
_CPU_CHUNK, _GPU_CHUNK = 1 << 17, 1 << 24  # elements of rows that are gathered at once
_TANGENT_ADD = RowwiseOp(formulas.tangent_add)


def tangent_add(u: Tensor, v: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """Möbius addition in tangent coordinates: logmap0(expmap0(u) ⊕ expmap0(v)), in one kernel.

    Takes vectors `u` and `v` `[..., d]` and gives a vector `[..., d]`. `c` is as in `dist`. Unlike
    the chain of ops, it does not shorten a vector whose point would lie in the rim's margin.

    Examples:
        >>> hypkern.tangent_add(torch.tensor([20.0, 0.0]), torch.tensor([1.0, 0.0]))
        tensor([21.,  0.])
    """
    return apply(_TANGENT_ADD, u, v, c)


def _wide_rows(u: Tensor, v: Tensor) -> Tensor:
    """One float64 table with a row for each head of `u`, and then of `v`."""
    table = u.new_empty((len(u) + len(v), *u.shape[1:]), dtype=_WIDE)
    table[: len(u)], table[len(u) :] = u.detach(), v.detach()
    return table.flatten(0, -2)


def _edge_ends(u: Tensor, v: Tensor, edge_index: Tensor) -> Tensor:
    """[2, edges · heads]: the rows in `_wide_rows` of each target, and of each source."""
    target = checks.in_range("edge_index[1]", edge_index[1], len(u))
    source = checks.in_range("edge_index[0]", edge_index[0], len(v))
    ends, heads = torch.stack([target, source + len(u)]), u.shape[1:-1].numel()
    if heads == 1:
        return ends
    return torch.arange(heads, device=u.device).add(ends[..., None], alpha=heads).flatten(1)


def _polar(backend: Backend, rows: Tensor, directions: Tensor) -> Tensor:
    """Write the rows' directions, and give their lengths."""
    lengths = rows.new_empty(rows.shape[:1])
    backend.launch(polar.direction.forward, (rows, directions, lengths), lengths.shape)
    return lengths


def _spreads(backend: Backend, directions: Tensor, ends: Tensor) -> Tensor:
    """‖û − v̂‖² for each edge. A dot product would cancel where the two are nearly parallel."""
    count, d = ends.shape[1], directions.shape[1]
    spreads = directions.new_empty(count)
    step = max((_CPU_CHUNK if directions.is_cpu else _GPU_CHUNK) // max(d, 1), 1)
    for start in range(0, count, step):
        (target, source), out = ends[:, start : start + step], spreads[start : start + step]
        operands = (directions.index_select(0, target), directions, out)
        backend.launch(polar.spread_between.forward, operands, out.shape, source, ("y",))
    return spreads


def _one_value(c: Tensor | float, like: Tensor) -> Tensor | float:
    return c.detach().reshape(()).to(like.device, _WIDE) if isinstance(c, Tensor) else c


class EdgeInner(Op):
    """D depends only on two rows' lengths and their spread, so three numbers stand for an edge.

    With `learned`, one launch gives the scores and their derivatives by those numbers and by c.
    """

    def check(self, u: Tensor, v: Tensor, c: Any, edge_index: Tensor, learned: bool) -> None:
        checks.floats("u", u, axes=2)
        checks.floats("v", v, u.device, axes=2)
        if u.shape[1:] != v.shape[1:]:
            raise ValueError(
                "u and v may differ only in their first axis, "
                f"got shapes {tuple(u.shape)} and {tuple(v.shape)}"
            )
        checks.scalar("c", c, u.device, per_row=False)
        checks.edges(edge_index, u.device)

    def check_numbers(self, u: Tensor, v: Tensor, c: Any, *_: Any) -> None:
        checks.curvature(c)

    def specs(
        self, backend: Backend, u: Tensor, v: Tensor, c: Any, edge_index: Tensor, learned: bool
    ) -> list[Spec]:
        shape = torch.Size((edge_index.shape[1], *u.shape[1:-1]))
        count, slopes = math.prod(shape), 3 + isinstance(c, Tensor)
        saved: list[Spec] = [((2, count), torch.int64), ((slopes, count), _WIDE)]
        return [(shape, torch.float32), *(saved if learned else [])]

    def plain(self, u: Tensor, v: Tensor, c: Any, edge_index: Tensor, *_: Any) -> Sequence[Tensor]:
        source, target = edge_index.long()
        ends = (
            embedding(index, x.flatten(1)).unflatten(1, x.shape[1:])
            for index, x in ((target, u), (source, v))
        )
        c = c.reshape(()) if isinstance(c, Tensor) else c
        return evaluate(PAIR["tangent"], (*ends, c, 1.0, 0.0, float(KINDS["inner"].number)))

    def forward(
        self, plan: Plan, u: Tensor, v: Tensor, c: Any, edge_index: Tensor, learned: bool
    ) -> Sequence[Tensor]:
        ends, table = _edge_ends(u, v, edge_index), _wide_rows(u, v)
        lengths, count = _polar(plan.backend, table, table), ends.shape[1]
        sides = lengths.gather(0, ends.flatten()).view(2, count, 1)
        inputs = (_spreads(plan.backend, table, ends)[:, None], *sides, _one_value(c, u), 1.0)
        out = table.new_empty(count)
        if learned:
            slopes = table.new_empty((3 + isinstance(c, Tensor), count))
            wanted = [*slopes[..., None], None][:4]
            operands = (*inputs, 1.0, *wanted, out[:, None])
            plan.backend.launch(polar.inner_of_spread.backward, operands, out.shape)
        else:
            plan.backend.launch(polar.inner_of_spread.forward, (*inputs, out), out.shape)
        scores = out.view(edge_index.shape[1], *u.shape[1:-1]).float()
        return [scores, ends, slopes] if learned else [scores]

    def backward(
        self, plan: Plan, call: Backward, u: Tensor, v: Tensor, c: Any, edge_index: Tensor, _: bool
    ) -> Sequence[Tensor | None]:
        (grad,), saved, (needs_u, needs_v, needs_c) = call.grads, call.saved, call.needs[:3]
        # A graph that was traced with no gradients in view has saved nothing.
        ends, slopes = saved or self.forward(plan, u, v, c, edge_index, True)[1:]
        on, table = slopes * grad.flatten(), _wide_rows(u, v)
        sides = slice(0 if needs_u else 1, 2 if needs_v else 1)
        here, there = ends[sides].flatten(), ends.flip(0)[sides].flatten()
        directions, on_lengths = torch.empty_like(table), table.new_zeros(len(table))
        _polar(plan.backend, table, directions)
        on_lengths.index_put_((here,), on[1:3][sides].flatten(), accumulate=True)
        # The spread's slope is 2 (û − v̂), of which a direction takes only the part across û.
        on_other = on[0].expand(2, -1)[sides].mul(-2).flatten()
        total = plan.backend.sum_over_edges(directions, on_other, there, here, len(table))
        operands = (table, total, on_lengths, total)
        plan.backend.launch(polar.direction.backward, operands, on_lengths.shape)
        on_u, on_v = total.view(len(u) + len(v), *u.shape[1:]).split([len(u), len(v)])
        return (
            on_u.to(u.dtype) if needs_u else None,
            on_v.to(v.dtype) if needs_v else None,
            like_argument(on[3].sum(), c) if needs_c else None,
        )


_EDGE_INNER = EdgeInner("edge_inner")


def edge_inner(u: Tensor, v: Tensor, edge_index: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """D(expmap0 u[target], expmap0 v[source]) for each edge: the logits of graph attention.

    Its memory holds no row per edge, except for float64 rows, which take plain PyTorch.

    Args:
        u: The targets' tangent vectors, `[M, ..., d]`. The middle axes are attention heads.
        v: The sources' tangent vectors, `[N, ..., d]`.
        edge_index: `[2, E]`: the sources, then the targets. Edges may come in any order.
        c: As in `dist`, but one value for all rows.

    Returns:
        `[E, ...]`.

    Examples:
        >>> u = torch.tensor([[0.5, 0.0], [0.0, 0.5]])
        >>> hypkern.edge_inner(u, u, torch.tensor([[0, 0], [0, 1]]))
        tensor([ 1.0000, -0.1452])
    """
    args = u, v, c, edge_index, needs_grad(u, v, c)
    if any(isinstance(x, Tensor) and (x.is_mps or x.dtype == _WIDE) for x in (u, v)):
        _EDGE_INNER.check(*args)
        _EDGE_INNER.check_numbers(*args)
        return _EDGE_INNER.plain(*args)[0]
    return apply(_EDGE_INNER, *args)
