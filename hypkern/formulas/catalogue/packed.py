"""The epilogue in the form that tensor cores want, with all per-row work out of the pair's way.

A row is *packed* as (x − centre)/step, where x is its point in the ball. The centre is common to
all rows. It leaves distances alone, and keeps the expanded square from cancelling when the rows
cluster. The step brings the packed row to the length `PACKED_LENGTH`, which float16 holds.

A logit is then u.offset + v.offset + gain · size. Only the *size* takes work for each pair: it is
the distance in the units of `Units`, its square, or the product of the points.
"""

import functools
import math
from fractions import Fraction
from typing import Any, Literal, NamedTuple

import torch
from torch import Tensor

from hypkern.formulas.catalogue.exact import POLAR_BELOW
from hypkern.formulas.catalogue.kinds import Pair, ScoreKind
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.primitives import (
    by_precision,
    clamp_min,
    derivative,
    fast_log2p1,
    fast_rsqrt,
    polynomial,
    sqrt,
    where,
)
from hypkern.formulas.core.special import SERIES_BELOW, economised

PACKED_LENGTH = 2.0**14

# A GPU's logarithm has an absolute error, so short distances take a series in s = sinh²(√c dist/2).
# A tile runs one variant. The first three assume no close pair, no excess and c ≥ `_FLAT_BELOW`.
Variant = Literal[
    "closed",  # no series, for s ≥ `CLOSED_FROM`
    "short_series",  # accurate to float32 for any s
    "long_series",  # and so is the gradient of c, whose closed form cancels sooner
    "general",
]
CLOSED_FROM = 2.0**-8
_SHORT_SERIES_BELOW = 1 / 16
_FLAT_BELOW = 2.0**-20
_LN2 = math.log(2)


class Coefficients(NamedTuple):
    """score = of_radius2 · (u.radius2 + v.radius2) + of_size · size."""

    of_radius2: float
    of_size: float
    # The size is the distance to this power, or with 0 the product of the points. With None the
    # score has no such form, and is its own size.
    power: int | None


def _pair(radius2: tuple[Tensor, Tensor], product: Tensor, dist: Tensor) -> Pair:
    """A pair of points, as rows with a factor of 1. Scores read no other radial terms."""
    unread: Any = None
    u, v = (Radial(1 + 0 * each, unread, unread, each, unread) for each in radius2)
    return Pair(u, v, product, dist * dist, dist)


@functools.cache
def coefficients(kind: ScoreKind) -> Coefficients:
    """Find a kind's coefficients by trying its formula on a few pairs."""
    u, v, x = torch.tensor([[1, 2, 1, 7], [1, 1, 1, 0.25], [1, 1, 2, 3]], dtype=torch.float64)
    scores = kind.formula(_pair((u, v), x, x))
    for power in (1, 2) if kind.uses_distance else (0,):
        size = x ** max(power, 1)
        of_radius2, of_size = scores[1] - scores[0], (scores[2] - scores[0]) / (size[2] - size[0])
        fits = torch.allclose(scores, of_radius2 * (u + v) + of_size * size, rtol=0, atol=1e-12)
        if fits and (of_size < 0) == kind.uses_distance:
            return Coefficients(float(of_radius2), float(of_size), power)
    return Coefficients(0.0, 1.0, None)


class Units(NamedTuple):
    """What follows from c and the scale. Distances count in `unit`s, which saves a product."""

    scale: Tensor
    kappa: Tensor  # c, held away from 0
    ratio: Tensor  # c/kappa
    root_ratio: Tensor
    inv_root_ratio: Tensor
    unit: Tensor


def units_of(c: Tensor, scale: Tensor) -> Units:
    kappa = clamp_min(c, _FLAT_BELOW)
    ratio = where(c < _FLAT_BELOW, c * (1 / _FLAT_BELOW), 1.0)
    root = sqrt(clamp_min(ratio, by_precision(c, 1e-37, 1e-307)))
    return Units(scale, kappa, ratio, root, 1 / root, _LN2 / sqrt(kappa))


class PackedRow(NamedTuple):
    """The scalars that go with a packed row. Neighbours are loaded together."""

    step: Tensor
    norm2: Tensor  # ‖x − centre‖², or −inf to make all the row's pairs close
    inv_gap: Tensor
    offset: Tensor  # the row's own part of its logits, with its bias
    excess: Tensor  # in units
    radius2: Tensor
    gap: Tensor
    rounded_norm2: Tensor  # ‖x‖² if x is a rounded multiple of the row, and 0 if it is the row


