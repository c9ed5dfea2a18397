"""Scores with one curvature per query. Both rows are tangent vectors, mapped with the query's c.

An item's radial terms would differ for each query, so a score comes from polar coordinates: the
two lengths and the *spread* ‖û − v̂‖², none of which depends on c. With α = √c‖u‖ and β = √c‖v‖,

    c p = sinh²(√c dist/2) = sinh²(α − β) + sinh 2α sinh 2β · spread/4

`logit`, `error_bound` and `is_close` stand in for those of `epilogue` in a tile kernel.
"""

import math
from fractions import Fraction
from typing import NamedTuple

from torch import Tensor

from hypkern.formulas.ball.basic import squared_distance
from hypkern.formulas.catalogue.epilogue import (
    CLOSE_SHARE,
    bound_from,
    distance_unit,
    twice_arsinh_in_bits,
)
from hypkern.formulas.catalogue.exact import rescoring
from hypkern.formulas.catalogue.kinds import Pair, ScoreKind, score_by_number, uses_product
from hypkern.formulas.catalogue.prologue import HALF_RADIUS_CAP, Prologue
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.primitives import (
    by_precision,
    clamp_max,
    clamp_min,
    detach,
    dot,
    exp,
    fast_rsqrt,
    known_derivative,
    log,
    polynomial,
    row_sum,
    sqrt,
    where,
    with_derivative,
)
from hypkern.formulas.core.row_formula import Row, RowFormula, Scalar, Setting
from hypkern.formulas.core.special import (
    SERIES_BELOW,
    arsinh_series,
    economised,
    safe_sqrt,
    sinh_ratio,
)

# A shorter row counts as this long, in float32 and float64, so that it can be divided by.
_SHORTEST = (1e-15, 1e-140)
# The fast variant holds up to this √c‖x‖, and from this c.
_FAST_UP_TO, _FAST_FROM_C = 10.0, 1e-12


def _coefficients(
    series: list[Fraction], single: int, double: int, below: float
) -> tuple[tuple[float, ...], tuple[float, ...]]:
    """A Taylor series on [0, below], in so many terms for float32 and for float64."""
    short, long = (economised(series, terms, below) for terms in (single, double))
    return tuple(map(float, short)), tuple(map(float, long))


# Polynomials in t: sinh√t/√t, its slope, and (1 − √(1 + t) arsinh√t/√t)/t.
_SINH_SERIES = [Fraction(1, math.factorial(2 * n + 1)) for n in range(26)]
_SINH = _coefficients(_SINH_SERIES, 12, 20, _FAST_UP_TO**2)
_SINH_SLOPE = _coefficients([n * k for n, k in enumerate(_SINH_SERIES)][1:], 11, 19, _FAST_UP_TO**2)
_SHORTFALL = _coefficients(
    [Fraction(-((-4) ** n), (2 * n + 1) * (2 * n + 3) * math.comb(2 * n, n)) for n in range(28)],
    6,
    14,
    SERIES_BELOW,
)


class Polar(NamedTuple):
    """What a tile kernel holds for a row in place of its `Radial`. An item needs only `length`."""

    length: Tensor
    c: Tensor
    sinh2: Tensor  # sinh²α/c
    stretch: Tensor  # sinh 2α/(2α)
    general: Tensor  # 1 if the fast variant does not hold for this row's c and all items, else 0


def _length(x: Tensor) -> Tensor:
    shortest = by_precision(x, *_SHORTEST)
    return sqrt(clamp_min(dot(x, x), shortest * shortest))


