"""`geoopt.optim`, with hypkern's Adam for dense and for sparse gradients."""

from geoopt.optim import RiemannianLineSearch, RiemannianSGD, SparseRiemannianSGD

from hypkern.optim import RiemannianAdam

SparseRiemannianAdam = RiemannianAdam

__all__ = [
    "RiemannianAdam",
    "RiemannianLineSearch",
    "RiemannianSGD",
    "SparseRiemannianAdam",
    "SparseRiemannianSGD",
]