def packed_row(
    kind: ScoreKind,
    in_ball: bool,
    radial: Radial,
    bias: Tensor,
    step: Tensor,
    norm2: Tensor,
    units: Units,
) -> PackedRow:
    """`norm2` is ‖x − centre‖². A row that could overflow a tile goes to the exact formula."""
    inv_gap2 = radial.inv_gap * radial.inv_gap
    overflows = units.kappa * norm2 * inv_gap2 * inv_gap2 > by_precision(bias, 2e36, 1e300)
    return PackedRow(
        step,
        where(overflows, -math.inf, norm2),
        radial.inv_gap,
        (units.scale * coefficients(kind).of_radius2) * radial.radius2 + bias,
        radial.excess / units.unit,
        radial.radius2,
        1 / radial.inv_gap,
        0 * step if in_ball else radial.norm2,
    )


def at_origin(kind: ScoreKind, u: PackedRow) -> Tensor:
    """Whether a query's exact logits are the biases, by `ScoreKind.zero_at_origin`."""
    if not kind.zero_at_origin:
        return u.step < 0
    return (u.radius2 if kind.uses_distance else u.step) <= 0


def origin_logit(v: Radial, scale: Tensor, bias: Tensor) -> Tensor:
    """The exact logit of such a query: the bias, or NaN for a bad item or scale."""
    return scale * (0 * (v.factor + v.inv_gap + v.radius2)) + bias


def separation(product: Tensor, u: PackedRow, v: PackedRow) -> Tensor:
    """‖x − y‖² − u.norm2, from the product of the packed rows."""
    return (product * v.step) * (-2 * u.step) + v.norm2


def close_below(u: PackedRow, share: Tensor) -> Tensor:
    """The `separation` below which a pair is close: its product cancels, or its slopes overflow.

    `share` is the least ‖x − y‖²/u.norm2 that the product resolves. Rounding x moves it along its
    radius too, which no centre undoes and which matters more towards the rim.
    """
    rounded = where(u.inv_gap > 2, POLAR_BELOW * u.rounded_norm2, 2.0**-21 * u.rounded_norm2)
    return (share - 1) * u.norm2 + (rounded + 1e-12)


def series_below(variant: Variant, u: PackedRow, units: Units) -> Tensor:
    """The `separation` below which `variant` may take its series, or "closed" may need one."""
    least_s = CLOSED_FROM if variant == "closed" else _series_limit(variant)
    return least_s * u.gap / units.kappa - u.norm2


def general_below(variant: Variant, u: PackedRow, share: Tensor, units: Units) -> Tensor:
    """The `separation` below which a tile must leave `variant` for the general one."""
    found = close_below(u, share)
    if variant == "closed":
        found = clamp_min(found, series_below(variant, u, units))
    return where(units.ratio < 1, math.inf, where(u.excess > 0, math.inf, found))


def _product_series(first: list[Fraction], second: list[Fraction]) -> list[Fraction]:
    return [sum((first[i] * second[n - i] for i in range(n + 1)), Fraction()) for n in range(28)]


# Taylor series of 1/√(1 + s), and of S(s) = arsinh√s/√s and its derivative over that root.
_INV_ROOT = [Fraction(-1, 4) ** n * math.comb(2 * n, n) for n in range(29)]
_DISTANCE = _product_series(_INV_ROOT, [k / (2 * n + 1) for n, k in enumerate(_INV_ROOT)])
_CURVING = _product_series(_INV_ROOT, [n * k / (2 * n + 1) for n, k in enumerate(_INV_ROOT)][1:])


def _series(terms: list[Fraction], s: Tensor, variant: Variant) -> Tensor:
    """2/ln 2 times a Taylor series, for s below `_series_limit(variant)`."""
    single = economised(terms, 4 if variant == "short_series" else 6, _series_limit(variant))
    return polynomial(s, *(tuple(2 / _LN2 * float(k) for k in each) for each in (single, terms)))


def _series_limit(variant: Variant) -> float:
    return _SHORT_SERIES_BELOW if variant == "short_series" else SERIES_BELOW


class Distance(NamedTuple):
    """A pair's distance in units, and what its derivatives are made of."""

    value: Tensor
    t: Tensor  # kappa ‖x − y‖²/(gₓ g_y)
    by_t: Tensor  # times ln 2
    by_ratio: Tensor  # if c needs a gradient


def distance(
    variant: Variant,
    needs_grad_c: bool,
    separation: Tensor,
    least: Tensor,
    u: PackedRow,
    v: PackedRow,
    units: Units,
) -> Distance:
    """2 arsinh√s/√c, for s = ratio · t. Pairs below the `least` separation get any finite value."""
    general, stretch = variant == "general", units.kappa * u.inv_gap
    t = (separation * stretch + stretch * u.norm2) * v.inv_gap
    if general:
        t = where(separation < least, 1.0, t)
    s = units.ratio * t if general else t
    square = s * t + t
    by_t = fast_rsqrt(square)
    root = square * by_t
    if general:
        value = fast_log2p1(2 * (units.root_ratio * root + s)) * units.inv_root_ratio
    else:
        value = fast_log2p1(2 * (root + s))
    by_ratio = (1 / _LN2) * (t * by_t) - 0.5 * value
    if general:
        by_ratio = by_ratio * (units.inv_root_ratio * units.inv_root_ratio)
    if variant != "closed":
        short = s < _series_limit(variant)
        value = where(short, root * _series(_DISTANCE, s, variant), value)
        by_ratio = where(short, root * t * _series(_CURVING, s, variant), by_ratio)
    value = value + v.excess + u.excess if general else value
    return Distance(value, t, by_t, by_ratio if needs_grad_c else t)


