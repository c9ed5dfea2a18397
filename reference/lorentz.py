"""The hyperboloid and entailment cones, by their textbook formulas on space parts.

Sources: Nickel and Kiela, Learning Continuous Hierarchies in the Lorentz Model; Desai et al.,
Hyperbolic Image-Text Representations; Ganea et al., Hyperbolic Entailment Cones.
"""

from collections.abc import Callable
from typing import Any

import mpmath
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

import hypkern
from reference import rows
from reference.arithmetic import Number, Row, acosh, asinh, dot, gap, length, sinh, times
from reference.table import OPS, Function, Op, entry

APERTURE = 0.1  # the default `k` of `half_aperture`


def on_hyperboloid(*arguments: str, **options: Any) -> Callable[[Function], Function]:
    """An `entry` whose formula `lorentz_NAME` defines `hypkern.lorentz.NAME`."""

    def enter(formula: Function) -> Function:
        call = getattr(hypkern.lorentz, formula.__name__.removeprefix("lorentz_"))
        return entry(*arguments, call=call, **options)(formula)

    return enter


def _height(x: Row, c: Number) -> Number:
    """√c times the time part."""
    return (1 + times(c, dot(x, x))) ** 0.5


def _cosh_dist(x: Row, y: Row, c: Number) -> Number:
    """cosh(√c dist), or −c times the Minkowski product. In mpmath it is exactly 1 at x = y."""
    if not isinstance(x, Tensor) and not any(x - y):
        return mpmath.mpf(1)
    return _height(x, c) * _height(y, c) - times(c, dot(x, y))


def _nonzero(x: Number) -> Number:
    return x.clamp_min(1e-15) if isinstance(x, Tensor) else x or mpmath.mpf(2) ** -2000


@on_hyperboloid("space", returns="scalar", needs_curvature=True)
def lorentz_time(x: Row, c: Number) -> Number:
    return (1 / c + dot(x, x)) ** 0.5


@on_hyperboloid("space", returns="vector")
def lorentz_expmap0(u: Row, c: Number) -> Row:
    size = length(u, c)
    return u * (sinh(size) / size)


@on_hyperboloid("space", returns="vector")
def lorentz_logmap0(x: Row, c: Number) -> Row:
    size = length(x, c)
    return x * (asinh(size) / size)


@on_hyperboloid("space", "tangent", returns="vector")
def lorentz_expmap(x: Row, u: Row, c: Number) -> Row:
    mixed = times(c, dot(x, u)) / _height(x, c)
    size = _nonzero(times(c, dot(u, u)) - mixed * mixed) ** 0.5
    grown = sinh(size)
    return x * (1 + grown * grown) ** 0.5 + u * (grown / size)


@on_hyperboloid("space", "space", returns="vector")
def lorentz_logmap(x: Row, y: Row, c: Number) -> Row:
    cosh = _cosh_dist(x, y, c)
    size = _nonzero(cosh * cosh - 1) ** 0.5
    return (y - x * cosh) * (asinh(size) / size)


@on_hyperboloid("space", returns="scalar", kink_at_zero=True)
def lorentz_dist0(x: Row, c: Number) -> Number:
    return times(c**-0.5, asinh(length(x, c)))


@on_hyperboloid("space", "space", returns="scalar", kink_at_zero=True)
def lorentz_dist(x: Row, y: Row, c: Number) -> Number:
    return times(c**-0.5, acosh(_cosh_dist(x, y, c)))


@on_hyperboloid("space", "space", returns="scalar")
def lorentz_dist2(x: Row, y: Row, c: Number) -> Number:
    return lorentz_dist(x, y, c) ** 2


@on_hyperboloid("space", "space", "tangent", returns="vector")
def lorentz_parallel_transport(x: Row, y: Row, u: Row, c: Number) -> Row:
    product = dot(y, u) - _height(y, c) / _height(x, c) * dot(x, u)
    return u + (x + y) * (times(c, product) / (1 + _cosh_dist(x, y, c)))


def _arccos(x: Number) -> Number:
    if isinstance(x, Tensor):
        return x.clamp(-1, 1).where(x.abs() < 1 - 1e-10, x.detach().sign()).acos()
    return mpmath.acos(x) if abs(x) < 1 - mpmath.mpf(2) ** -500 else mpmath.acos(mpmath.sign(x))


def _wedge2(x: Row, y: Row, c: Number) -> Number:
    """0 where x, y and the origin lie on one line."""
    return dot(x, x) * dot(y, y) - dot(x, y) ** 2


