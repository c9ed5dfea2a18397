"""A frozen item table, prepared once for many queries."""

from typing import Any

import torch
from torch import Tensor

from hypkern.backends import choose, forced, radial
from hypkern.backends.problem import Problem
from hypkern.catalogue.functions import Coords
from hypkern.catalogue.op import check_problem, check_problem_numbers, grouped
from hypkern.catalogue.rank import rank
from hypkern.catalogue.score import SCORE
from hypkern.catalogue.topk import TopK, topk
from hypkern.dispatch.route import apply


def _copy(x: Any) -> Any:
    return x.detach().clone() if isinstance(x, Tensor) else x


class Catalogue:
    """A copy of the items `v` `[N, d]`, with the per-item work done once for many queries.

    The keywords are as in `poincare_score`. Later changes to the tensors that it was built from do
    not reach it. Its methods give what the functions of the same names give.

    Examples:
        >>> catalogue = hypkern.Catalogue(torch.tensor([[0.0], [0.5], [-0.5]]))
        >>> catalogue.topk(torch.tensor([[0.5]]), 2).indices
        tensor([[1, 0]])
    """

    @torch.inference_mode(False)  # autograd could not save inference tensors for a query's gradient
    def __init__(
        self,
        v: Tensor,
        *,
        c: Tensor | float = 1.0,
        scale: Tensor | float = 1.0,
        bias: Tensor | None = None,
        score: str = "inner",
        coords: Coords = "ball",
    ) -> None:
        if not isinstance(v, Tensor):
            raise TypeError(f"v must be a tensor, got {type(v).__name__}")
        if isinstance(c, Tensor) and c.numel() != 1:
            raise ValueError(
                f"c must have one element, as a Catalogue is prepared for one curvature, "
                f"got shape {tuple(c.shape)}"
            )
        no_queries = torch.empty((0, *v.shape[-1:]), dtype=torch.float32, device=v.device)
        given = Problem(no_queries, v, c, scale, bias, score, coords)
        check_problem(given)
        check_problem_numbers(given)
        backend = choose(forced.name, v.device)
        table = backend.empty(v.shape, v.dtype, v.device).copy_(v.detach())
        kept = given._replace(v=table, c=_copy(c), scale=_copy(scale), bias=_copy(bias))
        problem = grouped(kept)
        terms = radial.terms_of(backend, problem, problem.v)
        packed = backend.pack_items(problem._replace(v_radial=terms)) if table.numel() else None
        self._problem = kept._replace(v_radial=terms, v_packed=packed)
        self._packed_for = forced.name, v.is_cpu  # `torch.load` may move the tensors

    def __len__(self) -> int:
        return self._problem.v.shape[0]

    def _with_queries(self, u: Tensor) -> Problem:
        problem = self._problem._replace(u=u)
        # Float64 queries of a narrower table need its terms again, in float64.
        if getattr(u, "dtype", None) == torch.float64 != problem.v.dtype:
            return problem._replace(v_radial=None, v_packed=None)
        fits = (forced.name, problem.v.is_cpu) == self._packed_for
        return problem if fits else problem._replace(v_packed=None)

    def score(self, u: Tensor) -> Tensor:
        """`poincare_score` of the queries `u` `[..., d]`, of shape `[..., N]`."""
        return apply(SCORE, *self._with_queries(u))

    def topk(self, u: Tensor, k: int, *, exclude: Tensor | None = None) -> TopK:
        """`poincare_topk` of the queries `u` `[..., d]`, with its `k` and `exclude`."""
        return topk(self._with_queries(u), k, exclude)

    def rank(self, u: Tensor, target: Tensor, *, exclude: Tensor | None = None) -> Tensor:
        """`poincare_rank` of the queries `u` `[..., d]`, with its `target` and `exclude`."""
        return rank(self._with_queries(u), target, exclude)
