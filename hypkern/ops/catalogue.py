"""The catalogue ops: queries `u` `[..., d]` against a table of items `v` `[N, d]`.

They share these keywords:

- `c`: the curvature, a float or a one-element tensor.
- `scale`, `bias`: a pair's result is `scale · score + bias[j]`. `scale` is positive, and a bias of
  −inf removes an item.
- `score`: `"inner"` (D), `"projected"` (dist0(u) dist0(v) cos β), `"neg_dist2"` or `"neg_dist"`.
- `coords`: `"ball"` for points, `"tangent"` for tangent vectors at the origin, or `"lorentz"` for
  the space parts of points on the hyperboloid.
"""

from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from hypkern.ops.dispatch import apply, is_learning
from hypkern.ops.loss import CROSS_ENTROPY, LOGSUMEXP
from hypkern.ops.order import COUNT, RANK, TOPK
from hypkern.ops.score import CDIST, SCORE, SCORE_AT

Number = Tensor | float
Kind = Literal["inner", "projected", "neg_dist2", "neg_dist"]
Coords = Literal["ball", "tangent", "lorentz"]


class TopK(NamedTuple):
    values: Tensor
    indices: Tensor


def poincare_score(
    u: Tensor,
    v: Tensor,
    *,
    c: Number = 1.0,
    scale: Number = 1.0,
    bias: Tensor | None = None,
    score: Kind = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """Score every query against every item: `[..., B, d]` and `[..., N, d]` give `[..., B, N]`.

    Batch axes broadcast as in `matmul`. `bias` is `[N]`, or has batch axes when `v` has.
    """
    return apply(SCORE, u, v, c, scale, bias, score, coords, None)


def poincare_cdist(u: Tensor, v: Tensor, *, c: Number = 1.0, coords: Coords = "ball") -> Tensor:
    """The geodesic distance of every pair, with the shapes of `poincare_score`."""
    return apply(CDIST, u, v, c, -1.0, None, "neg_dist", coords, None)


def poincare_score_at(
    u: Tensor,
    v: Tensor,
    index: Tensor,
    *,
    sparse_grad: bool = False,
    c: Number = 1.0,
    scale: Number = 1.0,
    bias: Tensor | None = None,
    score: Kind = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """Score each query against its own items `index` `[..., K]`, without copying their rows.

    With `sparse_grad`, the gradient of `v` is a sparse tensor, as for `nn.Embedding(sparse=True)`.
    """
    args = (u, v, c, scale, bias, score, coords, None, index, bool(sparse_grad))
    if sparse_grad and torch.compiler.is_compiling():  # a compiled graph holds no sparse tensors
        return torch.compiler.disable(apply)(SCORE_AT, *args)
    return apply(SCORE_AT, *args)


def poincare_cross_entropy(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    ignore_index: int = -100,
    reduction: Literal["mean", "sum", "none"] = "mean",
    label_smoothing: float = 0.0,
    c: Number = 1.0,
    scale: Number = 1.0,
    bias: Tensor | None = None,
    score: Kind = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """`F.cross_entropy(poincare_score(u, v), target)`, exactly, without the matrix of scores.

    Label smoothing spreads over the items that no bias of −inf removes.
    """
    options = (ignore_index, reduction, label_smoothing, is_learning(u, v, c, scale, bias))
    return apply(CROSS_ENTROPY, u, v, c, scale, bias, score, coords, None, target, *options)


def poincare_logsumexp(
    u: Tensor,
    v: Tensor,
    *,
    skip: Tensor | None = None,
    c: Number = 1.0,
    scale: Number = 1.0,
    bias: Tensor | None = None,
    score: Kind = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """`poincare_score(u, v).logsumexp(-1)` without the matrix of scores.

    `skip` names one item for each query to leave out, or −1 for none.
    """
    learning = is_learning(u, v, c, scale, bias)
    return apply(LOGSUMEXP, u, v, c, scale, bias, score, coords, None, skip, learning)


def topk_of(scoring: tuple[Any, ...], k: int, exclude: Tensor | None) -> TopK:
    """Top-k for the fields of a `Scoring`, with values that have gradients, as torch's do."""
    values, indices = apply(TOPK, *scoring, k, exclude)
    if is_learning(*scoring) and len(scoring[1]):
        # Padding repeats the best item, as another could bring its NaN into the gradient.
        named = torch.where(indices < 0, indices[..., :1].clamp(min=0), indices)
        again = apply(SCORE_AT, *scoring, named, False)
        values = values + torch.where(values.isfinite(), again - again.detach(), 0)
    return TopK(values, indices)


def poincare_topk(
    u: Tensor,
    v: Tensor,
    k: int,
    *,
    exclude: Tensor | None = None,
    c: Number = 1.0,
    scale: Number = 1.0,
    bias: Tensor | None = None,
    score: Kind = "inner",
    coords: Coords = "ball",
) -> TopK:
    """The k best items for each query, exactly: `(values, indices)`, best first.

    Ties go to the lower index and NaN ranks first. `exclude` `[..., M]` lists items to leave out,
    padded with −1. Where fewer than k items remain, the results are padded with −inf and −1.
    """
    return topk_of((u, v, c, scale, bias, score, coords, None), k, exclude)


def poincare_rank(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    exclude: Tensor | None = None,
    c: Number = 1.0,
    scale: Number = 1.0,
    bias: Tensor | None = None,
    score: Kind = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """The rank of each query's target among all items; 1 is best.

    Ties and NaN count against the target. `exclude` is as in `poincare_topk`, but never removes
    the target itself.
    """
    return apply(RANK, u, v, c, scale, bias, score, coords, None, target, exclude)


def poincare_count(
    u: Tensor,
    v: Tensor,
    reference: Tensor,
    *,
    reference_bias: Tensor | None = None,
    exclude: Tensor | None = None,
    c: Number = 1.0,
    scale: Number = 1.0,
    bias: Tensor | None = None,
    score: Kind = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """How many items score at least as high for each query as its own row of `reference`.

    It is `poincare_rank` for a target that need not be in `v`, so counts over shards add up.
    """
    scoring = (u, v, c, scale, bias, score, coords, None)
    return apply(COUNT, *scoring, reference, reference_bias, exclude)