def _angle(x: Row, y: Row, cosine: Callable[[], Number]) -> Number:
    """The exterior angle from its cosine, with the values that hypkern gives where it has none."""
    if isinstance(x, Tensor) or (any(x) and any(x - y)):
        return _arccos(cosine())
    return mpmath.mpf(0) if any(x) else mpmath.pi / 2


@on_hyperboloid("space", "space", returns="scalar", kink_at_zero_of=_wedge2)
def lorentz_exterior_angle(x: Row, y: Row, c: Number) -> Number:
    cosh = _cosh_dist(x, y, c)
    below = length(x, c) * _nonzero(cosh * cosh - 1) ** 0.5
    return _angle(x, y, lambda: (_height(y, c) - _height(x, c) * cosh) / below)


@on_hyperboloid("space", returns="scalar")
def lorentz_half_aperture(x: Row, c: Number) -> Number:
    sine = 2 * APERTURE / length(x, c)
    return sine.clamp_max(1).asin() if isinstance(x, Tensor) else mpmath.asin(min(sine, 1))


@entry("point", "point", returns="scalar", kink_at_zero_of=_wedge2)
def exterior_angle(x: Row, y: Row, c: Number) -> Number:
    xx, xy, yy = times(c, dot(x, x)), times(c, dot(x, y)), times(c, dot(y, y))
    below = length(x, c) * length(x - y, c) * (1 + xx * yy - 2 * xy) ** 0.5
    return _angle(x, y, lambda: (xy * (1 + xx) - xx * (1 + yy)) / below)


@entry("point", returns="scalar")
def half_aperture(x: Row, c: Number) -> Number:
    sine = APERTURE * gap(x, c) / length(x, c)
    return sine.clamp_max(1).asin() if isinstance(x, Tensor) else mpmath.asin(min(sine, 1))


def _normalised(total: Row, height: Number, c: Number) -> Row:
    return total * _nonzero(height * height - times(c, dot(total, total))) ** -0.5


def _plain_centroid(x: Tensor, weights: Tensor, c: Number) -> Tensor:
    return _normalised(weights @ x, weights @ _height(x, c), c)


@on_hyperboloid(
    "space", "weights", returns="vector", family="layers", ranks=(2, 1), plain=_plain_centroid
)
def lorentz_centroid(x: Row, weights: Row, c: Number) -> Row:
    return _normalised(weights @ x, weights @ np.array([_height(row, c) for row in x]), c)


def _time_first(x: Row, c: Number) -> Row:
    if isinstance(x, Tensor):
        return torch.cat([lorentz_time(x, c), x], -1)
    return np.append(lorentz_time(x, c), x)


@on_hyperboloid("space", "wide matrix", "bias", returns="vector", family="layers", ranks=(1, 2, 1))
def lorentz_linear(x: Row, weight: Row, bias: Row, c: Number) -> Row:
    return _time_first(x, c) @ weight.T + bias


def _plain_mlr(x: Tensor, weight: Tensor, offset: Tensor, c: Number) -> Tensor:
    size, angle = length(weight), c**0.5 * offset[:, None]
    planes = torch.cat([-angle.sinh(), weight * (angle.cosh() / size)], -1)
    return size.T / c**0.5 * asinh(_time_first(x, c) @ times(c**0.5, planes).T)


@on_hyperboloid(
    "space",
    "normals",
    "offset",
    returns="vector",
    family="layers",
    ranks=(1, 2, 1),
    plain=_plain_mlr,
)
def lorentz_mlr(x: Row, weight: Row, offset: Row, c: Number) -> Row:
    """From the distance to the same plane in the ball, whose `expmap0` goes twice as far."""

    def logit(z: Row, r: Number) -> Number:
        through = rows.expmap0(z * (r / (2 * length(z))), c)
        return length(z) * rows.signed_dist2plane(rows.from_lorentz(x, c), through, z, c)

    return np.array([logit(z, r) for z, r in zip(weight, offset, strict=True)])


def _plain_attention(query: Tensor, key: Tensor, value: Tensor, c: Number = 1.0) -> Tensor:
    """On `[batch, T, d]`, with an axis for heads added so that torch takes its fused kernel."""
    q = torch.cat([-lorentz_time(query, c), query], -1)
    k, v = _time_first(key, c), _time_first(value, c)
    scale = query.shape[-1] ** -0.5
    sums = scaled_dot_product_attention(q[:, None], k[:, None], v[:, None], scale=scale)[:, 0]
    return _normalised(sums[..., 1:], times(c**0.5, sums[..., :1]), c)


OPS["lorentz_attention"] = Op(
    "layers", ("sequences",) * 3, "vector", hypkern.lorentz.attention, _plain_attention
)
