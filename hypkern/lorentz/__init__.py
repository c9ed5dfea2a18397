"""The hyperboloid, or Lorentz model, of curvature −c.

A point is given by its space part x, `[..., d]`, which may be any vector. Its time part is
x₀ = √(1/c + ‖x‖²). A tangent vector u at x is given by its space part too, and has u₀ = ⟨x, u⟩/x₀.
Nothing passes through the ball, so there is no rim: float32 holds radii up to about 40/√c.
"""

from hypkern.lorentz.attend import attention
from hypkern.lorentz.centroids import centroid
from hypkern.lorentz.dense import linear, mlr
from hypkern.lorentz.rows import (
    dist,
    dist0,
    dist2,
    expmap,
    expmap0,
    exterior_angle,
    half_aperture,
    logmap,
    logmap0,
    parallel_transport,
    time,
)

__all__ = [
    "attention",
    "centroid",
    "dist",
    "dist0",
    "dist2",
    "expmap",
    "expmap0",
    "exterior_angle",
    "half_aperture",
    "linear",
    "logmap",
    "logmap0",
    "mlr",
    "parallel_transport",
    "time",
]