def _sinh_terms(length: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """`Polar.sinh2` and `Polar.stretch`, with no exponential, division or branch.

    The derivatives need no further polynomial.
    """
    norm2 = length * length
    t = c * norm2
    ratio, slope = polynomial(t, *_SINH), polynomial(t, *_SINH_SLOPE)
    square, cosh = ratio * ratio, ratio + (t + t) * slope
    stretch = known_derivative(ratio * cosh, t, slope * cosh + 0.5 * square)
    return norm2 * known_derivative(square, t, (ratio + ratio) * slope), stretch


@RowFormula
def polar_terms(x: Row, c: Scalar, longest_item: Setting) -> Prologue:
    length = _length(x)
    longest = clamp_min(longest_item, length)
    fits = (c * longest * longest < _FAST_UP_TO**2) & (c > _FAST_FROM_C)
    terms = _sinh_terms(where(fits, length, 0.0), c)
    return x, length, c + 0 * detach(length), *terms, where(fits, 0 * detach(c), 1.0)


@RowFormula
def direction(x: Row) -> tuple[Row, Scalar]:
    length = _length(x)
    return x / length, length


def _cut_sinh(r: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """sinh(√c r)/√c for r ≥ 0, as a finite factor and the logarithm of the rest."""
    cap, square = by_precision(c, *HALF_RADIUS_CAP), c * r * r
    cut = square > cap * cap
    root = sqrt(where(cut, c, 1.0))
    at_cap = by_precision(c, *map(math.sinh, HALF_RADIUS_CAP)) / root
    whole = r * sinh_ratio(where(cut, 0.0, square))
    return where(cut, at_cap, whole), where(cut, root * r - cap, 0.0)


def _distances(spread: Tensor, a: Tensor, b: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The squared distance and the distance, for any lengths a and b."""
    along, along_log = _cut_sinh(abs(a - b), c)
    (of_a, log_a), (of_b, log_b) = _cut_sinh(2 * a, c), _cut_sinh(2 * b, c)
    across = 0.25 * of_a * of_b * spread
    apart = c * across > by_precision(c, 1e-30, 1e-290)
    across_log = where(apart, log_a + log_b, 0.0)
    # p is divided by exp(shift) to stay finite, but only where it stays so large that the distance
    # is a logarithm, which gets the shift back.
    size = across_log + log(where(apart, c * across, 1.0))
    shift = detach(clamp_min(size - 2 * by_precision(c, *HALF_RADIUS_CAP), 2 * along_log))
    along = along * exp(along_log - 0.5 * shift)
    p = along * along + across * exp(clamp_max(across_log - shift, by_precision(c, 60.0, 600.0)))
    extra = shift / sqrt(where(shift > 0, c, 1.0))
    # Far out, the derivatives of √p and of `arsinh_ratio(c * p)` would cancel.
    near = c * p < SERIES_BELOW
    s = where(near, 1.0, c * p)
    closed = log(sqrt(s) + sqrt(1 + s)) / sqrt(where(near, 1.0, c))
    within = 2 * where(near, safe_sqrt(p) * arsinh_series(where(near, c * p, 0.0)), closed)
    return squared_distance(p, c) + extra * (2 * within + extra), within + extra


def _as_pair(a: Tensor, b: Tensor, product: Tensor, dist2: Tensor, dist: Tensor) -> Pair:
    """A score reads only the factor and the squared radius of its rows."""

    def radial(length: Tensor) -> Radial:
        unknown = math.nan * detach(length)
        radius2 = where(length < 2 * by_precision(length, *_SHORTEST), 0.0, 4 * length * length)
        return Radial(2 + 0 * detach(length), unknown, unknown, radius2, unknown)

    return Pair(radial(a), radial(b), product, dist2, dist)


@RowFormula
def spread_logit(
    spread: Row, a: Scalar, b: Scalar, c: Scalar, scale: Scalar, bias: Scalar, kind: Setting
) -> Scalar:
    """A pair's logit from its spread, in a row of width 1, and the lengths from `direction`."""
    spread = row_sum(spread)
    pair = _as_pair(a, b, a * b * (1 - 0.5 * spread), *_distances(spread, a, b, c))
    return scale * score_by_number(kind, pair) + bias


@RowFormula.without_gradient
def spread_between(x: Row, y: Row) -> Scalar:
    """The spread of two rows from `direction`."""
    return dot(x - y, x - y)


@RowFormula
def inner_of_spread(spread: Row, a: Scalar, b: Scalar, c: Scalar, scale: Scalar) -> Scalar:
    """scale · D, with the arguments of `spread_logit`.

    The derivative by `scale` is D, so the backward kernel alone gives D with all its derivatives.
    That by a spread of 0 is given as 0: the spread has no slope there, and far out the product of
    the two would be a huge number times a rounding.
    """
    spread = where(row_sum(spread) <= 0, 0.0, row_sum(spread))
    return scale * (2 * (a * a + b * b) - 0.5 * _distances(spread, a, b, c)[0])


def _exact_pair(x: Tensor, y: Tensor, of_x: Radial, of_y: Radial, c: Tensor, kind: Tensor) -> Pair:
    u, v = Polar(*of_x), Polar(*of_y)
    # True divisions, so that equal rows cancel even where multiplies and adds are fused.
    difference = x / u.length - y / v.length
    distances = _distances(dot(difference, difference), u.length, v.length, u.c)
    return _as_pair(u.length, v.length, dot(x, y, uses_product(kind)), *distances)


RESCORE = rescoring("per_query_rescore", _exact_pair)


def is_close(product: Tensor, u: Radial, v: Radial) -> Tensor:
    """Whether the product cancels, so that the pair must be redone by `RESCORE`."""
    a, b = Polar(*u).length, Polar(*v).length
    return (product > ((1 - CLOSE_SHARE) * a) * b) | (a + b < 1e-6)


def _fast_distance(p: Tensor, c: Tensor) -> Tensor:
    """2 arsinh√(c p)/√c. Only its derivative for c needs a series, where it would cancel."""
    s = c * p
    dist, on_p = distance_unit(c) * twice_arsinh_in_bits(s), sqrt(c) * fast_rsqrt(s * s + s)
    series = on_p * p * p * polynomial(s, *_SHORTFALL)
    on_c = where(s < SERIES_BELOW, series, (p * on_p - 0.5 * dist) * (1 / c))
    return with_derivative(dist, detach(on_p) * p + detach(on_c) * c)


def _pair(general: bool, product: Tensor, of_u: Radial, of_v: Radial) -> Pair:
    """For rows that are not close. Close ones get finite values, which are not used."""
    u, length = Polar(*of_u), Polar(*of_v).length
    if general:
        spread = 2 - 2 * (product / u.length) / length
        spread = with_derivative(clamp_min(spread, CLOSE_SHARE), spread)
        return _as_pair(u.length, length, product, *_distances(spread, u.length, length, u.c))
    sinh2, stretch = _sinh_terms(length, u.c)
    at_right_angle = u.sinh2 + sinh2 * (1 + 2 * u.c * u.sinh2)
    p = at_right_angle - (2 * u.stretch) * (stretch * product)
    p = with_derivative(clamp_min(p, 0.5 * CLOSE_SHARE * at_right_angle + 1e-15), p)
    dist = _fast_distance(p, u.c)
    return _as_pair(u.length, length, product, dist * dist, dist)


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
    """As `epilogue.logit`. The curvature is that among the query's terms, and not `c`."""
    return scale * kind.formula(_pair(general, product, u, v)) + bias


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
    """As `epilogue.error_bound`."""
    lengths = Polar(*u).length * Polar(*v).length
    relative = 2 + 4 * lengths / clamp_min(lengths - product, CLOSE_SHARE * lengths)
    size = kind.error(_pair(general, product, u, v), relative)
    return bound_from(kind, size, is_close(product, u, v), scale, bias, product_error)
