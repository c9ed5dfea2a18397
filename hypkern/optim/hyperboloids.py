"""Which hyperboloid a parameter lies on."""

import importlib
import sys
from typing import NamedTuple

from torch import Tensor


class Hyperboloid(NamedTuple):
    """geoopt's Lorentz model, whose points have their time part first."""

    c: Tensor | float


def hyperboloid_of(parameter: Tensor) -> Hyperboloid | None:
    """The hyperboloid that a parameter lies on, with today's c, if the kernel can step on it."""
    manifold, geoopt = getattr(parameter, "manifold", None), sys.modules.get("geoopt")
    if manifold is None or geoopt is None:
        return None
    ours = importlib.import_module("hypkern.geoopt.hyperboloid")  # only now, as geoopt is optional
    if type(manifold) not in (geoopt.Lorentz, ours.Lorentz):  # a subclass may move in other ways
        return None
    return Hyperboloid(ours.curvature(manifold.k, parameter.dtype))
