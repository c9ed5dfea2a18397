"""The row ops, by their textbook formulas. To test and benchmark another, add its `entry`.

Sources: Ungar, Analytic Hyperbolic Geometry; Ganea et al., Hyperbolic Neural Networks.
"""

from functools import partial

from torch import Tensor

import hypkern
from reference.arithmetic import Number, Row, acosh, asinh, atanh, dot, gap, length, tanh, times
from reference.table import entry


@entry("point", "point", returns="point")
def mobius_add(x: Row, y: Row, c: Number) -> Row:
    xx, xy, yy = times(c, dot(x, x)), times(c, dot(x, y)), times(c, dot(y, y))
    below = 1 + 2 * xy + xx * yy
    return x * ((1 + 2 * xy + yy) / below) + y * ((1 - xx) / below)


@entry("point", "point", returns="point")
def mobius_sub(x: Row, y: Row, c: Number) -> Row:
    return mobius_add(x, -y, c)


def _from_to(x: Row, y: Row, c: Number) -> Row:
    """−x ⊕ y. In mpmath it is exactly 0 for equal points, where a distance has its kink."""
    return mobius_add(-x, y, c) if isinstance(x, Tensor) or any(x - y) else x - y


@entry("factor", "point", returns="point")
def mobius_scalar_mul(r: Row, x: Row, c: Number) -> Row:
    size = length(x, c)
    return x * (tanh(r * atanh(size)) / size)


def mobius_version(mapped: Row, x: Row, c: Number) -> Row:
    """expmap0(f(logmap0(x))), from `mapped` = f(x), for an f that commutes with scaling."""
    before, after = length(x, c), length(mapped, c)
    return mapped * (tanh(after / before * atanh(before)) / after)


@entry("matrix", "point", returns="point", ranks=(2, 1))
def mobius_matvec(m: Row, x: Row, c: Number) -> Row:
    return mobius_version(x @ m.T, x, c)


@entry("tangent", "point", returns="point")
def mobius_pointwise_mul(w: Row, x: Row, c: Number) -> Row:
    return mobius_version(w * x, x, c)


@entry("tangent", returns="point")
def expmap0(u: Row, c: Number) -> Row:
    size = length(u, c)
    return u * (tanh(size) / size)


@entry("point", returns="vector")
def logmap0(y: Row, c: Number) -> Row:
    size = length(y, c)
    return y * (atanh(size) / size)


def _bending(u: Row, v: Row, c: Number) -> Number:
    """About how far the two maps move u and v. In the gradient for c, those moves nearly cancel."""
    return sum(dot(x, x) ** 0.5 * asinh(c * dot(x, x)) for x in (u, v))


@entry("tangent", "tangent", returns="vector", also_rounded=_bending)
def tangent_add(u: Row, v: Row, c: Number) -> Row:
    return logmap0(mobius_add(expmap0(u, c), expmap0(v, c), c), c)


@entry("point", "tangent", returns="point")
def expmap(x: Row, u: Row, c: Number) -> Row:
    size = length(u, c)
    return mobius_add(x, u * (tanh(size / gap(x, c)) / size), c)


@entry("point", "point", returns="vector")
def logmap(x: Row, y: Row, c: Number) -> Row:
    step = _from_to(x, y, c)
    size = length(step, c)
    return step * (gap(x, c) * atanh(size) / size)


@entry("factor", "point", "point", returns="point")
def geodesic(t: Row, x: Row, y: Row, c: Number) -> Row:
    return mobius_add(x, mobius_scalar_mul(t, _from_to(x, y, c), c), c)


@entry("point", returns="scalar", kink_at_zero=True)
def dist0(x: Row, c: Number) -> Number:
    return 2 / c**0.5 * atanh(length(x, c))


def _dist_by_acosh(x: Row, y: Row, c: Number) -> Number:
    step = x - y
    return times(c**-0.5, acosh(1 + 2 * c * dot(step, step) / (gap(x, c) * gap(y, c))))


