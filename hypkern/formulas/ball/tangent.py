"""Operations on points that are carried as their logarithms at the origin.

No point of the ball is stored, so no radius is lost to the rim's margin.
"""

import math

from torch import Tensor

from hypkern.formulas.catalogue.prologue import HALF_RADIUS_CAP
from hypkern.formulas.core.primitives import by_precision, dot, log, sqrt, where
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar
from hypkern.formulas.core.special import SERIES_BELOW, arsinh_series, safe_sqrt, tanh_ratio

_GAP_AT_CAP = tuple(math.cosh(cap) ** -2 for cap in HALF_RADIUS_CAP)


def _capped(norm2: Tensor, c: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """For a vector u: r in expmap0(u) = r · u, that point's gap, and the length of u that is cut.

    The cut is at `HALF_RADIUS_CAP`, as in the catalogue ops.
    """
    norm, cap = safe_sqrt(norm2), by_precision(c, *HALF_RADIUS_CAP)
    ratio, gap = tanh_ratio(c, norm2, norm)
    cut = c * norm2 > cap * cap
    excess = where(cut, norm - cap / sqrt(where(cut, c, 1.0)), 0.0)
    return ratio, where(cut, by_precision(c, *_GAP_AT_CAP), gap), excess


@RowFormula
def tangent_add(u: Row, v: Row, c: Scalar) -> Row:
    """For the points x and y, x ⊕ y lies along gₓ (x + y) + c‖x + y‖² x, at dist(−x, y) from 0."""
    u_ratio, u_gap, u_excess = _capped(dot(u, u), c)
    v_ratio, v_gap, v_excess = _capped(dot(v, v), c)
    both = u_ratio * u + v_ratio * v
    apart, gaps = dot(both, both), u_gap * v_gap
    spread, excess = c * apart, u_excess + v_excess
    has_excess = (excess > 0) & (apart > 0)
    # Far out, the gaps' large derivatives would cancel in `arsinh_ratio(s) / sqrt(gaps)`.
    near = spread < SERIES_BELOW * gaps
    s = where(near, 1.0, spread / gaps)
    closed = log(sqrt(s) + sqrt(1 + s)) / sqrt(where(near, 1.0, spread))
    length = where(near, arsinh_series(where(near, spread / gaps, 0.0)) / sqrt(gaps), closed)
    length = length + where(has_excess, excess / sqrt(where(has_excess, apart, 1.0)), 0.0)
    factor = length / sqrt(gaps + spread)
    return factor * u_gap * both + factor * spread * u_ratio * u
