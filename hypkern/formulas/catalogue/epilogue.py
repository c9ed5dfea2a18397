"""The epilogue of the catalogue ops: a pair's score from the dot product of its rows.

Each tile takes one of two variants. The fast one is a reciprocal root and a logarithm. The general
one adds a series for short distances, and the excess of rows that were cut. A tile may take the
fast one when no row in it has an excess and c·(min ‖u‖² + min ‖v‖²) is at least `FAST_FROM`, or
`FAST_FROM_WITH_LOG1P` where the logarithm has a relative error and c needs no gradient.
c itself must be at least `FAST_FROM_WITH_LOG1P`.

Where many pairs are close, a backend may find their separations ‖x − y‖² without cancellation. The
same formulas then serve: they take the separation as `product`, with `SEPARATED_QUERY` and
`SEPARATED_ITEM` among the radial terms.
"""

import math

from torch import Tensor

from hypkern.formulas.catalogue.exact import POLAR_BELOW
from hypkern.formulas.catalogue.kinds import Pair, ScoreKind
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.primitives import (
    by_precision,
    clamp_min,
    fast_log2p1,
    fast_rsqrt,
    fast_sqrt,
    known_derivative,
    sqrt,
    where,
    with_derivative,
)
from hypkern.formulas.core.special import SERIES_BELOW, arsinh_series

FAST_FROM = SERIES_BELOW
FAST_FROM_WITH_LOG1P = 1e-12

# A pair is close when its ‖x − y‖² is at most this share of ‖x‖² + ‖y‖², or so small that
# its derivatives would overflow.
CLOSE_SHARE = 1 / 32
_TINY = 1e-12
# The same share for rows that are rounded on their way into the ball, and are far out.
_POLAR_SHARE = POLAR_BELOW / 2

# A tile takes its separations from differences if more than this share of its pairs is close.
MANY_CLOSE = 1 / 64
# The terms for which `separation` is `product` itself.
SEPARATED_QUERY = {"factor": -0.5, "norm2": 0.0}
SEPARATED_ITEM = {"factor": 1.0, "norm2": 0.0}


def separation(product: Tensor, u: Radial, v: Radial) -> Tensor:
    """‖x − y‖² for the points in the ball, by the expanded square."""
    return (u.norm2 + v.norm2) - (2 * u.factor) * (v.factor * product)


def is_small(apart: Tensor, u: Radial, v: Radial) -> Tensor:
    """Whether a pair with the separation `apart` is close."""
    return apart < CLOSE_SHARE * (u.norm2 + v.norm2) + _TINY


def is_close(product: Tensor, u: Radial, v: Radial) -> Tensor:
    """Whether the product cancels, so that the pair must be redone by `exact.RESCORE`."""
    return is_small(separation(product, u, v), u, v)


def is_rounded(x: Radial) -> Tensor:
    """Whether a row is so far out that its rounded point in the ball has lost its radius."""
    return (x.factor < 1) & (x.inv_gap > 2)


def trusted_separation(apart: Tensor, u: Radial, v: Radial) -> Tensor:
    """The separation of two points, or 0, which defers the pair, if their rounding spoils it."""
    spoilt = is_rounded(u) & is_rounded(v) & (apart < _POLAR_SHARE * (u.norm2 + v.norm2))
    return where(spoilt, 0.0, apart)


def _clamped_separation(product: Tensor, u: Radial, v: Radial) -> Tensor:
    """The separation, kept positive where the product cancels."""
    found = separation(product, u, v)
    return with_derivative(clamp_min(found, _TINY), found)


def twice_arsinh_in_bits(s: Tensor) -> Tensor:
    """2 arsinh√s / ln 2."""
    value = fast_log2p1(2 * (fast_sqrt(s, plus_square=True) + s))
    return known_derivative(value, s, fast_rsqrt(s * s + s) * (1 / math.log(2)))


def distance_unit(c: Tensor) -> Tensor:
    """The distance that one bit of `twice_arsinh_in_bits` stands for."""
    return math.log(2) / sqrt(clamp_min(c, by_precision(c, 1e-37, 1e-307)))


def distance_from(p: Tensor, s: Tensor, c: Tensor) -> Tensor:
    """2 arsinh√s/√c for s = c p and a positive p."""
    small = s < SERIES_BELOW
    series = known_derivative(2 * fast_sqrt(p), p, fast_rsqrt(p)) * arsinh_series(
        where(small, s, 0.0)
    )
    return where(small, series, distance_unit(c) * twice_arsinh_in_bits(where(small, 1.0, s)))


def _distance(product: Tensor, u: Radial, v: Radial, c: Tensor, general: bool) -> Tensor:
    spread = v.inv_gap * _clamped_separation(product, u, v)
    s = (c * u.inv_gap) * spread
    if not general:
        return distance_unit(c) * twice_arsinh_in_bits(s)
    return distance_from(u.inv_gap * spread, s, c) + (u.excess + v.excess)


def logit(
    kind: ScoreKind,
    general: bool,
    product: Tensor,
    u: Radial,
    v: Radial,
    c: Tensor,
    scale: Tensor,
    bias: Tensor,
) -> Tensor:
    """scale · score + bias. For a close pair it is only an estimate."""
    dist = _distance(product, u, v, c, general)
    return scale * kind.formula(Pair(u, v, product, dist * dist, dist)) + bias


def error_bound(
    kind: ScoreKind,
    general: bool,
    product: Tensor,
    u: Radial,
    v: Radial,
    c: Tensor,
    scale: Tensor,
    bias: Tensor,
    product_error: Tensor,
) -> Tensor:
    """A bound on how far `logit` lies from the exact score: infinite for a very close pair.

    `product_error` is relative to ‖u‖‖v‖, and has room for the other roundings.
    """
    # The distance and its square are concave in the separation, so their relative error is less.
    inverse = fast_rsqrt(_clamped_separation(product, u, v))
    relative = (u.norm2 + v.norm2) * inverse * inverse + 1
    dist = _distance(product, u, v, c, general)
    size = kind.error(Pair(u, v, product, dist * dist, dist), relative)
    share = _POLAR_SHARE + 2 * product_error
    unknown = separation(product, u, v) < share * (u.norm2 + v.norm2) + _TINY
    return bound_from(kind, size, unknown, scale, bias, product_error)


def bound_from(
    kind: ScoreKind, size: Tensor, close: Tensor, scale: Tensor, bias: Tensor, product_error: Tensor
) -> Tensor:
    """`error_bound` for a score whose error is `size` times that of the product."""
    rounding = by_precision(size, 2.0**-22, 2.0**-51) * where(bias > -math.inf, abs(bias), 0.0)
    bound = scale * product_error * size + rounding
    if not kind.uses_distance:
        return bound + 1e-36  # the product of two short rows may underflow
    return where(close, math.inf, bound)
