"""What the layers do to each row. Here a row may hold one number for each hyperplane."""

import math

from torch import Tensor

from hypkern.formulas.ball.basic import log_factor
from hypkern.formulas.ball.gyro import from_origin
from hypkern.formulas.core.primitives import (
    by_precision,
    clamp_max,
    clamp_min,
    detach,
    dot,
    exp,
    fast_log2p1,
    fast_rsqrt,
    fast_sqrt,
    known_derivative,
    log,
    row_max,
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
    moved = from_origin(log_factor(x, c), kept, safe_sqrt(dot(kept, kept)), c_out)
    return clamp_inside(moved, c_out, margin)


def _root_of(c: Tensor) -> Tensor:
    """√c for the closed forms, which a c near 0 never takes."""
    return sqrt(clamp_min(c, by_precision(c, 1e-30, 1e-290)))


# A hyperplane at the offset r enters its logit through a shift, sinh(2√c r)/√c, which overflows.
# But a plane that lies far beyond every point only gets further from all of them alike. So past
# a cap the shift grows linearly: the plane is held at the cap, and the rest is plain distance.
def _shift_cap(c: Tensor) -> tuple[Tensor, float]:
    """The cap, at 2√c r = 25 in float32 and 60 in float64, and the shift's slope in 2r there."""
    slope = by_precision(c, 2.0**35, 2.0**85)
    return detach(slope / _root_of(c)), slope


def _capped(shift: Tensor, c: Tensor) -> Tensor:
    cap, _ = _shift_cap(c)
    return clamp_min(clamp_max(shift, cap), -cap)


@RowFormula
def plane_terms(z: Row, r: Scalar, c: Scalar) -> tuple[Row, Scalar, Scalar, Scalar]:
    """For the plane that is normal to z at expmap0(r ẑ): ẑ cosh 2√c r, shift, 2‖z‖ and reach.

    By the triangle inequality, √c times the logit of a point x is at most reach · log 2λₓ.
    """
    length, root_c, (cap, slope) = safe_sqrt(dot(z, z)), _root_of(c), _shift_cap(c)
    beyond = 2 * abs(r) - log(2 * root_c * cap) / root_c
    near, far = where(beyond > 0, 0.0, 2 * r), cap + slope * beyond
    shift = where(beyond > 0, where(r < 0, -far, far), near * sinh_ratio(c * near * near))
    held = _capped(shift, c)
    normal = sqrt(1 + c * held * held) / where(length > 0, length, 1.0) * z
    return normal, shift, 2 * length, 2 * length * (1 + 2 * root_c * abs(r))


@RowFormula
def plane_logits(product: Row, shift: Row, scale: Row, factor: Scalar, c: Scalar) -> Row:
    """From a point's conformal factor and its products with the normals of `plane_terms`.

    This is q · `arsinh_ratio`(c q²) with no division, as it runs on every element.
    """
    held, root_c = _capped(shift, c), _root_of(c)
    q = factor * product - (factor - 1) * held
    s, size = c * q * q, root_c * abs(q)
    small, inverse_cosh = s < SERIES_BELOW, fast_rsqrt(1 + s)
    bits = fast_log2p1(size + fast_sqrt(1 + s) - 1)
    bits = known_derivative(bits, size, 1 / math.log(2) * inverse_cosh)
    series, unit = q * arsinh_series(where(small, s, 0.0)), math.log(2) / root_c
    rest = (shift - held) * (1 / _shift_cap(c)[1])
    return scale * (where(small, series, where(q < 0, -unit, unit) * bits) - rest)


@RowFormula
def plane_coordinates(
    product: Row, shift: Row, scale: Row, factor: Scalar, c: Scalar, reach: Setting
) -> Row:
    """The space part of the point whose distances from the coordinate planes are the logits v.

    It is sinh(√c v)/√c. Where √c|v| passes a cap the point lies on the margin and only its
    direction matters, so all |v| of the row are lowered by one amount, as in a softmax.
    `reach` is the largest of those that `plane_terms` gave.
    """
    v, root_c = plane_logits(product, shift, scale, factor, c), _root_of(c)
    cap = by_precision(c, 30.0, 40.0)
    largest = row_max(abs(v), reach * log(2 * factor) > cap)  # most rows skip this pass
    over = c * largest * largest > cap * cap
    size = where(v < 0, -v, v) - where(over, largest, 0.0)  # `abs` would have no gradient at 0
    size = clamp_min(size + where(over, detach(cap / root_c), 0.0), 0.0)

    s = c * size * size
    small = s < SERIES_BELOW
    grown = exp(clamp_max(root_c * size, 2 * cap))  # a huge logit's rounding may pass the cap
    found = where(
        small, size * sinh_series(where(small, s, 0.0)), 0.5 / root_c * (grown - 1 / grown)
    )
    return where(v < 0, -found, found)
