"""Catalogue ops in float64, from the whole score matrix and differences of rows.

Slow, differentiable, and free of the cancellation that a matrix product has for close pairs.
"""

from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from reference.scores import SCORES, Pair

_TINY = 1e-100


def poincare_score(
    u: Tensor,
    v: Tensor,
    *,
    c: Tensor | float = 1.0,
    scale: Tensor | float = 1.0,
    bias: Tensor | None = None,
    score: str = "inner",
    coords: str = "ball",
) -> Tensor:
    """All scores, [..., B, N]."""
    u, v = u.double(), v.double()
    root = torch.as_tensor(c, dtype=torch.float64).clamp_min(_TINY).sqrt()
    if root.numel() != 1:  # tangent rows, whose directions do not depend on the query's curvature
        (a, u_unit), (b, v_unit) = _polar(u, coords), _polar(v, coords)
        a, b = root * a, root * b.mT
    else:
        (a, u_unit), (b, v_unit) = _polar(root * u, coords), _polar(root * v, coords)
        b = b.mT
    if coords == "ball":
        spread = _squared_gaps(root * u, root * v) * (torch.cosh(a / 2) * torch.cosh(b / 2)) ** 2
    else:
        spread = torch.sinh((a - b) / 2) ** 2
        spread = spread + torch.sinh(a) * torch.sinh(b) * _squared_gaps(u_unit, v_unit) / 4
    together = spread == 0
    apart = (2 * spread.masked_fill(together, 1).sqrt().asinh()).masked_fill(together, 0)
    pair = Pair(
        radii=lambda: (a / root, b / root),
        distance=lambda: apart / root,
        projected=lambda: (a / root) * (b / root) * (u_unit @ v_unit.mT),
    )
    scores = SCORES[score].function(pair)
    return scale * scores if bias is None else scale * scores + bias


def poincare_cdist(u: Tensor, v: Tensor, **options: Any) -> Tensor:
    """All distances, [..., B, N]."""
    return -poincare_score(u, v, score="neg_dist", **options)


def poincare_score_at(u: Tensor, v: Tensor, index: Tensor, **options: Any) -> Tensor:
    """The scores at `index`, [..., K]."""
    return poincare_score(u, v, **options).gather(-1, index)


def poincare_cross_entropy(
    u: Tensor,
    v: Tensor,
    target: Tensor,
    *,
    exclude: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    **options: Any,
) -> Tensor:
    """The softmax loss. Smoothing spreads over the items that are not excluded or removed."""
    scores = poincare_score(u, v, **options)
    is_target = torch.arange(len(v), device=u.device) == target[..., None]
    log_p = scores.where(is_target, _without(scores, exclude)).log_softmax(-1)
    ignored, removed = target == ignore_index, log_p.isneginf()
    picked = log_p.gather(-1, target.masked_fill(ignored, 0)[..., None])[..., 0]
    average = log_p.masked_fill(removed, 0).sum(-1) / (~removed).sum(-1)
    losses = (-(1 - label_smoothing) * picked - label_smoothing * average).masked_fill(ignored, 0)
    if reduction == "none":
        return losses
    return losses.sum() / (~ignored).sum() if reduction == "mean" else losses.sum()


def poincare_logsumexp(
    u: Tensor, v: Tensor, *, exclude: Tensor | None = None, **options: Any
) -> Tensor:
    """Over the items that are not excluded."""
    return _without(poincare_score(u, v, **options), exclude).logsumexp(-1)


def poincare_contrastive_loss(
    u: Tensor, v: Tensor, *, reduction: str = "mean", label_smoothing: float = 0.0, **options: Any
) -> Tensor:
    """The mean of the softmax losses along the rows and along the columns."""
    scores, own = poincare_score(u, v, **options), torch.arange(len(u), device=u.device)
    loss = partial(cross_entropy, target=own, reduction=reduction, label_smoothing=label_smoothing)
    return (loss(scores) + loss(scores.T)) / 2


def poincare_topk(
    u: Tensor, v: Tensor, k: int, *, exclude: Tensor | None = None, **options: Any
) -> tuple[Tensor, Tensor]:
    """The k best scores and their items: NaN first, ties by index, padded with −inf and −1."""
    scores = _without(poincare_score(u, v, **options), exclude)
    scores = scores.masked_fill(scores.isnan(), torch.nan)  # CUDA sorts a negative NaN lowest
    padded = torch.nn.functional.pad(scores, (0, k), value=-torch.inf)
    values, indices = (x[..., :k] for x in padded.sort(descending=True, stable=True))
    return values, indices.masked_fill(values.isneginf(), -1)


def poincare_rank(
    u: Tensor, v: Tensor, target: Tensor, *, exclude: Tensor | None = None, **options: Any
) -> Tensor:
    """The target's place among all items, from 1."""
    return rank_among(poincare_score(u, v, **options), target, exclude)


def rank_among(scores: Tensor, target: Tensor, exclude: Tensor | None = None) -> Tensor:
    """One plus the number of other remaining items that do not score below the target."""
    if target.ndim == scores.ndim:  # several targets, padded with −1
        each = [rank_among(scores, column.clamp(min=0), exclude) for column in target.unbind(-1)]
        return torch.stack(each, -1).masked_fill(target < 0, -1)
    own = scores.gather(-1, target[..., None])
    others = _without(_without(scores, exclude), target[..., None])
    return 1 + (~(others < own) & ~others.isneginf()).sum(-1)


def _polar(x: Tensor, coords: str) -> tuple[Tensor, Tensor]:
    """Distance from the origin and unit direction, at curvature −1."""
    norm = x.norm(dim=-1, keepdim=True).clamp_min(_TINY)
    if coords == "lorentz":
        return norm.asinh(), x / norm
    return 2 * (norm.atanh() if coords == "ball" else norm), x / norm


def _squared_gaps(u: Tensor, v: Tensor) -> Tensor:
    return torch.cdist(u, v, compute_mode="donot_use_mm_for_euclid_dist").square()


def _without(scores: Tensor, items: Tensor | None) -> Tensor:
    if items is None:
        return scores
    if items.layout == torch.sparse_csr:
        ones = torch.ones_like(items.col_indices())
        stored = torch.sparse_csr_tensor(
            items.crow_indices(), items.col_indices(), ones, items.shape
        )
        return scores.masked_fill(stored.to_dense().bool().view(scores.shape), -torch.inf)
    n = scores.shape[-1]
    with_spare = torch.nn.functional.pad(scores, (0, 1))
    return with_spare.scatter(-1, items.long().masked_fill(items < 0, n), -torch.inf)[..., :n]
