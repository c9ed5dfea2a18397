"""The steps around a backend's tile kernels that concern the rows' `Radial` terms."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor

from hypkern.backends.problem import Gradients, NeedsGrad, Problem, Spec
from hypkern.formulas.catalogue.exact import RESCORE, rescore_inputs
from hypkern.formulas.catalogue.prologue import PROLOGUES
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.rim import MARGINS
from hypkern.formulas.core.row_formula import RowFormula

if TYPE_CHECKING:
    from hypkern.backends.base import Backend

FIELDS = len(Radial._fields)
_ITEM_FIELDS = tuple(f"v_{field}" for field in Radial._fields)


def prologue_inputs(problem: Problem, rows: Tensor) -> tuple[Any, ...]:
    """The inputs of the prologue for some of a problem's rows."""
    margins = (MARGINS[rows.dtype],) * PROLOGUES[problem.coords].margin_count
    # The narrower side of a float64 problem needs its terms in float64 too.
    rows = rows.double() if problem.dtype == torch.float64 else rows
    return rows, problem.c, float(problem.kind.number), *margins


def terms_of(
    backend: "Backend", problem: Problem, rows: Tensor, index: Tensor | None = None
) -> Tensor:
    """[5, G, n] terms of `rows` [G, n, d], or of `rows[index]` for a contiguous index [G, n]."""
    inputs = prologue_inputs(problem, rows)
    shape, gathered = (rows.shape[:2], ()) if index is None else (index.shape, ("x",))
    out = backend.empty((FIELDS, *shape), problem.dtype, rows.device)
    kernel = PROLOGUES[problem.coords].forward
    backend.launch(kernel, (*inputs, None, *out.unbind()), shape, index, gathered, keyed_by=inputs)
    return out


def with_terms(backend: "Backend", problem: Problem) -> Problem:
    """The problem with the terms of both sides."""
    u, v = problem.u_radial, problem.v_radial
    return problem._replace(
        u_radial=terms_of(backend, problem, problem.u) if u is None else u,
        v_radial=terms_of(backend, problem, problem.v) if v is None else v,
    )


def known_terms(problem: Problem) -> tuple[Tensor, Tensor]:
    """The terms of the queries and of the items, for a problem that has both."""
    assert problem.u_radial is not None and problem.v_radial is not None
    return problem.u_radial, problem.v_radial


def saved_specs(problem: Problem) -> list[Spec]:
    """What a forward pass saves: the queries' terms, and the items' unless they came with it."""
    groups, queries, items = problem.shape
    counts = (queries, items) if problem.v_radial is None else (queries,)
    return [((FIELDS, groups, count), problem.dtype) for count in counts]


def to_save(given: Problem, completed: Problem) -> list[Tensor]:
    """The tensors of `saved_specs(given)`."""
    u, v = known_terms(completed)
    return [u, v] if given.v_radial is None else [u]


def restored(problem: Problem, saved: Sequence[Tensor]) -> Problem:
    """The problem with the terms that `saved` starts with."""
    v = saved[1] if problem.v_radial is None else problem.v_radial
    return problem._replace(u_radial=saved[0], v_radial=v)


def rescore(
    backend: "Backend", problem: Problem, index: Tensor, formula: RowFormula | None = None
) -> Tensor:
    """`Backend.rescore` by the row kernel, for a problem that has the queries' terms."""
    assert problem.u_radial is not None
    u, v, index = problem.u.transpose(0, 1), problem.v[0], index.contiguous()
    of_queries = problem.u_radial.transpose(1, 2).unsqueeze(-1)
    gathered: tuple[str, ...] = ("v",) if problem.bias is None else ("v", "bias")
    if problem.v_radial is None:
        of_items = terms_of(backend, problem, v, index).unsqueeze(-1)
    else:
        of_items, gathered = problem.v_radial.transpose(1, 2), gathered + _ITEM_FIELDS
    bias = 0.0 if problem.bias is None else problem.bias.mT
    shared = {"c": problem.c, "scale": problem.scale, "bias": bias}
    inputs = rescore_inputs(
        u, v, of_queries.unbind(), of_items.unbind(), **shared, kind=float(problem.kind.number)
    )
    out, kernel = problem.new_empty(*index.shape), (formula or RESCORE[problem.coords]).forward
    keyed_by = (u, v, of_queries, of_items, *shared.values())
    backend.launch(kernel, (*inputs, out), index.shape, index, gathered, keyed_by)
    return out


class PartialGradients(NamedTuple):
    """What tile kernels give: the gradients with rows and their terms taken as independent.

    All are fresh and contiguous. Whatever `partial_shapes` leaves out may be None.
    """

    u: Tensor | None
    v: Tensor | None
    u_radial: Tensor | None
    v_radial: Tensor | None
    c: Tensor | None
    scale: Tensor | None
    bias: Tensor | None


def partial_shapes(problem: Problem, needs: NeedsGrad) -> list[tuple[int, ...] | None]:
    """The shape of each field of `PartialGradients`, or None where it is not needed."""
    groups, queries, items = problem.shape
    return [
        problem.u.shape if needs.u else None,
        problem.v.shape if needs.v else None,
        (FIELDS, groups, queries) if needs.u or needs.c else None,
        (FIELDS, groups, items) if needs.v or needs.c else None,
        () if needs.c else None,
        () if needs.scale else None,
        (groups, items) if needs.bias else None,
    ]


def chain_gradients(
    backend: "Backend", problem: Problem, found: PartialGradients, needs: NeedsGrad
) -> Gradients:
    """Pass the terms' gradients back through the prologue, to the rows' (in place) and to c's."""
    kernel, grad_c = PROLOGUES[problem.coords].backward, found.c
    sides = (
        (problem.u, found.u if needs.u else None, found.u_radial),
        (problem.v, found.v if needs.v else None, found.v_radial),
    )
    for rows, grad_rows, grad_terms in sides:
        if grad_terms is None or (grad_rows is None and not needs.c):
            continue
        shape, inputs = rows.shape[:2], prologue_inputs(problem, rows)
        per_row = problem.new_empty(*shape, 1) if needs.c else None
        incoming = grad_terms.new_zeros(()).expand(rows.shape) if grad_rows is None else grad_rows
        operands = (*inputs, incoming, *grad_terms.unbind(), grad_rows, per_row)
        backend.launch(kernel, operands, shape, keyed_by=(*inputs, grad_rows is None, needs.c))
        if grad_c is not None and per_row is not None:
            grad_c = grad_c + per_row.sum()
    gradients = (found.u, found.v, grad_c, found.scale, found.bias)
    return Gradients(*[x if need else None for x, need in zip(gradients, needs, strict=True)])