@entry("point", "point", returns="scalar", kink_at_zero=True, plain=_dist_by_acosh)
def dist(x: Row, y: Row, c: Number) -> Number:
    return dist0(_from_to(x, y, c), c)


@entry("point", "point", returns="scalar")
def dist2(x: Row, y: Row, c: Number) -> Number:
    return dist(x, y, c) ** 2


def _squared_radii(u: Row, v: Row, c: Number) -> Number:
    return dist0(u, c) ** 2 + dist0(v, c) ** 2


@entry("point", "point", returns="scalar", also_rounded=_squared_radii)
def poincare_inner(u: Row, v: Row, c: Number) -> Number:
    return (_squared_radii(u, v, c) - dist2(u, v, c)) / 2


@entry("point", returns="point", plain=lambda x, c: x * ((1 - 1e-5) / length(x, c)).clamp_max(1))
def project(x: Row, c: Number) -> Row:
    """The identity: every point that `project` moves lands inside the margin."""
    return x


def _gyration_in_closed_form(x: Row, y: Row, v: Row, c: Number) -> Row:
    xx, yy, xy, xv, yv = [times(c, dot(a, b)) for a, b in [(x, x), (y, y), (x, y), (x, v), (y, v)]]
    twice = 2 / (1 + 2 * xy + xx * yy)
    return v + x * (twice * (yv - xv * yy + 2 * xy * yv)) - y * (twice * (yv * xx + xv))


@entry("point", "point", "tangent", returns="vector", plain=_gyration_in_closed_form)
def gyration(x: Row, y: Row, v: Row, c: Number) -> Row:
    return mobius_add(-mobius_add(x, y, c), mobius_add(x, mobius_add(y, v, c), c), c)


@entry("point", "point", "tangent", returns="vector")
def parallel_transport(x: Row, y: Row, v: Row, c: Number) -> Row:
    return gyration(y, -x, v, c) * (gap(y, c) / gap(x, c))


@entry("point", "tangent", returns="vector")
def parallel_transport0(x: Row, v: Row, c: Number) -> Row:
    return v * gap(x, c)


@entry("point", "tangent", returns="vector")
def parallel_transport0back(x: Row, v: Row, c: Number) -> Row:
    return v * (1 / gap(x, c))


@entry("point", "tangent", returns="vector")
def egrad2rgrad(x: Row, v: Row, c: Number) -> Row:
    return v * (gap(x, c) ** 2 / 4)


@entry("point", returns="scalar")
def lambda_x(x: Row, c: Number) -> Number:
    return 2 / gap(x, c)


@entry("point", "tangent", "tangent", returns="scalar")
def inner(x: Row, u: Row, v: Row, c: Number) -> Number:
    return lambda_x(x, c) ** 2 * dot(u, v)


@entry("point", "tangent", returns="scalar", kink_at_zero=True)
def norm(x: Row, u: Row, c: Number) -> Number:
    return lambda_x(x, c) * length(u)


@entry("point", "point", "tangent", returns="scalar", call=partial(hypkern.dist2plane, signed=True))
def signed_dist2plane(x: Row, p: Row, a: Row, c: Number) -> Number:
    z = _from_to(p, x, c)
    return times(c**-0.5, asinh(2 * c * dot(z, a) / (gap(z, c) * length(a, c))))


@entry("point", "point", "tangent", returns="scalar", kink_at_zero=True)
def dist2plane(x: Row, p: Row, a: Row, c: Number) -> Number:
    return abs(signed_dist2plane(x, p, a, c))


@entry("point", returns="vector")
def to_lorentz(x: Row, c: Number) -> Row:
    return x * lambda_x(x, c)


@entry("tangent", returns="point")
def from_lorentz(x: Row, c: Number) -> Row:
    return x * (1 / (1 + (1 + times(c, dot(x, x))) ** 0.5))
