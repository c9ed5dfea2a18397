"""Riemannian Adam, with one kernel per step for each table of points."""

from hypkern.optim.adam import RiemannianAdam

__all__ = ["RiemannianAdam"]
