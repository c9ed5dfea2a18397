"""The filter of top-k and rank, which decides most pairs with no logarithm.

A pair reaches a query's threshold exactly when p = ‖x − y‖²/(gₓ g_y) is at most a function of the
item's `item_term`. That function is convex, so over a range of terms its chord bounds it from above
and a tangent from below. Every test is false on NaN, which leaves such a pair undecided.
"""

import math
from typing import NamedTuple

from torch import Tensor

from hypkern.formulas.catalogue.epilogue import separation
from hypkern.formulas.catalogue.kinds import DistanceLimit
from hypkern.formulas.catalogue.radial import Radial
from hypkern.formulas.core.primitives import by_precision, clamp_min, where
from hypkern.formulas.core.special import sinh_ratio


class Line(NamedTuple):
    """A bound on p·gₓ for one query over a range of items: start + slope · (term − lowest)."""

    start: Tensor
    slope: Tensor


def item_term(limit: DistanceLimit, v: Radial, scale: Tensor, bias: Tensor) -> Tensor:
    """What an item adds to the distance, or squared distance, at which it still scores enough."""
    return limit.of_item(v, bias / scale)


def _query_term(
    limit: DistanceLimit,
    u: Radial,
    scale: Tensor,
    threshold: Tensor,
    lowest: Tensor,
    highest: Tensor,
) -> tuple[Tensor, Tensor]:
    """The query's part of that distance, and a bound on the roundings of the sum of both parts."""
    needed = threshold / scale
    term = limit.of_query(u, needed)
    size = abs(term) + 2 * abs(needed) + abs(lowest) + abs(highest)
    return term, by_precision(scale, 2.0**-16, 2.0**-45) * size


def _largest_p(limit: DistanceLimit, allowed: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The p of a pair at the distance, or squared distance, `allowed`, and its derivative."""
    clamped = clamp_min(allowed, 0.0)
    dist2 = clamped if limit.squared else clamped * clamped
    ratio = sinh_ratio(0.25 * c * dist2)
    slope = 0.25 * sinh_ratio(c * dist2)
    slope = where(allowed > 0, slope, 0.0) if limit.squared else 2 * clamped * slope
    return 0.25 * dist2 * ratio * ratio, slope


def chord(
    limit: DistanceLimit,
    u: Radial,
    c: Tensor,
    scale: Tensor,
    threshold: Tensor,
    lowest: Tensor,
    highest: Tensor,
) -> Line:
    """The line above which pairs miss the threshold, for item terms from `lowest` to `highest`."""
    term, rounding = _query_term(limit, u, scale, threshold, lowest, highest)
    start = _largest_p(limit, term + lowest + rounding, c)[0]
    end = _largest_p(limit, term + highest + rounding, c)[0]
    slope = clamp_min(end - start, 0.0) / clamp_min(highest - lowest, 1e-30)
    return Line(start / u.inv_gap + 1e-30, slope / u.inv_gap)


def tangent_line(
    limit: DistanceLimit,
    u: Radial,
    c: Tensor,
    scale: Tensor,
    threshold: Tensor,
    lowest: Tensor,
    highest: Tensor,
) -> Line:
    """The line below which pairs beat the threshold, if neither row was cut."""
    term, rounding = _query_term(limit, u, scale, threshold, lowest, highest)
    half = 0.5 * (highest - lowest)
    middle, slope = _largest_p(limit, term + lowest + half - rounding, c)
    start = middle - slope * half * (1 + by_precision(c, 2.0**-16, 2.0**-45))
    return Line(
        where(abs(start) < math.inf, start, math.nan) / u.inv_gap - 1e-30, slope / u.inv_gap
    )


def surely_below(
    product: Tensor, u: Radial, v: Radial, line: Line, rise: Tensor, product_error: Tensor
) -> Tensor:
    """Whether the pair scores below the threshold. `rise` is its item's term less the lowest."""
    least = separation(product, u, v) - product_error * (u.norm2 + v.norm2)
    return v.inv_gap * least > line.start + line.slope * rise


def surely_above(
    product: Tensor, u: Radial, v: Radial, line: Line, rise: Tensor, product_error: Tensor
) -> Tensor:
    """Whether the pair scores above the threshold."""
    most = separation(product, u, v) + product_error * (u.norm2 + v.norm2)
    return v.inv_gap * most < line.start + line.slope * rise
