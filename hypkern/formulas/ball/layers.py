"""What the layers do to each row. Here a row may hold one number for each hyperplane."""

import math

from torch import Tensor

from hypkern.formulas.ball.basic import log_factor
from hypkern.formulas.ball.gyro import from_origin
from hypkern.formulas.core.primitives import (
    by_precision,
    clamp_max,
    clamp_min,
    dot,
    exp,
    fast_log2p1,
    fast_rsqrt,
    fast_sqrt,
    known_derivative,
    sqrt,
    where,
)
from hypkern.formulas.core.rim import Point, clamp_inside, valid_curvature
from hypkern.formulas.core.row_formula import Margin, Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import (
    SERIES_BELOW,
    arsinh_series,
    safe_sqrt,
    sinh_ratio,
    sinh_series,
)


@RowFormula
def mobius_relu(x: Point, c: Scalar, c_out: Scalar, slope: Setting, margin: Margin) -> Row:
    c_out = valid_curvature(c_out)
    kept = where(x.row > 0, x.row, slope * x.row)
    return clamp_inside(from_origin(log_factor(x, c), kept, dot(kept, kept), c_out), c_out, margin)


@RowFormula
def plane_terms(z: Row, r: Scalar, c: Scalar) -> tuple[Row, Scalar, Scalar]:
    """For the plane that is normal to z at expmap0(r ẑ): ẑ cosh 2√c r, sinh(2√c r)/√c and 2‖z‖."""
    length = safe_sqrt(dot(z, z))
    shift = 2 * r * sinh_ratio(4 * c * r * r)
    return sqrt(1 + c * shift * shift) / where(length > 0, length, 1.0) * z, shift, 2 * length


def _root_of(c: Tensor) -> Tensor:
    """√c for the closed forms, which a c near 0 never takes."""
    return sqrt(clamp_min(c, by_precision(c, 1e-30, 1e-290)))


@RowFormula
def plane_logits(product: Row, shift: Row, scale: Row, factor: Scalar, c: Scalar) -> Row:
    """From a point's conformal factor and its products with the normals of `plane_terms`.

    This is q · `arsinh_ratio`(c q²) with no division, as it runs on every element.
    """
    q = factor * product - (factor - 1) * shift
    s = c * (q * q)
    small, unit = s < SERIES_BELOW, math.log(2) / _root_of(c)
    large = where(small, 1.0, s)
    bits = fast_log2p1(fast_sqrt(large) + fast_sqrt(1 + large) - 1)
    bits = known_derivative(
        bits, large, 0.5 / math.log(2) * fast_rsqrt(large) * fast_rsqrt(1 + large)
    )
    series = q * arsinh_series(where(small, s, 0.0))
    return scale * where(small, series, where(q < 0, -unit, unit) * bits)


@RowFormula
def plane_coordinates(product: Row, shift: Row, scale: Row, factor: Scalar, c: Scalar) -> Row:
    """The space part of the point whose distances from the coordinate planes are the logits."""
    v = plane_logits(product, shift, scale, factor, c)
    s = c * (v * v)
    small, root_c = s < SERIES_BELOW, _root_of(c)
    cap = by_precision(c, 40.0, 300.0)  # a point this far out lies on the margin anyway
    grown = exp(clamp_min(clamp_max(root_c * v, cap), -cap))
    return where(small, v * sinh_series(where(small, s, 0.0)), 0.5 / root_c * (grown - 1 / grown))
