"""The streaming ops as KeOps reductions."""

from typing import Any

import torch
from torch import Tensor

from bench.peers.chunked import target_score
from reference import plain

DTYPES = (torch.float32, torch.float64)


def _scores(u: Tensor, v: Tensor) -> Any:
    from pykeops.torch import Vi, Vj

    def side(x: Tensor, lazy: Any) -> tuple[Any, Any, Any]:
        stretch = 1 / (1 - (x * x).sum(-1, keepdim=True))
        return lazy(x.contiguous()), lazy(stretch), lazy(plain.dist0(x).square()[:, None])

    (x, x_stretch, x_radius2), (y, y_stretch, y_radius2) = side(u, Vi), side(v, Vj)
    t = 2 * x.sqdist(y) * x_stretch * y_stretch
    return (x_radius2 + y_radius2 - (1 + t + (t * (t + 2)).sqrt()).log().square()) / 2


def poincare_cross_entropy(u: Tensor, v: Tensor, target: Tensor) -> Tensor:
    """The loss of each row."""
    return _scores(u, v).logsumexp(1)[:, 0] - target_score(u, v, target)


def poincare_topk(u: Tensor, v: Tensor, k: int) -> tuple[Tensor, Tensor]:
    values, indices = (-_scores(u, v)).Kmin_argKmin(k, dim=1)
    return -values, indices


def poincare_rank(u: Tensor, v: Tensor, target: Tensor) -> Tensor:
    from pykeops.torch import Vi

    own = Vi(target_score(u, v, target)[:, None])
    return (_scores(u, v) - own).step().sum(1)[:, 0]
