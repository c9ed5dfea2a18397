"""The filter of top-k and rank, which sorts out most pairs with no logarithm.

A pair reaches a threshold exactly when p = ‖x − y‖²/(gₓ g_y) is at most a function of the item's
`lift`. That function is convex, so over the lifts of a tile its chord bounds it from above and a
tangent from below. Every test is false on NaN, which leaves such a pair undecided. The projected
score needs no logarithm and has no filter.
"""

import math
from typing import NamedTuple

from torch import Tensor

from hypkern.formulas.pairs import separation
from hypkern.formulas.primitives import at_least, by_precision, where
from hypkern.formulas.radial import Radial
from hypkern.formulas.special import sinh_ratio


class Line(NamedTuple):
    """A bound on p/stretch for one query over one tile: start + slope · (lift − lowest)."""

    start: Tensor
    slope: Tensor


def lift(kind: str, v: Radial, scale: Tensor, bias: Tensor) -> Tensor:
    """What an item adds to the distance, or squared distance, at which it still scores enough."""
    return v.radius2 + 2 * bias / scale if kind == "inner" else bias / scale


def _reach(
    kind: str, u: Radial, scale: Tensor, threshold: Tensor, lowest: Tensor, highest: Tensor
) -> tuple[Tensor, Tensor]:
    """The query's part of that distance, and a bound on the roundings of its sum with a lift."""
    needed = threshold / scale
    reach = u.radius2 - 2 * needed if kind == "inner" else -needed
    size = abs(reach) + 2 * abs(needed) + abs(lowest) + abs(highest)
    return reach, by_precision(scale, 2.0**-16, 2.0**-45) * size


def _limit(kind: str, reach: Tensor, c: Tensor) -> tuple[Tensor, Tensor]:
    """The p of a pair at distance `reach` (squared, unless the kind is neg_dist), and its slope."""
    held = at_least(reach, 0.0)
    dist2 = held * held if kind == "neg_dist" else held
    ratio = sinh_ratio(0.25 * c * dist2)
    slope = 0.25 * sinh_ratio(c * dist2)
    slope = 2 * held * slope if kind == "neg_dist" else where(reach > 0, slope, 0.0)
    return 0.25 * dist2 * ratio * ratio, slope


def chord(
    kind: str,
    u: Radial,
    c: Tensor,
    scale: Tensor,
    threshold: Tensor,
    lowest: Tensor,
    highest: Tensor,
) -> Line:
    """The line above which pairs lose. `lowest` and `highest` span the tile's finite lifts."""
    reach, rounding = _reach(kind, u, scale, threshold, lowest, highest)
    start = _limit(kind, reach + lowest + rounding, c)[0]
    end = _limit(kind, reach + highest + rounding, c)[0]
    slope = at_least(end - start, 0.0) / at_least(highest - lowest, 1e-30)
    return Line(start / u.stretch + 1e-30, slope / u.stretch)


def tangent(
    kind: str,
    u: Radial,
    c: Tensor,
    scale: Tensor,
    threshold: Tensor,
    lowest: Tensor,
    highest: Tensor,
) -> Line:
    """The line below which pairs win, in a tile of the usual variant."""
    reach, rounding = _reach(kind, u, scale, threshold, lowest, highest)
    half = 0.5 * (highest - lowest)
    middle, slope = _limit(kind, reach + lowest + half - rounding, c)
    start = middle - slope * half * (1 + by_precision(c, 2.0**-16, 2.0**-45))
    return Line(
        where(abs(start) < math.inf, start, math.nan) / u.stretch - 1e-30, slope / u.stretch
    )


def loses(product: Tensor, u: Radial, v: Radial, line: Line, rise: Tensor, slack: Tensor) -> Tensor:
    """Whether the pair surely scores below the threshold. `rise` is its lift less the lowest."""
    least = separation(product, u, v) - slack * (u.norm2 + v.norm2)
    return v.stretch * least > line.start + line.slope * rise


def wins(product: Tensor, u: Radial, v: Radial, line: Line, rise: Tensor, slack: Tensor) -> Tensor:
    """Whether the pair surely scores above the threshold."""
    most = separation(product, u, v) + slack * (u.norm2 + v.norm2)
    return v.stretch * most < line.start + line.slope * rise
