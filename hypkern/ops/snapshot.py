"""A frozen item table, prepared once for many queries."""

from typing import Any

import torch
from torch import Tensor

from hypkern.backends import choose, forced
from hypkern.ops.catalogue import Coords, Kind, Number, TopK, topk_of
from hypkern.ops.dispatch import apply
from hypkern.ops.order import RANK
from hypkern.ops.prologue import radial
from hypkern.ops.score import SCORE
from hypkern.ops.scoring import Scoring


class Catalogue:
    """A copy of the items `v` `[N, d]` and of the shared keywords, with the per-item work done.

    Later changes to the tensors that it was built from do not reach it. Its methods give what the
    functions of the same names give.
    """

    def __init__(
        self,
        v: Tensor,
        *,
        c: Number = 1.0,
        scale: Number = 1.0,
        bias: Tensor | None = None,
        score: Kind = "inner",
        coords: Coords = "ball",
    ) -> None:
        if not isinstance(v, Tensor):
            raise TypeError(f"v must be a tensor, got {type(v).__name__}")
        no_queries = torch.empty((0, *v.shape[-1:]), dtype=torch.float32, device=v.device)
        Scoring(no_queries, v, c, scale, bias, score, coords).check()
        backend = choose(forced.name, v.device)
        table = backend.empty(v.shape, v.dtype, v.device).copy_(v.detach())
        copies = (x.detach().clone() if isinstance(x, Tensor) else x for x in (c, scale, bias))
        self._shared = (table, *copies, score, coords)
        grouped = Scoring(no_queries, *self._shared).grouped()  # type: ignore[arg-type]
        self._prepared = radial(backend, grouped.v, grouped)

    def __len__(self) -> int:
        return self._prepared.shape[-1]

    def _scoring(self, u: Tensor) -> tuple[Any, ...]:
        # Float64 queries of a narrower table need its scalars again, in float64.
        wider = getattr(u, "dtype", None) == torch.float64 != self._prepared.dtype
        return (u, *self._shared, None if wider else self._prepared)

    def score(self, u: Tensor) -> Tensor:
        """`poincare_score` of the queries `u` `[..., d]` against the table."""
        return apply(SCORE, *self._scoring(u))

    def topk(self, u: Tensor, k: int, *, exclude: Tensor | None = None) -> TopK:
        """`poincare_topk` of the queries `u` `[..., d]` against the table."""
        return topk_of(self._scoring(u), k, exclude)

    def rank(self, u: Tensor, target: Tensor, *, exclude: Tensor | None = None) -> Tensor:
        """`poincare_rank` of the queries `u` `[..., d]` against the table."""
        return apply(RANK, *self._scoring(u), target, exclude)
