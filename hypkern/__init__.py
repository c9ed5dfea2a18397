"""Fast, accurate hyperbolic geometry for PyTorch."""

from hypkern.backends import backend_for, use_backend
from hypkern.ops.catalogue import (
    poincare_cdist,
    poincare_count,
    poincare_cross_entropy,
    poincare_logsumexp,
    poincare_rank,
    poincare_score,
    poincare_score_at,
    poincare_topk,
)
from hypkern.ops.matvec import mobius_matvec
from hypkern.ops.rows import (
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
from hypkern.ops.snapshot import Catalogue

__version__ = "0.1.0"

__all__ = [
    "Catalogue",
    "backend_for",
    "dist",
    "dist0",
    "dist2",
    "expmap",
    "expmap0",
    "logmap",
    "logmap0",
    "mobius_add",
    "mobius_matvec",
    "poincare_cdist",
    "poincare_count",
    "poincare_cross_entropy",
    "poincare_inner",
    "poincare_logsumexp",
    "poincare_rank",
    "poincare_score",
    "poincare_score_at",
    "poincare_topk",
    "project",
    "use_backend",
]
