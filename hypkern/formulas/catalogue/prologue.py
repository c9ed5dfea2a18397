"""The prologue of the catalogue ops: each row's `Radial` terms, from any coordinates."""

import math

from torch import Tensor

from hypkern.formulas.ball.basic import log_factor
from hypkern.formulas.catalogue.kinds import uses_product
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.primitives import by_precision, detach, dot, log, sqrt, where
from hypkern.formulas.core.rim import Point
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import arsinh_ratio, safe_sqrt, tanh_ratio

# The half radius, √c·dist0/2, at which a row is cut, in float32 and in float64. Beyond it a
# geodesic to any point that is not close runs along the radius, to within a rounding, and below
# it the square of a pair's cosh stays finite.
HALF_RADIUS_CAP = (10.0, 40.0)
_INV_GAP_CAP = tuple(math.cosh(cap) ** 2 for cap in HALF_RADIUS_CAP)


# The row, then the fields of `Radial`. The row is passed through, so that
# the backward kernel adds to the row's gradient in place.
Prologue = tuple[Row, Scalar, Scalar, Scalar, Scalar, Scalar]


@RowFormula
def ball_radial(x: Point, c: Scalar, kind: Setting) -> Prologue:
    to_radius = 2 * log_factor(x, c)
    factor = where(uses_product(kind), to_radius, 1.0)
    return x.row, factor, x.norm2, 1 / x.gap, to_radius * to_radius * x.norm2, 0 * detach(x.norm2)


def tangent_terms(norm2: Tensor, c: Tensor, kind: Tensor) -> Radial:
    """The terms of a tangent vector with this squared length."""
    norm = safe_sqrt(norm2)
    ratio, gap = tanh_ratio(c, norm2, norm)
    cap = by_precision(c, *HALF_RADIUS_CAP)
    cut = c * norm2 > cap * cap
    inv_gap = where(cut, by_precision(c, *_INV_GAP_CAP), 1 / where(cut, 1.0, gap))
    excess = where(cut, 2 * (norm - cap / sqrt(where(cut, c, 1.0))), 0.0)
    factor = where(uses_product(kind), 2 + 0 * detach(ratio), ratio)
    return Radial(factor, ratio * ratio * norm2, inv_gap, 4 * norm2, excess)


@RowFormula
def tangent_radial(x: Row, c: Scalar, kind: Setting) -> Prologue:
    return x, *tangent_terms(dot(x, x), c, kind)


@RowFormula
def lorentz_radial(x: Row, c: Scalar, kind: Setting) -> Prologue:
    norm2 = dot(x, x)
    inv_gap = 0.5 + 0.5 * sqrt(1 + c * norm2)
    ratio, to_radius = 0.5 / inv_gap, arsinh_ratio(c * norm2)
    cap = by_precision(c, *_INV_GAP_CAP)
    cut = inv_gap > cap
    excess = where(cut, log(inv_gap / cap) / sqrt(where(cut, c, 1.0)), 0.0)
    factor = where(uses_product(kind), to_radius, ratio)
    ball_norm2 = ratio * norm2 * ratio
    return x, factor, ball_norm2, where(cut, cap, inv_gap), to_radius * norm2 * to_radius, excess


PROLOGUES = {"ball": ball_radial, "tangent": tangent_radial, "lorentz": lorentz_radial}
