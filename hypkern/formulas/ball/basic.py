"""The basic operations of the ball, in forms that do not cancel. gₓ is 1 − c‖x‖²."""

from torch import Tensor

from hypkern.formulas.core.primitives import dot, sqrt, where, with_derivative
from hypkern.formulas.core.rim import Point, Sum
from hypkern.formulas.core.row_formula import Inside, Margin, Row, RowFormula, Scalar
from hypkern.formulas.core.special import arsinh_ratio, norm_of_large, norm_of_small, tanh_ratio


def squared_distance(p: Tensor, c: Tensor) -> Tensor:
    """4 p S(c p)², the squared distance of a pair with p = ‖x − y‖²/(gₓ g_y)."""
    ratio = arsinh_ratio(c * p)
    return 4 * p * ratio * ratio


def distance(difference: Tensor, inv_gap: Tensor, c: Tensor) -> Tensor:
    """The distance of a pair with the given x − y and 1/(gₓ g_y)."""
    norm2 = dot(difference, difference)
    return (
        2 * norm_of_small(difference, norm2) * sqrt(inv_gap) * arsinh_ratio(c * (norm2 * inv_gap))
    )


def log_factor(x: Point, c: Tensor) -> Tensor:
    """artanh(√c‖x‖)/(√c‖x‖), which takes a point to its tangent vector at the origin."""
    return arsinh_ratio(c * (x.norm2 / x.gap)) / sqrt(x.gap)


def _shrunk(u: Tensor, norm2: Tensor, norm: Tensor, ratio: Tensor, gap: Tensor) -> Point:
    """The point ratio · u. Its squared norm is smooth at 0, and finite where `norm2` is not."""
    short, radius = norm2 < 1, ratio * norm
    size = where(short, ratio * ratio * where(short, norm2, 0.0), radius * radius)
    return Point(ratio * u, size, gap)


def _fill(y: Point, c: Tensor) -> Tensor:
    """c‖y‖², kept consistent with g_y near the rim, where g_y may be held or known better."""
    return where(y.gap < 0.5, 1 - y.gap, c * y.norm2)


def _denominators(x: Point, y: Point, c: Tensor) -> tuple[Tensor, Tensor]:
    """That of x ⊕ y in a form that does not cancel at the rim, and expanded, less its 1.

    The expanded form has the better gradient where either point is short.
    """
    both = x.row + y.row
    expanded = c * (2 * dot(x.row, y.row) + x.norm2 * _fill(y, c))
    return x.gap * y.gap + c * dot(both, both), expanded


@RowFormula
def mobius_add(x: Point, y: Point, c: Scalar) -> Inside:
    weight = x.gap / with_derivative(*_denominators(x, y, c))
    row = (1 + weight * _fill(y, c)) * x.row + weight * y.row
    return Sum(row, weight * y.gap, (x, y))


@RowFormula
def expmap0(u: Row, c: Scalar) -> Inside:
    norm2 = dot(u, u)
    norm = norm_of_large(u, norm2)
    ratio, gap = tanh_ratio(c, norm2, norm)
    return _shrunk(u, norm2, norm, ratio, gap)


@RowFormula
def logmap0(y: Point, c: Scalar) -> Row:
    return log_factor(y, c) * y.row


def stepped(x: Point, y: Point, u: Tensor, ratio: Tensor, c: Tensor) -> Sum:
    """x ⊕ y for a step y = ratio · u/gₓ whose gap is known in closed form."""
    stable, expanded = _denominators(x, y, c)
    # A long step can nearly cancel x, and its radius is then known better than y's rows say.
    long = y.gap < 0.5
    inverse = 1 / with_derivative(stable, where(long, stable, expanded))
    along_x = 1 + x.gap * inverse * where(long, -y.gap, c * y.norm2)
    along_u = where(long, 0.0, ratio * inverse)
    row = along_x * x.row + along_u * u + where(long, x.gap * inverse, 0.0) * (x.row + y.row)
    return Sum(row, x.gap * y.gap * inverse, (x, y))


@RowFormula
def expmap(x: Point, u: Row, c: Scalar) -> Inside:
    norm2 = dot(u, u)
    norm = norm_of_large(u, norm2)
    ratio, gap = tanh_ratio(c / (x.gap * x.gap), norm2, norm)
    y = _shrunk(u, norm2, norm, ratio / x.gap, gap)
    return stepped(x, y, u, ratio, c)


@RowFormula
def logmap(x: Point, y: Point, c: Scalar) -> Row:
    difference = y.row - x.row
    spread = c * dot(difference, difference)
    s = spread / (x.gap * y.gap)
    return arsinh_ratio(s) / (y.gap * sqrt(1 + s)) * (x.gap * difference - spread * x.row)


@RowFormula
def dist(x: Point, y: Point, c: Scalar) -> Scalar:
    return distance(y.row - x.row, 1 / (x.gap * y.gap), c)


@RowFormula
def dist2(x: Point, y: Point, c: Scalar) -> Scalar:
    difference = y.row - x.row
    return squared_distance(dot(difference, difference) / (x.gap * y.gap), c)


@RowFormula
def dist0(x: Point, c: Scalar) -> Scalar:
    return 2 * norm_of_small(x.row, x.norm2) * log_factor(x, c)


@RowFormula
def poincare_inner(u: Point, v: Point, c: Scalar) -> Scalar:
    from_origin = squared_distance(u.norm2 / u.gap, c) + squared_distance(v.norm2 / v.gap, c)
    return 0.5 * (from_origin - dist2(u, v, c))


@RowFormula
def project(x: Row, c: Scalar, margin: Margin) -> Row:
    norm2 = dot(x, x)
    inside = (c * norm2 <= 1 - margin) | (c <= 0)
    radius = sqrt((1 - margin) / where(inside, 1.0, c))
    return where(inside, 1.0, radius / where(inside, 1.0, norm_of_large(x, norm2))) * x