def whole_pair(product: Tensor, dist: Distance, u: PackedRow, v: PackedRow, units: Units) -> Pair:
    """What a score with no `power` is computed from."""
    return _pair((u.radius2, v.radius2), product * v.step * u.step, dist.value * units.unit)


def _unscaled_gain(kind: ScoreKind, u: PackedRow, units: Units) -> Tensor | float:
    _, of_size, power = coefficients(kind)
    return 1.0 if power is None else of_size * (u.step, units.unit, units.unit * units.unit)[power]


def gain(kind: ScoreKind, u: PackedRow, units: Units) -> Tensor:
    """What a logit rises by for each unit of size."""
    return units.scale * _unscaled_gain(kind, u, units)


def size(
    kind: ScoreKind, product: Tensor, dist: Distance, u: PackedRow, v: PackedRow, units: Units
) -> Tensor:
    power = coefficients(kind).power
    if power is None:
        return kind.formula(whole_pair(product, dist, u, v, units))
    return (product * v.step, dist.value, dist.value * dist.value)[power]


class GradientTerms(NamedTuple):
    """What a weighted pair adds to the sums that its row's gradients are made of.

    Factors that are the same along a row are left to `row_gradients`.
    """

    point: Tensor
    inv_gap: Tensor
    radius2: Tensor  # for a score with no `power`
    excess: Tensor
    c: Tensor
    scale: Tensor
    column: Tensor  # the coefficient of the other packed row in the gradient of x


def gradient_terms(
    kind: ScoreKind,
    weight: Tensor,
    product: Tensor,
    dist: Distance,
    u: PackedRow,
    v: PackedRow,
    units: Units,
) -> GradientTerms:
    of_radius2, _, power = coefficients(kind)
    found, unused = size(kind, product, dist, u, v, units), weight
    by_scale = weight * (found * _unscaled_gain(kind, u, units) + of_radius2 * v.radius2)
    if power is None:
        pair = whole_pair(product, dist, u, v, units)
        found = kind.formula(pair)
        slope = weight * derivative(found, pair.dist if kind.uses_distance else pair.product)
        by_radius2 = weight * derivative(found, u.radius2)
    else:
        slope, by_radius2 = weight * dist.value if power == 2 else weight, unused
    if not kind.uses_distance:
        return GradientTerms(unused, unused, by_radius2, unused, unused, by_scale, slope * v.step)
    by_t, by_c = slope * dist.by_t, slope * dist.by_ratio
    column = by_t * (v.inv_gap * v.step)
    return GradientTerms(by_t * v.inv_gap, by_t * dist.t, by_radius2, slope, by_c, by_scale, column)


class RowGradients(NamedTuple):
    """The gradient of x is of_point · (x − centre) + of_columns · Σ column · packed row."""

    of_point: Tensor
    of_columns: Tensor
    inv_gap: Tensor
    radius2: Tensor
    excess: Tensor
    c: Tensor
    scale: Tensor


def row_gradients(
    kind: ScoreKind, sums: GradientTerms, mass: Tensor, u: Radial, units: Units
) -> RowGradients:
    """A row's gradients from its sums of `gradient_terms`, and `mass`, the sum of the weights."""
    of_radius2, of_size, power = coefficients(kind)
    by_radius2 = units.scale * (sums.radius2 if power is None else of_radius2 * mass)
    by_scale = sums.scale + of_radius2 * u.radius2 * mass
    slope = of_size * units.scale * (2 * units.unit if power == 2 else 1.0)
    if not kind.uses_distance:
        zero = 0 * units.unit
        return RowGradients(zero, slope, zero, by_radius2, zero, zero, by_scale)
    by_t = slope * units.unit * (1 / _LN2)
    by_difference = 2 * by_t * units.kappa * u.inv_gap
    return RowGradients(
        by_difference * sums.point,
        -by_difference,
        by_t * sums.inv_gap / u.inv_gap,
        by_radius2,
        slope * sums.excess,
        slope * units.unit * sums.c / units.kappa,
        by_scale,
    )


# What the generator prints. A tile's formulas divide, and take roots, to a few roundings.
ROW_FORMULAS = (units_of, packed_row, row_gradients)
TILE_FORMULAS = (
    at_origin,
    origin_logit,
    separation,
    close_below,
    series_below,
    general_below,
    distance,
    gain,
    size,
    gradient_terms,
)
