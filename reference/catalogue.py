"""The catalogue ops in plain PyTorch, built on any library's row ops.

They take hypkern's keywords `score`, `coords`, `scale` and `bias`, at c = 1, and give one loss for
each query. The tests compare hypkern with `reference.dense`, which is exact for close pairs too.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding

import hypkern
from reference.arithmetic import Number, acosh, dot, times
from reference.scores import COORDS, SCORES, Pair
from reference.table import OPS, Function, Library, Op


def _cdist(u: Tensor, v: Tensor, *, c: Number = 1.0) -> Tensor:
    """By one matrix product, with no tensor of queries × items × d."""
    uu, vv = dot(u, u), dot(v, v).mT
    squared = uu + vv - (2 * u) @ v.mT
    return times(c**-0.5, acosh(1 + squared * (2 * c / (1 - c * uu)) * (1 / (1 - c * vv))))


def _scores(
    ops: Library,
    all_pairs: bool,
    u: Tensor,
    v: Tensor,
    *,
    score: str = "inner",
    coords: str = "ball",
    scale: float = 1.0,
    bias: Tensor | None = None,
) -> Tensor:
    """The scores of every query with every item, or else of the two row by row."""
    if to_ball := COORDS[coords]:
        u, v = ops[to_ball](u), ops[to_ball](v)

    def radii() -> tuple[Tensor, Tensor]:
        a, b = ops["dist0"](u), ops["dist0"](v)
        return (a[..., None], b[..., None, :]) if all_pairs else (a, b)

    def projected() -> Tensor:
        s, t = 4 * ops["logmap0"](u), ops["logmap0"](v)
        return s @ t.mT if all_pairs else (s * t).sum(-1)

    distance = partial(ops["poincare_cdist" if all_pairs else "dist"], u, v)
    scores = times(scale, SCORES[score].function(Pair(radii, distance, projected)))
    return scores if bias is None else scores + bias


def over_the_matrix(score: Function) -> Library:
    """The ops that reduce a whole matrix of scores."""

    def loss(u: Tensor, v: Tensor, target: Tensor, **options: Any) -> Tensor:
        return cross_entropy(score(u, v, **options), target, reduction="none")

    def rank(u: Tensor, v: Tensor, target: Tensor, **options: Any) -> Tensor:
        scores = score(u, v, **options)
        return (scores >= scores.gather(1, target[:, None])).sum(-1, dtype=torch.int32)

    def topk(u: Tensor, v: Tensor, k: int, **options: Any) -> tuple[Tensor, ...]:
        return score(u, v, **options).topk(k)

    return {
        "poincare_score": score,
        "poincare_cross_entropy": loss,
        "poincare_topk": topk,
        "poincare_rank": rank,
    }


def built_on(ops: Library) -> Library:
    """The catalogue ops that a user would write with a library's row ops and `poincare_cdist`."""

    def score_at(
        u: Tensor, v: Tensor, index: Tensor, *, sparse_grad: bool = False, **options: Any
    ) -> Tensor:
        if "bias" in options:
            options["bias"] = options["bias"][index]
        items = embedding(index, v, sparse=sparse_grad)
        return _scores(ops, False, u[..., None, :], items, **options)

    return {
        **over_the_matrix(partial(_scores, ops, True)),
        "poincare_cdist": ops["poincare_cdist"],
        "poincare_score_at": score_at,
        "poincare_inner": partial(_scores, ops, False),
    }


PLAIN = built_on({name: op.plain for name, op in OPS.items()} | {"poincare_cdist": _cdist})
_AFTER_THE_TABLE = {
    "poincare_score": (),
    "poincare_cdist": (),
    "poincare_score_at": ("index",),
    "poincare_cross_entropy": ("target",),
    "poincare_topk": ("k",),
    "poincare_rank": ("target",),
}
OPS |= {
    name: Op("catalogue", ("point", "table", *rest), "scalar", getattr(hypkern, name), PLAIN[name])
    for name, rest in _AFTER_THE_TABLE.items()
}
