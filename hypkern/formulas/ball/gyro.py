"""The rest of the ball's algebra: multiples, gyrations, geodesics and hyperplanes."""

from torch import Tensor

from hypkern.formulas.ball.basic import log_factor, mobius_add, stepped
from hypkern.formulas.core.primitives import (
    by_precision,
    clamp_max,
    clamp_min,
    detach,
    dot,
    known_derivative,
    sqrt,
    where,
)
from hypkern.formulas.core.rim import Point
from hypkern.formulas.core.row_formula import Inside, Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import (
    SERIES_BELOW,
    arsinh_ratio,
    norm_of_small,
    safe_norm,
    tanh_ratio,
)


def exp_factor(k: Tensor, length: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """f in expmap0(k · row) = f · row for a row of this length, and that point's gap.

    Neither k nor the length is squared alone, as one may be huge where the other is tiny.
    """
    largest = by_precision(length, 3e38, 1e308)  # an infinity would make the gradients NaN
    k = clamp_min(clamp_max(k, largest), -largest)
    reach = clamp_max(abs(k) * length, largest)
    ratio, gap = tanh_ratio(c, reach * reach, reach)
    # Far out, k's large derivative would cancel in ratio · k. Here it only enters through the gap.
    far = c * (reach * reach) > SERIES_BELOW
    closed = sqrt(where(far, 1 - gap, 1.0) / where(far, c, 1.0)) / where(far, length, 1.0)
    return where(far, where(k < 0, -closed, closed), ratio * k), gap


def from_origin(k: Tensor, row: Tensor, length: Tensor, c: Tensor) -> Point:
    """expmap0(k · row), for a row of this length."""
    factor, gap = exp_factor(k, length, c)
    radius = factor * length
    return Point(factor * row, radius * radius, gap)


@RowFormula
def mobius_sub(x: Point, y: Point, c: Scalar) -> Inside:
    return mobius_add(x, y._replace(row=-y.row), c)


@RowFormula
def mobius_scalar_mul(x: Point, r: Scalar, c: Scalar) -> Inside:
    return from_origin(r * log_factor(x, c), x.row, norm_of_small(x.row, x.norm2), c)


@RowFormula
def mobius_pointwise_mul(w: Row, x: Point, c: Scalar) -> Inside:
    # The gradient holds w², so a huge w hands a power of two to the scalar factor.
    huge = dot(w, w) > by_precision(c, 1e36, 1e304)
    shrink = where(huge, by_precision(c, 2.0**-64, 2.0**-512), 1 + 0 * detach(x.gap))
    product = known_derivative(shrink * w, w, shrink) * x.row
    norm2 = where(huge, dot(product, product, huge), dot(w * x.row, w * x.row))
    length = safe_norm(product, known_derivative(norm2, dot(product, product), 1.0))
    return from_origin(log_factor(x, c) / shrink, product, length, c)


# The modes of `gyration`.
GYRATE, TRANSPORT = 1.0, -1.0


@RowFormula
def gyration(x: Point, y: Point, v: Row, c: Scalar, sign: Setting) -> Row:
    """gyr[x, y] v for the sign `GYRATE`; for `TRANSPORT`, the transport of v from x to y.

    Both turn v by the rotor p + W, with p = 1 + sign · c⟨x, y⟩ and W = c x ∧ y.
    """
    both = y.row + sign * x.row
    spread = c * dot(both, both)
    p = 0.5 * (x.gap + y.gap + spread)
    # Adding a multiple of x to y keeps x ∧ y, and near the rim it takes the cancellation out.
    shortening = where(spread + x.gap + y.gap < 2, sign, -sign)
    other = y.row + where((x.gap < 0.5) & (y.gap < 0.5), shortening, 0.0) * x.row
    along_x, along_other = c * dot(other, v), -c * dot(x.row, v)
    mixed, size = c * dot(x.row, other), c * dot(other, other)
    twice = 2 / (x.gap * y.gap + spread)
    a = twice * ((p + mixed) * along_x + size * along_other)
    b = twice * ((p - mixed) * along_other - c * x.norm2 * along_x)
    return where(sign < 0, y.gap / x.gap, 1.0) * (v + a * x.row + b * other)


@RowFormula
def geodesic(x: Point, y: Point, t: Scalar, c: Scalar) -> Inside:
    # From the nearer end: over the whole way, a rounding of the direction would grow.
    late = t > 0.5
    pick = where(late, 1.0, 0 * detach(t))
    row = pick * y.row + (1 - pick) * x.row
    start = Point(row, where(late, y.norm2, x.norm2), where(late, y.gap, x.gap))
    difference, gaps = y.row - x.row, x.gap * y.gap
    apart = dot(difference, difference)
    s = c * apart / gaps
    heading = where(late, -start.gap, start.gap) * difference - c * apart * start.row
    k = where(late, 1 - t, t) * (arsinh_ratio(s) / (gaps * sqrt(1 + s)))
    length = norm_of_small(difference, apart) * sqrt(gaps + c * apart)
    factor, gap = exp_factor(k, length, c)
    step = Point(factor * heading, (factor * length) * (factor * length), gap)
    return stepped(start, step, heading, factor * start.gap, c)


@RowFormula
def dist2plane(x: Point, p: Point, a: Row, c: Scalar, signed: Setting, scaled: Setting) -> Scalar:
    difference, length = x.row - p.row, safe_norm(a, dot(a, a))
    height = p.gap * dot(difference, a) - c * dot(difference, difference) * dot(p.row, a)
    q = 2 * (height / where(length > 0, length, 1.0)) / (p.gap * x.gap)
    found = q * arsinh_ratio(c * q * q) * where(scaled > 0, length, 1.0)
    return where((signed > 0) | (q > 0), found, where(q < 0, -found, 0 * found))
