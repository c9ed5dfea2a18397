"""How far the logits of `packed` can lie from the exact ones. Top-k and rank decide by these.

`error` bounds a product's error relative to the lengths of its rows, with room for the roundings
around it. Every test that drops a pair is false on NaN.
"""

import math
from typing import NamedTuple

from torch import Tensor

from hypkern.formulas.catalogue.kinds import ScoreKind
from hypkern.formulas.catalogue.packed import (
    PACKED_LENGTH,
    Distance,
    PackedRow,
    Units,
    coefficients,
    gain,
    size,
    whole_pair,
)
from hypkern.formulas.core.primitives import (
    by_precision,
    clamp_max,
    clamp_min,
    exp,
    fast_sqrt,
    sqrt,
    where,
)

# What rounding both packed rows to one float16 part adds to `error`.
COARSE_ERROR = 2.0**-10


class Interval(NamedTuple):
    low: Tensor
    high: Tensor


def _roundings(count: int, like: Tensor) -> float:
    return by_precision(like, count * 2.0**-23, count * 2.0**-52)


def _rounded(u: PackedRow) -> Tensor:
    """‖x − y‖² is off by at most error · (u.norm2 + v.norm2 + this), and 16 roundings of itself."""
    return 2.0**-5 * u.rounded_norm2


def logit_interval(
    kind: ScoreKind,
    product: Tensor,
    dist: Distance,
    least: Tensor,
    max_norm2: Tensor,
    u: PackedRow,
    v: PackedRow,
    units: Units,
    error: Tensor,
) -> Interval:
    """Bounds on the logit less u.offset, up to `margin`, for a pair that is not close.

    `least` is at most the pair's `separation`, and `max_norm2` at least v.norm2.
    The scale is positive.
    """
    found, slope = size(kind, product, dist, u, v, units), gain(kind, u, units)
    # The distance and its square are concave in ‖x − y‖², so their relative error is less.
    nearest = least + u.norm2
    norms = u.norm2 + clamp_max(max_norm2, 2 * (u.norm2 + nearest)) + _rounded(u)
    relative = error * norms / nearest + _roundings(80, error)
    power = coefficients(kind).power
    if power:
        steep, gentle = slope * (1 + relative), slope * (1 - relative)
        return Interval(found * steep + v.offset, found * gentle + v.offset)
    if power is None:
        spread = error * kind.error(whole_pair(product, dist, u, v, units), relative / error)
    else:
        spread = (error * PACKED_LENGTH**2) * v.step
    return Interval((found - spread) * slope + v.offset, (found + spread) * slope + v.offset)


def margin(logit: Tensor, u: PackedRow, units: Units) -> Tensor:
    """A bound on the roundings of the offsets, for the pairs that score about `logit`."""
    magnitude = 4 * abs(u.offset) + where(abs(logit) < math.inf, abs(logit), 0.0)
    return _roundings(16, units.unit) * magnitude + 1e-36


def greatest_separation(
    kind: ScoreKind,
    needed: Tensor,
    offset: Tensor,
    excess: Tensor,
    u: PackedRow,
    units: Units,
    error: Tensor,
) -> Tensor:
    """A bound on ‖x − y‖²/g_y for the pairs whose logit less u.offset reaches `needed`.

    It holds for the items with at most this `offset` and at least this `excess`.
    """
    _, of_size, power = coefficients(kind)
    widened = 1 + _roundings(128, error)
    inv_slope = widened / (-of_size * units.scale)
    reach = clamp_min(offset * inv_slope - needed * inv_slope, 1e-30)
    dist = fast_sqrt(reach) if power == 2 else reach
    dist = clamp_min(dist - (excess + u.excess) * (units.unit / widened), 0.0)
    # sinh²(z/2)/c for z = √c dist, by two bounds: one is tight for a small z, and one beyond.
    c, room = units.kappa * units.ratio, u.gap * (widened + 4 * error)
    dist2 = dist * dist
    near = dist2 * exp(dist2 * (c / 12))
    growth = exp(dist * sqrt(c))
    far = (growth * widened + (1 / growth - 2)) * (1 / c)
    return clamp_max(near, far) * (0.25 * room)


def surely_loses(
    product: Tensor, limit: Tensor, u: PackedRow, v: PackedRow, error: Tensor
) -> Tensor:
    """Whether a pair lies beyond `greatest_separation`, by a product of one part of each row."""
    # As v.norm2 ≤ 2 u.norm2 + 2‖x − y‖², the limit and the row bear the other errors.
    highest = product * v.step + ((COARSE_ERROR + error) * PACKED_LENGTH**2) * v.step
    least = highest * (-2 * u.step) + v.norm2
    return least > limit * v.gap + (error * (3 * u.norm2 + _rounded(u)) + 1e-30 - u.norm2)


TILE_FORMULAS = (logit_interval, margin, greatest_separation, surely_loses)
