"""Ops for models that keep their hidden states as tangent vectors at the origin."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import embedding

from hypkern import torch_private
from hypkern.backends.base import Backend
from hypkern.backends.problem import Spec
from hypkern.backends.torch.plain import evaluate
from hypkern.dispatch import checks
from hypkern.dispatch.op import Backward, Op, Plan, like_argument
from hypkern.dispatch.route import apply
from hypkern.formulas.ball import tangent as formulas
from hypkern.formulas.catalogue.exact import PAIR
from hypkern.formulas.catalogue.kinds import KINDS
from hypkern.rowwise.op import RowwiseOp

_WIDE = torch.float64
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


def _wide_rows(x: Tensor) -> Tensor:
    return x.detach().to(_WIDE, memory_format=torch.contiguous_format).flatten(0, -2)


def _edge_ends(u: Tensor, v: Tensor, edge_index: Tensor) -> tuple[Tensor, Tensor]:
    """For each edge and head, its row in `_wide_rows(u)` and in `_wide_rows(v)`."""
    heads = u.shape[1:-1].numel()
    target = checks.in_range("edge_index[1]", edge_index[1], len(u))
    source = checks.in_range("edge_index[0]", edge_index[0], len(v))
    if heads == 1:
        return target, source
    head = torch.arange(heads, device=u.device)
    return (target[:, None] * heads + head).flatten(), (source[:, None] * heads + head).flatten()


def _one_value(c: Tensor | float, like: Tensor) -> Tensor | float:
    return c.detach().reshape(()).to(like.device, _WIDE) if isinstance(c, Tensor) else c


class EdgeInner(Op):
    """D depends on two rows only through their dot products, so three numbers stand for an edge."""

    def check(self, u: Tensor, v: Tensor, c: Any, edge_index: Tensor) -> None:
        checks.floats("u", u, axes=2)
        checks.floats("v", v, u.device, axes=2)
        if u.shape[1:] != v.shape[1:]:
            raise ValueError(
                "u and v may differ only in their first axis, "
                f"got shapes {tuple(u.shape)} and {tuple(v.shape)}"
            )
        checks.scalar("c", c, u.device, per_row=False)
        checks.edges(edge_index, u.device)

    def check_numbers(self, u: Tensor, v: Tensor, c: Any, edge_index: Tensor) -> None:
        checks.curvature(c)

    def specs(
        self, backend: Backend, u: Tensor, v: Tensor, c: Any, edge_index: Tensor
    ) -> list[Spec]:
        shape = (edge_index.shape[1], *u.shape[1:-1])
        return [(shape, torch.float32), *[((torch.Size(shape).numel(), 1), _WIDE)] * 3]

    def plain(self, u: Tensor, v: Tensor, c: Any, edge_index: Tensor) -> Sequence[Tensor]:
        source, target = edge_index.long()
        ends = (
            embedding(index, x.flatten(1)).unflatten(1, x.shape[1:])
            for index, x in ((target, u), (source, v))
        )
        c = c.reshape(()) if isinstance(c, Tensor) else c
        return evaluate(PAIR["tangent"], (*ends, c, 1.0, 0.0, float(KINDS["inner"].number)))

    def forward(
        self, plan: Plan, u: Tensor, v: Tensor, c: Any, edge_index: Tensor
    ) -> Sequence[Tensor]:
        (target, source), a, b = _edge_ends(u, v, edge_index), _wide_rows(u), _wide_rows(v)
        dots = torch_private.gathered_dots(a, target, b, source) if len(target) else a.new_empty(0)
        norms = (x.norm(dim=1).square_().gather(0, i) for x, i in ((a, target), (b, source)))
        products = [x.unsqueeze(1) for x in (dots, *norms)]
        out = torch.empty_like(dots)
        operands = (*products, _one_value(c, u), out)
        plan.backend.launch(formulas.inner_of_products.forward, operands, out.shape)
        return [out.view(edge_index.shape[1], *u.shape[1:-1]).float(), *products]

    def backward(
        self, plan: Plan, call: Backward, u: Tensor, v: Tensor, c: Any, edge_index: Tensor
    ) -> Sequence[Tensor | None]:
        (grad,), products, (needs_u, needs_v, needs_c, _) = call
        (target, source), a, b = _edge_ends(u, v, edge_index), _wide_rows(u), _wide_rows(v)
        on_dots, on_u, on_v = map(torch.empty_like, products)
        on_c = torch.empty_like(on_dots) if needs_c else None
        incoming = grad.to(_WIDE, memory_format=torch.contiguous_format).flatten()
        operands = (*products, _one_value(c, u), incoming, on_dots, on_u, on_v, on_c)
        plan.backend.launch(formulas.inner_of_products.backward, operands, incoming.shape)

        def summed(own: Tensor, other: Tensor, here: Tensor, there: Tensor, on: Tensor) -> Tensor:
            total = plan.backend.sum_over_edges(other, on_dots.view(-1), there, here, len(own))
            on_norm2 = own.new_zeros(len(own)).index_put_((here,), on.view(-1), accumulate=True)
            return total.addcmul_(own, on_norm2[:, None], value=2)

        return (
            summed(a, b, target, source, on_u).view(u.shape).to(u.dtype) if needs_u else None,
            summed(b, a, source, target, on_v).view(v.shape).to(v.dtype) if needs_v else None,
            None if on_c is None else like_argument(on_c.sum(), c),
        )


_EDGE_INNER = EdgeInner("edge_inner")


def edge_inner(u: Tensor, v: Tensor, edge_index: Tensor, *, c: Tensor | float = 1.0) -> Tensor:
    """D(expmap0 u[target], expmap0 v[source]) for each edge: the logits of graph attention.

    Neither pass copies a row per edge. The score comes from dot products in float64, which keep
    float32's accuracy unless two rows are nearly parallel and both beyond √c‖u‖ = 7. Float64 rows
    take plain PyTorch, which does copy.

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
    args = u, v, c, edge_index
    if any(isinstance(x, Tensor) and (x.is_mps or x.dtype == _WIDE) for x in (u, v)):
        _EDGE_INNER.check(*args)
        _EDGE_INNER.check_numbers(*args)
        return _EDGE_INNER.plain(*args)[0]
    return apply(_EDGE_INNER, *args)
