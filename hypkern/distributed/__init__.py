"""Exact loss, top-k and rank over a catalogue that is sharded across ranks.

Each rank holds a run of the item table's rows, in rank order, and its own queries. Shards and
batches may differ in size, and may be empty. Item indices are global. Queries travel to the
shards and a few numbers per query travel back; the table stays where it is.

Every function but `shard_range` is a collective: all ranks of `group` must call it, and must run
its backward pass if one does. The keywords `c`, `scale`, `bias`, `score` and `coords` are those of
the single-process ops, with `bias` sharded as the table is. A `c` with one value per
query holds those of this rank's queries.
"""

from hypkern.distributed.ops import (
    gather_rows,
    poincare_cross_entropy,
    poincare_rank,
    poincare_topk,
    shard_range,
)

__all__ = ["gather_rows", "poincare_cross_entropy", "poincare_rank", "poincare_topk", "shard_range"]
