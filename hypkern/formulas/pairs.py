"""The epilogue of the catalogue ops: a pair's score from the dot product of its rows.

Each tile takes one of two variants. The usual one is a reciprocal root and a logarithm. The
general one adds a series for short distances, and the excess of rows that were cut. A tile may be
usual when no row in it has an excess and c·(min ‖u‖² + min ‖v‖²) is at least `USUAL_FROM`, or
`USUAL_FROM_WITH_LOG1P` where the logarithm has a relative error and c needs no gradient.
"""

import math

from torch import Tensor

from hypkern.formulas.exact import score
from hypkern.formulas.primitives import (
    at_least,
    by_precision,
    fast_log2p1,
    fast_rsqrt,
    fast_sqrt,
    known_slope,
    sqrt,
    where,
    with_slope,
)
from hypkern.formulas.radial import Radial
from hypkern.formulas.special import SERIES_BELOW, arsinh_series

USUAL_FROM = SERIES_BELOW
USUAL_FROM_WITH_LOG1P = 1e-12

# A pair is close when its ‖x − y‖² is at most this share of ‖x‖² + ‖y‖², or so small that
# its derivatives would overflow.
CLOSE_SHARE = 1 / 32
_TINY = 1e-12


def separation(product: Tensor, u: Radial, v: Radial) -> Tensor:
    """‖x − y‖² for the points in the ball, by the expanded square."""
    return (u.norm2 + v.norm2) - (2 * u.factor) * (v.factor * product)


def _floor(u: Radial, v: Radial) -> Tensor:
    return CLOSE_SHARE * (u.norm2 + v.norm2) + _TINY


def is_close(product: Tensor, u: Radial, v: Radial) -> Tensor:
    """Whether the product cancels, so that the pair must be redone by `formulas.exact`."""
    return separation(product, u, v) < _floor(u, v)


def _held_separation(product: Tensor, u: Radial, v: Radial) -> Tensor:
    """The separation, held finite for close pairs, whose results are not used."""
    found = separation(product, u, v)
    return with_slope(at_least(found, _floor(u, v)), found)


def _twice_arsinh_in_bits(s: Tensor) -> Tensor:
    """2 arsinh√s / ln 2."""
    value = fast_log2p1(2 * (fast_sqrt(s, plus_square=True) + s))
    return known_slope(value, s, fast_rsqrt(s * s + s) * (1 / math.log(2)))


def _distance(product: Tensor, u: Radial, v: Radial, c: Tensor, general: bool) -> Tensor:
    spread = v.stretch * _held_separation(product, u, v)
    s = (c * u.stretch) * spread
    unit = math.log(2) / sqrt(at_least(c, by_precision(c, 1e-37, 1e-307)))
    if not general:
        return unit * _twice_arsinh_in_bits(s)
    small, p = s < SERIES_BELOW, u.stretch * spread
    series = known_slope(2 * fast_sqrt(p), p, fast_rsqrt(p)) * arsinh_series(where(small, s, 0.0))
    closed = unit * _twice_arsinh_in_bits(where(small, 1.0, s))
    return where(small, series, closed) + (u.excess + v.excess)


def logit(
    kind: str,
    general: bool,
    product: Tensor,
    u: Radial,
    v: Radial,
    c: Tensor,
    scale: Tensor,
    bias: Tensor,
) -> Tensor:
    """scale · score + bias for a pair that is not close. The projected score has no such pairs."""
    dist = _distance(product, u, v, c, general)
    return scale * score(kind, u, v, product, dist * dist, dist) + bias


def doubt(
    kind: str,
    general: bool,
    product: Tensor,
    u: Radial,
    v: Radial,
    c: Tensor,
    scale: Tensor,
    bias: Tensor,
    slack: Tensor,
) -> Tensor:
    """A bound on how far `logit` lies from the exact score: infinite for a close pair.

    `slack` bounds the product's error relative to ‖u‖‖v‖, with room for the other roundings.
    """
    rounding = by_precision(c, 2.0**-22, 2.0**-51) * where(bias > -math.inf, abs(bias), 0.0)
    radii = u.radius2 + v.radius2
    if kind == "projected":
        return scale * slack * radii + rounding + 1e-36
    # The distance and its square are concave in the separation, so their relative error is less.
    inverse = fast_rsqrt(_held_separation(product, u, v))
    relative = (u.norm2 + v.norm2) * inverse * inverse + 1
    dist = _distance(product, u, v, c, general)
    size = relative * (dist if kind == "neg_dist" else dist * dist)
    bound = scale * slack * (size + radii if kind == "inner" else size) + rounding
    return where(is_close(product, u, v), math.inf, bound)
