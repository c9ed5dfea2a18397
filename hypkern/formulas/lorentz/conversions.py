"""The hyperboloid. A point has a space part s and a height √(1 + c‖s‖²), √c times its time."""

from hypkern.formulas.core.primitives import dot, sqrt, where
from hypkern.formulas.core.rim import Point, measure_point
from hypkern.formulas.core.row_formula import Inside, Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import norm_of_large, safe_sqrt


@RowFormula
def to_lorentz(x: Point, c: Scalar) -> Row:
    return 2 / x.gap * x.row


@RowFormula
def from_lorentz(x: Row, c: Scalar) -> Inside:
    norm2 = dot(x, x)
    norm = norm_of_large(x, norm2)
    near = (c * norm2 < 1e20) | (c <= 0)
    norm2 = where(near & (norm < 1e19), norm2, 0.0)
    ratio = 1 / (1 + where(near, sqrt(1 + c * norm2), sqrt(where(near, 1.0, c)) * norm))
    radius = ratio * norm
    return Point(ratio * x, radius * radius, 2 * ratio)


@RowFormula
def to_hyperboloid(x: Row, c: Scalar, rim: Setting) -> tuple[Row, Scalar]:
    """The space part and height of a point that was widened from a dtype with the margin `rim`."""
    factor = 2 / measure_point(x, c, rim).gap
    # From the space part, so that a point that is held on the margin lies on the hyperboloid too.
    return factor * x, sqrt(1 + c * factor * factor * dot(x, x))


@RowFormula
def sum_to_ball(space: Row, height: Scalar, c: Scalar) -> Inside:
    """The point of the ball in the direction of a weighted sum of points of the hyperboloid."""
    norm2 = dot(space, space)
    size = abs(height) + safe_sqrt(height * height - c * norm2)
    ratio = where(height < 0, -1.0, 1 + 0 * size) / where(size > 0, size, 1.0)
    return Point(ratio * space, ratio * ratio * norm2, 0 * size)
