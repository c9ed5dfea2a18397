"""Each contender's function for each block, for c = 1."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, embedding

import hypkern
from bench.harness.cases import BLOCKS
from bench.peers import chunked, steps
from hypkern.nn import functional
from reference import layers as plain

Library = dict[str, Callable[..., Any]]


def _named(*modules: Any, **options: Any) -> Library:
    found = {name: getattr(m, name) for m in modules for name in BLOCKS if hasattr(m, name)}
    return {name: partial(function, **options) for name, function in found.items()}


def _optimisers(start: steps.Start) -> Library:
    return {name: steps.Stepper(start) for name in ("adam", "sparse_adam")}


def _from_geoopt(make: Callable[[Any], steps.Start]) -> steps.Start:
    """Import geoopt only when a case that needs it runs."""

    def start(*args: Tensor) -> Callable[[], Tensor]:
        import geoopt

        return make(geoopt)(*args)

    return start


def ours(like: Tensor) -> Library:
    def head_loss(u: Tensor, table: Tensor, bias: Tensor, target: Tensor) -> Tensor:
        scoring = {"scale": 0.25, "bias": bias, "coords": "tangent", "reduction": "none"}
        return hypkern.poincare_cross_entropy(u, table, target, **scoring)  # type: ignore[arg-type]

    def training(own_optimiser: bool) -> steps.Stepper:
        def make(geoopt: Any) -> steps.Start:
            drop_in = hypkern.geoopt
            return steps.geoopt_training(drop_in, drop_in if own_optimiser else geoopt)

        return steps.Stepper(_from_geoopt(make))

    return (
        _named(hypkern, functional)
        | _optimisers(_from_geoopt(lambda _: steps.geoopt_adam(hypkern.geoopt)))
        | {"embedding": lambda table, index: functional.embedding(index, table)}
        | {"head_loss": head_loss, "training": training(True), "training_ball": training(False)}
    )


def _scored_layers(score: Callable[..., Tensor], expmap0: Callable[..., Tensor]) -> Library:
    def head_loss(u: Tensor, table: Tensor, bias: Tensor, target: Tensor) -> Tensor:
        return cross_entropy(score(expmap0(u), expmap0(table)) / 4 + bias, target, reduction="none")

    def attention(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
        return plain.attend(score(expmap0(q), expmap0(k)), v)

    return {"head_loss": head_loss, "poincare_attention": attention}


def _inner(
    cdist: Callable[..., Tensor], dist0: Callable[..., Tensor], u: Tensor, v: Tensor
) -> Tensor:
    return (dist0(u)[..., None] ** 2 + dist0(v)[..., None, :] ** 2 - cdist(u, v) ** 2) / 2


def geoopt(like: Tensor) -> Library:
    import geoopt
    from geoopt.manifolds.stereographic import math

    k = like.new_tensor(-1.0)
    exp0, log0 = partial(math.expmap0, k=k), partial(math.logmap0, k=k)

    def mlr(x: Tensor, weight: Tensor, offset: Tensor) -> Tensor:
        feet = exp0(offset[:, None] * torch.nn.functional.normalize(weight, dim=-1))
        return 2 * math.dist2plane(x[:, None], feet, weight, k=k, signed=True, scaled=True)

    def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return math.project(math.mobius_add(math.mobius_matvec(weight, x, k=k), bias, k=k), k=k)

    def cdist(u: Tensor, v: Tensor) -> Tensor:
        return math.dist(u[..., None, :], v[..., None, :, :], k=k)

    found = _named(math, k=k) | _optimisers(steps.geoopt_adam(geoopt))
    found |= _scored_layers(partial(_inner, cdist, partial(math.dist0, k=k)), exp0)
    training = steps.geoopt_training(geoopt, geoopt)
    return found | {
        "inner": lambda x, u, v: math.inner(x, u, v, k=k, keepdim=True)[..., 0],
        "to_lorentz": lambda x: math.lambda_x(x, k=k, keepdim=True) * x,
        "weighted_midpoint": lambda x, w: math.weighted_midpoint(x[None], w, k=k, reducedim=[1]),
        "embedding": lambda table, index: math.project(embedding(index, table), k=k),
        "mobius_linear": linear,
        "mobius_relu": lambda x: exp0(log0(x).relu()),
        "poincare_mlr": mlr,
        "training": steps.Stepper(training),
        "training_ball": steps.Stepper(training),
    }


def hypll(like: Tensor) -> Library:
    from hypll.manifolds.poincare_ball.math import diffgeom, linalg, stats

    c = like.new_tensor(1.0)
    exp0, log0 = partial(diffgeom.expmap0, c=c), partial(diffgeom.logmap0, c=c)

    def cdist(u: Tensor, v: Tensor) -> Tensor:
        return diffgeom.cdist(u, v, c) if u.ndim == 3 else diffgeom.cdist(u[None], v[None], c)[0]

    def linear(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        return diffgeom.project(diffgeom.mobius_add(exp0(log0(x) @ weight.T), bias, c), c)

    score = partial(_inner, cdist, lambda x: 2 * x.norm(dim=-1).atanh())
    return _scored_layers(score, exp0) | {
        "mobius_sub": lambda x, y: diffgeom.mobius_add(x, -y, c),
        "gyration": partial(diffgeom.gyration, c=c),
        "parallel_transport": partial(diffgeom.transp, c=c),
        "egrad2rgrad": partial(diffgeom.euc_to_tangent, c=c),
        "inner": lambda x, u, v: diffgeom.inner(x, u, v, c, keepdim=True)[..., 0],
        "weighted_midpoint": lambda x, w: stats.midpoint(x[None], c, batch_dim=1, w=w[..., None]),
        "embedding": lambda table, index: diffgeom.project(embedding(index, table), c),
        "mobius_linear": linear,
        "mobius_relu": lambda x: exp0(log0(x).relu()),
        "poincare_mlr": lambda x, z, r: linalg.poincare_hyperplane_dists(x, z.T, r, c),
        "poincare_linear": lambda x, z, r: linalg.poincare_fully_connected(x, z.T, r, c),
        "adam": steps.Stepper(steps.hypll_adam),
    }


def eager(like: Tensor) -> Library:
    return _named(plain) | _optimisers(steps.plain_adam(lambda update: update))


def compiled(like: Tensor) -> Library:
    found = {name: getattr(plain, name) for name in BLOCKS if hasattr(plain, name)}
    found = {name: chunked.compiled(function) for name, function in found.items()}
    return found | _optimisers(steps.plain_adam(chunked.compiled))


def reference(name: str, like: Tensor) -> Callable[..., Any]:
    """The function whose float64 answer a block is checked against."""
    return eager(like).get(name) or geoopt(like)[name]
