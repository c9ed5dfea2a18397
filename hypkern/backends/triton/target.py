"""The kernel that makes the queries' gradients from what the forward pass saved, with no sweep."""

import triton
import triton.language as tl

from hypkern.backends.triton import packing
from hypkern.backends.triton.columns import RowBlock, read, write
from hypkern.backends.triton.generated import packed as formulas
from hypkern.backends.triton.language import Block, number
from hypkern.backends.triton.merge import Results
from hypkern.backends.triton.packing import QueryWeights, Table


@triton.jit
def target_kernel(
    queries: Table,
    items: Table,
    c: Block,
    scale: Block,
    weights: QueryWeights,
    saved: Results,
    out: Results,
    rescore_backward: tl.constexpr,
    prologue_backward: tl.constexpr,
    of_queries: tl.constexpr,
    of_items: tl.constexpr,
) -> None:
    """Writes factor · the gradients of the lse + on_skipped · those of the target's logit.

    What c does to the target through its item's radial terms is left to the items' sweep.
    """
    blocking: tl.constexpr = of_queries.blocking
    query = (
        tl.program_id(0).to(tl.int64) * blocking.block_m + tl.arange(0, blocking.block_m)[:, None]
    )
    live, query = query < out.rows_per_group, tl.minimum(query, out.rows_per_group - 1)
    c, scale, item = (
        number(c, blocking.dtype),
        number(scale, blocking.dtype),
        tl.load(weights.skip + query),
    )
    u = packing.run_prologue(queries, 0, query, live, c, of_queries)
    v = packing.run_prologue(items, 0, item, live, c, of_items)

    at, own = (
        RowBlock(live, (query,), live),
        (packing.row_pointers(queries, 0, query), queries.step),
    )
    grad = (out.rows + query * blocking.d, 1)
    kind, bias = tl.full((), of_queries.kind_number, blocking.dtype), tl.full((), 0, blocking.dtype)
    target = (packing.row_pointers(items, 0, item), items.step)
    incoming = (tl.load(weights.on_skipped + query),)
    scalars = formulas.rescore_scalars(u, v, c, scale, bias, kind) + incoming
    found = rescore_backward((own, target), scalars, (grad, None), at, blocking)
    tl.debug_barrier()
    by_radial = (found[0], found[1], found[2], found[3], found[4])
    scalars = packing.prologue_scalars(c, of_queries) + by_radial
    by_c = prologue_backward((own, grad), scalars, (grad,), at, blocking)[0]
    tl.debug_barrier()

    factor = tl.load(weights.factor + query)
    for start in range(0, blocking.d, blocking.block_k):
        of_lse = read((saved.rows + query * blocking.d, 1), at, start, blocking)
        write(grad, at, start, read(grad, at, start, blocking) + factor * of_lse, blocking)
    if out.c is not None:
        tl.store(out.c + query, found[10] + by_c + factor * tl.load(saved.c + query), live)
    if out.scale is not None:
        tl.store(out.scale + query, found[11] + factor * tl.load(saved.scale + query), live)
