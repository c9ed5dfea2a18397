"""The ops of geoopt and HypLL at c = 1, and the Euclidean ops that hypkern's would replace.

The libraries are called through their bare functions, with no manifold object around them. An op
that one lacks is built from its others, as its users would.
"""

import math
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from reference import catalogue, family, layers, plain
from reference.table import Library


def _of_the_same_name(module: Any, **curvature: Tensor) -> Library:
    names = (name for name in family("rows") if hasattr(module, name))
    return {name: partial(getattr(module, name), **curvature) for name in names}


def _completed(ops: Library) -> Library:
    def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return ops["project"](ops["mobius_add"](ops["mobius_matvec"](weight, x), bias))

    ops = catalogue.built_on(ops) | ops
    built: Library = {
        "dist2": lambda x, y: ops["dist"](x, y) ** 2,
        "mobius_linear": linear,
        "mobius_relu": lambda x: ops["expmap0"](ops["logmap0"](x).relu()),
    }
    return layers.built_on(ops) | built | ops


def geoopt(like: Tensor) -> Library:
    from geoopt.manifolds.stereographic import math

    k = like.new_tensor(-1.0)

    def mlr(x: Tensor, weight: Tensor, offset: Tensor) -> Tensor:
        feet = math.expmap0(offset[:, None] * functional.normalize(weight, dim=-1), k=k)
        return 2 * math.dist2plane(x[:, None], feet, weight, k=k, signed=True, scaled=True)

    others: Library = {
        "poincare_cdist": lambda u, v: math.dist(u[..., None, :], v[..., None, :, :], k=k),
        "inner": lambda x, u, v: math.inner(x, u, v, k=k, keepdim=True)[..., 0],
        "signed_dist2plane": partial(math.dist2plane, k=k, signed=True),
        "to_lorentz": lambda x: math.lambda_x(x, k=k, keepdim=True) * x,
        "weighted_midpoint": lambda x, w: math.weighted_midpoint(x[None], w, k=k, reducedim=[1]),
        "poincare_mlr": mlr,
    }
    return _completed(_of_the_same_name(math, k=k) | others)


def hypll(like: Tensor) -> Library:
    from hypll.manifolds.poincare_ball.math import diffgeom, linalg, stats

    c = like.new_tensor(1.0)

    def cdist(u: Tensor, v: Tensor) -> Tensor:
        return diffgeom.cdist(u, v, c) if u.ndim == 3 else diffgeom.cdist(u[None], v[None], c)[0]

    others: Library = {
        "poincare_cdist": cdist,
        "dist0": lambda x: 2 * x.norm(dim=-1).atanh(),
        "mobius_sub": lambda x, y: diffgeom.mobius_add(x, -y, c),
        "mobius_matvec": lambda m, x: diffgeom.expmap0(diffgeom.logmap0(x, c) @ m.T, c),
        "parallel_transport": partial(diffgeom.transp, c=c),
        "egrad2rgrad": partial(diffgeom.euc_to_tangent, c=c),
        "inner": lambda x, u, v: diffgeom.inner(x, u, v, c, keepdim=True)[..., 0],
        "weighted_midpoint": lambda x, w: stats.midpoint(x[None], c, batch_dim=1, w=w[..., None]),
        "poincare_mlr": lambda x, z, r: linalg.poincare_hyperplane_dists(x, z.T, r, c),
        "poincare_linear": lambda x, z, r: linalg.poincare_fully_connected(x, z.T, r, c),
    }
    return _completed(_of_the_same_name(diffgeom, c=c) | others)


def graph_midpoint_by_bags(x: Tensor, edges: Tensor, weights: Tensor) -> Tensor:
    """Sort the edges by target and let `embedding_bag` sum them, with no row for each edge."""
    targets, order = edges[1].sort()
    starts = torch.searchsorted(targets, torch.arange(len(x), device=x.device))
    factor = plain.lambda_x(x)[:, None]
    bags = partial(functional.embedding_bag, mode="sum", per_sample_weights=weights[order])
    sources = edges[0][order]
    return layers.midpoint_of_sums(*(bags(sources, x, starts) for x in (factor * x, factor - 1)))


def _products(u: Tensor, v: Tensor, bias: Tensor | None = None, **_: Any) -> Tensor:
    return u @ v.mT if bias is None else functional.linear(u, v, bias)


EUCLIDEAN = catalogue.over_the_matrix(_products)
EUCLIDEAN |= dict.fromkeys(["mobius_linear", "poincare_linear", "poincare_mlr"], functional.linear)
EUCLIDEAN |= {
    "head_loss": layers.head_loss(EUCLIDEAN["poincare_cross_entropy"]),
    "poincare_attention": lambda q, k, v: (q @ k.mT / math.sqrt(q.shape[-1])).softmax(-1) @ v,
}
