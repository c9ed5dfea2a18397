"""Each query against its own few items, by the row kernels of the exact formula."""

from typing import TYPE_CHECKING, Any

from torch import Tensor

from hypkern.backends.problem import Gradients, Problem
from hypkern.formulas.catalogue.exact import PAIR
from hypkern.formulas.core.rim import MARGINS

if TYPE_CHECKING:
    from hypkern.backends.base import Backend

# How many elements of per-pair gradients exist at once: a CPU wants them to stay in its cache.
_CPU_CHUNK, _GPU_CHUNK = 1 << 19, 1 << 22


def pair_inputs(problem: Problem, u: Tensor, v: Tensor, bias: Tensor | None) -> tuple[Any, ...]:
    """The inputs of a formula of `PAIR`, for the problem's queries as `u` [B, 1, d]."""
    c = problem.c
    c = c.view(-1, 1, 1) if isinstance(c, Tensor) and c.ndim else c
    margins = (MARGINS[u.dtype], MARGINS[v.dtype]) if PAIR[problem.coords].points else ()
    offset = 0.0 if bias is None else bias
    return u, v, c, problem.scale, offset, float(problem.kind.number), *margins


def _table_inputs(problem: Problem) -> tuple[tuple[Any, ...], tuple[str, ...]]:
    """Those inputs for the queries against the table, and the ones that are gathered."""
    u = problem.u.transpose(0, 1)
    if problem.bias is None:
        return pair_inputs(problem, u, problem.v[0], None), ("v",)
    return pair_inputs(problem, u, problem.v[0], problem.bias.t()), ("v", "bias")


def logits_at(backend: "Backend", problem: Problem, index: Tensor) -> Tensor:
    """[B, K] logits of the items `index`, which is contiguous and in range."""
    inputs, gathered = _table_inputs(problem)
    out, kernel = problem.new_empty(*index.shape), PAIR[problem.coords].forward
    backend.launch(kernel, (*inputs, out), index.shape, index, gathered, inputs)
    return out


def _add_rows(table: Tensor, index: Tensor, rows: Tensor) -> None:
    if table.is_cpu:
        table.index_add_(0, index, rows)
    else:  # On a GPU `index_add_` adds in any order, and this in a fixed one.
        table.index_put_((index,), rows, accumulate=True)


def add_gradients_at(
    backend: "Backend",
    problem: Problem,
    index: Tensor,
    weights: Tensor,
    totals: Gradients,
    item_rows: Tensor | None = None,
) -> None:
    """Add the gradients of Σ weights · `logits_at` to `totals`.

    If `item_rows` [B, K, d] is given, each pair's gradient for its item is written there instead.
    """
    (count, width), d = index.shape, problem.u.shape[-1]
    step = max((_CPU_CHUNK if index.is_cpu else _GPU_CHUNK) // max(width * d, 1), 1)
    buffers = Gradients._make(
        [
            None if total is None else weights.new_empty(min(step, count), width, size)
            for total, size in zip(totals, (d, d, 1, 1, 1), strict=True)
        ]
    )
    if 0 < count <= step:
        found = buffers if item_rows is None else buffers._replace(v=item_rows)
        return _add_chunk(backend, problem, index, weights, totals, found)
    whole = slice(None)
    for start in range(0, count, step):
        queries = slice(start, start + step)
        found = Gradients._make(None if x is None else x[: count - start] for x in buffers)
        found = found if item_rows is None else found._replace(v=item_rows[queries])
        own = totals._replace(u=_of_queries(totals.u, queries), c=_of_queries(totals.c, queries))
        part = problem.part(whole, queries, whole)
        _add_chunk(backend, part, index[queries], weights[queries], own, found)


def _of_queries(total: Tensor | None, queries: slice) -> Tensor | None:
    return total[:, queries] if total is not None and total.ndim else total


def _add_chunk(
    backend: "Backend",
    problem: Problem,
    index: Tensor,
    weights: Tensor,
    totals: Gradients,
    found: Gradients,
) -> None:
    """Write each pair's gradients to `found`, and add them to `totals`."""
    inputs, gathered = _table_inputs(problem)
    operands = (*inputs, weights, *found)
    backend.launch(PAIR[problem.coords].backward, operands, index.shape, index, gathered)
    if totals.u is not None and found.u is not None:
        totals.u.add_(found.u.sum(1))
    for total, part in ((totals.c, found.c), (totals.scale, found.scale)):
        if total is not None and part is not None:
            total.add_(part.sum((1, 2)) if total.ndim else part.sum())
    for total, part in ((totals.v, found.v), (totals.bias, found.bias)):
        if total is not None and part is not None:
            _add_rows(total[0], index.flatten(), part.view(index.numel(), *total.shape[2:]))
