"""Fast, accurate hyperbolic geometry for PyTorch."""

import importlib
from types import ModuleType

from hypkern import lorentz, nn, optim
from hypkern.backends import backend_for, use_backend
from hypkern.catalogue.catalogue import Catalogue
from hypkern.catalogue.functions import (
    poincare_cdist,
    poincare_contrastive_loss,
    poincare_count,
    poincare_cross_entropy,
    poincare_logsumexp,
    poincare_rank,
    poincare_score,
    poincare_score_at,
    poincare_topk,
)
from hypkern.rowwise.basic import (
    dist,
    dist0,
    dist2,
    expmap,
    expmap0,
    logmap,
    logmap0,
    mobius_add,
    poincare_inner,
    project,
)
from hypkern.rowwise.cones import exterior_angle, half_aperture
from hypkern.rowwise.gyro import (
    dist2plane,
    egrad2rgrad,
    from_lorentz,
    geodesic,
    gyration,
    inner,
    lambda_x,
    mobius_pointwise_mul,
    mobius_scalar_mul,
    mobius_sub,
    norm,
    parallel_transport,
    parallel_transport0,
    parallel_transport0back,
    to_lorentz,
)
from hypkern.rowwise.linear import mobius_linear, mobius_matvec
from hypkern.rowwise.midpoint import graph_midpoint, weighted_midpoint
from hypkern.rowwise.tangent import edge_inner, tangent_add

__version__ = "0.2.0"

__all__ = [
    "Catalogue",
    "backend_for",
    "dist",
    "dist0",
    "dist2",
    "dist2plane",
    "edge_inner",
    "egrad2rgrad",
    "expmap",
    "expmap0",
    "exterior_angle",
    "from_lorentz",
    "geodesic",
    "graph_midpoint",
    "gyration",
    "half_aperture",
    "inner",
    "lambda_x",
    "logmap",
    "logmap0",
    "lorentz",
    "mobius_add",
    "mobius_linear",
    "mobius_matvec",
    "mobius_pointwise_mul",
    "mobius_scalar_mul",
    "mobius_sub",
    "nn",
    "norm",
    "optim",
    "parallel_transport",
    "parallel_transport0",
    "parallel_transport0back",
    "poincare_cdist",
    "poincare_contrastive_loss",
    "poincare_count",
    "poincare_cross_entropy",
    "poincare_inner",
    "poincare_logsumexp",
    "poincare_rank",
    "poincare_score",
    "poincare_score_at",
    "poincare_topk",
    "project",
    "tangent_add",
    "to_lorentz",
    "use_backend",
    "weighted_midpoint",
]


def __getattr__(name: str) -> ModuleType:
    """`hypkern.geoopt` is imported at its first use, as geoopt is optional."""
    if name == "geoopt":
        return importlib.import_module("hypkern.geoopt")
    raise AttributeError(f"module 'hypkern' has no attribute {name!r}")
