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
    buffers = [
        None if total is None else weights.new_empty((min(step, count), width, size))
        for total, size in zip(totals, (d, d, 1, 1, 1), strict=True)
    ]
    for start in range(0, count, step):
        queries = slice(start, start + step)
        items = index[queries]
        found = Gradients._make(None if x is None else x[: items.shape[0]] for x in buffers)
        if item_rows is not None:
            found = found._replace(v=item_rows[queries])
        whole = slice(None)
        inputs, gathered = _table_inputs(
            problem if count <= step else problem.part(whole, queries, whole)
        )
        operands = (*inputs, weights[queries], *found)
        backend.launch(PAIR[problem.coords].backward, operands, items.shape, items, gathered)
        if totals.u is not None and found.u is not None:
            totals.u[0, queries] += found.u.sum(1)
        for total, part in ((totals.c, found.c), (totals.scale, found.scale)):
            if total is not None and part is not None and total.ndim:
                total[0, queries] += part.sum((1, 2))
            elif total is not None and part is not None:
                total += part.sum()
        for total, part in ((totals.v, found.v), (totals.bias, found.bias)):
            if total is not None and part is not None:
                _add_rows(total[0], items.flatten(), part.view(items.numel(), *total.shape[2:]))
