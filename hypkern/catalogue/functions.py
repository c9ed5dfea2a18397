"""The catalogue ops: queries `u` `[..., d]` against a table of items `v` `[N, d]`.

They share these keywords:

- `c`: the curvature, a float or a one-element tensor.
- `scale`, `bias`: a pair's result is `scale · score + bias[j]`. `scale` is positive, and a bias of
  −inf removes an item.
- `score`: `"inner"` (D), `"projected"` (dist0(u) dist0(v) cos β), `"neg_dist2"` or `"neg_dist"`.
- `coords`: `"ball"` for points, `"tangent"` for tangent vectors at the origin, or `"lorentz"` for
  the space parts of points on the hyperboloid.
"""

from typing import Literal

from torch import Tensor

from hypkern.backends.problem import Problem
from hypkern.catalogue.loss import CROSS_ENTROPY, LOGSUMEXP, LossOptions
from hypkern.catalogue.rank import COUNT, RANK
from hypkern.catalogue.score import CDIST, SCORE
from hypkern.catalogue.score_at import SCORE_AT
from hypkern.catalogue.topk import TopK, topk
from hypkern.dispatch.route import apply, apply_eagerly, needs_grad

Coords = Literal["ball", "tangent", "lorentz"]


def poincare_score(
    u: Tensor,
    v: Tensor,
    *,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """Score every query against every item: `[..., B, d]` and `[..., N, d]` give `[..., B, N]`.

    Batch axes broadcast as in `matmul`. `bias` is `[N]`, or has batch axes when `v` has.
    """
    return apply(SCORE, *Problem(u, v, c, scale, bias, score, coords))


def poincare_cdist(
    u: Tensor, v: Tensor, *, c: Tensor | float = 1.0, coords: Coords = "ball"
) -> Tensor:
    """The geodesic distance of every pair, with the shapes of `poincare_score`."""
    return apply(CDIST, *Problem(u, v, c, -1.0, None, "neg_dist", coords))


def poincare_score_at(
    u: Tensor,
    v: Tensor,
    index: Tensor,
    *,
    sparse_grad: bool = False,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """Score each query against its own items `index` `[..., K]`, without copying their rows.

    With `sparse_grad`, the gradient of `v` is a sparse tensor, as for `nn.Embedding(sparse=True)`.
    """
    route = apply_eagerly if sparse_grad else apply
    return route(SCORE_AT, *Problem(u, v, c, scale, bias, score, coords), index, bool(sparse_grad))


def poincare_cross_entropy(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    ignore_index: int = -100,
    reduction: Literal["mean", "sum", "none"] = "mean",
    label_smoothing: float = 0.0,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """`F.cross_entropy(poincare_score(u, v), target)`, exactly, without the matrix of scores.

    Label smoothing spreads over the items that no bias of −inf removes.
    """
    smoothing, learned = (
        None if label_smoothing == 0 else label_smoothing,
        needs_grad(u, v, c, scale, bias),
    )
    options = LossOptions(target, ignore_index, reduction, smoothing, learned)
    return apply(CROSS_ENTROPY, *Problem(u, v, c, scale, bias, score, coords), *options)


def poincare_logsumexp(
    u: Tensor,
    v: Tensor,
    *,
    skip: Tensor | None = None,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """`poincare_score(u, v).logsumexp(-1)` without the matrix of scores.

    `skip` names one item for each query to leave out, or −1 for none.
    """
    learned = needs_grad(u, v, c, scale, bias)
    return apply(LOGSUMEXP, *Problem(u, v, c, scale, bias, score, coords), skip, learned)


def poincare_topk(
    u: Tensor,
    v: Tensor,
    k: int,
    *,
    exclude: Tensor | None = None,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> TopK:
    """The k best items for each query, exactly: `(values, indices)`, best first.

    Ties go to the lower index and NaN ranks first. `exclude` `[..., M]` lists items to leave out,
    padded with −1. Where fewer than k items remain, the results are padded with −inf and −1.
    """
    return topk(Problem(u, v, c, scale, bias, score, coords), k, exclude)


def poincare_rank(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    exclude: Tensor | None = None,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """The rank of each query's target among all items; 1 is best.

    Ties and NaN count against the target. `exclude` is as in `poincare_topk`, but never removes
    the target itself.
    """
    return apply(RANK, *Problem(u, v, c, scale, bias, score, coords), target, exclude)


def poincare_count(
    u: Tensor,
    v: Tensor,
    reference: Tensor,
    *,
    reference_bias: Tensor | None = None,
    exclude: Tensor | None = None,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: Coords = "ball",
) -> Tensor:
    """How many items score at least as high for each query as its own row of `reference`.

    It is `poincare_rank` for a target that need not be in `v`, so counts over shards add up.
    """
    return apply(
        COUNT, *Problem(u, v, c, scale, bias, score, coords), reference, reference_bias, exclude
    )
